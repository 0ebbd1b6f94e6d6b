"""The robot's links in the scene."""

import itertools
from typing import Any

import numpy as np
import pinocchio as pin

from gems_control.dynamics import Robot
from gems_description.model import Array, Link

ROOT = "/root"
"""The scene's node for the root link, in whose frame markers are given."""

_BONE = 0.05  # m


def _placed(transform: Any) -> dict[str, Any]:
    x, y, z, *turn = pin.SE3ToXYZQUATtuple(transform)
    return {"position": (x, y, z), "wxyz": (turn[3], *turn[:3])}


class Body:
    """Links are drawn by their boxes, cylinders and spheres. Those with meshes alone are drawn as bones."""

    def __init__(self, scene: Any, robot: Robot) -> None:
        self._scene, self._robot, self._data = scene, robot, robot.tree.createData()
        self.root = scene.add_frame(
            ROOT, show_axes=False, position=(0, 0, robot.model.gantry_height)
        )
        self._frames = {}
        # Nodes are numbered, as a link's name may hold anything.
        for index, link in enumerate(robot.model.links.values()):
            if link.shapes or link.mass > 1e-3 * robot.mass:
                node = f"{ROOT}/link{index}"
                self._frames[robot.frame_id(link.name)] = scene.add_frame(node, show_axes=False)
                self._draw(node, link)
        self._shown = np.full(robot.nq, np.inf)
        self.move(robot.ready_pose)

    def _draw(self, node: str, link: Link) -> None:
        scene, names = self._scene, (f"{node}/{index}" for index in itertools.count())
        for shape in link.shapes:
            look = {"color": shape.colour, **_placed(pin.SE3(shape.origin.matrix()))}
            if shape.kind == "box":
                scene.add_box(next(names), dimensions=shape.size, **look)
            else:
                add = scene.add_cylinder if shape.kind == "cylinder" else scene.add_icosphere
                add(next(names), *shape.size, **look)
        if not link.shapes:
            ends = [
                j.origin.xyz for j in self._robot.model.joints.values() if j.parent == link.name
            ]
            bones = np.array([[(0, 0, 0), end] for end in ends or [link.centre.xyz]])
            scene.add_line_segments(next(names), bones, (150, 150, 155), thickness=_BONE)
            scene.add_icosphere(next(names), 0.7 * _BONE, (250, 165, 75))

    def move(self, q: Array) -> None:
        if not np.isfinite(q).all() or abs(q - self._shown).max() < 5e-4:
            return
        self._shown = q.copy()
        pin.framesForwardKinematics(self._robot.tree, self._data, self._robot.full_positions(q))
        for index, frame in self._frames.items():
            frame.position, frame.wxyz = _placed(self._data.oMf[index]).values()

    def place(self, pose: Any) -> None:
        """Put the root at a ``geometry_msgs/Pose``."""
        self.root.position = [getattr(pose.position, axis) for axis in "xyz"]
        self.root.wxyz = [getattr(pose.orientation, axis) for axis in "wxyz"]
