"""Controller, gate and simulation in one process, step by step: for studies, benchmarks and tests."""

from collections.abc import Callable

from gems_control.safety.gate import Gate
from gems_control.simulation.plant import PERIOD
from gems_control.simulation.simulation import Simulation
from gems_description.model import Array

Law = Callable[[Array, Array, float], Array]
_BATTERY_EVERY = 10  # steps


class ClosedLoop:
    """Runs `law` on a simulation, through `gate` if there is one. With no law, no request arrives."""

    def __init__(self, simulation: Simulation, law: Law | None, gate: Gate | None = None) -> None:
        self.simulation, self.law, self.gate = simulation, law, gate

    @property
    def q(self) -> Array:
        """True positions of the actuated joints."""
        return self.simulation.plant.q[self.simulation.actuated]

    @property
    def v(self) -> Array:
        return self.simulation.plant.v[self.simulation.actuated]

    def step(self) -> None:
        simulation, gate = self.simulation, self.gate
        q, v, effort = simulation.measure()[:, simulation.actuated]
        torque = self.law(q, v, PERIOD) if self.law else None
        if gate:
            stamp = round(simulation.steps * PERIOD * 1e9)
            if gate.estimator and simulation.sensors:
                readings = gate.estimator.readings
                readings.imu[:], readings.loads[:] = simulation.sensors.readings
            gate.observe(stamp, q, v, effort)
            if gate.checks.droop and simulation.steps % _BATTERY_EVERY == 0:
                gate.checks.droop.measure(simulation.battery.voltage, simulation.battery.current)
            if torque is not None:
                gate.request(stamp, torque)
            torque = gate.command()
        if torque is not None:
            simulation.command(torque)
        simulation.step()

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        """Step for `seconds`, or until `until()` is true, and return the time that passed."""
        steps = round(seconds / PERIOD)
        for step in range(steps):
            self.step()
            if until():
                return (step + 1) * PERIOD
        return steps * PERIOD
