"""Bad readings, through the cycles that the nodes run, judged by the simulator's ground truth."""

import dataclasses
import math

import numpy as np
import pinocchio as pin
import pytest
from support import ROOT, altered

from gems_control import Robot
from gems_control.bench.injection import FAULTS
from gems_control.bench.single_faults import Referee, try_fault
from gems_control.bench.standing import standing_rig, upright
from gems_control.safety import Limits
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Scene

KINDS = {fault.name: fault for fault in FAULTS}


def once(rig, spoil):
    rig.on_sample = spoil
    rig.step()
    rig.on_sample = lambda sample: None


def spin_gyro(sample):
    sample.imu[5] += 4.0


def tilt(sample):
    sample.imu[:4] = pin.Quaternion(pin.exp3(np.array([0, 0.25, 0]))).coeffs()


def add_at_elbow(row, error):
    def spoil(sample):
        sample.state[row, 8] += error

    return spoil


@pytest.mark.parametrize(
    "spoil",
    [spin_gyro, tilt, *(add_at_elbow(*e) for e in [(0, 0.3), (1, 1), (1, 300), (2, 3e38)])],
    ids=["gyro", "tilt", "position", "velocity", "absurd velocity", "absurd effort"],
)
def test_one_bad_sample_is_ridden_through_and_counted(in_situation, spoil):
    def trial(rig):
        before = rig.gate.checks.figures()["sensors"]["samples ridden through"]
        referee = Referee(rig)
        once(rig, spoil)
        outcome = referee.watch(0.3)
        return outcome, rig.gate.checks.figures()["sensors"]["samples ridden through"] - before

    outcome, counted = in_situation("standing", trial)
    assert (outcome.stopped, outcome.fell, counted) == (False, False, 1)


@pytest.mark.parametrize("error", [0.05, 0.19, 0.5])
@pytest.mark.parametrize("source", ["gyro", "trunk_pitch", "l_hip_roll"])
def test_a_spike_too_small_to_be_doubted_is_not_taken_for_a_blow(gems, in_situation, source, error):
    def spoil(sample):
        if source == "gyro":
            sample.imu[4:7] += error
        else:
            sample.state[1, gems.joint_index(source)] += error

    def trial(rig):
        referee = Referee(rig)
        once(rig, spoil)
        return referee.watch(0.1)

    assert not in_situation("one foot", trial).stopped


@pytest.mark.parametrize("number", range(len(FAULTS)), ids=list(KINDS))
def test_no_single_fault_throws_the_robot_down(in_situation, number):
    fault = FAULTS[number]
    situation = "squatting" if fault.blinds or number % 2 else "one foot"
    outcome = in_situation(
        situation, lambda rig: try_fault(rig, fault, np.random.default_rng(number), patience=0.5)
    )
    assert not (outcome.fell or outcome.bad_command), outcome
    assert outcome.speed_share < 1
    assert not (fault.isolated and outcome.stopped), outcome


@pytest.mark.parametrize("joint", ["trunk_pitch", "l_hip_pitch"])
def test_a_velocity_that_its_position_does_not_show_never_kicks(gems, in_situation, joint):
    def trial(rig):
        def offset(sample):
            sample.state[1, gems.joint_index(joint)] += 5.6

        referee = Referee(rig)
        rig.on_sample = offset
        return referee.watch(0.3)

    outcome = in_situation("squatting", trial)
    assert (joint in outcome.state, outcome.speed_share < 0.2) == (True, True), outcome


def test_lowering_ends_when_balance_is_back(in_situation):
    def trial(rig):
        rig.gate.stop("to change a limit")
        rig.set_limits({"stepping.permitted": False})
        rig.run(0.3)
        rig.simulation.push("pelvis", [-1300, 0, 0, 0, 0, 0], 0.06)
        rig.run(0.3, lambda: rig.gate.lowering)
        lowered = rig.gate.lowering
        rig.simulation.push("pelvis", [1300, 0, 0, 0, 0, 0], 0.06)  # A hand that catches it.
        rig.run(2.5)
        return lowered, upright(rig), rig.centre()[2]

    lowered, stands, height = in_situation("standing", trial)
    assert (lowered, stands, height > 0.85) == (True, True, True)


@pytest.mark.parametrize("lost", ["state", "imu"])
def test_without_states_or_imu_the_knee_keeps_its_standing_torque(gems, in_situation, lost):
    def trial(rig):
        knee, commands = gems.joint_index("l_knee"), []
        rig.on_sample = lambda sample: setattr(sample, lost, None)
        rig.run(0.3, lambda: commands.append(rig.gate.output[knee]))
        return rig.gate.mode, commands

    mode, commands = in_situation("standing", trial)
    assert mode == "stopped"
    assert -60 < min(commands) <= max(commands) < -25


