"""The floor and the robot's links in the scene."""

import itertools
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from typing import Any

import numpy as np
import pinocchio as pin

from gems_control.dynamics import Robot
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_control.viewer.reach import Reach
from gems_description.errors import InputError
from gems_description.meshes import MeshReader
from gems_description.model import Array, Link, Mimic
from gems_description.urdf_reader import parse_xml, read_origin

_WORLD = "/world"
_ROOT = f"{_WORLD}/root"
_BONE = 0.05  # m
_PLAIN = (0.78, 0.79, 0.82)  # for a mesh without a colour in the URDF
_LEASH = 0.3  # m that the robot may stray from the middle of the view before the view follows
_numbers = itertools.count()  # Nodes are numbered, as a name may hold anything.


def _placed(transform: Any) -> dict[str, Any]:
    x, y, z, *turn = pin.SE3ToXYZQUATtuple(transform)
    return {"position": (x, y, z), "wxyz": (turn[3], *turn[:3])}


def _colour(robot: ET.Element, part: ET.Element) -> tuple[float, ...]:
    """That of a ``<visual>``'s material, which may be defined elsewhere under its name."""
    own = part.findall("material")
    names = {material.get("name") for material in own} - {None, ""}
    for material in own + [other for other in robot.iter("material") if other.get("name") in names]:
        for colour in material.iterfind("color"):
            try:
                red, green, blue, _ = map(float, colour.get("rgba", "").split())
            except ValueError:
                continue
            return red, green, blue
    return _PLAIN


