"""The robot file, laid over descriptions that stay unedited."""

import math
import re
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from support import ROOT, public_urdf

from gems_control import InputError, Robot
from gems_control.cli.main import main
from gems_control.dynamics.kinematics import Kinematics
from gems_control.simulation.simulation import Simulation
from gems_description.feet import feet_of, imu_of, standing_height
from gems_description.plant import PlantSettings
from gems_description.robot_file import RobotFile, adapted_urdf
from gems_description.urdf_reader import parse_urdf

PANDA = """
version: 1
joints: ["panda_joint*"]
ready: {panda_joint4: -135 deg, panda_finger_joint1: 3 cm}
limits: {panda_joint1: {range: [-1, 1], effort: 50 N*m}}
drives:
  panda_joint7: {reflected_inertia: 0.02 kg*m^2}
  "*": {reflected_inertia: 0.1 kg*m^2, encoder_bits: 14}
plant: {rate: 500 Hz, controller: arm_effort, adds_gravity: true, effort: link, heartbeat: false}
"""
VENDORS_BLOCK = """<ros2_control name="arm" type="system">
<hardware><plugin>acme/Arm</plugin><param name="ip">robot</param></hardware>
<joint name="panda_joint1"><command_interface name="effort"/></joint></ros2_control>"""
XACRO = """<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:include filename="$(find acme_parts)/arm.xacro"/></robot>"""
PARTS = """<robot><link name="base"/><link name="a">
<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>
<visual><geometry><mesh filename="package://acme_parts/a.stl"/></geometry></visual></link>
<joint name="j" type="continuous"><parent link="base"/><child link="a"/></joint></robot>"""


@pytest.fixture
def panda(write):
    return write(f"urdf: {public_urdf('panda.urdf')}{PANDA}", "robot.yaml")


def test_the_adapted_text_carries_the_whole_file(panda):
    model = parse_urdf(adapted_urdf(panda))
    assert [joint.name for joint in model.actuated] == [f"panda_joint{i}" for i in range(1, 8)]
    assert [joint.name for joint in model.passive] == ["panda_finger_joint1"]
    assert model.joints["panda_joint4"].ready == pytest.approx(-0.75 * math.pi)
    assert model.joints["panda_finger_joint2"].ready == 0.03
    first = model.joints["panda_joint1"]
    assert (first.travel, first.effort, first.speed) == ((-1, 1), 50, 2.175)
    assert first.drive.encoder_resolution == pytest.approx(2 * math.pi / 16384)
    assert [joint.drive.reflected_inertia for joint in model.moving] == [0.1] * 6 + [0.02, 0, 0]
    assert model.plant == PlantSettings(
        rate=500, controller="arm_effort", adds_gravity=True, effort="link", heartbeat=False
    )


def test_adapting_twice_changes_nothing_and_other_tools_read_the_result(panda):
    once = adapted_urdf(panda)
    assert adapted_urdf(replace(RobotFile.read(panda), urdf=None), text=once) == once
    assert adapted_urdf(text=once) == once
    assert pin.buildModelFromXML(once).effortLimit[0] == 50


def test_a_vendors_control_block_stays_and_none_is_added(panda, write):
    assert "ros2_control" not in adapted_urdf(panda) + adapted_urdf()
    text = public_urdf("panda.urdf").read_text().replace("</robot>", VENDORS_BLOCK + "</robot>")
    (block,) = ET.fromstring(adapted_urdf(write(PANDA), text=text)).findall("ros2_control")
    assert ET.canonicalize(ET.tostring(block), strip_text=True) == ET.canonicalize(
        VENDORS_BLOCK, strip_text=True
    )


def test_without_a_description_the_robot_is_gems(gems, write):
    assert parse_urdf(adapted_urdf()) == gems.model
    assert Robot.from_robot_file(write("plant: {rate: 400}")).model.plant.rate == 400
    with pytest.raises(InputError, match="the robot is GEMs"):
        adapted_urdf(write(PANDA))


def test_passive_joints_weigh_where_they_stand(panda):
    robot, whole = Robot.from_robot_file(panda), pin.buildModelFromUrdf(public_urdf("panda.urdf"))
    q, data = np.linspace(-0.9, -0.3, 7), whole.createData()
    expected = pin.computeGeneralizedGravity(whole, data, np.r_[q, 0.03, 0.03])
    assert robot.gravity_torque(q) == pytest.approx(expected[:7])
    placed = robot.model.placements(dict(zip(robot.joint_names, q, strict=True)))
    assert placed["panda_rightfinger"] == pytest.approx(robot.frame_pose(q, "panda_rightfinger"))

    kinematics = Kinematics(robot)
    kinematics.q[:] = q
    for positions in ([0.01], [math.nan]):
        kinematics.place_passive(positions)
        assert kinematics.expand()
        assert kinematics.q_full == pytest.approx(np.r_[q, 0.01, 0.01])


def test_a_simulated_passive_joint_stays_still_under_a_push(panda):
    simulation = Simulation(Robot.from_robot_file(panda).model)
    simulation.push("panda_leftfinger", [0, 20, 0, 0, 0, 0], 0.1)
    for _ in range(50):
        simulation.step()
    assert simulation.plant.q[7:] == pytest.approx(0.03, abs=1e-5)


