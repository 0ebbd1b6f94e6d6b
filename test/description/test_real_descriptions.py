"""Descriptions as people publish them: each loads, or its refusal names what would mend it."""

import re
from pathlib import Path

import pytest
from support import public_urdf

from gems_control import InputError, Robot
from gems_control.cli.main import main
from gems_control.simulation.mujoco_model import compile_model
from gems_control.starter.robot_page import RobotPage
from gems_description.robot_file import RobotFile
from gems_description.urdf_reader import MAX_CHAIN, MAX_LINKS, MAX_MOVING_JOINTS

CASES = Path(__file__).parent / "cases"
REFUSED = {
    "alex_psyonic_hands.urdf": "joints",
    "centauro.urdf": "limits",
    "double_pendulum.urdf": "limits",
    "double_pendulum_continuous.urdf": "limits",
    "double_pendulum_simple.urdf": "limits",
    "iris.urdf": "limits",
    "quadruped.urdf": "limits",
    "romeo.urdf": "limits",
    "romeo_laas_small.urdf": "links",
}
NO_ROBOTS = {
    "iris_simple.urdf": "needs a revolute",
    "quadrotor_base.urdf": "needs a revolute",
    "ur3.urdf": "give the file that uses them",
}


@pytest.fixture
def check(capsys):
    def check(*options):
        code = main(["check", "weightless", *map(str, options)])
        return code, capsys.readouterr().err

    return check


def test_every_public_urdf_loads_or_names_the_key_that_mends_it(check, write, tmp_path):
    paths = sorted(public_urdf("panda.urdf").parents[2].rglob("*.urdf"))
    assert len(paths) >= 69
    for path in paths:
        code, error = check("--urdf", path)
        if path.name in NO_ROBOTS:
            assert code == 2
            assert NO_ROBOTS[path.name] in error
            continue
        robot_file = write(f"urdf: {path}")
        if key := REFUSED.get(path.name):
            assert code == 2
            assert re.search(f"(joint|link) '.*robot file .* under '{key}'", error), error
            robot_file = write(RobotPage(path, RobotFile(), tmp_path, False).page.text)
            code, error = check("--robot", robot_file)
        assert (code, error) == (0, ""), path
        model = Robot.from_robot_file(robot_file).model
        assert compile_model(model, []).nv == len(model.moving), path


@pytest.mark.parametrize("name", ["damped_wrist.urdf", "rounded_inertia.urdf"])
def test_own_damping_and_rounding_are_no_faults(name, check):
    assert check("--urdf", CASES / name) == (0, "")


def test_an_impossible_inertia_is_refused_by_its_link_and_can_be_replaced(check, write):
    text = (CASES / "rounded_inertia.urdf").read_text().replace("-1e-19", "-1e-3")
    urdf = write(text, "arm.urdf")
    assert re.search("link 'cover': .* negative; .* 'links'", check("--urdf", urdf)[1])
    mended = write("links: {cover: {mass: 100 g, inertia: [1e-4, 0, 0, 1e-4, 0, 1e-4]}}")
    assert check("--urdf", urdf, "--robot", mended) == (0, "")


def test_a_continuous_joint_is_asked_only_for_effort_and_velocity(check, write):
    urdf = CASES / "no_limits.urdf"
    error = check("--urdf", urdf)[1]
    assert re.search("'wrist': .* effort and velocity; .*--robot.* 'limits'", error)
    assert not re.search("range|lower", error.partition("joint")[2])
    for remedy in ("limits: {wrist: {effort: 5, velocity: 2}}", "joints: [shoulder, elbow]"):
        assert check("--urdf", urdf, "--robot", write(remedy)) == (0, "")


def test_a_missing_xacro_argument_is_named_with_the_way_to_give_it(check, write):
    urdf = CASES / "needs_arg.urdf.xacro"
    assert "'xacro: {name: VALUE}'" in check("--urdf", urdf)[1]
    assert check("--urdf", urdf, "--robot", write("xacro: {name: arm}")) == (0, "")


def test_a_file_that_an_arguments_default_leads_to_is_blamed_on_the_argument(check, write):
    text = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:arg name="size" default="x7"/>
    <xacro:include filename="arm_$(arg size).xacro"/></robot>"""
    error = check("--urdf", write(text, "arm.xacro"))[1]
    assert re.search(r"arm_x7.xacro is missing.* argument \(size\), give it", error)


def test_a_floating_joint_that_is_not_driven_is_taken_as_fixed(check, write):
    base = """<link name="world"/>
    <joint name="free" type="floating"><parent link="world"/><child link="base"/></joint></robot>"""
    urdf = write((CASES / "damped_wrist.urdf").read_text().replace("</robot>", base), "arm.urdf")
    assert "under 'joints'" in check("--urdf", urdf)[1]
    assert check("--urdf", urdf, "--robot", write("joints: [shoulder, elbow, wrist]")) == (0, "")


def tree(links, moving, chain):
    """`links` links: a chain of `chain` joints, and the rest on the root. The first ones move."""
    mass = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>'
    parts = "".join(
        f"""<link name="l{i}">{mass}</link>
        <joint name="j{i}" type="{"continuous" if i <= moving else "fixed"}">
        <parent link="l{i - 1 if i <= chain else 0}"/><child link="l{i}"/></joint>"""
        for i in range(1, links)
    )
    return f'<robot name="big"><link name="l0"/>{parts}</robot>'


def test_a_description_at_the_limits_loads_and_one_past_any_is_refused():
    limits = {"links": MAX_LINKS, "moving": MAX_MOVING_JOINTS, "chain": MAX_CHAIN}
    assert Robot.from_urdf_text(tree(**limits)).nv == MAX_MOVING_JOINTS
    for key, limit in limits.items():
        with pytest.raises(InputError, match=f"the limit of {limit}"):
            Robot.from_urdf_text(tree(**limits | {key: limit + 1}))
