"""Real-time priority and locked memory, where the host permits them."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor

USUAL_PRIORITY = 45
"""Just under that of ros2_control's manager, which is 50."""

HOW_TO_PERMIT = (
    "real-time priority is not permitted, so other programs can delay the control loop. To permit "
    "it, put '<user> - rtprio 98' and '<user> - memlock unlimited' in /etc/security/limits.conf "
    "and log in again; for a container, pass --ulimit rtprio=98 --ulimit memlock=-1"
)

_MCL_CURRENT = 1
_MCL_ONFAULT = 4


def usual_priority(lockstep: bool) -> int:
    """In lockstep nothing can be late, and the nodes would only starve all else on the host."""
    return 0 if lockstep else USUAL_PRIORITY


def is_permitted(priority: int) -> bool:
    """Whether a thread of this process can take that priority."""
    with ThreadPoolExecutor(1) as trial:
        attempt = trial.submit(os.sched_setscheduler, 0, os.SCHED_FIFO, os.sched_param(priority))
        return attempt.exception() is None


def lock_memory() -> bool:
    """Keep what this process has mapped from being paged out, and say whether that was permitted.

    Later mappings are left free, since past the user's limit they would fail.
    """
    return bool(ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_ONFAULT) == 0)
