"""The gate's estimator and monitors, judging a log that has no requests."""

import numpy as np

from gems_control.safety.check import Stage
from gems_control.safety.checks import Checks, Lasting
from gems_control.safety.core.modes import Authority, Mode, Support
from gems_control.safety.core.supervisor import Supervisor
from gems_control.safety.limits import Limits

_SETTLING = 5.0  # lags of an estimated velocity, before forces are judged by it
_NEED_COMMANDS = ("response", "runaway", "weight")
_FELT = ("tripwire", "links", "contact")


class Judge:
    """The measured effort stands in for the command. Where there is none, nothing can trip on force.

    Attributes:
        incoming: Rows of position, velocity and effort, as recorded. Fill them before `judge`.
        without_effort: How many states had no torque for some joint.
        least_margins: Of each check so far.
    """

    def __init__(self, limits: Limits) -> None:
        self._timeout = limits["timing.state_timeout"]
        self._lasting = Lasting.new(limits, Mode(Authority.FOLLOWING, Support.FIXED))
        self._lasting.situation.commanding = False
        self._checks = Checks(limits.changed({"tripwire.torque_source": "measured"}), self._lasting)
        self._checks.begin(without=_NEED_COMMANDS)
        self._supervisor = Supervisor(on_feet=False)
        self.incoming = self._lasting.states.incoming
        self._unbroken = 0.0  # s since the states began, or last broke off
        self.without_effort = 0
        self.least_margins: dict[str, float] = {}

    def measure_battery(self, voltage: float, drawn: float) -> None:
        """Take a battery's voltage [V], and the current [A] that is drawn from it."""
        if supply := self._checks.hazards.supply:
            supply.measure(voltage, drawn)

    def judge(self, stamp: int) -> list[str]:
        """The causes for a stop at the incoming state, whose `stamp` is in nanoseconds."""
        checks = self._checks
        sensors = self._lasting.states
        usable, fault = sensors.accept(stamp, self._timeout)
        causes = [fault] if fault else []
        if not usable:
            return causes
        if sensors.offset_joint():  # As after the reset that must have followed.
            sensors.believe_readings()
        elapsed = sensors.dt
        # A log may begin in motion, while an estimated velocity begins at zero.
        self._unbroken = self._unbroken + elapsed if elapsed else 0.0
        if self._unbroken - elapsed < _SETTLING * sensors.velocity_lag:
            sensors.dt = 0.0
        known = bool(np.isfinite(sensors.effort).all())
        if not known:
            self.without_effort += 1
            sensors.dt = 0.0
        checks.estimate_state(elapsed or sensors.clock.period)
        checks.judge(Stage.STATE, self._supervisor, elapsed)
        self._lasting.exit.last[:] = sensors.effort if known else checks.estimate.terms.equilibrium
        checks.assume(self._lasting.exit.last)
        checks.review(self._supervisor, elapsed)
        checks.note_margins(self.least_margins)
        findings = self._supervisor.findings
        explained = _FELT if "effort" in findings else ()  # A wrong effort feels like a force.
        return causes + [
            found.describe() for name, found in findings.items() if name not in explained
        ]
