import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from support import GRIP, derivative, running_rig, sliders

from gems_control import Controller, InputError
from gems_control.simulation.scene import Payload, Scene
from gems_control.vmc import JointTrajectory
from gems_control.vmc.tracking.adaptation import PayloadEstimator
from gems_control.vmc.tracking.trajectory import spline_slopes

ARM = ["l_shoulder_pitch", "l_shoulder_roll", "l_elbow", "l_wrist_pitch"]
SPRING = {
    "coordinates": {"path": {"type": "TrajectoryError", "tolerance": 9}},
    "components": {"stay": {"type": "LinearSpring", "coordinate": "path", "stiffness": 1}},
}


def swing(robot, seconds, hertz=0.5):
    times = np.arange(0, seconds + 0.01, 0.05)
    start = robot.ready_pose[[robot.joint_index(name) for name in ARM]]
    wave = (1 - np.cos(2 * np.pi * hertz * times[:, None] * [1, 0.5, 1, 1.5])) / 2
    return JointTrajectory(ARM, times, start + wave * [-0.5, 0.4, -0.4, 0.5])


def reference(orders, seconds):
    """Where a spring of 1 N/m pulls two sliders that are held at zero."""
    controller, path = Controller.from_dict(sliders(2), SPRING), []
    for step in range(round(seconds * 1000)):
        if step in orders:
            controller.follow("path", orders[step])
        path.append(controller.step([0, 0], [0, 0], 0.001))
    return np.array(path)


def test_a_trajectory_passes_its_points_and_its_rates_are_its_derivatives(random):
    times, points = np.cumsum(random.uniform(0.1, 1, 6)), random.normal(size=(3, 6, 2))
    trajectory = JointTrajectory("ab", times, *points)
    assert np.array([trajectory.at(t - 1e-12) for t in times]) == pytest.approx(
        points.swapaxes(0, 1), abs=1e-7
    )
    for time in random.uniform(times[0], times[-1], 20):
        assert derivative(lambda t: trajectory.at(t[0])[:2], [time])[..., 0] == pytest.approx(
            trajectory.at(time)[1:], rel=1e-5, abs=1e-5
        )


def test_the_errors_jacobian_matches_finite_differences_and_carries_the_force(gems, random):
    controller, rest = Controller.from_dict(gems, SPRING), np.zeros(31)
    controller.step(gems.ready_pose, rest, 0.001)

    def error(q):
        controller.step(q, rest, 0.001)
        return controller.value("path")

    q = random.uniform(-1, 1, 31)
    assert derivative(error, q) == pytest.approx(controller.jacobian("path"), abs=1e-7)
    assert controller.step(q, rest, 0.001) == pytest.approx(gems.ready_pose - q)


def test_computed_torque_alone_carries_a_mass_along_its_trajectory():
    ahead = {"ahead": {"type": "ComputedTorque", "coordinate": "path"}}
    controller, q, v = Controller.from_dict(sliders(1), SPRING | {"components": ahead}), 0.0, 0.0
    controller.follow("path", JointTrajectory(["s0"], [2.0], [[0.4]]))
    for _ in range(2500):
        v += 0.001 * controller.step([q], [v], 0.001)[0]
        q += 0.001 * v
    assert (q, v) == pytest.approx((0.4, 0.0), abs=1e-4)


def test_one_point_ahead_is_reached_on_time_by_a_minimum_jerk_move():
    path, share = (
        reference({0: JointTrajectory(["s1"], [2.0], [[0.4]])}, 2.5),
        np.arange(1, 2001) / 2000,
    )
    assert path[:2000, 1] == pytest.approx(
        0.4 * (10 * share**3 - 15 * share**4 + 6 * share**5), abs=1e-6
    )
    assert (abs(path[:, 0]).max(), path[-1, 1]) == (0, pytest.approx(0.4))


