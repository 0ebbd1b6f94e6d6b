"""Reloads, restarts, other threads and errors, on the cycles that the nodes run."""

import dataclasses
import os
import subprocess
import sys
import threading

import numpy as np
import pinocchio as pin
import pytest
from support import ROOT

from gems_control import GemsError, InputError
from gems_control.bench import balance
from gems_control.runtime.gating import GateCycle
from gems_control.runtime.goals import send_joints
from gems_control.safety import Gate, checks
from gems_control.safety.check import Monitor
from gems_control.safety.core import modes
from gems_control.safety.core.faults import Fault
from gems_control.simulation.rig import Rig
from gems_control.simulation.simulation import Simulation
from gems_control.simulation.wire import GateEnd, sample_of
from gems_control.vmc.parameters import START

REACH = ROOT / "config/mechanisms/reach.yaml"


def restart_vmc(rig):
    rig.law = None
    rig.run(0.3)
    rig.start_vmc()
    rig.run(0.3)
    rig.gating.reset()


@pytest.mark.parametrize("event", [lambda rig: rig.tuning.reload(), restart_vmc])
def test_a_raised_foot_is_not_forgotten(in_situation, event):
    def trial(rig):
        event(rig)
        rig.run(2)
        return rig.gate.state, rig.soles()[1, 2], rig.tuning.mechanism.parameters()["stance.load"]

    state, height, loads = in_situation("one foot", trial)
    assert (state, loads) == ("running", [1, 0])
    assert height == pytest.approx(balance.LIFT, abs=0.03)


@pytest.mark.parametrize("event", [lambda rig: rig.tuning.reload(), restart_vmc])
def test_out_of_a_squat_the_pelvis_comes_upright_again(in_situation, event):
    def trial(rig):
        event(rig)
        rig.run(3)
        return rig.gate.state, pin.log3(pin.Quaternion(rig.true_q[3:7]).matrix())

    state, turned = in_situation("squatting", trial)
    assert state == "running"
    assert np.linalg.norm(turned) < 0.04


def test_a_restarted_vmc_takes_the_gates_odom(in_situation):
    def trial(rig):
        restart_vmc(rig)
        return rig.tuning.cycle.estimator.q[:7], rig.gate.estimator.q[:7]

    vmc, gate = in_situation("one foot", trial)
    assert vmc == pytest.approx(gate, abs=0.002)


@pytest.mark.parametrize(
    "late", [{"imu": None}, {"loads": [None, None]}, {"imu": None, "loads": [None, None]}]
)
def test_a_state_that_is_sent_again_is_answered_once_the_sensors_are_heard(gems, limits, late):
    """DDS connects each topic at its own moment, and a plant in lockstep has no other state."""
    simulation = Simulation(gems.model, standing=True)
    cycle = GateCycle(Gate(limits, standing=True), lockstep=True)
    link = GateEnd(simulation)
    commands = []
    link.on_command = commands.append
    whole = sample_of(simulation)
    for sample in [dataclasses.replace(whole, **late)] * 5 + [whole]:
        commands.clear()
        link.receive(sample)
        cycle.turn(link)
    assert len(commands) == 1
    assert cycle.gate.states.stamp == whole.stamp


def test_a_restarted_vmc_gets_its_tuning_back_without_goals_that_came_by_topic(limits, tmp_path):
    rig = Rig.from_limits(limits, REACH)
    rig.run(0.3)
    rig.set(components__l_pull__stiffness=900)
    send_joints(rig.law, rig.tuning.mechanism.coordinates["posture"], ["neck_yaw"], [0.3])
    rig.tuning.save(tmp_path / "tuning.yaml")
    rig.start_vmc()
    assert rig.tuning.restore(tmp_path / "tuning.yaml")
    values = rig.tuning.mechanism.parameters()
    assert (values["components.l_pull.stiffness"], values["coordinates.posture.goal"]) == (
        900,
        START,
    )


