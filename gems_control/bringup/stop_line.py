"""A way to stop the gate from its own host, that waits neither for ROS to load nor for discovery.

To connect is to ask for a stop. The gate answers with its state.
"""

import contextlib
import queue
import socket
import threading
from collections.abc import Callable

from gems_control.bringup.locks import address_of, lock_role

_GATE = "a gate"
_PATIENCE = 2.0  # s for an answer; a gate that is still starting gives none


def ask_for_stop(namespace: str) -> str | None:
    """The state of the gate in that namespace after its stop, or None if none on this host answers."""
    with socket.socket(socket.AF_UNIX) as line, contextlib.suppress(OSError):
        line.settimeout(_PATIENCE)
        line.connect(address_of(_GATE, namespace))
        with line.makefile(encoding="utf-8") as answer:
            return answer.read() or None
    return None


class StopLine:
    """The gate's end. `stop` is called from `serve`, and gives the state.

    Raises:
        GemsError: If another gate on this host has the namespace.
    """

    def __init__(self, namespace: str, stop: Callable[[], str]) -> None:
        self._stop = stop
        self._callers: queue.SimpleQueue[socket.socket] = queue.SimpleQueue()
        self._socket = lock_role(_GATE, namespace)
        self._socket.listen()
        # So that the loop need not ask the kernel in every period.
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        while True:
            self._callers.put(self._socket.accept()[0])

    def serve(self) -> bool:
        """Answer a caller, and say whether one was waiting."""
        if self._callers.empty():
            return False
        with self._callers.get() as caller:
            state = self._stop()
            with contextlib.suppress(OSError):  # It may have given up.
                caller.send(state.encode(), socket.MSG_DONTWAIT)
        return True
