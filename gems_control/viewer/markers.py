"""The nodes' markers in the scene: springs, forces, objects, and the gate's capsules and zones."""

import time
from typing import Any, NamedTuple

import numpy as np
from visualization_msgs.msg import Marker

from gems_control.viewer.body import Body

_LIFETIME = 1.5  # s
_HIDDEN_AT_FIRST = {"capsules"}  # They would cover the robot.


class _Look(NamedTuple):
    """If this changes, a marker is drawn anew rather than moved."""

    kind: int
    frame: str
    size: tuple[float, float, float]
    colour: tuple[float, float, float]
    opacity: float


class _Drawn(NamedTuple):
    node: Any
    look: _Look
    seen: float


def _xyz(vector: Any) -> tuple[float, float, float]:
    """To a tenth of a millimetre, so that noise is not sent to the browser."""
    return round(vector.x, 4), round(vector.y, 4), round(vector.z, 4)


class MarkerScene:
    """Draws markers. `groups` says whether each group that has been seen is shown, and may be set."""

    def __init__(self, body: Body) -> None:
        self.groups: dict[str, bool] = {}
        self._body = body
        self._drawn: dict[tuple[str, int], _Drawn] = {}

    def show(self, marker: Any) -> None:
        key = marker.ns, marker.id
        group = marker.ns.rpartition("/")[2]
        colour = marker.color
        look = _Look(
            kind=marker.type,
            frame=marker.header.frame_id,
            size=_xyz(marker.scale),
            colour=(colour.r, colour.g, colour.b),
            opacity=colour.a,
        )
        wanted = marker.action == Marker.ADD and marker.type != Marker.TEXT_VIEW_FACING
        if wanted and group not in self.groups:
            self.groups = self.groups | {group: group not in _HIDDEN_AT_FIRST}
        wanted = wanted and self.groups[group] and self._body.has_frame(look.frame)
        old = self._drawn.pop(key, None)
        if old and not (wanted and old.look == look):
            old.node.remove()
            old = None
        node = old.node if old else wanted and self._add(look)
        if not node:
            return
        if not marker.points:
            node.position = _xyz(marker.pose.position)
            node.wxyz = [round(getattr(marker.pose.orientation, axis), 4) for axis in "wxyz"]
        elif len(marker.points) == 2:
            node.points = np.array([[_xyz(point) for point in marker.points]], dtype=np.float32)
        self._drawn[key] = _Drawn(node, look, time.monotonic())

    def _add(self, look: _Look) -> Any:
        scene = self._body.scene
        name = self._body.new_node(look.frame)
        ends = np.zeros((1, 2, 3))
        size = look.size
        if look.kind == Marker.LINE_LIST:
            return scene.add_line_segments(name, ends, look.colour, thickness=size[0])
        if look.kind == Marker.ARROW:
            return scene.add_arrows(
                name,
                ends,
                look.colour,
                shaft_radius=size[0] / 2,
                head_radius=size[1] / 2,
                head_length=size[1],
            )
        solid = look.opacity >= 1
        paint = {
            "color": look.colour,
            "opacity": None if solid else look.opacity,
            "cast_shadow": solid,
        }
        if look.kind == Marker.SPHERE:
            return scene.add_icosphere(name, size[0] / 2, **paint)
        if look.kind == Marker.CYLINDER:
            return scene.add_cylinder(name, size[0] / 2, size[2], **paint)
        return scene.add_box(name, dimensions=size, **paint) if look.kind == Marker.CUBE else None

    def forget_old(self) -> None:
        """Remove what a node that has died left behind."""
        oldest = time.monotonic() - _LIFETIME
        for key in [key for key, drawn in self._drawn.items() if drawn.seen < oldest]:
            self._drawn.pop(key).node.remove()
