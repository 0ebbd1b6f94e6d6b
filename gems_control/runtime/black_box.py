"""The gate's last seconds, kept in memory and written out by another process after a stop."""

import contextlib
import io
import json
import math
import os
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gems_control.estimation.memory import Memory
from gems_control.safety.checks import CHECK_VALUES
from gems_control.safety.gate import Gate
from gems_control.safety.limits import Limits
from gems_description.feet import feet_of
from gems_description.model import Model

SECONDS = 10.0
AFTER_STOP = 0.25  # s more, to show what the stop did
_ROWS = 12_000  # At 1 kHz, with room for the loop to write on while the rest is copied.
_SPARE_ROWS = 1000
_CHECKPOINT_EVERY = 500  # rows

CLAIM, LATENCY, VOLTAGE, CURRENT, FIRST_SENSOR = range(5)
"""Places among a row's other inputs."""


def input_names(model: Model, standing: bool) -> list[str]:
    """What the gate takes with a state, beside that state and a request's torque. NaN is nothing."""
    names = ["request claims to step", "node latency", "battery voltage", "battery current"]
    if standing:
        names += [f"imu orientation {axis}" for axis in "xyzw"]
        names += [f"imu {kind} {axis}" for kind in ("rate", "acceleration") for axis in "xyz"]
        names += [f"load on {foot.link}" for foot in feet_of(model)]
    return names + [joint.name for joint in model.passive]


class _Checkpoint(NamedTuple):
    """The gate after it had answered a row. A replay can begin there."""

    row: int
    state: str
    run_time: float
    limits: Limits
    memory: Memory


class BlackBox:
    """Keeps a row for each joint state. Copying and writing happen beside the loop.

    A writer may outlive the gate. None is started if `directory` is the null device.
    """

    def __init__(
        self, gate: Gate, urdf: str, directory: Path, max_bytes: float, log: Callable[[str], None]
    ) -> None:
        self._gate = gate
        self._urdf = urdf
        self._log = log
        self._discarded = directory == Path(os.devnull)
        self._arguments = [str(directory), str(int(max_bytes))]
        size = len(gate.limits.robot.joint_names)
        self._input_names = input_names(gate.limits.robot.model, bool(gate.estimator))
        # Filled, so that the memory is claimed now rather than page by page in the loop.
        self._stamps = np.full((_ROWS, 2), -1, dtype=np.int64)
        self._joints = np.full((_ROWS, 5, size), np.nan)
        self._checks = np.full((_ROWS, len(CHECK_VALUES)), np.nan)
        self._inputs = np.full((_ROWS, len(self._input_names)), np.nan)
        self._count = 0
        self._row = 0
        self._request = np.zeros(size)
        self._request_stamp = 0
        self._claim = math.nan  # of a request that no row has yet
        self._states: deque[tuple[int, str]] = deque(maxlen=200)
        self._calls: deque[tuple[Any, ...]] = deque(maxlen=_ROWS)
        self._checkpoints: deque[_Checkpoint] = deque(maxlen=_ROWS // _CHECKPOINT_EVERY)
        gate.on_call = lambda *call: self._calls.append((self._count, *call))
        self._writing = threading.Semaphore(1)
        self._queued = threading.Semaphore(3)
        self._stops: queue.SimpleQueue[float] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def note_request(self, stamp: int, objection: str | None, stepping: bool) -> None:
        """The gate's incoming request has been read."""
        if objection != self._gate.objection:
            self._calls.append((self._count, "objection", objection))
        self._request[:] = self._gate.requests.incoming
        self._request_stamp = stamp
        self._claim = stepping

    def note_state(self, stamp: int) -> None:
        """Its incoming state has been read, with the other sensors. This begins a row."""
        gate = self._gate
        self._row = row = self._count % _ROWS
        self._stamps[row] = stamp, self._request_stamp
        self._joints[row, :3] = gate.states.incoming
        self._joints[row, 3] = self._request
        self._joints[row, 4] = self._joints[row - 1, 4]  # Until it gets a command of its own.
        self._checks[row] = self._checks[row - 1]
        inputs = self._inputs[row]
        inputs[:] = math.nan
        if gate.estimator:
            imu, loads = gate.estimator.readings
            inputs[FIRST_SENSOR:][: imu.size] = imu
            inputs[FIRST_SENSOR + imu.size :][: loads.size] = loads
        if gate.passive is not None:
            inputs[-len(gate.passive) :] = gate.passive
        self._count += 1

    def note_battery(self, voltage: float, drawn: float) -> None:
        self._inputs[self._row, [VOLTAGE, CURRENT]] = voltage, drawn

    def note_command(self) -> None:
        """The last state has been answered."""
        gate = self._gate
        row = self._row
        self._stamps[row, 1] = self._request_stamp
        self._joints[row, 3] = self._request
        self._joints[row, 4] = gate.output
        self._checks[row] = gate.checks.values()
        self._inputs[row, CLAIM] = self._claim
        self._inputs[row, LATENCY] = gate.checks.estimator.timing.node_latency
        self._claim = math.nan
        number = self._count - 1
        if not self._checkpoints or number - self._checkpoints[-1].row >= _CHECKPOINT_EVERY:
            kept = (gate.state, gate.situation.run_time, gate.limits, gate.memory.snapshot())
            self._checkpoints.append(_Checkpoint(number, *kept))

    def note_gate_state(self, state: str) -> None:
        self._states.append((self._count - 1, state))

    def save(self) -> None:
        """Have the recording written, and return at once. Failures are only logged."""
        if self._checkpoints and not self._discarded:  # With none, no state has been answered.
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

    def _beginning(self, end: int) -> _Checkpoint:
        """The last checkpoint that leaves enough seconds, or else the first that is still there."""
        kept = [each for each in self._checkpoints.copy() if end - each.row < _ROWS - _SPARE_ROWS]
        rows = (SECONDS + AFTER_STOP) / self._gate.states.clock.period
        return [kept[0], *(each for each in kept if end - each.row >= rows)][-1]

    def _recording(self) -> tuple[dict[str, Any], list[Any]]:
        end = self._count
        first, state, run_time, limits, memory = self._beginning(end)
        rows = np.arange(first, end) % _ROWS
        tables = (self._stamps, self._joints, self._checks, self._inputs)
        arrays = [np.take(table, rows, axis=0) for table in tables]
        states = [(0, state)]
        states += [(row - first, text) for row, text in self._states.copy() if first < row < end]
        return {
            "urdf": self._urdf,
            "standing": bool(self._gate.estimator),
            "joints": limits.robot.joint_names,
            "checks": CHECK_VALUES,
            "inputs": self._input_names,
            "limits": self._gate.limits.parameters(),
            "states": states,
            "calls": [
                (row - first, *call) for row, *call in self._calls.copy() if first < row < end
            ],
            "beginning": {
                "standing": bool(self._gate.estimator),
                "state": state,
                "run_time": run_time,
                "limits": limits.parameters(),
                "memory": memory.as_lists(),
            },
        }, arrays

    def _write(self) -> None:
        try:
            recording = self._recording()
            with self._writing:
                self._log(self._hand_over(*recording))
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
