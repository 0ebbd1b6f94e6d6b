"""Real-time priority and processors of their own for the nodes, where permitted."""

import os
import struct
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

USUAL_PRIORITY = 45
"""Just under that of ros2_control's manager, which is 50."""

HOW_TO_PERMIT = (
    "real-time priority is not permitted, so other programs can delay the control loop. To permit "
    "it, put '<user> - rtprio 98' and '<user> - memlock unlimited' in /etc/security/limits.conf "
    "and log in again; for a container, pass --ulimit rtprio=98 --ulimit memlock=-1"
)

_SERVED_FIRST = ("safety", "vmc", "simulator")
_STARVED_AFTER = 0.5  # s
_ROAMING = 60.0  # s for which starved threads may run anywhere
_WAKE_LATENCY = "/dev/cpu_dma_latency"


def usual_priority(lockstep: bool) -> int:
    """In lockstep nothing can be late, and the nodes would only starve all else on the host."""
    return 0 if lockstep else USUAL_PRIORITY


def is_permitted(priority: int) -> bool:
    """Whether a thread of this process can take that priority."""
    with ThreadPoolExecutor(1) as trial:
        attempt = trial.submit(os.sched_setscheduler, 0, os.SCHED_FIFO, os.sched_param(priority))
        return attempt.exception() is None


def share_of_processors(node: str, allowed: set[int]) -> set[int]:
    """The processors that a node with real-time priority keeps to.

    Threads of equal priority do not preempt each other, and a scheduler may queue them on one
    processor while another is idle. So the processors are dealt out, and where there are only
    two, the simulator shares vmc's.
    """
    if node not in _SERVED_FIRST:
        return allowed
    shares = min(len(allowed), len(_SERVED_FIRST))
    turn = min(_SERVED_FIRST.index(node), shares - 1)
    return set(sorted(allowed, reverse=True)[turn::shares])


def feed_the_starved(
    threads: Collection[int], anywhere: set[int], idle_for: Callable[[], float]
) -> None:
    """For ever, from a thread with the loop's priority: let `threads` roam if they get no time.

    Otherwise they keep to the loop's processors. On another one, another node's loop would
    preempt a thread that holds Python's lock, and this node's loop would wait for that.
    """
    own = os.sched_getaffinity(0)
    while True:
        time.sleep(_STARVED_AFTER)
        if idle_for() > _STARVED_AFTER:
            for processors, seconds in ((anywhere, _ROAMING), (own, 0.0)):
                for thread in threads:
                    os.sched_setaffinity(thread, processors)
                time.sleep(seconds)


def keep_processors_awake() -> bool:
    """Until this process ends, keep idle processors from sleeping. Says whether that was permitted.

    Waking one can take longer than a whole period, above all on a virtual machine.
    """
    try:
        # Linux heeds the request for as long as the file stays open.
        os.write(os.open(_WAKE_LATENCY, os.O_WRONLY), struct.pack("i", 0))
    except OSError:
        return False
    return True
