"""Plants that behave as vendors' drivers do, on the files of `gems init`."""

import numpy as np
import pytest
import yaml
from support import public_urdf, servo_arm, servo_g1

from gems_control import Controller, InputError, Robot, simulate
from gems_control.bench.balance import lift_a_foot
from gems_control.bringup import Setup
from gems_control.bringup.folding import DURATION, folded
from gems_control.cli.main import main
from gems_control.estimation.drift import Drift
from gems_control.runtime.servo import Servo
from gems_control.scripting import RefusedError, StoppedError, simulated
from gems_control.simulation.rig import STANDING_FLAWS
from gems_control.simulation.scene import Obstacle, Scene
from gems_control.vmc.stability import Stability
from gems_description.paths import shipped
from gems_description.ros2_control import controllers


def init(name, folder):
    assert main(["init", str(public_urdf(name)), "-o", str(folder)]) == 0
    return folder / "robot.yaml"


def rig_of(robot):
    return robot.backend._loop


@pytest.fixture(scope="module")
def servo(tmp_path_factory):
    return servo_arm(tmp_path_factory.mktemp("servo"))


def test_a_servo_that_follows_the_robot_leaves_the_goal_to_the_springs(servo):
    with simulate(robot=servo, scene=Scene(delay=0.01)) as robot:
        goal = robot.position("tool") + np.array([0.08, -0.1, 0.05])
        robot.move_to("tool", goal)
        robot.sleep(1)
        assert robot.truth.position("tool") == pytest.approx(goal, abs=0.003)


def test_the_servo_holds_the_arm_against_a_push_once_the_gate_is_dead(servo):
    with simulate(robot=servo, scene=Scene(delay=0.01)) as robot:
        robot.move_by("tool", [0.05, 0.1, 0])
        robot.sleep(1)
        rig = rig_of(robot)
        rig.gate = rig.law = None
        before = rig.q
        rig.run(1)
        assert rig.q == pytest.approx(before, abs=0.005)
        rig.simulation.push("panda_hand_tcp", [0, 0, -5, 0, 0, 0], 10)
        rig.run(5)
        torque = rig.truth.frame_jacobian(rig.q, "panda_hand_tcp")[2] * -5
        torque += rig.truth.gravity_torque(before) - rig.truth.gravity_torque(rig.q)
        assert rig.q - before == pytest.approx(torque / 70, abs=0.005)


def test_our_torque_is_folded_into_the_servos_aim_and_the_tool_stays(servo):
    with simulate(robot=servo, scene=Scene(delay=0.01)) as robot:
        robot.move_by("tool", [0.05, 0.1, 0])
        robot.sleep(1)
        rig = rig_of(robot)
        model, simulation = rig.truth.model, rig.simulation
        holding = Servo(model)
        holding.hold(rig.q)
        assert (holding.commands["kp"] > 70).all()
        last = holding.commands | {"effort": rig.gate.output.copy()}
        rig.gate = rig.law = None
        place = rig.truth.frame_position(rig.q, "panda_hand_tcp")
        for share in np.linspace(0, 3, round(3 * DURATION / 0.01)).clip(max=1):
            commands = folded(model, last, share)
            simulation.command(torque := commands.pop("effort"))
            for interface, values in commands.items():
                simulation.command_servo(interface, values)
            simulation.step()
            now = rig.truth.frame_position(rig.q, "panda_hand_tcp")
            assert now == pytest.approx(place, abs=0.002)
        assert not torque.any() and abs(last["effort"]).max() > 15
        assert (commands["kp"] == 70).all()


