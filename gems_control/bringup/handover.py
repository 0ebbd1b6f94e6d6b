"""When to take a running robot's joints from the controller that holds them, and when to hand back.

The joints are ours from a reset of the gate until its heartbeat stops. Handing back restores what
was found, because the robot stood still that way.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gems_control.reporting.outputs import write_whole
from gems_description.errors import InputError, unknown

HEARTBEAT_TIMEOUT = 0.05  # s
_MISSED_STATES = 3  # The gate beats as it answers a state, so a slow plant has a slow heartbeat.
_RUNNING = ("running", "limited")


@dataclass(frozen=True)
class Controller:
    """A controller as its manager lists it.

    Attributes:
        state: ``unconfigured``, ``inactive``, ``active`` or ``finalized``.
        claimed: The command interfaces that it has, such as ``elbow/position``.
    """

    name: str
    state: str
    claimed: tuple[str, ...] = ()
    type: str = ""

    @property
    def active(self) -> bool:
        return self.state == "active"


@dataclass(frozen=True)
class Switch:
    """Controllers to start and to stop within one cycle of the manager."""

    activate: tuple[str, ...] = ()
    deactivate: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.activate or self.deactivate)


class Handover:
    """The decisions. Its owner feeds it the gate's signals, and carries out the switches.

    Args:
        ours: The forward controller for the torques, then any that are switched along with it.
        joints: The driven joints.
        holding_controller: The controller to hand back to. If empty, those that were displaced.
        memory: A file in which a successor finds what to hand back to, should this process die.
        period: The time between two joint states [s].
        resting: Controllers of ours that may have the joints between the gate and the holders.
    """

    def __init__(
        self,
        ours: Sequence[str],
        joints: Sequence[str],
        holding_controller: str = "",
        memory: Path | None = None,
        period: float = 0.0,
        resting: Sequence[str] = (),
    ) -> None:
        self.ours = tuple(ours)
        self.all_ours = (*ours, *resting)
        self._joints = set(joints)
        self._holding_controller = holding_controller
        self._memory = memory
        self._timeout = max(HEARTBEAT_TIMEOUT, _MISSED_STATES * period)
        self._last_beat: float | None = None
        self._given_up = False
        self._gate_running = False
        self._reset_is_new = False
        self._last_holders: tuple[str, ...] = ()  # A driver that has lost these is not just idle.
        self.holders: tuple[str, ...] | None = None
        """The controllers to hand back to, or None while the joints are not ours."""
        self.loaded: list[str] = []
        """The controllers to unload at the end. Call `save` after changing it, or the next."""
        self.adjusted: list[str] = []
        """The holders whose start has been changed, and is to be changed back."""
        self.robot_stopped = False
        """While it has stopped itself, its vendor's own software switches the controllers."""
        if memory and memory.exists():
            holders, self.loaded, self.adjusted = json.loads(memory.read_text())
            self.holders = None if holders is None else tuple(holders)

    @property
    def in_command(self) -> bool:
        return self.holders is not None

    def note_beat(self, counter: float, now: float) -> None:
        """Take a heartbeat at the time `now` [s].

        A negative counter means "hold now". Later beats do not take that back, because the gate
        goes on as if the joints were no longer its own.
        """
        self._last_beat = now if counter >= 0 else None
        self._given_up |= counter < 0 and self.in_command

    def note_gate(self, state: str) -> None:
        """Follow the gate's state. Each of its resets allows one taking over."""
        running = state.startswith(_RUNNING)
        self._reset_is_new = running and (self._reset_is_new or not self._gate_running)
        self._gate_running = running

    def gate_is_alive(self, now: float) -> bool:
        return self._last_beat is not None and now - self._last_beat <= self._timeout

    def should_take_over(self, now: float) -> bool:
        return self._reset_is_new and self.gate_is_alive(now)

    def should_hand_back(self, now: float) -> bool:
        deserted = self._given_up or not self.gate_is_alive(now)
        return self.in_command and deserted and not self.robot_stopped

    def note_switch(self, now: float) -> None:
        """Some drivers send no state while they change their mode, so the gate could not beat."""
        self._last_beat = None if self._last_beat is None else now

    def was_displaced(self, listed: Sequence[Controller]) -> bool:
        """Whether someone else has stopped our controller."""
        return self.in_command and not self.robot_stopped and self.ours[0] not in _active(listed)

    def check(self, listed: Sequence[Controller]) -> None:
        """Raise `InputError` if what is to hold the robot could not be started when needed."""
        usable = [name for name in _configured(listed) if name not in self.all_ours]
        if self._holding_controller and self._holding_controller not in usable:
            cause = unknown("configured controller", self._holding_controller, usable)
            raise InputError(f"plant.holding_controller: {cause}")
        if self.ours[0] in _active(listed) and not (self.in_command or self._holding_controller):
            raise InputError(
                f"{self.ours[0]} is active already, and would stay so; name a plant.holding_controller"
            )
        if not self.claimants(listed):
            for name in set(self.holders or self._last_holders) - set(usable):
                raise InputError(f"{name} was to hold the robot; load and configure it again")

    def claimants(self, listed: Sequence[Controller]) -> tuple[str, ...]:
        """The other controllers that command a driven joint, directly or through a chain."""
        others = [c for c in listed if c.active and c.name not in self.all_ours]
        found: list[str] = []
        commanded = [f"{joint}/" for joint in sorted(self._joints)]
        for prefix in commanded:  # The list grows as chains are followed.
            for other in others:
                if other.name not in found and any(i.startswith(prefix) for i in other.claimed):
                    found.append(other.name)
                    commanded.append(f"{other.name}/")
        return tuple(found)

    def take_over(self, listed: Sequence[Controller]) -> Switch:
        """The switch that gives us the joints. From now on a silent gate means handing back."""
        self._reset_is_new = False
        self.check(listed)
        displaced = self.claimants(listed)
        active = _active(listed)
        if self._holding_controller and self._holding_controller not in displaced:
            self._remember((self._holding_controller,))
        elif displaced or self.ours[0] not in active:
            self._remember(displaced or self._last_holders)
        # Otherwise ours is still active, and whom it displaced is remembered.
        return Switch(tuple(name for name in self.ours if name not in active), displaced)

    def hand_back(self, listed: Sequence[Controller]) -> Switch:
        """The switch that gives the joints back. Call `handed_back` once it has been made."""
        active = _active(listed)
        # A controller that someone has started meanwhile holds the robot, and is left to it.
        holders = () if self.claimants(listed) else self.holders or ()
        return Switch(holders, tuple(name for name in self.all_ours if name in active))

    def ways_back(self, listed: Sequence[Controller]) -> list[Switch]:
        """`hand_back`, and what to try if that is refused. The last only ends our torque."""
        first = self.hand_back(listed)
        left = tuple(name for name in first.activate if name in _configured(listed))
        holders = [first.activate, left, *((name,) for name in left), ()]
        return [Switch(names, first.deactivate) for names in dict.fromkeys(holders)]

    def handed_back(self) -> None:
        self._reset_is_new = False
        self._given_up = False
        self._last_holders = self.holders or ()
        self._remember(None)

    def _remember(self, holders: tuple[str, ...] | None) -> None:
        self.holders = holders
        self.save()

    def save(self) -> None:
        """Leave a successor all that it would have to undo."""
        if self._memory:
            write_whole(self._memory, json.dumps([self.holders, self.loaded, self.adjusted]))


def _configured(listed: Sequence[Controller]) -> list[str]:
    return [c.name for c in listed if c.state in ("active", "inactive")]


def _active(listed: Sequence[Controller]) -> set[str]:
    return {controller.name for controller in listed if controller.active}
