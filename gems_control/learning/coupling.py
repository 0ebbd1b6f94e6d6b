"""A leader and a follower, joined by a spring that each of them feels.

Each is pulled to where the other lately was, and is damped against its own base. With springs K and
dampers B, the pair is passive while a message's round trip takes under 2 sqrt(B1 B2 / (K1 K2)):
Nuno, Ortega, Barabanov and Basanez, IEEE Transactions on Robotics 24 (2008).
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from gems_control.runtime.values import orientation_of
from gems_control.scripting import RefusedError, Session
from gems_control.scripting.observing import refusals
from gems_control.scripting.poses import Pose, finite, positive

_GAINS = ("stiffness", "damping")
_SHARE = 0.9  # of the stiffest passive spring


class Coupling:
    """Softens both robots' springs on a tool until they are equal, and passive. Call `step` at the `rate`.

    Each tool moves as the other has since the start, along the axes of its own frame. A
    `SteadyCorrection` is switched off, as it would add energy. Reload the mechanisms afterwards.

    Args:
        leader: Its tool needs one spring and one damper, as `gems init` writes them.
        follower: Likewise.
        coordinate: The name of both tools. Their orientations are joined too, if they have goals.
        rate: Of `step` [Hz].
        delay: The longest time [s] that a pose takes from one robot to the other.

    Attributes:
        stiffness: Of the spring between the tools [N/m].
    """

    def __init__(
        self,
        leader: Session,
        follower: Session,
        coordinate: str = "tool",
        rate: float = 100.0,
        delay: float = 0.02,
    ) -> None:
        self._robots = robots = (leader, follower)
        self._coordinate = coordinate
        self._starts = [robot.pose(coordinate) for robot in robots]
        with refusals():
            delay = max(float(finite("delay", delay)), 0.0)
            period = 1 / positive("rate", rate)
        # A pose is held for a period, which delays it by half of one.
        round_trip = sum(delay + period / 2 + robot.get("loop.delay") for robot in robots)
        mechanisms = [robot.backend.mechanism for robot in robots]
        turning = [orientation_of(each.coordinates[coordinate], each) for each in mechanisms]
        self._turns = all(turning)
        changes: list[dict[str, object]] = [{"tuning.stepped": True} for _ in robots]
        self.stiffness = self._match([coordinate] * 2, round_trip, changes)
        if self._turns:
            self._match([part.name for part in turning if part], round_trip, changes)
        for robot, change in zip(robots, changes, strict=True):
            robot.set(change)

    def _match(
        self, names: list[str], round_trip: float, changes: list[dict[str, object]]
    ) -> float:
        springs, stiffest, dampings = [], [], []
        for robot, name, change in zip(self._robots, names, changes, strict=True):
            values = robot.backend.parameters("vmc")
            acting = [
                path.removesuffix("coordinate")
                for path, value in values.items()
                if path.startswith("components.") and path.endswith(".coordinate") and value == name
            ]
            spring, damper = ([p + key for p in acting if p + key in values] for key in _GAINS)
            if len(spring) != 1 or len(damper) != 1:
                raise RefusedError(f"to be coupled, {name} needs one spring and one damper")
            springs += spring
            stiffest.append(np.min(values[spring[0]]))
            dampings.append(np.min(values[damper[0]]))
            correcting = (p for p in acting if values[p + "type"] == "SteadyCorrection")
            change |= {p + "enabled": False for p in correcting}
        stiffness = float(min(*stiffest, _SHARE * 2 * math.sqrt(math.prod(dampings)) / round_trip))
        for spring_path, change in zip(springs, changes, strict=True):
            change[spring_path] = stiffness
        return stiffness

    def poses(self) -> list[Pose]:
        """Of the leader's tool and the follower's, now."""
        return [robot.pose(self._coordinate) for robot in self._robots]

    def step(self, poses: list[Pose] | None = None) -> None:
        """Send each robot the other's pose: the present one, or that among `poses`."""
        poses = poses or self.poses()
        for own, robot in enumerate(self._robots):
            start, others_start, other = self._starts[own], self._starts[1 - own], poses[1 - own]
            turns = [Rotation.from_quat(pose.orientation) for pose in (other, others_start, start)]
            turn = (turns[0] * turns[1].inv() * turns[2]).as_quat() if self._turns else None
            position = start.position + other.position - others_start.position
            robot.stream(self._coordinate, position, turn)
