"""`gems init`: its files run unedited, through vmc's and the gate's cycles, on public descriptions."""

import re
import shutil

import numpy as np
import pytest
from support import ROOT, public_urdf

from gems_control import Controller, Robot
from gems_control.cli.main import main
from gems_control.runtime.steering import send_velocity
from gems_control.safety import Gate, Limits
from gems_control.simulation.rig import STANDING_FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_control.vmc.stability import Stability
from gems_description.feet import feet_of, imu_of, standing_height
from gems_description.robot_file import adapted_urdf

CASES = ROOT / "test/description/cases"


def rehearsal(folder, urdf=None, scene=None, standing=False, mechanism="mechanism.yaml"):
    """The three files of a folder, on the simulator. The gate waits until it is reset."""
    robot = Robot.from_urdf_text(adapted_urdf(folder / "robot.yaml", urdf=urdf))
    limits = Limits.from_file(robot, folder / "safety.yaml")
    rig = Rig.from_limits(limits, folder / mechanism, scene or Scene(delay=0.002), standing)
    rig.gate = Gate(limits, standing=standing)
    return rig


def tool_of(arm):
    point = arm.gate.limits.points[0]
    return arm.robot.frame_position(arm.q, point.frame, point.offset)


def drift(arm, seconds):
    """The farthest that the tool gets from where it is now."""
    start, distances = tool_of(arm), []
    arm.run(seconds, lambda: distances.append(np.linalg.norm(tool_of(arm) - start)))
    return max(distances)


def miss(arm, step, seconds=2.5):
    """How far from a goal at `step` from it the tool ends."""
    goal = tool_of(arm) + step
    arm.tuning.set({f"coordinates.{arm.gate.limits.points[0].name}.goal": goal.tolist()})
    arm.run(seconds)
    assert arm.gate.running
    return np.linalg.norm(tool_of(arm) - goal)


@pytest.fixture
def init(tmp_path):
    def init(*arguments, code=0):
        assert main(["init", *map(str, arguments), "-o", str(tmp_path / "out")]) == code
        return tmp_path / "out"

    return init


def assert_waits_reaches_and_stops(arm):
    assert drift(arm, 1.0) < 0.002
    arm.gate.reset()
    arm.run(0.4)
    assert miss(arm, [0.05, 0.1, -0.1]) < 0.005
    arm.gate.stop("the test")
    assert drift(arm, 1.0) < 0.002
    assert not arm.gate.running


@pytest.mark.parametrize("name", ["panda.urdf", "ur5_robot.urdf", "kinova.urdf"])
def test_an_arm_reaches_a_goal_and_stays_put_under_firmware_gravity(name, init, write):
    firmware = write("plant: {rate: 500 Hz, adds_gravity: true, heartbeat: false}")
    arm = rehearsal(init(public_urdf(name), "--robot", firmware))
    assert arm.robot.model.plant.rate == 500
    assert_waits_reaches_and_stops(arm)


@pytest.mark.parametrize(("example", "name"), [("fr3", "panda.urdf"), ("ur5e", "ur5_robot.urdf")])
def test_the_examples_run_on_their_robots_forerunners(example, name, write):
    urdf = write(public_urdf(name).read_text().replace("panda_", "fr3_"), "arm.urdf")
    files = [ROOT / "examples" / example / f"{n}.yaml" for n in ("mechanism", "safety", "robot")]
    options = [files[0], "--safety", files[1], "--robot", files[2], "--urdf", urdf]
    assert main(["check", *map(str, options)]) == 0
    assert_waits_reaches_and_stops(rehearsal(files[0].parent, urdf))


def test_the_panda_gets_its_vendors_plant_a_passive_hand_and_room_in_every_gain(init):
    folder = init(public_urdf("panda.urdf"))
    robot = Robot.from_robot_file(folder / "robot.yaml")
    assert [joint.name for joint in robot.model.passive] == ["panda_finger_joint1"]
    assert (robot.model.plant.adds_gravity, robot.model.plant.effort) == (True, "link")
    assert "GUESS: each rotor's inertia" in (folder / "robot.yaml").read_text()
    points = Limits.from_file(robot, folder / "safety.yaml").points
    assert [point.frame for point in points] == ["panda_hand_tcp"]
    bounds = Stability(Controller.from_file(robot, folder / "mechanism.yaml").mechanism).bounds()
    assert len(bounds) == 6
    assert all(bound.highest > 2 * bound.value for bound in bounds)


