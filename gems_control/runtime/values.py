"""Where each coordinate and its goal are, worked out beside the cycle from a copy of one step."""

import enum
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from gems_control.dynamics.rotations import quaternion_of
from gems_control.runtime.control import ControlCycle
from gems_control.vmc import FrameOrientation, FramePoint, TrajectoryError
from gems_control.vmc.drawing import is_point, seen_from
from gems_control.vmc.mechanism import ROOT, WORLD, Mechanism
from gems_control.vmc.parts import Part
from gems_description.model import Array

ESTIMATED_WORLD = "odom"
FEEDBACK_PERIOD = 0.008
"""Seconds between two messages of feedback."""

_UPRIGHT = np.array([0.0, 0.0, 0.0, 1.0])


class Quantity(enum.Enum):
    """What a coordinate measures, which decides the type of its topics."""

    POINT = "point"
    ORIENTATION = "orientation"
    JOINTS = "joints"
    NUMBERS = "numbers"


def quantity_of(part: Part) -> Quantity:
    if part.signal.axes.names:
        return Quantity.JOINTS
    if part.type is FrameOrientation:
        return Quantity.ORIENTATION
    return Quantity.POINT if is_point(part) else Quantity.NUMBERS


def frame_of(part: Part, mechanism: Mechanism) -> str:
    """The link that a coordinate is seen from, or ``odom``."""
    reference = seen_from(part, mechanism)
    return {ROOT: mechanism.robot.model.root, WORLD: ESTIMATED_WORLD}.get(reference, reference)


def orientation_of(point: Part, mechanism: Mechanism) -> Part | None:
    """The `FrameOrientation` that has a goal, and a `FramePoint`'s link and reference."""
    for part in mechanism.coordinates.values() if point.type is FramePoint else ():
        turns = part.type is FrameOrientation and "goal" in part.settings
        if turns and part.inputs[0] == point.inputs[0]:
            return part
    return None


def has_setpoint(part: Part) -> bool:
    return "goal" in part.settings or part.type is TrajectoryError


class Values(NamedTuple):
    """A copy of what one step computed.

    A point or an orientation is given as a pose: a position [m], then an x-y-z-w quaternion.
    """

    stamp: int
    mechanism: Mechanism
    rows: Array
    numbers: Array

    @classmethod
    def of(cls, cycle: ControlCycle) -> "Values | None":
        """In the cycle's thread. None until the mechanism has taken a step."""
        live = cycle.live
        if not live.has_started:
            return None
        program = live.controller.program
        return cls(cycle.stamp, live.mechanism, program.values.copy(), program.numbers.copy())

    def _goal(self, part: Part) -> Array:
        if part.type is TrajectoryError:
            reference = self.rows[part.inputs[part.signal.axes.size :]]
        else:
            reference = np.zeros(part.signal.axes.size)
        goal = part.settings.get("goal")
        return reference + self.numbers[goal.span] if goal else reference

    def value(self, part: Part) -> Array:
        """Where a coordinate is. Its own goal is not taken off."""
        quantity = quantity_of(part)
        value = self.rows[part.signal.rows] + self._goal(part)
        if part.type in (FramePoint, FrameOrientation):
            link = self.rows[part.inputs[0] :][:12].reshape(4, 3)
            position = value if quantity is Quantity.POINT else link[3]
            return np.concatenate([position, quaternion_of(link[:3].T)])
        return np.concatenate([value, _UPRIGHT]) if quantity is Quantity.POINT else value

    def setpoint(self, part: Part) -> Array:
        """Where its goal is on its way. Of a pose, the half that has no goal is the value's."""
        quantity = quantity_of(part)
        if quantity in (Quantity.JOINTS, Quantity.NUMBERS):
            return self._goal(part)
        pose = self.value(part)
        turning: Part | None = part
        if quantity is Quantity.POINT:
            pose[:3] = self._goal(part)
            turning = orientation_of(part, self.mechanism)
        if turning:
            pose[3:] = quaternion_of(pin.exp3(self._goal(turning)))
        return pose
