"""What the user asks for, carried from Viser's threads to the one that talks to ROS."""

import html
from collections.abc import Callable
from typing import Any

from gems_description.errors import GemsError


def paragraph(text: str, style: str = "") -> str:
    """Text as HTML. Names from a user's files pass through here, and so stay plain."""
    style = f"padding: 0.2em 0.8em; font-size: 0.85em; overflow-wrap: anywhere; {style}"
    return f'<div style="{style}">{html.escape(text)}</div>'


class Requests:
    """Shows each refusal in `notice`. Of a dragged control's requests, only the newest is made."""

    def __init__(self, notice: Any) -> None:
        self._notice = notice
        self._waiting: dict[str, Callable[[], object]] = {}

    def add(self, key: str, action: Callable[[], object]) -> None:
        self._waiting[key] = action

    def on_change(self, control: Any, key: str, action: Callable[[Any], object]) -> None:
        """Call `action` with the value that a user, rather than this program, gives `control`."""

        async def changed(event: Any) -> None:  # Viser runs a coroutine at once, and so in order.
            if event.client is not None:
                value = control.value
                self.add(key, lambda: action(value))

        control.on_update(changed)

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
            self._notice.content = ""
        except GemsError as error:
            self._notice.content = paragraph(
                f"Refused: {str(error).removeprefix('refused: ')}", "color: #c92a2a"
            )

    def carry_out(self) -> None:
        for key in list(self._waiting):
            if action := self._waiting.pop(key, None):
                self.attempt(action)

    def drop(self) -> None:
        """Forget what has not been carried out."""
        self._waiting.clear()
