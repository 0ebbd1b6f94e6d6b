"""A scene's obstacles in MuJoCo's model, and the truth about the solid ones."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gems_control.simulation.obstacles import KINDS, Obstacle
from gems_control.simulation.plant import PERIOD
from gems_description.errors import InputError, unknown
from gems_description.model import Array, Origin, Vector
from gems_description.urdf_writer import add, numbers

# Bits of contype and conaffinity. The robot and its floor have the first.
_ROBOT = 1
_LOOSE = 2
# Stiff, with little damping. In MuJoCo's contact a damper lifts what slides, which then chatters.
_SOLID = {"solref": "0.1 0.1", "solimp": "0.5 0.5 0.001"}
SLIDING = _SOLID | {"solreffriction": "0.5 1"}
"""For a link on a fixed solid. With less damping along it still, a fast slide does not hammer."""
_STAVES = 24  # around a hole, which is then 1 % wider at their seams
_COLOURS = {True: (0.85, 0.2, 0.15, 1.0), False: (0.75, 0.7, 0.6, 1.0)}  # by whether it is loose


def _name(obstacle: Obstacle) -> str:
    return f"obstacle:{obstacle.name}"


def add_obstacles(document: ET.Element, obstacles: Sequence[Obstacle], height: float) -> None:
    """Add them to a model that has its robot, whose root starts at `height` [m]."""
    world = document.findall("worldbody")[0]
    if any(obstacle.solid for obstacle in obstacles):
        # Elliptic cones, stiff across the normal, keep what is gripped from creeping.
        document.findall("option")[0].attrib |= {"cone": "elliptic", "impratio": "200"}
        if world.find("geom") is None:  # A hanging robot meets no floor, but what falls must.
            add(
                world,
                "geom",
                type="plane",
                size="0 0 1",
                rgba="0 0 0 0",
                contype="0",
                conaffinity=str(_LOOSE),
            )
    for obstacle in obstacles:
        rotation = Origin(rpy=obstacle.orientation).matrix()[:3, :3]
        body = add(
            world,
            "body",
            name=_name(obstacle),
            pos=numbers(*np.add(obstacle.position, (0, 0, height))),
            xyaxes=numbers(*rotation[:, :2].T.ravel()),
        )
        for name, form in zip(part_names(obstacle), _forms(document, obstacle), strict=True):
            colour = numbers(*_COLOURS[obstacle.loose])
            add(body, "geom", name=name, rgba=colour, **form, **_contact(obstacle))
        if not obstacle.solid:
            body.set("mocap", "true")
        elif obstacle.mass < math.inf:
            _add_freedom(body, obstacle, rotation)


def part_names(obstacle: Obstacle) -> list[str]:
    """Of its convex shapes. The first has the obstacle's own name."""
    return [obstacle.name, *(f"{obstacle.name}:{k}" for k in range(_STAVES * bool(obstacle.hole)))]


def _forms(document: ET.Element, obstacle: Obstacle) -> Iterator[dict[str, str]]:
    def convex(name: str, vertices: ArrayLike) -> dict[str, str]:
        add(add(document, "asset"), "mesh", name=name, vertex=numbers(*np.ravel(vertices)))
        return {"type": "mesh", "mesh": name}

    if obstacle.hull:
        yield convex(_name(obstacle), obstacle.hull)
    elif obstacle.hole:  # A bottom, and staves whose inner faces touch the hole's circle.
        (radius, length), (bore, depth) = obstacle.size, obstacle.hole
        size = numbers(radius, (length - depth) / 2)
        yield {"type": "cylinder", "size": size, "pos": numbers(0, 0, -depth / 2)}
        for k in range(_STAVES):
            corners = [
                (r * math.cos(angle), r * math.sin(angle), z)
                for r in (bore / math.cos(math.pi / _STAVES), radius)
                for angle in math.tau / _STAVES * np.array([k, k + 1])
                for z in (length / 2 - depth, length / 2)
            ]
            yield convex(f"{_name(obstacle)}:{k}", corners)
    else:
        kind = KINDS[len(obstacle.size)]
        halves = [s if i == 0 and kind != "box" else s / 2 for i, s in enumerate(obstacle.size)]
        yield {"type": kind, "size": numbers(*halves)}


def _contact(obstacle: Obstacle) -> dict[str, str]:
    if not obstacle.solid:
        # Its force is computed outside the solver, whose softness is not a stiffness in N/m.
        return {"contype": "0", "conaffinity": "0"}
    # A door may overlap its frame: what is fixed or jointed meets only the robot and loose things.
    return _SOLID | {
        "priority": "2",
        "friction": numbers(obstacle.friction),
        "condim": "3" if obstacle.friction else "1",
        "contype": str((_ROBOT | _LOOSE) * obstacle.loose),
        "conaffinity": str(_ROBOT),
    }


