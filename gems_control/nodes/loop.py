"""A node with a 1 kHz loop in its main thread, and everything else in a second one.

The loop waits on its own subscriptions and takes them serialized. Services, parameters, markers
and diagnostics run on an ordinary executor beside it, so none of them can hold a state up.
"""

import functools
import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier
from std_msgs.msg import String

from gems_control.bringup import MOUNTS
from gems_control.bringup.processes import BAD_INPUT
from gems_control.bringup.transport import without_shared_memory
from gems_control.nodes import topics
from gems_control.serialization.cdr import is_plain
from gems_description.errors import GemsError, InputError
from gems_description.files.document import to_choice, to_flag
from gems_description.files.quantities import to_si

Result = TypeVar("Result")
_CHORE_PERIOD = 0.1  # s
_GIL_HANDOVER = 5e-5  # s that the loop waits, at most, for the other thread's Python code


class _NeverExecuted(CallbackGroup):
    """Keeps a subscription out of the executor's hands."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        """Nothing ever began."""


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
        return taken and (taken[0] if is_plain(taken[0]) else self.recode(taken[0]))

    def recode(self, data: bytes) -> bytes:
        """A message in this machine's encoding, through the normal decoder."""
        try:
            return bytes(serialize_message(deserialize_message(data, self.kind)))
        except Exception as error:  # rclpy's error types differ between releases.
            raise InputError(f"the message cannot be decoded: {error}") from None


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


