"""An arm with the files of `gems init` moves as far as it was told to, and along the way it was told."""

from pathlib import Path

import numpy as np
import pytest

from gems_control import simulate
from gems_control.bench.single_faults import in_a_copy
from gems_control.cli.main import main
from gems_control.scripting import RefusedError

JOINTS = ["joint1", "joint2", "joint3", "joint4"]
WRIST = np.array([0, 0, 0, 1.0])
ARM = np.array([1, 0.1, -0.3, 1])
LIMIT = 2.5  # rad/s in the URDF, of which the gate permits half
TRACK = """
coordinates: {path: {type: TrajectoryError}}
components:
  weight: {type: GravityCompensation}
  ahead: {type: ComputedTorque, coordinate: path}
  stay: {type: LinearSpring, coordinate: path, stiffness: [100, 100, 50, 2]}
  settle: {type: LinearDamper, coordinate: path, damping: [6, 6, 2, 0.1]}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    assert main(["init", str(Path(__file__).with_name("arm.urdf")), "-o", str(folder)]) == 0
    (folder / "track.yaml").write_text(TRACK)
    return folder


def copies_of(robot):
    return lambda trial: in_a_copy(lambda: trial(robot))()


@pytest.fixture(scope="module")
def impedance(folder):
    return copies_of(simulate(robot=folder / "robot.yaml"))


@pytest.fixture(scope="module")
def tracking(folder):
    return copies_of(simulate(folder / "track.yaml", robot=folder / "robot.yaml"))


@pytest.mark.parametrize("rate", [10, 100])
def test_a_stream_that_descends_and_stays_above_a_table_does_not_reach_it(impedance, rate):
    def trial(robot):
        start = robot.position("tool")
        log = robot.log(lambda: (robot.setpoint("tool")[2], robot.truth.position("tool")[2]))
        for time in robot.ticks(1.2, rate):
            robot.stream("tool", start - [0, 0, min(0.2 * time, 0.12)])
        return start[2] - 0.12 - np.min(log, axis=0)

    setpoint, tool = impedance(trial)
    assert setpoint == pytest.approx(0, abs=1e-9)
    assert tool < 0.008


@pytest.mark.parametrize("rate", [10, 30, 100])
def test_motion_dies_out_while_the_measured_position_is_sent_back(impedance, rate):
    def trial(robot):
        start = robot.position("tool")
        for time in robot.ticks(0.4, rate):
            robot.stream("tool", start + np.array([0, 0.15 * time, 0]))
        log = robot.log(lambda: robot.truth.position("tool"))
        for _ in robot.ticks(1.5, rate):
            robot.stream("tool", robot.position("tool"))
        return np.array(log)

    positions = impedance(trial)
    assert np.linalg.norm(positions - positions[0], axis=1).max() < 0.01
    assert np.linalg.norm(positions[-1] - positions[-500]) < 0.002


@pytest.mark.parametrize("rate", [10, 30, 100])
def test_deltas_on_the_measured_position_move_the_tool_by_less_than_their_sum(impedance, rate):
    def trial(robot):
        start = robot.truth.position("tool")
        for time in robot.ticks(2, rate):
            robot.stream("tool", robot.position("tool") + np.array([0, 0.1 / rate * (time < 1), 0]))
        return robot.truth.position("tool") - start

    moved = impedance(trial)
    assert 0.06 < moved[1] <= np.linalg.norm(moved) < 0.1


def test_a_path_that_the_gate_slows_is_kept_to_and_a_cancel_ends_it_near_the_tool(impedance):
    radius = 0.038
    times = np.linspace(0, 2, 101)
    angles = np.pi * times - np.sin(np.pi * times)
    circle = radius * np.column_stack([0 * times, np.sin(angles), np.cos(angles)])

    def trial(robot):
        robot.set({"contact.speed_share": 0.05}, "safety")
        centre = robot.position("tool") - circle[0]
        log = robot.log(lambda: robot.truth.position("tool") - centre)
        robot.follow("tool", times, centre + circle)
        lap = np.array(log)
        robot.follow("tool", times, centre + circle, wait=False)
        robot.sleep(1)
        cancelled = log[-1]
        robot.cancel("tool")
        robot.sleep(1)
        return lap, np.linalg.norm(log[-1] - cancelled)

    lap, after_cancel = impedance(trial)
    assert len(lap) > 2500
    assert abs(np.linalg.norm(lap, axis=1) - radius).max() < 0.02
    assert after_cancel < 0.02


def planned(robot, direction, way, speed, acceleration, **options):
    """Follow a line as a time-optimal planner sends it: points 0.1 s apart, with a cruise."""
    ramp = speed / acceleration
    end = way / speed + ramp
    t = np.minimum(np.arange(np.ceil(end / 0.1) + 1) * 0.1, end)
    v = np.minimum(np.minimum(acceleration * t, speed), acceleration * (end - t))
    s = np.where(t < ramp, acceleration * t**2 / 2, speed * (t - ramp / 2))
    s = np.where(t < end - ramp, s, way - acceleration * (end - t) ** 2 / 2)
    positions = robot.setpoint("path") + np.outer(s, direction)
    robot.follow_joints("path", JOINTS, t, positions, np.outer(v, direction), **options)


def watch(robot, direction):
    """A log of how far the joints have come along a line, and how far they are off it."""
    start = robot.setpoint("path")

    def measure():
        moved = np.array(list(map(robot.truth.joints().get, JOINTS))) - start
        along = moved @ direction / (direction @ direction)
        return along, np.linalg.norm(moved - along * direction)

    return robot.log(measure)


@pytest.mark.parametrize(
    ("share", "way", "acceleration"), [(1.0, 2.5, 5), (0.9, 2.5, 5), (0.9, 1.1, 15)]
)
def test_a_trajectory_is_slowed_to_the_gates_speed(tracking, share, way, acceleration):
    def trial(robot):
        log = watch(robot, WRIST)
        modes = robot.log(lambda: robot.gate.mode)
        planned(robot, WRIST, way, share * LIMIT, acceleration)
        robot.sleep(0.2)
        return np.array(log)[:, 0], set(modes)

    along, modes = tracking(trial)
    assert (along.max(), along[-1]) == pytest.approx((way, way), abs=2e-3)
    assert 1e3 * np.diff(along).max() == pytest.approx(LIMIT / 2, rel=0.03)
    assert modes == {"running"}


def test_a_trajectory_whose_own_points_pass_the_urdfs_speed_is_refused(tracking):
    def trial(robot):
        with pytest.raises(RefusedError, match=r"2\.6, over its limit of 2\.5"):
            planned(robot, WRIST, 2.5, 2.6, 5)
        return True

    assert tracking(trial)


def test_a_script_waits_for_a_trajectory_that_lower_limits_make_far_longer(tracking, monkeypatch):
    monkeypatch.setattr("gems_control.scripting.motions._SPARE_TIME", 0.2)

    def trial(robot):
        robot.set({"joints.speed": 0.1}, "safety")
        robot.sleep(0.05)
        log = watch(robot, WRIST)
        planned(robot, WRIST, 0.2, 1, 15)
        return np.array(log)[:, 0]

    along = tracking(trial)
    assert along[-1] == pytest.approx(0.2, abs=2e-3)
    assert 1e3 * np.diff(along).max() < 0.102 * LIMIT


def test_a_trajectory_waits_for_an_arm_that_the_contact_limit_slows(tracking):
    def trial(robot):
        robot.set({"contact.speed_share": 0.3}, "safety")
        log = watch(robot, ARM)
        causes = robot.log(lambda: robot.gate.cause.partition(":")[0])
        planned(robot, ARM, 1.0, 1.2, 10)
        robot.sleep(0.2)
        return np.array(log).T, set(causes)

    (along, off), causes = tracking(trial)
    assert "contact" in causes
    assert (along.max(), along[-1]) == pytest.approx((1, 1), abs=5e-3)
    assert off.max() < 0.05


def test_a_cancel_near_the_end_does_not_brake_past_it(tracking):
    def trial(robot):
        log = watch(robot, WRIST)
        planned(robot, WRIST, 0.6, 1.2, 15, wait=False)
        robot.wait_until(lambda: log and log[-1][0] > 0.5, 2)
        robot.cancel("path")
        robot.sleep(1)
        return np.array(log)[:, 0].max()

    assert 0.5 < tracking(trial) < 0.602
