import pytest

from gems_control import InputError, Robot
from gems_description.generate import load_urdf
from gems_description.urdf_reader import parse_urdf

MASS = '<inertial><mass value="1"/><origin xyz="0.2 0 0"/><inertia ixx=".1" iyy=".1" izz=".1"/></inertial>'
LIMIT = '<limit lower="-1" upper="1" effort="9" velocity="2"/>'


def arm(second='type="revolute">' + LIMIT, mass=MASS, more=""):
    return f"""<robot name="arm"><link name="base"/><link name="a">{MASS}</link><link name="b">{mass}</link>
    <joint name="first" type="continuous"><parent link="base"/><child link="a"/><axis xyz="0 2 0"/></joint>
    <joint name="second" {second}<parent link="a"/><child link="b"/></joint>{more}</robot>"""


def test_a_continuous_joint_is_one_number_that_may_pass_a_turn():
    robot = Robot.from_urdf_text(arm())
    assert robot.joint_names == ["first", "second"]
    assert robot.gravity_torque([4 * 3.141592653589793, 0])[0] == pytest.approx(-2 * 0.2 * 9.81)


def test_a_mimic_joint_follows_with_its_multiplier_and_offset():
    follower = f'type="prismatic">{LIMIT}<mimic joint="first" multiplier="-2" offset="0.5"/>'
    robot = Robot.from_urdf_text(arm(follower))
    assert robot.joint_names == ["first"]
    assert sum(robot.frame_position([0.1], "b") ** 2) == pytest.approx(0.3**2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (arm('type="floating">'), "joint 'second': type 'floating' is not supported"),
        (arm('type="planar">'), "joint 'second': type 'planar'"),
        (arm('type="revolute">'), "joint 'second': its <limit> needs"),
        (arm(f'type="revolute">{LIMIT}<axis xyz="0 0 0"/>'), "joint 'second': its axis"),
        (arm(f'type="revolute">{LIMIT}<mimic joint="third"/>'), "joint 'second' mimics 'third'"),
        (arm(f'type="revolute">{LIMIT}<mimic joint="second"/>'), "joint 'second' is in a circle"),
        (arm(mass=""), "joint 'second' moves no inertia"),
        (
            arm(more='<joint name="back" type="fixed"><parent link="b"/><child link="a"/></joint>'),
            "joint 'back' closes a loop",
        ),
        (arm(more='<link name="loose"/>'), "one root link, found: base, loose"),
        ("<robot", "not valid XML"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_supported_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=cause):
        Robot.from_urdf_text(text)


def test_xacro_is_expanded_and_gets_a_control_block(write):
    pytest.importorskip("xacro")
    text = arm().replace(
        'name="arm">',
        'name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="e" value="4"/>',
    )
    urdf = load_urdf(write(text.replace('effort="9"', 'effort="${2 * e}"'), "arm.urdf.xacro"))
    assert parse_urdf(urdf).joints["second"].effort == 8
    assert urdf.count('<command_interface name="effort"') == 2
    with pytest.raises(InputError, match=r"bad\.xacro: xacro: .*missing"):
        load_urdf(write(text.replace('effort="9"', 'effort="${missing}"'), "bad.xacro"))