def _moments(size: Vector) -> Array:
    """Of a uniform sphere, cylinder or box, per kilogram."""
    squares = np.square(size)
    if len(size) == 2:
        return np.array([*[squares[0] / 4 + squares[1] / 12] * 2, squares[0] / 2])
    return np.asarray((squares.sum() - squares) / 12 if len(size) == 3 else [0.4 * squares[0]] * 3)


def _add_freedom(body: ET.Element, obstacle: Obstacle, rotation: Array) -> None:
    inertia = numbers(*obstacle.mass * _moments(obstacle.size))
    hull = np.array(obstacle.hull or [(0.0, 0.0, 0.0)])
    centre = numbers(*(hull.min(axis=0) + hull.max(axis=0)) / 2)
    add(body, "inertial", pos=centre, mass=numbers(obstacle.mass), diaginertia=inertia)
    if (joint := obstacle.joint) is None:
        add(body, "freejoint")
        return
    element = add(
        body,
        "joint",
        name=_name(obstacle),
        type=joint.kind,
        axis=numbers(*joint.axis @ rotation),
        pos=numbers(*np.subtract(joint.position, obstacle.position) @ rotation),
        frictionloss=numbers(joint.friction),
        damping=numbers(joint.damping),
        stiffness=numbers(joint.stiffness),
        solreffriction=numbers(2 * PERIOD, 1),
        solimpfriction="0.9999 0.9999 0.001",
    )
    if joint.range:
        element.set("range", numbers(*joint.range))


class Solids:
    """Reads the solid obstacles of a running MuJoCo simulation. Vectors are in its world."""

    def __init__(self, mujoco: Any, model: Any, data: Any, obstacles: Sequence[Obstacle]) -> None:
        self._mujoco = mujoco
        self._model = model
        self._data = data
        self._obstacles = {obstacle.name: obstacle for obstacle in obstacles if obstacle.solid}
        self.geoms = {
            model.geom(part).id: o.name for o in self._obstacles.values() for part in part_names(o)
        }
        """Their names, by the index of their shapes."""
        bodies = [model.body(_name(obstacle)).id for obstacle in obstacles]
        self._is_robot = ~np.isin(model.geom_bodyid, [0, *bodies])
        self._forces = {name: np.zeros(3) for name in self._obstacles}
        self._wrench = np.zeros(6)

    def measure(self) -> float:
        """After a step: note the robot's force on each, and return the largest [N]."""
        for force in self._forces.values():
            force[:] = 0.0
        contacts = self._data.contact
        for index, (first, second) in enumerate(contacts.geom.tolist()):
            own, other, sign = (first, second, -1) if first in self.geoms else (second, first, 1)
            if own in self.geoms and self._is_robot[other]:
                self._mujoco.mj_contactForce(self._model, self._data, index, self._wrench)
                axes = contacts.frame[index].reshape(3, 3)
                self._forces[self.geoms[own]] += sign * self._wrench[:3] @ axes
        return max(math.hypot(*force) for force in self._forces.values())

    def _named(self, name: str) -> Obstacle:
        if name not in self._obstacles:
            raise InputError(unknown("solid obstacle", name, self._obstacles))
        return self._obstacles[name]

    def force(self, name: str) -> Array:
        """That the robot exerted on one in the last step [N]."""
        return self._forces[self._named(name).name].copy()

    def pose(self, name: str) -> Array:
        """Of one's centre, as a homogeneous matrix."""
        body = self._data.body(_name(self._named(name)))
        pose = np.eye(4)
        pose[:3, :3] = body.xmat.reshape(3, 3)
        pose[:3, 3] = body.xpos
        return pose

    def put_back(self, random: np.random.Generator) -> None:
        """Put each that can move at rest where it started, within what it `varies` by."""
        for obstacle in self._obstacles.values():
            body = self._model.body(_name(obstacle))
            if body.jntnum[0]:
                first = self._model.jnt_qposadr[body.jntadr[0]]
                joint = self._data.joint(body.jntadr[0])
                joint.qpos = self._model.qpos0[first : first + joint.qpos.size]
                joint.qvel = 0.0
                if obstacle.loose:
                    joint.qpos[:3] += obstacle.varies * random.uniform(-1, 1, 3)

    def opening(self, name: str) -> float:
        """How far a hinge [rad] or slide [m] has moved."""
        obstacle = self._named(name)
        if not obstacle.joint:
            raise InputError(f"'{name}' has no hinge or slide")
        return float(self._data.joint(_name(obstacle)).qpos[0])
