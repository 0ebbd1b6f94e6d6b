"""What really happens in a simulation, which no controller may know."""

from collections.abc import Callable

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike, NDArray

from gems_control.dynamics import Robot
from gems_control.scripting.poses import Pose, positive, vector
from gems_control.simulation.cameras import View
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.objects import Solids
from gems_control.simulation.scene import Camera
from gems_control.simulation.simulation import Simulation
from gems_control.vmc import FramePoint
from gems_control.vmc.mechanism import Mechanism
from gems_description.errors import InputError, unknown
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
        self._views: dict[str, View] = {}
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

    def put_back(self, seed: int | np.random.Generator | None = None) -> None:
        """Put the scene's movable solids back at rest, each within what it ``varies`` by."""
        self._known_solids()
        assert isinstance(self._plant, MujocoPlant)
        self._plant.put_back(np.random.default_rng(seed))

    @property
    def cameras(self) -> dict[str, Camera]:
        """The scene's, by name."""
        return {camera.name: camera for camera in self._simulation.scene.cameras}

    def render(self, camera: str) -> NDArray[np.uint8]:
        """What one of the scene's cameras sees: an array of height, width and colour."""
        if camera not in self.cameras:
            raise InputError(unknown("camera", camera, self.cameras))
        if not isinstance(self._plant, MujocoPlant):
            raise InputError("only a MujocoPlant can be rendered")
        if camera not in self._views:
            self._views[camera] = View(self._plant, self._robot.model, self.cameras[camera])
        return self._views[camera].render()

    def close(self) -> None:
        """Free the cameras."""
        while self._views:
            self._views.popitem()[1].close()

    def push(self, link: str, force: ArrayLike, duration: float) -> None:
        """Apply a force [N] at a link's origin for the next `duration` [s]."""
        wrench = [*vector("force", force), 0.0, 0.0, 0.0]
        self._simulation.push(link, wrench, positive("duration", duration))
