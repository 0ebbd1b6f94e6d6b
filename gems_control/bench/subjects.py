"""The robots that the whole-body trials run on, and what the simulator knows of their links."""

import importlib.metadata
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

from gems_control.bench import balance
from gems_control.dynamics import Robot
from gems_control.safety import Limits
from gems_control.simulation.mujoco_model import body_name
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.rig import FLAWS, STANDING_FLAWS, Rig
from gems_control.simulation.scene import Obstacle, Scene
from gems_control.simulation.wire import Request
from gems_control.starter.files import MECHANISM, SAFETY, starter_files
from gems_description.errors import GemsError
from gems_description.generate import generate_urdf
from gems_description.model import Array
from gems_description.paths import shipped
from gems_description.robot_file import RobotFile

MESH_ARMS = {"Panda": "panda.urdf", "UR5": "ur5_robot.urdf"}


@dataclass(frozen=True)
class Subject:
    """A robot with its files. `hands` are the coordinates that its mechanism pulls to goals."""

    name: str
    limits: Limits
    mechanism: Path
    hands: tuple[str, ...]
    standing: bool = False


def gems(standing: bool) -> Subject:
    """With the shipped files."""
    limits = Limits.from_file(Robot.from_urdf_text(generate_urdf()), shipped("config/safety.yaml"))
    mechanism = shipped(f"config/mechanisms/{'stand' if standing else 'reach'}.yaml")
    name = "GEMs standing" if standing else "GEMs hanging"
    return Subject(name, limits, mechanism, ("l_hand", "r_hand"), standing)


def mesh_arm(name: str, folder: Path) -> Subject:
    """An arm of example-robot-data, with the files that `gems init` writes, into `folder`."""
    try:
        files = importlib.metadata.files("example-robot-data") or []
    except importlib.metadata.PackageNotFoundError:
        raise GemsError("the mesh arms need example-robot-data: pip install it") from None
    urdf = Path(str(next(file for file in files if file.name == MESH_ARMS[name]).locate()))
    folder = folder / name
    folder.mkdir()
    starter = starter_files(RobotFile(urdf.resolve()), folder)
    for file, text in starter.files.items():
        (folder / file).write_text(text)
    limits = Limits.from_file(starter.robot, folder / SAFETY)
    return Subject(name, limits, folder / MECHANISM, tuple(limb.name for limb in starter.tools))


class Body(Rig):
    """A running subject with noise, delay and mass error. Positions are in the simulator's world.

    Attributes:
        drive: A raw torque [N m] that is added to each request.
        links: Those that have a shape and can move.
    """

    def __init__(
        self,
        subject: Subject,
        seed: int,
        obstacles: tuple[Obstacle, ...] = (),
        mass_error: float = 0.05,
    ) -> None:
        flaws = STANDING_FLAWS if subject.standing else FLAWS
        scene = Scene(obstacles, mass_error=mass_error, seed=seed, **flaws)
        super().__init__(subject.limits, subject.mechanism, scene, subject.standing)
        assert isinstance(self.simulation.plant, MujocoPlant)
        self.subject = subject
        self.plant = self.simulation.plant
        self.drive = np.zeros(len(self.q))
        self.on_request = self._driven
        self.links = [sites.link for sites in self.gate.checks.estimator.settings.sites]
        self.run(1.0 if subject.standing else 0.4)
        self._homes = {name: self.goal(name) for name in self._movable()}

    def _driven(self, request: Request | None) -> Request | None:
        return request and Request(request.stamp, request.torque + self.drive, request.objection)

    def _movable(self) -> tuple[str, ...]:
        return (*self.subject.hands, *(("centre",) if self.subject.standing else ()))

    def send(self, coordinate: str, goal: Array, speed: float) -> None:
        """Give a coordinate a goal, and the speed at which it travels there."""
        path = f"coordinates.{coordinate}"
        values = {f"{path}.goal": goal.tolist(), f"{path}.goal_speed": speed}
        self.tuning.cycle.change(self.tuning.mechanism.read_changes(values))

    def wander(self, random: Generator) -> None:
        """Send the hands somewhere near, and let a robot on both feet shift and sink a little."""
        for hand in self.subject.hands:
            goal = self._homes[hand] + random.uniform(-0.2, 0.2, 3)
            if len(self.subject.hands) == 2:  # Before the body, each on its own side.
                side = math.copysign(1, self._homes[hand][1])
                goal = random.uniform((0.25, 0.15, 0.0), (0.45, 0.45, 0.55)) * (1, side, 1)
            self.send(hand, goal, random.uniform(0.3, 1.5))
        if self.subject.standing and self.gate.checks.estimate.bodies.planted.sum() == 2:
            shift = random.uniform((-0.02, -0.04, -0.15), (0.02, 0.04, 0.0))
            self.send("centre", self._homes["centre"] + shift, 0.15)

    def lift_a_foot(self) -> None:
        standing: Any = self
        balance.lift_a_foot(standing)

    def pose(self, link: str) -> tuple[Array, Array]:
        """A link's true rotation and origin."""
        body = self.plant.data.body(body_name(link))
        return body.xmat.reshape(3, 3).copy(), body.xpos.copy()

    def place_of(self, link: str, offset: Array) -> Array:
        rotation, origin = self.pose(link)
        return rotation @ offset + origin

    def jacobian(self, link: str, offset: Array) -> Array:
        """A point's velocity in the world's axes per unit of each joint's rate, with the root still."""
        relative = self.simulation.truth.frame_jacobian(self.q, link, offset)[:3]
        return self.pose(self.truth.model.root)[0] @ relative

    def surface(self, link: str, random: Generator, count: int) -> tuple[Array, Array]:
        """Random points that are spread evenly over a link, and its normals there, in its frame."""
        solids = [solid for solid in self.gate.limits.geometry.solids if solid.link == link]
        vertices = np.vstack([solid.vertices for solid in solids])
        hull = ConvexHull(vertices)
        corners = vertices[hull.simplices]
        sides = corners[:, 1:] - corners[:, :1]
        areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
        faces = random.choice(len(areas), count, p=areas / areas.sum())
        weights = random.dirichlet(np.ones(3), count)
        return np.einsum("ij,ijk->ik", weights, corners[faces]), hull.equations[faces, :3]

    def fell(self) -> bool:
        return self.subject.standing and bool(self.centre()[2] < 0.55)
