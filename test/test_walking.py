"""Walking through the gate, in one process, on estimated state with noise, delay and mass errors."""

import math
import re

import numpy as np
import pinocchio as pin
import pytest
from support import ROOT

from gems_control import InputError, Robot, simulate
from gems_control.bench import trips
from gems_control.bench.floors import block
from gems_control.bench.injection import FAULTS
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.standing import upright
from gems_control.bench.walking import Velocity, comes_to_stand, failure_of, walk_for, walking_rig
from gems_control.cli.main import main
from gems_control.commissioning.budget import budget
from gems_control.legs.build import build_of
from gems_control.legs.drawing import gait_figures
from gems_control.legs.gait import SWINGING, TRANSFERRING
from gems_control.legs.motion import Motion
from gems_control.legs.velocity_command import VelocityCommand
from gems_control.runtime.steering import send_destination, send_velocity
from gems_control.safety import Limits
from gems_control.scripting import RefusedError


def on_copies(robot):
    return lambda trial: in_a_copy(lambda: trial(robot))()


@pytest.fixture(scope="module")
def robot(limits):
    return walking_rig(limits, seed=1)


@pytest.fixture(scope="module")
def standing(robot):
    """Runs a trial on a copy of a robot that stands."""
    return on_copies(robot)


@pytest.fixture(scope="module")
def striding(limits):
    """Likewise, on one that has just come up to 0.8 m/s."""
    robot = walking_rig(limits, seed=2)
    assert walk_for(robot, 2.4, trips.FAST)
    return on_copies(robot)


def test_a_soles_jacobian_and_drift_agree_with_finite_differences(gems, random):
    def moved(q, step):
        root = pin.XYZQUATToSE3(q[:7]) * pin.exp6(step[:6])
        return np.r_[pin.SE3ToXYZQUAT(root), q[7:] + step[6:]]

    robot = Robot(gems.model, floating=True)
    motion = Motion(robot, build_of(gems.model))
    q = moved(robot.ready_pose, random.normal(0, 0.2, robot.nv))
    v = random.normal(0, 1, robot.nv)
    soles = []
    for step in (-1e-6, 1e-6, 0.0):
        motion.load(moved(q, step * v), v)
        motion.measure()
        soles.append(motion.feet.copy())
    before, after, now = soles
    rates = {name: (after[name] - before[name]) / 2e-6 for name in ("position", "velocity")}
    assert now["velocity"][:, :3] == pytest.approx(rates["position"], abs=1e-6)
    assert now["velocity"] == pytest.approx(motion.jacobians @ v)
    assert now["drift"] == pytest.approx(rates["velocity"], abs=1e-5)


def test_a_command_is_cut_down_and_followed_and_the_odometry_keeps_up(striding):
    def trial(robot):
        start = robot.place()
        walk_for(robot, 1.92, Velocity(3.0))
        _, pose, twist, _ = robot.gating.root_state()
        true_pose, true_twist = robot.simulation.plant.base()
        turn = pin.Quaternion(pose[3:]).angularDistance(pin.Quaternion(true_pose[3:]))
        errors = math.dist(pose[:3], true_pose[:3]), turn, math.dist(twist[:3], true_twist[:3])
        speed = (robot.place() - start).real / 1.92
        return failure_of(robot), speed, robot.tuning.cycle.walking.command.cut, errors

    failure, speed, cut, errors = striding(trial)
    assert not failure
    assert speed == pytest.approx(0.8, rel=0.05)
    assert cut.startswith("cut down to 0.80 m/s ahead")
    assert np.less(errors, [0.04, 0.02, 0.1]).all()


def test_landings_take_no_margin_to_zero(striding):
    def trial(robot):
        walk_for(robot, 0.5, trips.FAST)
        return failure_of(robot), robot.gating.status().figures

    failure, figures = striding(trial)
    assert not failure
    assert all(of_check.get("margin", 1) > 0 for of_check in figures.values())


def test_it_stands_when_the_commands_fall_silent(striding):
    assert striding(lambda robot: (comes_to_stand(robot), failure_of(robot))) == (True, "")


@pytest.mark.parametrize(("killed", "later"), [(True, 0.01), (False, 0.25)])
def test_the_hold_finishes_the_walk(striding, killed, later):
    def trial(robot):
        walk_for(robot, later, trips.FAST)
        return trips.halt(robot, killed), robot.gate.mode

    halt, mode = striding(trial)
    assert (halt.stands, mode) == (True, "stopped")
    assert 1 <= halt.steps <= 4
    assert halt.distance < 1


def test_the_hold_does_not_lift_a_foot_again_that_has_just_landed(striding):
    def lifts_the_leading_foot(robot):
        leading = robot.soles()[:, 0].argmax()
        robot.law = None
        robot.run(0.15)
        return robot.soles()[leading, 2] > 0.015

    def trial(robot):
        gait = robot.tuning.cycle.walking.walker.gait.state
        for phase in (SWINGING, TRANSFERRING):
            while gait["phase"] != phase:
                walk_for(robot, 0.001, trips.FAST)
        lifted = []
        for _ in range(6):  # It bounces for a few milliseconds.
            lifted.append(on_copies(robot)(lifts_the_leading_foot))
            walk_for(robot, 0.002, trips.FAST)
        return lifted

    assert not any(striding(trial))