class LoopNode(Node):
    """Subclasses build themselves in `prepare`, then work in `loop` until `closing` is set."""

    def __init__(self, name: str) -> None:
        self._simulated_clock: tuple[Inbox, Callable[[Any], None]] | None = None
        super().__init__(name)
        self.closing = False
        self.failure: BaseException | None = None
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.executor_beside = SingleThreadedExecutor()
        self.executor_beside.add_node(self)
        self.chores: list[Callable[[], None]] = []
        """Short jobs that the loop does in turn, one every `_CHORE_PERIOD`."""
        self._chore_due, self._next_chore = 0.0, 0
        self._priority = self.number(
            "node.priority", 0, "Real-time priority (FIFO) of the process; 0 for none"
        )
        self._cpus = str(
            self.constant("node.cpus", "", "Processors to run on, such as '2,3'; empty for all")
        )

    def create_subscription(
        self, kind: Any, topic: str, callback: Any, *more: Any, **named: Any
    ) -> Any:
        # With use_sim_time, rclpy would decode /clock 1000 times a second. Read it on demand.
        if topic == "/clock":
            self._simulated_clock = Inbox(self, kind, topic), callback
            return self._simulated_clock[0].subscription
        return super().create_subscription(kind, topic, callback, *more, **named)

    def now(self) -> int:
        """ROS time in nanoseconds, simulated if ``use_sim_time`` is set."""
        if self._simulated_clock and (message := self._simulated_clock[0].take_decoded()):
            self._simulated_clock[1](message)
        return int(self.get_clock().now().nanoseconds)

    def constant(self, name: str, default: Any, description: str) -> Any:
        """Declare a parameter that is fixed at start, and return its value."""
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        return self.declare_parameter(name, default, descriptor).value

    def number(self, name: str, default: float, description: str, unit: str = "") -> float:
        try:
            return to_si(self.constant(name, default, description), unit)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def flag(self, name: str, description: str) -> bool:
        try:
            return to_flag(self.constant(name, False, description))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def stands(self) -> bool:
        """Declare ``node.mount``, and say whether the robot is on its feet."""
        return (
            to_choice(
                self.constant("node.mount", "gantry", "gantry or floor"), "node.mount", MOUNTS
            )
            == "floor"
        )

    def dormant_timer(self, seconds: float, callback: Callable[[], object]) -> Any:
        """A timer beside the loop, on a clock that never pauses. It starts with ``reset()``."""
        timer = self.create_timer(seconds, callback, clock=self._steady)
        timer.cancel()
        return timer

    def every(
        self, seconds: float, callback: Callable[[], object], *, only_while: Callable[[], object]
    ) -> None:
        """Call back beside the loop. While there is no need, that thread is not even woken."""
        timer = self.dormant_timer(seconds, callback)

        def follow() -> None:
            if not only_while():
                timer.cancel()
            elif timer.is_canceled():
                timer.reset()

        self.chores.append(follow)

    def wait_for(self, what: str, attempt: Callable[[], Result | None]) -> Result:
        """Before the loop starts: serve callbacks until `attempt` gives a result."""
        started = self._steady.now()
        while not (result := attempt()):
            if self.closing:
                raise KeyboardInterrupt
            self.executor_beside.spin_once(timeout_sec=0.02)
            if (self._steady.now() - started).nanoseconds > 5e9:
                self.get_logger().info(f"waiting for {what}", throttle_duration_sec=10.0)
        return result

    def wait_for_description(self) -> str:
        inbox = Inbox(self, String, topics.DESCRIPTION, topics.LATCHED)
        return str(self.wait_for(inbox.subscription.topic_name, inbox.take_decoded).data)

    def in_loop(self, function: Callable[[], Result]) -> Result:
        """From beside the loop: run a short `function` between two of its steps."""
        future: Future[Result] = Future()
        self._calls.append((function, future))
        return future.result()

    def tend(self) -> None:
        """In the loop, after an answer: do a chore if one is due, and what `in_loop` asked for."""
        if (now := time.perf_counter()) > self._chore_due and self.chores:
            self._chore_due, self._next_chore = (
                now + _CHORE_PERIOD,
                (self._next_chore + 1) % len(self.chores),
            )
            self.chores[self._next_chore]()
        while self._calls:
            function, future = self._calls.popleft()
            try:
                future.set_result(function())
            except GemsError as error:
                future.set_exception(error)

    def prepare(self) -> None:
        raise NotImplementedError

    def loop(self) -> None:
        raise NotImplementedError

    def _spin_beside(self) -> None:
        try:
            if self._priority:
                os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
            self.executor_beside.spin()
        except BaseException as error:
            # Without its services a node must not run on as if all were well.
            self.failure, self.closing = error, True

    def _claim_processor(self) -> None:
        """Schedule every thread so far, DDS's among them, as the parameters ask."""
        threads = (
            [int(name) for name in os.listdir("/proc/self/task")]
            if self._priority or self._cpus
            else []
        )
        try:
            for thread in threads if self._cpus else ():
                os.sched_setaffinity(
                    thread, {int(cpu) for cpu in self._cpus.strip("[]").split(",")}
                )
        except (OSError, ValueError) as error:
            self.get_logger().warning(f"cannot keep to processors {self._cpus}: {error}")
        try:
            for thread in threads if self._priority else ():
                os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(int(self._priority)))
        except OSError as error:
            self.get_logger().warning(
                f"running without real-time priority {self._priority:g}: {error.strerror}; "
                "it needs an rtprio limit, and a value from 1 to 99"
            )

    def run(self) -> None:
        self.prepare()
        gc.collect()
        gc.freeze()  # A full collection over all that was imported would take 100 ms.
        sys.setswitchinterval(_GIL_HANDOVER)
        self._claim_processor()
        threading.Thread(target=self._spin_beside, daemon=True).start()
        self.loop()
        if self.failure:
            raise self.failure


def run(name: str, make: Callable[[], LoopNode]) -> int:
    """A node's ``main``: bad input gets one line, and a signal an orderly end."""
    node: LoopNode | None = None

    def close(*_: Any) -> None:
        if node is None:
            raise KeyboardInterrupt
        node.closing = True

    signal.signal(signal.SIGINT, close)
    signal.signal(signal.SIGTERM, close)
    code = 0
    try:
        if "fastrtps" in get_rmw_implementation_identifier():
            os.environ.update(without_shared_memory(os.environ))
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make()
        node.run()
    except KeyboardInterrupt:
        pass
    except (
        GemsError,
        rclpy_implementation.RCLInvalidROSArgsError,
        rclpy_implementation.UnknownROSArgsError,
    ) as error:
        print(f"{name}: {' '.join(str(error).split())}", file=sys.stderr)
        code = BAD_INPUT
    except Exception:
        sys.excepthook(*sys.exc_info())
        code = 1
    # The other thread may be inside rclpy, which does not survive being torn down under it.
    if node:
        node.executor_beside.shutdown(timeout_sec=0.5)
        node.destroy_node()
    rclpy.try_shutdown()
    sys.stdout.flush()
    os._exit(code)
