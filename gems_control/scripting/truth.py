"""What really happens in a simulation, which no controller may know."""

from collections.abc import Callable

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from gems_control.dynamics import Robot
from gems_control.scripting.poses import Pose, positive, vector
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.objects import Solids
from gems_control.simulation.simulation import Simulation
from gems_control.vmc import FramePoint
from gems_control.vmc.mechanism import Mechanism
from gems_description.errors import InputError
from gems_description.feet import feet_of
from gems_description.model import Array


class Truth:
    """Poses are in the root's frame on the gantry, and on the floor in ``odom`` as it started.

    A name that is unknown raises `InputError`.
    """

    def __init__(self, simulation: Simulation, mechanism: Callable[[], Mechanism]) -> None:
        self._simulation = simulation
        self._plant = simulation.plant
        self._solids = self._plant.solids if isinstance(self._plant, MujocoPlant) else None
        self._mechanism = mechanism
        self._robot: Robot = simulation.truth
        self._origin = np.zeros(3)
        if simulation.sensors:
            soles = [self._link(f.link) @ (*f.centre, 1) for f in feet_of(self._robot.model)]
            self._origin = np.mean(soles, axis=0)[:3]
        else:
            self._origin = self._plant.base()[0][:3]

    def _link(self, link: str) -> Array:
        root = np.array(pin.XYZQUATToSE3(self._plant.base()[0]).homogeneous)
        root[:3, 3] -= self._origin
        return root @ self._robot.frame_pose(self._plant.q[self._simulation.actuated], link)

    def _known_solids(self) -> Solids:
        if self._solids is None:
            raise InputError("only a MujocoPlant tells about obstacles; ask your own plant")
        return self._solids

    def joints(self) -> dict[str, float]:
        """The position of each moving joint [rad or m]."""
        return dict(zip(self._simulation.joint_names, self._plant.q.tolist(), strict=True))

    def pose(self, name: str) -> Pose:
        """Of a solid obstacle's centre, else of a `FramePoint` of the mechanism, else of a link."""
        if self._solids and name in self._solids.geoms.values():
            pose = self._solids.pose(name)
            pose[:3, 3] -= self._origin
            return Pose.of(pose)
        mechanism = self._mechanism()
        part = mechanism.coordinates.get(name)
        if not (part and part.type is FramePoint):
            return Pose.of(self._link(name))
        pose = self._link(mechanism.structure[f"coordinates.{name}.frame"])
        pose[:3, 3] += pose[:3, :3] @ part.values()["offset"][0]
        return Pose.of(pose)

    def position(self, name: str) -> Array:
        """The position [m] of `pose`."""
        return self.pose(name).position

    def force(self, obstacle: str) -> Array:
        """That the robot exerts on a solid obstacle [N]."""
        return self._known_solids().force(obstacle)

    def opening(self, obstacle: str) -> float:
        """How far an obstacle's hinge [rad] or slide [m] has moved."""
        return self._known_solids().opening(obstacle)

    def push(self, link: str, force: ArrayLike, duration: float) -> None:
        """Apply a force [N] at a link's origin for the next `duration` [s]."""
        wrench = [*vector("force", force), 0.0, 0.0, 0.0]
        self._simulation.push(link, wrench, positive("duration", duration))