def test_a_sole_that_rattles_on_a_low_edge_is_no_reason_to_stop(limits):
    edge = 0.29
    robot = walking_rig(limits, seed=102, obstacles=(block(limits, edge, 0.005),))
    walk_for(robot, 4.0, trips.USUAL)
    assert failure_of(robot) == ""
    assert robot.soles()[:, 0].min() > edge + 0.6


def test_a_leg_that_keeps_ringing_stops_the_walk(striding):
    def trial(robot):
        torques = robot.tuning.cycle.walking.walker.torques
        solve = torques.solve
        ankle = robot.truth.joint_names.index("l_ankle_roll")

        def shaking(acceleration):
            solve(acceleration)
            torques.torque[ankle] += 8 * math.sin(math.tau * 25 * robot.simulation.time)

        torques.solve = shaking
        walk_for(robot, 5.0, trips.USUAL)
        return failure_of(robot), comes_to_stand(robot)

    failure, stands = striding(trial)
    assert (failure.startswith("stopped: ringing: l_ankle"), stands) == (True, True), failure


def test_no_reset_other_mechanism_or_joint_limit_in_mid_stride(striding):
    def trial(robot):
        with pytest.raises(InputError, match="while the robot steps"):
            robot.set_limits({"stepping.joint_speed": 0.9})
        with pytest.raises(InputError, match="while the robot steps"):
            robot.tuning.reload()
        robot.gate.stop("asked for")
        robot.run(0.05)
        with pytest.raises(InputError, match="yet to bring the robot to a stand"):
            robot.gate.reset()
        assert comes_to_stand(robot)
        robot.gate.reset()
        return walk_for(robot, 1.8, trips.USUAL), robot.tuning.cycle.stepping

    assert striding(trial) == (True, True)


def test_a_foot_lands_on_the_foothold_that_is_drawn(striding):
    def trial(robot):
        walker = robot.tuning.cycle.walking.walker
        state = walker.gait.state
        while not 0.5 < state["progress"] < 0.6 or robot.simulation.plant.foot_loads().all():
            walk_for(robot, 0.01, trips.FAST)
        foot = 1 - state["stance"]
        drawn = [f.points[0] for f in gait_figures(walker, "odom") if f.group == "footholds"]
        before = robot.soles()[foot]
        walk_for(robot, 0.25, trips.FAST)
        return math.dist(before, drawn[foot]), math.dist(robot.soles()[foot], drawn[foot])

    before, after = striding(trial)
    assert after < 0.06 < 0.15 < before


@pytest.mark.parametrize("impulse", [-96, 48j])
def test_it_steps_out_of_a_shove(standing, impulse):
    halt = standing(lambda robot: trips.recover(robot, impulse))
    assert (halt.stands, halt.steps > 0) == (True, True)


def test_a_standing_mechanism_takes_over_where_the_steps_ended(standing):
    def trial(robot):
        robot.tuning.propose_file(str(ROOT / "config/mechanisms/stand.yaml"))()
        robot.run(0.6)
        assert robot.gate.running
        halt = trips.recover(robot, 70)
        robot.run(0.5)
        robot.gate.reset()
        robot.run(2.0)
        return halt.distance > 0.1, failure_of(robot), upright(robot)

    assert standing(trial) == (True, "", True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("heat", "heating: slowing the walk"), ("pack", "droop: slowing the walk")],
)
def test_a_hot_motor_or_a_weak_pack_slows_the_walk(striding, source, cause):
    def trial(robot):
        if source == "heat":
            robot.gate.checks.hazards.heat.motors[robot.truth.joint_names.index("l_knee")] = 0.85
        else:
            robot.simulation.battery.charge = 0.28
        walk_for(robot, 1.5, trips.FAST)
        start = robot.place()
        walk_for(robot, 0.96, trips.FAST)
        speed = abs(robot.place() - start) / 0.96
        return failure_of(robot), speed, robot.gating.status().warnings["stepping"]

    failure, speed, warning = striding(trial)
    assert not failure
    assert 0.1 < speed < 0.6
    assert warning.startswith(cause)


def test_a_walk_faster_than_the_safety_file_permits_is_stopped(striding):
    def trial(robot):
        robot.gate_end.send_estimates = lambda estimates: None  # vmc does not hear of the limit.
        robot.set_limits({"stepping.speed": 0.3})
        walk_for(robot, 0.5, trips.FAST)
        return robot.gate.cause

    assert "over 0.3 m/s" in striding(trial)


def test_a_swinging_foot_that_strikes_something_stops_the_gate(limits):
    robot = walking_rig(limits, seed=2, obstacles=(block(limits, 0.2, 0.15),))
    touches = []
    robot.on_step = lambda: touches.append(robot.simulation.plant.contact_force > 0)
    walk_for(robot, 3.0, Velocity(0.2))
    assert robot.gate.cause.startswith("tripwire")
    assert any(touches)
    assert comes_to_stand(robot)


