"""Sound sensors with the habits of real ones: velocities that settle, and efforts that are reversed."""

import numpy as np
import pytest
from support import ROOT, push_on, running_rig

from gems_control import InputError, Robot, simulate
from gems_control.bringup import Setup
from gems_control.bringup.descriptions import describe_robot
from gems_control.cli.main import main
from gems_control.safety import Limits
from gems_control.sensing.joints import JointSensors
from gems_control.simulation.simulation import Simulation
from gems_description.files.document import Section
from gems_description.ros2_control import Hardware
from gems_description.urdf_reader import parse_urdf

CASES = ROOT / "test/cases"
ARM = f"urdf: {CASES / 'arm.urdf'}\n"
COUNT = 0.01465  # rad/s; a velocity of 12 bits, which has no code for zero
POSTURE = {
    "coordinates": {"all": {"type": "Joints", "goal": "start", "goal_speed": 0.8}},
    "components": {
        "weight": {"type": "GravityCompensation"},
        "spring": {"type": "LinearSpring", "coordinate": "all", "stiffness": 20},
        "damper": {"type": "LinearDamper", "coordinate": "all", "damping": 2},
    },
}


@pytest.fixture
def robot_file(write):
    def make(reversed_joints="", more=""):
        signs = "".join(f", {name}: {{effort_sign: -1}}" for name in reversed_joints.split())
        drives = f"drives: {{'joint?': {{reflected_inertia: 0.06}}{signs}}}\n"
        return write(ARM + drives + more, "robot.yaml")

    return make


@pytest.fixture
def replay(capsys):
    def run(log, robot):
        code = main(["replay", str(log), "--robot", str(robot)])
        return code, capsys.readouterr().out

    return run


def first_fault(position, velocity):
    """The time and the cause, for the last joint's readings at 1 kHz."""
    sensors = JointSensors(parse_urdf((CASES / "arm.urdf").read_text()))
    for step, readings in enumerate(zip(position, velocity, strict=True)):
        sensors.incoming[:2, 3] = readings
        if fault := sensors.accept((step + 1) * 1_000_000, 0.05)[1]:
            return step / 1000, fault
    return None


def noisy_then(value, random, around=0.0):
    noisy = COUNT * (np.round(around / COUNT) + random.integers(-3, 3, 1000) + 0.5)
    return np.concatenate([noisy, np.full(2000, value)])


def test_a_log_whose_velocity_settles_beside_zero_has_no_stop(robot_file, replay):
    code, words = replay(CASES / "settling_velocity.csv", robot_file())
    assert (code, "700 states, 0 cause(s)" in words) == (0, True), words


@pytest.mark.parametrize(("speed", "reading"), [(0, -0.5), (0, 2.5), (0.3, 20.5)])
def test_a_velocity_may_settle_on_a_count_at_rest_or_in_a_cruise(random, speed, reading):
    position = speed * np.arange(3000) / 1000
    assert first_fault(position, noisy_then(reading * COUNT, random, speed)) is None


def test_a_last_bit_may_cease_to_flicker():
    position = np.concatenate([1.5e-3 * (np.arange(1000) % 2), np.zeros(500)])
    assert first_fault(position, np.zeros(1500)) is None


def test_a_settled_velocity_is_found_frozen_within_4_mrad_once_its_joint_moves(random):
    position = 0.05 * np.maximum(np.arange(3000) / 1000 - 2, 0)
    time, fault = first_fault(position, noisy_then(-COUNT / 2, random))
    assert "velocity of joint4" in fault
    assert 0 < 0.05 * (time - 2) < 0.004


def test_a_drive_that_freezes_in_motion_is_found_at_once(random):
    position = 0.3 * np.minimum(np.arange(3000) / 1000, 1)
    time, fault = first_fault(position, noisy_then(20.5 * COUNT, random, 0.3))
    assert ("joint4" in fault, time) == (True, pytest.approx(1.02, abs=0.005))


def test_replay_names_reversed_efforts_and_the_key_mends_them(robot_file, replay):
    code, words = replay(CASES / "reversed_effort.csv", robot_file())
    assert (code, "1 cause(s)" in words, "tripwire:" in words) == (1, True, False), words
    assert "minus the weight at joint2, joint3; set effort_sign to -1" in words
    assert replay(CASES / "reversed_effort.csv", robot_file("'*'"))[0] == 0


