"""What each release's manual shows keeps working, and its files open. A folder here records one."""

import json
from pathlib import Path

import interface
import numpy as np
import pytest
import yaml
from support import gems_command

from gems_control import Controller, Robot
from gems_control.safety import Limits
from gems_control.simulation.scene import load_scene
from gems_description.files.document import NODE_PARAMETERS, flatten
from gems_description.generate import generate_urdf

FIRST = Path(__file__).with_name("ac49e55")
SECOND = Path(__file__).with_name("e093ec2")
RESULTS = yaml.safe_load((FIRST / "results.yaml").read_text())


@pytest.fixture(params=[FIRST, SECOND], ids=lambda folder: folder.name)
def promised(request):
    return json.loads((request.param / "interface.json").read_text())


@pytest.fixture(scope="module")
def stored_body():
    return Robot.from_urdf_text(generate_urdf(FIRST / "body.yaml"))


def test_every_public_name_takes_its_old_arguments_and_needs_no_new_one(promised):
    for path, released in promised["names"].items():
        present = interface.signature(interface.resolve(path))
        if released is None:
            continue
        positional = [argument for argument in released if argument[1].startswith("POSITIONAL")]
        assert present[: len(positional)] == positional, path
        assert [argument for argument in released if argument not in present] == [], path
        added = [argument for argument in present if argument not in released]
        assert all(default or kind.startswith("VAR") for _, kind, default in added), path


def test_every_flag_topic_limit_and_launch_argument_is_still_offered(promised):
    present = interface.offered()
    for group, released in promised["offered"].items():
        # Priority is now taken where it is permitted, unless 0 is given.
        released = {entry.replace("priority:=0", "priority:=") for entry in released}
        assert released <= set(present[group]), group


@pytest.mark.parametrize("name", RESULTS["torques"])
def test_a_stored_mechanism_or_dump_gives_the_same_torques(stored_body, name):
    expected = RESULTS["torques"][name]
    robot = Robot(stored_body.model, floating=len(expected) > stored_body.nv)
    controller = Controller.from_file(robot, FIRST / name)
    q = robot.ready_pose
    controller.step(q, np.zeros(robot.nv), 0.001)
    q[-31:] += 0.02
    assert controller.step(q, np.full(robot.nv, 0.1), 0.001) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["safety.yaml", "safety_dump.yaml"])
def test_a_stored_safety_file_or_dump_gives_the_same_limits(stored_body, name):
    limits = Limits.from_file(stored_body, FIRST / name).parameters()
    assert {path: limits[path] for path in RESULTS["limits"]} == RESULTS["limits"]


def test_a_stored_identification_file_and_scenes_open_whole(stored_body):
    identified = stored_body.with_identification(FIRST / "identification.yaml")
    assert identified.mass == pytest.approx(stored_body.mass + 0.5)
    assert load_scene(FIRST / "demo_scene.yaml").obstacles[0].stiffness == 25e3
    assert load_scene(FIRST / "flawed_scene.yaml").imu_delay == 0.001


def test_stored_bags_give_the_same_findings(tmp_path):
    report = gems_command("report", FIRST / "black_box", "-o", tmp_path / "plot.png")
    assert "0.000 s  stopped: tripwire: 31.5 N at tip_1" in report.stdout
    replay = gems_command("replay", FIRST / "black_box")
    assert (replay.returncode, "tripwire" in replay.stdout.splitlines()[0]) == (1, True)
    weighed = gems_command("identify", FIRST / "identification_bag", "--payload", "hand")
    assert float(weighed.stdout.split()[2]) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("mechanism", ["mechanism.yaml", "vmc_dump.yaml"])
def test_a_stored_robot_file_opens_with_its_mechanism_or_dump(mechanism):
    robot = Robot.from_robot_file(SECOND / "robot.yaml")
    assert (robot.ready_pose, robot.model.plant.rate) == (pytest.approx([0.1]), 500)
    assert robot.mass_matrix(robot.ready_pose).item() == pytest.approx(1 + 0.5)
    controller = Controller.from_file(robot, SECOND / mechanism)
    controller.step(robot.ready_pose, np.zeros(1), 0.002)
    torque = controller.step(robot.ready_pose + 0.02, np.full(1, 0.1), 0.002)
    assert torque == pytest.approx([-200 * 0.02 - 30 * 0.1])


def test_a_stored_dump_of_another_robots_gate_gives_its_limits():
    robot = Robot.from_robot_file(SECOND / "robot.yaml")
    limits = Limits.from_file(robot, SECOND / "safety_dump.yaml").parameters()
    (dump,) = yaml.safe_load((SECOND / "safety_dump.yaml").read_text()).values()
    stored = flatten({k: v for k, v in dump["ros__parameters"].items() if k not in NODE_PARAMETERS})
    assert {path: limits[path] for path in stored} == stored


def test_a_stored_recording_and_black_box_of_that_robot_give_the_same_findings(tmp_path):
    report = gems_command("report", SECOND / "recording", "-o", tmp_path / "recording.png")
    assert report.stdout.startswith("151 states over 0.30 s")
    replay = gems_command("replay", SECOND / "recording", "--safety", SECOND / "safety.yaml")
    assert "151 states, 0 cause(s) for a stop" in replay.stdout
    report = gems_command("report", SECOND / "black_box", "-o", tmp_path / "black_box.png")
    assert "0.000 s  stopped: tripwire: 30.6 N at tool" in report.stdout
    replay = gems_command("replay", SECOND / "black_box")
    assert (replay.returncode, "tripwire" in replay.stdout.splitlines()[0]) == (1, True)
