"""Standing, in one process, on estimated state with noise, delay and mass errors."""

import math

import numpy as np
import pinocchio as pin
import pytest
from scipy.optimize import nnls

from gems_control import InputError, Robot
from gems_control.bench import balance, faults
from gems_control.bench.standing import grip_of, standing_rig, upright
from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.legs.stance import Stance
from gems_control.safety import Gate
from gems_control.vmc import Controller
from gems_description.paths import shipped


def test_the_estimate_follows_the_true_base_through_a_push(limits):
    robot, errors = standing_rig(limits), []
    robot.simulation.push("pelvis", [150, 200, 0, 0, 0, 0], 0.1)
    estimator, speeds = robot.gate.estimator, []
    for _ in range(1000):
        pose, twist = robot.simulation.plant.base()
        robot.step()
        turn = pin.log3(
            pin.Quaternion(pose[3:]).matrix().T @ pin.Quaternion(estimator.q[3:7]).matrix()
        )
        errors.append(
            [
                np.linalg.norm(x)
                for x in (estimator.q[:3] - pose[:3], turn, estimator.v[:3] - twist[:3])
            ]
        )
        speeds.append(np.linalg.norm(twist[:3]))
    assert max(speeds) > 0.2
    assert (np.max(errors, axis=0) < [0.015, 0.015, 0.08]).all()


def test_no_estimate_is_made_without_the_sensors(gems):
    with pytest.raises(InputError, match="IMU"):
        BaseEstimator(gems).update(gems.ready_pose, np.zeros(31), 0.001)


def test_a_gate_whose_imu_comes_later_than_the_joint_states_still_holds(gems, limits):
    gate = Gate(limits, standing=True)
    readings = gate.estimator.readings
    still = np.zeros(31)
    assert not gate.observe(1_000_000, gems.ready_pose, still)
    readings.imu[:] = [0, 0, 0, 1, 0, 0, 0, 0, 0, 9.81]
    readings.loads[:] = gems.mass * 9.81 / 2
    assert gate.observe(2_000_000, gems.ready_pose, still)
    knee = gems.joint_names.index("l_knee")
    assert gate.started
    assert gate.command()[knee] == pytest.approx(gate.checks.estimate.terms.weight[knee], rel=0.1)


def test_the_ground_is_asked_only_for_what_it_can_give(urdf, random):
    robot = Robot.from_urdf_text(urdf, floating=True)
    controller = Controller.from_dict(
        robot, {"components": {"weight": {"type": "GravityCompensation"}}, "stance": {}}
    )
    stance, weight = Stance(controller), controller.step(robot.ready_pose, np.zeros(37), 0.001)
    for _ in range(50):
        stance.joint_torques(weight + np.r_[random.normal(0, 500, 6), np.zeros(31)])
        for x, y, z, roll, pitch, _ in stance.wrenches():
            assert abs(x) + abs(y) <= 0.6 * z + 1e-6
            assert abs(pitch + 0.066 * x) <= 0.12 * z + 1e-6
            assert abs(roll - 0.066 * y) <= 0.0425 * z + 1e-6
        sharing = stance._sharing
        matrix = np.vstack([sharing.matrix, np.sqrt(sharing.spread) * np.eye(32)])
        best = nnls(matrix, np.r_[sharing.wanted, np.zeros(32)], maxiter=1000)[0]
        assert sharing.pushes == pytest.approx(best, abs=1e-4)
    torques = stance.joint_torques(weight)
    ground = dict(zip(("l_foot", "r_foot"), stance.wrenches(), strict=True))
    needed = robot.inverse_dynamics(robot.ready_pose, np.zeros(37), np.zeros(37), external=ground)
    assert needed == pytest.approx(np.r_[np.zeros(6), torques], abs=0.05)