def test_no_seam_makes_position_speed_or_acceleration_jump():
    times = np.linspace(0, 2, 21)
    waves = np.column_stack([np.sin(2 * times), np.cos(2 * times)])
    far = JointTrajectory(["s0", "s1"], times, 0.3 * waves, 0.6 * waves[:, ::-1] * [1, -1])
    back = JointTrajectory(["s0"], [0, 1.5], [[-0.2], [-0.5]], [[-0.2], [-0.2]])
    path = reference({10: far, 1500: back, 5000: far, 5700: None}, 8)
    assert abs(np.diff(path, 2, axis=0)).max() / 1e-6 < 6
    assert (
        abs(np.diff(path, 3, axis=0)).max() / 1e-9 < 500
    )  # The torque rate, as each mass is 1 kg.
    assert abs(path[:1500, None] - far.points[:3, 0]).max(axis=2).min(axis=0).max() < 1e-3
    assert -0.6 < path[4900, 0] < -0.5
    assert np.ptp(path[7500:], axis=0) == pytest.approx(0)


def test_a_trajectory_that_carries_on_from_the_last_keeps_its_time():
    times = np.linspace(0, 3, 31)
    whole = JointTrajectory(["s0"], times, 0.3 - 0.3 * np.cos(2 * times[:, None]))
    rest = JointTrajectory(
        ["s0"], times[:21], *np.add(whole.points[10:], [[0.02], [0], [0]]).swapaxes(0, 1)
    )
    path = reference({0: whole, 1000: rest}, 2)
    assert path[1499, 0] == pytest.approx(whole.at(1.5)[0, 0] + 0.02, abs=1e-6)


def test_a_long_wait_for_the_first_point_swings_no_joint_out():
    moving = JointTrajectory(["s0", "s1"], [2], [[1, 1]])
    late = JointTrajectory(["s0"], [6, 6.5, 7], [[0.5], [0.75], [1.0]])
    path = reference({0: moving, 1000: late}, 9)
    assert path[1000:].min() > 0.45
    assert path[:7000].max() < 0.7
    assert path[7499] == pytest.approx([0.75, path[2000, 1]])


def test_a_far_point_in_motion_is_passed_by_no_more_than_its_braking_distance():
    path = reference({0: JointTrajectory(["s0"], [0], [[1.0]], [[1.0]])}, 6)
    assert path[-1, 0] == path.max() == pytest.approx(1 + 1.875 / 5 / 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["l_elbo"], [1], [[0]]), "did you mean 'l_elbow'"),
        ((["l_elbow"], [1], [[1.0]]), "outside its range"),
        ((["l_elbow"], [0, 0.01], [[-1], [-2]]), "over its limit of 14"),
        ((["l_elbow"], [1], [[-0.1]], [[2.0]]), "before it rests"),
        ((["l_elbow"], [1, 1], [[0], [0]]), "point 1 is at 1 s"),
        ((["l_elbow"], [1, 2], [[0], [np.nan]]), "positions of point 1"),
        ((["l_elbow"], [1, 2], [[0], [0]], [[0], []]), "velocities must be numbers, as many"),
        ((["l_elbow", "l_elbow"], [1], [[0, 0]]), "named once"),
    ],
)
def test_a_bad_trajectory_is_refused(arguments, cause, gems):
    with pytest.raises(InputError, match=cause):
        Controller.from_dict(gems, SPRING).follow("path", JointTrajectory(*arguments))


def test_feed_forward_cuts_the_error_fivefold_at_equal_gains(gems, limits):
    errors = []
    for ahead in (False, True):
        rig = running_rig(gems, "track", limits, Scene(delay=0.002))
        rig.impose("components.ahead.enabled", ahead)
        rig.run(0.4)
        rig.controller.follow("path", swing(gems, 4))
        errors.append(np.sqrt(np.mean(rig.trace(4, lambda: rig.controller.value("path")) ** 2)))  # noqa: B023
        assert rig.gate.state == "running"
    assert errors[0] > 5 * errors[1]


def test_the_energy_balance_counts_a_trajectory_as_a_source(gems):
    rig = running_rig(gems, "track")
    rig.impose("components.ahead.enabled", False)
    rig.controller.follow("path", swing(gems, 4))
    rig.run(2.6)
    energy = rig.controller.energy
    assert energy.dissipated > 0.01
    assert energy.stored == pytest.approx(
        energy.source - energy.dissipated - energy.port, abs=0.01 * energy.dissipated
    )


