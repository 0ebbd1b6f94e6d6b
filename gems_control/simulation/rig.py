"""A mechanism and a gate on a simulated robot, with ground truth: for benchmarks and tests."""

from pathlib import Path
from typing import Any

import numpy as np

from gems_control.dynamics import Robot
from gems_control.runtime.limit_changes import LimitChanges
from gems_control.runtime.tuning import Tuning
from gems_control.safety import Gate, Limits
from gems_control.simulation.closed_loop import ClosedLoop
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_description.feet import feet_of
from gems_description.model import Array

FLAWS: dict[str, Any] = {
    "position_noise": 1e-4,
    "velocity_noise": 0.002,
    "torque_noise": 0.1,
    "delay": 0.002,
}
"""Sensor noise (assumed), and the delay that the shipped gains are designed for."""
STANDING_FLAWS: dict[str, Any] = FLAWS | {"imu_noise": 1.0, "imu_delay": 0.001}


class Rig(ClosedLoop):
    """Runs vmc's and the gate's own cycles. The gate starts by itself, as in `gems up`.

    Args:
        limits: For the gate. The simulated robot carries their payloads.
        mechanism: A file.
        scene: The robot's flaws and surroundings.
        standing: Whether it is on its feet.
    """

    gate: Gate

    def __init__(
        self, limits: Limits, mechanism: Path, scene: Scene | None = None, standing: bool = False
    ) -> None:
        simulation = Simulation(limits.loaded_robot().model, scene, standing=standing)
        super().__init__(simulation, None, Gate(limits, auto_start=True, standing=standing))
        self._robot = Robot(limits.robot.model, floating=standing)
        self._mechanism = mechanism
        self._limit_changes: LimitChanges | None = None
        self.truth = Robot(simulation.truth.model, floating=standing)
        self.start_vmc()

    def start_vmc(self) -> None:
        """Replace vmc's cycle with a new one, as when that node starts."""
        self.tuning = Tuning.from_file(self._robot, self._mechanism)
        self.law = self.tuning.cycle

    def set(self, **values: object) -> None:
        """Change vmc's parameters. In their names, two underscores stand for a dot."""
        self.tuning.set({name.replace("__", "."): value for name, value in values.items()})

    def set_limits(self, values: dict[str, object]) -> None:
        """Change the gate's parameters, by path."""
        self._limit_changes = self._limit_changes or LimitChanges(self.gating)
        self._limit_changes.set(values)

    def goal(self, coordinate: str) -> Array:
        """Where a coordinate's goal is now."""
        live = self.tuning.cycle.live
        setting = live.mechanism.settings[f"coordinates.{coordinate}.goal"]
        return live.controller.program.numbers[setting.start : setting.start + setting.size].copy()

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