def test_a_force_beyond_the_soles_does_not_throw_the_load_on_a_foot_that_is_a_little_ahead():
    robot = Robot.from_robot_file(shipped("config/unmeasured_gems.yaml"), floating=True)
    controller = Controller.from_dict(
        robot, {"components": {"weight": {"type": "GravityCompensation"}}, "stance": {}}
    )
    q = robot.ready_pose
    for joint, angle in (("l_hip_pitch", 0.005), ("l_ankle_pitch", -0.005)):
        q[7 + robot.joint_names.index(joint)] += angle
    stance, tau = Stance(controller), controller.step(q, np.zeros(37), 0.001)
    tau[0] += 200
    for _ in range(50):
        stance.joint_torques(tau)
    left, right = stance.wrenches()[:, 2]
    assert abs(stance.shortfall()) > 20 and abs(left - right) < 0.2 * (left + right)


@pytest.mark.parametrize("eighth", range(5))
def test_it_recovers_from_35_newton_seconds_without_a_step(limits, eighth):
    angle = eighth * math.pi / 4
    assert balance.survives(limits, 0, np.array([math.cos(angle), math.sin(angle)]), 35.0)


def test_it_squats_and_rises(limits):
    assert max(balance.squat(limits, 1)) < 0.02


@pytest.mark.parametrize("seed", [0, 8])
def test_it_reaches_with_a_bent_spine_while_the_gate_slows_its_head(limits, seed):
    error, bend = balance.reach(limits, seed)
    assert (error < 0.01, bend > 0.3) == (True, True)


def test_it_carries_ten_kilograms(limits):
    assert balance.carry(limits, 1) < 0.01


def test_it_stands_on_a_slope(limits):
    slip, off_centre = balance.stand_still(limits, 1, 2.0, math.radians(5))
    assert (slip < 0.005, off_centre < 0.02) == (True, True)


def test_it_outlives_a_controller_that_dies_mid_squat(limits):
    assert balance.outlives_its_controller(limits, 1, seconds=3) < 0.005


def test_stopped_on_one_foot_it_stays_on_one_foot(limits):
    balance.lift_a_foot(robot := standing_rig(limits, 1))
    assert robot.gate.running
    robot.gate.stop("asked for")
    robot.run(2)
    assert upright(robot)
    assert robot.soles()[1, 2] == pytest.approx(balance.LIFT, abs=0.03)


def test_an_arm_mechanism_runs_unchanged_and_a_blow_to_the_hand_still_stops_it(limits):
    robot, goal = standing_rig(limits, mechanism="reach"), [0.42, 0.24, 0.28]
    robot.set(coordinates__l_hand__goal=goal)
    robot.run(2.5)
    assert robot.gate.state == "running"
    assert grip_of(robot, "l_hand") == pytest.approx(goal, abs=0.005)
    robot.simulation.push("l_hand", [0, 50, 0, 0, 0, 0], 0.1)
    robot.run(2)
    assert "tripwire" in robot.gate.cause
    assert upright(robot)


def test_a_weak_pack_never_starves_the_legs(limits):
    # Neither the push nor the speed that it gives may stop the gate, which would end the derating.
    robot = standing_rig(
        faults.unslowed(limits, {"droop.margin": 9, "tripwire.collision_force": 1e3})
    )
    robot.simulation.push("pelvis", [-300, 0, 0, 0, 0, 0], 0.1)
    robot.run(2.5)
    assert robot.gate.cause.startswith("droop")
    assert upright(robot)


def test_in_a_fall_it_warns_and_goes_down_without_thrashing(limits):
    robot, fastest = standing_rig(limits.changed({"stepping.permitted": False})), []
    robot.simulation.push("pelvis", [-750, 0, 0, 0, 0, 0], 0.1)
    robot.run(1, lambda: robot.gate.lowering)
    assert robot.gate.mode == "stopped"
    assert robot.centre()[2] > 0.9
    assert 0.2 < robot.gate.checks.estimate.feet.capture.time_left < 1
    assert robot.gate.checks.figures()["fall"]["margin"] < 0
    robot.run(0.5, lambda: fastest.append(abs(robot.v).max()))
    assert max(fastest) < 8
    robot.run(4)
    assert abs(robot.v).max() < 1
    with pytest.raises(InputError, match="fall"):
        robot.gate.reset()
