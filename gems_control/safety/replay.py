"""The gate's checks, judging recorded joint states."""

import numpy as np

from gems_control.safety.checks import Checks
from gems_control.safety.limits import Limits
from gems_control.sensing.joints import JointSensors

_SETTLING = 5.0  # lags of an estimated velocity, before forces are judged by it


class Judge:
    """The measured effort stands in for the command. Where there is none, nothing can trip on force.

    Attributes:
        incoming: Rows of position, velocity and effort, as recorded. Fill them before `judge`.
        without_effort: How many states had no torque for some joint.
        least_margins: Of each check so far.
    """

    def __init__(self, limits: Limits) -> None:
        self._timeout = limits["timing.state_timeout"]
        self._checks = Checks(limits.changed({"tripwire.torque_source": "measured"}))
        self._checks.step.running = True
        self._checks.step.commanding = False
        self._sensors = JointSensors(limits.robot.model)
        self.incoming = self._sensors.incoming
        self._unbroken = 0.0  # s since the states began, or last broke off
        self.without_effort = 0
        self.least_margins: dict[str, float] = {}

    def measure_battery(self, voltage: float, drawn: float) -> None:
        """Take a battery's voltage [V], and the current [A] that is drawn from it."""
        if self._checks.droop:
            self._checks.droop.measure(voltage, drawn)

    def judge(self, stamp: int) -> list[str]:
        """The causes for a stop at the incoming state, whose `stamp` is in nanoseconds."""
        checks = self._checks
        sensors = self._sensors
        usable, fault = sensors.accept(stamp, self._timeout)
        if not usable:
            return [fault] if fault else []
        if sensors.offset_joint():  # As after the reset that must have followed.
            sensors.believe_readings()
        elapsed = sensors.dt
        checks.step.dt = elapsed or sensors.clock.period
        # A log may begin in motion, while an estimated velocity begins at zero.
        self._unbroken = self._unbroken + elapsed if elapsed else 0.0
        if self._unbroken - elapsed < _SETTLING * sensors.velocity_lag:
            sensors.dt = 0.0
        known = bool(np.isfinite(sensors.effort).all())
        if not known:
            self.without_effort += 1
            sensors.dt = 0.0
        observed = checks.observe(sensors)
        checks.assume(sensors.effort if known else checks.terms.equilibrium)
        reviewed = checks.review(elapsed)
        for name, figures in checks.margins().items():
            self.least_margins[name] = min(self.least_margins.get(name, np.inf), figures["margin"])
        return [cause for cause in (fault, observed, reviewed) if cause]
