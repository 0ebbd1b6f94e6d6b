"""What the user asks for, carried out in a thread that may wait for the nodes."""

import threading
import traceback
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from gems_control.nodes.client import Client
from gems_control.viewer.server import Reply
from gems_description.errors import GemsError

Action = Callable[[Client], object]
"""It may return a dictionary for the reply. A `GemsError` is a refusal."""

_CANCELLED = "Stop came first"


class _Request(NamedTuple):
    action: Action
    reply: Reply


class Requests:
    """Carries out requests in order, through a client that nobody else uses."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: dict[Hashable, _Request] = {}
        self._changed = threading.Condition()
        self._cancelled = False
        client.on_turn.append(self._check_cancelled)
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, action: Action, reply: Reply, key: Hashable = None) -> None:
        """Queue a request. It replaces a waiting one of the same `key`, as of a dragged control."""
        with self._changed:
            if replaced := self._waiting.pop(key, None):
                replaced.reply({})
            self._waiting[key or object()] = _Request(action, reply)
            self._changed.notify()

    def cancel(self) -> None:
        """Drop what is queued, and stop waiting for what is under way."""
        with self._changed:
            self._cancelled = True
            for request in self._waiting.values():
                request.reply({"refusal": _CANCELLED})
            self._waiting.clear()

    def _check_cancelled(self) -> None:
        if self._cancelled:
            raise GemsError(_CANCELLED)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                request = self._waiting.pop(next(iter(self._waiting)))
                self._cancelled = False
            request.reply(self._attempt(request.action))

    def _attempt(self, action: Action) -> dict[str, Any]:
        try:
            outcome = action(self._client)
        except GemsError as error:
            return {"refusal": str(error).removeprefix("refused: ")}
        except Exception as error:  # This thread must live to serve the next Stop.
            traceback.print_exc()
            return {"refusal": f"the viewer failed: {error!r}"}
        return outcome if isinstance(outcome, dict) else {}
