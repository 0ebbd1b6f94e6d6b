"""What the gate watches in the ROS graph: the order of joints, its cover, and its rivals."""

import time
from collections import deque
from typing import Any

from rcl_interfaces.srv import GetParameters
from std_msgs.msg import String

from gems_control.nodes import topics
from gems_control.nodes.common.loop import Inbox, LoopNode
from gems_description.errors import InputError

_RETRY = 1.0  # s
_COVER_TIMEOUT = 1.0  # s
_LEASE = 20.0  # s for which a killed publisher stays in the graph, at most


class CommandOrder:
    """The ``joints`` parameter of the effort controller. `poll` asks for it again."""

    def __init__(self, node: LoopNode, actuated: list[str], controller: str) -> None:
        self._controller = controller
        self._client = node.create_client(GetParameters, f"{controller}/get_parameters")
        self._future: Any = None
        self._asked = -_RETRY
        self._latest: list[str] = []
        self.names = node.wait_for(f"the 'joints' parameter of {controller}", self.poll)
        if sorted(self.names) != sorted(actuated):
            missing = set(actuated) - set(self.names)
            extra = set(self.names) - set(actuated)
            raise InputError(
                f"{controller}: 'joints' must name each actuated joint once; "
                f"missing: {', '.join(sorted(missing)) or 'none'}; unknown: {', '.join(sorted(extra)) or 'none'}"
            )

    def poll(self) -> list[str]:
        if self._future and self._future.done():
            values = self._future.result().values
            self._latest = list(values[0].string_array_value) if values else []
            self._future = None
        if time.monotonic() - self._asked > _RETRY and self._client.service_is_ready():
            if self._future:
                self._client.remove_pending_request(self._future)
            self._future = self._client.call_async(GetParameters.Request(names=["joints"]))
            self._asked = time.monotonic()
        return self._latest

    @property
    def fault(self) -> str | None:
        # A changed parameter may or may not be in force, so neither order can be trusted.
        if self._latest not in ([], self.names):
            return f"{self._controller} changed its 'joints' parameter; restart the gate"
        return None


class Cover:
    """The word of `handover` on whether it could give the joints to a controller that holds them."""

    def __init__(self, node: LoopNode) -> None:
        self._inbox = Inbox(node, String, topics.COVER)
        self._heard = -_COVER_TIMEOUT
        self._objection = ""

    def fault(self) -> str | None:
        if message := self._inbox.take_decoded():
            self._heard = time.monotonic()
            self._objection = message.data
        silent = time.monotonic() - self._heard > _COVER_TIMEOUT
        cause = "the handover node is silent" if silent else self._objection
        return f"nothing would hold the robot if the gate died: {cause}" if cause else None


class Rivals:
    """Finds a second publisher of requests or of commands."""

    def __init__(self, node: LoopNode, controller: str) -> None:
        self._commands = topics.commands_of(controller)
        self._node = node
        self._silent: set[bytes] = set()
        self._last_number = 0
        self._surveyed_number = 0
        self._numbered = True
        self._silent_since = 0.0
        self._replaced = False
        self._silence_noticed = False
        self._reversals: deque[float] = deque(maxlen=3)

    def note_request(self, metadata: Any) -> None:
        """In the loop. One publisher numbers its messages upward; two interleave.

        Cyclone DDS gives no numbers, so there a late controller cannot be told from a new one.
        """
        number = metadata.get("publication_sequence_number")
        self._numbered = bool(number)
        if not number:
            number = self._last_number + 1
        elif number <= self._last_number:
            self._replaced = True
            self._reversals.append(time.monotonic())
        elif self._silent and not self._replaced:
            self._silent = set()  # The same one again, so it was only late.
        self._last_number = number

    def of_commands(self) -> str | None:
        rival = self._node.count_publishers(self._node.resolve_topic_name(self._commands)) > 1
        return f"a second publisher on {self._commands}" if rival else None

    def of_requests(self, controller_alive: bool) -> str | None:
        node = self._node
        topic = node.resolve_topic_name(topics.REQUESTS)
        answering = controller_alive and self._last_number != self._surveyed_number
        self._surveyed_number = self._last_number
        self._silence_noticed |= not controller_alive
        if self._silent and self._replaced and not self._silence_noticed:
            # A simulation that waits or is paused lets a successor start before a request is overdue.
            self._silence_noticed = True
            return "request: stale, and its controller has restarted"
        if not self._numbered and time.monotonic() - self._silent_since > _LEASE:
            self._silent = set()
        if not answering and (self._replaced or not self._silent or not self._numbered):
            # A killed publisher must not bar its successor.
            self._silent_since = time.monotonic()
            self._silent = self._publishers(topic)
            self._replaced = False
            self._silence_noticed = not controller_alive
        elif node.count_publishers(topic) > 1 and len(self._publishers(topic) - self._silent) > 1:
            return f"a second publisher on {topics.REQUESTS}"
        if len(self._reversals) == 3 and time.monotonic() - self._reversals[0] < 1.0:
            return f"a second publisher on {topics.REQUESTS}"
        return None

    def _publishers(self, topic: str) -> set[bytes]:
        return {bytes(info.endpoint_gid) for info in self._node.get_publishers_info_by_topic(topic)}
