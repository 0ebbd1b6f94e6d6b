"""GEMs on its feet in one process, with estimated state, noise, delay and mass error."""

import numpy as np

from gems_control.bench.collisions import FLAWS, GRIP
from gems_control.dynamics import Robot
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.legs.stance import with_balance
from gems_control.legs.standing import StandingController
from gems_control.safety import Gate, Limits
from gems_control.simulation.closed_loop import ClosedLoop
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_control.vmc import Controller
from gems_control.vmc.mechanism import Mechanism
from gems_description.feet import feet_of
from gems_description.files.document import read_document
from gems_description.model import Array
from gems_description.paths import shipped


class Standing(ClosedLoop):
    """Runs a shipped mechanism through the gate. Its measuring methods give ground truth."""

    gate: Gate

    def __init__(
        self, limits: Limits, seed: int = 0, slope: float = 0.0, mechanism: str = "stand"
    ) -> None:
        scene = Scene(
            mass_error=0.05, imu_noise=1.0, imu_delay=0.001, slope=slope, seed=seed, **FLAWS
        )
        robot = Robot(limits.robot.model, floating=True)
        simulation = Simulation(limits.loaded_robot().model, scene, standing=True)
        assert simulation.sensors
        controller = Controller(
            Mechanism(
                robot, with_balance(read_document(shipped(f"config/mechanisms/{mechanism}.yaml")))
            )
        )
        for point in (p for p in limits.points if p.payload):
            controller.set(f"components.{point.name[0]}_load.mass", point.payload)
        self.live = StandingController(
            controller, BaseEstimator(robot, simulation.sensors.readings)
        )
        self.truth, self._feet = Robot(simulation.truth.model, floating=True), feet_of(robot.model)
        super().__init__(simulation, self._request, Gate(limits, auto_start=True, standing=True))
        self.run(1.5)
        self.start, self.first_soles = self.centre(), self.soles()

    def _request(self, q: Array, v: Array, dt: float) -> Array:
        if not self.gate.running:  # As the vmc node does.
            self.live.restart()
        return self.live.step(q, v, dt)

    def set(self, **values: object) -> None:
        """Change parameters. In their names, two underscores stand for a dot."""
        self.live.change(
            self.live.mechanism.read_changes(
                {name.replace("__", "."): value for name, value in values.items()}
            )
        )

    def goal(self, coordinate: str) -> Array:
        """Where a coordinate's goal is now."""
        setting = self.live.mechanism.settings[f"coordinates.{coordinate}.goal"]
        return self.live.controller.program.numbers[
            setting.start : setting.start + setting.size
        ].copy()

    @property
    def state(self) -> Array:
        return np.concatenate([self.simulation.plant.base()[0], self.q])

    def centre(self) -> Array:
        return self.truth.center_of_mass(self.state)

    def soles(self) -> Array:
        return np.array(
            [self.truth.frame_position(self.state, foot.link, foot.centre) for foot in self._feet]
        )

    def hand(self, name: str) -> Array:
        """In the root's frame."""
        return self.simulation.truth.frame_position(self.q, name, GRIP)

    def slip(self) -> float:
        return float(np.linalg.norm(self.soles() - self.first_soles, axis=1).max())

    def upright(self) -> bool:
        """Over its feet and nearly still, with no fall declared."""
        lean = self.centre() - self.soles().mean(axis=0)
        return bool(
            np.hypot(*lean[:2]) < 0.12
            and lean[2] > 0.6
            and abs(self.v).max() < 1
            and not self.gate.checks.hold.falling
        )
