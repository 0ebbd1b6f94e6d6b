"""Compiling the kernels once before the nodes start, so that each node need not."""

import fcntl
import subprocess
import sys

from gems_control.bringup.processes import die_with_parent
from gems_control.kernels.cache import marker


def compile_once(mount: str) -> None:
    """Fill the cache with what that mount needs, unless that has been done.

    If it fails, the nodes compile for themselves, and report whatever is wrong.
    """
    done = marker(mount)
    if done is None or done.exists():
        return
    with (done.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another start may be compiling.
        if not done.exists():
            # In a process of its own, which takes the compiler's memory with it.
            command = [sys.executable, "-m", "gems_control.warm_up", "--mount", mount]
            subprocess.run(
                command,
                stderr=subprocess.STDOUT,  # A launch file holds its planner's stderr back.
                start_new_session=True,
                preexec_fn=die_with_parent(),
            )
