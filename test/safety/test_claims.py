"""The gate takes nothing on trust from a controller: neither its claims, its stamps nor its torques."""

import itertools
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from gems_control.bench.injection import FAULTS
from gems_control.bench.single_faults import Referee, try_fault
from gems_control.safety.core.steps import STEP_WITHIN


def fault(name):
    return next(fault for fault in FAULTS if fault.name == name)


def test_a_false_claim_changes_no_command_and_is_a_fault(in_situation):
    def trial(claim, rig):
        hurry = np.zeros(len(rig.q))
        hurry[rig.truth.model.actuated.index(rig.truth.model.joints["l_shoulder_pitch"])] = -25
        rig.on_request = lambda r: replace(r, torque=r.torque + hurry, stepping=claim)
        commands, shown = [], set()
        rig.run(0.3, lambda: commands.append(rig.gate.output.copy()) or shown.add(rig.gate.cause))
        support = rig.gate_end.support
        rig.on_request = lambda request: replace(request, stepping=claim)
        rig.run(STEP_WITHIN - 0.29 if claim else 0)
        return np.array(commands), shown, support, rig.gate.state

    honest, shown, *_ = in_situation("standing", lambda rig: trial(False, rig))
    commands, _, support, state = in_situation("standing", lambda rig: trial(True, rig))
    assert any(cause.startswith("contact: slowing") for cause in shown)
    assert (commands == honest).all()
    assert support == "step granted"
    assert state == "stopped: stepping: the controller has taken no step for 1.5 s"


def test_a_claim_now_and_then_is_a_fault_at_once(in_situation):
    def trial(rig):
        claims = itertools.cycle([True] + [False] * 99)
        rig.on_request = lambda request: replace(request, stepping=next(claims))
        rig.run(0.003)
        return rig.gate.state

    assert "claimed to step, and took no step" in in_situation("standing", trial)


@pytest.mark.parametrize(
    ("situation", "name"),
    [("standing", "claim: no torque"), ("squatting", "controller: frozen")]
    + [("walking", f"controller: {kind}") for kind in ("no torque", "reversed", "huge", "frozen")],
)
def test_a_wild_controller_in_mid_stride_ends_standing(in_situation, situation, name):
    def trial(rig):
        referee, support = Referee(rig), rig.gate_end.support
        fault(name).inject(rig, np.random.default_rng(0))
        return support, rig.run(1, lambda: not rig.gate.running), referee.watch(1.0)

    support, noticed, outcome = in_situation(situation, trial)
    assert (support == "stepping") == (situation == "walking")
    assert noticed < 0.025
    assert (outcome.fell, outcome.bad_command, outcome.speed_share < 1) == (False, False, True)


@pytest.mark.parametrize("late", [1, 3, 14, 20])
@pytest.mark.parametrize("stopped", [True, False])
def test_a_late_controller_costs_the_hold_no_command(in_situation, late, stopped):
    def trial(rig):
        under_way, sent = deque([None] * late), []
        rig.on_request = lambda r: under_way.append(replace(r)) or under_way.popleft()
        if stopped:
            rig.gate.stop("asked for")
        rig.run(0.03)
        rig.gate_end.on_command = lambda torque: sent.append(rig.simulation.command(torque))
        rig.run(0.05)
        return len(sent)

    assert in_situation("hanging", trial) == 50


def test_the_referee_finds_a_step_that_is_just_over_the_rate(in_situation):
    def trial(factor, rig):
        rig.gate.exit.rate *= factor
        return try_fault(rig, fault("controller: noise"), np.random.default_rng(0), 0.02)

    assert not in_situation("hanging", lambda rig: trial(1.0, rig)).bad_command
    assert in_situation("hanging", lambda rig: trial(1.01, rig)).bad_command
