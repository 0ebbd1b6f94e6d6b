"""GEMs walking in one process, with estimated state, noise, delay and mass error."""

import cmath
import contextlib
import math
from typing import Any, NamedTuple

from gems_control.bench.standing import Standing
from gems_control.runtime.steering import send_velocity
from gems_control.safety import Limits
from gems_description.errors import InputError

_COMMAND_PERIOD = 0.05  # s
_SHORTEST_SWING = 0.1  # s
_PUSH_TIME = 0.1  # s


class Velocity(NamedTuple):
    """In m/s along the robot's own axes, and rad/s."""

    forward: float = 0.0
    left: float = 0.0
    turn_rate: float = 0.0


class Walking(Standing):
    """Has stood for a moment on a shipped mechanism. Its measuring methods give ground truth.

    Attributes:
        footfalls: How often a foot has been raised and loaded again.
        cruise: A velocity that is commanded again and again, whatever else goes on.
    """

    def __init__(
        self, limits: Limits, seed: int = 0, mechanism: str = "walk", **flaws: Any
    ) -> None:
        self.footfalls = 0
        self.cruise: Velocity | None = None
        self._in_air = [0.0, 0.0]
        super().__init__(limits, seed, mechanism=mechanism, **flaws)
        self.on_step = self._count_footfalls

    def step(self) -> None:
        if self.cruise and self.simulation.time % _COMMAND_PERIOD < self.simulation.period:
            with contextlib.suppress(InputError):  # Another mechanism may have no gait.
                send_velocity(self.tuning.cycle, *self.cruise)
        super().step()

    def _count_footfalls(self) -> None:
        loads = self.simulation.plant.foot_loads()
        assert loads is not None
        for foot, load in enumerate(loads.tolist()):
            self.footfalls += load > 0 and self._in_air[foot] > _SHORTEST_SWING
            self._in_air[foot] = 0.0 if load > 0 else self._in_air[foot] + self.simulation.period

    def walk(self, seconds: float, velocity: Velocity) -> bool:
        """Command a velocity again and again. Says whether the gate ran throughout."""
        while seconds > 1e-6 and self.gate.running:
            send_velocity(self.tuning.cycle, *velocity)
            duration = max(min(seconds, _COMMAND_PERIOD), self.simulation.period)
            seconds -= self.run(duration, lambda: not self.gate.running)
        return self.gate.running

    def failure(self) -> str:
        """Why the robot is not walking or standing under vmc, or empty."""
        if not self.gate.running:
            return self.gate.state
        return "fell unnoticed" if self.fallen() else ""

    def shove(self, impulse: complex) -> None:
        """Push the root by so many N s along x + i y of the world."""
        force = impulse / _PUSH_TIME
        root = self.truth.model.root
        self.simulation.push(root, [force.real, force.imag, 0, 0, 0, 0], _PUSH_TIME)

    def place(self) -> complex:
        """Of the root, as x + i y of the world [m]."""
        return complex(*self.simulation.plant.base()[0][:2])

    def heading(self) -> float:
        """Of the root [rad]."""
        i, j, k, w = self.simulation.plant.base()[0][3:]
        return cmath.phase(complex(1 - 2 * (j * j + k * k), 2 * (w * k + i * j)))

    def fallen(self) -> bool:
        return bool(self.centre()[2] - self.soles()[:, 2].min() < 0.6 * self.start[2])

    def comes_to_stand(self, within: float = 6.0) -> bool:
        """Run until the gate sees no more stepping, and say whether it then stands."""
        gate = self.gate
        self.run(0.3)
        self.run(within, lambda: gate.lowering or not gate.stepping)
        self.run(0.2)
        return self.upright() and not gate.stepping and not gate.handing_over

    def odometry_error(self) -> float:
        """Between the gate's estimate of the root's position and the true one [m]."""
        assert self.gate.estimator
        return math.dist(self.gate.estimator.q[:3], self.simulation.plant.base()[0][:3])
