"""The gate on recorded inputs: any change in what it commands or announces must be a meant one."""

import itertools

import numpy as np
import pytest
from support import ROOT

from gems_control.bags.rerun import RecordedLink
from gems_control.runtime import black_box
from gems_control.runtime.gating import GateCycle
from gems_control.safety import Gate

_ROUNDING = 2**-5  # N m
_SAME = 0.002  # share of peak torque


def replayed(limits, trace):
    standing = bool(trace["imu"].size)
    gate = Gate(limits, auto_start=True, standing=standing)
    gate.people.deserted = True
    cycle, link = GateCycle(gate), RecordedLink(limits.robot, standing)
    sensors = np.hstack([trace["imu"], trace["loads"]])
    for row, state in enumerate(trace["state"]):
        link.time, link.stamp, link.state[:] = row / 1000, row * 10**6, state
        link.inputs[[black_box.VOLTAGE, black_box.CURRENT]] = trace["battery"][row]
        link.inputs[black_box.FIRST_SENSOR :] = sensors[row]
        link.inputs[black_box.CLAIM], link.request[:] = trace["claim"][row], trace["request"][row]
        link.request_stamp = link.stamp if np.isfinite(link.request).all() else None
        cycle.turn(link)
        yield gate.output.copy(), gate.state
        gate.exit.last[:] = trace["command"][row]  # That is what moved the recorded robot.


def changes(states):
    """The row at which each mode begins, with the name of the check that caused it."""
    kinds = [state.split(":")[:2] for state in states]
    return [
        (row, kind)
        for row, (before, kind) in enumerate(itertools.pairwise(kinds))
        if kind != before
    ]


@pytest.mark.parametrize("name", ["hanging", "standing", "walking"])
def test_the_gate_answers_a_trace_as_it_did(limits, name):
    trace = dict(np.load(ROOT / f"test/safety/traces/{name}.npz"))
    commands, states = zip(*replayed(limits, trace), strict=True)
    assert changes(states) == changes(trace["gate"].tolist())
    differences = abs(np.array(commands) - trace["command"])[1:] - _ROUNDING
    assert (differences / limits.peak_torque).max() < _SAME
