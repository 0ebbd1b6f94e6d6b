"""The loop's real period and delay."""

from dataclasses import dataclass


@dataclass(slots=True)
class Timing:
    """All in seconds.

    Attributes:
        period: Measured time between states.
        declared_delay: Outside the nodes, from a sensor to the torque.
        measured_delay: From a state to the torque that answers it, or None while that is unknown.
        velocity_lag: Of velocities that are estimated from positions.
        node_latency: From a state's arrival at the gate to its command.
    """

    period: float
    declared_delay: float
    measured_delay: float | None = None
    velocity_lag: float = 0.0
    node_latency: float = 0.0

    @property
    def latency(self) -> float:
        """From a sensor's reading to the torque that answers it, erring on the long side."""
        delay = max(self.declared_delay + self.node_latency, self.measured_delay or 0.0)
        return delay + self.velocity_lag

    @property
    def hold_lag(self) -> float:
        """What the hold's gains must be stable with."""
        delay = max(self.declared_delay, self.measured_delay or 0.0)
        return delay + self.velocity_lag + self.period

    @property
    def command_lag(self) -> float:
        """How late a command takes effect. If that is unknown, half way through the declared delay."""
        return self.declared_delay / 2 if self.measured_delay is None else self.measured_delay
