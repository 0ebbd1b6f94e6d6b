"""The one place where the gate's mode changes."""

from collections.abc import Callable
from typing import NamedTuple

from gems_control.safety.core.faults import Action, Fault, Until
from gems_control.safety.core.modes import MONITORS, Authority, Mode, Support
from gems_control.safety.core.steps import Steps

_ORDER = {fault: place for place, fault in enumerate(Fault)}


class Finding(NamedTuple):
    """A fault that counts, and what puts it into words. Those are made only when they are read."""

    fault: Fault
    describe: Callable[[], str]


class Supervisor:
    """Collects findings, and latches a stop. After any change, `settle` gives the mode.

    Attributes:
        latch: `WAITING`, `FOLLOWING` or `HOLDING`. Only `resume` leads to `FOLLOWING`.
        cause: Of the stop, or empty.
        findings: The faults that count now, by their sources.
        suspects: The sources that have seen evidence, whether that counts yet or not.
        steps: Whether the robot steps.
        commanding: False while something else drives the robot.
        heeded: False from when the robot has ignored its commands, until the next `resume`.
        mode: As of the last `settle`.
    """

    def __init__(self, on_feet: bool) -> None:
        self.latch = Authority.WAITING
        self.cause = ""
        self.findings: dict[str, Finding] = {}
        self.steps = Steps()
        self.commanding = True
        self.heeded = True
        self._in_place = Support.STANDING if on_feet else Support.FIXED
        self._lasted: dict[str, float] = {}
        self.suspects = self._lasted.keys()
        self.mode = Mode(self.latch, self._in_place)

    def find(self, source: str, fault: Fault, describe: Callable[[], str], dt: float = 0.0) -> None:
        """A source has seen evidence of a fault, for `dt` seconds more."""
        handling = fault.handling
        self._lasted[source] = lasted = self._lasted.get(source, 0.0) + dt
        if (handling.patience and lasted <= handling.patience) or self._lasts(source):
            return
        if handling.until is not Until.GONE:
            # It will outlive its evidence, and explains more than what came before.
            self.latch = Authority.HOLDING
            self.cause = describe()
            describe = self.cause.__str__
        elif self.latch is Authority.FOLLOWING:
            self.stop(describe())
        self.heeded &= fault not in (Fault.OWN_STOP, Fault.IGNORED)
        self.findings[source] = Finding(fault, describe)

    def clear(self, source: str) -> None:
        """A source sees no evidence now."""
        if source in self._lasted and not self._lasts(source):
            del self._lasted[source]
            self.findings.pop(source, None)

    def _lasts(self, source: str) -> bool:
        finding = self.findings.get(source)
        return finding is not None and finding.fault.handling.until is not Until.GONE

    @property
    def for_good(self) -> bool:
        """Whether a fault counts that outlives its evidence."""
        return bool(self.findings) and any(map(self._lasts, self.findings))

    def limits_changed(self) -> None:
        self.findings = {
            source: finding
            for source, finding in self.findings.items()
            if finding.fault.handling.until is not Until.NEW_LIMITS
        }

    def stop(self, cause: str) -> None:
        """Latch into the hold. The first cause stays."""
        if self.latch is not Authority.HOLDING:
            self.latch = Authority.HOLDING
            self.cause = cause

    def worst(self) -> str | None:
        """What forbids running now, in words."""
        found = sorted(self.findings.values(), key=lambda finding: _ORDER[finding.fault])
        return found[0].describe() if found else None

    def resume(self) -> bool:
        """Follow requests, unless a fault counts. Says whether it does so."""
        if not self.findings:
            self.latch = Authority.FOLLOWING
            self.cause = ""
            self.commanding = self.heeded = True
        return not self.findings

    def asks_for(self, action: Action) -> bool:
        return bool(self.findings) and any(
            finding.fault.handling.action is action for finding in self.findings.values()
        )

    def settle(self) -> Mode:
        """Find the mode. What the monitors that it does not have had seen, is dropped."""
        authority = self.latch
        if not self.commanding or self.asks_for(Action.HAND_OVER):
            authority = Authority.HANDED_OVER
        elif self.asks_for(Action.LOWER):
            authority = Authority.LOWERING
        support = Support.STEPPING if self.steps.stepping else self._in_place
        if (authority, support) != self.mode:
            self.mode = Mode(authority, support)
            for name, modes in MONITORS.items():
                if self.mode not in modes:
                    self.clear(name)
        return self.mode
