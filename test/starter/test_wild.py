"""Made-up descriptions and logs, each with a flaw that a real robot's has."""

import pytest
import yaml
from support import ROOT, public_urdf

from gems_control import simulate
from gems_control.cli.main import main

CASES = ROOT / "test/cases"


@pytest.fixture
def init(tmp_path, capsys):
    def init(name):
        assert main(["init", str(CASES / name), "-o", str(tmp_path)]) == 0
        return capsys.readouterr().out

    return init


def test_numbered_fingers_are_a_gripper_and_not_the_tools(init, tmp_path):
    init("numbered_fingers.urdf")
    with simulate(robot=tmp_path / "robot.yaml") as robot:
        goal = robot.position("tool") - [0.04, -0.02, -0.04]
        robot.move_to("tool", goal)
        assert robot.truth.position("tool") == pytest.approx(goal, abs=0.01)


def test_a_payload_on_an_unloaded_joint_is_not_blamed_on_units(tmp_path, capsys):
    log, urdf = CASES / "off_axis_payload.csv", CASES / "heavy_arm.urdf"
    main(["identify", str(log), "--urdf", str(urdf), "-o", str(tmp_path / "fit.yaml")])
    said = "".join(capsys.readouterr())
    assert "payload" in said and "unit" not in said


def test_a_biped_that_is_too_weak_to_step_is_not_offered_a_walk(init, tmp_path):
    assert "do not make the robot walk" in init("weak_hips_biped.urdf")
    files = ["--safety", str(tmp_path / "safety.yaml"), "--robot", str(tmp_path / "robot.yaml")]
    assert main(["check", *files, "--mount", "floor"]) == 0
    assert not (tmp_path / "walking.yaml").exists()


def test_legs_are_known_by_their_build(init, tmp_path):
    init("short_names_biped.urdf")
    with simulate(robot=tmp_path / "robot.yaml", mount="floor") as robot:
        robot.sleep(1)
        assert robot.gate.runs


def test_placeholder_limits_give_gains_that_suit_small_rotors(init, tmp_path):
    assert "placeholders" in init("placeholder_limits.urdf")
    small = {
        "urdf": str(CASES / "placeholder_limits.urdf"),
        "drives": {"*": {"reflected_inertia": 0.005}},
    }
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(small))
    assert (
        main(["check", str(tmp_path / "mechanism.yaml"), "--robot", str(tmp_path / "small.yaml")])
        == 0
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("allegro_left_hand.urdf", "over half of the effort"),
        ("romeo_small.urdf", "too slow to balance"),
    ],
)
def test_init_says_why_a_description_will_not_run(tmp_path, capsys, name, cause):
    assert main(["init", str(public_urdf(name)), "-o", str(tmp_path)]) == 0
    assert cause in capsys.readouterr().out
