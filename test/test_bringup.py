"""The generated files against ros2_control's rules, and the launch files on the real `launch`."""

import ctypes
import math
import resource
import runpy
import struct
import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import yaml
from support import ROOT, public_urdf

from gems_control import InputError, Robot
from gems_control.bench.single_faults import in_a_copy
from gems_control.bringup import Setup, plan
from gems_control.bringup.gazebo_process import gazebo_command, gazebo_environment
from gems_control.bringup.launch_arguments import LAUNCH_ARGUMENTS, setup_from_arguments
from gems_control.bringup.priority import share_of_processors
from gems_control.bringup.setups import mount_of_mechanism
from gems_description import gazebo
from gems_description.feet import imu_of
from gems_description.robot_file import adapted_urdf
from gems_description.ros2_control import controllers
from gems_description.urdf_reader import parse_urdf

LAUNCH_FILES = {
    "display": "display",
    "sim": "mujoco",
    "gazebo": "gz_ros2_control",
    "hardware": "ros2_control",
}


class Planned:
    def __init__(self, folder, plant="ros2_control", **given):
        values = {name: default for name, default, plants, _ in LAUNCH_ARGUMENTS if plant in plants}
        values |= {"priority": "0"} | given  # So that no warning depends on this user's rights.
        self.plan = plan(setup_from_arguments(plant, values), folder)
        self.text = (folder / "robot.urdf").read_text()
        self.urdf = ET.fromstring(self.text)
        if (folder / "controllers.yaml").exists():
            self.file = yaml.safe_load((folder / "controllers.yaml").read_text())

    def section(self, name):
        return self.file[f"/**/{name}"]["ros__parameters"]

    def processes(self, executable):
        return [p for p in (*self.plan.nodes, *self.plan.around) if p.executable == executable]


@pytest.fixture
def hardware(tmp_path):
    return Planned(tmp_path)


def test_commands_go_to_a_forward_controller_in_the_urdfs_order(hardware, gems):
    commanded = [
        j.get("name")
        for j in hardware.urdf.findall("ros2_control/joint/command_interface[@name='effort']/..")
    ]
    assert hardware.section("effort_controller") == {
        "joints": commanded,
        "interface_name": "effort",
    }
    assert commanded == gems.joint_names
    for name in ("effort_controller", "heartbeat_controller"):
        assert (
            hardware.section("controller_manager")[name]["type"]
            == "forward_command_controller/ForwardCommandController"
        )


def test_the_managers_settings_do_not_rest_on_defaults(hardware):
    manager = hardware.section("controller_manager")
    assert (
        manager["update_rate"],
        type(manager["update_rate"]),
        manager["enforce_command_limits"],
    ) == (1000, int, True)
    assert hardware.section("joint_state_broadcaster") == {"publish_dynamic_joint_states": False}


def test_followers_have_states_but_no_command_and_start_with_their_leader(hardware):
    (block,) = hardware.urdf.findall("ros2_control")
    assert [j.get("name") for j in block.findall("joint")] == [
        j.get("name") for j in hardware.urdf.findall("joint")
    ]
    for joint in hardware.urdf.findall("joint/mimic/.."):
        listed = block.find(f"joint[@name='{joint.get('name')}']")
        assert listed.find("command_interface") is None
        assert [state.get("name") for state in listed.findall("state_interface")] == [
            "position",
            "velocity",
            "effort",
        ]


def test_every_state_has_an_initial_value_within_the_soft_limits(hardware):
    assert all(
        math.isfinite(float(s.findtext("param[@name='initial_value']")))
        for s in hardware.urdf.iter("state_interface")
    )
    for joint in hardware.urdf.findall("joint"):
        start = float(
            hardware.urdf.findtext(
                f"ros2_control/joint[@name='{joint.get('name')}']/state_interface/param"
            )
        )
        soft = joint.find("safety_controller")
        assert (
            float(soft.get("soft_lower_limit")) + 0.04
            < start
            < float(soft.get("soft_upper_limit")) - 0.04
        )


