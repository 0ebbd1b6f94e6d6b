"""A policy's numbers, turned into goals."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from gems_control.runtime.goals import streamed_goals
from gems_control.runtime.values import Quantity, orientation_of, quantity_of
from gems_control.scripting import RefusedError, Session
from gems_control.scripting.observing import refusals
from gems_control.scripting.poses import finite, positive
from gems_control.vmc.live import goal_speed
from gems_description.errors import unknown
from gems_description.files.document import to_choice
from gems_description.model import Array

ACTIONS = ("pose", "position", "joints")
REFERENCES = ("target", "measured", "absolute")
_RATES = (5.0, 100.0)  # Hz. A slower stream comes to rest between its goals.
_OPENING = 0.3  # of the grip's force; the gate cannot brake a finger that opens into a table
_USUAL_SPEED = 0.25  # m/s. A stream has no feed-forward, and soft springs lag a faster one.
_LEASH = 0.25  # s of travel by which changes may take the target ahead of the robot


class Actor:
    """Sends actions in SI. If they stop coming, the robot rests at the last target.

    An action is a position [m] and, for a pose, a rotation vector [rad], both along the axes of the
    coordinate's frame. Or it has a number for each joint. One for each gripper follows, from 0 for
    closed to 1 for open.

    Args:
        session: Its mechanism must have such a coordinate, with a goal.
        rate: Of the actions [Hz].
        action: One of `ACTIONS`; by default the first that the mechanism has.
        reference: What an action is added to: the last ``target``, or what is ``measured`` now.
            An ``absolute`` one is the target itself.
        coordinate: By default the mechanism's first of that kind.
        speed: A new ``goal_speed`` for it [m/s or rad/s]. By default a point gets at most 0.25 m/s.
        stepped: A new ``tuning.stepped``: whether the goal steps to each target, or travels there.
        grip_force: Of the grippers [N].

    Attributes:
        names: Of an action's numbers.
        speeds: For each of those before the grippers', how fast its goal may travel.
        target: The last one, in the form of an absolute action without the grippers.
    """

    def __init__(
        self,
        session: Session,
        rate: float = 15.0,
        action: str = "",
        reference: str = "target",
        coordinate: str = "",
        speed: float | None = None,
        stepped: bool | None = None,
        grip_force: float | None = None,
    ) -> None:
        with refusals():
            self.rate = positive("rate", rate)
            self.reference = to_choice(reference, "reference", REFERENCES)
            action = action and to_choice(action, "action", ACTIONS)
        if not _RATES[0] <= rate <= _RATES[1]:
            raise RefusedError(f"rate must be from {_RATES[0]:g} to {_RATES[1]:g} Hz, got {rate:g}")
        self.session = session
        self.coordinate, self.action = _choose(session, coordinate, action)
        given = goal_speed(session.backend.mechanism.coordinates[self.coordinate])
        if speed is None and self.action != "joints" and given > _USUAL_SPEED:
            speed = _USUAL_SPEED
        if speed is not None:
            session.set({f"coordinates.{self.coordinate}.goal_speed": speed})
        if stepped is not None:
            session.set({"tuning.stepped": stepped})
        mechanism = session.backend.mechanism
        part = mechanism.coordinates[self.coordinate]
        self._joints = list(part.signal.axes.names)
        self.names = self._joints[:] or list("xyz")
        self.speeds = np.full(len(self.names), goal_speed(part))
        if self.action == "pose" and (turning := orientation_of(part, mechanism)):
            self.names += ["rx", "ry", "rz"]
            self.speeds = np.append(self.speeds, [goal_speed(turning)] * 3)
        self.grippers = mechanism.robot.model.grippers
        self.names += [gripper.name for gripper in self.grippers]
        self._grip_force = grip_force
        self.restart()

    def restart(self) -> None:
        """Count from where the goal is now. Call it when something else has moved the robot."""
        self.target = self.measured()
        self.target[: len(self._joints) or 3] = self.session.setpoint(self.coordinate)
        mechanism = self.session.backend.mechanism
        turning = orientation_of(mechanism.coordinates[self.coordinate], mechanism)
        if self.action == "pose" and turning:
            self.target[3:] = Rotation.from_quat(self.session.setpoint(turning.name)).as_rotvec()
        self._openings = [math.nan] * len(self.grippers)

    def measured(self) -> Array:
        """Where the robot is, in the form of `target`."""
        if self.action != "pose":
            return self.session.value(self.coordinate)
        position, orientation = self.session.pose(self.coordinate)
        return np.concatenate([position, Rotation.from_quat(orientation).as_rotvec()])

    def send(self, action: ArrayLike) -> Array:
        """Send one action, and return it as the absolute one that it stands for."""
        (row,) = self._rows([action])
        self.target = self._advanced(self._base(), row, leashed=True)
        if self._joints:
            self.session.stream(self.coordinate, dict(zip(self._joints, self.target, strict=True)))
        else:
            turn = self.target[3:] if self.action == "pose" else None
            self.session.stream(self.coordinate, self.target[:3], turn)
        return np.concatenate([self.target, self._grip(row)])

    def send_chunk(self, actions: ArrayLike) -> None:
        """Have vmc play actions at the `rate`, in place of what is left of the last chunk.

        Changes add up along the chunk, from where the goal or the robot is now. The grippers take
        the first action's numbers, at once.
        """
        rows = self._rows(actions)
        openings = self._openings
        self.restart()
        self._openings = openings
        targets = [self._base()]
        for row in rows:
            targets.append(self._advanced(targets[-1], row, leashed=len(targets) == 1))
        table = np.array(targets[1:])
        times = np.arange(1, len(table) + 1) / self.rate
        if self._joints:
            columns = dict(zip(self._joints, table.T, strict=True))
            self.session.stream_chunk(self.coordinate, times, columns)
        else:
            turns = list(table[:, 3:]) if self.action == "pose" else None
            self.session.stream_chunk(self.coordinate, times, table[:, :3], turns)
        self.target = table[-1]
        self._grip(rows[0])

    def _rows(self, actions: ArrayLike | Sequence[ArrayLike]) -> Array:
        with refusals():
            rows = finite("an action", actions)
        if rows.ndim != 2 or rows.shape[1] != len(self.names) or not len(rows):
            raise RefusedError(f"an action has a number for each of {', '.join(self.names)}")
        return rows

    def _base(self) -> Array:
        return self.measured() if self.reference == "measured" else self.target

    def _advanced(self, base: Array, row: Array, leashed: bool) -> Array:
        change = row[: len(base)]
        if self.reference == "absolute":
            return change.copy()
        target = self._sum(base, change)
        if not leashed or self.reference == "measured":
            return target
        # Against a table, the target would otherwise sink without end, and be slow to come back.
        here = self.measured()
        lead = target - here
        if self.action == "pose":
            lead[3:] = (_turn(target) * _turn(here).inv()).as_rotvec()
        most = _LEASH * self.speeds
        return self._sum(here, np.clip(lead, -most, most))

    def _sum(self, base: Array, change: Array) -> Array:
        total = base + change
        if self.action == "pose":
            total[3:] = (_turn(change) * _turn(base)).as_rotvec()
        return total

    def _grip(self, row: Array) -> list[float]:
        openings = np.clip(row[len(self.speeds) :], 0.0, 1.0).tolist()
        for gripper, opening, last in zip(self.grippers, openings, self._openings, strict=True):
            if opening != last:
                width = opening * gripper.width
                force = self._grip_force or gripper.usual_force
                if width > self.session.gripper(gripper.name).width:
                    force *= _OPENING
                self.session.move_gripper(width, gripper.name, force=force, wait=False)
        self._openings = openings
        return self._openings


def _turn(pose: Array) -> Rotation:
    return Rotation.from_rotvec(pose[3:])


def _choose(session: Session, coordinate: str, action: str) -> tuple[str, str]:
    mechanism = session.backend.mechanism
    parts = {part.name: part for part in streamed_goals(mechanism)}
    if coordinate and coordinate not in parts:
        raise RefusedError(unknown("coordinate with a goal", coordinate, parts))
    for kind in [action] if action else ACTIONS:
        for part in [parts[coordinate]] if coordinate else parts.values():
            wanted = Quantity.JOINTS if kind == "joints" else Quantity.POINT
            if quantity_of(part) is wanted and (kind != "pose" or orientation_of(part, mechanism)):
                return part.name, kind
    raise RefusedError(
        f"{coordinate or 'the mechanism'} has no goal for a {action or 'position'} action"
    )
