"""What vmc tells of its coordinates, beside the loop: values, setpoints, and the fate of goals."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from gems_control.nodes import topics
from gems_control.nodes.common.diagnostics import OK, WARN
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.goals import streamed_goals
from gems_control.runtime.messages import value_message
from gems_control.runtime.progress import GoalStatus, Progress
from gems_control.runtime.steering import GAIT
from gems_control.runtime.values import (
    FEEDBACK_PERIOD,
    Quantity,
    Values,
    has_setpoint,
    quantity_of,
)
from gems_control.vmc.parts import Part
from gems_description.model import Array

TYPES = {
    Quantity.POINT: PoseStamped,
    Quantity.ORIENTATION: PoseStamped,
    Quantity.JOINTS: JointState,
    Quantity.NUMBERS: Float64MultiArray,
}


class ValueTopics:
    """Publishes each coordinate's value and setpoint, while someone listens to it."""

    def __init__(self, node: LoopNode, cycle: ControlCycle) -> None:
        self._node = node
        self._cycle = cycle
        self._outputs: list[tuple[Any, Part, Callable[[Values, Part], Array]]] = []
        self._stamp = -1
        node.every(FEEDBACK_PERIOD, self._publish, only_while=self._wanted)

    def expose(self) -> None:
        """Offer the topics of the mechanism that runs now."""
        old = self._outputs
        self._outputs = []
        for publisher, _, _ in old:
            self._node.destroy_publisher(publisher)
        for part in self._cycle.live.mechanism.coordinates.values():
            readers = {topics.VALUES: Values.value}
            if has_setpoint(part):
                readers[topics.SETPOINTS] = Values.setpoint
            for prefix, read in readers.items():
                kind = TYPES[quantity_of(part)]
                publisher = self._node.create_publisher(kind, prefix + part.name, 10)
                self._outputs.append((publisher, part, read))

    def _wanted(self) -> list[tuple[Any, Part, Callable[[Values, Part], Array]]]:
        return [output for output in self._outputs if output[0].get_subscription_count()]

    def _publish(self) -> None:
        values = self._cycle.commands.call(lambda: Values.of(self._cycle))
        if values is None or values.stamp == self._stamp:
            return
        self._stamp = values.stamp
        for publisher, part, read in self._wanted():
            publisher.publish(
                value_message(part, values.mechanism, values.stamp, read(values, part))
            )


def status_of(message: Any) -> GoalStatus:
    """What a message on ``vmc/status/<coordinate>`` says."""
    values = {pair.key: pair.value for pair in message.values}
    return GoalStatus(int(values["number"]), int(values["stamp"]), message.message, values["cause"])


class StatusTopics:
    """Keeps ``vmc/status/<coordinate>`` up to date. These outlast a change of mechanism.

    Attributes:
        progress: Call `watch` after using it directly.
        on_motion: Called with the sender, or nothing, and the coordinates of each message that is taken.
    """

    def __init__(self, node: LoopNode, cycle: ControlCycle) -> None:
        self.progress = Progress(cycle)
        self.on_motion: Callable[[str, list[str]], None] = lambda sender, coordinates: None
        self._node = node
        self._cycle = cycle
        self._publishers: dict[str, Any] = {}
        self._shown: dict[str, GoalStatus] = {}
        self._timer = node.dormant_timer(FEEDBACK_PERIOD, self._update)

    def expose(self) -> None:
        """Offer the topics of the mechanism that runs now."""
        mechanism = self._cycle.live.mechanism
        names = [part.name for part in (*streamed_goals(mechanism), *mechanism.tracked())]
        for name in [*names, GAIT] if mechanism.walks else names:
            if name not in self._publishers:
                self._publishers[name] = self._node.create_publisher(
                    DiagnosticStatus, topics.STATUS + name, topics.LATCHED
                )
        self.watch()

    @contextlib.contextmanager
    def receiving(self, coordinate: str, stamp: int, sender: str) -> Iterator[list[Part]]:
        """`Progress.receiving`, published."""
        try:
            with self.progress.receiving(coordinate, stamp) as moved:
                yield moved
            self.on_motion(sender, [part.name for part in moved] or [coordinate])
        finally:
            self.watch()

    def watch(self) -> None:
        """Publish what has changed, and keep looking for as long as anything moves."""
        for name, publisher in self._publishers.items():
            status = self.progress.statuses.get(name, GoalStatus())
            if status != self._shown.get(name):
                self._shown[name] = status
                keys = ("number", "stamp", "cause")
                values = [KeyValue(key=key, value=str(getattr(status, key))) for key in keys]
                level = WARN if status.cause else OK
                publisher.publish(
                    DiagnosticStatus(level=level, name=name, message=status.state, values=values)
                )
        if not self.progress.busy:
            self._timer.cancel()
        elif self._timer.is_canceled():
            self._timer.reset()

    def _update(self) -> None:
        self.progress.update()
        self.watch()
