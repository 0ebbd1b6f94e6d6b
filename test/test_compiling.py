"""Compiling once before the nodes start, and passing records to kernels."""

import gc
import os
import shutil
import subprocess
import sys

from gems_control.bringup.compiling import compile_once
from gems_control.kernels.cache import marker
from gems_control.kernels.compiled import bind, kernel, record, records

_COMPILE_ONCE = "from gems_control.bringup.compiling import compile_once; compile_once('gantry')"
_RUN_A_ROBOT = "import gems_control; gems_control.simulate().sleep(0.01)"


def test_what_is_missing_is_compiled_once_and_a_robot_then_compiles_nothing(tmp_path):
    def run(program):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=600)
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*") if path.name != "lock"}

    # A copy that lacks one kernel stands for an empty cache, which would take a minute to fill.
    compile_once("gantry")
    done = marker("gantry")
    cache = tmp_path / done.parent.name
    shutil.copytree(
        done.parent, cache, ignore=shutil.ignore_patterns(done.name, "*.clamp_torque-*")
    )

    compiled = run(_COMPILE_ONCE)
    assert cache / done.name in compiled
    assert any(".clamp_torque-" in path.name for path in compiled)
    assert run(_COMPILE_ONCE) == compiled
    assert run(_RUN_A_ROBOT) == compiled


@kernel
def _count(tally):
    tally.calls += 1
    tally.sums[1] += tally.step
    return tally.sums[1]


def test_a_kernel_changes_the_very_record_that_it_was_bound_to():
    tallies = records(3, calls=int, step=float, sums=(float, 2))
    count = bind(_count, tallies[1])
    tallies["step"] = 0.25
    count()
    count()
    assert tallies["calls"].tolist() == [0, 2, 0]
    assert tallies["sums"].tolist() == [[0, 0], [0, 0.5], [0, 0]]


def test_a_bound_record_outlives_its_last_other_reference():
    tally = record(calls=int, step=float, sums=(float, 2))
    tally["step"] = 2.0
    count = bind(_count, tally)
    del tally
    gc.collect()
    others = [record(calls=int, step=float, sums=(float, 2)) for _ in range(100)]
    assert count() == 2.0
    assert not any(other["calls"] for other in others)
