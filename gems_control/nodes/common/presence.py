"""How vmc knows that the sender of a motion is still there.

A sender signs its messages with a name, and keeps a publisher on ``vmc/sender/<name>``. DDS asserts
that publisher's liveliness from a thread of its own. So a script that is busy still counts as there,
and one that is killed, suspended or cut off does not.
"""

import copy
import itertools
import re
import uuid
from collections import Counter
from collections.abc import Callable
from typing import Any

from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
from rclpy.node import Node
from std_msgs.msg import Empty

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode

SENDER = "sender"
"""The name under which a request to set parameters gives its sender."""

_NAME = re.compile(r"[a-z][a-z0-9]{0,63}")
_SIGNATURE = re.compile(rf" ?\b{SENDER}=({_NAME.pattern})$")
_LOOK = 0.05  # s
# Looks are counted instead of seconds, so that a stall of vmc's host is not taken for the sender's.
_MOST_MISSED = 8


def split_signature(frame_id: str) -> tuple[str, str]:
    """A header's frame, and the name of its sender or nothing."""
    found = _SIGNATURE.search(frame_id)
    return (frame_id[: found.start()], found[1]) if found else (frame_id, "")


def is_sender(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


class Presence:
    """A sender's side. It is there until `close`, or until its process ends."""

    def __init__(self, node: Node) -> None:
        self.name = f"s{uuid.uuid4().hex}"
        self._node = node
        self._publisher = node.create_publisher(Empty, topics.SENDERS + self.name, topics.LIVELY)

    def sign(self, message: Any) -> None:
        frame, _ = split_signature(message.header.frame_id)
        message.header.frame_id = f"{frame} {SENDER}={self.name}".lstrip()

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)


class _Listener:
    """One subscription to a sender's liveliness.

    Fast DDS reports only changes, of one state for each publisher and lease, and that state outlasts
    a subscription. So each listener needs a `number` of its own, which makes its lease unique.
    """

    def __init__(self, node: Node, name: str, number: int) -> None:
        self._alive: bool | None = False
        self._heard = False
        qos = copy.copy(topics.LIVELY)
        lease = qos.liveliness_lease_duration.nanoseconds + 1000 * number
        qos.liveliness_lease_duration = Duration(nanoseconds=lease)
        arguments = (Empty, topics.SENDERS + name, lambda _: None, qos)
        try:
            events = SubscriptionEventCallbacks(liveliness=self._note)
            self.subscription = node.create_subscription(*arguments, event_callbacks=events)
        except UnsupportedEventTypeError:  # Such a middleware only tells whether it is connected.
            self._alive = None
            self.subscription = node.create_subscription(*arguments)

    def _note(self, event: Any) -> None:
        self._alive = event.alive_count > 0
        self._heard |= self._alive

    def look(self) -> bool:
        """Whether the sender has been there since the last look."""
        if self._alive is None:
            return bool(self.subscription.get_publisher_count())
        heard, self._heard = self._heard, False
        return heard or self._alive


class PresenceWatch:
    """vmc's side. It tells `gone` the name of each watched sender that goes."""

    def __init__(self, node: LoopNode, gone: Callable[[str], None]) -> None:
        self._node = node
        self._gone = gone
        self._listeners: dict[str, _Listener] = {}
        self._missed: Counter[str] = Counter()
        self._numbers = itertools.count()
        self._timer = node.dormant_timer(_LOOK, self._look)

    def add(self, name: str) -> None:
        if name and name not in self._listeners:
            self._listen(name)
            if self._timer.is_canceled():
                self._timer.reset()

    def _listen(self, name: str) -> None:
        self._listeners[name] = _Listener(self._node, name, next(self._numbers))

    def _look(self) -> None:
        for name, listener in list(self._listeners.items()):
            self._missed[name] = 0 if listener.look() else self._missed[name] + 1
            if self._missed[name] == _MOST_MISSED // 2:
                # A report can be lost, as when it comes while its subscription is being made.
                self._node.destroy_subscription(listener.subscription)
                self._listen(name)
            elif self._missed[name] > _MOST_MISSED:
                self._gone(name)
                self._node.destroy_subscription(listener.subscription)
                del self._listeners[name], self._missed[name]
        if not self._listeners:
            self._timer.cancel()
