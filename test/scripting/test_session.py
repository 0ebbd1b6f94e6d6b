"""What a script can do, and each way in which it is told that it could not."""

import subprocess
import sys

import numpy as np
import pinocchio as pin
import pytest
from support import ROOT

from gems_control import InputError, simulate
from gems_control.bench.single_faults import in_a_copy
from gems_control.scripting import (
    BlockedError,
    CancelledError,
    RefusedError,
    StoppedError,
    TimedOutError,
)
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import Scene

UP = np.array([0, 0, 0.05])


@pytest.fixture(scope="module")
def warm():
    return simulate("impedance")


@pytest.fixture
def on_a_copy(warm):
    """Each test gets the same robot."""
    return lambda trial: in_a_copy(lambda: trial(warm))()


def test_a_pose_is_reached_and_read_as_the_truth_has_it(on_a_copy):
    def trial(robot):
        target = robot.position("l_hand") + UP
        turned = pin.exp3(np.array([0, -0.2, 0])) @ robot.pose("l_hand").matrix[:3, :3]
        robot.move_to("l_hand", target, turned)
        robot.sleep(0.2)
        truth = robot.truth.pose("l_hand")
        assert truth.position == pytest.approx(target, abs=0.01)  # Friction, on a soft spring.
        assert truth.matrix[:3, :3] == pytest.approx(turned, abs=0.05)
        assert robot.pose("l_hand").matrix == pytest.approx(truth.matrix, abs=1e-3)
        seen_from_head = np.linalg.inv(robot.truth.pose("head").matrix) @ truth.matrix
        assert robot.pose("l_hand", "head").matrix == pytest.approx(seen_from_head, abs=1e-3)
        elbow = robot.truth.joints()["l_elbow"]
        assert robot.joints()["l_elbow"].position == pytest.approx(elbow, abs=1e-3)
        return True

    assert on_a_copy(trial)


