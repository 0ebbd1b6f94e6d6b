"""Commissioning of a small arm, against what only its scene knows."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT

from gems_control import InputError, Robot
from gems_control.bench.commissioning import FAULTS, miswire
from gems_control.bringup import Setup, plan
from gems_control.cli.main import main
from gems_control.procedures.commission import Plan, commission
from gems_control.procedures.files import write_files
from gems_control.procedures.report import report
from gems_control.scripting.simulated import rig_of, waiting_session
from gems_control.simulation.scene import load_scene
from gems_description.identification import unchecked_signs

URDF = ROOT / "test/cases/arm.urdf"
ROBOT = """
urdf: {urdf}
ready: {{joint2: -45 deg, joint3: 80 deg}}
drives:
  "*": {{reflected_inertia: 0.06, inertia_uncertainty: 0.1, friction_uncertainty: 2.5}}
  joint4: {{friction_uncertainty: 0.6}}
plant: {{rate: 250 Hz, {plant}}}
"""
SCENE = """
drives:
  "*": {coulomb_friction: 1, viscous_friction: 0.3, stiction: 1.4, reflected_inertia: 0.1, effort_bias: 0.1}
  joint2: {stiffness: 600}
  joint4: {coulomb_friction: 0.25}
noise: {position: 0.1 mrad, velocity: 2 mrad/s, torque: 0.03 N*m}
mass_error: 5 %
delay: 4 ms
lost_samples: 1 %
"""
FRICTION = [1, 1, 1, 0.25]


@pytest.fixture
def files(write):
    def files(plant=""):
        write("timing: {plant_delay: 4 ms}", "safety.yaml")
        hold = """
        loop: {delay: 4 ms}
        coordinates: {pose: {type: Joints}}
        components: {weight: {type: GravityCompensation}, brake: {type: LinearDamper, coordinate: pose, damping: 1}}
        """
        write(hold, "mechanism.yaml")
        robot = write(ROBOT.format(urdf=URDF, plant=plant), "robot.yaml")
        return str(robot), str(write(SCENE, "scene.yaml"))

    return files


def rig_for(robot, scene):
    return rig_of(Setup(robot=robot), load_scene(scene), auto_start=False)


def drives_of(robot, key):
    return np.array([getattr(joint.drive, key) for joint in robot.model.actuated])


def test_the_command_measures_an_arm_whose_currents_have_no_constant(files, tmp_path, capsys):
    robot, scene = files("effort: current")
    output = tmp_path / "measured.yaml"
    arguments = ["commission", "--robot", robot, "--scene", scene, "-o", str(output)]
    assert main([*arguments, "--seconds", "10", "--reach", "0.2"]) == 0
    text = capsys.readouterr().out
    measured = Robot.from_urdf(URDF).with_identification(output)
    friction = drives_of(measured, "coulomb_friction")
    assert friction == pytest.approx(FRICTION, rel=0.1)
    at_rest = (friction + drives_of(measured, "friction_uncertainty")) / FRICTION
    assert ((at_rest > 1.2) & (at_rest < 2.2)).all()
    assert drives_of(measured, "stiffness") == pytest.approx([0, 600, 0, 0], rel=0.2)
    assert float(re.search(r"after (\S+) ms", text)[1]) == pytest.approx(4, abs=1)
    before, now = map(float, re.search(r"may hide, at \w+ +(\d+) N +(\d+) N", text).groups())
    assert now < before / 2
    assert not unchecked_signs(output, measured.model)
    assert output.with_suffix(".html").read_text().count("<svg") == 3
    assert main(arguments) == 2  # The file exists.


def test_an_interrupted_run_keeps_what_it_has_and_leaves_the_robot_stopped(files, tmp_path):
    rig = rig_for(*files("effort: link, adds_gravity: true"))
    session = waiting_session(rig)
    session.sleep(0.5)
    session.reset()
    before = [session.backend.parameters(node) for node in ("vmc", "safety")]

    def interrupt():
        rig.on_step = lambda: None
        raise KeyboardInterrupt

    def agree(stage):
        slower = {"tripwire.observer_gain": 40, "contact.speed_share": pytest.approx(0.6)}
        assert session.backend.parameters("safety") == before[1] | slower
        end = rig.simulation.time + 7
        if "motion:" in stage:
            rig.on_step = lambda: rig.simulation.time > end and interrupt()
        return True

    findings = commission(session, Plan(seconds=8), agree)
    assert findings.doubts == ["the run was interrupted"]
    assert session.gate.mode == "stopped"
    assert [session.backend.parameters(node) for node in ("vmc", "safety")] == before
    good = tmp_path / "good.yaml"
    good.write_text("an earlier measurement")
    kept, _ = write_files(replace(findings, echo=None), report(findings), good)
    assert (good.read_text(), "unfinished" in kept.name) == ("an earlier measurement", True)
    # The sensors sit behind both of these, so only the commands can have told.
    measured = Robot.from_urdf(URDF).with_identification(kept)
    assert drives_of(measured, "coulomb_friction") == pytest.approx(FRICTION, rel=0.1)
    assert drives_of(measured, "reflected_inertia") == pytest.approx([0.1] * 4, rel=0.15)


@pytest.mark.parametrize("hidden", [False, True], ids=["felt", "hidden from the gate"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_before_the_robot_has_moved_far(files, write, fault, hidden):
    robot, scene = files()
    if hidden:  # A gate that allows for this much friction sees none of the faults.
        unsure = ROBOT.format(urdf=URDF, plant="").replace("uncertainty: 2.5", "uncertainty: 15")
        write(unsure, "robot.yaml")
    rig = rig_for(robot, scene)
    miswire(rig, fault, 0)
    findings = commission(waiting_session(rig), Plan(), lambda stage: "wiring:" in stage)
    (named,) = findings.faults
    assert FAULTS[fault].format(joint="joint1") in named
    assert abs(rig.q - rig.truth.ready_pose).max() < 0.3


def test_nothing_moves_if_the_first_stage_is_declined(files, tmp_path):
    rig = rig_for(*files())
    findings = commission(waiting_session(rig), Plan(), lambda stage: False)
    assert not any(state.startswith("running") for state in rig.gate_end.states)
    written = write_files(findings, report(findings), tmp_path / "out.yaml")
    assert [path.suffix for path in written] == [".html"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nobody can be asked"),
        (["--robot", "robot.yaml"], "only with --scene"),
        (["--scene", "gems", "--seconds", "1"], "at least 5"),
        (["--scene", "gems", "-o", "report.html"], "the report's name"),
        (["--scene", "gems", "--robot", "r.yaml", "-o", "r.yaml", "--force"], "an input"),
    ],
)
def test_what_would_fail_later_is_refused_at_once(arguments, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["commission", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_a_real_robot_stays_off_the_floor_until_all_its_signs_are_checked(gems, write, tmp_path):
    def start(names, **more):
        file = str(write(f"signs_checked: {names}")) if names else ""
        given = {"plant": "external", "mount": "floor", "identification": file} | more
        return plan(Setup(**given), tmp_path)

    with pytest.raises(InputError, match="signs of its joints"):
        start([])
    with pytest.raises(InputError, match="signs of l_hip_roll have"):
        start([name for name in gems.joint_names if name != "l_hip_roll"])
    with pytest.raises(InputError, match="l_hip_rol"):
        start(["l_hip_rol"])
    assert not start(gems.joint_names).simulated
    assert not start([], mount="gantry").simulated
    assert start([], plant="mujoco").simulated
