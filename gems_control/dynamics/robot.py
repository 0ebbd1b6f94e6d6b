"""A robot's kinematics and dynamics in its actuated coordinates."""

import copy
import dataclasses
import functools
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from gems_control.dynamics.coupling import Coupling
from gems_control.dynamics.transmission import Transmission
from gems_control.dynamics.tree import build_tree, link_inertia, with_inertia
from gems_description.errors import InputError, unknown
from gems_description.identification import read_identification
from gems_description.model import Array, Mimic, Model
from gems_description.packages import Packages, locate_meshes
from gems_description.robot_file import adapted_urdf
from gems_description.urdf_reader import parse_urdf, parse_xml, read_urdf_text

GRAVITY = 9.81  # m/s^2, Pinocchio's
FRICTION_SPEED = 0.02  # rad/s or m/s; Coulomb friction is smoothed as v / hypot(v, this)


def checked(name: str, values: ArrayLike, size: int) -> Array:
    """`values` as `size` finite floats."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {size} numbers, got {values!r:.60}") from None
    if array.shape != (size,):
        raise InputError(f"{name} must have shape ({size},), got {array.shape}")
    if not np.isfinite(array).all():
        index = int(np.argmin(np.isfinite(array)))
        raise InputError(f"{name}[{index}] is {array[index]}, not a finite number")
    return array


def direction_of(rates: Array) -> Array:
    """The sign of each rate, smoothed as Coulomb friction is."""
    return rates / np.hypot(rates, FRICTION_SPEED)


class Robot:
    """A URDF's rigid bodies, with mimic joints coupled and rotor inertia included.

    `q`, `v`, `a` and `tau` have one entry per name in `joint_names`. With a floating base, `q`
    starts with the root's position and x-y-z-w quaternion in the world, and the others with its
    linear then angular part in the root's own axes. With a fixed base the root is the world.
    Passive joints are not among the coordinates: they stand still at their ready positions.
    """

    def __init__(self, model: Model, floating: bool = False) -> None:
        self.model = model
        self.floating = floating
        self.joint_names = [joint.name for joint in model.actuated]
        self.tree = build_tree(model, floating)
        self.base_size = 6 if floating else 0
        self.nv = self.base_size + len(self.joint_names)
        self.nq = self.nv + floating
        self._spread = np.zeros((self.tree.nv, self.nv))  # G
        self._spread[: self.base_size, : self.base_size] = np.eye(self.base_size)
        self._offset = np.zeros(self.tree.nv)
        self._coulomb, self._viscous = np.zeros((2, self.tree.nv))
        armature = np.zeros(self.tree.nv)
        for joint in model.moving:
            row = self.row_of(joint.name)
            mimic = joint.mimic or Mimic(joint.name)
            if joint.passive:
                self._offset[row] = joint.ready
            else:
                column = self.base_size + self.joint_names.index(mimic.leader)
                self._spread[row, column] = mimic.multiplier
                self._offset[row] = mimic.offset
            armature[row] = joint.drive.reflected_inertia
            self._coulomb[row] = joint.drive.coulomb_friction
            self._viscous[row] = joint.drive.viscous_friction
        self.tree.armature = armature
        shares = [joint.drive.load_friction for joint in model.actuated]
        self.load_friction = np.array([0.0] * self.base_size + shares)
        """Share of each motor's torque that adds to its Coulomb friction."""
        ready = [joint.ready for joint in model.actuated]
        self._ready = np.array([0, 0, 0, 0, 0, 0, 1.0] * floating + ready)

    @functools.cached_property
    def _data(self) -> pin.Data:
        """Made on demand, as it takes megabytes."""
        return self.tree.createData()

    @classmethod
    def from_urdf(cls, path: str | Path, floating: bool = False) -> "Robot":
        """Load a URDF or xacro file."""
        element = parse_xml(read_urdf_text(path), str(path))
        locate_meshes(element, Packages(description=Path(path)))
        return cls.from_urdf_text(ET.tostring(element, "unicode"), floating, source=str(path))

    @classmethod
    def from_robot_file(cls, path: str | Path, floating: bool = False) -> "Robot":
        """Load the description that a robot file names (GEMs if none), adapted as it says."""
        return cls.from_urdf_text(adapted_urdf(path), floating, source=str(path))

    @classmethod
    def from_urdf_text(cls, text: str, floating: bool = False, source: str = "URDF") -> "Robot":
        """Load a URDF from its text, as it arrives on ``robot_description``."""
        robot = cls(parse_urdf(text, source), floating)
        moved = np.diag(robot.mass_matrix(robot.ready_pose))[robot.base_size :]
        if moved.min() <= 0:
            name = robot.joint_names[int(moved.argmin())]
            raise InputError(
                f"{source}: joint '{name}' moves no inertia; in a robot file (--robot), give its "
                "link a mass under 'links', or leave the joint out of 'joints'"
            )
        return robot

    def with_payload(self, frame: str, mass: float, offset: ArrayLike = (0, 0, 0)) -> "Robot":
        """A copy that carries a point `mass` [kg] at `offset` [m] in the link `frame`."""
        self.frame_id(frame)
        if not 0 <= mass < np.inf:
            raise InputError(f"mass must be a finite number of 0 kg or more, got {mass}")
        link = self.model.links[frame]
        payload = pin.Inertia(mass, checked("offset", offset, 3), np.zeros((3, 3)))
        loaded = with_inertia(link, link_inertia(link) + payload)
        model = dataclasses.replace(self.model, links=self.model.links | {frame: loaded})
        return self.with_model(model)

    def with_identification(self, path: str | Path) -> "Robot":
        """A copy with the masses, inertias and friction of a file from ``gems identify``."""
        return self.with_model(read_identification(path, self.model))

    def with_model(self, model: Model) -> "Robot":
        """A robot in the same coordinates, for a model that differs in its masses or drives."""
        return self._in_own_coordinates(Robot(model, self.floating))

    def with_transmission(self, transmission: Transmission) -> "Robot":
        """A copy whose coordinates are the motors' angles and torques, for the coupled joints."""
        robot = self._in_own_coordinates(copy.copy(self))
        places = [self.joint_index(name) for name in transmission.joints]
        for place, motor in zip(places, transmission.motors, strict=True):
            robot.joint_names[place] = motor
        columns = np.add(places, self.base_size)
        robot._spread[:, columns] = self._spread[:, columns] @ np.linalg.inv(transmission.matrix.T)
        slots = columns + self.floating
        robot._ready[slots] = transmission.matrix.T @ self._ready[slots]
        return robot

    def _in_own_coordinates(self, other: "Robot") -> "Robot":
        other.joint_names = list(self.joint_names)
        other._spread = self._spread.copy()
        other._ready = self._ready.copy()
        return other

    @property
    def ready_pose(self) -> Array:
        """The start pose: the URDF's initial values, else zero, else the middle of the range."""
        return self._ready.copy()

    @property
    def mass(self) -> float:
        """Total mass [kg], the root link's included."""
        return sum(link.mass for link in self.model.links.values())

    @property
    def coupling_matrix(self) -> Array:
        """G: rates of all of Pinocchio's joints are ``G v``, and torques come back by its transpose."""
        return self._spread.copy()

    @property
    def coupling(self) -> Coupling:
        return Coupling.from_matrix(self._spread, self._offset)

    @property
    def friction_coefficients(self) -> tuple[Array, Array]:
        """Coulomb [N m] and viscous [N m s/rad] friction of each of Pinocchio's joints."""
        return self._coulomb.copy(), self._viscous.copy()

    def row_of(self, joint: str) -> int:
        """Where a moving joint, actuated or not, stands among Pinocchio's rates."""
        return int(self.tree.joints[self.tree.getJointId(joint)].idx_v)

    def joint_index(self, name: str) -> int:
        """Position of a joint in `joint_names`."""
        if name not in self.joint_names:
            raise InputError(unknown("actuated joint", name, self.joint_names))
        return self.joint_names.index(name)

    def frame_id(self, frame: str) -> int:
        """Pinocchio's index of a link's frame."""
        if frame not in self.model.links:
            raise InputError(unknown("frame", frame, self.model.links))
        return int(self.tree.getFrameId(frame, pin.FrameType.BODY))

    def full_positions(self, q: ArrayLike) -> Array:
        """Pinocchio's configuration vector, with the followers filled in."""
        positions = checked("q", q, self.nq)
        base = self.base_size
        joints = (
            self._spread[base:, base:] @ positions[base + self.floating :] + self._offset[base:]
        )
        if self.floating and abs(np.linalg.norm(positions[3:7]) - 1) > 1e-6:
            raise InputError(f"q[3:7] must be a unit quaternion (x, y, z, w), got {positions[3:7]}")
        return np.concatenate([positions[: base + self.floating], joints])

    def frame_pose(self, q: ArrayLike, frame: str) -> Array:
        """The 4 by 4 transform from a link to the world."""
        pin.forwardKinematics(self.tree, self._data, self.full_positions(q))
        return pin.updateFramePlacement(self.tree, self._data, self.frame_id(frame)).homogeneous

    def frame_position(self, q: ArrayLike, frame: str, offset: ArrayLike = (0, 0, 0)) -> Array:
        """World position [m] of the point at `offset` in a link."""
        pose = self.frame_pose(q, frame)
        return pose[:3, :3] @ checked("offset", offset, 3) + pose[:3, 3]

    def frame_jacobian(self, q: ArrayLike, frame: str, offset: ArrayLike = (0, 0, 0)) -> Array:
        """6 by nv: linear velocity of the point at `offset`, then angular velocity, in world axes."""
        lever = self.frame_pose(q, frame)[:3, :3] @ checked("offset", offset, 3)
        full = pin.computeFrameJacobian(
            self.tree,
            self._data,
            self.full_positions(q),
            self.frame_id(frame),
            pin.LOCAL_WORLD_ALIGNED,
        )
        jacobian: Array = full.reshape(6, -1) @ self._spread
        jacobian[:3] -= pin.skew(lever) @ jacobian[3:]
        return jacobian

    def center_of_mass(self, q: ArrayLike) -> Array:
        """World position [m] of the whole robot's centre of mass."""
        moving = pin.centerOfMass(self.tree, self._data, self.full_positions(q), False)
        fixed = self.tree.inertias[0]
        return (moving * (self.mass - fixed.mass) + fixed.lever * fixed.mass) / self.mass

    def mass_matrix(self, q: ArrayLike) -> Array:
        """M(q), with reflected inertia."""
        full = pin.crba(self.tree, self._data, self.full_positions(q))
        return self._spread.T @ full.reshape(self.tree.nv, -1) @ self._spread

    def gravity_torque(self, q: ArrayLike) -> Array:
        """The torque that holds the robot still."""
        return self.inverse_dynamics(q, np.zeros(self.nv), np.zeros(self.nv))

    def friction_torque(self, v: ArrayLike, tau: ArrayLike | None = None) -> Array:
        """The torque that friction takes at rates `v`, while the motors give `tau` (or nothing)."""
        v = checked("v", v, self.nv)
        rates = self._spread @ v
        friction = self._spread.T @ (self._coulomb * direction_of(rates) + self._viscous * rates)
        if tau is not None:
            friction += self.load_friction * abs(checked("tau", tau, self.nv)) * direction_of(v)
        return friction

    def inverse_dynamics(
        self,
        q: ArrayLike,
        v: ArrayLike,
        a: ArrayLike,
        *,
        friction: bool = False,
        external: Mapping[str, ArrayLike] | None = None,
    ) -> Array:
        """The torque that gives acceleration `a`.

        `external` maps links to the force, then torque, on them: at their origin, in world axes.
        """
        rates: Any = [self._spread @ checked(name, x, self.nv) for name, x in (("v", v), ("a", a))]
        tau: Array = self._spread.T @ pin.rnea(
            self.tree, self._data, self.full_positions(q), *rates
        )
        for frame, wrench in (external or {}).items():
            tau -= self.frame_jacobian(q, frame).T @ checked(f"external[{frame!r}]", wrench, 6)
        if friction:
            tau += self.friction_torque(v)
            # Load friction grows with the very torque that overcomes it.
            tau /= 1 - self.load_friction * np.sign(tau) * direction_of(np.asarray(v, float))
        return tau

    def forward_dynamics(
        self,
        q: ArrayLike,
        v: ArrayLike,
        tau: ArrayLike,
        *,
        friction: bool = False,
        external: Mapping[str, ArrayLike] | None = None,
    ) -> Array:
        """The acceleration that `tau` gives: the inverse of `inverse_dynamics`."""
        bias = self.inverse_dynamics(q, v, np.zeros(self.nv), external=external)
        if friction:
            bias += self.friction_torque(v, tau)
        return np.asarray(
            np.linalg.solve(self.mass_matrix(q), checked("tau", tau, self.nv) - bias), float
        )