@pytest.mark.parametrize("found_by", ["file", "ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH", "neighbour"])
def test_packages_are_found_with_no_ros(found_by, tmp_path, write, monkeypatch):
    place = {"AMENT_PREFIX_PATH": "far/share/acme_parts", "neighbour": "acme_parts"}
    parts = tmp_path / place.get(found_by, "far/src/parts-main")
    parts.mkdir(parents=True)
    (parts / "package.xml").write_text("<package><name>acme_parts</name></package>")
    (parts / "arm.xacro").write_text(PARTS)
    (parts / "a.stl").write_text("")
    write(XACRO, "arm.xacro")
    file = "urdf: arm.xacro\nxacro: {name: acme}\n"
    if found_by != "neighbour":
        with pytest.raises(InputError, match=r"'acme_parts' was not found.*packages: \[FOLDER\]"):
            adapted_urdf(write(file))
    if found_by.isupper():
        monkeypatch.setenv(found_by, str(tmp_path / "far"))
    adapted = ET.fromstring(adapted_urdf(write(file + "packages: far" * (found_by == "file"))))
    assert adapted.get("name") == "acme"
    known_to_ros = found_by == "AMENT_PREFIX_PATH"
    mesh = "package://acme_parts/a.stl" if known_to_ros else (parts / "a.stl").as_uri()
    assert adapted.find(".//mesh").get("filename") == mesh


def test_the_file_gives_a_humanoid_its_sensors_and_soles(write):
    sole = "{size: [17 cm, 6 cm], centre: [0.035, 0, -0.035]}"
    file = f"""imu: {{link: imu_in_pelvis}}
feet: {{left_ankle_roll_link: {sole}, right_ankle_roll_link: {sole}}}"""
    model = parse_urdf(adapted_urdf(write(file), urdf=public_urdf("g1_29dof_rev_1_0.urdf")))
    assert imu_of(model).link == "imu_in_pelvis"
    assert feet_of(model)[0].corners()[-1] == pytest.approx([0.12, 0.03, -0.035])
    assert standing_height(model) == pytest.approx(0.793, abs=0.002)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("joint: [a]", "unknown key 'joint'; did you mean 'joints'"),
        ("joints: [panda_jiont1]", "joints: .*did you mean 'panda_joint1'"),
        ("joints: [panda_finger_joint2]", "joints: unknown joint that can be driven"),
        ("ready: {panda_joint4: -135}", "ready.panda_joint4: -135 rad is outside the range"),
        ("ready: {panda_finger_joint1: 2 deg}", "does not convert to m"),
        ("limits: {panda_joint1: {range: [1, -1]}}", "range: expected .lower, upper."),
        ("limits: {panda_joint1: {effort: 0}}", "effort: must be above 0"),
        ("drives: {'arm*': {resistance: 1}}", "drives: unknown joint 'arm"),
        ("drives: {panda_joint1: {encoder_bits: 4096}}", "encoder_bits: expected the bits"),
        ("drives: {panda_joint1: {load_friction: 1}}", "load_friction: it is a share"),
        ("links: {panda_hand: {mass: 1, inertia: [1, 2, 0, 1, 0, 1]}}", "no body has these"),
        ("imu: {link: panda_hnad}", "imu: unknown link .*'panda_hand'"),
        ("feet: {panda_hand: {size: [0.1, 0.1]}}", "feet.panda_hand: 'centre' is missing"),
        ("plant: {rate: 1}", "plant.rate: must be 20 to 10000 Hz"),
        ("plant: {effort: amperes}", "plant.effort: unknown effort state"),
        ("plant: {controller: my arm}", "plant.controller: a controller's name"),
        ("packages: [nowhere]", "packages: .*nowhere is not a folder"),
        ("xacro: {hand: [1, 2]}", "xacro.hand: expected one value"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_key(line, cause, write):
    with pytest.raises(InputError, match=f"robot.yaml: .*{cause}"):
        adapted_urdf(write(line, "robot.yaml"), urdf=public_urdf("panda.urdf"))


def test_gems_urdf_prints_the_adapted_description_and_spares_its_inputs(panda, capsys):
    assert main(["urdf", "--robot", str(panda)]) == 0
    assert capsys.readouterr().out == adapted_urdf(panda)
    assert main(["urdf", "--robot", str(panda), "-o", str(panda)]) == 2
    assert panda.read_text().endswith(PANDA)


def test_the_manuals_example_loads(write):
    text, servo = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/robots.md").read_text())
    arm = parse_urdf(adapted_urdf(write(servo), urdf=public_urdf("ur5_robot.urdf")))
    assert arm.plant.command[0] == "position" and arm.actuated[0].drive.servo_stiffness == 70
    urdf = public_urdf("panda.urdf").read_text().replace("panda_", "fr3_")
    file = write(re.sub(r"(?m)^(urdf|packages):.*", "", text))
    assert len(parse_urdf(adapted_urdf(file, text=urdf)).actuated) == 7
