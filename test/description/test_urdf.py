import math
import xml.etree.ElementTree as ET

import pytest
from support import gems_command

from gems_description.audit import audit
from gems_description.body import load_body
from gems_description.errors import InputError
from gems_description.generate import generate_urdf
from gems_description.paths import shipped

BODY = shipped("config/body.yaml").read_text()


def test_the_model_has_the_declared_counts_and_mass(urdf):
    robot = ET.fromstring(urdf)
    assert [len(robot.findall(path)) for path in ("link", "joint", "joint/mimic")] == [38, 37, 6]
    assert sum(float(mass.get("value")) for mass in robot.iter("mass")) == pytest.approx(96.221)


def test_the_centre_of_mass_is_where_the_design_says(gems):
    assert 1.016 + gems.center_of_mass([0] * 31)[2] == pytest.approx(0.971, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "travel", "soft", "effort", "speed"),
    [
        ("trunk_yaw", (-30, 30), (-15, 15), 213, 4),
        ("trunk_pitch", (-10, 20), (-10, 20), 501, 8 / 3),
        ("l_shoulder_roll", (-40, 180), (-20, 180), 80, 14),
        ("r_shoulder_roll", (-180, 40), (-180, 20), 80, 14),
        ("r_knee", (-60, 140), (0, 140), 170, 14),
    ],
)
def test_limits_are_mirrored_and_shared_along_the_spine(gems, name, travel, soft, effort, speed):
    joint = gems.model.joints[name]
    assert [
        *map(math.degrees, joint.travel + joint.soft),
        joint.effort,
        joint.speed,
    ] == pytest.approx([*travel, *soft, effort, speed])


def test_drive_data_travel_in_the_control_block(urdf):
    joint = ET.fromstring(urdf).find("ros2_control/joint[@name='l_wrist_yaw']")
    data = {param.get("name"): float(param.text) for param in joint.findall("param")}
    expected = {
        "reflected_inertia": 0.02,
        "torque_constant": 3.3,
        "resistance": 0.12,
        "continuous_torque": 20 / 3,
    }
    undeclared = ("encoder_resolution", "gear_stiffness", "backlash", "friction_uncertainty")
    assert [data.pop(key) for key in (*undeclared, "inertia_uncertainty")] == [0] * 5
    assert data == pytest.approx(
        expected | {"coulomb_friction": 0.1, "viscous_friction": 0.05, "load_friction": 0}
    )


def changed(path, key, value):
    return lambda robot: robot.find(path).set(key, value)


def removed(parent, child):
    return lambda robot: robot.find(parent).remove(robot.find(parent).find(child))


BREAKS = [
    ("core DOF", changed("joint[@name='neck_yaw']", "type", "fixed")),
    ("trunk spread 3 segs", changed("joint[@name='trunk_roll_3']/mimic", "joint", "trunk_yaw")),
    ("mech covers soft", changed("joint[@name='l_knee']/limit", "upper", "1")),
    ("total mass kg", changed("link[@name='head']/inertial/mass", "value", "8")),
    ("reach m", changed("joint[@name='r_elbow']/origin", "xyz", "0 0 -0.28")),
    ("standing height m", changed("joint[@name='l_knee']/origin", "xyz", "0 0 -0.45")),
    ("drawn height m", changed("link[@name='head']/visual/geometry/box", "size", "0.18 0.15 0.3")),
    ("drawn segments", removed("link[@name='l_hand']", "visual")),
    ("torso above waist", changed("link[@name='spine_lumbar']/visual/origin", "xyz", "0 0 -0.055")),
    ("feet point forward", changed("link[@name='r_foot']/visual/origin", "rpy", "0 0 1.57")),
    ("joints move as named", changed("joint[@name='l_elbow']/axis", "xyz", "0 -1 0")),
    (
        "joints move as named",
        changed("joint[@name='r_hip_roll']/safety_controller", "soft_lower_limit", "-0.3"),
    ),
]


def test_every_row_holds_and_every_row_has_a_break(urdf):
    rows = audit(urdf, load_body().expected)
    assert all(row.ok for row in rows)
    assert [row.name for row in rows] == list(dict(BREAKS))


@pytest.mark.parametrize(("name", "damage"), BREAKS)
def test_a_broken_model_fails_its_row(urdf, name, damage):
    robot = ET.fromstring(urdf)
    damage(robot)
    assert name in [
        row.name
        for row in audit(ET.tostring(robot, encoding="unicode"), load_body().expected)
        if not row.ok
    ]


def test_the_command_audits_another_mass_and_names_a_wrong_figure(write):
    heavier = gems_command("urdf", "--check", "--mass", "125")
    assert (heavier.returncode, len(heavier.stdout.splitlines())) == (0, 11)
    assert "125.02" in heavier.stdout
    longer = gems_command(
        "urdf", "--check", "--body", write(BODY.replace("0.038 m, 0.25 m", "0.038 m, 0.29 m"))
    )
    assert longer.returncode == 1
    assert longer.stderr == "gems: the model is off in: reach m\n"


def test_a_body_file_as_people_type_it_gives_the_same_urdf(urdf, write):
    typed = (
        BODY.replace("96.2 kg", "9.62e4g")
        .replace(" deg", "°")
        .replace("N*m/A", "Nm/A")
        .replace("kg*m^2", "kg·m²")
    )
    assert generate_urdf(write(("\ufeff" + typed).replace("\n", "\r\n"))) == urdf


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass: 96.2 kg", "mass: 96,2 kg", "mass: '96,2 kg' has a comma"),
        ("mass: 96.2 kg", "mass: 96.2 m", "mass: the unit 'm' does not convert to kg"),
        (
            "speed: 12 rad/s",
            "sped: 12 rad/s",
            "joints.trunk_yaw: unknown key 'sped'; did you mean 'speed'",
        ),
        ("[-75 deg, 75 deg]", "[-75, 75]", "neck_yaw.range: .* a bare number is in radians"),
        ("joints: [elbow]", "joints: [elbo]", "segments.forearm.joints: unknown joint 'elbo'"),
        ("parent: thigh", "parent: foot", "segments.shank.parent: unknown earlier segment"),
    ],
)
def test_a_bad_body_file_is_refused_by_key(write, old, new, message):
    with pytest.raises(InputError, match=f"file.yaml: .*{message}"):
        load_body(write(BODY.replace(old, new, 1)))