def test_the_soft_limiter_leaves_full_torque_wherever_the_gate_allows_a_joint(hardware, limits):
    for joint in hardware.urdf.findall("joint"):
        effort, speed = (float(joint.find("limit").get(key)) for key in ("effort", "velocity"))
        k_position, k_velocity = (
            float(joint.find("safety_controller").get(key)) for key in ("k_position", "k_velocity")
        )
        assert k_velocity * min(speed, k_position * math.radians(1.5)) >= effort
        assert k_velocity * speed * (1 - limits["joints.speed"]) >= effort


def test_sensors_have_their_broadcasters_interfaces_and_other_names(hardware, gems):
    sensors = {
        s.get("name"): {i.get("name"): i.findtext("param") for i in s.findall("state_interface")}
        for s in hardware.urdf.iter("sensor")
    }
    assert {name: len(states) for name, states in sensors.items()} == {
        "torso_imu": 10,
        "l_foot_force_torque": 6,
        "r_foot_force_torque": 6,
    }
    assert sensors["torso_imu"]["orientation.w"] == "1"
    by_name = controllers(gems.model, heartbeat=True, sensors=True)
    assert {c["sensor_name"] for c in by_name.values() if "sensor_name" in c} == sensors.keys()
    assert by_name["imu_sensor_broadcaster"]["frame_id"] == "torso"
    assert not by_name.keys() & sensors.keys()  # The manager would try to chain them.


def test_one_spawner_starts_all_but_effort_control_which_waits_for_the_gate(hardware):
    (spawner,) = hardware.processes("spawner")
    *names, flag, path, timeout_flag, timeout = spawner.arguments
    assert names == ["heartbeat_controller", "joint_state_broadcaster"]
    assert flag == "--param-file"
    assert timeout_flag == "--controller-manager-timeout"
    assert float(timeout) > 0  # The spawner's default of 0 waits for ever.
    (activator,) = hardware.processes("activate_effort")
    assert activator.parameters == {"controller": "effort_controller", "controllers_file": path}
    assert hardware.processes("safety")[0].parameters["node.auto_start"] is False


@pytest.mark.parametrize("plant", ["ros2_control", "gz_ros2_control"])
def test_what_brings_up_the_plant_ends_the_launch_if_it_fails(tmp_path, plant):
    views = ("robot_state_publisher", "static_transform_publisher")
    around = [p for p in Planned(tmp_path, plant).plan.around if p.executable not in views]
    assert len(around) == 3
    assert all(process.needed_for for process in around)


def test_mock_hardware_is_announced_and_counts_as_a_simulation(hardware, tmp_path):
    assert "MOCK HARDWARE" in hardware.plan.warnings[0]
    assert hardware.plan.simulated
    real = Planned(tmp_path, hardware_plugin="acme/Can").plan
    assert (real.warnings, real.simulated) == ([], False)


def test_mock_sensors_read_as_on_a_robot_that_stands(hardware, gems):
    def initial(name):
        path = f"ros2_control/sensor/state_interface[@name='{name}']/param"
        return [float(value.text) for value in hardware.urdf.findall(path)]

    assert initial("force.z") == pytest.approx([gems.mass * 9.81 / 2] * 2)
    assert initial("linear_acceleration.z") == [9.81]


def test_one_node_owns_the_description(hardware):
    (publisher,) = hardware.processes("robot_state_publisher")
    assert dict(publisher.remappings)["robot_description"] != "robot_description"
    assert publisher.parameters["robot_description"] == hardware.text


