"""What a humanoid needs in order to stand: its legs, soles, IMU, and a pose with bent knees."""

import itertools
import math
import re
import xml.etree.ElementTree as ET
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from gems_control.dynamics.robot import Robot
from gems_control.starter.anatomy import Limb, chains, rigid_with, words
from gems_control.starter.poses import comfortable_range
from gems_description.errors import GemsError, InputError
from gems_description.feet import feet_of
from gems_description.meshes import MeshReader
from gems_description.model import Array, Joint, Model
from gems_description.packages import Packages
from gems_description.urdf_reader import read_origin, read_shape

_LEG = re.compile(r"ankle|foot|sole|leg")
_SLENDER = 2.0  # depth of the ankles under the root, over the distance between them
_KNEE_BEND = math.radians(35)
_ALIGNED = 0.01  # the most by which an entry of a rotation matrix may be off
_SOLE_DEPTH = 0.004  # m above its lowest point, up to which a foot counts as sole
_LEAST_SOLE = 0.02  # m


class CannotStandError(GemsError):
    """A robot has two legs, but not of a kind that `gems init` can stand on."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"These files do not make the robot stand: {reason}.")


@dataclass(frozen=True)
class Leg:
    """A limb, its foot's link, its pitch joints, and for each +1 if its axis is the root's +y."""

    limb: Limb
    foot: str
    hip: Joint
    knee: Joint
    ankle: Joint
    signs: tuple[float, float, float]


def legs_of(model: Model, limbs: list[Limb]) -> list[Leg]:
    """The two legs of a humanoid, or none for any other robot.

    Raises:
        CannotStandError: If at the zero pose the legs do not stand flat, along the root's axes.
    """
    legs = [
        limb
        for limb in limbs
        if len(limb.joints) >= 5
        and any(_LEG.search(words(f"{joint.name} {joint.child}")) for joint in limb.joints)
    ] or _built_like_legs(model, limbs)
    return [_leg(model, limb) for limb in legs] if len(legs) == 2 else []


def _built_like_legs(model: Model, limbs: list[Limb]) -> list[Limb]:
    """The two lowest limbs, if they hang side by side, closer together than arms would."""
    placed = model.placements()
    ends = {limb.name: placed[limb.joints[-1].child][:3, 3] for limb in limbs}
    lowest = sorted(limbs, key=lambda limb: ends[limb.name][2])[:2]
    if len(lowest) < 2 or any(len(limb.joints) < 5 for limb in lowest):
        return []
    left, right = (ends[limb.name] for limb in lowest)
    narrow = -max(left[2], right[2]) > _SLENDER * np.linalg.norm(left - right)
    return [limb for limb in limbs if limb in lowest] if narrow else []


def _leg(model: Model, limb: Limb) -> Leg:
    placed = model.placements()
    sensed = {sensor.link for sensor in model.sensors if sensor.kind == "force_torque"}
    level = [
        link
        for link in rigid_with(model, limb.joints[-1].child)
        if abs(placed[link][:3, :3] - np.eye(3)).max() < _ALIGNED
    ]
    sideways = {joint.name: (placed[joint.child][:3, :3] @ joint.axis)[1] for joint in limb.joints}
    pitching = [j for j in limb.joints if j.kind != "prismatic" and abs(sideways[j.name]) > 0.99]
    if not level or len(pitching) != 3 or placed[level[0]][2, 3] > 0:
        raise CannotStandError(
            f"at the zero pose, the leg of '{limb.frame}' does not have three joints about the "
            "root's y axis, above a foot link with the root's axes (x ahead, z up)"
        )
    hip, knee, ankle = pitching
    foot = next((link for link in level if link in sensed), level[0])
    hip_sign, knee_sign, ankle_sign = (math.copysign(1.0, sideways[j.name]) for j in pitching)
    return Leg(limb, foot, hip, knee, ankle, (hip_sign, knee_sign, ankle_sign))


def has_feet(model: Model, legs: list[Leg]) -> bool:
    """Whether the model has a force sensor and a sole on each of these legs, and on nothing else."""
    try:
        return sorted(foot.link for foot in feet_of(model)) == sorted(leg.foot for leg in legs)
    except InputError:
        return False


def imu_link(model: Model) -> str:
    """A link that is named like an IMU, at best on the root's body; else the root."""
    links = [*rigid_with(model, model.root), *model.links]
    return next((link for link in links if "imu" in words(link).split()), model.root)


