"""What the nodes say about themselves on ``diagnostics``."""

import time
from collections.abc import Callable, Iterable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.time import Time

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
Status = tuple[str, bytes, str, Mapping[str, float]]
"""Name, level, message and figures."""

_PERIOD = 0.5  # s


def _text(figure: float) -> str:
    return f"{figure:d}" if isinstance(figure, int) else f"{figure:.6g}"


class Diagnostics:
    """Publishes the loop's timing, and whatever `more` gives, twice a second.

    In a namespace it publishes on the absolute topic too, where the aggregator listens.

    Args:
        node: Whose loop it is.
        deadline: Seconds after which an answer counts as an overrun.
        more: Gives further statuses.
    """

    def __init__(
        self, node: LoopNode, deadline: float, more: Callable[[], Iterable[Status]] = tuple
    ) -> None:
        self._node = node
        self._deadline = deadline
        self._more = more
        names = {node.resolve_topic_name(topics.DIAGNOSTICS), f"/{topics.DIAGNOSTICS}"}
        self._publishers = [node.create_publisher(DiagnosticArray, name, 10) for name in names]
        self._count = self._overruns = 0
        self._total = self._longest = 0.0
        self._before = (time.monotonic(), 0, 0.0, 0)
        self._started = int(time.time())  # By this, a client tells a restart from a pause.
        self._paused = True
        node.every(_PERIOD, self._publish, only_while=self._is_heard)

    def _is_heard(self) -> bool:
        heard = any(publisher.get_subscription_count() for publisher in self._publishers)
        self._paused |= not heard
        return heard

    def note(self, latency: float) -> None:
        """From the loop: the seconds from taking a state to answering it."""
        self._count += 1
        self._total += latency
        if latency > self._longest:
            self._longest = latency
        if latency > self._deadline:
            self._overruns += 1

    def _loop_status(self) -> Status:
        """Figures since the last report, and overruns since the start."""
        now = (time.monotonic(), self._count, self._total, self._overruns)
        seconds, count, total, late = (
            new - old for new, old in zip(now, self._before, strict=True)
        )
        figures = {
            "rate [Hz]": count / seconds,
            "mean latency [ms]": 1e3 * total / max(count, 1),
            "max latency [ms]": 1e3 * self._longest,
            "overruns": self._overruns,
            "started [s]": self._started,
        }
        self._before = now
        self._longest = 0.0
        if not count:
            return "loop", WARN, "no joint states", figures
        return (
            ("loop", WARN, "overruns", figures)
            if late > 0.01 * count
            else ("loop", OK, "on time", figures)
        )

    def _publish(self) -> None:
        if self._paused:  # The lowest margins of all the time that nobody listened are no news.
            self._paused = False
            tuple(self._more())
        message = DiagnosticArray()
        message.header.stamp = Time(nanoseconds=self._node.now()).to_msg()
        message.status = [
            DiagnosticStatus(
                name=f"{self._node.get_name()}: {name}",
                hardware_id=self._node.get_fully_qualified_name(),
                level=level,
                message=text,
                values=[KeyValue(key=key, value=_text(value)) for key, value in figures.items()],
            )
            for name, level, text, figures in (self._loop_status(), *self._more())
        ]
        for publisher in self._publishers:
            publisher.publish(message)
