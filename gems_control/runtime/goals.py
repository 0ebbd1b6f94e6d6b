"""Goals and trajectories that are streamed to a running mechanism, from beside its cycle."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from gems_control.runtime.control import ControlCycle
from gems_control.vmc import FrameOrientation, JointTrajectory
from gems_control.vmc.drawing import in_world, is_point
from gems_control.vmc.mechanism import Mechanism, Part
from gems_control.vmc.parameters import START
from gems_description.errors import InputError, unknown
from gems_description.model import Array

ESTIMATED_WORLD = "odom"


def streamed_goals(mechanism: Mechanism) -> list[Part]:
    """The coordinates whose goals can be streamed: points, orientations and joints."""
    return [
        part
        for part in mechanism.coordinates.values()
        if "goal" in part.settings
        and (part.signal.axes.names or part.type is FrameOrientation or is_point(part))
    ]


def _send(cycle: ControlCycle, part: Part, goal: list[float]) -> None:
    changes = cycle.live.mechanism.read_changes({part.settings["goal"].path: goal})
    cycle.commands.submit(lambda: cycle.change(changes, from_topic=True))


def send_joints(
    cycle: ControlCycle, part: Part, names: Sequence[str], positions: Sequence[float]
) -> None:
    """Give some joints of a coordinate new goals [rad or m]. The others keep theirs.

    Raises:
        InputError: If a name is unknown or a position is missing or not finite.
    """
    setting = part.settings["goal"]
    if not names or len(names) != len(positions):
        raise InputError(f"it has {len(names)} names and {len(positions)} positions")
    for name in set(names) - set(part.signal.axes.names):
        raise InputError(unknown("joint", name, part.signal.axes.names))

    def present_goal() -> list[float]:
        if setting.value != START:
            return list(setting.numbers(setting.value)[0].tolist())
        if not cycle.live.has_started:
            raise InputError("no joint state has come yet, so the other joints have no goals")
        return list(cycle.live.destination(setting).tolist())

    goals = dict(zip(part.signal.axes.names, cycle.commands.call(present_goal), strict=True))
    _send(cycle, part, list((goals | dict(zip(names, positions, strict=True))).values()))


def send_pose(
    cycle: ControlCycle,
    part: Part,
    frame: str,
    position: Sequence[float],
    orientation: Sequence[float],
) -> None:
    """Give a point or an orientation a new goal. One in a link's frame is taken where that is now.

    Args:
        cycle: That runs the mechanism.
        part: The coordinate.
        frame: A link, ``odom``, or empty for the frame that the coordinate is seen from.
        position: For a point [m].
        orientation: For an orientation: an x-y-z-w quaternion.

    Raises:
        InputError: If the frame is unknown or a number cannot be used.
    """
    controller = cycle.live.controller
    robot = controller.robot
    frame_to_own: Array = np.eye(4)
    if frame:
        q = cycle.commands.call(controller.program.kinematics.q.copy)
        if not (robot.floating and frame == ESTIMATED_WORLD):
            frame_to_own = robot.frame_pose(q, frame)
        if not in_world(part, controller.mechanism):
            frame_to_own = np.linalg.inv(robot.frame_pose(q, robot.model.root)) @ frame_to_own
    if part.type is not FrameOrientation:
        _send(cycle, part, (frame_to_own @ (*position, 1.0))[:3].tolist())
        return
    quaternion = np.array(orientation)
    if not abs(np.linalg.norm(quaternion) - 1) < 0.05:
        raise InputError(f"the orientation {quaternion} is not a unit quaternion")
    rotation = frame_to_own[:3, :3] @ pin.Quaternion(quaternion).normalized().matrix()
    _send(cycle, part, pin.log3(rotation).tolist())


def send_trajectory(
    cycle: ControlCycle, coordinate: str, trajectory: JointTrajectory | None, delay: float = 0.0
) -> None:
    """Follow a trajectory that starts `delay` [s] from now or, with None, come to rest.

    Raises:
        InputError: If it cannot be followed, or the gate holds the robot or stops meanwhile.
    """
    reference = cycle.live.controller.trackers[coordinate].reference
    stops = cycle.stops
    order = reference.prepare(trajectory, delay) if trajectory else None

    def take() -> None:
        if order and (cycle.held or cycle.stops != stops):
            raise InputError(f"the gate is {cycle.gate_mode if cycle.held else 'stopped'}")
        reference.take(order)

    cycle.commands.call(take)
