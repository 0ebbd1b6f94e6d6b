"""A robot as plain data: what the body file declares, and what a URDF says. SI throughout."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from gems_description.gripper import Gripper
from gems_description.plant import PlantSettings

Vector = tuple[float, ...]
Array = NDArray[np.float64]

MAX_LOAD_FRICTION = 0.9  # At 1, no torque could turn the joint.
REVERSED_CONSTANT = "if the current is reversed, give the constant's size, and 'effort_sign: -1'"
_GANTRY_CLEARANCE = 0.2  # m


def rotation_about(axis: Vector, angle: float) -> Array:
    """Rotation matrix for `angle` about a unit `axis`."""
    x, y, z = axis
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    rotation: Array = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
    return rotation


def working_range(travel: Vector, soft: Vector) -> Vector:
    """The positions that lie within both a joint's travel and its soft limits."""
    return max(travel[0], soft[0]), min(travel[1], soft[1])


@dataclass(frozen=True)
class Origin:
    """A placement in the parent's frame: position, then fixed-axis roll, pitch and yaw."""

    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)

    def matrix(self) -> Array:
        """The 4 by 4 transform from this frame to the parent's."""
        roll, pitch, yaw = (
            rotation_about(tuple(axis), angle)
            for axis, angle in zip(np.eye(3), self.rpy, strict=True)
        )
        transform = np.eye(4)
        transform[:3, :3] = yaw @ pitch @ roll
        transform[:3, 3] = self.xyz
        return transform


@dataclass(frozen=True)
class Shape:
    """A box (x, y, z), cylinder (radius, length along z) or sphere (radius), about its centre."""

    kind: str
    size: Vector
    origin: Origin = Origin()
    colour: Vector = (0.6, 0.6, 0.6)

    @property
    def extents(self) -> Vector:
        """Sides of the enclosing box."""
        if self.kind == "box":
            return self.size
        diameter = 2 * self.size[0]
        return diameter, diameter, self.size[1] if self.kind == "cylinder" else diameter


@dataclass(frozen=True)
class MeshShape:
    """A ``<mesh>``, with its file name and scale as they are written."""

    address: str
    scale: str = "1"
    origin: Origin = Origin()


@dataclass(frozen=True)
class Link:
    """A rigid body. `inertia` is ixx, ixy, ixz, iyy, iyz, izz about `centre`, in its axes.

    `shapes` are the primitives that it is drawn with. `collisions` are what it collides with, if
    that is something else.
    """

    name: str
    mass: float = 0.0
    centre: Origin = Origin()
    inertia: Vector = (0.0,) * 6
    shapes: tuple[Shape, ...] = ()
    collisions: tuple[Shape | MeshShape, ...] = ()

    @property
    def solids(self) -> tuple[Shape | MeshShape, ...]:
        """What it collides with."""
        return self.collisions or self.shapes


@dataclass(frozen=True)
class Drive:
    """A joint's motor, seen from the joint. Zero stands for "not declared".

    `load_friction` is the share of the motor's torque that adds to its Coulomb friction.
    `encoder_resolution` is one count of the position sensor [rad or m].
    `effort_sign` is -1 if the effort state is minus the torque or current. Commands keep their sign.
    `stiffness` is that of the gear between motor and link, and `backlash` its whole free play.
    `friction_uncertainty` is how far the true dry friction may lie above `coulomb_friction`, and
    `inertia_uncertainty` the same for `reflected_inertia`.
    `servo_stiffness` and `servo_damping` are the gains of a loop that the drive adds to our torque.
    """

    reflected_inertia: float = 0.0
    torque_constant: float = 0.0
    resistance: float = 0.0
    continuous_torque: float = 0.0
    coulomb_friction: float = 0.0
    viscous_friction: float = 0.0
    load_friction: float = 0.0
    encoder_resolution: float = 0.0
    effort_sign: float = 1.0
    stiffness: float = 0.0
    backlash: float = 0.0
    friction_uncertainty: float = 0.0
    inertia_uncertainty: float = 0.0
    servo_stiffness: float = 0.0
    servo_damping: float = 0.0

    def parameters(self) -> dict[str, float]:
        """The fields as a description carries them: the sign and a servo only where they matter."""
        usual = {("effort_sign", 1), ("servo_stiffness", 0), ("servo_damping", 0)}
        return {k: v for k, v in asdict(self).items() if (k, v) not in usual}


def control_parameter(key: str) -> str:
    """The name in ``<ros2_control>`` of a field of `Drive`. There, ``stiffness`` may be a gain."""
    return "gear_stiffness" if key == "stiffness" else key


