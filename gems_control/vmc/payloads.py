"""Carrying the payloads that the gate's safety file declares, so that they are declared once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Coupling
from gems_control.dynamics.kinematics import Frames, frame_pose, twist
from gems_control.dynamics.robot import GRAVITY
from gems_control.kernels.compiled import bind, kernel
from gems_control.kernels.small_matrices import add, cross, rotate, scale, triple
from gems_control.vmc.components.sources import GravityCompensation
from gems_control.vmc.controller import Controller
from gems_control.vmc.parts import Part
from gems_description.model import Array

_RAMP = 0.25  # s in which a payload is taken on, or put down


class Payload(NamedTuple):
    """A `mass` [kg] at a position [m] in the link that has this index in the model."""

    link: float
    mass: float
    x: float
    y: float
    z: float


@kernel
def _add_weight(frames: Frames, coupling: Coupling, loads: Array, pose: Array, tau: Array) -> None:
    """Each row of `loads` is a mass, then its first moment in the frame."""
    for index in range(loads.shape[0]):
        mass = loads[index, 0]
        if mass > 0.0:
            frame_pose(frames, index, pose)
            moment = add(rotate(pose, triple(loads[index], 1)), scale(mass, triple(pose, 9)))
            for rate in frames.chain[index]:
                if rate < 0:
                    break
                linear, angular = twist(frames, index, rate)
                torque = GRAVITY * (mass * linear[2] + cross(angular, moment)[2])
                for k in range(coupling.source.shape[1]):
                    tau[coupling.source[rate, k]] += coupling.gain[rate, k] * torque


def _links_under(part: Part, link_by_row: dict[int, str]) -> set[str]:
    """The links whose poses a component or a coordinate depends on."""
    links = {link_by_row[row] for row in part.inputs if row in link_by_row}
    return links.union(*(_links_under(source, link_by_row) for source in part.sources))


class Payloads:
    """Adds the weight of payloads to a mechanism that compensates the robot's own.

    What the mechanism already carries on the same rigid body is not carried twice.

    Attributes:
        declared: The payloads that were last given.
    """

    def __init__(self, controller: Controller) -> None:
        robot = controller.robot
        kinematics = controller.program.kinematics
        links = list(robot.model.links)
        frames = kinematics.frames(links, [True] * len(links))
        self._bodies = frames.carrier.tolist()
        body_of = dict(zip(links, self._bodies, strict=True))
        link_by_row = {rows[0]: link for (link, _), rows in controller.mechanism.frames.items()}
        self._mass = robot.mass
        self._own = [
            (part, [body_of[link] for link in _links_under(part, link_by_row)])
            for part in controller.mechanism.components.values()
            if part.type is GravityCompensation
        ]
        trackers = controller.trackers.values()
        self._learning = any(tracker.estimators for tracker in trackers)
        self.declared: Sequence[Payload] = ()
        self._loads = np.zeros((len(links), 4))
        self._target = self._loads.copy()
        self._left = 0.0
        self._any = False
        self._tau = np.zeros(robot.nv)
        self._add_weight = bind(
            _add_weight, frames, kinematics.coupling, self._loads, np.zeros(12), self._tau
        )

    def declare(self, payloads: Sequence[Payload]) -> None:
        """Ramp to these. Call it again when the mechanism's own masses have changed."""
        self.declared = payloads
        carried = dict.fromkeys(self._bodies, 0.0)
        compensated = 0.0
        for part, bodies in self._own if payloads else ():
            if part.settings["enabled"].value:
                mass = float(np.asarray(part.settings["mass"].value).sum())
                compensated += 0.0 if bodies else mass
                for body in bodies:
                    carried[body] += mass / len(bodies)
        target = np.zeros_like(self._target)
        # A mechanism that learns a load, or has another mass for the robot, keeps its own account.
        wanted = np.isclose(compensated, self._mass) and not self._learning
        for link, mass, *position in payloads if wanted else ():
            body = self._bodies[int(link)]
            own = min(mass, carried[body])
            carried[body] -= own
            target[int(link)] += (mass - own) * np.array([1.0, *position])
        if not np.array_equal(target, self._target):
            self._target = target
            self._left = _RAMP
            self._any = True

    def carry(self, tau: Array, dt: float, at_once: bool) -> Array:
        """`tau` and the payloads' weight, for the state of the controller's last step."""
        if not self._any:
            return tau
        if self._left > 0:
            share = 1.0 if at_once else min(dt / self._left, 1.0)
            self._loads += share * (self._target - self._loads)
            self._left = 0.0 if share == 1.0 else self._left - dt
            self._any = bool(self._left or self._target.any())
        self._tau[:] = tau
        self._add_weight()
        return self._tau.copy()
