"""GEMs on its feet in one process, with estimated state, noise, delay and mass error."""

from typing import Any

import numpy as np

from gems_control.bench.collisions import GRIP
from gems_control.safety import Limits
from gems_control.simulation.rig import STANDING_FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_description.model import Array
from gems_description.paths import shipped


def standing_rig(
    limits: Limits, seed: int = 0, slope: float = 0.0, mechanism: str = "stand", **flaws: Any
) -> Rig:
    """It has stood for a moment on a shipped mechanism."""
    flaws = STANDING_FLAWS | {"mass_error": 0.05} | flaws
    scene = Scene(slope=slope, seed=seed, **flaws)
    rig = Rig.from_limits(limits, shipped(f"config/mechanisms/{mechanism}.yaml"), scene, True)
    rig.settle(1.5)
    return rig


def grip_of(rig: Rig, hand: str = "l_hand") -> Array:
    """A hand's true place, in the root's frame."""
    return rig.simulation.truth.frame_position(rig.q, hand, GRIP)


def upright(rig: Rig) -> bool:
    """Over its feet and nearly still, with no fall declared."""
    lean = rig.centre() - rig.soles().mean(axis=0)
    over_its_feet = np.hypot(*lean[:2]) < 0.12 and lean[2] > 0.6
    return bool(over_its_feet and abs(rig.v).max() < 1 and not rig.gate.lowering)
