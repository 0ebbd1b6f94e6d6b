"""What became of the last goal, path or trajectory that each coordinate was sent."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gems_control.runtime.control import ControlCycle
from gems_control.runtime.steering import GAIT
from gems_control.vmc.live import LiveController
from gems_control.vmc.parts import Part
from gems_description.errors import InputError

IDLE = "idle"
MOVING = "moving"
REACHED = "reached"
BLOCKED = "blocked"
REFUSED = "refused"
CANCELLED = "cancelled"

GATE_STOPPED = "the gate stopped"

_PATIENCE = 0.5  # s in which an error must shrink, once the goal has arrived
_SHRINKS = 0.97


class GoalStatus(NamedTuple):
    """The fate of one message.

    Attributes:
        number: How many messages the coordinate has been sent, this one included.
        stamp: The message's own [ns].
        state: One of this module's words.
        cause: Why it was blocked, refused or cancelled.
    """

    number: int = 0
    stamp: int = 0
    state: str = IDLE
    cause: str = ""


@dataclass
class _Motion:
    live: LiveController
    stops: int
    parts: list[Part]
    least_error: float = math.inf
    last_gain: float = 0.0  # s


class Progress:
    """Call all methods from one thread, beside the cycle.

    Attributes:
        statuses: By coordinate, for those that were sent anything.
        taken: Likewise, the number of the last message that was not refused.
    """

    def __init__(self, cycle: ControlCycle) -> None:
        self.statuses: dict[str, GoalStatus] = {}
        self.taken: dict[str, int] = {}
        self._cycle = cycle
        self._motions: dict[str, _Motion] = {}

    @property
    def busy(self) -> bool:
        """Whether `update` has anything to do."""
        return bool(self._motions)

    @contextlib.contextmanager
    def receiving(self, coordinate: str, stamp: int = 0) -> Iterator[list[Part]]:
        """Count a message. Add the coordinates that it sets moving to the list; none is a cancel.

        For `GAIT` the message is a destination, and the list stays empty.
        An `InputError` from the block is its refusal, and is raised on.
        """
        status = GoalStatus(self.statuses.get(coordinate, GoalStatus()).number + 1, stamp, MOVING)
        motion = _Motion(self._cycle.live, self._cycle.stops, [])
        self._motions.pop(coordinate, None)
        try:
            yield motion.parts
        except InputError as error:
            self.statuses[coordinate] = status._replace(state=REFUSED, cause=str(error))
            raise
        if motion.parts or (coordinate == GAIT and self._cycle.walking):
            self._motions[coordinate] = motion
        else:
            status = status._replace(state=CANCELLED, cause="asked for")
        self.statuses[coordinate] = status
        self.taken[coordinate] = status.number

    def conclude(self, coordinate: str, state: str, cause: str) -> None:
        """Give the motion that is under way, if any, its end."""
        if self._motions.pop(coordinate, None):
            self.statuses[coordinate] = self.statuses[coordinate]._replace(state=state, cause=cause)

    def update(self) -> None:
        """Look at each motion that is under way."""
        if not self._motions:
            return
        outcomes = self._cycle.commands.call(
            lambda: {name: self._judge(motion) for name, motion in self._motions.items()}
        )
        for name, (state, cause) in outcomes.items():
            if state != MOVING:
                self.conclude(name, state, cause)

    def _judge(self, motion: _Motion) -> tuple[str, str]:
        cycle = self._cycle
        live = cycle.live
        if cycle.stops != motion.stops:
            return CANCELLED, GATE_STOPPED
        if live is not motion.live:
            return CANCELLED, "the mechanism was replaced"
        if not motion.parts and (walking := cycle.walking):
            if walking.command.destination:
                return MOVING, ""
            return (REACHED, "") if walking.command.arrived else (CANCELLED, "a velocity was sent")
        for part in motion.parts:
            if tracker := live.controller.trackers.get(part.name):
                if tracker.reference.busy:
                    return MOVING, ""
                if tracker.reference.status != "holding":
                    return BLOCKED, tracker.reference.status
            elif part.settings["goal"].path not in cycle.from_topics:
                return CANCELLED, f"{part.settings['goal'].path} was set"
            elif cycle.held or live.travels(part.settings["goal"]):
                return MOVING, ""
        excess, cause = max(_miss(live, part) for part in motion.parts)
        now = 1e-9 * cycle.stamp
        if excess <= 1.0:
            return REACHED, ""
        if excess < _SHRINKS * motion.least_error:
            motion.least_error = excess
            motion.last_gain = now
        return (BLOCKED, cause) if now - motion.last_gain > _PATIENCE else (MOVING, "")


def _miss(live: LiveController, part: Part) -> tuple[float, str]:
    """A coordinate's error over its tolerance, and that in words."""
    axes = part.signal.axes
    errors = live.controller.value(part.name)
    worst = int(abs(errors).argmax())
    name = axes.names[worst] if axes.names else part.name
    error = abs(errors[worst]) if axes.names else math.hypot(*errors)
    option = "tuning.position_tolerance" if axes.unit == "m" else "tuning.angle_tolerance"
    cause = f"{name} stays {error:.3g} {axes.unit or 'rad'} from its goal, more than {option}"
    return error / live.mechanism.option(option), cause
