"""Goals, paths and trajectories that are sent to a running mechanism, from beside its cycle.

Each function that sends one returns the coordinates that it has set moving.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from gems_control.dynamics.robot import Robot
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.values import (
    ESTIMATED_WORLD,
    Quantity,
    frame_of,
    orientation_of,
    quantity_of,
)
from gems_control.vmc import JointTrajectory
from gems_control.vmc.live import goal_speed
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parameters import START
from gems_control.vmc.parts import Part
from gems_control.vmc.spaces import nearest_turn
from gems_control.vmc.tracking.trajectory import MAX_POINTS
from gems_description.errors import InputError, unknown
from gems_description.model import Array

_LONGEST_WAIT = 60.0  # s before a path starts
_SLACK = 1.01  # on a path's speed, for rounding


class PosePath(NamedTuple):
    """Poses at rising `times` [s], in a `frame` as for `send_pose`. Either table may be None.

    Attributes:
        positions: A row of three per time [m].
        orientations: A row per time, each an x-y-z-w quaternion.
    """

    frame: str
    times: Array
    positions: Array | None
    orientations: Array | None

    def check(self) -> None:
        """Raise `InputError` if the tables do not fit together."""
        if self.times.ndim != 1 or not 0 < len(self.times) <= MAX_POINTS:
            raise InputError(f"times must be a list of 1 to {MAX_POINTS} numbers")
        if not 0 <= self.times.min() <= self.times.max() < 2**31:
            raise InputError("times must rise from 0")
        for name, width in (("positions", 3), ("orientations", 4)):
            table = getattr(self, name)
            if table is not None and table.shape != (shape := (len(self.times), width)):
                raise InputError(f"{name} must have shape {shape}, got {table.shape}")


def streamed_goals(mechanism: Mechanism) -> list[Part]:
    """The coordinates whose goals can be streamed: points, orientations and joints."""
    return [
        part
        for part in mechanism.coordinates.values()
        if "goal" in part.settings and quantity_of(part) is not Quantity.NUMBERS
    ]


def moved_by(
    part: Part, mechanism: Mechanism, position: object, orientation: object
) -> tuple[Part | None, Part | None]:
    """The coordinates that take the two halves of a pose for `part`. A half may be None.

    Raises:
        InputError: If the mechanism has no goal for one of them.
    """
    if "goal" not in part.settings:
        raise InputError(f"{part.name} has no goal")
    if quantity_of(part) is Quantity.ORIENTATION:
        if position is not None or orientation is None:
            raise InputError(f"{part.name} is an orientation, so it takes one, and no position")
        return None, part
    if position is None:
        raise InputError(f"{part.name} is a point, so it needs a position")
    turning = None if orientation is None else orientation_of(part, mechanism)
    if orientation is not None and not turning:
        raise InputError(
            f"{part.name} takes no orientation: no FrameOrientation with a goal has its link "
            "and reference"
        )
    return part, turning


def transform(robot: Robot, q: Array, source: str, target: str) -> Array:
    """The pose of one frame in another. A frame is a link or, for a standing robot, ``odom``."""
    source_pose, target_pose = (
        np.eye(4) if robot.floating and frame == ESTIMATED_WORLD else robot.frame_pose(q, frame)
        for frame in (source, target)
    )
    return np.asarray(np.linalg.solve(target_pose, source_pose), dtype=float)


def _to_own_frame(cycle: ControlCycle, part: Part, frame: str) -> Array:
    controller = cycle.live.controller
    own = frame_of(part, controller.mechanism)
    if frame in ("", own):
        return np.eye(4)
    q = cycle.commands.call(controller.program.kinematics.q.copy)
    return transform(controller.robot, q, frame, own)


def _rotation_vector(frame_to_own: Array, orientation: ArrayLike) -> Array:
    quaternion = np.array(orientation, dtype=float)
    if not abs(np.linalg.norm(quaternion) - 1) < 0.05:
        raise InputError(f"the orientation {quaternion} is not a unit quaternion")
    rotation = frame_to_own[:3, :3] @ pin.Quaternion(quaternion).normalized().matrix()
    return np.array(pin.log3(rotation))


def _send(cycle: ControlCycle, goals: dict[Part, list[float]]) -> list[Part]:
    raw = {part.settings["goal"].path: goal for part, goal in goals.items()}
    changes = cycle.live.mechanism.read_changes(raw)
    cycle.commands.submit(lambda: cycle.change(changes, from_topic=True))
    return list(goals)


def send_joints(
    cycle: ControlCycle, part: Part, names: Sequence[str], positions: Sequence[float]
) -> list[Part]:
    """Give some joints of a coordinate new goals [rad or m]. The others keep theirs.

    Raises:
        InputError: If a name is unknown or a position is missing or not finite.
    """
    return _send(cycle, {part: _joint_goals(cycle, part, names, [positions])[0]})


def _joint_goals(
    cycle: ControlCycle, part: Part, names: Sequence[str], rows: Sequence[Sequence[float]]
) -> list[list[float]]:
    setting = part.settings["goal"]
    if not names or len(names) != len(rows[0]):
        raise InputError(f"it has {len(names)} names and {len(rows[0])} positions")
    for name in set(names) - set(part.signal.axes.names):
        raise InputError(unknown("joint", name, part.signal.axes.names))

    def present_goal() -> list[float]:
        if setting.value != START:
            return list(setting.numbers(setting.value)[0].tolist())
        if not cycle.live.has_started:
            raise InputError("no joint state has come yet, so the other joints have no goals")
        return list(cycle.live.destination(setting).tolist())

    goals = dict(zip(part.signal.axes.names, cycle.commands.call(present_goal), strict=True))
    return [list((goals | dict(zip(names, row, strict=True))).values()) for row in rows]


def send_pose(
    cycle: ControlCycle,
    part: Part,
    frame: str,
    position: ArrayLike | None,
    orientation: ArrayLike | None,
) -> list[Part]:
    """Give a point, an orientation or both a new goal.

    Args:
        cycle: That runs the mechanism.
        part: The coordinate.
        frame: A link, which is taken where it is now, ``odom``, or empty for the frame that the
            coordinate is seen from.
        position: For a point [m].
        orientation: An x-y-z-w quaternion, for an orientation or for that of a point's link.

    Raises:
        InputError: If the frame is unknown or a number cannot be used.
    """
    point, turning = moved_by(part, cycle.live.mechanism, position, orientation)
    frame_to_own = _to_own_frame(cycle, part, frame)
    goals = {}
    if point and position is not None:
        goals[point] = (frame_to_own @ np.append(position, 1.0))[:3].tolist()
    if turning and orientation is not None:
        goals[turning] = _rotation_vector(frame_to_own, orientation).tolist()
    return _send(cycle, goals)


def _spline(part: Part, times: Array, goals: ArrayLike, mechanism: Mechanism) -> JointTrajectory:
    spline = JointTrajectory("xyz", times, goals)
    for extreme in spline.extremes():
        mechanism.read_changes({part.settings["goal"].path: extreme[0].tolist()})
    steps = np.diff(times)
    middles = 1.5 * np.diff(spline.points[:, 0], axis=0) / steps[:, None]
    middles -= 0.25 * (spline.points[:-1, 1] + spline.points[1:, 1])
    fastest = np.linalg.norm(np.vstack([spline.points[:, 1], middles]), axis=1).max()
    if fastest > _SLACK * goal_speed(part):
        unit = f"{part.signal.axes.unit}/s"
        raise InputError(
            f"{part.name} would move at {fastest:.3g} {unit}, over its goal_speed of "
            f"{goal_speed(part):g} {unit}"
        )
    return spline


def send_path(
    cycle: ControlCycle, part: Part, path: PosePath | None, delay: float = 0.0
) -> list[Part]:
    """Move a goal along a path that starts `delay` [s] from now or, with None, brake it to rest.

    Raises:
        InputError: If it cannot be followed, or the gate holds the robot or stops meanwhile.
    """
    mechanism = cycle.live.mechanism
    if path is None:
        braking = [each for each in (part, orientation_of(part, mechanism)) if each]
        cycle.commands.call(lambda: cycle.brake(each.settings["goal"] for each in braking))
        return []
    stops = cycle.stops
    path.check()
    if not -path.times[-1] <= delay <= _LONGEST_WAIT:
        when = f"starts in {delay:.3g} s" if delay > 0 else "has ended"
        raise InputError(f"by its stamp it {when}; use vmc's clock, or a stamp of 0")
    point, turning = moved_by(part, mechanism, path.positions, path.orientations)
    frame_to_own = _to_own_frame(cycle, part, path.frame)
    splines = {}
    if point and path.positions is not None:
        positions = path.positions @ frame_to_own[:3, :3].T + frame_to_own[:3, 3]
        splines[point] = _spline(point, path.times, positions, mechanism)
    if turning and path.orientations is not None:
        turns: list[Array] = []
        for orientation in path.orientations:
            turn = _rotation_vector(frame_to_own, orientation)
            turns.append(nearest_turn(turn, turns[-1]) if turns else turn)
        splines[turning] = _spline(turning, path.times, turns, mechanism)

    def take() -> None:
        _require_running(cycle, stops)
        for moved, spline in splines.items():
            cycle.follow(moved.settings["goal"], spline, delay)

    cycle.commands.call(take)
    return list(splines)


def send_chunk(cycle: ControlCycle, part: Part, chunk: PosePath | JointTrajectory) -> list[Part]:
    """Stream timed goals, in place of what is left of the last such chunk.

    Raises:
        InputError: If a goal cannot be used, or the gate holds the robot.
    """
    mechanism = cycle.live.mechanism
    stops = cycle.stops
    tables: dict[Part, list[list[float]]] = {}
    if isinstance(chunk, JointTrajectory):
        tables[part] = _joint_goals(cycle, part, chunk.names, chunk.points[:, 0].tolist())
    else:
        chunk.check()
        point, turning = moved_by(part, mechanism, chunk.positions, chunk.orientations)
        to_own = _to_own_frame(cycle, part, chunk.frame)
        if point and chunk.positions is not None:
            tables[point] = (chunk.positions @ to_own[:3, :3].T + to_own[:3, 3]).tolist()
        if turning and chunk.orientations is not None:
            tables[turning] = [_rotation_vector(to_own, q).tolist() for q in chunk.orientations]
    if (np.diff(chunk.times) <= 0).any():
        raise InputError("times must rise from 0")
    goals = {}
    for moved, table in tables.items():
        goal = moved.settings["goal"]
        goals[goal] = [mechanism.read_changes({goal.path: row})[goal.path] for row in table]

    def take() -> None:
        _require_running(cycle, stops)
        for goal, values in goals.items():
            cycle.live.stream_chunk(goal, chunk.times.tolist(), values)
            cycle.from_topics.add(goal.path)

    cycle.commands.call(take)
    return list(tables)


def send_trajectory(
    cycle: ControlCycle, coordinate: str, trajectory: JointTrajectory | None, delay: float = 0.0
) -> list[Part]:
    """Follow a trajectory that starts `delay` [s] from now or, with None, come to rest.

    Raises:
        InputError: If it cannot be followed, or the gate holds the robot or stops meanwhile.
    """
    controller = cycle.live.controller
    reference = controller.trackers[coordinate].reference
    stops = cycle.stops
    order = reference.prepare(trajectory, delay) if trajectory else None

    def take() -> None:
        if order:
            _require_running(cycle, stops)
        reference.take(order)

    cycle.commands.call(take)
    return [controller.mechanism.coordinates[coordinate]] if order else []


def _require_running(cycle: ControlCycle, stops: int) -> None:
    if cycle.held or cycle.stops != stops:
        raise InputError(f"the gate is {cycle.gate_mode if cycle.held else 'stopped'}")
    if not cycle.live.has_started:
        raise InputError("the mechanism has had no joint state yet")


def send_force(cycle: ControlCycle, component: str, frame: str, force: ArrayLike) -> None:
    """Tell a `ForceRegulator` the force [N] on its point, along the axes of a frame.

    Raises:
        InputError: If the frame is unknown.
    """
    loop = cycle.live.controller.force_loops[component]
    measured = _to_own_frame(cycle, loop.component.sources[0], frame)[:3, :3] @ np.asarray(force)
    cycle.commands.submit(lambda: loop.measure(measured))
