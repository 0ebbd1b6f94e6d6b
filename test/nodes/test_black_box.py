import subprocess
import sys

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from support import ROOT, gems_command

from gems_control.bags import writer
from gems_control.bags.reader import open_bag
from gems_control.serialization.cdr import RECORDED_FRAME


def recording(rows=50):
    notes = {
        "urdf": "",
        "standing": False,
        "joints": ["a"],
        "checks": ["force"],
        "limits": {},
        "states": [],
        "inputs": ["claim"],
        "calls": [],
        "beginning": {},
    }
    return (
        notes,
        np.arange(1, rows + 1).repeat(2).reshape(-1, 2) * 10**6,
        np.zeros((rows, 5, 1)),
        np.zeros((rows, 1)),
        np.zeros((rows, 1)),
    )


def test_a_stop_leaves_ten_seconds_that_report_and_replay_read(start, tmp_path):
    robot = start(black_box=str(tmp_path / "box"))
    robot.log.run(10.5)
    robot.client.push("r_hand", [0, -70, 0])
    cause = robot.client.wait_for_gate("stopped")
    (path,) = robot.client.wait("the bag", lambda: list(tmp_path.glob("box/stop_*")), timeout=120)
    robot.client.on_turn.clear()
    robot.system.end(*robot.system.commands)
    assert next(path.glob("*.mcap")).read_bytes().startswith(b"\x89MCAP0")
    with open_bag(path) as bag:
        assert (
            min(map(bag.count, (writer.STATES, writer.REQUESTS, writer.COMMANDS, writer.CHECKS)))
            > 8000
        )
        states = [deserialize_message(data, JointState) for _, _, data in bag.raw(writer.STATES)]
        assert bag.texts(writer.GATE_STATE)[-1][1] == cause
    assert len(states) > 10_000
    assert states[0].header.frame_id == RECORDED_FRAME
    assert states[0].position == pytest.approx(robot.robot.ready_pose, abs=1e-3)

    report = gems_command("report", path, "-o", tmp_path / "report.png")
    assert (report.returncode, f"0.000 s  {cause}" in report.stdout) == (0, True)
    assert (tmp_path / "report.png").stat().st_size > 10_000
    replay = gems_command("replay", path)
    assert replay.returncode == 1
    assert replay.stdout.splitlines()[0].endswith(cause.removeprefix("stopped: "))
    lenient = tmp_path / "lenient.yaml"
    lenient.write_text(
        "points: {hand: {frame: r_hand}}\ntripwire: {collision_force: 130, joint_torque: 1}\ncontact: {region: back}"
    )
    assert gems_command("replay", path, "--safety", lenient).returncode == 0


def test_a_played_black_box_gives_rviz_the_robot_and_commands_nothing(tmp_path, urdf, gems, random):
    notes, stamps, _, *others = recording()
    notes |= {"urdf": urdf, "joints": gems.joint_names, "states": [(0, "running")]}
    joints = random.uniform(-0.5, 0.5, (len(stamps), 5, len(gems.joint_names)))
    joints[0, 0, 0] = np.nan
    with AnyReader([writer.store(tmp_path, 10**9, notes, stamps, joints, *others)]) as bag:
        durability = {c.topic: c.ext.offered_qos_profiles[0].durability for c in bag.connections}
        transforms = {
            transform.child_frame_id: transform
            for connection, _, data in bag.messages()
            if connection.topic in ("/tf", "/tf_static")
            for transform in bag.deserialize(data, connection.msgtype).transforms
        }
    assert not {writer.COMMANDS, writer.REQUESTS, writer.GATE_STATE} & durability.keys()
    for topic in ("/robot_description", "/tf_static"):
        assert durability[topic] == QosDurability.TRANSIENT_LOCAL
    assert transforms["floor"].transform.translation.z == pytest.approx(-1.216, abs=1e-3)

    position = np.zeros(3)
    link = "l_hand"
    while link != "pelvis":
        turn = transforms[link].transform.rotation
        shift = transforms[link].transform.translation
        position = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply(position)
        position += [shift.x, shift.y, shift.z]
        link = transforms[link].header.frame_id
    row = transforms["l_hand"].header.stamp.nanosec // 10**6 - 1
    assert position == pytest.approx(gems.frame_position(joints[row, 0], "l_hand"))


def test_a_folder_that_cannot_be_written_does_not_disturb_control(start, write):
    robot = start(black_box=str(write("", "file") / "box"))
    robot.client.trigger("safety/stop")
    with open(robot.system.output.name) as output:
        robot.client.wait(
            "the complaint", lambda: "could not be written" in output.read(), timeout=120
        )
    assert robot.client.trigger("safety/reset") == "running"


def test_a_full_disk_leaves_no_half_written_bag(tmp_path):
    # A limit on file size makes writes fail as they do on a full disk.
    program = f"""
import resource, sys, pathlib
sys.path[:0] = [{str(ROOT / "test/nodes")!r}, {str(ROOT / "test")!r}]
from test_black_box import recording, writer
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
writer.store(pathlib.Path({str(tmp_path)!r}), 10**9, *recording(5000))
"""
    assert (
        "File too large"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )
    assert not list(tmp_path.iterdir())


def test_old_recordings_go_but_nothing_else_does(tmp_path):
    (tmp_path / "stop_notes.txt").write_text("mine")
    first = writer.store(tmp_path, 10**9, *recording())
    size = sum(file.stat().st_size for file in first.iterdir())
    later = [writer.store(tmp_path, int(2.5 * size), *recording()) for _ in range(3)]
    assert sorted(tmp_path.iterdir()) == [*later[1:], tmp_path / "stop_notes.txt"]


@pytest.mark.parametrize("command", ["report", "replay"])
def test_what_is_no_bag_gets_one_line(command, write):
    result = gems_command(command, write("junk", "junk.mcap"))
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "junk.mcap: not a readable bag" in result.stderr
