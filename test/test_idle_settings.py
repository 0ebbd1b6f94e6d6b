"""What a user writes takes effect, or is refused."""

import importlib
import re

import pytest
from support import ROOT, public_urdf

from gems_control import InputError, Robot, simulate
from gems_control.bringup import Setup, plan
from gems_control.cli.main import main
from gems_control.commissioning.budget import budget
from gems_control.safety import Limits
from gems_control.simulation.scene import Obstacle, Scene, load_scene
from gems_description.body import load_body
from gems_description.identification import identified
from gems_description.robot_file import adapted_urdf
from gems_description.urdf_reader import parse_urdf

CASES = ROOT / "test/cases"
ARM = f"urdf: {CASES / 'arm.urdf'}\ndrives: {{'*': {{reflected_inertia: 0.06}}}}\n"
MECHANISM = """coordinates:
  tool: {type: FramePoint, frame: link4, goal: start, goal_speed: 0.1}
components:
  weight: {type: GravityCompensation}
  pull: {type: TanhSpring, coordinate: tool, stiffness: 500, max_force: 10}
  damp: {type: LinearDamper, coordinate: tool, damping: 30}
"""


def parameters(setup, folder):
    return {node.executable: node.parameters for node in plan(setup, folder).nodes}


@pytest.mark.parametrize("name", ["left_arm.yaml", "robot.yml"])
@pytest.mark.parametrize("suffix", ["yaml", "yml"])
def test_a_robot_file_of_any_name_takes_the_files_beside_it(write, tmp_path, name, suffix):
    files = write(MECHANISM, f"mechanism.{suffix}"), write("{}", f"safety.{suffix}")
    nodes = parameters(Setup(robot=str(write(ARM, name))), tmp_path)
    assert (nodes["vmc"]["mechanism"], nodes["safety"]["safety"]) == tuple(map(str, files))


def test_without_a_robot_file_the_working_folder_is_not_searched(write, tmp_path, monkeypatch):
    write("{}", "safety.yaml")
    (tmp_path / "below").mkdir()
    for folder in (tmp_path, tmp_path / "below"):
        monkeypatch.chdir(folder)
        assert parameters(Setup(), tmp_path)["safety"]["safety"] == str(ROOT / "config/safety.yaml")


def test_replay_and_check_take_the_safety_file_beside_the_robot_file(write, capsys):
    robot = str(write(ARM, "arm.yaml"))
    write("keep_out: {ceiling: {plane: [0, 0, -1], position: [0, 0, 600]}}", "safety.yaml")
    assert main(["check", "--robot", robot]) == 1
    assert "keep_out.ceiling" in capsys.readouterr().err
    write("points: {watched: {frame: link4}}\ntripwire: {collision_force: 20}", "safety.yaml")
    heading, *rows = (CASES / "settling_velocity.csv").read_text().splitlines()
    pushed = [row.replace("-6.39443,-1.5152", "-26,-11") for row in rows[100:200]]
    log = write("\n".join([heading, *rows[:100], *pushed]), "log.csv")
    assert main(["replay", str(log), "--robot", robot]) == 1
    assert "at watched" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("feet: {l_foot: {sensor: false}}", "feet.l_foot.sensor: .* cannot be switched off"),
        ("feet: {l_foot: {sensor: None}}", "cannot be switched off"),
        ("imu: {link: pelvis, sensor: no}", "imu.sensor: .* cannot be switched off"),
        ("feet: {l_foot: {sensor: ft}, r_foot: {sensor: ft}}", "already has the sensor 'ft'"),
        ("limits: {trunk_pitch_2: {velocity: 0.01}}", "follows 'trunk_pitch'"),
        ("drives: {trunk_pitch_2: {continuous_torque: 5}}", "follows 'trunk_pitch'"),
    ],
)
def test_a_robot_files_key_that_would_be_ignored_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        adapted_urdf(write(text))


def test_a_misspelt_xacro_argument_is_refused_and_an_unrelated_one_is_not(write):
    argument = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="a"><xacro:arg name="payload" default="0.2"/>'
    text = (CASES / "arm.urdf").read_text().replace('<robot name="case">', argument)
    write(text.replace('value="0.2"', 'value="$(arg payload)"'), "arm.xacro")
    robot = Robot.from_robot_file(write("urdf: arm.xacro\nxacro: {payload: 2, use_sim: true}"))
    assert robot.model.links["link4"].mass == 2
    with pytest.raises(InputError, match="no argument 'paylod'; did you mean 'payload'"):
        adapted_urdf(write("urdf: arm.xacro\nxacro: {paylod: 2}"))


def test_keys_of_other_files_are_not_dropped(write):
    with pytest.raises(InputError, match="seed: must be a whole number"):
        load_scene(write("seed: 0.5"))
    body = (ROOT / "config/body.yaml").read_text()
    with pytest.raises(InputError, match=r"pelvis\.spacing: the first segment is the root"):
        load_body(write(re.sub(r"(\n  pelvis: +\{)", r"\1spacing: 0.2, ", body)))
    urdf = adapted_urdf(write("joints: ['panda_joint*']"), urdf=public_urdf("panda.urdf"))
    found = write("drives: {panda_finger_joint1: {coulomb_friction: 3}}")
    assert (
        parse_urdf(identified(urdf, found)).joints["panda_finger_joint1"].drive.coulomb_friction
        == 3
    )