def sole_of(robot: ET.Element, model: Model, foot: str, packages: Packages) -> tuple[Array, Array]:
    """The length and width of a foot's underside, and its centre in the foot's frame [m].

    It is measured on the collision shapes, or on the visual ones where those give none.

    Raises:
        CannotStandError: If neither has a flat underside.
    """
    placed = model.placements()
    meshes = MeshReader(packages)
    body = rigid_with(model, chains(model)[foot][-1].child)
    links = [link for link in robot.iterfind("link") if link.get("name") in body]
    for role in ("collision", "visual"):
        meshes.check_sizes(mesh for link in links for mesh in link.iterfind(f"{role}/*/mesh"))
        clouds = [np.empty((0, 3))]
        for link in links:
            for part in link.iterfind(role):
                to_foot = np.linalg.solve(placed[foot], placed[link.attrib["name"]])
                clouds.append(_outline(part, to_foot @ read_origin(part).matrix(), meshes))
        points = np.vstack(clouds)
        if not len(points):
            continue
        bottom = points[:, 2].min()
        underside = points[points[:, 2] < bottom + _SOLE_DEPTH, :2]
        size = np.ptp(underside, axis=0)
        if size.min() >= _LEAST_SOLE:
            return size, np.append(underside.min(axis=0) + size / 2, bottom)
    raise CannotStandError(
        f"no shape of '{foot}' has a flat underside; give its sole in a robot file, under 'feet', "
        "and run gems init --robot on that"
    )


def _outline(part: ET.Element, to_foot: Array, meshes: MeshReader) -> Array:
    """The points with which a shape may touch the floor, in the foot's frame."""
    rotation = to_foot[:3, :3]
    origin = to_foot[:3, 3]
    shape = read_shape(part)
    mesh = part.find("geometry/mesh")
    if shape and shape.kind == "sphere":
        return np.array([origin - (0.0, 0.0, shape.size[0])])
    if shape:
        corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * shape.extents
        return corners @ rotation.T + origin
    try:
        vertices = np.empty((0, 3)) if mesh is None else meshes.read(mesh).vertices
    except InputError:  # Another shape may show the sole.
        return np.empty((0, 3))
    return vertices @ rotation.T + origin


def crouch(robot: Robot, legs: list[Leg], others: dict[str, float]) -> dict[str, float]:
    """Positions of the legs' joints: knees bent, soles flat, and the weight over their middle.

    Args:
        robot: The robot, with its feet declared.
        legs: Its legs.
        others: Positions of other joints, where they are not the robot's ready ones.
    """
    lower, upper = sorted(np.multiply(legs[0].signs[1], comfortable_range(legs[0].knee)))
    # Most knees point ahead, but a bird's point back.
    bend = float(np.clip(_KNEE_BEND if upper >= -lower else -_KNEE_BEND, lower, upper))

    def pose(hip: float) -> dict[str, float]:
        positions = {joint.name: 0.0 for leg in legs for joint in leg.limb.joints}
        for leg in legs:
            angles = np.multiply(leg.signs, (hip, bend, -hip - bend)).tolist()
            positions |= zip((leg.hip.name, leg.knee.name, leg.ankle.name), angles, strict=True)
        return positions

    def lead(hip: float) -> float:
        """How far the centre of mass is ahead of the soles, or behind."""
        q = robot.ready_pose
        for name, value in (others | pose(hip)).items():
            q[robot.joint_index(name)] = value
        soles = [robot.frame_position(q, foot.link, foot.centre) for foot in feet_of(robot.model)]
        return float(abs(robot.center_of_mass(q) - np.mean(soles, axis=0))[0])

    best = minimize_scalar(lead, bounds=sorted((-bend, 0.0)), method="bounded").x
    return pose(math.radians(round(math.degrees(best), 1)))
