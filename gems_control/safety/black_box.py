"""The gate's last seconds, kept in memory and written out by another process after a stop."""

import contextlib
import io
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.safety.checks import CHECK_VALUES
from gems_control.safety.gate import Gate

SECONDS = 10.0
AFTER_STOP = 0.25  # s more, to show what the stop did
_ROWS = 12_000  # At 1 kHz, with room for the loop to write on while the rest is copied.
_SPARE_ROWS = 1000


class BlackBox:
    """Its methods are quick enough for the loop. Copying and writing happen beside it."""

    def __init__(
        self, gate: Gate, urdf: str, directory: Path, max_bytes: float, log: Callable[[str], None]
    ) -> None:
        self._gate = gate
        self._urdf = urdf
        self._log = log
        self._arguments = [str(directory), str(int(max_bytes))]
        size = len(gate.limits.robot.joint_names)
        # Filled, so that the memory is claimed now rather than page by page in the loop.
        self._stamps = np.full((_ROWS, 2), -1, dtype=np.int64)
        self._joints = np.full((_ROWS, 5, size), np.nan)
        self._checks = np.full((_ROWS, len(CHECK_VALUES)), np.nan)
        self._count = 0
        self._states: list[tuple[int, str]] = []
        self._writing = threading.Semaphore(1)
        self._queued = threading.Semaphore(3)
        self._stops: queue.SimpleQueue[float] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def record(self) -> None:
        """Keep the gate's present state, request, command and check values."""
        gate = self._gate
        row = self._count % _ROWS
        self._stamps[row] = gate.states.stamp or 0, gate.requests.stamp or 0
        joints = self._joints[row]
        joints[:3] = gate.states.incoming
        joints[3] = gate.requests.incoming
        joints[4] = gate.output
        self._checks[row] = gate.checks.values()
        self._count += 1

    def note_state(self, state: str) -> None:
        self._states = [*self._states[-200:], (self._gate.states.stamp or 0, state)]

    def save(self) -> None:
        """Have the recording written, and return at once. Failures are only logged."""
        self._stops.put(time.monotonic())

    def _serve(self) -> None:
        while True:
            time.sleep(max(self._stops.get() + AFTER_STOP - time.monotonic(), 0))
            # This thread, and the writer after it, may have the loop's real-time priority.
            with contextlib.suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
            if self._queued.acquire(blocking=False):
                threading.Thread(target=self._write).start()
            else:
                self._log("the black box is still writing earlier stops, and skips this one")

    def _write(self) -> None:
        rows = np.arange(max(self._count - _ROWS + _SPARE_ROWS, 0), self._count) % _ROWS
        notes: dict[str, Any] = {
            "urdf": self._urdf,
            "joints": self._gate.limits.robot.joint_names,
            "checks": CHECK_VALUES,
            "limits": self._gate.limits.parameters(),
            "states": self._states,
            "seconds": SECONDS + AFTER_STOP,
        }
        arrays = [
            np.take(array, rows, axis=0) for array in (self._stamps, self._joints, self._checks)
        ]
        try:
            with self._writing:
                self._log(self._hand_over(notes, arrays))
        except OSError as error:
            self._log(f"the black box could not be written: {error}")
        finally:
            self._queued.release()

    def _hand_over(self, notes: dict[str, Any], arrays: list[Any]) -> str:
        notes["shapes"] = [array.shape for array in arrays]
        command = [sys.executable, "-m", "gems_control.bags.writer", *self._arguments]
        # Its own session, so that a Ctrl-C after a stop does not lose the evidence.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        ) as writer:
            assert writer.stdin and isinstance(writer.stdout, io.BufferedReader)
            writer.stdin.write(json.dumps(notes).encode() + b"\n")
            for array in arrays:
                writer.stdin.write(array.data)
            writer.stdin.close()
            return (
                writer.stdout.read().decode().strip()
                or "the black box's writer ended without a word"
            )
