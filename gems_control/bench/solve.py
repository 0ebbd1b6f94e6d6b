"""The gate's solve on a Panda, beside cbfpy's safety filter on the very same problems."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gems_control.bench import subjects
from gems_control.bench.subjects import drive
from gems_control.reporting.scorecard import Scorecard
from gems_description.errors import optional_module
from gems_description.model import Array

_DRIVES = 40  # raw torques, one after another
_DRIVEN_FOR = 0.25  # s
_FIRM = 0.001  # the softness below which a solve is meant to meet its constraints
_PEER_SOLVERS = {"qpax": 1e-3, "elastiqp": 1e-5}  # with the tolerances that cbfpy suggests
_PEER_SETTINGS = {
    "JAX_ENABLE_X64": "1",
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "OPENBLAS_NUM_THREADS": "1",
}


class _Solve(NamedTuple):
    """The least ``d @ metric @ d`` with ``rows @ d <= bounds``, and what the gate made of it."""

    metric: Array
    rows: Array
    bounds: Array
    correction: Array
    seconds: float


def _record(subject: subjects.Subject, seed: int) -> list[_Solve]:
    """Every firm solve while raw torques drive the arm into its limits, timed where it happens."""
    random = np.random.default_rng(seed)
    body = subjects.subject_rig(subject, seed)
    checks = body.gate.checks
    solver: Any = checks.limiting.solver
    solve = solver.solve
    solves = []

    def timed(softness: float, heeded: Container[int]) -> float:
        started = time.perf_counter()
        result = solve(softness, heeded)
        seconds = time.perf_counter() - started
        if softness < _FIRM:
            rows, bounds = solver.inequalities()
            lengths = np.linalg.norm(rows, axis=1).clip(min=1e-12)
            problem = (
                checks.estimate.terms.inverse.copy(),
                rows / lengths[:, None],
                bounds / lengths,
            )
            solves.append(_Solve(*problem, solver.correction.copy(), seconds))
        return float(result)

    solver.solve = timed
    for _ in range(_DRIVES):
        drive(body, 0.3 * subject.limits.peak_torque * random.uniform(-1, 1, len(body.q)))
        body.run(_DRIVEN_FOR)
    return solves


def _peer(example: _Solve, backend: str) -> Callable[[_Solve], Callable[[], Any]]:
    """Given a problem of that size, a call that filters it. Packing its input is not timed."""
    for name, value in _PEER_SETTINGS.items():
        os.environ.setdefault(name, value)
    cbfpy = optional_module("cbfpy", "this comparison", "'cbfpy[elastiqp]'")
    jnp = optional_module("jax.numpy", "this comparison")
    size = len(example.metric)

    # With no dynamics to differentiate, the filter has only its quadratic program left to do.
    config: Any = type(
        "Config",
        (cbfpy.CBFConfig,),
        {
            "f": lambda _, z, *problem: jnp.zeros(size),
            "g": lambda _, z, *problem: jnp.eye(size),
            "h_1": lambda _, z, metric, rows, bounds: bounds - rows @ z,
            "P": lambda _, z, wanted, metric, rows, bounds: metric,
            "q": lambda _, z, wanted, *problem: jnp.zeros(size),
        },
    )
    cbf = cbfpy.CBF.from_config(
        config(
            n=size,
            m=size,
            cbf_relaxation_penalty=1e5,
            solver_tol=_PEER_SOLVERS[backend],
            backend=backend,
            init_args=example[:3],
        )
    )
    zero = jnp.zeros(size)

    def prepared(solve: _Solve) -> Callable[[], Any]:
        problem = [jnp.asarray(array) for array in solve[:3]]
        return lambda: cbf.safety_filter(zero, zero, *problem).block_until_ready()

    return prepared


def _times(seconds: list[float]) -> str:
    median, slow = 1e6 * np.percentile(seconds, (50, 99))
    return f"{median:.0f} µs; 99 %: {slow:.0f} µs"


def run(seed: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        recorded = _record(subjects.mesh_arm("Panda", Path(folder)), seed)
    # The peer compiles anew for each number of constraints.
    count = Counter(len(solve.bounds) for solve in recorded).most_common(1)[0][0]
    solves = [solve for solve in recorded if len(solve.bounds) == count]
    print(f"A Panda's {len(solves)} solves with {count} inequalities, of {len(recorded)} in all")
    card = Scorecard()
    own = [solve.seconds for solve in solves]
    card.note("the gate, in its loop", _times(own))
    card.note("  over all its solves", _times([solve.seconds for solve in recorded]))
    for backend in _PEER_SOLVERS:
        calls = list(map(_peer(solves[0], backend), solves))
        differences = [
            abs(call() - s.correction).max() for call, s in zip(calls, solves, strict=True)
        ]
        seconds = []
        for call in calls:
            started = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - started)
        card.note(f"cbfpy with {backend}", _times(seconds))
        difference = float(np.median(differences))
        card.check("  median difference", f"{difference:.1e} N m", "under 0.1", difference < 0.1)
        ratio = float(np.median(seconds) / np.median(own))
        card.check("  the gate's speed over that", f"{ratio:.1f} times", "over 1", ratio > 1)
    return card.passed