def test_a_servo_that_is_told_no_velocity_widens_the_stable_range(write):
    def stiffest(command):
        text = f"""
        urdf: {public_urdf("ur5_robot.urdf")}
        drives: {{"*": {{reflected_inertia: 0.1, servo_damping: 5}}}}
        plant: {{rate: 100 Hz, command: {command}}}
        """
        mechanism = {
            "coordinates": {"q": {"type": "Joints", "goal": "start"}},
            "components": {"spring": {"type": "LinearSpring", "coordinate": "q", "stiffness": 1}},
        }
        controller = Controller.from_dict(Robot.from_robot_file(write(text)), mechanism)
        return Stability(controller.mechanism, 100, 0.015).bounds()[0].highest

    # A spring that comes T late takes K T from the damping, so 5 / 0.02 is the most.
    assert 125 < stiffest("[position, effort]") < 250
    assert stiffest("[position, velocity, effort]") < 20


def test_firmware_that_assumes_an_upright_base_is_made_up_for_on_a_wall(write, tmp_path):
    wall = """<link name="wall"/><joint name="mount" type="fixed"><parent link="wall"/>
    <child link="panda_link0"/><origin rpy="0 0.5 0"/></joint></robot>"""
    upright = public_urdf("panda.urdf")
    tilted = write(upright.read_text().replace("</robot>", wall), "tilted.urdf")
    assert main(["init", str(tilted), "-o", str(tmp_path / "arm")]) == 0
    with simulate(robot=tmp_path / "arm/robot.yaml") as robot:
        robot.sleep(1)
        rig = rig_of(robot)
        weights = [
            Robot.from_robot_file(f).gravity_torque(rig.q)
            for f in (tmp_path / "arm/robot.yaml", init("panda.urdf", tmp_path / "upright"))
        ]
        assert abs(weights[0] - weights[1]).max() > 5
        assert rig.gate.output == pytest.approx(weights[0] - weights[1], abs=0.05)
        assert rig.q == pytest.approx(rig.truth.ready_pose, abs=0.002)


def test_friction_that_the_firmware_takes_is_neither_taken_twice_nor_felt_as_a_force(
    write, tmp_path
):
    given = write(f"""
    urdf: {public_urdf("ur5_robot.urdf")}
    drives: {{"*": {{reflected_inertia: 0.5, coulomb_friction: 8, viscous_friction: 10}}}}
    plant: {{rate: 500 Hz, adds_gravity: true, effort: none, friction_compensation: 80 %}}
    """)
    assert main(["init", "--robot", str(given), "-o", str(tmp_path / "arm")]) == 0
    with simulate(robot=tmp_path / "arm/robot.yaml") as robot:
        rig = rig_of(robot)
        bounds = rig.law.live.mechanism.components["friction"].settings["friction"].value
        assert bounds == pytest.approx([(1.5 - 0.8) * 8] * 6)
        felt = robot.log(lambda: abs(rig.gate.checks.estimate.residuals.slow).max())
        sliding = robot.log(lambda: abs(rig.v[0]) > 0.1)
        robot.move_by("tool", [0, 0.25, 0])
        assert np.median(np.array(felt)[np.array(sliding)]) < 0.4 * 8


def test_each_command_interface_gets_a_forward_controller(servo):
    made = controllers(Robot.from_robot_file(servo).model, heartbeat=False, sensors=False)
    interfaces = {name: each.get("interface_name") for name, each in made.items()}
    assert interfaces["effort_controller_position"] == "position"
    assert interfaces["effort_controller_kd"] == "kd"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plant: {command: [position]}", "must include effort"),
        ("plant: {command: [effort, velocty]}", "velocity"),
        ("drives: {'*': {servo_stiffness: 10}}", "add position to plant.command"),
        ("plant: {friction_compensation: 80}", "must be 0 to 100 %"),
        ("plant: {speed_scaling: a b}", "not a name in ROS"),
    ],
)
def test_a_plant_that_cannot_be_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        Robot.from_robot_file(write(f"urdf: {public_urdf('ur5_robot.urdf')}\n{text}"))


def stop_itself_in_mid_move(robot):
    """Return the cause, and for how long the gate ran on."""
    robot.move_by("tool", [0.1, 0.2, -0.15], wait=False)
    robot.sleep(0.3)
    rig_of(robot).simulation.stopped = True
    began = robot.time
    with pytest.raises(StoppedError) as stop:
        robot.sleep(4)
    return stop.value.cause, robot.time - began


