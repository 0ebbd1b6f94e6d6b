"""A component of your own: only its energy is needed."""

import numpy as np

from gems_control.vmc import from_energy


@from_energy(depth="J", spacing="rad")
def Detents(y, depth, spacing):
    """Notches that a joint clicks into."""
    return depth * np.sum(np.sin(np.pi * y / spacing) ** 2)