def test_partial_joint_goals_from_another_thread_never_zero_the_other_joints(gems, limits):
    rig = Rig.from_limits(limits, REACH)
    rig.gate.auto_start = False  # While the gate waits, vmc anchors its goals at every state.
    rig.run(0.05)
    cycle, posture, stored = rig.law, rig.tuning.mechanism.coordinates["posture"], []

    def send():
        for _ in range(200):
            cycle.commands.call(lambda: cycle.change({"coordinates.posture.goal": START}))
            send_joints(cycle, posture, ["neck_yaw"], [0.3])
            stored.append(cycle.commands.call(lambda: list(posture.settings["goal"].value)))

    (sender := threading.Thread(target=send)).start()
    rig.run(60, lambda: not sender.is_alive())
    expected = np.where(np.array(gems.joint_names) == "neck_yaw", 0.3, gems.ready_pose)
    expected = [expected[gems.joint_index(name)] for name in posture.signal.axes.names]
    assert len(stored) == 200
    assert abs(np.subtract(stored, expected)).max() < 0.01


def test_an_error_in_the_gate_hands_over_to_the_drives_and_one_in_a_command_does_not(limits):
    rig, errors = Rig.from_limits(limits, REACH), []
    rig.gating.on_error = errors.append
    rig.run(0.5)
    with pytest.raises(ZeroDivisionError):
        rig.gating.commands.call(lambda: 1 / 0)
    rig.run(0.01)
    assert rig.gate.state == "running"

    def fail():
        raise GemsError("a broken check")

    start = rig.q
    rig.gate.checks.monitors["heating"].judge = fail
    rig.run(0.5)
    assert (rig.gate.state, str(errors[0])) == (
        "stopped: internal error: a broken check",
        "a broken check",
    )
    assert abs(rig.q - start).max() < 0.05


def test_an_error_in_the_law_leaves_the_robot_to_the_gates_hold(limits):
    rig = Rig.from_limits(limits, REACH)
    rig.run(0.5)

    def fail(q, v, dt):
        raise GemsError("a broken law")

    rig.law.live.law = fail
    rig.run(0.1)
    assert (rig.law.fault, rig.gate.cause[:14]) == ("a broken law", "request: stale")


def test_a_new_check_needs_only_its_class_its_place_in_the_list_and_its_modes(
    limits, monkeypatch, request
):
    class Curfew(Monitor):
        name = "curfew"

        def judge(self):
            return Fault.HEAT if self.context.situation.run_time > 0.2 else None

        def describe(self):
            return "curfew: time is up"

    monkeypatch.setattr(checks, "MONITORS", [*checks.MONITORS, Curfew])
    monkeypatch.setitem(modes.MONITORS, "curfew", modes.MONITORS["heating"])
    modes.rules_of.cache_clear()
    request.addfinalizer(modes.rules_of.cache_clear)
    rig = Rig.from_limits(limits, REACH)
    assert rig.run(1, lambda: rig.gate.mode == "stopped") == pytest.approx(0.3, abs=0.02)
    with pytest.raises(InputError, match="curfew: time is up"):
        rig.gate.reset()


_KERNELS = """
import resource, signal, sys
from gems_control.kernels.compiled import bind
from gems_control.safety.command import Command, clamp_torque
from gems_control.safety.core.exit import permit
import numpy as np
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
bind(clamp_torque, Command.zeros(2), np.zeros(2))()
print(*(bind(permit, *np.full((4, 2), x), 0.0)() for x in (0.0, np.nan)))
"""


@pytest.mark.parametrize("trouble", ["full", "unwritable"])
def test_without_room_for_the_cache_kernels_still_run_and_that_is_said_once(write, trouble):
    a_file = write("")
    folder = a_file.parent if trouble == "full" else a_file / "below"
    ran = subprocess.run(
        [sys.executable, "-c", _KERNELS, trouble],
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ran.stdout == "True False\n"
    assert ran.stderr.count("\n") == ran.stderr.count("compiled kernels cannot be kept") == 1


def test_the_status_has_the_lowest_margin_since_the_last_one(limits):
    rig = Rig.from_limits(limits, REACH)
    rig.run(0.3)
    rig.gating.status()
    margins = []
    rig.on_step = lambda: margins.append(rig.gate.checks.figures()["contact"]["margin"])
    rig.simulation.push("l_hand", [150, 0, 0, 0, 0, 0], 0.1)
    rig.run(0.6)
    assert rig.gate.state.startswith("stopped: tripwire")
    through, after = (rig.gating.status().figures for _ in range(2))
    assert through["tripwire"]["margin"] <= 0 < 0.8 < after["tripwire"]["margin"]
    assert (through["contact"]["margin"], after["contact"]["margin"]) == (min(margins), margins[-1])
