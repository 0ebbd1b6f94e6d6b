"""Whatever the gate is sent, judged from outside: by the messages that it sends, and their times."""

import math

import numpy as np
import pytest
from support import ROOT

from gems_control import Robot
from gems_control.bags.rerun import RecordedLink
from gems_control.runtime import black_box
from gems_control.runtime.gating import GateCycle
from gems_control.safety import Gate, Limits
from gems_description.errors import InputError
from gems_description.files.document import Section

ODD = [math.nan, math.inf, -math.inf, 1e300, -1e300, 1e9, 0.0]


class Listener(RecordedLink):
    def __init__(self, robot, standing):
        super().__init__(robot, standing)
        self.sent, self.announced = [], ("", "")

    def send_command(self, torque, state_stamp, request_stamp):
        self.sent.append((self.time, torque.copy()))

    def send_state(self, state, support):
        self.announced = (state, support)


def spoil(values, random, share):
    if random.random() < share:
        values.flat[random.integers(values.size)] = random.choice([*ODD, random.normal(0, 30)])


def resting(limits, standing):
    """A state, and what the other sensors read with it."""
    if standing:
        trace = np.load(ROOT / "test/safety/traces/standing.npz")
        return trace["state"][0], np.hstack([trace["imu"][0], trace["loads"][0]])
    q = limits.robot.ready_pose
    return np.array([q, 0 * q, limits.robot.gravity_torque(q)]), []


def feed(limits, standing, seed, turns):
    """Calm spells, in which the gate is reset, between spells in which anything may come."""
    random = np.random.default_rng(seed)
    cycle, link = GateCycle(Gate(limits, standing=standing)), Listener(limits.robot, standing)
    state, sensors = resting(limits, standing)
    usual, quick = limits.per_joint("joints.torque_rate"), limits["stepping.torque_rate"]
    stamp, seen = 10**10, set()
    for turn in range(turns):
        if turn % 50 == 0:
            odd, wild, claims = random.choice([0, 0, 0.02, 0.3], 3)
        step = random.choice([0, 1e-5, 3e-4, 0.004, 0.2]) if random.random() < odd else 0.001
        link.time += step
        stamp += round(1e9 * (random.choice([-1, 0, 10]) if random.random() < odd / 9 else step))
        link.stamp = None if random.random() < odd else stamp
        link.state[:] = state + random.normal(0, 1e-5, state.shape)
        link.state[2] = math.nan if seed % 2 else link.state[2]
        link.inputs[:] = math.nan
        link.inputs[black_box.FIRST_SENSOR :] = sensors + random.normal(0, 1e-4, len(sensors))
        link.request[:] = state[2] + wild * limits.peak_torque * random.normal(0, 5, len(usual))
        age = random.choice([10**7, -(10**7), 10**10, -(10**10)]) if random.random() < odd else 0
        link.request_stamp = None if random.random() < odd else stamp - int(age)
        for values in (link.state, link.inputs, link.request):
            spoil(values, random, odd)
        link.inputs[black_box.CLAIM] = random.random() < 3 * claims
        before = link.announced
        cycle.turn(link)
        rate = np.maximum(usual, quick * ("stepping" in (before[1], link.announced[1])))
        for (then, last), (now, torque) in zip(link.sent, link.sent[1:], strict=False):
            assert (abs(torque) <= limits.peak_torque).all(), turn
            assert (abs(torque - last) <= rate * (now - then) + 1e-9).all(), turn
        del link.sent[:-1]
        seen.add(cycle.gate.mode)
        try:
            cycle.reset()
        except InputError:
            seen.add("refused")
    return seen


@pytest.mark.parametrize("seed", range(6))
def test_an_arm_is_never_commanded_past_a_limit(seed):
    arm = Robot.from_urdf_text((ROOT / "test/cases/arm.urdf").read_text())
    seen = feed(Limits(arm, Section({})), False, seed, 3000)
    assert {"stopped", "refused"} <= seen
    assert {"running", "limited"} & seen


@pytest.mark.parametrize("seed", range(3))
def test_nor_is_a_robot_on_its_feet(limits, seed):
    assert "refused" in feed(limits, True, seed, 1500)
