"""Caps the force with which links press on a surface. The clearance limiter lands them on it."""

import math

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import Records, bind, kernel
from gems_control.kernels.small_matrices import dot, triple
from gems_control.safety.check import Context, Limiter, Priority
from gems_control.safety.command import Command, Constraints
from gems_description.model import Array


@kernel
def _cap(
    bounds: Constraints,
    patches: Records,
    jacobians: Array,
    caps: Array,
    terms: Terms,
    command: Command,
) -> int:
    """Bound each patch's acceleration, and return a surface that the command presses too hard, or -1.

    The predicted acceleration counts on the force that has lasted. What is left under the cap may
    go into accelerating the link, since the surface will have to bear that too.
    """
    pressed = -1
    for index in range(patches.size):
        patch = patches[index]
        bounds.lower[index] = -math.inf
        if not patch.near:
            continue
        row = bounds.rows[index]
        for j in range(row.size):
            row[j] = dot(triple(patch.normal, 0), triple(jacobians[index, :, j], 0))
        left = caps[patch.surface]
        for other in patches:
            left -= other.lasting * (other.surface == patch.surface)
        mobility = acceleration = 0.0
        for j in range(row.size):
            acceleration += row[j] * command.acceleration[j]
            for k in range(row.size):
                mobility += row[j] * terms.inverse[j, k] * row[k]
        if mobility > 1e-6:
            bounds.lower[index] = -left * mobility
            pressed = patch.surface if acceleration < bounds.lower[index] else pressed
    return pressed


class SurfaceLimiter(Limiter):
    name = "surfaces"
    priority = Priority.SURROUNDINGS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        touches = context.estimate.forces.touches
        self._surfaces = context.limits.surfaces
        self.constraints = Constraints.unused(len(touches.patches), context.command.peak.size)
        caps = np.array([surface.max_force for surface in self._surfaces])
        arrays = (touches.patches, touches.jacobians, caps, context.estimate.terms, context.command)
        self._cap = bind(_cap, self.constraints, *arrays)
        self._pressed = 0

    @classmethod
    def applies(cls, context: Context) -> bool:
        return bool(context.limits.surfaces)

    def constrain(self, attempt: int) -> bool:
        if attempt or (pressed := self._cap()) < 0:
            return False
        self._pressed = pressed
        return True

    def describe(self) -> str:
        surface = self._surfaces[self._pressed]
        return f"surface: pressing on {surface.zone.name} with at most {surface.max_force:g} N"
