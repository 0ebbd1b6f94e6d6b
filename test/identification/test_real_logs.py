"""Logs as labs have them, through the real commands. MuJoCo's inverse dynamics give the torques."""

import math
import re

import mujoco
import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from gems_control import Robot
from gems_control.bags import writer
from gems_control.cli.main import main
from gems_control.serialization.cdr import JointStateWriter

NAMES = ["shoulder", "elbow", "wrist"]
TIMES = np.arange(400) / 50
EPOCH = 1_700_000_000 * 10**9
STAMPS = [EPOCH + round(1e9 * time) for time in TIMES]


def link(name, mass, x, ixx, iyy):
    return (
        f'<link name="{name}"><inertial><origin xyz="{x} 0 0"/><mass value="{mass}"/><inertia '
        f'ixx="{ixx}" ixy="0" ixz="0" iyy="{iyy}" iyz="0" izz="{iyy}"/></inertial></link>'
    )


def joint(name, kind, parent, child, x, axis, reach=2.5):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{x} 0 0"/><axis xyz="{axis}"/>'
        f'<limit lower="{-reach}" upper="{reach}" effort="60" velocity="5"/></joint>'
    )


def arm(masses=(3, 2, 1), more=""):
    return (
        '<robot name="arm"><link name="base"/>'
        + link("upper", masses[0], 0.15, 0.01, 0.04)
        + link("fore", masses[1], 0.15, 0.01, 0.03)
        + link("hand", masses[2], 0.05, 0.01, 0.01)
        + joint("shoulder", "revolute", "base", "upper", 0, "0 1 0")
        + joint("elbow", "revolute", "upper", "fore", 0.3, "0 1 0")
        + joint("wrist", "continuous", "fore", "hand", 0.3, "1 0 0")
        + f"{more}</robot>"
    )


GRIPPER = (
    link("finger", 0.02, 0, 1e-5, 1e-5)
    + link("thumb", 0.02, 0, 1e-5, 1e-5)
    + joint("grip", "prismatic", "hand", "finger", 0.1, "0 1 0", 0.04)
    + joint("follow", "prismatic", "hand", "thumb", 0.1, "0 -1 0", 0.04)
).removesuffix("</joint>") + '<mimic joint="grip"/></joint>'


def states(urdf=None, swing=(0.6, 0.6, 0.9), bias=0.0):
    """Per time, rows of position, velocity and effort. The wrist swings through pi."""
    rates = np.array([1.1, 1.9, 2.3])
    phase = np.outer(TIMES, rates)
    q = [-0.3, 0.5, 3.0] + swing * np.sin(phase)
    v = swing * rates * np.cos(phase)
    a = -(swing * rates**2) * np.sin(phase)
    model = mujoco.MjModel.from_xml_string(urdf or arm())
    data = mujoco.MjData(model)
    tau = np.random.default_rng(0).normal(bias, 0.01, q.shape)
    for row, state in zip(tau, zip(q, v, a, strict=True), strict=True):
        data.qpos, data.qvel, data.qacc = state
        mujoco.mj_inverse(model, data)
        row += data.qfrc_inverse
    return np.stack([q, v, tau], axis=1).round(6)


CLEAN = states()


def changed(field, change, rows=CLEAN):
    rows = rows.copy()
    rows[:, field] = change(rows[:, field])
    return rows


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def table(rows=CLEAN, fields=("position", "velocity", "effort"), names=NAMES):
    order = ["position", "velocity", "effort"]
    kept = rows[:, [order.index(field) for field in fields]][:, :, [NAMES.index(n) for n in names]]
    headings = ["time", *(f"{name}.{field}" for field in fields for name in names)]
    return lines(headings, *([time, *row.ravel()] for time, row in zip(TIMES, kept, strict=True)))


def rostopic_echo():
    fields = ("name", "position", "velocity", "effort")
    heading = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id"]
    text = lines(heading + [f"field.{field}{i}" for field in fields for i in range(3)])
    for seq, (stamp, row) in enumerate(zip(STAMPS, CLEAN, strict=True)):
        start = [stamp + 400_000 * (seq % 7), seq, stamp, ""]
        text += lines([*start, *NAMES[::-1], *row[:, ::-1].ravel()], [*start, "grip", 0.01])
    return text


