"""Publishing figures for RViz, beside the loop and only while someone watches."""

from collections.abc import Callable, Iterable

from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker, MarkerArray

from gems_control.figures import Figure
from gems_control.nodes import topics
from gems_control.nodes.loop import LoopNode

RATE = 30.0  # Hz
_TYPES = {
    "line": Marker.LINE_LIST,
    "arrow": Marker.ARROW,
    "sphere": Marker.SPHERE,
    "box": Marker.CUBE,
    "text": Marker.TEXT_VIEW_FACING,
}


class Markers:
    """Shows what `draw` returns, in `frame`. Figures of a node that has died fade within a second."""

    def __init__(
        self, node: LoopNode, frame: str, draw: Callable[[], Iterable[Figure]], rate: float = RATE
    ) -> None:
        self._prefix, self._frame, self._draw = node.get_name(), frame, draw
        self._publisher = node.create_publisher(MarkerArray, topics.MARKERS, 5)
        self._shown: dict[tuple[str, int], Marker] = {}
        node.every(1 / rate, self._publish, only_while=self._publisher.get_subscription_count)

    def _publish(self) -> None:
        gone, self._shown = self._shown, {}
        for figure in self._draw():
            key = (figure.group, sum(group == figure.group for group, _ in self._shown))
            # Reusing a message saves most of the time that it takes.
            self._shown[key] = _filled(gone.pop(key, None) or self._blank(*key), figure)
        for marker in gone.values():
            marker.action = Marker.DELETE
        self._publisher.publish(MarkerArray(markers=[*self._shown.values(), *gone.values()]))

    def _blank(self, group: str, index: int) -> Marker:
        marker = Marker(ns=f"{self._prefix}/{group}", id=index, frame_locked=True)
        marker.header.frame_id, marker.lifetime.sec = self._frame, 1
        return marker


def _filled(marker: Marker, figure: Figure) -> Marker:
    marker.type, marker.text = _TYPES[figure.shape], figure.text
    marker.scale.x, marker.scale.y, marker.scale.z = map(float, figure.size)
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = figure.colour
    points = [Point(x=float(x), y=float(y), z=float(z)) for x, y, z in figure.points]
    marker.points, marker.pose.position = (points, Point()) if len(points) > 1 else ([], points[0])
    return marker
