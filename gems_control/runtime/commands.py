"""How other threads reach a cycle: through one queue, which it serves between two states."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


class CommandQueue:
    """Commands must be short. One that raises fails its own caller, and never the cycle.

    The queue belongs to the thread that made it, whose own commands run at once.
    """

    def __init__(self) -> None:
        self._owner = threading.get_ident()
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()

    def submit(self, command: Callable[[], Result]) -> "Future[Result]":
        """Have the cycle run `command`, and do not wait for that."""
        future: Future[Result] = Future()
        self._waiting.append((command, future))
        if threading.get_ident() == self._owner:
            self.serve()
        return future

    def call(self, command: Callable[[], Result]) -> Result:
        """Have the cycle run `command`, and return what it returns or raise what it raises."""
        return self.submit(command).result()

    def serve(self) -> None:
        """In the cycle's thread: run what is waiting."""
        while self._waiting:
            command, future = self._waiting.popleft()
            try:
                future.set_result(command())
            except Exception as error:
                future.set_exception(error)
