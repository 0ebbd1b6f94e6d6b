"""Controller, gate and simulation in one process, step by step: for studies, benchmarks and tests."""

from collections.abc import Callable

from gems_control.runtime.control import ControlCycle
from gems_control.runtime.gating import GateCycle
from gems_control.safety.gate import Gate
from gems_control.simulation.simulation import Simulation
from gems_control.simulation.wire import ControlEnd, GateEnd, Request, Sample, sample_of
from gems_description.model import Array

Law = Callable[[Array, Array, float], Array]


class ClosedLoop:
    """Runs the cycles of the nodes on a simulation. `law` and `gate` may be replaced at any time.

    Args:
        simulation: The robot.
        law: vmc's own cycle, or any ``law(q, v, dt)`` that returns torques. With None, no request
            arrives.
        gate: With None, requests go straight to the drives.

    Attributes:
        on_sample: May change what the plant publishes, before either cycle sees it.
        on_request: Gives the request that reaches the gate, for the one that was sent.
        on_step: Called after each step.
    """

    def __init__(
        self, simulation: Simulation, law: Law | ControlCycle | None, gate: Gate | None = None
    ) -> None:
        self.simulation = simulation
        self.law = law
        self.gate = gate
        self.on_sample: Callable[[Sample], object] = lambda sample: None
        self.on_request: Callable[[Request | None], Request | None] = lambda request: request
        self.on_step: Callable[[], object] = lambda: None
        self.gate_end = GateEnd(simulation)
        self._control_end = ControlEnd(self.gate_end)
        self._control: ControlCycle | None = None
        self._gating: GateCycle | None = None

    @property
    def q(self) -> Array:
        """True positions of the actuated joints."""
        return self.simulation.plant.q[self.simulation.actuated]

    @property
    def v(self) -> Array:
        """Their true velocities."""
        return self.simulation.plant.v[self.simulation.actuated]

    @property
    def gating(self) -> GateCycle:
        """The cycle that runs `gate`."""
        assert self.gate
        if self._gating is None or self._gating.gate is not self.gate:
            self._gating = GateCycle(self.gate)
        return self._gating

    def step(self) -> None:
        """Answer one state, and advance the simulation to the next."""
        simulation = self.simulation
        sample = sample_of(simulation)
        self.on_sample(sample)
        request = self.on_request(self._ask(sample))
        if self.gate:
            self.gate_end.receive(sample)
            self.gate_end.request = request
            self.gating.turn(self.gate_end)
        elif request:
            simulation.command(request.torque)
            simulation.heartbeat(simulation.steps + 0.5)  # A gate may have beaten before.
        simulation.step()
        self.on_step()

    def _ask(self, sample: Sample) -> Request | None:
        law = self.law
        if isinstance(law, ControlCycle):
            if law is not self._control:
                self._control = law
                self._control_end = ControlEnd(self.gate_end)
            self._control_end.request = None
            self._control_end.receive(sample)
            law.turn(self._control_end)
            return self._control_end.request
        if law is None or sample.state is None:
            return None
        q, v, _ = sample.state
        return Request(sample.stamp, law(q, v, self.simulation.period))

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        """Step for `seconds`, or until `until()` is true, and return the time that passed."""
        period = self.simulation.period
        steps = round(seconds / period)
        for step in range(steps):
            self.step()
            if until():
                return (step + 1) * period
        return steps * period