def test_a_plugin_gets_its_parameters_and_may_go_without_a_heartbeat(tmp_path):
    planned = Planned(
        tmp_path,
        hardware_plugin="acme/Can",
        hardware_parameters="{port: can0, id: 3}",
        heartbeat="false",
    )
    assert [(e.get("name"), e.text) for e in planned.urdf.find("ros2_control/hardware")] == [
        (None, "acme/Can"),
        ("port", "can0"),
        ("id", "3"),
    ]
    assert planned.urdf.find("ros2_control/gpio") is None
    assert "heartbeat_controller" not in planned.section("controller_manager")
    holder = planned.section("holding_controller")
    assert holder["command_interfaces"] == ["effort"]
    assert list(holder["gains"]) == holder["joints"]
    assert planned.processes("handover")[0].parameters["awaited"] == "holding_controller"
    assert planned.processes("safety")[0].parameters["node.needs_handover"]


def test_no_priority_is_asked_of_the_manager_either_and_it_outlasts_the_gate(tmp_path):
    planned = Planned(tmp_path, priority="0")
    (manager,) = planned.processes("ros2_control_node")
    assert manager.parameters["thread_priority"] == 0
    assert (planned.processes("safety")[0].ends, manager.ends) == ("first", "last")


def test_the_heartbeat_controller_commands_the_gpio(hardware):
    section, gpio = (
        hardware.section("heartbeat_controller"),
        hardware.urdf.find("ros2_control/gpio"),
    )
    assert (section["joints"], section["interface_name"]) == (
        [gpio.get("name")],
        gpio.find("command_interface").get("name"),
    )


def test_gazebo_hosts_the_manager_and_carries_rotors_in_the_links(tmp_path, gems):
    planned = Planned(tmp_path, "gz_ros2_control", namespace="one")
    assert (
        planned.urdf.findtext("ros2_control/hardware/plugin") == "gz_ros2_control/GazeboSimSystem"
    )
    assert planned.urdf.findtext("gazebo/plugin/parameters") == str(tmp_path / "controllers.yaml")
    assert planned.urdf.findtext("gazebo/plugin/ros/namespace") == "/one"
    assert not planned.processes("ros2_control_node")
    gate = planned.processes("safety")[0].parameters
    assert (gate["use_sim_time"], gate["tripwire.torque_source"]) == (True, "commanded")
    robot = Robot.from_urdf_text(planned.text)
    assert not robot.tree.armature.any()
    assert np.linalg.eigvalsh(robot.mass_matrix(robot.ready_pose))[0] > 0.01
    assert robot.gravity_torque(robot.ready_pose) == pytest.approx(
        gems.gravity_torque(gems.ready_pose), abs=1e-9
    )
    assert "bullet-featherstone" in ET.parse(ROOT / "config/gazebo_world.sdf").findtext(
        "world/plugin/engine/filename"
    )


def test_the_gazebo_plugin_leaves_followers_to_the_engine(tmp_path):
    urdf = Planned(tmp_path, "gz_ros2_control").urdf
    followers = {joint.get("name") for joint in urdf.findall("joint/mimic/..")}
    unservoed = {joint.get("name") for joint in urdf.findall("ros2_control/joint[@mimic='false']")}
    assert len(followers) == 6
    assert unservoed == followers


def test_gazebos_imu_is_on_the_one_link_whose_velocity_its_engine_gives(tmp_path):
    planned = Planned(tmp_path, "gz_ros2_control", mount="floor")
    assert planned.urdf.find("gazebo/sensor[@type='imu']/..").get("reference") == "pelvis"
    assert imu_of(parse_urdf(planned.text)).link == "pelvis"
    assert planned.section("imu_sensor_broadcaster")["frame_id"] == "pelvis"


@pytest.mark.parametrize("lockstep", [True, False])
def test_gazebo_is_stepped_in_its_own_world_and_has_one_clock(tmp_path, lockstep):
    planned = Planned(tmp_path, "gz_ros2_control", mount="floor", lockstep=str(lockstep))
    world = ET.parse(ROOT / "config/gazebo_world.sdf").find("world")
    service, *topics = planned.processes("parameter_bridge")[0].arguments
    assert service.startswith(f"/world/{world.get('name')}/control@")
    assert float(world.findtext("physics/max_step_size")) == gazebo.STEP
    assert bool(topics) != lockstep
    stepper = planned.processes("gazebo_stepper")[0].parameters
    assert stepper["lockstep"] is planned.processes("safety")[0].parameters["node.lockstep"]
    assert stepper["broadcasters"][0] == "joint_state_broadcaster"
    assert len(stepper["broadcasters"]) == 4


