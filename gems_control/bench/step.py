"""`gems bench step`: the processor time of each cycle in one process, beside Pinocchio's own."""

import functools
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin

from gems_control.bench import subjects
from gems_control.bench.walking import Velocity, cruise, walking_rig
from gems_control.reporting.scorecard import Scorecard
from gems_control.simulation.rig import Rig

_ROUNDS = 7
_ROUND = 0.96  # s, two whole steps
_REAL_TIME = 4.0  # times faster than which a Panda is to be simulated


class _Timers:
    """Adds up the time in some methods. Their own calls cost a fraction of a microsecond each."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def time(self, name: str, owner: object, *methods: str) -> None:
        self.seconds[name] = 0.0
        for method in methods:
            setattr(owner, method, functools.partial(self._call, name, getattr(owner, method)))

    def _call(self, name: str, method: Callable[..., Any], *given: Any, **named: Any) -> Any:
        start = time.perf_counter()
        result = method(*given, **named)
        self.seconds[name] += time.perf_counter() - start
        return result


def _floor(rig: Rig) -> float:
    """Seconds for one pass of the inertia, the bias torques and the kinematics with Jacobians."""
    tree = rig.truth.tree
    data = tree.createData()
    q = pin.neutral(tree)
    v = np.ones(tree.nv)
    start = time.perf_counter()
    for _ in range(1000):
        pin.crba(tree, data, q)
        pin.nonLinearEffects(tree, data, q, v)
        pin.computeJointJacobians(tree, data, q)
    return (time.perf_counter() - start) / 1000


def _phases(rig: Rig) -> _Timers:
    timers = _Timers()
    checks = rig.gate.checks
    timers.time("vmc", rig.cycle, "turn")
    timers.time("  law and legs", rig.cycle.live, "law")
    timers.time("gate", rig.gating, "turn")
    timers.time("  estimation", checks, "estimate_state")
    if rig.gate.estimator:
        timers.time("  estimation", rig.gate.estimator, "update")
    timers.time("  dynamics", checks.estimator.support, "catch_up")
    timers.time("  gaps and impacts", checks.hazards, "take_dynamics")
    timers.time("  monitors", checks, "judge", "screen")
    timers.time("  limiters and solve", checks.limiting, "limit")
    timers.time("simulator", rig.simulation, "step", "measure")
    timers.time("whole period", rig, "step")
    return timers


def _report(card: Scorecard, name: str, rig: Rig) -> float:
    """Print the median of each phase over the rounds, and return that of a whole period [s]."""
    timers = _phases(rig)
    rounds = defaultdict(list)
    for _ in range(_ROUNDS):
        steps = rig.run(_ROUND) / rig.simulation.period
        for phase, seconds in timers.seconds.items():
            rounds[phase].append(seconds / steps)
            timers.seconds[phase] = 0.0
        rounds["Pinocchio alone"].append(_floor(rig))
    medians = {phase: statistics.median(times) for phase, times in rounds.items()}
    print(name, flush=True)
    for phase, seconds in medians.items():
        floors = seconds / medians["Pinocchio alone"]
        card.note(phase, f"{1e6 * seconds:4.0f} us, {floors:5.1f} times the floor")
    card.check("the gate", rig.gate.mode, "ran throughout", rig.gate.running)
    return medians["whole period"]


def run() -> bool:
    card = Scorecard()
    _report(card, "GEMs on the gantry", subjects.subject_rig(subjects.gems(False), 0))
    walker = walking_rig(subjects.gems(True).limits)
    cruise(walker, Velocity(0.5))
    walker.run(2 * _ROUND)
    _report(card, "GEMs walking at 0.5 m/s", walker)
    with tempfile.TemporaryDirectory(prefix="gems-") as folder:
        panda = subjects.subject_rig(subjects.mesh_arm("Panda", Path(folder)), 0)
        speed = panda.simulation.period / _report(card, "A Panda", panda)
    card.check("times real time", f"{speed:.1f}", f"{_REAL_TIME:g}", speed >= _REAL_TIME)
    return card.passed
