"""A scene's obstacles in MuJoCo's model, and the truth about the solid ones."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from typing import Any

import numpy as np

from gems_control.simulation.plant import PERIOD
from gems_control.simulation.scene import Obstacle
from gems_description.errors import InputError, unknown
from gems_description.model import Array, Origin
from gems_description.urdf_writer import add, numbers

# Bits of contype and conaffinity. The robot and its floor have the first.
_ROBOT = 1
_LOOSE = 2
# Stiff, with little damping. In MuJoCo's contact a damper lifts what slides, which then chatters.
_SOLID = {"solref": "0.1 0.1", "solimp": "0.5 0.5 0.001", "priority": "2"}


def _name(obstacle: Obstacle) -> str:
    return f"obstacle:{obstacle.name}"


def add_obstacles(document: ET.Element, obstacles: Sequence[Obstacle], height: float) -> None:
    """Add them to a model that has its robot, whose root starts at `height` [m]."""
    world = document.findall("worldbody")[0]
    if any(obstacle.solid for obstacle in obstacles):
        # Elliptic cones, stiff across the normal, keep what is gripped from creeping.
        document.findall("option")[0].attrib |= {"cone": "elliptic", "impratio": "200"}
        if world.find("geom") is None:  # A hanging robot meets no floor, but what falls must.
            add(world, "geom", type="plane", size="0 0 1", contype="0", conaffinity=str(_LOOSE))
    for obstacle in obstacles:
        rotation = Origin(rpy=obstacle.orientation).matrix()[:3, :3]
        body = add(
            world,
            "body",
            name=_name(obstacle),
            pos=numbers(*np.add(obstacle.position, (0, 0, height))),
            xyaxes=numbers(*rotation[:, :2].T.ravel()),
        )
        box = len(obstacle.size) == 3
        size = numbers(*(np.divide(obstacle.size, 2) if box else obstacle.size))
        geom = add(body, "geom", name=obstacle.name, type="box" if box else "sphere", size=size)
        if obstacle.solid:
            geom.attrib |= _SOLID | {"friction": numbers(obstacle.friction)}
            geom.attrib |= {"condim": "3" if obstacle.friction else "1"}
            _add_freedom(body, geom, obstacle, rotation)
        else:
            # Its force is computed outside the solver, whose softness is not a stiffness in N/m.
            body.set("mocap", "true")
            geom.attrib |= {"contype": "0", "conaffinity": "0"}


def _add_freedom(body: ET.Element, geom: ET.Element, obstacle: Obstacle, rotation: Array) -> None:
    # A door may overlap its frame: what is fixed or jointed meets only the robot and loose things.
    geom.attrib |= {"contype": "0", "conaffinity": str(_ROBOT)}
    if obstacle.mass == math.inf:
        return
    squares = np.square(obstacle.size)
    moments = (squares.sum() - squares) / 12 if len(squares) == 3 else np.repeat(0.4 * squares, 3)
    inertia = numbers(*obstacle.mass * moments)
    add(body, "inertial", pos="0 0 0", mass=numbers(obstacle.mass), diaginertia=inertia)
    if (joint := obstacle.joint) is None:
        add(body, "freejoint")
        geom.set("contype", str(_ROBOT | _LOOSE))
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
        self.geoms = {model.geom(name).id: name for name in self._obstacles}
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

    def opening(self, name: str) -> float:
        """How far a hinge [rad] or slide [m] has moved."""
        obstacle = self._named(name)
        if not obstacle.joint:
            raise InputError(f"'{name}' has no hinge or slide")
        return float(self._data.joint(_name(obstacle)).qpos[0])
