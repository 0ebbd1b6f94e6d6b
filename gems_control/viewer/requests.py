"""What the user asks for, carried out in a thread that may wait for the nodes."""

import threading
import traceback
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from gems_control.nodes.client.client import Client
from gems_control.viewer.server import Reply
from gems_description.errors import GemsError, InputError

Action = Callable[[Client], object]
"""It may return a dictionary for the reply. A `GemsError` is a refusal."""

Guard = Callable[[], None]
"""Raises `GemsError` if a request must no longer be sent."""


class BoxError(InputError):
    """A refusal of one of several boxes that were sent together."""

    def __init__(self, box: str, message: str) -> None:
        super().__init__(message)
        self.box = box


class _Request(NamedTuple):
    action: Action
    reply: Reply
    guard: Guard | None


class Requests:
    """Carries out requests in order, through a client that nobody else uses."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: dict[Hashable, _Request] = {}
        self._changed = threading.Condition()
        self._cancelled = ""
        self._guard: Guard | None = None  # of the request under way, until that has been sent
        client.on_turn.append(self._check)
        client.on_send.append(self._check_last)
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, action: Action, reply: Reply, guard: Guard | None, key: Hashable = None) -> None:
        """Queue a request. It replaces a waiting one of the same `key`, as of a dragged control.

        A client waits for a node that is gone, and would send to whichever came next. So `guard`
        is asked again and again, up to the moment of sending.
        """
        with self._changed:
            if replaced := self._waiting.pop(key, None):
                replaced.reply({})
            self._waiting[key or object()] = _Request(action, reply, guard)
            self._changed.notify()

    def cancel(self, reason: str) -> None:
        """Drop what is queued, and stop waiting for what is under way."""
        with self._changed:
            self._cancelled = reason
            for request in self._waiting.values():
                request.reply({"refusal": reason})
            self._waiting.clear()

    def _check(self) -> None:
        if self._cancelled:
            raise GemsError(self._cancelled)
        if self._guard:
            self._guard()

    def _check_last(self) -> None:
        self._check()
        self._guard = None

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                request = self._waiting.pop(next(iter(self._waiting)))
                self._cancelled = ""
            self._guard = request.guard
            request.reply(self._attempt(request.action))

    def _attempt(self, action: Action) -> dict[str, Any]:
        try:
            self._check()
            outcome = action(self._client)
        except BoxError as error:
            return {"refusal": str(error), "box": error.box}
        except GemsError as error:
            return {"refusal": str(error).removeprefix("refused: ")}
        except Exception as error:  # This thread must live to serve the next Stop.
            traceback.print_exc()
            return {"refusal": f"the viewer failed: {error!r}"}
        return outcome if isinstance(outcome, dict) else {}
