"""Publishing figures for RViz, beside the loop and only while someone watches."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from visualization_msgs.msg import Marker, MarkerArray

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.reporting.figures import Figure
from gems_control.serialization.cdr import Builder

RATE = 30.0  # Hz
_TYPES = {
    "line": Marker.LINE_LIST,
    "arrow": Marker.ARROW,
    "sphere": Marker.SPHERE,
    "box": Marker.CUBE,
    "cylinder": Marker.CYLINDER,
    "text": Marker.TEXT_VIEW_FACING,
}
_GONE = Figure("", "sphere", [(0.0, 0.0, 0.0)], (1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 0.0))


def serialized(frame: str, figures: Mapping[tuple[str, int], Figure | None]) -> bytes:
    """A ``MarkerArray``, from figures by namespace and id. None deletes one.

    rclpy's own conversion would keep the interpreter from the loop for half a millisecond.
    """
    message = Builder()
    message.count(len(figures))
    for (namespace, index), given in figures.items():
        figure = given or _GONE
        points, position = (
            (figure.points, (0.0,) * 3) if len(figure.points) > 1 else ((), figure.points[0])
        )
        message.count(0, 0)
        message.text((figure.frame or frame).encode())
        message.text(namespace.encode())
        message.count(index, _TYPES[figure.shape], Marker.ADD if given else Marker.DELETE)
        message.numbers("d", *position, *figure.orientation, *figure.size)
        message.numbers("f", *figure.colour)
        message.count(1, 0)  # lifetime
        message.numbers("?", True)  # frame_locked
        message.count(len(points))
        message.numbers("d", *(value for point in points for value in point))
        # An empty text is a 1 and a padded 0. These are the colours, the texture and its coordinates.
        message.count(0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0)
        message.text(figure.text.encode())
        message.count(1, 0, 1, 0, 0)  # no mesh
        message.numbers("?", False)
    return bytes(message.buffer)


class Markers:
    """Shows what `draw` returns, in `frame`. Figures of a node that has died fade within a second."""

    def __init__(
        self, node: LoopNode, frame: str, draw: Callable[[], Iterable[Figure]], rate: float = RATE
    ) -> None:
        self._prefix = node.get_name()
        self._frame = frame
        self._draw = draw
        self._publisher = node.create_publisher(MarkerArray, topics.MARKERS, 5)
        self._shown: list[tuple[str, int]] = []
        node.every(1 / rate, self._publish, only_while=self._publisher.get_subscription_count)

    def _publish(self) -> None:
        figures = dict[tuple[str, int], Figure | None]()
        counts = Counter[str]()
        for figure in self._draw():
            figures[f"{self._prefix}/{figure.group}", counts[figure.group]] = figure
            counts[figure.group] += 1
        before = self._shown
        self._shown = list(figures)
        self._publisher.publish(serialized(self._frame, dict.fromkeys(before) | figures))
