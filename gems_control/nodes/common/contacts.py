"""Contact wrenches: the gate's estimates going out, and measurements coming in to vmc."""

import functools
from typing import Any

from geometry_msgs.msg import WrenchStamped

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.contacts import ContactWrenches, Touch
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.gating import GateCycle
from gems_control.runtime.goals import send_force
from gems_control.runtime.values import FEEDBACK_PERIOD
from gems_control.serialization.cdr import DoublesWriter
from gems_description.errors import InputError


class ContactTopics:
    """Publishes ``safety/contact/<point>``, beside the loop and only while someone listens."""

    def __init__(self, node: LoopNode, cycle: GateCycle) -> None:
        self._cycle = cycle
        self._wrenches = ContactWrenches(cycle.gate.limits)
        self._writer = DoublesWriter(self._wrenches.frame, 6)
        self._publishers = {
            name: node.create_publisher(WrenchStamped, topics.CONTACTS + name, 10)
            for name in self._wrenches.points
            if topics.is_name(name)
        }
        self._stamp = -1
        node.every(FEEDBACK_PERIOD, self._publish, only_while=self._wanted)

    def _wanted(self) -> list[str]:
        return [name for name, out in self._publishers.items() if out.get_subscription_count()]

    def _publish(self) -> None:
        touch = self._cycle.commands.call(lambda: Touch.of(self._cycle.gate))
        if touch is None or touch.stamp == self._stamp:
            return
        self._stamp = touch.stamp
        for name in self._wanted():
            self._writer.data[:] = self._wrenches.at(name, touch)
            self._publishers[name].publish(self._writer.serialize(touch.stamp))


class ForceTopics:
    """Subscribes for each `ForceRegulator` of the running mechanism."""

    def __init__(self, node: LoopNode, cycle: ControlCycle) -> None:
        self._node = node
        self._cycle = cycle
        structure = cycle.live.mechanism.structure
        self._subscriptions = {}
        for name in cycle.live.controller.force_loops:
            point = structure.get(f"components.{name}.point")
            topic = topics.CONTACTS + point if point else structure[f"components.{name}.sensor"]
            receive = functools.partial(self._receive, name)
            self._subscriptions[name] = node.create_subscription(
                WrenchStamped, topic, receive, topics.NEWEST
            )

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def unheard(self) -> list[str]:
        """The topics that nobody publishes."""
        subscriptions = self._subscriptions.values()
        return [each.topic_name for each in subscriptions if not each.get_publisher_count()]

    def _receive(self, name: str, message: Any) -> None:
        force = [getattr(message.wrench.force, axis) for axis in "xyz"]
        try:
            if not (frame := message.header.frame_id.lstrip("/")):
                raise InputError("its frame_id must name a link")
            send_force(self._cycle, name, frame, force)
        except InputError as error:
            self._node.get_logger().error(
                f"ignored a wrench for {name}: {error}", throttle_duration_sec=1.0
            )