def test_a_trajectory_is_given_up_when_a_joint_cannot_follow(gems):
    rig = running_rig(gems, "track")
    rig.controller.follow("path", swing(gems, 8))
    rig.simulation.push("l_hand", [0, 0, 0, 0, 9, 0], 0.5)
    rig.run(2.5)
    assert rig.controller.trackers["path"].reference.status.startswith("gave up: l_wrist_")
    assert abs(rig.v).max() < 0.01


def test_the_payloads_regressor_gives_the_torque_that_a_payload_adds(gems, random):
    q, v, a = random.uniform(-1, 1, (3, 31))
    loaded = gems.with_payload("l_hand", 2, (0.1, 0, 0))
    regressor = PayloadEstimator(gems, "l_hand").regressor(gems.full_positions(q), v, v, a)
    added = loaded.inverse_dynamics(q, v, a) - gems.inverse_dynamics(q, v, a)
    assert regressor @ [2, 0.2, 0, 0, 0, 0, 0.02, 0, 0, 0.02] == pytest.approx(added, abs=1e-9)


def test_adaptation_finds_an_unknown_payload_and_removes_its_error(gems):
    rig, errors = (
        running_rig(
            gems, "track", scene=Scene(payloads=(Payload("l_hand", 2.0, GRIP),), delay=0.002)
        ),
        [],
    )
    for learning in (False, True):
        rig.impose("components.learn.enabled", learning)
        rig.controller.follow("path", swing(gems, 8))
        errors.append(abs(rig.trace(8, lambda: rig.controller.value("path"))[-2000:]).max())
    assert rig.controller.payload_mass("learn") == pytest.approx(2.0, abs=0.1)
    assert errors[0] > 5 * errors[1]


@pytest.mark.parametrize("count", [2, 3, 4, 50])
@pytest.mark.parametrize("ends", ["clamped", "natural"])
def test_missing_rates_are_those_of_scipys_cubic_spline(count, ends, random):
    times = np.cumsum(random.uniform(0.01, 1, count))
    values = random.normal(size=(count, 3))
    ours = spline_slopes(times, values, ends_at_rest=ends == "clamped")
    assert ours == pytest.approx(CubicSpline(times, values, bc_type=ends)(times, 1), abs=1e-9)


@pytest.mark.parametrize("ending", ["given up", "cancelled"])
def test_the_reference_of_a_joint_that_is_stuck_comes_to_rest_at_the_joint(ending):
    coordinates = {"path": {"type": "TrajectoryError"}}
    controller = Controller.from_dict(sliders(1), SPRING | {"coordinates": coordinates})
    controller.follow("path", JointTrajectory(["s0"], [2], [[2.0]]))
    path = []
    for step in range(2500):
        if step == 500 and ending == "cancelled":
            controller.follow("path", None)
        path.append(controller.step([0], [0], 0.001)[0])
    assert path[-1] == pytest.approx(0, abs=1e-9)
    if ending == "given up":
        assert max(path) == pytest.approx(0.3, abs=0.002)
        assert path[np.argmax(path) + 1] == pytest.approx(0, abs=1e-9)


def test_a_joint_that_the_next_trajectory_leaves_out_does_not_brake_past_its_end():
    first = JointTrajectory(["s0"], [0, 0.5], [[0], [0.5]])
    path = reference({0: first, 350: JointTrajectory(["s1"], [1], [[0.1]])}, 1.5)
    assert 0.42 < path[:, 0].max() < 0.501
    assert path[-1] == pytest.approx([path[:, 0].max(), 0.1], abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_filled_in_rates_swing_no_joint_past_its_points(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.05, 2, 30))
    points = np.cumsum(random.normal(size=(30, 2)) * (random.random((30, 2)) > 0.3), axis=0)
    trajectory = JointTrajectory("ab", times, points)
    for piece in range(29):
        ends = points[piece : piece + 2]
        between = np.array([trajectory.at(t)[0] for t in np.linspace(*times[piece : piece + 2])])
        assert (between > ends.min(axis=0) - 2e-3).all()
        assert (between < ends.max(axis=0) + 2e-3).all()