def rearranged(text):
    """As a spreadsheet saves it after the columns were reversed, and one was added."""
    rows = [line.split(",") for line in text.splitlines()]
    width = len(rows[0])
    return lines(*(["note", *(row + [""] * width)[:width][::-1]] for row in rows))


def with_counters(text):
    """A table whose rows start like those that ROS 2 prints."""
    heading, *rows = text.splitlines()
    return lines(["run", "row", "gain", "mode", heading], *([1, 2, 3, "auto", row] for row in rows))


def ros2_echo(velocities=True):
    text = "WARNING: topic [/joint_states] does not appear to be published yet\n"
    for stamp, (q, v, tau) in zip(STAMPS, CLEAN, strict=True):
        start = [*divmod(stamp, 10**9), "base"]
        text += lines([*start, *NAMES, *q, *(v if velocities else [""]), *tau])
        text += lines([*start, "grip", 0.01, "", ""])
    return text + "A message was lost!!!\n\ttotal count: 1---\n1700000009,0,base,shoulder,elb"


def ros1_bag(path):
    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/JointState"
    with rosbag1.Writer(path) as bag:
        connection = bag.add_connection("/arm/joint_states", kind, typestore=store)
        for seq, (stamp, row) in enumerate(zip(STAMPS, CLEAN, strict=True)):
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            message = store.types[kind](
                store.types["std_msgs/msg/Header"](seq, time, ""), NAMES, *row
            )
            bag.write(connection, stamp, store.serialize_ros1(message, kind))
    return path


def ros2_bag(path, rows=CLEAN):
    own, gripper = JointStateWriter(NAMES), JointStateWriter(["grip"])
    with writer.new_bag(path, writer.STATES) as add:
        for stamp, row in zip(STAMPS, rows, strict=True):
            own.position[:], own.velocity[:], own.effort[:] = row
            add(writer.STATES, stamp, gripper.serialize(stamp))
            add(writer.STATES, stamp, own.serialize(stamp))
    return path


@pytest.fixture
def gems_on(write, tmp_path, capsys):
    """Runs a command on a log, and gives its exit code, its words, and any identified robot."""

    def run(command, log, urdf=None, robot=""):
        description, output = write(urdf or arm(), "arm.urdf"), tmp_path / "found.yaml"
        output.unlink(missing_ok=True)
        arguments = [write(log, "log.csv") if isinstance(log, str) else log, "--urdf", description]
        arguments += ["--robot", write(robot, "robot.yaml")] if robot else []
        arguments += ["-o", output] if command == "identify" else []
        code = main([command, *map(str, arguments)])
        found = output.exists() and Robot.from_urdf(description).with_identification(output)
        return code, "".join(capsys.readouterr()), found

    return run


def torques(robot):
    count = len(robot.joint_names)
    q, v, a = np.zeros((3, count))
    q[:3], v[:3], a[:3] = [-0.2, 0.7, 2.8], [0.3, -0.5, 1.0], [0.5, 1.0, 4.0]
    return robot.inverse_dynamics(q, v, a)[:3]


