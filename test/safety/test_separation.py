"""A check reads the estimate, and writes only its own state."""

import numpy as np
import pytest

from gems_control.safety import checks as registry
from gems_control.safety.check import Derater, Limiter
from gems_control.safety.core import modes


def contents(thing, path, found, skipped):
    """Every number that can be reached from `thing`, by the path to it."""
    if isinstance(thing, np.ndarray | np.void):
        found[path] = thing.tobytes()
    elif isinstance(thing, int | float | complex | str | np.generic):
        found[path] = repr(thing)
    elif id(thing) not in skipped:
        skipped[id(thing)] = thing
        parts = {}
        if isinstance(thing, dict):
            parts = thing
        elif isinstance(thing, list | tuple):
            parts = dict(enumerate(thing))
        elif type(thing).__module__.startswith("gems_control"):
            names = [*getattr(thing, "__dict__", ()), *getattr(thing, "__slots__", ())]
            parts = {name: getattr(thing, name) for name in names}
        for name, part in parts.items():
            contents(part, f"{path}.{name}", found, skipped)
    return found


def written_by(gate, check, work):
    """The paths, outside the check and its own memory, that `work` changes."""

    def read():
        skipped = {id(each): each for each in (check, gate.limits, gate.memory.states)}
        others = {k: v for k, v in gate.memory.states.items() if not k.startswith(check.name)}
        return contents([others, gate], "", {}, skipped)

    before = read()
    work()
    return {path for path, value in read().items() if value != before.get(path)}


def work_of(check, gate):
    check.enter(gate.situation.mode)
    if isinstance(check, Limiter):
        check.prepare()
        check.constrain(0)
    elif isinstance(check, Derater):
        check.derate()
    else:
        check.judge(), check.margin(), check.figures(), check.warning(), check.harmless_share()


@pytest.mark.parametrize("situation", ["hanging", "squatting", "walking"])
def test_no_check_writes_outside_its_own_state(in_situation, situation):
    def trial(rig):
        gate = rig.gate
        rig.simulation.push("l_hand", [0, 200, 0, 0, 0, 0], 0.05)
        rig.run(0.02)
        every = (*gate.checks.monitors.values(), *gate.checks.limiters.values())
        written = {
            type(c).__name__: written_by(gate, c, lambda c=c: work_of(c, gate)) for c in every
        }
        return written, written_by(gate, every[0], rig.step)

    written, by_a_whole_state = in_situation(situation, trial)
    assert {name: paths for name, paths in written.items() if paths} == {}
    assert len(by_a_whole_state) > 50


def test_the_estimates_arrays_cannot_be_written(in_situation):
    def trial(rig):
        estimate = rig.gate.checks.estimate
        arrays = (*estimate.terms, *estimate.residuals, *estimate.bodies, estimate.effort)
        return [array.flags.writeable for array in arrays]

    assert set(in_situation("hanging", trial)) == {False}


def test_the_table_of_modes_names_every_check_and_no_other():
    assert sorted(kind.name for kind in registry.MONITORS) == sorted(modes.MONITORS)
    limiters = (*registry.LIMITERS, *registry.DERATERS)
    assert sorted(kind.name for kind in limiters) == sorted(modes.LIMITERS)
