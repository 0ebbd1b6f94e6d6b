"""A progress bar for long work."""

import sys

from tqdm import tqdm

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"


class Progress:
    """On a terminal it is redrawn in place. Elsewhere it prints a line every 15 s. Both go to stderr."""

    def __init__(self, what: str, total: float) -> None:
        self._terminal = sys.stderr.isatty()
        self._total = max(total, 1)
        period = 0.5 if self._terminal else 15.0
        self._bar = tqdm(
            desc=what,
            total=self._total,
            leave=not self._terminal,
            delay=period,
            mininterval=period,
            miniters=0,
            bar_format=_FORMAT if self._terminal else _FORMAT + "\n",
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, amount: float = 1) -> None:
        self._bar.update(min(amount, self._total - self._bar.n))

    def say(self, line: str) -> None:
        """Print a result without garbling the bar."""
        if self._terminal:
            self._bar.clear()
        print(line, flush=True)