@dataclass(frozen=True)
class Mimic:
    """This joint's position is ``multiplier * leader + offset``."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    """A joint of URDF `kind`. `travel` is its mechanical range, `soft` its working range.

    A `passive` joint takes no command from us, and neither do its followers.
    """

    name: str
    kind: str
    parent: str
    child: str
    origin: Origin = Origin()
    axis: Vector = (1.0, 0.0, 0.0)
    travel: Vector = (-math.inf, math.inf)
    soft: Vector = (-math.inf, math.inf)
    effort: float = math.inf
    speed: float = math.inf
    mimic: Mimic | None = None
    drive: Drive = Drive()
    ready: float = 0.0
    passive: bool = False


@dataclass(frozen=True)
class Sensor:
    """An ``imu`` or ``force_torque`` sensor at the origin of a link.

    Its `topic` is empty for that of its broadcaster. A foot whose load is `estimated` has neither.
    An IMU that is `gravity_only` reports no acceleration of its link.
    """

    name: str
    kind: str
    link: str
    topic: str = ""
    estimated: bool = False
    gravity_only: bool = False


@dataclass(frozen=True)
class Model:
    """A tree of links and joints, each in the order of the file."""

    name: str
    links: dict[str, Link]
    joints: dict[str, Joint]
    sensors: tuple[Sensor, ...] = field(default=())
    plant: PlantSettings = field(default_factory=PlantSettings)
    grippers: tuple[Gripper, ...] = ()

    @property
    def root(self) -> str:
        children = {joint.child for joint in self.joints.values()}
        return next(name for name in self.links if name not in children)

    @property
    def moving(self) -> list[Joint]:
        return [joint for joint in self.joints.values() if joint.kind != "fixed"]

    @property
    def actuated(self) -> list[Joint]:
        """The joints that take a command. This order is the order of commands everywhere."""
        return [joint for joint in self.moving if joint.mimic is None and not joint.passive]

    @property
    def passive(self) -> list[Joint]:
        """The joints that neither take a command nor follow another, such as a gripper's."""
        return [joint for joint in self.moving if joint.mimic is None and joint.passive]

    def gripper_of(self, joint: Joint) -> Gripper | None:
        """That which a joint belongs to, or follows."""
        leader = joint.mimic.leader if joint.mimic else joint.name
        return next((gripper for gripper in self.grippers if leader in gripper.joints), None)

    def with_passive(self, names: Collection[str]) -> "Model":
        """A copy in which these joints, and their followers, are passive too."""
        joints = dict(self.joints)
        for joint in self.moving:
            if (joint.mimic.leader if joint.mimic else joint.name) in names:
                joints[joint.name] = replace(joint, passive=True)
        return replace(self, joints=joints)

    def joints_by_parent(self) -> dict[str, list[Joint]]:
        """For every link, the joints that hang from it."""
        below: dict[str, list[Joint]] = {name: [] for name in self.links}
        for joint in self.joints.values():
            below[joint.parent].append(joint)
        return below

    @property
    def gantry_height(self) -> float:
        """Height [m] of the fixed root: clear of the floor, or on it if nothing hangs below."""
        depth = -min((float(c[:, 2].min()) for c in self.drawn_corners().values()), default=0.0)
        return depth + _GANTRY_CLEARANCE if depth > 0 else 0.0

    def placements(self, positions: dict[str, float] | None = None) -> dict[str, Array]:
        """Each link's transform to the root, for joint `positions` by name.

        Where a position is absent, an actuated joint is at zero and a passive one at `ready`.
        """
        positions = {joint.name: joint.ready for joint in self.passive} | (positions or {})
        placed = {self.root: np.eye(4)}
        pending = list(placed)
        below = self.joints_by_parent()
        for parent in pending:
            for joint in below[parent]:
                mimic = joint.mimic or Mimic(joint.name)
                position = mimic.multiplier * positions.get(mimic.leader, 0.0) + mimic.offset
                motion = np.eye(4)
                if joint.kind == "prismatic":
                    motion[:3, 3] = np.multiply(joint.axis, position)
                elif joint.kind != "fixed":
                    motion[:3, :3] = rotation_about(joint.axis, position)
                placed[joint.child] = placed[parent] @ joint.origin.matrix() @ motion
                pending.append(joint.child)
        return placed

    def drawn_corners(self, positions: dict[str, float] | None = None) -> dict[str, Array]:
        """For each link with shapes, the corners of their enclosing boxes in the root frame."""
        signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
        corners = {}
        for name, link_to_root in self.placements(positions).items():
            boxes = []
            for shape in self.links[name].shapes:
                to_root = link_to_root @ shape.origin.matrix()
                boxes.append(signs * shape.extents / 2 @ to_root[:3, :3].T + to_root[:3, 3])
            if boxes:
                corners[name] = np.vstack(boxes)
        return corners