def test_under_a_safety_file_without_the_key_it_never_steps(gems):
    limits = Limits.from_file(gems, ROOT / "test/release/ac49e55/safety.yaml")
    robot = walking_rig(limits)
    assert walk_for(robot, 1.0, trips.USUAL)
    assert "permits no walking" in robot.tuning.cycle.walking.command.cut
    with pytest.raises(InputError, match=r"stepping\.permitted"):
        send_destination(robot.tuning.cycle, "", [1, 0, 0], [0, 0, 0, 1])
    assert robot.slip() < 0.005

    robot.on_request = lambda request: setattr(request, "stepping", True) or request
    robot.run(0.01)
    assert "stepping.permitted is false" in robot.gate.cause


def test_bad_commands_are_refused(robot):
    cycle = robot.tuning.cycle
    with pytest.raises(InputError, match="must be finite"):
        send_velocity(cycle, math.nan, 0, 0)
    with pytest.raises(InputError, match="unit quaternion"):
        send_destination(cycle, "", [1, 0, 0], [0, 0, 0, 0])
    with pytest.raises(InputError, match="map"):
        send_destination(cycle, "map", [1, 0, 0], [0, 0, 0, 1])
    with pytest.raises(InputError, match=r"gait\.swing_time"):
        robot.set(gait__swing_time=2.0)


def test_a_walk_toward_a_zone_ends_before_it_and_may_then_lead_away(gems, write):
    wall = "keep_out: {wall: {plane: [-1, 0, 0], position: [1.6, 0, 0]}}"
    file = write((ROOT / "config/safety.yaml").read_text() + wall)
    robot = walking_rig(Limits.from_file(gems, file))
    walk_for(robot, 5.0, trips.FAST)
    assert "would reach wall" in robot.gate.cause
    assert comes_to_stand(robot)
    hands = [robot.truth.frame_position(robot.true_q, hand)[0] for hand in ("l_hand", "r_hand")]
    assert 0.8 < max(*hands, *robot.soles()[:, 0]) < 1.45
    robot.gate.reset()
    assert walk_for(robot, 2.0, Velocity(-0.3))


@pytest.mark.parametrize("name", ["IMU: silence", "foot load: silence"])
def test_the_hold_finishes_the_walk_without_a_sensor(striding, name):
    def trial(robot):
        (fault,) = [fault for fault in FAULTS if fault.name == name]
        fault.inject(robot, np.random.default_rng(1))
        return walk_for(robot, 0.5, trips.FAST), comes_to_stand(robot)

    assert striding(trial) == (False, True)


def test_while_something_else_drives_the_robot_the_gate_does_not_count_as_stepping(striding):
    def trial(robot):
        robot.gate.stop("asked for")
        robot.gate.supervisor.commanding = False
        robot.on_sample = lambda sample: setattr(robot.gate.supervisor, "commanding", False)
        robot.step()
        return robot.gate.stepping, robot.gate.hold.stepping

    assert striding(trial) == (False, False)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("joints.torque", {"default": 1, "*_knee": 0.45}),
        ("stepping.torque_rate", 3000),
        ("stepping.joint_speed", 0.5),
    ],
)
def test_limits_that_suffice_only_to_stand_are_flagged(limits, path, value):
    weak = limits.changed({path: value})
    problems = budget(weak, standing=True).problems
    assert problems
    assert all(problem.startswith(path) and "to step" in problem for problem in problems)


def test_no_direction_is_faster_than_the_gate_permits():
    names = ["forward_speed", "backward_speed", "sideways_speed", "turn_rate", "timeout"]
    command = VelocityCommand(np.rec.fromrecords([(0.3, 1.0, 0.5, 0.5, 0.5)], names=names)[0])
    command.set_velocity(-1.0, 0.2, 0.0)
    assert abs(command.advance(0.4, 0.001)[0]) == pytest.approx(0.4)
    assert command.cut.endswith("by the gate")


def test_a_script_walks_to_a_pose():
    with simulate("walk", scene=ROOT / "config/flawed_scene.yaml") as robot:
        with pytest.raises(RefusedError, match="finite"):
            robot.walk_to(math.inf, 0)
        robot.walk_to(0.3, 0.1, 0.5, timeout=15)
        feet = [robot.truth.pose(link) for link in ("l_foot", "r_foot")]
    assert np.mean([foot.position[:2] for foot in feet], axis=0) == pytest.approx(
        [0.3, 0.1], abs=0.07
    )
    assert [math.atan2(*f.matrix[1::-1, 0]) for f in feet] == pytest.approx([0.5, 0.5], abs=0.1)


def test_check_says_how_far_people_must_keep_away(capsys):
    assert (
        main(["check", "walk", "--mount", "floor", "--safety", str(ROOT / "config/safety.yaml")])
        == 0
    )
    said = capsys.readouterr().out
    terms = [float(metres) for metres in re.findall(r"^ +([0-9.]+) m  ", said, re.MULTILINE)]
    assert len(terms) == 6
    assert f"Full speed needs {sum(terms):.1f} m" in said