def resume(robot):
    """Return how far the tool then moves, with a reset after a while."""
    rig = rig_of(robot)
    rig.run(1)
    place = robot.truth.position("tool")
    rig.simulation.stopped = False
    ways = robot.log(lambda: np.linalg.norm(robot.truth.position("tool") - place))
    rig.run(0.3)
    assert robot.gate.mode == "stopped"
    robot.reset()
    robot.sleep(1)
    return max(ways)


def test_a_protective_stop_that_is_announced_ends_the_motion_for_good(tmp_path):
    with simulate(robot=init("ur5_robot.urdf", tmp_path)) as robot:
        robot.move_by("tool", [0.1, 0.2, -0.15], wait=False)
        robot.sleep(0.05)
        rig_of(robot).simulation.stopped = True
        with pytest.raises(StoppedError, match="stopped itself"):
            robot.sleep(0.02)
        with pytest.raises(RefusedError, match="stopped itself"):
            robot.reset()
        assert resume(robot) < 0.005


@pytest.mark.parametrize("scene", [None, "franka"])
def test_a_stop_that_nothing_announces_is_found_from_the_efforts(tmp_path, scene):
    with simulate(robot=init("panda.urdf", tmp_path), scene=scene) as robot:
        cause, late = stop_itself_in_mid_move(robot)
        assert "does not follow its command" in cause and late < 2
        assert resume(robot) < 0.005


def test_an_arm_that_presses_on_a_table_does_not_seem_to_ignore_its_commands(tmp_path):
    table = Obstacle("table", (0.4, 0, 0.44), (0.4, 0.4, 0.04))
    with simulate(robot=init("panda.urdf", tmp_path), scene=Scene(obstacles=(table,))) as robot:
        robot.move_by("tool", [0, 0, -0.1], speed=0.01, wait=False)
        robot.sleep(7)
        assert -robot.truth.force("table")[2] > 15


def test_a_franka_that_stalls_for_a_change_of_mode_runs_on(tmp_path):
    with simulate(robot=init("panda.urdf", tmp_path)) as robot:
        rig = rig_of(robot)
        until = rig.simulation.time + 0.06

        def stall(sample):
            sample.state = sample.state if rig.simulation.time > until else None

        rig.on_sample = stall
        rig.run(0.5)
        assert rig.gate.running


def test_the_g1_walks_without_foot_sensors(tmp_path):
    file = init("g1_29dof_rev_1_0.urdf", tmp_path)
    options = {"robot": file, "mount": "floor", "scene": Scene(**STANDING_FLAWS)}
    with simulate(tmp_path / "walking.yaml", **options) as robot:
        rig = rig_of(robot)
        errors = robot.log(
            lambda: rig.gate.estimator.readings.loads - rig.simulation.plant.foot_loads()
        )
        robot.walk(5, forward=0.3)
        robot.sleep(2)
        assert rig.place().real > 1.0 and not rig.gate.stepping
        assert 0 < np.median(np.abs(errors)) < 0.03 * 9.81 * rig.truth.mass


def test_a_g1_with_servos_that_is_ended_in_mid_walk_is_left_standing(tmp_path):
    file = servo_g1(tmp_path)
    options = {"robot": file, "mount": "floor", "scene": Scene(**STANDING_FLAWS)}
    with simulate(file.with_name("walking.yaml"), **options) as robot:
        rig = rig_of(robot)
        height = rig.simulation.plant.base()[0][2]
        for _ in robot.ticks(3, 20):
            robot.backend.send_velocity(0.3, 0, 0)
        assert rig.gate.stepping and rig.place().real > 0.4
        while not rig.gating.close(rig.gate_end):
            rig.step()
        rig.step()
        rig.gate = rig.law = None
        rig.run(3)
        assert rig.simulation.plant.base()[0][2] == pytest.approx(height, abs=0.05)