HEADS = "heads: {region: skull, above: 0.6}"
# The arm turns about a point 0.4 m up, and its tip is 0.5 m from there.
IDLE = {
    "regions.heads: it never applies.*before regions.all": f"regions: {{all: {{region: hand}}, {HEADS}}}",
    "regions.heads: .*before regions.low, regions.high": (
        "regions: {low: {region: hand, below: 0.7}, high: {region: neck, above: 0.7}, "
        + HEADS
        + "}"
    ),
    "regions.heads: .*never get to those heights": "regions: {heads: {region: skull, above: 160}}",
    "regions.toes: .*never get to those heights": "regions: {toes: {region: lower_leg, below: -0.5}}",
    "regions.base: none of its links": "regions: {base: {region: skull, links: link0}}",
    "keep_out.wall: it is at least 599 m beyond": "keep_out: {wall: {plane: [-1, 0, 0], position: [600, 0, 0]}}",
    "keep_out.post: it is at least": "keep_out: {post: {radius: 0.1, length: 2, position: [40, 0, 0]}}",
    "stay_in: it is at least": "stay_in: {box: [1200, 1200, 2000]}",
    "stay_in: it is at least 11": "stay_in: {radius: 120}",
    "points.base: no joint moves": "points: {tool: {frame: link4}, base: {frame: link0}}",
    "modes.soft: points.tool.contact_force": (
        "points: {tool: {frame: link4}}\nmodes: {soft: {points: {tool: {contact_force: 50}}}}"
    ),
    "stepping.permitted: the robot has no feet": "stepping: {permitted: true}",
}
ACTIVE = """
points: {tool: {frame: link4}}
modes: {pole: {points: {tool: {shape: {box: [2, 0.02, 0.02]}}}}}
regions:
  wrist: {region: hand, links: link4}
  heads: {region: skull, above: 0.6}
  rest: {region: neck}
keep_out:
  wall: {plane: [-1, 0, 0], position: [1.4, 0, 0]}  # Only the pole gets there.
  beam: {box: [10, 0.1, 0.1], position: [0.45, 5, 0.6], rpy: [0, 0, 90 deg]}
stay_in: {box: [100, 100, 1.6]}
"""


@pytest.mark.parametrize("cause", IDLE)
def test_check_fails_on_an_entry_that_can_do_nothing(write, capsys, cause):
    assert (
        main(["check", "--robot", str(write(ARM)), "--safety", str(write(IDLE[cause], "s.yaml"))])
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, line), line


def test_check_passes_entries_that_can_act(write):
    assert (
        main(["check", "--robot", str(write(ARM)), "--safety", str(write(ACTIVE, "s.yaml"))]) == 0
    )


@pytest.mark.parametrize(
    ("steps", "idle"), [(True, ["heads", "roof"]), (False, ["heads", "wall", "roof"])]
)
def test_on_the_floor_only_a_robot_that_steps_reaches_a_far_wall(gems, write, steps, idle):
    text = f"""stepping: {{permitted: {steps}}}
regions: {{heads: {{region: skull, above: 160}}, faces: {{region: skull, above: 1.6}}}}
keep_out:
  wall: {{plane: [-1, 0, 0], position: [6, 0, 0]}}
  roof: {{box: [9, 9, 1], position: [0, 0, 250]}}
"""
    problems = budget(Limits.from_file(gems, write(text)), standing=True).problems
    assert re.findall(r"(?:regions|keep_out)\.(\w+):", " ".join(problems)) == idle


def test_check_fails_on_a_goal_that_nothing_pulls_toward(write, capsys):
    more = "coordinates:\n  seen: {type: Joints}\n  elbow: {type: FramePoint, frame: link3, goal: start}\n"
    mechanism = write(MECHANISM.replace("coordinates:\n", more), "m.yaml")
    assert main(["check", str(mechanism), "--robot", str(write(ARM))]) == 1
    assert re.findall(r"coordinates\.(\w+)\.goal", capsys.readouterr().err) == ["elbow"]


def test_a_points_shape_rests_on_a_table_in_the_simulator(write, tmp_path):
    write(MECHANISM, "mechanism.yaml")
    safety = write("points: {tool: {frame: link4, shape: {radius: 5 cm}}}", "safety.yaml")
    robot = write(ARM + "ready: {joint2: -0.6, joint3: 1.2}", "robot.yaml")
    table = Obstacle("table", (0.4, 0, 0.25), (0.4, 0.4, 0.1))  # Its top is 0.1 m under the tool.
    with simulate(robot=robot, scene=Scene((table,))) as arm:
        arm.sleep(2)
        arm.move_by("tool", [0, 0, -0.12], wait=False)
        arm.sleep(2)
        assert arm.position("tool")[2] == pytest.approx(0.3 + 0.05, abs=0.003)
    assert parameters(Setup(robot=str(robot)), tmp_path)["simulator"]["safety"] == str(safety)


def test_every_error_that_the_manual_names_is_where_it_says():
    section = (ROOT / "docs/scripting.md").read_text().partition("## Errors")[2].partition("##")[0]
    module = importlib.import_module(re.search(r"They are in `(.*?)`", section)[1])
    names = set(re.findall(r"`(\w+Error)`", section))
    assert "GemsError" in names <= set(module.__all__)
    assert all(issubclass(getattr(module, name), module.GemsError) for name in names)
