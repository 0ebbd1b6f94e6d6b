"""The gate's checks, judging recorded joint states."""

import numpy as np

from gems_control.safety.checks import Checks
from gems_control.safety.inputs import StateStream
from gems_control.safety.limits import Limits


class Judge:
    """The measured effort stands in for the command. Where there is none, nothing can trip on force."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._checks = Checks(limits.changed({"tripwire.torque_source": "measured"}))
        self._states = StateStream(limits.robot)
        self.incoming = self._states.incoming
        """Rows of position, velocity and effort, as recorded. Fill them before `judge`."""
        self.without_effort = 0
        self.least_margins: dict[str, float] = {}

    def measure_battery(self, voltage: float, drawn: float) -> None:
        """Take a battery's voltage [V], and the current [A] that is drawn from it."""
        if self._checks.droop:
            self._checks.droop.measure(voltage, drawn)

    def judge(self, stamp: int) -> list[str]:
        """The causes for a stop at the incoming state, whose `stamp` is in nanoseconds."""
        checks, first = self._checks, self._states.stamp is None
        usable, fault = self._states.accept(stamp, self._limits["timing.state_timeout"])
        if not usable:
            return [fault] if fault else []
        (q, v, effort), dt = self._states.incoming, self._states.dt
        if first:
            checks.start(q, v)
        known = bool(np.isfinite(effort).all())
        self.without_effort += not known
        latency = self._limits["timing.plant_delay"]
        observed = checks.observe(q, v, effort, dt if known else 0.0, latency)
        checks.command.tau[:] = effort if known else checks.terms.bias
        foreseen = checks.foresee(dt or 0.001, dt, latency, limited=False)
        for name, figures in checks.margins().items():
            self.least_margins[name] = min(self.least_margins.get(name, np.inf), figures["margin"])
        return [cause for cause in (fault, observed, foreseen) if cause]
