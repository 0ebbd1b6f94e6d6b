"""A node with a 1 kHz loop in its main thread, and everything else beside it.

The loop waits on its own subscriptions and takes them serialized. Services, parameters, markers
and diagnostics run on an ordinary executor in a second thread. A third does chores: it logs for
the loop and looks at the graph. So none of them can hold a state up.
"""

import contextlib
import dataclasses
import gc
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier
from std_msgs.msg import String

from gems_control.bringup import MOUNTS
from gems_control.bringup.memory import lock_memory, return_free_memory
from gems_control.bringup.priority import (
    feed_the_starved,
    keep_processors_awake,
    share_of_processors,
)
from gems_control.bringup.processes import BAD_INPUT
from gems_control.bringup.setups import files_beside
from gems_control.bringup.transport import without_shared_memory
from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import ARGUMENT_ERRORS
from gems_control.nodes.common.endpoints import Inbox as Inbox
from gems_control.nodes.common.endpoints import Waiter as Waiter
from gems_description.errors import GemsError, InputError
from gems_description.files.document import to_choice, to_flag
from gems_description.files.quantities import to_si
from gems_description.robot_file import RobotFile, adapted_urdf
from gems_description.signals import end_at_once, on_ending, wait_while_held

Result = TypeVar("Result")
_CHORE_PERIOD = 0.1  # s
_GIL_HANDOVER = 5e-5  # s that the loop waits, at most, for another thread's Python code


def _start(work: Callable[..., object], *arguments: object) -> int:
    """Start a thread, and return the system's id of it."""
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    assert thread.native_id
    return thread.native_id