def test_gazebo_starts_paused_without_a_shell_and_finds_the_plugins_of_ros():
    world = str(ROOT / "config/gazebo_world.sdf")
    assert gazebo_command(gui=False) == ["gz", "sim", "-s", world]
    assert gazebo_command(gui=True) == ["gz", "sim", world]
    sourced = {"GZ_SIM_SYSTEM_PLUGIN_PATH": "/lab", "LD_LIBRARY_PATH": "/opt/ros/jazzy/lib"}
    assert gazebo_environment(sourced) == {"GZ_SIM_SYSTEM_PLUGIN_PATH": "/lab:/opt/ros/jazzy/lib"}


@pytest.fixture
def arm(write):
    """The robot file of an arm whose firmware carries its weight, and whose gripper is not ours."""
    return write(
        f"""
        urdf: {public_urdf("panda.urdf")}
        joints: ["panda_joint*"]
        ready: {{panda_finger_joint1: 2 cm}}
        drives: {{"panda_joint*": {{reflected_inertia: 0.1}}}}
        plant: {{rate: 500 Hz, controller: arm_effort, adds_gravity: true, heartbeat: false}}
        """,
        "robot.yaml",
    )


ARM_JOINTS = [f"panda_joint{number}" for number in range(1, 8)]


def test_the_controllers_follow_the_robot_file(tmp_path, arm):
    planned = Planned(tmp_path, robot=str(arm), hardware_plugin="acme/Arm")
    assert planned.section("controller_manager")["update_rate"] == 500
    assert planned.section("arm_effort")["joints"] == ARM_JOINTS
    assert [
        j.get("name") for j in planned.urdf.findall("*/joint/command_interface/..")
    ] == ARM_JOINTS
    assert planned.urdf.find("ros2_control/gpio") is None
    assert planned.processes("handover")[0].parameters["controllers"] == ["arm_effort"]
    assert not planned.processes("activate_effort")


def test_a_robot_file_without_hardware_gets_no_mock_in_its_place(tmp_path, arm):
    with pytest.raises(InputError, match=r"no <ros2_control> block.*hardware_plugin:="):
        Planned(tmp_path, robot=str(arm))


def test_without_a_heartbeat_position_interfaces_get_a_holding_controller(tmp_path, write, urdf):
    effort = '<command_interface name="effort" />'
    write(urdf.replace(effort, effort + effort.replace("effort", "position")), "own.urdf")
    planned = Planned(tmp_path, robot=str(write("urdf: own.urdf\nplant: {heartbeat: false}")))
    assert planned.section("holding_controller")["command_interfaces"] == ["position"]
    assert "holding_controller" in planned.processes("spawner")[0].arguments
    assert planned.processes("handover")


def test_ros_can_read_the_controllers_of_a_servo(tmp_path, write, urdf):
    write(urdf, "own.urdf")
    robot = write("urdf: own.urdf\nplant: {command: [position, velocity, effort]}")
    plan(Setup("external", robot=str(robot)), tmp_path)
    check = f"import rclpy; rclpy.init(args=['--ros-args', '--params-file', '{tmp_path}/controllers.yaml'])"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_in_gazebo_the_accelerometer_is_known_to_feel_gravity_alone(tmp_path):
    model = parse_urdf(Planned(tmp_path, "gz_ros2_control", mount="floor").text)
    (imu,) = [sensor for sensor in model.sensors if sensor.kind == "imu"]
    assert (imu.link, imu.gravity_only) == (model.root, True)


