"""The robots that the whole-body trials run on, and what the simulator knows of their links.

Positions are in the simulator's world.
"""

import importlib.metadata
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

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
_DESCRIPTIONS = MESH_ARMS | {"G1": "g1_29dof_rev_1_0.urdf"}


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


def mesh_arm(
    name: str, folder: Path, identification: str | Path = "", unmeasured: bool = False
) -> Subject:
    """A robot of example-robot-data, with the files that `gems init` writes, into `folder`."""
    try:
        files = importlib.metadata.files("example-robot-data") or []
    except importlib.metadata.PackageNotFoundError:
        raise GemsError("the mesh arms need example-robot-data: pip install it") from None
    urdf = Path(str(next(file for file in files if file.name == _DESCRIPTIONS[name]).locate()))
    folder = folder / name
    folder.mkdir()
    starter = starter_files(
        RobotFile(urdf.resolve()), folder, identification=identification, unmeasured=unmeasured
    )
    for file, text in starter.files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)
    limits = Limits.from_file(starter.robot, folder / SAFETY)
    return Subject(name, limits, folder / MECHANISM, tuple(limb.name for limb in starter.tools))


def subject_rig(
    subject: Subject, seed: int, obstacles: tuple[Obstacle, ...] = (), mass_error: float = 0.05
) -> Rig:
    """A running subject with noise, delay and mass error."""
    flaws = STANDING_FLAWS if subject.standing else FLAWS
    scene = Scene(obstacles, mass_error=mass_error, seed=seed, **flaws)
    body = Rig.from_limits(subject.limits, subject.mechanism, scene, subject.standing)
    drive(body, np.zeros(len(body.q)))
    body.run(1.0 if subject.standing else 0.4)
    return body


def plant_of(body: Rig) -> MujocoPlant:
    assert isinstance(body.simulation.plant, MujocoPlant)
    return body.simulation.plant


def links_of(body: Rig) -> list[str]:
    """Those that have a shape and can move."""
    return [sites.link for sites in body.gate.checks.estimator.settings.sites]


def drive(body: Rig, torque: Array) -> None:
    """From now on, add this raw torque [N m] to each request."""

    def driven(request: Request | None) -> Request | None:
        return request and Request(request.stamp, request.torque + torque, request.objection)

    body.on_request = driven


def send_goal(body: Rig, coordinate: str, goal: Array, speed: float) -> None:
    """Give a coordinate a goal, and the speed at which it travels there."""
    path = f"coordinates.{coordinate}"
    values = {f"{path}.goal": goal.tolist(), f"{path}.goal_speed": speed}
    body.tuning.cycle.change(body.tuning.mechanism.read_changes(values))


def wanderer(subject: Subject, body: Rig) -> Callable[[Generator], None]:
    """Gives a call that sends the hands somewhere near their present goals.

    It also lets a robot on both feet shift and sink a little.
    """
    movable = (*subject.hands, *(("centre",) if subject.standing else ()))
    homes = {name: body.goal(name) for name in movable}

    def wander(random: Generator) -> None:
        for hand in subject.hands:
            goal = homes[hand] + random.uniform(-0.2, 0.2, 3)
            if len(subject.hands) == 2:  # Before the body, each on its own side.
                side = math.copysign(1, homes[hand][1])
                goal = random.uniform((0.25, 0.15, 0.0), (0.45, 0.45, 0.55)) * (1, side, 1)
            send_goal(body, hand, goal, random.uniform(0.3, 1.5))
        if subject.standing and body.gate.checks.estimate.bodies.planted.sum() == 2:
            shift = random.uniform((-0.02, -0.04, -0.15), (0.02, 0.04, 0.0))
            send_goal(body, "centre", homes["centre"] + shift, 0.15)

    return wander


def pose_of(body: Rig, link: str) -> tuple[Array, Array]:
    """A link's true rotation and origin."""
    placed = plant_of(body).data.body(body_name(link))
    return placed.xmat.reshape(3, 3).copy(), placed.xpos.copy()


def place_of(body: Rig, link: str, offset: Array) -> Array:
    rotation, origin = pose_of(body, link)
    return rotation @ offset + origin


def jacobian_of(body: Rig, link: str, offset: Array) -> Array:
    """A point's velocity in the world's axes per unit of each joint's rate, with the root still."""
    relative = body.simulation.truth.frame_jacobian(body.q, link, offset)[:3]
    return pose_of(body, body.truth.model.root)[0] @ relative


def surface_of(body: Rig, link: str, random: Generator, count: int) -> tuple[Array, Array]:
    """Random points that are spread evenly over a link, and its normals there, in its frame."""
    solids = [solid for solid in body.gate.limits.geometry.solids if solid.link == link]
    vertices = np.vstack([solid.vertices for solid in solids])
    hull = ConvexHull(vertices)
    corners = vertices[hull.simplices]
    sides = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    faces = random.choice(len(areas), count, p=areas / areas.sum())
    weights = random.dirichlet(np.ones(3), count)
    return np.einsum("ij,ijk->ik", weights, corners[faces]), hull.equations[faces, :3]


def fell(body: Rig) -> bool:
    return body.standing and bool(body.centre()[2] < 0.55)
