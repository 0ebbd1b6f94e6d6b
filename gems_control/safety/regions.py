"""What a human body tolerates, by region.

These are figures commonly quoted from ISO/TS 15066 Annex A, taken second-hand.
"""

from typing import NamedTuple


class Region(NamedTuple):
    """Permitted forces [N], and the stiffness [N/m] and mass [kg] that an impact meets."""

    quasi_static: float
    transient: float
    stiffness: float
    mass: float


def _region(
    force: float, newtons_per_mm: float, mass: float, transient_factor: float = 2
) -> Region:
    return Region(float(force), float(transient_factor * force), 1e3 * newtons_per_mm, float(mass))


REGIONS = {
    "skull": _region(130, 150, 4.4, transient_factor=1),  # The head gets no transient allowance.
    "face": _region(65, 75, 4.4, transient_factor=1),
    "neck": _region(150, 50, 1.2),
    "back": _region(210, 35, 40),
    "shoulders": _region(210, 35, 40),
    "chest": _region(140, 25, 40),
    "abdomen": _region(110, 10, 40),
    "pelvis": _region(180, 25, 40),
    "upper_arm": _region(150, 30, 3),
    "forearm": _region(160, 40, 2),
    "hand": _region(140, 75, 0.6),
    "thigh": _region(220, 50, 75),
    "lower_leg": _region(130, 60, 75),
}
