"""Controller, gate and simulation in one process, step by step, with ground truth."""

import cmath
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.dynamics import Robot
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.gating import GateCycle
from gems_control.runtime.limit_changes import LimitChanges
from gems_control.runtime.tuning import Tuning
from gems_control.safety import Gate, Limits
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_control.simulation.wire import ControlEnd, GateEnd, Request, Sample, sample_of
from gems_control.vmc import Controller
from gems_description.feet import feet_of
from gems_description.model import Array

Law = Callable[[Array, Array, float], Array]

FLAWS: dict[str, Any] = {
    "position_noise": 1e-4,
    "velocity_noise": 0.002,
    "torque_noise": 0.1,
    "delay": 0.002,
}
"""Sensor noise (assumed), and the delay that the shipped gains are designed for."""
STANDING_FLAWS: dict[str, Any] = FLAWS | {"imu_noise": 1.0, "imu_delay": 0.001}
_SHORTEST_SWING = 0.1  # s


class Rig:
    """Runs the cycles of the nodes on a simulation. `law` and `gate` may be replaced at any time.

    Args:
        simulation: The robot.
        law: vmc's own cycle, or any ``law(q, v, dt)`` that returns torques. With None, no request
            arrives.
        gate: With None, requests go straight to the drives.

    Attributes:
        before_step: Called before each step.
        on_sample: May change what the plant publishes, before either cycle sees it.
        on_request: Gives the request that reaches the gate, for the one that was sent.
        on_step: Called after each step.
        cycle: vmc's cycle, if `law` was one. It stays when `law` is replaced.
        tuning: What checks changes to that cycle. Only a rig that was made from files has it.
        description: The URDF that the cycles know. Only a rig from a setup has it.
        start: The true centre of mass at the end of `settle`.
        first_soles: The true soles then.
        footfalls: How often `count_footfalls` has seen a foot raised and loaded again.
    """

    cycle: ControlCycle
    tuning: Tuning
    description: str
    start: Array
    first_soles: Array
    _new_tuning: Callable[[], Tuning]

    def __init__(
        self, simulation: Simulation, law: Law | ControlCycle | None, gate: Gate | None = None
    ) -> None:
        self.simulation = simulation
        self.law = law
        self._gate = gate
        self.standing = simulation.sensors is not None
        self.footfalls = 0
        self.before_step: Callable[[], object] = lambda: None
        self.on_sample: Callable[[Sample], object] = lambda sample: None
        self.on_request: Callable[[Request | None], Request | None] = lambda request: request
        self.on_step: Callable[[], object] = lambda: None
        self.gate_end = GateEnd(simulation)
        self._control_end = ControlEnd(self.gate_end)
        self._control: ControlCycle | None = None
        self._gating: GateCycle | None = None
        self._limit_changes: LimitChanges | None = None
        self._in_air = [0.0, 0.0]
        if isinstance(law, ControlCycle):
            self.cycle = law

    @classmethod
    def from_limits(
        cls, limits: Limits, mechanism: Path, scene: Scene | None = None, standing: bool = False
    ) -> "Rig":
        """vmc on a mechanism file, and a gate that starts by itself, as in `gems up`.

        Args:
            limits: For the gate. The simulated robot carries their payloads.
            mechanism: A file.
            scene: The robot's flaws and surroundings.
            standing: Whether it is on its feet.
        """
        simulation = Simulation(limits.loaded_robot().model, scene, standing=standing)
        rig = cls(simulation, None, Gate(limits, auto_start=True, standing=standing))
        robot = Robot(limits.robot.model, floating=standing)
        rig._new_tuning = functools.partial(Tuning.from_file, robot, mechanism)
        rig.start_vmc()
        return rig

    # Running

    @property
    def gate(self) -> Gate:
        assert self._gate, "this rig runs without a gate"
        return self._gate

    @gate.setter
    def gate(self, gate: Gate | None) -> None:
        self._gate = gate

    @property
    def gating(self) -> GateCycle:
        """The cycle that runs `gate`."""
        if self._gating is None or self._gating.gate is not self.gate:
            self._gating = GateCycle(self.gate)
        return self._gating

    def step(self) -> None:
        """Answer one state, and advance the simulation to the next."""
        self.before_step()
        simulation = self.simulation
        sample = sample_of(simulation)
        self.on_sample(sample)
        request = self.on_request(self._ask(sample))
        if self._gate:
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

    def trace(self, seconds: float, measure: Callable[[], Any]) -> Array:
        """Run, and return what `measure` gave after each step."""
        values = []
        self.run(seconds, lambda: values.append(np.array(measure())))
        return np.array(values)

    def settle(self, seconds: float) -> None:
        """Run, and then note where the robot stands."""
        self.run(seconds)
        self.start = self.centre()
        self.first_soles = self.soles()

    # vmc and the gate

    @property
    def controller(self) -> Controller:
        """The one that `cycle` runs now."""
        return self.cycle.live.controller

    @property
    def robot(self) -> Robot:
        """As that controller knows it."""
        return self.cycle.live.mechanism.robot

    def start_vmc(self) -> None:
        """Replace vmc's cycle with a new one, as when that node starts."""
        self.tuning = self._new_tuning()
        self.law = self.cycle = self.tuning.cycle

    def set(self, **values: object) -> None:
        """Change vmc's parameters. In their names, two underscores stand for a dot."""
        self.tuning.set({name.replace("__", "."): value for name, value in values.items()})

    def impose(self, path: str, value: object) -> None:
        """Change one of vmc's parameters, without judging its stability."""
        self.cycle.change(self.cycle.live.mechanism.read_changes({path: value}))

    def set_limits(self, values: dict[str, object]) -> None:
        """Change the gate's parameters, by path."""
        self._limit_changes = self._limit_changes or LimitChanges(self.gating)
        self._limit_changes.set(values)

    def goal(self, coordinate: str) -> Array:
        """Where a coordinate's goal is now."""
        live = self.cycle.live
        setting = live.mechanism.settings[f"coordinates.{coordinate}.goal"]
        return live.controller.program.numbers[setting.start : setting.start + setting.size].copy()

    # Ground truth

    @functools.cached_property
    def truth(self) -> Robot:
        """The simulated robot, with a floating base if it stands."""
        return Robot(self.simulation.truth.model, floating=self.standing)

    @property
    def q(self) -> Array:
        """True positions of the actuated joints."""
        return self.simulation.plant.q[self.simulation.actuated]

    @property
    def v(self) -> Array:
        """Their true velocities."""
        return self.simulation.plant.v[self.simulation.actuated]

    @property
    def true_q(self) -> Array:
        """The positions of `truth`, with the root's if it stands."""
        root = self.simulation.plant.base()[0] if self.truth.floating else np.zeros(0)
        return np.concatenate([root, self.q])

    def centre(self) -> Array:
        """The true centre of mass [m], in the world."""
        return self.truth.center_of_mass(self.true_q)

    def soles(self) -> Array:
        """The true centre of each sole [m], in the world."""
        q = self.true_q
        feet = feet_of(self.truth.model)
        return np.array([self.truth.frame_position(q, foot.link, foot.centre) for foot in feet])

    def slip(self) -> float:
        """The farthest that a sole is from where it settled [m]."""
        return float(np.linalg.norm(self.soles() - self.first_soles, axis=1).max())

    def place(self) -> complex:
        """Of the root, as x + i y of the world [m]."""
        return complex(*self.simulation.plant.base()[0][:2])

    def heading(self) -> float:
        """Of the root [rad]."""
        i, j, k, w = self.simulation.plant.base()[0][3:]
        return cmath.phase(complex(1 - 2 * (j * j + k * k), 2 * (w * k + i * j)))

    def count_footfalls(self) -> None:
        """Make it `on_step` to keep `footfalls` up to date."""
        loads = self.simulation.plant.foot_loads()
        assert loads is not None
        for foot, load in enumerate(loads.tolist()):
            self.footfalls += load > 0 and self._in_air[foot] > _SHORTEST_SWING
            self._in_air[foot] = 0.0 if load > 0 else self._in_air[foot] + self.simulation.period
