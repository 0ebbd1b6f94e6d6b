"""Ending a process quietly, whatever it is doing when the signal comes.

An exception from a signal handler lands anywhere. A destructor or a callback from C prints it and
carries on, and a library that is being imported may turn it into an error of its own.
"""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

INTERRUPTED = 130
HELD = "GEMS_HELD"
"""The variable that makes `wait_while_held` wait."""
_RETRY = 0.01  # s between two tries to raise a swallowed interrupt again


def on_ending(handle: Callable[[], object]) -> None:
    """Call `handle` on SIGINT and SIGTERM. It must not raise."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: handle())


def end_at_once(code: int = 0) -> None:
    """From now on SIGINT and SIGTERM end the process on the spot. For one that holds nothing yet."""
    on_ending(lambda: os._exit(code))


def wait_while_held() -> None:
    """A node may be started early, to do its imports. It goes on when its standard input is closed."""
    if os.environ.pop(HELD, ""):
        sys.stdin.read()


class Interrupts:
    """Makes a signal raise `KeyboardInterrupt`, for a process that has things to put in order.

    It raises once only, so that a second Ctrl-C cannot cut that short, unless it was swallowed.
    """

    def __init__(self) -> None:
        self.came = False
        self._owed = False
        self._report = sys.unraisablehook

    def install(self) -> None:
        sys.unraisablehook = self._note_swallowed
        self._handle_with(self._interrupt)

    def _handle_with(self, handler: Callable[..., None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, handler)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        callers = (caller.f_code for caller, _ in traceback.walk_stack(frame))
        if self._owed and self._note_swallowed.__code__ in callers:
            return  # The hook would swallow it too, and nothing would tell of that.
        self.came = True
        self._owed = False
        self._handle_with(lambda *_: None)
        raise KeyboardInterrupt

    def _note_swallowed(self, unraisable: Any) -> None:
        if unraisable.exc_type is not KeyboardInterrupt:
            self._report(unraisable)
            return
        self._owed = True
        self._handle_with(self._interrupt)
        threading.Thread(target=self._repeat, args=[threading.get_ident()], daemon=True).start()

    def _repeat(self, thread: int) -> None:
        while self._owed:
            signal.pthread_kill(thread, signal.SIGINT)
            time.sleep(_RETRY)
