"""Leaning against a lasting outside force, so that the ankles need not bear it alone.

The body stays over its soles, and so can stand when the force ends at once. Points of the floor are
complex numbers.
"""

import math

import numpy as np

from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.robot import GRAVITY
from gems_control.estimation.lasting_force import LastingForce
from gems_control.kernels.compiled import bind, kernel
from gems_control.vmc.controller import Controller
from gems_description.feet import half_sole
from gems_description.model import Array

# In half lengths of a sole:
_DOUBTFUL = (0.2, 0.5)  # of the force's offset; friction, noise or a touch give up to the first
_FURTHEST = 0.65  # of the body from the feet's middle; the rest is the way to brake in
_PRESSING = 0.5  # of the offset
_SHARE = 0.6  # of the offset, by which the body leans
_HEADWAY = 0.25  # share of its lean that the body must have made
_PATIENCE = 1.0  # s without that, after which the force is taken to come from something fixed


class Lean:
    """To lean on a wall, or on somebody who is pinned, would keep up the force. So that is given up.

    Args:
        sole: Half its length [m].
    """

    def __init__(self, sole: float) -> None:
        self._sole = sole
        self._in_vain_for = 0.0

    def answer(
        self, offset: complex, rest: complex, moved: complex, dt: float
    ) -> tuple[complex, complex]:
        """How far to move the body, and the part of the offset to press against [m].

        Args:
            offset: Of a `LastingForce`.
            rest: Where the body is without it, from the feet's middle.
            moved: How far the body is from there.
            dt: Since the last call [s].
        """
        least, most = _DOUBTFUL
        borne = offset * min(max((abs(offset) / self._sole - least) / (most - least), 0.0), 1.0)
        if not borne:
            self._in_vain_for = max(self._in_vain_for - dt, 0.0)
            return 0j, 0j
        if self._in_vain_for > _PATIENCE:
            self._in_vain_for = 2 * _PATIENCE
            return 0j, 0j
        leaned = rest - _SHARE * borne
        leaned *= min(max(_FURTHEST * self._sole, abs(rest)) / (abs(leaned) + 1e-9), 1.0)
        shift = leaned - rest
        in_vain = (moved * shift.conjugate()).real < _HEADWAY * abs(shift) ** 2
        pressing = abs(offset) > _PRESSING * self._sole
        self._in_vain_for = self._in_vain_for + dt * pressing if in_vain else 0.0
        return shift, borne


@kernel
def _centre_velocity(
    coupling: Coupling, jacobian: Array, v: Array, v_full: Array
) -> tuple[float, float]:
    expand_rates(coupling, v, v_full)
    x = y = 0.0
    for rate in range(v_full.size):
        x += jacobian[rate, 0] * v_full[rate]
        y += jacobian[rate, 1] * v_full[rate]
    return x, y


class MechanismLean:
    """Adds to a mechanism that holds its `CenterOfMass` by a `LinearSpring`. Another does not lean."""

    def __init__(self, controller: Controller) -> None:
        program = controller.program
        kinematics = program.kinematics
        self._controller = controller
        self._centre = kinematics.data.com[0]
        self._mass = controller.robot.mass
        self._sole = half_sole(controller.robot.model)
        self._lean = Lean(self._sole)
        self._lasting = LastingForce(self._sole)
        self._force = 0j
        arrays = (kinematics.data.Jcom.T, kinematics.v, np.zeros(controller.robot.tree.nv))
        self._centre_velocity = bind(_centre_velocity, kinematics.coupling, *arrays)
        on_centre = [
            part
            for part in controller.mechanism.components.values()
            if [source.type.__name__ for source in part.sources] == ["CenterOfMass"]
            and part.signal.axes.size == 3
        ]
        self._forces = [program.force_starts[part.name] for part in on_centre]
        self._springs = [part for part in on_centre if part.type.__name__ == "LinearSpring"]

    def against_felt(
        self, tau: Array, soles: Array, shortfall: complex, limited: bool, dt: float
    ) -> None:
        """As `against`, for the force that its own springs and dampers bear. A `dt` of 0 starts anew.

        That leaves out what the mechanism's hands carry or press on, which it has asked of the ground.
        The `shortfall` [N] is the stance's, of the step before. What a gate does that has
        `limited` the torque feels like such a force, and must not be fought.
        """
        if not self._springs:
            return
        x, y, z = self._centre.tolist()
        frequency = math.sqrt(GRAVITY / max(z - soles[0, 2], self._sole))
        centre = complex(x, y)
        point = centre + complex(*self._centre_velocity()) / frequency
        if dt:
            pressure = centre - (self._force - shortfall) / (self._mass * frequency**2)
            self._lasting.update(point, pressure, frequency, dt, sure=not limited)
        else:
            self._lasting.forget(point)
        self._force = self.against(self._lasting.offset, tau, soles, dt)
        forces = self._controller.program.forces
        for start in self._forces:
            self._force += complex(forces[start], forces[start + 1])

    def against(self, offset: complex, tau: Array, soles: Array, dt: float) -> complex:
        """Add to `tau`, the mechanism's last, for a `LastingForce`. Returns the force added [N]."""
        if abs(offset) < _DOUBTFUL[0] * self._sole:
            return self._lean.answer(0j, 0j, 0j, dt)[0]
        controller = self._controller
        spring = self._springs[0]
        name = spring.sources[0].name
        x, y, height = self._centre - soles.mean(axis=0)
        moved = complex(*controller.value(name)[:2])
        shift, borne = self._lean.answer(offset, complex(x, y) - moved, moved, dt)
        stiffness = controller.program.numbers[spring.settings["stiffness"].start]
        force = complex(stiffness * shift - self._mass * GRAVITY / height * borne)
        tau += (force.real, force.imag) @ controller.jacobian(name)[:2, : tau.size]
        return force
