"""The generated files against ros2_control's rules, and the launch files on the real `launch`."""

import math
import runpy
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import yaml
from support import ROOT, public_urdf

from gems_control import InputError, Robot
from gems_control.bringup import Setup, plan
from gems_control.bringup.launch_arguments import LAUNCH_ARGUMENTS, setup_from_arguments
from gems_description.ros2_control import controllers

LAUNCH_FILES = {
    "display": "display",
    "sim": "mujoco",
    "gazebo": "gz_ros2_control",
    "hardware": "ros2_control",
}


class Planned:
    def __init__(self, folder, plant="ros2_control", **given):
        values = {
            name: default for name, default, plants, _ in LAUNCH_ARGUMENTS if plant in plants
        } | given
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


def test_effort_control_is_spawned_inactive_and_every_spawner_gets_the_file(hardware):
    first, second = (process.arguments for process in hardware.processes("spawner"))
    assert first[:-2] == ("heartbeat_controller", "joint_state_broadcaster")
    assert second[:-2] == ("effort_controller", "--inactive")
    assert first[-2] == second[-2] == "--param-file"
    assert len(hardware.processes("activate_effort")) == 1
    assert hardware.processes("safety")[0].parameters["node.auto_start"] is False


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
    assert "repeat its last torque" in planned.plan.warnings[0]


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
    ],
)
def test_a_bad_setup_is_refused(tmp_path, setup, cause):
    with pytest.raises(InputError, match=cause):
        plan(setup, tmp_path)


def test_rviz_shows_the_topics_that_are_published():
    displays = yaml.safe_load((ROOT / "config/gems.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    assert {
        value["Value"] for d in displays for key, value in d.items() if key.endswith("Topic")
    } == {"robot_description", "vmc/markers"}


@pytest.mark.parametrize(("name", "plant"), LAUNCH_FILES.items())
def test_a_launch_file_starts_its_plan(name, plant, tmp_path):
    launch_ros = pytest.importorskip(
        "launch_ros.actions", reason="ROS's launch is only in a ROS installation"
    )
    from launch import LaunchContext

    *arguments, starter = runpy.run_path(str(ROOT / f"launch/{name}.launch.py"))[
        "generate_launch_description"
    ]().entities
    context = LaunchContext()
    for argument in arguments:
        argument.visit(context)
    assert all(argument.description for argument in arguments)
    nodes = [action for action in starter.visit(context) if isinstance(action, launch_ros.Node)]
    planned = Planned(tmp_path, plant).plan
    assert [node.node_executable for node in nodes] == [
        p.executable for p in (*planned.nodes, *planned.around)
    ]
