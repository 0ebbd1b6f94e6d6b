"""The nodes' markers in the scene: springs, goals, forces, obstacles and contacts."""

import time
from typing import Any, NamedTuple

import numpy as np
from visualization_msgs.msg import Marker

from gems_control.viewer.body import ROOT

_LIFETIME = 1.5  # s


class _Drawn(NamedTuple):
    handle: Any
    look: tuple[Any, ...]  # If this changes, it is drawn anew rather than moved.
    seen: float


def xyz(vector: Any) -> tuple[float, float, float]:
    """To a tenth of a millimetre, so that noise is not sent to the browser."""
    return round(vector.x, 4), round(vector.y, 4), round(vector.z, 4)


class MarkerScene:
    def __init__(self, scene: Any) -> None:
        self._scene, self._count = scene, 0
        self._drawn: dict[tuple[str, int], _Drawn] = {}

    def show(self, marker: Any) -> None:
        key, colour = (marker.ns, marker.id), marker.color
        look = (
            marker.type,
            marker.action,
            xyz(marker.scale),
            (colour.r, colour.g, colour.b),
            colour.a,
        )
        old = self._drawn.pop(key, None)
        if old and old.look != look:
            old.handle.remove()
        handle = old.handle if old and old.look == look else self._add(*look)
        if handle is None:
            return
        if not marker.points:
            handle.position = xyz(marker.pose.position)
        elif len(marker.points) == 2:
            handle.points = np.array([[xyz(point) for point in marker.points]], dtype=np.float32)
        self._drawn[key] = _Drawn(handle, look, time.monotonic())

    def _add(self, kind: int, action: int, size: Any, colour: Any, opacity: float) -> Any:
        self._count += 1
        scene, name, ends = self._scene, f"{ROOT}/marker{self._count}", np.zeros((1, 2, 3))
        if action != Marker.ADD:
            return None
        if kind == Marker.LINE_LIST:
            return scene.add_line_segments(name, ends, colour, thickness=size[0])
        if kind == Marker.ARROW:
            return scene.add_arrows(
                name,
                ends,
                colour,
                shaft_radius=size[0] / 2,
                head_radius=size[1] / 2,
                head_length=size[1],
            )
        look = {"color": colour, "opacity": opacity if opacity < 1 else None}
        if kind == Marker.SPHERE:
            return scene.add_icosphere(name, size[0] / 2, **look)
        return scene.add_box(name, dimensions=size, **look) if kind == Marker.CUBE else None

    def forget_old(self) -> None:
        """Remove what a node that has died left behind."""
        for key in [
            k for k, drawn in self._drawn.items() if time.monotonic() - drawn.seen > _LIFETIME
        ]:
            self._drawn.pop(key).handle.remove()
