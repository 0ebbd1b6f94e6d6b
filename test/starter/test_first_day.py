"""A UR5's generated files on the `ur` scene, by ground truth."""

import dataclasses

import numpy as np
import pytest
from support import public_urdf

from gems_control.bench import drives
from gems_control.cli.main import main
from gems_control.scripting import StoppedError
from gems_control.simulation.flaws import flawed
from gems_control.simulation.scene import load_scene
from gems_description.identification import DRIVE_KEYS, identification_text


@pytest.fixture
def ur5(tmp_path):
    public_urdf("ur5_robot.urdf")
    return drives.Specimen("UR5", 0, tmp_path)


def test_unknown_friction_stops_nothing_and_a_push_of_the_stated_size_does(ur5, capsys):
    assert main(["check", "--robot", str(ur5.options["robot"])]) == 0
    stated = float(capsys.readouterr().out.split("a stop may take ")[1].split()[0])
    assert 30 < stated < 140
    with ur5.start() as arm:
        goal = np.add(arm.position("tool"), [0.1, -0.1, 0.1])
        arm.move_to("tool", goal)
        arm.sleep(1)
        assert arm.truth.position("tool") == pytest.approx(goal, abs=0.01)
        arm.truth.push("tool0", [0, 0, -1.2 * stated], 0.3)
        with pytest.raises(StoppedError, match="tripwire"):
            arm.sleep(0.3)


@pytest.mark.parametrize("flags", [[], ["--unmeasured"]])
def test_only_on_request_do_generated_files_blunt_the_tripwire(tmp_path, capsys, flags):
    assert main(["init", str(public_urdf("ur5_robot.urdf")), "-o", str(tmp_path), *flags]) == 0
    assert ("_uncertainty" in (tmp_path / "robot.yaml").read_text()) == bool(flags)
    assert ("a stop may take" if flags else "--unmeasured") in capsys.readouterr().out


def test_the_same_friction_stops_a_robot_that_declares_it_to_be_zero(ur5, write):
    known = ", ".join(f"{n}: {{coulomb_friction: 0}}" for n in ur5.subject.limits.robot.joint_names)
    ur5.options["identification"] = write(f"drives: {{{known}}}")
    with pytest.raises(StoppedError, match="tripwire"), ur5.start() as arm:
        arm.set({"components.friction.friction": 10})
        arm.move_by("tool", [0.1, -0.1, 0.1])


def test_with_its_drives_declared_a_soft_arm_comes_within_two_millimetres(ur5, write):
    true = flawed(ur5.subject.limits.robot.model, ur5.scene, np.random.default_rng(0))
    ur5.generate("known", write(identification_text(true, (), keys=(*DRIVE_KEYS, "stiffness"))))
    found = drives.reaching(ur5, goals=2)
    assert found["stiffness"] <= 1000
    assert found["error"] < 0.002
    assert found["wander"] < 0.001


def test_a_search_takes_no_friction_for_a_touch(ur5, write):
    robot = ur5.subject.limits.robot
    x, y, z = robot.frame_position(robot.ready_pose, "tool0")
    table = write(
        f"obstacles: {{table: {{position: [{x}, {y}, {z - 0.07}], box: [0.3, 0.3, 0.04]}}}}"
    )
    ur5.scene = dataclasses.replace(ur5.scene, obstacles=load_scene(table).obstacles)
    with ur5.start() as arm:
        place, _ = arm.move_until_force("tool", [0, 0, -1], force=15, speed=0.02)
        assert place[2] == pytest.approx(z - 0.05, abs=0.008)
        assert arm.truth.force("table")[2] < 0