def test_the_wrench_at_a_point_is_that_of_a_known_push(on_a_copy):
    def trial(robot):
        force = np.array([8.0, -12.0, 16.0])
        robot.truth.push("l_hand", force, 1.0)
        robot.sleep(0.1)
        lever = robot.truth.pose("l_hand").matrix[:3, :3] @ (0, 0, 0.06)
        assert robot.force("l_hand") == pytest.approx(force, abs=1.5)
        assert robot.wrench("l_hand")[3:] == pytest.approx(np.cross(lever, force), abs=0.2)
        assert np.linalg.norm(robot.force("r_hand")) < 1.5
        assert not robot.force("l_elbow").any()
        robot.truth.push("r_forearm", [0, -20, 0], 1.0)  # Its origin is the elbow.
        robot.sleep(0.1)
        assert robot.force("r_elbow")[1] == pytest.approx(-20, abs=4)
        assert not robot.force("r_hand").any()
        return True

    assert on_a_copy(trial)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: r.move_to("l_hnd", UP), "did you mean 'l_hand'"),
        (lambda r: r.move_to("l_hand", [0, np.nan, 0]), "must be finite"),
        (lambda r: r.move_to("l_hand", UP, frame="table"), "'table'"),
        (lambda r: r.move_to("l_turn", UP), "is an orientation"),
        (lambda r: r.move_to("l_hand", UP, [0, 0, 0, 0]), "unit quaternion"),
        (lambda r: r.follow("l_hand", [0, 0.1], [UP, 9 * UP]), "over its goal_speed"),
        (lambda r: r.follow("l_hand", [1, 1], [UP, UP]), "times must rise"),
        (lambda r: r.follow("l_hand", [1, 2], [UP]), "must have shape"),
        (lambda r: r.move_joints("posture", {"l_elbo": 0}), "did you mean 'l_elbow'"),
        (lambda r: r.set({"components.pull.stiffness": 1e6}), "unstable"),
        (lambda r: r.set({"tripwire.collision_force": 90}, "safety"), "collision_force"),
        (lambda r: r.force("l_foot"), "unknown watched point"),
        (lambda r: r.load("no_such"), "no such mechanism"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(warm, call, cause):
    before = warm.get("coordinates.l_hand.goal")
    with pytest.raises(RefusedError, match=cause):
        call(warm)
    assert warm.get("coordinates.l_hand.goal") == before


def test_a_motion_that_times_out_is_braked_and_one_out_of_reach_is_blocked(on_a_copy):
    def trial(robot):
        start = robot.position("l_hand")
        with pytest.raises(TimedOutError, match="l_hand to arrive"):
            robot.move_by("l_hand", 4 * UP, speed=0.2, timeout=0.5)
        robot.sleep(0.3)
        assert 0.01 < robot.setpoint("l_hand")[2] - start[2] < 0.05
        with pytest.raises(BlockedError, match=r"l_elbow stays .* from its goal"):
            robot.move_joints("posture", {"l_elbow": -1.4})  # The hand's spring is stronger.
        robot.move_by("l_hand", UP, wait=False)
        robot.set({"coordinates.l_hand.goal": start})
        with pytest.raises(CancelledError, match="was set"):
            robot.wait()
        return True

    assert on_a_copy(trial)


def test_a_stop_raises_with_its_cause_and_a_reset_does_not_resume_the_motion(on_a_copy):
    def trial(robot):
        robot.truth.push("l_hand", [0, 60, 0], 0.03)
        with pytest.raises(StoppedError, match="tripwire") as stop:
            robot.move_by("l_hand", 4 * UP)
        assert robot.gate == ("stopped", stop.value.cause)
        robot.sleep(0.5)
        with pytest.raises(StoppedError):
            robot.stream("l_hand", UP)
        robot.reset()
        held = robot.position("l_hand")
        robot.sleep(0.4)
        assert robot.position("l_hand") == pytest.approx(held, abs=0.005)
        robot.stop()
        robot.sleep(0.01)
        return robot.gate.mode

    assert on_a_copy(trial) == "stopped"


def test_another_mechanism_follows_a_joint_path(on_a_copy):
    def trial(robot):
        robot.load("track")
        robot.follow_joints("path", ["l_elbow"], [0.3, 0.6], [[-1.05], [-1.15]])
        return robot.truth.joints()["l_elbow"], robot.value("path")[8]

    assert on_a_copy(trial) == pytest.approx((-1.15, -1.15), abs=0.01)


def test_on_the_floor_a_hand_stays_in_the_world_or_follows_the_torso():
    robot = simulate(mount="floor")
    robot.set({"coordinates.l_hand.reference": "world", "coordinates.r_hand.reference": "torso"})
    robot.sleep(0.3)
    left, right = robot.truth.position("l_hand"), robot.truth.position("r_hand")
    on_torso = robot.position("r_hand", "torso")
    # To the right: the other way, the trunk would turn into the arm that stays behind.
    robot.move_to("pelvis", orientation=[0, 0, -0.1], wait=False)
    robot.set({"coordinates.posture.goal_speed": 0.4})
    robot.move_joints("posture", {"trunk_yaw": -0.2}, wait=False)
    robot.sleep(1.2)
    assert robot.truth.position("l_hand") == pytest.approx(left, abs=0.01)
    assert robot.position("r_hand", "torso") == pytest.approx(on_torso, abs=0.005)
    assert np.linalg.norm(robot.truth.position("r_hand") - right) > 0.08


def test_a_simulation_needs_no_ros_and_repeats_itself():
    script = """if True:
        import sys, gems_control
        for _ in range(2):
            robot = gems_control.simulate(urdf="examples/slider.urdf", scene="config/flawed_scene.yaml")
            print(robot.joints())
        assert "rclpy" not in sys.modules
    """
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    first, second = run.stdout.splitlines()
    assert first == second


def test_a_plant_of_the_users_own_runs_and_samples_may_be_lost():
    class Wrapped:
        """No `MujocoPlant` to the simulator."""

        def __init__(self, model, obstacles, floor):
            inner = self.inner = MujocoPlant(model, obstacles, floor)
            self.q, self.v, self.contact_force = inner.q, inner.v, 0.0
            self.push, self.base = inner.push, inner.base
            self.foot_loads, self.close = inner.foot_loads, inner.close

        def step(self, torque):
            self.inner.step(torque)
            self.q, self.v = self.inner.q, self.inner.v

    with simulate("impedance", plant=Wrapped, scene=Scene(lost_samples=0.02)) as robot:
        target = robot.position("l_hand") + UP
        robot.move_to("l_hand", target)
        assert robot.truth.position("l_hand") == pytest.approx(target, abs=0.01)
        with pytest.raises(InputError, match="only a MujocoPlant"):
            robot.truth.force("table")
