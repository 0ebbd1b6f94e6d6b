"""A progress line for long work."""

import sys
import time


class Progress:
    """On a terminal it is redrawn in place. Elsewhere it prints a line every 15 s. Both go to stderr."""

    def __init__(self, what: str, total: float) -> None:
        self._what, self._total, self._terminal = what, max(total, 1), sys.stderr.isatty()
        self._done = 0.0
        self._period = 0.5 if self._terminal else 15.0
        self._due = time.monotonic() + self._period

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        if time.monotonic() > self._due:
            self._due = time.monotonic() + self._period
            self._erase()
            print(
                f"{self._what}: {min(self._done / self._total, 1):.0%}",
                end="" if self._terminal else "\n",
                file=sys.stderr,
                flush=True,
            )

    def say(self, line: str) -> None:
        """Print a result without garbling the progress line."""
        self._erase()
        print(line, flush=True)

    def _erase(self) -> None:
        if self._terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