class Body:
    """Draws each link by its visual shapes and meshes, else its collision meshes, else as a bone.

    Attributes:
        scene: Viser's.
        robot: On a fixed base.
        stands: Whether the root's pose has been estimated, as on the floor.
        follows: Whether the view keeps the robot near its middle.
        reach: The robot's.
        faults: Why meshes are not shown.
    """

    def __init__(self, scene: Any, urdf: str) -> None:
        self.scene = scene
        self.robot = Robot.from_urdf_text(urdf)
        model = self.robot.model
        self.stands = False
        self.follows = True
        self.reach = Reach(model)
        self.faults: list[str] = []
        self._data = self.robot.tree.createData()
        self._world = scene.add_frame(_WORLD, show_axes=False)
        scene.add_grid(
            f"{_WORLD}/floor",
            infinite_grid=True,
            fade_distance=12.0,
            cell_size=0.25,
            cell_color=(225, 225, 225),
            section_color=(190, 190, 190),
        )
        self._root = scene.add_frame(_ROOT, show_axes=False, position=(0, 0, model.gantry_height))
        self._frames: dict[str, Any] = {}
        self._shown = self.robot.ready_pose
        self._drawn = self.robot.full_positions(self._shown)
        self._meshes = MeshReader()
        description = parse_xml(urdf)
        for element in description.iterfind("link"):
            link = model.links[element.attrib["name"]]
            self._draw_shapes(link)
            drawn = self._draw_meshes(description, element, "visual") or bool(link.shapes)
            drawn = drawn or self._draw_meshes(description, element, "collision")
            if not drawn and link.mass > 1e-3 * self.robot.mass:
                self._draw_bone(link)

    def has_frame(self, frame: str) -> bool:
        return frame == ESTIMATED_WORLD or frame in self.robot.model.links

    def new_node(self, frame: str) -> str:
        """A name for something that is to move with a link, or stay in ``odom``."""
        if frame not in self.robot.model.links:
            return f"{_WORLD}/{next(_numbers)}"
        if frame not in self._frames:
            pose = pin.SE3(self.robot.frame_pose(self._shown, frame))
            name = f"{_ROOT}/{next(_numbers)}"
            self._frames[frame] = self.scene.add_frame(name, show_axes=False, **_placed(pose))
        return f"{self._frames[frame].name}/{next(_numbers)}"

    def _draw_shapes(self, link: Link) -> None:
        scene = self.scene
        for shape in link.shapes:
            look = {"color": shape.colour, **_placed(pin.SE3(shape.origin.matrix()))}
            if shape.kind == "box":
                scene.add_box(self.new_node(link.name), dimensions=shape.size, **look)
            else:
                add = scene.add_cylinder if shape.kind == "cylinder" else scene.add_icosphere
                add(self.new_node(link.name), *shape.size, **look)

    def _draw_meshes(self, description: ET.Element, link: ET.Element, role: str) -> bool:
        drawn = False
        for part in link.iterfind(role):
            for element in part.iterfind("geometry/mesh"):
                try:
                    mesh = self._meshes.read(element)
                    pose = pin.SE3(read_origin(part).matrix())
                except InputError as error:
                    self.faults.append(str(error))
                    continue
                self.scene.add_mesh_simple(
                    self.new_node(link.attrib["name"]),
                    mesh.vertices,
                    mesh.triangles,
                    color=_colour(description, part),
                    flat_shading=True,
                    side="double",  # A mirrored mesh is inside out.
                    cast_shadow=False,  # It would draw each triangle several times.
                    receive_shadow=False,
                    **_placed(pose),
                )
                drawn = True
        return drawn

    def _draw_bone(self, link: Link) -> None:
        joints = self.robot.model.joints.values()
        ends = [joint.origin.xyz for joint in joints if joint.parent == link.name]
        bones = np.array([[(0, 0, 0), end] for end in ends or [link.centre.xyz]])
        self.scene.add_line_segments(
            self.new_node(link.name), bones, (150, 150, 155), thickness=_BONE
        )
        self.scene.add_icosphere(self.new_node(link.name), 0.7 * _BONE, (250, 165, 75))

    def move(self, q: Array, others: Mapping[str, float] | None = None) -> None:
        """Take the actuated joints' positions. A passive joint moves if it is among the `others`."""
        full = self.robot.full_positions(np.nan_to_num(q))
        for joint in (joint for joint in self.robot.model.moving if joint.passive):
            mimic = joint.mimic or Mimic(joint.name)
            if others and np.isfinite(leader := others.get(mimic.leader, np.nan)):
                full[self.robot.row_of(joint.name)] = mimic.multiplier * leader + mimic.offset
        if not np.isfinite(q).all() or abs(full - self._drawn).max() < 5e-4:
            return
        self._shown = q.copy()
        self._drawn = full
        pin.framesForwardKinematics(self.robot.tree, self._data, full)
        for link, frame in self._frames.items():
            frame.position, frame.wxyz = _placed(self._data.oMf[self.robot.frame_id(link)]).values()

    @property
    def root_position(self) -> Array:
        """In ``odom`` [m]."""
        return np.asarray(self._root.position)

    def hang(self) -> None:
        """Put the root back where a fixed one is, until it is placed again."""
        self.stands = False
        self._root.position = (0, 0, self.robot.model.gantry_height)
        self._root.wxyz = (1, 0, 0, 0)
        self._world.position = (0, 0, 0)

    def place(self, pose: Any) -> None:
        """Put the root at a ``geometry_msgs/Pose`` in ``odom``."""
        self.stands = True
        self._root.position = [round(getattr(pose.position, axis), 4) for axis in "xyz"]
        self._root.wxyz = [round(getattr(pose.orientation, axis), 4) for axis in "wxyz"]
        # The world slides under the camera, so that the user can go on turning that.
        stray = (self._world.position + self._root.position) * (1, 1, 0)
        if self.follows and (distance := np.linalg.norm(stray)) > _LEASH:
            self._world.position = self._world.position - stray * (1 - _LEASH / distance)

    def aim(self, camera: Any) -> None:
        """Turn Viser's first `camera` to the whole robot, from its front left."""
        model = self.robot.model
        poses = model.placements(dict(zip(self.robot.joint_names, self._shown, strict=True)))
        points = np.array([pose[:3, 3] for pose in poses.values()]) + self._root.position
        low = points.min(axis=0) * (1, 1, 0)
        high = points.max(axis=0)
        size = float(np.linalg.norm(high - low)) + 0.3
        camera.look_at = (low + high) / 2
        camera.position = (low + high) / 2 + size * np.array([0.6, 0.5, 0.2])

    def remove(self) -> None:
        self._world.remove()
