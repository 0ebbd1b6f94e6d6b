"""The motors' heat, kept in a file, because motors outlast the gate that watches them.

While no gate runs, the drives hold the robot. So a motor cools only toward the heat of holding,
and warms if holding takes more than it had.
"""

import contextlib
import hashlib
import json
import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.runtime.gating import GateCycle
from gems_description.model import Array, Model

_LOOK_PERIOD = 0.1  # s
_WRITE_PERIOD = 1.0  # s between writes at most; a kill may hide that much of a motor's work
_NOTABLE = 0.005  # of the rated heat, by which a motor may warm before it is written at once


def heat_file(folder: Path, model: Model, namespace: str) -> Path:
    """A file of its own for each robot, told by its name, its namespace and the ROS domain."""
    domain = (os.environ.get("ROS_DOMAIN_ID") or "0").lstrip("0")
    identity = [domain, namespace, model.name]
    return folder / f"{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]}.json"


class HeatMemory:
    """Gives a new gate the heat that the last one left. Build it before the cycle turns.

    The file has each motor's heat as the steady torque that would cause it, so that it stays true
    when a rating is corrected.

    Args:
        cycle: Of the gate.
        file: Where the heat is kept. Without one there yet, the motors are cold.
        warn: Is told when the file cannot be read or written.
    """

    def __init__(self, cycle: GateCycle, file: Path, warn: Callable[[str], object]) -> None:
        self._cycle = cycle
        self._file = file
        self._warn = warn
        joints = cycle.gate.limits.robot.model.actuated
        self._names = [joint.name for joint in joints]
        self._rating = np.array([joint.drive.continuous_torque or math.inf for joint in joints])
        self._rated = np.isfinite(self._rating)
        self._written = np.zeros(len(joints))
        self._written_at = -math.inf
        self._writing = threading.Lock()
        self._failing = False
        self._left = self._read()
        if self._left:
            self._heat[:] = self._left[0]  # Until a state tells what holding the robot takes.

    @property
    def _heat(self) -> Array:
        heat: Array = self._cycle.gate.checks.heating.heat
        return heat

    def _clocks(self) -> Array:
        """Any one may leap or stand still, and the robot's own is the one that a simulation obeys."""
        stamp = 1e-9 * (self._cycle.gate.states.stamp or 0)
        return np.array([time.time(), time.clock_gettime(time.CLOCK_BOOTTIME), stamp or math.nan])

    def _read(self) -> tuple[Array, Array, Array] | None:
        """The heat that was left, that of holding the robot where it was left, and the clocks then."""
        try:
            kept = json.loads(self._file.read_text())
            torques = np.array([kept["torques"].get(name, (0, 0)) for name in self._names], float)
            heat, holding = (torques.T / self._rating) ** 2
            clocks = np.array(kept["clocks"], float).reshape(3)
            if not np.isfinite(torques).all():
                raise ValueError("a torque is not finite")
            return heat, holding, clocks
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            self._warn(
                f"{self._file} cannot be read, so motors count as at their rated heat: {error}"
            )
            self._heat[:] = self._rated
            return None

    def _catch_up(self, heat: Array, held_then: Array, then: Array) -> None:
        """Bring the heat that was left up to the present."""
        gate = self._cycle.gate
        now = self._clocks()
        # A clock that has started anew has still run for as long as it shows.
        gap = np.nanmin(np.where(now < then, now, now - then), initial=math.inf)
        held_now = (gate.checks.terms.weight / self._rating) ** 2
        # Neither the old pose nor the present effort need have lasted, so they only slow the cooling.
        perhaps = np.fmax(held_then, (gate.states.effort / self._rating) ** 2)
        steady = np.maximum(held_now, np.minimum(perhaps, heat))
        lasted = np.where(steady < heat, max(gap - _WRITE_PERIOD, 0.0), gap)
        fading = np.exp(-lasted / gate.limits.per_joint("heating.time_constant"))
        self._heat[:] = steady + fading * (heat - steady)

    def _look(self) -> tuple[Array, Array, Array] | None:
        """In the cycle's thread: the heat, the torque that holds the robot, and the clocks."""
        gate = self._cycle.gate
        if not gate.started:
            return None
        if self._left:
            self._catch_up(*self._left)
            self._left = None
        return self._heat.copy(), gate.checks.terms.weight.copy(), self._clocks()

    def keep(self, *, at_once: bool = False) -> None:
        """Write the heat if that is due. Never call this in the loop: a disk can be slow."""
        if not self._rated.any() or not (seen := self._cycle.commands.call(self._look)):
            return
        heat, weight, clocks = seen
        stale = time.monotonic() - self._written_at > _WRITE_PERIOD - 2 * _LOOK_PERIOD
        if not (at_once or stale or (heat > self._written + _NOTABLE).any()):
            return
        self._written = heat
        self._written_at = time.monotonic()
        torques = {
            self._names[j]: [math.sqrt(heat[j]) * self._rating[j], weight[j]]
            for j in np.flatnonzero(self._rated)
        }
        self._write({"clocks": clocks.tolist(), "torques": torques})

    def _write(self, contents: dict[str, Any]) -> None:
        draft = self._file.with_suffix(".draft")
        try:
            with self._writing:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                draft.write_text(json.dumps(contents))
                draft.replace(self._file)
            self._failing = False
        except OSError as error:
            if not self._failing:
                self._warn(
                    f"{self._file}: {error.strerror}; a restart would forget the motors' heat"
                )
            self._failing = True

    def start(self) -> None:
        """Go on keeping it, in a thread of its own."""
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while self._rated.any():
            self.keep()
            with contextlib.suppress(OSError):  # It may have been given the loop's priority.
                os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
            time.sleep(_LOOK_PERIOD)