def test_the_g1_stands_through_a_push_and_a_stop(init):
    folder = init(public_urdf("g1_29dof_rev_1_0.urdf"))
    scene = Scene(delay=0.002, mass_error=0.05, imu_noise=1.0, velocity_noise=0.002)
    g1 = rehearsal(folder, scene=scene, standing=True)
    model = g1.robot.model
    assert imu_of(model).link == "imu_in_pelvis"
    # The description has a small sphere under each corner.
    assert feet_of(model)[0].corners()[[0, -1]].ravel() == pytest.approx(
        [-0.05, -0.03, -0.035, 0.12, 0.03, -0.035]
    )

    def assert_upright():
        pose, twist = g1.simulation.plant.base()
        assert pose[:3] == pytest.approx([0, 0, standing_height(model)], abs=0.03)
        assert abs(pose[3:6]).max() < 0.03
        assert abs(twist).max() < 0.1

    g1.run(0.5)
    g1.gate.reset()
    g1.run(1.0)
    g1.simulation.push("pelvis", [40, 40, 0, 0, 0, 0], 0.1)
    g1.run(2.0)
    assert re.match(r"stopped: tripwire: \d+ N on pelvis", g1.gate.state)
    assert_upright()
    g1.gate.reset()
    g1.run(1.0)
    assert g1.gate.running
    g1.gate.stop("the test")
    g1.run(1.5)
    assert_upright()
    Stability(Controller.from_file(g1.gate.limits.robot, folder / "hanging.yaml").mechanism).check()


def test_the_g1_walks_and_its_hold_finishes_the_walk(init):
    folder = init(public_urdf("g1_29dof_rev_1_0.urdf"))
    scene = Scene(mass_error=0.05, **STANDING_FLAWS)
    g1 = rehearsal(folder, scene=scene, standing=True, mechanism="walking.yaml")
    g1.run(0.2)
    g1.gate.reset()
    places = []
    for _ in range(20):
        send_velocity(g1.tuning.cycle, 0.3, 0.0, 0.0)
        g1.run(0.24)
        places.append(g1.centre()[0])
    assert g1.gate.running
    assert (places[-1] - places[-9]) / 1.92 == pytest.approx(0.3, rel=0.05)
    g1.law = None
    g1.run(2.0)
    pose, twist = g1.simulation.plant.base()
    assert pose[2] == pytest.approx(standing_height(g1.robot.model), abs=0.03)
    assert abs(twist).max() < 0.2


def test_a_sole_is_measured_on_a_mesh_as_on_the_box_that_others_fitted_to_it(init):
    soles = []
    for name in ("talos_reduced.urdf", "talos_reduced_box.urdf"):
        robot = Robot.from_robot_file(init(public_urdf(name), "--force") / "robot.yaml")
        soles.append(feet_of(robot.model)[0].corners())
    assert soles[0] == pytest.approx(soles[1], abs=0.015)


def test_what_cannot_stand_gets_files_for_a_gantry_and_the_reason(init, capsys):
    folder = init(public_urdf("simple_humanoid.urdf"))
    assert "do not make the robot stand: no shape of" in capsys.readouterr().out
    assert "stance" not in (folder / "mechanism.yaml").read_text()


def test_missing_limits_are_guessed_and_xacro_arguments_kept(init, capsys):
    folder = init(CASES / "no_limits.urdf")
    wrist = Robot.from_robot_file(folder / "robot.yaml").model.joints["wrist"]
    assert (wrist.kind, wrist.speed, wrist.effort) == ("continuous", 2, 1)
    init(CASES / "needs_arg.urdf.xacro", "--force", code=2)
    assert "to gems init as name:=VALUE" in capsys.readouterr().err
    init(CASES / "needs_arg.urdf.xacro", "--force", "name:=007")
    assert Robot.from_robot_file(folder / "robot.yaml").model.name == "007"


def test_nothing_is_overwritten_unasked_and_an_edited_robot_file_never(init, capsys):
    folder = init(CASES / "damped_wrist.urdf")
    robot_file, mechanism = folder / "robot.yaml", (folder / "mechanism.yaml").read_text()
    edited = robot_file.read_text().replace("rate: 1000 Hz", "rate: 125 Hz")
    robot_file.write_text(edited)
    init(CASES / "damped_wrist.urdf", code=2)
    assert "already has robot.yaml" in capsys.readouterr().err
    init("--robot", robot_file, "--force")
    assert robot_file.read_text() == edited
    assert (folder / "mechanism.yaml").read_text() != mechanism


def test_a_project_can_be_moved_as_a_whole(init, tmp_path, tmp_path_factory):
    init(shutil.copy(CASES / "damped_wrist.urdf", tmp_path / "my arm: v2.urdf"))
    moved = shutil.move(tmp_path, tmp_path_factory.mktemp("elsewhere") / "project")
    assert Robot.from_robot_file(f"{moved}/out/robot.yaml").nv == 3
