"""GEMs on its feet in one process, with estimated state, noise, delay and mass error."""

from typing import Any

import numpy as np

from gems_control.bench.collisions import GRIP
from gems_control.safety import Limits
from gems_control.simulation.rig import STANDING_FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_description.model import Array
from gems_description.paths import shipped


class Standing(Rig):
    """Has stood for a moment on a shipped mechanism. Its measuring methods give ground truth."""

    def __init__(
        self,
        limits: Limits,
        seed: int = 0,
        slope: float = 0.0,
        mechanism: str = "stand",
        **flaws: Any,
    ) -> None:
        flaws = STANDING_FLAWS | {"mass_error": 0.05} | flaws
        scene = Scene(slope=slope, seed=seed, **flaws)
        super().__init__(limits, shipped(f"config/mechanisms/{mechanism}.yaml"), scene, True)
        self.run(1.5)
        self.start = self.centre()
        self.first_soles = self.soles()

    def hand(self, name: str) -> Array:
        """In the root's frame."""
        return self.simulation.truth.frame_position(self.q, name, GRIP)

    def slip(self) -> float:
        return float(np.linalg.norm(self.soles() - self.first_soles, axis=1).max())

    def upright(self) -> bool:
        """Over its feet and nearly still, with no fall declared."""
        lean = self.centre() - self.soles().mean(axis=0)
        over_its_feet = np.hypot(*lean[:2]) < 0.12 and lean[2] > 0.6
        return bool(over_its_feet and abs(self.v).max() < 1 and not self.gate.lowering)