def test_in_gazebo_passive_joints_are_welded_and_nothing_carries_the_weight(tmp_path, arm):
    planned = Planned(tmp_path, "gz_ros2_control", robot=str(arm))
    welded = parse_urdf(planned.text)
    assert [joint.name for joint in welded.moving] == ARM_JOINTS
    for link, placement in parse_urdf(adapted_urdf(arm)).placements().items():
        assert welded.placements()[link] == pytest.approx(placement, abs=1e-8)
    assert not any(joint.drive.reflected_inertia for joint in welded.moving)
    assert not welded.plant.adds_gravity
    assert planned.processes("gazebo_stepper")[0].parameters["steps_per_state"] == 2


def test_attaching_adds_no_plant_and_leaves_the_robots_description_alone(tmp_path, write):
    robot = write('joints: ["panda_joint*"]\nplant: {controller: arm_effort}', "robot.yaml")
    safety = write("", "safety.yaml")
    setup = Setup("external", robot=str(robot), joint_states="arm/joint_states")
    planned = plan(setup, tmp_path, public_urdf("panda.urdf").read_text())
    description, vmc, gate, handover = planned.nodes
    for node in (description, vmc, gate):
        assert dict(node.remappings) == {
            "robot_description": "gems/robot_description",
            "joint_states": "arm/joint_states",
        }
    assert [process.executable for process in planned.around] == ["static_transform_publisher"]
    assert (gate.parameters["node.auto_start"], gate.parameters["safety"]) == (False, str(safety))
    assert handover.parameters["controllers"] == ["arm_effort"]
    assert gate.parameters["node.needs_handover"]
    assert not planned.simulated
    assert "mock" not in (tmp_path / "robot.urdf").read_text()


def test_a_humanoid_stands_or_hangs_with_the_files_beside_its_robot_file(tmp_path, write):
    setup = Setup(robot=str(write("version: 1", "robot.yaml")))
    assert mount_of_mechanism(setup) == "gantry"
    files = {"floor": write("stance: {}", "mechanism.yaml"), "gantry": write("", "hanging.yaml")}
    assert mount_of_mechanism(setup) == "floor"
    for mount, file in files.items():
        (vmc,) = Planned(tmp_path, "mujoco", robot=setup.robot, mount=mount).processes("vmc")
        assert vmc.parameters["mechanism"] == str(file)


@pytest.mark.parametrize(("mount", "parent"), [("gantry", "pelvis"), ("floor", "odom")])
def test_rviz_draws_the_floor_where_the_simulators_have_it(tmp_path, gems, mount, parent):
    view = yaml.safe_load((ROOT / "config/gems.rviz").read_text())["Visualization Manager"]
    (publisher,) = Planned(tmp_path, "mujoco", mount=mount).processes("static_transform_publisher")
    flags = dict(zip(publisher.arguments[::2], publisher.arguments[1::2], strict=True))
    assert flags["--child-frame-id"] == view["Global Options"]["Fixed Frame"]
    assert "Offset" not in view["Displays"][0]
    assert flags["--frame-id"] == parent
    assert float(flags["--z"]) == pytest.approx(-1.216 if mount == "gantry" else 0, abs=1e-3)


def test_another_robot_gets_a_control_block_and_files_that_fit_it(tmp_path):
    planned = Planned(tmp_path, urdf=str(public_urdf("panda.urdf")))
    assert len(planned.section("effort_controller")["joints"]) == 8
    assert planned.processes("vmc")[0].parameters["mechanism"].endswith("weightless.yaml")


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        (Setup(mount="wall"), "unknown mount 'wall'"),
        (Setup(mechanism="reech"), "no such mechanism file. Shipped: .*reach"),
        (Setup(namespace="1st"), "namespace '1st'"),
        (Setup("external", lockstep=True), "need a simulator"),
        (Setup(lockstep=True, strict_time=True), "choose one"),
        (Setup(priority=100), "from 0 to 99"),
        (Setup("external", joint_states="a b"), "not the name of a topic"),
        (Setup(joint_states="states"), "only an external plant"),
    ],
)
def test_a_bad_setup_is_refused(tmp_path, setup, cause):
    with pytest.raises(InputError, match=cause):
        plan(setup, tmp_path)