@pytest.fixture
def swinging_log(write, robot_file):
    """It begins in motion, with exact torques times a factor for each joint."""
    robot = Robot.from_robot_file(robot_file())

    def make(factors):
        rate = np.array([1.1, 1.7, 2.3, 2.9])
        rows = []
        for t in np.arange(0, 8, 0.01):
            q = 0.2 * np.sin(rate * t)
            v = 0.2 * rate * np.cos(rate * t)
            rows.append([t, *q, *v, *robot.inverse_dynamics(q, v, -(rate**2) * q) * factors])
        fields = ("position", "velocity", "effort")
        heading = ["time", *(f"{name}.{field}" for field in fields for name in robot.joint_names)]
        return write("\n".join(",".join(map(str, row)) for row in [heading, *rows]), "log.csv")

    return make


def test_replay_names_the_one_reversed_joint_of_a_log_in_motion(robot_file, replay, swinging_log):
    log = swinging_log([1, -1, 1, 1])
    code, words = replay(log, robot_file())
    assert (code, "minus the weight at joint2;" in words, "tripwire:" in words) == (1, True, False)
    assert replay(log, robot_file("joint2"))[0] == 0


def test_identification_reads_reversed_efforts(robot_file, swinging_log, tmp_path):
    log, found = swinging_log([-1, -1, 1, -1]), tmp_path / "found.yaml"
    file = robot_file("joint1 joint2 joint4")
    assert main(["identify", str(log), "--robot", str(file), "-o", str(found)]) == 0
    robot = Robot.from_robot_file(file)
    weight = robot.with_identification(found).gravity_torque(np.zeros(4))
    assert weight == pytest.approx(robot.gravity_torque(np.zeros(4)), abs=0.05)


def reverse(joint):
    def spoil(sample):
        sample.state[2, joint] *= -1

    return spoil


def running_arm(file, joint=None):
    """Its driver reverses one joint's effort from the first state on."""
    robot = Robot.from_robot_file(file)
    spoil = None if joint is None else reverse(joint)
    return running_rig(robot, POSTURE, Limits(robot, Section({})), on_sample=spoil)


def test_one_reversed_joint_of_several_bars_the_first_reset(robot_file):
    gate = running_arm(robot_file(), joint=2).gate
    assert gate.mode == "waiting"
    assert "minus the weight at joint3; set effort_sign to -1" in gate.active_fault()


def test_a_sign_that_shows_only_in_motion_is_named_too(robot_file):
    # Upright, it carries nothing.
    arm = running_arm(robot_file(more="ready: {joint2: -90 deg}"), joint=1)
    assert arm.gate.running
    arm.impose("coordinates.all.goal", [0, -0.3, 0, 0])
    arm.run(3, lambda: not arm.gate.running)
    assert arm.gate.state.startswith("stopped: effort: ")
    assert "minus the command at joint2;" in arm.gate.state


@pytest.mark.parametrize("force", [[0, 60, 0], [0, 0, 60]], ids=["across", "against the weight"])
def test_with_the_key_it_runs_and_a_push_is_not_blamed_on_the_sign(robot_file, force):
    arm = running_arm(robot_file("'*'"))
    arm.run(0.3)
    assert arm.gate.state == "running"
    push_on(arm, force, 0.2, "link4", (0, 0, 0))
    arm.run(0.2)
    assert (arm.gate.mode, "effort" in arm.gate.cause) == ("stopped", False)


def test_the_simulator_publishes_the_drivers_sign_and_a_script_gets_the_torque(robot_file):
    file = robot_file("joint2")
    robot = Robot.from_robot_file(file)
    weight = robot.gravity_torque(robot.ready_pose)
    assert Simulation(robot.model).measure()[2] == pytest.approx(weight * [1, -1, 1, 1])
    with simulate(robot=file) as session:
        assert session.joints()["joint2"].effort == pytest.approx(weight[1], abs=0.05)


@pytest.mark.parametrize(("plugin", "sign"), [("acme/Arm", -1), (Hardware().plugin, 1)])
def test_the_description_carries_the_sign_but_not_to_mock_hardware(
    robot_file, tmp_path, plugin, sign
):
    setup = Setup("ros2_control", robot=str(robot_file("joint2")), hardware=Hardware(plugin))
    model = parse_urdf(describe_robot(setup, tmp_path / "controllers.yaml"))
    assert [joint.drive.effort_sign for joint in model.actuated] == [1, sign, 1, 1]


@pytest.mark.parametrize(
    ("entry", "words"),
    [("effort_sign: 0", "must be 1 or -1"), ("torque_constant: -0.1", "effort_sign: -1")],
)
def test_a_wrong_way_to_give_the_sign_is_shown_the_right_one(write, entry, words):
    with pytest.raises(InputError, match=words):
        Robot.from_robot_file(write(f"{ARM}drives: {{joint1: {{{entry}}}}}"))