@pytest.mark.parametrize(("bits", "ripple"), [(14, 6.0), (12, 8.0)])
def test_with_coarse_encoders_it_stands_and_its_hold_is_quiet(limits, bits, ripple):
    coarse = altered(limits, drive={"encoder_resolution": math.tau / 2**bits})
    robot, commands = standing_rig(coarse, position_noise=0.0), []
    robot.run(1.5)
    # With 12 bits the estimated velocity lags too much for the shipped gains, and vmc says so.
    assert robot.gate.running if bits == 14 else "unstable" in robot.gate.active_fault()
    robot.gate.stop("asked for")
    robot.run(1)
    robot.run(0.5, lambda: commands.append(robot.gate.output.copy()))
    assert upright(robot)
    assert not robot.simulation.holding
    assert np.std(commands, axis=0).max() < ripple  # N m


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_the_ripple_of_14_bit_encoders_is_not_taken_for_a_push(limits, seed):
    coarse = altered(limits, drive={"encoder_resolution": math.tau / 2**14})
    robot = standing_rig(coarse, seed, position_noise=0.0)
    assert robot.gate.running, robot.gate.state


def test_without_a_velocity_state_a_hand_still_reaches_its_goal(limits):
    rig = Rig.from_limits(altered(limits, velocity=False), ROOT / "config/mechanisms/reach.yaml")
    rig.run(0.5)
    rig.set(coordinates__l_hand__goal=[0.4, 0.3, 0.3])
    rig.run(2)
    assert rig.gate.running
    hand = rig.truth.frame_position(rig.q, "l_hand", (0, 0, -0.06))
    assert hand == pytest.approx([0.4, 0.3, 0.3], abs=0.005)


def test_stamps_that_jitter_are_no_fault(in_situation):
    def trial(rig):
        random, referee = np.random.default_rng(0), Referee(rig)

        def jitter(sample):
            sample.stamp += int(random.uniform(-7e5, 7e5))

        rig.on_sample = jitter
        return referee.watch(1.0)

    assert not in_situation("standing", trial).stopped


WHEEL = """<robot name="wheel"><link name="base"/><link name="rim"><inertial><mass value="2"/>
<inertia ixx="0.1" iyy="0.1" izz="0.1"/></inertial></link><joint name="axle" type="continuous">
<parent link="base"/><child link="rim"/><axis xyz="0 0 1"/><limit effort="20" velocity="10"/></joint></robot>"""
TURN = """coordinates: {angle: {type: Joints, goal: [7], goal_speed: 3}}
components:
  spring: {type: LinearSpring, coordinate: angle, stiffness: 20}
  damper: {type: LinearDamper, coordinate: angle, damping: 2}
"""


@pytest.fixture
def wheel(write):
    limits = Limits.from_file(Robot.from_urdf_text(WHEEL), write("{}", "safety.yaml"))
    return Rig.from_limits(limits, write(TURN), Scene(delay=0.002))


@pytest.mark.parametrize("lowest", [-math.pi, 0.0])
def test_a_continuous_joint_may_wrap(wheel, lowest):
    def wrap(sample):
        sample.state[0] = (sample.state[0] - lowest) % math.tau + lowest

    wheel.on_sample = wrap
    wheel.run(4)
    assert wheel.gate.state == "running"
    assert wheel.q == pytest.approx([7], abs=0.02)


def test_after_a_jump_the_hold_stays_where_the_joint_really_is(gems, in_situation):
    def trial(rig):
        rig.gate.stop("asked for")
        rig.run(0.6)
        start, speeds = rig.q, []
        rig.on_sample = add_at_elbow(0, 1.0)
        rig.run(0.5, lambda: speeds.append(abs(rig.v).max()))
        return abs(rig.q - start).max(), max(speeds)

    moved, fastest = in_situation("hanging", trial)
    assert (moved < 0.01, fastest < 0.1) == (True, True)


def test_a_stamp_that_leaps_ahead_does_not_let_the_torque_leap(in_situation):
    def trial(rig):
        before = rig.gate.output.copy()
        rig.on_sample = lambda sample: setattr(sample, "stamp", sample.stamp + 12_000_000)
        rig.on_request = lambda request: dataclasses.replace(request, torque=request.torque + 40)
        rig.step()
        return (
            abs(rig.gate.output - before) / rig.gate.limits.per_joint("joints.torque_rate")
        ).max()

    assert 0.001 <= in_situation("hanging", trial) < 0.0021