def test_rviz_opens_wide_enough_and_lets_markers_show_through_the_robot():
    configuration = yaml.safe_load((ROOT / "config/gems.rviz").read_text())
    assert configuration["Window Geometry"]["Width"] >= 1000
    displays = configuration["Visualization Manager"]["Displays"]
    assert next(d for d in displays if d["Name"] == "Robot")["Alpha"] <= 0.6


def test_rviz_shows_the_topics_that_are_published():
    displays = yaml.safe_load((ROOT / "config/gems.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    assert {
        value["Value"] for d in displays for key, value in d.items() if key.endswith("Topic")
    } == {"robot_description", "vmc/markers"}


@pytest.mark.parametrize(("name", "plant"), LAUNCH_FILES.items())
def test_a_launch_file_starts_its_plan(name, plant, tmp_path, monkeypatch):
    launch_ros = pytest.importorskip(
        "launch_ros.actions", reason="ROS's launch is only in a ROS installation"
    )
    from launch import LaunchContext

    *arguments, starter = runpy.run_path(str(ROOT / f"launch/{name}.launch.py"))[
        "generate_launch_description"
    ]().entities
    monkeypatch.setenv("GZ_PARTITION", str(tmp_path))
    context = LaunchContext()
    context.launch_configurations["namespace"] = name
    for argument in arguments:
        argument.visit(context)
    assert all(argument.description for argument in arguments)
    _, group = starter.visit(context)
    nodes = [action for action in group.get_sub_entities() if isinstance(action, launch_ros.Node)]
    planned = Planned(tmp_path, plant).plan
    assert [node.node_executable for node in nodes] == [
        p.executable for p in (*planned.nodes, *planned.around)
    ]


@pytest.mark.parametrize(
    ("arguments", "priority"),
    [({}, 45), ({"priority": "0"}, 0), ({"priority": "7"}, 7), ({"lockstep": "true"}, 0)],
)
def test_priority_is_asked_for_unless_declined_or_in_lockstep(arguments, priority):
    assert setup_from_arguments("mujoco", {"priority": ""} | arguments).priority == priority


@pytest.mark.parametrize(
    ("allowed", "gate", "vmc", "simulator"),
    [
        ({5}, {5}, {5}, {5}),
        ({2, 3}, {3}, {2}, {2}),
        (set(range(8)), {7, 4, 1}, {6, 3, 0}, {5, 2}),
    ],
)
def test_processors_are_dealt_out_to_the_nodes_of_the_loop(allowed, gate, vmc, simulator):
    nodes = ("safety", "vmc", "simulator", "handover")
    assert [share_of_processors(node, allowed) for node in nodes] == [gate, vmc, simulator, allowed]


def test_a_user_without_the_right_to_priority_is_told_once_how_to_get_it(tmp_path):
    def plan_without_the_right():
        resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
        ctypes.CDLL(None).capset(struct.pack("Ii", 0x20080522, 0), bytes(24))  # Drops them all.
        made = plan(Setup(priority=45), tmp_path)
        return made.warnings, {node.parameters.get("node.priority", 0) for node in made.nodes}

    (warning,), priorities = in_a_copy(plan_without_the_right)()
    assert "rtprio" in warning
    assert priorities == {0}


def test_the_compilers_pages_are_given_back_and_it_still_compiles():
    script = """
import numba
from gems_control.bringup.memory import return_free_memory

def from_files():
    return int(open("/proc/self/status").read().partition("RssFile:")[2].split()[0])

numba.njit(lambda x: x + 1)(1)
before = from_files()
return_free_memory()
assert from_files() < before - 20_000
assert numba.njit(lambda x: 3 * x)(2) == 6
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