def test_on_one_foot_gains_that_are_raised_hold_a_robot_without_joint_states(write, urdf):
    write(urdf, "gems.urdf")
    file = write(
        "urdf: gems.urdf\nplant: {heartbeat: false, command: [position, velocity, kp, kd, effort]}"
    )
    setup = Setup(
        robot=str(file), mount="floor", mechanism="stand", safety=str(shipped("config/safety.yaml"))
    )
    rig = simulated.rig_of(setup, Scene(**STANDING_FLAWS))
    rig.settle(1.0)
    lift_a_foot(rig)
    before = rig.simulation.plant.base()[0][:3].copy()
    rig.on_sample = lambda sample: sample.state.fill(np.nan)
    rig.run(3)
    assert rig.gate.handing_over and rig.soles()[1, 2] > 0.05
    assert rig.simulation.plant.base()[0][:3] == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize(
    ("name", "scene"), [("panda.urdf", None), ("panda.urdf", "franka"), ("ur5_robot.urdf", None)]
)
def test_a_plan_at_moveits_limits_ends_soon_and_within_five_milliradians(tmp_path, name, scene):
    file = init(name, tmp_path)
    limits = yaml.safe_load((tmp_path / "moveit/joint_limits.yaml").read_text())["joint_limits"]
    speed, push = np.array([(j["max_velocity"], j["max_acceleration"]) for j in limits.values()]).T
    way = np.resize([1.2, 0.3, -0.4, 0.4], len(limits))
    speed, push = min(speed / abs(way)), min(push / abs(way))
    duration = 1 / speed + speed / push
    # Time-optimal, and sampled every 0.1 s, as MoveIt does.
    times = np.append(np.arange(0, duration - 0.01, 0.1), duration)
    fine = np.linspace(0, duration, 10_001)
    rates = np.minimum(push * np.minimum(fine, duration - fine), speed)
    rows = (
        np.interp(times, fine, x)
        for x in (np.cumsum(rates) / rates.sum(), rates, np.gradient(rates, fine))
    )
    along, rate, acceleration = (np.outer(row, way) for row in rows)
    with simulate(tmp_path / "trajectory.yaml", robot=file, scene=scene) as robot:
        start, began = robot.setpoint("path"), robot.time
        robot.follow_joints(
            "path", list(limits), times, start + along, rate, accelerations=acceleration
        )
        # The gate slows a UR5's heavy links for a contact, which is why MoveIt must not time it.
        assert robot.time - began < 1.1 * duration + (0.5 if name == "panda.urdf" else 1.0)
        assert rig_of(robot).q == pytest.approx(start + way, abs=0.005)


def test_moveit_is_given_limits_within_the_gates(tmp_path):
    robot = Robot.from_robot_file(init("panda.urdf", tmp_path))
    limits = yaml.safe_load((tmp_path / "moveit/joint_limits.yaml").read_text())["joint_limits"]
    for joint in robot.model.actuated:
        assert 0.25 * joint.speed < limits[joint.name]["max_velocity"] < 0.5 * joint.speed
    manager = yaml.safe_load((tmp_path / "moveit/moveit_controllers.yaml").read_text())
    (name,) = manager["moveit_simple_controller_manager"]["controller_names"]
    coordinates = yaml.safe_load((tmp_path / "trajectory.yaml").read_text())["coordinates"]
    assert coordinates[name.removeprefix("vmc/")]["type"] == "TrajectoryError"


def test_odometry_doubts_itself_by_the_way_walked_and_not_by_the_time():
    drift = Drift()
    for x in np.random.default_rng(0).normal(0, 0.001, 1000):
        drift.advance(np.array([x, 0.0]))
    assert drift.covariances()[0][0] == pytest.approx(0.01**2)
    for x in np.linspace(0, 10, 200):
        drift.advance(np.array([x, 0.0]))
    pose, twist = drift.covariances()
    assert pose[0] ** 0.5 == pytest.approx(0.51, abs=0.01) and twist[::7].min() > 0
