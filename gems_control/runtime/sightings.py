"""A tracker's reports, on their way into the gate. One that cannot be used counts as silence."""

import numpy as np

from gems_control.runtime.goals import transform
from gems_control.runtime.links import Sighting
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_control.safety.gate import Gate
from gems_description.errors import InputError


def take_sighting(gate: Gate, sighting: Sighting) -> None:
    """Tell a standing robot's gate where people are.

    Raises:
        InputError: If the report is too old, in an unknown frame, or not finite.
    """
    assert gate.estimator
    age = 1e-9 * ((gate.states.stamp or 0) - sighting.stamp) if sighting.stamp else 0.0
    if abs(age) > gate.limits["people.timeout"]:
        raise InputError(f"its stamp is {abs(age):.3g} s from that of the joint states")
    positions = np.reshape(sighting.positions, (-1, 3))
    if not (abs(positions) < 1e6).all():
        raise InputError("a position is not finite")
    frame = sighting.frame.lstrip("/") or ESTIMATED_WORLD
    if positions.size:
        pose = transform(gate.checks.estimate.robot, gate.estimator.q, frame, ESTIMATED_WORLD)
        positions = positions @ pose[:3, :3].T + pose[:3, 3]
    gate.see_people(positions[:, :2].tolist(), max(age, 0.0))
