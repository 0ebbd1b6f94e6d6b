"""The order in which a launch ends. ROS's launch signals all processes at once.

The gate needs its plant in order to bring the robot to rest. So this file is put before both
commands, as ``ending.py first|last LOCK COMMAND...``. It needs only the standard library.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import time
from typing import NoReturn

PATIENCE = 6.0  # s that the last wait for the first
_PR_SET_PDEATHSIG = 1
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def _become(lock: int, command: list[str]) -> NoReturn:
    """The command keeps the lock until it ends, however it ends."""
    fcntl.flock(lock, fcntl.LOCK_SH)
    os.set_inheritable(lock, True)
    os.execvp(command[0], command)


def _outlast(lock: int, command: list[str]) -> int:
    """Run the command, and pass each signal on only once the lock is free."""
    prctl = ctypes.CDLL(None).prctl
    # Its own session keeps a terminal's Ctrl-C from it.
    child = subprocess.Popen(
        command, start_new_session=True, preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    )

    def pass_on(number: int, _: object) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        fcntl.flock(lock, fcntl.LOCK_UN)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    for number in _SIGNALS:
        signal.signal(number, pass_on)
    code = child.wait()
    for number in _SIGNALS:  # Python restores the defaults as it exits.
        signal.signal(number, signal.SIG_IGN)
    return code


def main() -> int:
    order, path, *command = sys.argv[1:]
    lock = os.open(path, os.O_RDWR | os.O_CREAT)
    return _outlast(lock, command) if order == "last" else _become(lock, command)


if __name__ == "__main__":
    sys.exit(main())
