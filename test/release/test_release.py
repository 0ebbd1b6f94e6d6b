"""Programs and files from each release keep working. A folder beside this file records one."""

import importlib
import importlib.util
import json
from pathlib import Path

import interface
import numpy as np
import pytest
import yaml
from support import gems_command

from gems_control import Controller, Robot
from gems_control.safety import Gate, Limits
from gems_control.simulation.closed_loop import ClosedLoop
from gems_control.simulation.scene import load_scene
from gems_control.simulation.simulation import Simulation
from gems_description.generate import generate_urdf

RELEASE = Path(__file__).with_name("ac49e55")
INTERFACE = json.loads((RELEASE / "interface.json").read_text())
RESULTS = yaml.safe_load((RELEASE / "results.yaml").read_text())


@pytest.fixture(scope="module")
def stored_body():
    return Robot.from_urdf_text(generate_urdf(RELEASE / "body.yaml"))


def test_every_module_is_importable_at_its_old_path():
    for name in INTERFACE["modules"]:
        if name.endswith("launching"):  # It imports ROS's launch.
            assert importlib.util.find_spec(name)
        else:
            assert importlib.import_module(name)


def test_a_moved_module_is_the_same_object_at_both_paths():
    from gems_control.cdr import stamp_of

    from gems_control.serialization import cdr

    assert stamp_of is cdr.stamp_of
    assert cdr.__spec__.name == "gems_control.serialization.cdr"


def test_every_public_name_takes_its_old_arguments_and_needs_no_new_one():
    for path, released in INTERFACE["names"].items():
        present = interface.signature(interface.resolve(path))
        if released is None:
            continue
        positional = [argument for argument in released if argument[1].startswith("POSITIONAL")]
        assert present[: len(positional)] == positional, path
        assert [argument for argument in released if argument not in present] == [], path
        added = [argument for argument in present if argument not in released]
        assert all(default or kind.startswith("VAR") for _, kind, default in added), path


def test_every_flag_topic_limit_and_launch_argument_is_still_offered():
    present = interface.offered()
    for group, released in INTERFACE["offered"].items():
        # Priority is now taken where it is permitted, unless 0 is given.
        released = {entry.replace("priority:=0", "priority:=") for entry in released}
        assert released <= set(present[group]), group


@pytest.mark.parametrize("name", RESULTS["torques"])
def test_a_stored_mechanism_or_dump_gives_the_same_torques(stored_body, name):
    expected = RESULTS["torques"][name]
    robot = Robot(stored_body.model, floating=len(expected) > stored_body.nv)
    controller = Controller.from_file(robot, RELEASE / name)
    q = robot.ready_pose
    controller.step(q, np.zeros(robot.nv), 0.001)
    q[-31:] += 0.02
    assert controller.step(q, np.full(robot.nv, 0.1), 0.001) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["safety.yaml", "safety_dump.yaml"])
def test_a_stored_safety_file_or_dump_gives_the_same_limits(stored_body, name):
    limits = Limits.from_file(stored_body, RELEASE / name).parameters()
    assert {path: limits[path] for path in RESULTS["limits"]} == RESULTS["limits"]


def test_a_stored_identification_file_and_scenes_open_whole(stored_body):
    identified = stored_body.with_identification(RELEASE / "identification.yaml")
    assert identified.mass == pytest.approx(stored_body.mass + 0.5)
    assert load_scene(RELEASE / "demo_scene.yaml").obstacles[0].stiffness == 25e3
    assert load_scene(RELEASE / "flawed_scene.yaml").imu_delay == 0.001


def test_stored_bags_give_the_same_findings(tmp_path):
    report = gems_command("report", RELEASE / "black_box", "-o", tmp_path / "plot.png")
    assert "0.000 s  stopped: tripwire: 31.5 N at tip_1" in report.stdout
    replay = gems_command("replay", RELEASE / "black_box")
    assert (replay.returncode, "tripwire" in replay.stdout.splitlines()[0]) == (1, True)
    weighed = gems_command("identify", RELEASE / "identification_bag", "--payload", "hand")
    assert float(weighed.stdout.split()[2]) == pytest.approx(0.5, abs=0.01)


def test_a_study_written_against_the_release_still_runs(stored_body):
    controller = Controller.from_file(stored_body, RELEASE / "vmc_dump.yaml")
    gate = Gate(Limits.from_file(stored_body, RELEASE / "safety.yaml"), auto_start=True)
    loop = ClosedLoop(Simulation(stored_body.model), controller.step, gate)
    loop.run(0.5)
    assert gate.state == "running"
    loop.law = None
    assert loop.run(0.1, lambda: not loop.gate.running) < 0.02
    assert loop.q == pytest.approx(stored_body.ready_pose, abs=0.01)
