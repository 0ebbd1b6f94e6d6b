"""What the nodes say about themselves on ``diagnostics``."""

import time
from collections.abc import Callable, Iterable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.time import Time

from gems_control.nodes import topics
from gems_control.nodes.loop import LoopNode

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Status = tuple[str, bytes, str, Mapping[str, float]]
"""Name, level, message and figures."""

_DEADLINE = 0.001  # s
_PERIOD = 0.5  # s


class Diagnostics:
    """Publishes the loop's timing, and whatever `more` gives, twice a second."""

    def __init__(self, node: LoopNode, more: Callable[[], Iterable[Status]] = tuple) -> None:
        self._node, self._more = node, more
        self._publisher = node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._count = self._overruns = 0
        self._total = self._longest = 0.0
        self._before = (time.monotonic(), 0, 0.0, 0)
        node.every(_PERIOD, self._publish, only_while=self._publisher.get_subscription_count)

    def note(self, latency: float) -> None:
        """From the loop: the seconds from taking a state to answering it."""
        self._count += 1
        self._total += latency
        if latency > self._longest:
            self._longest = latency
        if latency > _DEADLINE:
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
        }
        self._before, self._longest = now, 0.0
        if not count:
            return "loop", WARN, "no joint states", figures
        return (
            ("loop", WARN, "overruns", figures)
            if late > 0.01 * count
            else ("loop", OK, "on time", figures)
        )

    def _publish(self) -> None:
        message = DiagnosticArray()
        message.header.stamp = Time(nanoseconds=self._node.now()).to_msg()
        message.status = [
            DiagnosticStatus(
                name=f"{self._node.get_name()}: {name}",
                hardware_id=self._node.get_fully_qualified_name(),
                level=level,
                message=text,
                values=[KeyValue(key=key, value=f"{value:.6g}") for key, value in figures.items()],
            )
            for name, level, text, figures in (self._loop_status(), *self._more())
        ]
        self._publisher.publish(message)
