"""A change of limits forgets nothing."""

import numpy as np
import pytest

from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.standing import standing_rig
from gems_control.safety import Limits
from gems_description.files.document import Section, nest


@pytest.fixture(scope="module")
def squeezing(limits):
    modes = {
        "modes.squeeze.points.l_hand.collision_force": 60,
        "modes.laden.points.l_hand.payload": 0.2,
    }
    rig = standing_rig(Limits(limits.robot, Section(nest(limits.parameters() | modes))), 7)
    rig.set_limits({"mode": "squeeze"})
    rig.run(0.3)
    return rig


@pytest.mark.parametrize(
    "change", [{"tripwire.collision_force": 29}, {"mode": "default"}, {"mode": "laden"}]
)
def test_a_push_just_after_a_change_is_felt_as_soon_as_without_it(squeezing, change):
    def trial(values):
        squeezing.set_limits(values)
        squeezing.simulation.push("pelvis", [0, 0, -200, 0, 0, 0], 1)
        return squeezing.run(0.3, lambda: not squeezing.gate.running), squeezing.gate.cause

    usual, _ = in_a_copy(lambda: trial({}))()
    seconds, cause = in_a_copy(lambda: trial(change))()
    assert cause.startswith("tripwire")
    assert seconds <= usual + 0.002 < 0.1


@pytest.mark.parametrize("situation", ["hanging", "squatting", "walking"])
def test_new_checks_go_on_exactly_where_the_old_ones_were(in_situation, situation):
    def trial(change, rig):
        commands = []
        for step in range(60):
            if change and step % 20 == 0:
                rig.gate.apply(rig.gate.prepare(rig.gate.limits.changed({})))
            rig.step()
            commands.append(rig.gate.output.copy())
        return np.array(commands)

    changed = in_situation(situation, lambda rig: trial(True, rig))
    assert changed == pytest.approx(
        in_situation(situation, lambda rig: trial(False, rig)), abs=0.05
    )