WRAPPED = changed(0, lambda q: (q + math.pi) % math.tau - math.pi)
FORMS = {
    "rostopic echo -p": lambda _: rostopic_echo(),
    "the same, rearranged": lambda _: rearranged(rostopic_echo()),
    "a table with counters and words": lambda _: with_counters(table()),
    "ros2 topic echo --csv": lambda _: ros2_echo(),
    "the same without velocities": lambda _: ros2_echo(velocities=False),
    "ROS 1 bag": lambda folder: ros1_bag(folder / "log.bag"),
    "ROS 2 bag with a gripper's messages": lambda folder: ros2_bag(folder / "bag"),
    "wrapped": lambda _: table(WRAPPED),
    "wrapped without velocities": lambda _: table(WRAPPED, ("position", "effort")),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_log_gives_the_clean_fit(form, gems_on, tmp_path):
    _, _, clean = gems_on("identify", table())
    code, _, found = gems_on("identify", FORMS[form](tmp_path))
    assert code == 0
    assert torques(found) == pytest.approx(torques(clean), abs=0.01)
    assert found.model.links["hand"].inertia[0] == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("form", FORMS)
def test_replay_takes_each_form_too(form, gems_on, tmp_path):
    code, words, _ = gems_on("replay", FORMS[form](tmp_path))
    assert (code, words.splitlines()[0]) == (0, "400 states, 0 cause(s) for a stop.")


def test_replay_finds_a_blow_and_a_gap_in_a_slow_table(gems_on):
    struck = changed(2, lambda tau: tau + np.outer((TIMES >= 3) & (TIMES < 3.3), [40, 20, 0]))
    text = re.sub(r"^6\.[0-2].*\n", "", table(struck), flags=re.MULTILINE)
    code, words, _ = gems_on("replay", text)
    assert code == 1
    assert re.search(r"3\.0\d\d s  tripwire", words)
    assert "6.300 s  joint state: stale" in words


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (lambda folder: ros2_bag(folder / "bag", CLEAN * math.nan), "no state could be judged"),
        (lambda _: table().splitlines(keepends=True)[0], "no state could be judged"),
        (
            lambda _: (
                ros2_echo()
                .replace(",base,", ",base,left_")
                .replace(",el", ",l_el")
                .replace(",wr", ",l_wr")
            ),
            "none of the joints",
        ),
        (lambda _: ros2_echo().replace("wrist,", "wrist,...,"), "--full-length"),
        (lambda _: rostopic_echo().splitlines()[0], "no joint state that can be read"),
        (lambda _: table(changed(0, np.degrees)), "If those are degrees"),
        (
            lambda _: table(names=["shoulder", "wrist"]),
            "no positions of elbow, which carries wrist",
        ),
    ],
)
def test_a_log_that_cannot_be_judged_is_bad_input_and_no_stop(log, cause, gems_on, tmp_path):
    code, words, _ = gems_on("replay", log(tmp_path))
    assert code == 2
    assert cause in words
    assert "for a stop" not in words


def test_an_empty_file_gets_one_line(gems_on, caplog):
    code, words, _ = gems_on("identify", "")
    assert (code, len(words.splitlines()), caplog.text) == (2, 1, "")


@pytest.mark.parametrize("command", ["identify", "replay"])
def test_a_gripper_that_was_not_logged_is_taken_as_still(command, gems_on):
    code, words, _ = gems_on(command, table(), arm(more=GRIPPER))
    assert code == 0
    assert "taken as still: grip." in words
    code, words, _ = gems_on(command, table(), arm(more=GRIPPER), f"joints: {NAMES}")
    assert code == 0
    assert "taken as still" not in words


def test_a_passive_joint_is_read_if_it_was_logged(gems_on):
    code, words, found = gems_on("identify", table(), robot="joints: [shoulder, wrist]")
    assert code == 0
    assert re.search("elbow +no effort", words)
    assert float(re.search(r"shoulder +\S+ +(\S+)", words)[1]) < 0.02
    assert found.model.joints["elbow"].drive.coulomb_friction == 0


def test_a_log_in_which_nothing_moved_is_refused(gems_on):
    code, words, found = gems_on("identify", table(states(swing=np.zeros(3), bias=1.5)))
    assert (code, found) == (2, False)
    assert "nothing moved" in words


def test_a_bias_on_joints_that_stood_still_changes_no_mass(gems_on):
    code, _, found = gems_on("identify", table(states(swing=np.array([0, 0, 0.9]), bias=1.5)))
    declared = Robot.from_urdf_text(arm())
    assert code == 0
    assert found.model.links["fore"] == declared.model.links["fore"]
    assert found.model.joints["elbow"] == declared.model.joints["elbow"]
    assert torques(found) == pytest.approx(torques(declared), abs=0.15)


