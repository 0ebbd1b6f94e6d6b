"""Subscriptions and services that their owner serves itself. All private rclpy access is here."""

import functools
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message

from gems_control.nodes import topics
from gems_control.serialization.cdr import is_plain
from gems_description.errors import InputError

ARGUMENT_ERRORS = (
    rclpy_implementation.RCLInvalidROSArgsError,
    rclpy_implementation.UnknownROSArgsError,
)


def parameter_overrides(node: Node) -> dict[str, Any]:
    """The values that a node was started with, declared or not, by name."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


class _NeverExecuted(CallbackGroup):
    """Keeps an entity out of the executor's hands."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        """Nothing ever began."""


def plain(data: bytes, kind: Any) -> bytes:
    """A serialized message in the encoding that `cdr` reads, through the normal decoder if need be."""
    try:
        return data if is_plain(data) else bytes(serialize_message(deserialize_message(data, kind)))
    except Exception as error:  # rclpy's error types differ between releases.
        raise InputError(f"the message cannot be decoded: {error}") from None


class Inbox:
    """A subscription that its owner empties itself."""

    def __init__(self, node: Node, kind: Any, topic: str, qos: Any = topics.NEWEST) -> None:
        self.kind = kind
        self.subscription = Node.create_subscription(
            node, kind, topic, lambda _: None, qos, callback_group=_NeverExecuted()
        )
        self.take = functools.partial(self.subscription.handle.take_message, kind, True)
        """The next message's bytes and its metadata, or None."""

    def take_decoded(self) -> Any:
        taken = self.subscription.handle.take_message(self.kind, False)
        return taken and taken[0]

    def take_plain(self) -> bytes | None:
        """The next message's bytes, in the encoding that `cdr` reads."""
        taken = self.take()
        return taken and self.recode(taken[0])

    def recode(self, data: bytes) -> bytes:
        return plain(data, self.kind)


class PolledService:
    """A service that its owner answers itself, so that no other callback can hold it up."""

    def __init__(self, node: Node, kind: Any, name: str, answer: Callable[[Any], Any]) -> None:
        self._answer = answer
        self._service = node.create_service(kind, name, None, callback_group=_NeverExecuted())
        self._take = functools.partial(self._service.handle.service_take_request, kind.Request)

    def serve(self) -> bool:
        """Answer a request, and say whether one was waiting."""
        request, header = self._take()
        if request is not None:
            self._service.send_response(self._answer(request), header)
        return request is not None


class Waiter:
    """Sleeps until one of some inboxes has a message."""

    def __init__(self, node: Node, *inboxes: Inbox) -> None:
        self._handles = [inbox.subscription.handle for inbox in inboxes]
        self._set = rclpy_implementation.WaitSet(len(inboxes), 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, seconds: float) -> None:
        self._set.clear_entities()
        for handle in self._handles:
            self._set.add_subscription(handle)
        self._set.wait(max(int(seconds * 1e9), 0))
