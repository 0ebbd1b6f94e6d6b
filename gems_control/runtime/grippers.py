"""Grippers: what each was asked for and has achieved, and the law that drives one by its effort.

A gripper's joints are passive to vmc and the gate. So no stop touches its grip.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gems_control.runtime.progress import (
    BLOCKED,
    CANCELLED,
    IDLE,
    MOVING,
    REACHED,
)
from gems_control.safety.declarations import DEFAULT_MODE
from gems_description.errors import InputError, unknown
from gems_description.gripper import Gripper
from gems_description.model import Model
from gems_description.rotors import finger_inertia

HOLDING = "holding"

_TOLERANCE = 0.02  # share of the open width, within which a gap has been reached
_STILL_FOR = 0.15  # s within half of that, after which the fingers rest
_RESPONSE = 0.5  # s that a gripper may take to start moving


class Aim(NamedTuple):
    """A gap [m], and the most force [N] with which each finger goes there."""

    width: float
    force: float


class GripperStatus(NamedTuple):
    """A gripper's present `width` [m], and the fate of the command with that `stamp` [ns].

    The `state` is ``idle``, ``moving``, ``reached``, ``holding``, ``blocked`` or ``cancelled``.
    A command with a `refusal` has changed nothing, so the state is then that of the one before.
    """

    width: float = math.nan
    state: str = IDLE
    stamp: int = 0
    refusal: str = ""

    @property
    def holds(self) -> bool:
        """Whether something keeps the fingers apart."""
        return self.state == HOLDING


def gripper_named(model: Model, name: str) -> Gripper:
    """The only one, if `name` is empty."""
    grippers = {gripper.name: gripper for gripper in model.grippers}
    if not grippers:
        raise InputError(
            "the robot has no gripper; declare one in its robot file, under 'grippers'"
        )
    if not name and len(grippers) > 1:
        raise InputError(f"the robot has several grippers; name one of {', '.join(grippers)}")
    if name and name not in grippers:
        raise InputError(unknown("gripper", name, grippers))
    return grippers[name] if name else model.grippers[0]


def checked_aim(gripper: Gripper, width: float, force: float) -> Aim:
    if not 0 <= width <= gripper.width:
        raise InputError(f"{gripper.name} opens from 0 to {gripper.width:g} m, not to {width:g} m")
    if not 0 < force <= gripper.max_force:
        raise InputError(
            f"{gripper.name} presses with over 0 and up to {gripper.max_force:g} N, not {force:g} N"
        )
    return Aim(width, force)


class Grip:
    """Judges a gripper by its joints' positions alone, so it serves any driver.

    Attributes:
        aim: What the driver is to be sent, or None before the first command.
        status: As of the last call.
    """

    def __init__(self, gripper: Gripper) -> None:
        self.gripper = gripper
        self.aim: Aim | None = None
        self.status = GripperStatus()
        self._tolerance = _TOLERANCE * gripper.width
        self._running = False
        self._rested_at = math.nan
        self._still_for = 0.0

    def command(self, width: float, force: float, stamp: int) -> None:
        """A command that cannot be followed is refused in the `status`, and the last one stays."""
        try:
            aim = checked_aim(self.gripper, width, force)
            if not self._running and not width >= self.status.width:
                raise InputError("the gate holds the robot, so a gripper may only open")
        except InputError as error:
            self.refuse(stamp, str(error))
            return
        # A stream of commands that all squeeze the same thing must not hide that it is held.
        same = self.status.holds and self._is_kept_from(width)
        if not same and (not self.aim or abs(width - self.aim.width) > self._tolerance):
            self._rested_at = self.status.width
            self._still_for = -_RESPONSE
        self.aim = aim
        self.status = GripperStatus(self.status.width, HOLDING if same else MOVING, stamp)

    def refuse(self, stamp: int, cause: str) -> None:
        self.status = self.status._replace(stamp=stamp, refusal=cause)

    def follow_gate(self, running: bool) -> None:
        """A stop ends a motion where it is. What is held stays held."""
        closing = self.aim and self.status.state == MOVING and self._is_kept_from(self.aim.width)
        if self._running and not running and self.aim and closing:
            self.aim = self.aim._replace(width=min(self.status.width, self.gripper.width))
            self.status = self.status._replace(state=CANCELLED)
        self._running = running

    def _is_kept_from(self, width: float) -> bool:
        return self.status.width > width + self._tolerance

    def update(self, positions: Sequence[float], dt: float) -> None:
        """Take its joints' positions, `dt` seconds after the last."""
        width = sum(self.gripper.gaps(positions)) / len(positions)
        self._still_for += dt
        # A hold survives more than a rest does, as the fingers sink into what they have met.
        play = 2 * self._tolerance if self.status.holds else self._tolerance / 2
        if not abs(width - self._rested_at) < play:
            self._rested_at = width
            self._still_for = 0.0
        self.status = status = self.status._replace(width=width)
        if self.aim and status.state in (MOVING, HOLDING, REACHED, BLOCKED):
            state = MOVING
            if abs(width - self.aim.width) <= self._tolerance:
                state = REACHED
            elif self._still_for > _STILL_FOR:
                state = HOLDING if width > self.aim.width else BLOCKED
            self.status = status._replace(state=state)


class ModeSwitch:
    """Asks for a gripper's mode of the safety file while it holds something, and afterwards for none."""

    def __init__(self, grips: Sequence[Grip], ask: Callable[[str], object]) -> None:
        self._grips = [grip for grip in grips if grip.gripper.mode]
        self._ask = ask
        self._asked = DEFAULT_MODE

    def update(self) -> None:
        held = (grip.gripper.mode for grip in self._grips if grip.status.holds)
        if (mode := next(held, DEFAULT_MODE)) != self._asked:
            self._asked = mode
            self._ask(mode)


class Servo:
    """A bounded spring to a goal that travels at the gripper's speed, and a damper.

    Args:
        model: With the gripper's joints.
        gripper: Until it is aimed, it stays where it is.
        lag: From a state to its effort [s]. The gains are a third of what that allows.
    """

    def __init__(self, model: Model, gripper: Gripper, lag: float) -> None:
        self.aim: Aim | None = None
        self._gripper = gripper
        self._levers = gripper.levers
        joint = model.joints[gripper.joints[0]]
        per_gap = 1 / (len(gripper.joints) * self._levers[0] ** 2)
        mass = finger_inertia(gripper, joint) * per_gap
        self._damping = 0.5 * mass / lag
        whole = self._damping + joint.drive.viscous_friction * per_gap
        self._stiffness = min(whole**2 / (4 * mass), whole / (4 * lag))
        self._goal = math.nan

    def efforts(self, positions: Sequence[float], rates: Sequence[float], dt: float) -> list[float]:
        """For the joints' state, `dt` seconds after the last [N m or N]."""
        gripper = self._gripper
        gaps = gripper.gaps(positions)
        gap = sum(gaps) / len(gaps)
        if math.isnan(self._goal):
            self._goal = gap
        target, force = self.aim or (self._goal, gripper.max_force)
        lead = force / self._stiffness
        target -= lead * (target <= 0)  # Even a sheet of paper gets the whole force.
        step = gripper.speed * dt
        self._goal += min(max(target - self._goal, -step), step)
        self._goal = min(max(self._goal, gap - lead), gap + lead)
        pull = self._stiffness * (self._goal - gap)
        return [
            # The second term keeps fingers that are not geared together centred.
            lever
            * (pull + self._stiffness * (gap - own) - self._damping * len(gaps) * lever * rate)
            for lever, own, rate in zip(self._levers, gaps, rates, strict=True)
        ]
