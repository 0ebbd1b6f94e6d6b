"""Ending a process quietly, whatever it is doing when the signal comes.

An exception from a signal handler lands anywhere. A destructor or a callback from C prints it and
carries on, and a library that is being imported may turn it into an error of its own.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

INTERRUPTED = 130
HELD = "GEMS_HELD"
"""The variable that makes `wait_while_held` wait."""
_RETRY = 0.01  # s after which a swallowed interrupt is raised again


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
        self._report = sys.unraisablehook

    def install(self) -> None:
        sys.unraisablehook = self._note_swallowed
        self._handle_with(self._interrupt)

    def _handle_with(self, handler: Callable[..., None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, handler)

    def _interrupt(self, *_: object) -> NoReturn:
        self.came = True
        self._handle_with(lambda *_: None)
        raise KeyboardInterrupt

    def _note_swallowed(self, unraisable: Any) -> None:
        if unraisable.exc_type is not KeyboardInterrupt:
            self._report(unraisable)
            return
        # Later, because this hook would swallow it too.
        threading.Timer(_RETRY, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        self._handle_with(self._interrupt)