def test_a_glitch_in_a_position_is_left_out(gems_on):
    rows = CLEAN.copy()
    rows[130, 0, 2] = 0.0
    code, words, found = gems_on("identify", table(rows, ("position", "effort")))
    assert code == 0
    assert "jump(s) left out" in words
    assert found.model.links["hand"].inertia[0] == pytest.approx(0.01, rel=0.1)


def test_masses_that_are_far_off_but_give_like_torques_are_no_reason_to_refuse(gems_on):
    true = arm(masses=(1.2, 3.6, 0.4))
    code, _, found = gems_on("identify", table(states(true)))
    assert code == 0
    assert torques(found) == pytest.approx(torques(Robot.from_urdf_text(true)), abs=0.15)


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        (changed(2, lambda tau: tau / 9.81), "torques are 0.10. times"),
        (changed(2, lambda tau: tau * [1, -1, 1]), "torque of elbow is -(1|0.99.|1.01) times"),
        (states(arm(masses=(3, 2, 1.8))), "hand seems to carry a payload of about 0.(79|8|81) kg"),
    ],
    ids=["kgf m", "one sign", "payload"],
)
def test_a_wrong_unit_a_wrong_sign_and_a_payload_are_named(rows, doubt, gems_on):
    code, words, _ = gems_on("identify", table(rows))
    assert code == 1
    assert re.search(doubt, words)


def test_a_tool_that_was_off_is_noted(gems_on):
    code, words, _ = gems_on("identify", table(), arm(masses=(3, 2, 1.8)))
    assert code == 0
    assert re.search("as if hand carried 0.(79|8|81) kg less", words)


def test_currents_are_turned_into_torques(gems_on):
    log = table(changed(2, lambda tau: tau / 4)).replace(".effort", ".effort [A]")
    code, words, _ = gems_on("identify", log, robot="plant: {effort: current}")
    assert code == 2
    assert "torque_constant" in words
    robot = "plant: {effort: current}\ndrives: {'*': {torque_constant: 4 Nm/A}}"
    code, _, found = gems_on("identify", log, robot=robot)
    assert code == 0
    assert torques(found) == pytest.approx(torques(Robot.from_urdf_text(arm())), abs=0.15)
    assert gems_on("replay", log, robot=robot)[0] == 0


def test_torques_from_the_links_side_leave_the_drives_as_declared(gems_on, tmp_path):
    drives = "drives: {'*': {reflected_inertia: 0.5, coulomb_friction: 3}}"
    code, words, found = gems_on("identify", table(), robot=f"plant: {{effort: link}}\n{drives}")
    assert code == 0
    assert float(re.search(r"all joints +\S+ +(\S+)", words)[1]) < 0.02
    assert found.model.links["hand"].inertia[0] == pytest.approx(0.01, rel=0.1)
    assert "drives: {}" in (tmp_path / "found.yaml").read_text()


def test_friction_on_the_links_side_is_kept_so_that_it_no_longer_trips(gems_on, tmp_path):
    log = table(changed(2, lambda tau: tau + [0, 0, 5] * np.sign(CLEAN[:, 1])))
    robot = "plant: {effort: link}\ndrives: {wrist: {reflected_inertia: 0.5}}"
    assert "tripwire:" in gems_on("replay", log, robot=robot)[1]
    _, _, found = gems_on("identify", log, robot=robot)
    assert found.model.joints["wrist"].drive.coulomb_friction == pytest.approx(5, rel=0.05)
    assert "reflected_inertia" not in (tmp_path / "found.yaml").read_text().split("drives:")[-1]
    arguments = [tmp_path / "log.csv", "--urdf", tmp_path / "arm.urdf"]
    arguments += ["--robot", tmp_path / "robot.yaml", "--identification", tmp_path / "found.yaml"]
    assert main(["replay", *map(str, arguments)]) == 0


def test_a_plant_without_efforts_cannot_be_identified(gems_on):
    code, words, _ = gems_on("identify", table(), robot="plant: {effort: none}")
    assert code == 2
    assert "plant.effort: none" in words