class LoopNode(Node):
    """Subclasses build themselves in `prepare`, then work in `loop` until `closing` is set."""

    def __init__(self, name: str) -> None:
        self._simulated_clock: tuple[Inbox, Callable[[Any], None]] | None = None
        super().__init__(name)
        self.closing = False
        self.preparing = False
        """Whether it is busy building itself. It then holds nothing, and a signal ends it at once."""
        self.looping = False
        self.refusal: GemsError | None = None
        """Set it along with `closing` if the node must not run here, and so not be restarted."""
        self._deferred: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.executor_beside = SingleThreadedExecutor()
        self.executor_beside.add_node(self)
        self.chores: list[Callable[[], None]] = []
        """Short jobs that are done in turn beside the loop, one every `_CHORE_PERIOD`."""
        self._priority = self.number(
            "node.priority", 0, "Real-time priority (FIFO) of the process; 0 for none"
        )
        self._cpus = str(
            self.constant("node.cpus", "", "Processors to run on, such as '2,3'; empty for all")
        )
        self._processors = os.sched_getaffinity(0)
        self._last_chore = time.monotonic()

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

    def robot_file(self) -> RobotFile | None:
        """Declare ``node.robot``, and read that file."""
        path = self.constant("node.robot", "", "Robot file to lay over the published description")
        return RobotFile.read(path) if path else None

    def file_beside_robot(self, kind: str) -> str:
        """After `stands` and `robot_file`: the ``mechanism`` or ``safety`` file beside it, if any."""
        robot, mount = (self.get_parameter(f"node.{key}").value for key in ("robot", "mount"))
        return files_beside(str(robot), to_choice(mount, "node.mount", MOUNTS))[kind]

    def dormant_timer(self, seconds: float, callback: Callable[[], object]) -> Any:
        """A timer beside the loop, on a clock that never pauses. It starts with ``reset()``."""
        timer = self.create_timer(seconds, callback, clock=self._steady)
        timer.cancel()
        return timer

    def every(
        self, seconds: float, callback: Callable[[], object], *, only_while: Callable[[], object]
    ) -> None:
        """Call back beside the loop. While there is no need, that thread is not even woken."""
        wanted = False
        # It cancels itself, as rclpy raises if another thread does so just when it is due.
        timer = self.dormant_timer(seconds, lambda: callback() if wanted else timer.cancel())

        def follow() -> None:
            nonlocal wanted
            if (wanted := bool(only_while())) and timer.is_canceled():
                timer.reset()

        self.chores.append(follow)

    def wait_for(self, what: str, attempt: Callable[[], Result | None]) -> Result:
        """Before the loop starts: serve callbacks until `attempt` gives a result."""
        started = self._steady.now()
        # While it only waits, it can leave the graph in order.
        preparing, self.preparing = self.preparing, False
        while not (result := attempt()) and not self.closing:
            self.executor_beside.spin_once(timeout_sec=0.02)
            while not self._deferred.empty():
                self._deferred.get()()
            if (self._steady.now() - started).nanoseconds > 5e9:
                self.get_logger().info(f"waiting for {what}", throttle_duration_sec=10.0)
        self.preparing = preparing
        if not result or (preparing and self.closing):
            raise KeyboardInterrupt
        return result

    def wait_for_description(
        self, robot: RobotFile | None = None, check: Callable[[], None] = lambda: None
    ) -> str:
        """The published URDF, with a robot file laid over it. `check` may raise to end the wait."""
        inbox = Inbox(self, String, topics.DESCRIPTION, topics.LATCHED)

        def attempt() -> Any:
            check()
            return inbox.take_decoded()

        text = str(self.wait_for(inbox.subscription.topic_name, attempt).data)
        return adapted_urdf(dataclasses.replace(robot, urdf=None), text=text) if robot else text

    def defer(self, job: Callable[[], object]) -> None:
        """From the loop: have a job done beside it, such as logging."""
        self._deferred.put(job)

    def log_error(self, error: BaseException) -> None:
        text = "".join(traceback.format_exception(error)).rstrip()
        self.get_logger().error(text, throttle_duration_sec=5.0)

    def prepare(self) -> None:
        raise NotImplementedError

    def loop(self) -> None:
        raise NotImplementedError

    def _beside(self, work: Callable[[], object]) -> None:
        """Do `work` again and again. A failure in it must not end the loop, which holds the robot."""
        if self._priority:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        while self.looping:
            try:
                work()
            except Exception as error:
                if not self.closing:
                    self.log_error(error)
                    time.sleep(0.01)

    def _do_chores(self) -> None:
        for chore in self.chores or [lambda: None]:
            self._last_chore = time.monotonic()
            due = self._last_chore + _CHORE_PERIOD
            with contextlib.suppress(queue.Empty):
                while True:
                    self._deferred.get(timeout=max(due - time.monotonic(), 0))()
            try:
                chore()
            except Exception as error:  # The others still get their turns.
                if not self.closing:
                    self.log_error(error)

    def _claim_processor(self) -> None:
        """Schedule every thread so far, DDS's among them, as the parameters ask."""
        if not (self._priority or self._cpus):
            return
        threads = [int(name) for name in os.listdir("/proc/self/task")]
        try:
            for thread in threads if self._priority else ():
                os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(int(self._priority)))
        except OSError as error:
            self.get_logger().warning(
                f"running without real-time priority {self._priority:g}: {error.strerror}; "
                "it needs an rtprio limit, and a value from 1 to 99"
            )
        try:
            if self._cpus:
                os.sched_setaffinity(0, {int(cpu) for cpu in self._cpus.strip("[]").split(",")})
        except (OSError, ValueError) as error:
            self.get_logger().warning(f"cannot keep to processors {self._cpus}: {error}")
        own = self._processors = os.sched_getaffinity(0)
        if os.sched_getscheduler(0) == os.SCHED_FIFO:
            own = share_of_processors(self.get_name(), own)
        for thread in threads:
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, own)
        if self._priority and not lock_memory():
            self.get_logger().debug("memory stays unlocked, as the memlock limit is too low")
        if self._priority and not keep_processors_awake():
            self.get_logger().debug("idle processors may sleep, as /dev/cpu_dma_latency is closed")

    def run(self) -> None:
        self.preparing = True
        if self.closing:
            return
        self.prepare()
        self.preparing = False
        gc.collect()
        return_free_memory()
        gc.freeze()  # A full collection over all that was imported would take 100 ms.
        sys.setswitchinterval(_GIL_HANDOVER)
        self._claim_processor()
        self._last_chore = time.monotonic()
        self.looping = True
        works = (self.executor_beside.spin_once, self._do_chores)
        beside = [_start(self._beside, work) for work in works]
        if os.sched_getaffinity(0) != self._processors:
            _start(
                feed_the_starved,
                beside,
                self._processors,
                lambda: time.monotonic() - self._last_chore,
            )
        self.loop()
        if self.refusal:
            raise self.refusal


def run(name: str, make: Callable[[], LoopNode]) -> int:
    """A node's ``main``: bad input gets one line, and a signal an orderly end."""
    node: LoopNode | None = None

    def close() -> None:
        assert node
        if node.preparing and not node.closing:
            # It may compile for a minute, in code that an exception does not get out of.
            os._exit(0)
        node.closing = True

    end_at_once()
    wait_while_held()
    code = 0
    try:
        if "fastrtps" in get_rmw_implementation_identifier():
            os.environ.update(without_shared_memory(os.environ))
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make()
        on_ending(close)
        node.run()
    except KeyboardInterrupt:
        pass
    except (GemsError, *ARGUMENT_ERRORS) as error:
        print(f"{name}: {' '.join(str(error).split())}", file=sys.stderr)
        # Bad input ends the whole system. Once a robot is being held, this node is restarted instead.
        code = 1 if node and node.looping and not node.refusal else BAD_INPUT
    except Exception:
        sys.excepthook(*sys.exc_info())
        code = 1
    # The other thread may be inside rclpy, which does not survive being torn down under it.
    if node:
        node.closing, node.looping = True, False
        node.executor_beside.shutdown(timeout_sec=0.5)
        node.destroy_node()
    rclpy.try_shutdown()
    sys.stdout.flush()
    os._exit(code)
