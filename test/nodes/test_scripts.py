"""A script, the commands and a recording, through the real nodes."""

import os
import runpy
import signal
import subprocess
import sys

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from std_msgs.msg import Float64
from support import ROOT

from gems_control import connect
from gems_control.cli.main import main
from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.scripting import RefusedError, StoppedError

WIPE = ROOT / "examples/wipe"


@pytest.mark.story
def test_the_wiping_script_and_the_commands_drive_the_nodes(start, tmp_path, capsys):
    nodes = start(mechanism=str(WIPE / "mechanism.yaml"), scene=str(WIPE / "scene.yaml"), speed=1)
    namespace = nodes.system.plan.namespace
    where = ["--namespace", namespace, "--timeout", "60"]
    command = [sys.executable, "-m", "gems_control.cli.main", "record", "-o", tmp_path / "bag"]
    recorder = subprocess.Popen([*command, *where])
    try:
        with connect(namespace, timeout=60, domain=int(os.environ["ROS_DOMAIN_ID"])) as robot:
            follow = robot.follow
            forces = []

            def measured(*path):
                truth = nodes.client.collect(Float64, topics.CONTACT_FORCE)
                follow(*path)
                nodes.client.turn()
                forces.extend(message.data for message in truth)

            robot.follow = measured
            runpy.run_path(str(WIPE / "wipe.py"))["wipe"](robot)
            # These are peaks of the whole force, of which friction is 0.3 of the normal part.
            assert len(forces) > 300
            assert np.median(forces) / np.hypot(1, 0.3) == pytest.approx(15, abs=1.5)

            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
            assert main(["goal", "l_turn", "0", "-80deg", "0", "--wait", *where]) == 0
            turn = Rotation.from_quat(robot.pose("l_hand").orientation).as_rotvec()
            assert turn == pytest.approx([0, np.radians(-80), 0], abs=0.06)
            assert main(["goal", "l_hand", "0", "0", "0", "--frame", "odom", *where]) == 2
            with pytest.raises(RefusedError, match="over its goal_speed"):
                robot.follow("l_hand", [0, 0.1], [[0, 0, 0], [1, 0, 0]])
            for flags, kind in (([], str), (["--goals"], list)):
                main(["param", "dump", "-o", str(tmp_path / "dump.yaml"), *flags, *where])
                (dump,) = yaml.safe_load((tmp_path / "dump.yaml").read_text()).values()
                assert isinstance(dump["ros__parameters"]["coordinates"]["l_hand"]["goal"], kind)
                assert "mass" not in dump["ros__parameters"]["components"]["weight"]

            robot.move_by("l_hand", [-0.1, 0, 0], speed=0.02, wait=False)
            nodes.client.trigger("safety/stop")
            with pytest.raises(StoppedError, match="asked for"):
                robot.wait()
            inbox = Inbox(nodes.client.node, DiagnosticStatus, topics.GATE_STATUS, topics.LATCHED)
            nodes.client.wait(
                "a stop", lambda: (m := inbox.take_decoded()) and m.message == "stopped"
            )
            robot.reset()
            robot.load("track")
            robot.move_joints("path", {"neck_yaw": 0.1})
            assert robot.joints()["neck_yaw"].position == pytest.approx(0.1, abs=0.05)
    finally:
        recorder.kill()
    capsys.readouterr()
    assert main(["report", str(tmp_path / "bag"), "-o", str(tmp_path / "plot.png")]) == 0
    story = capsys.readouterr().out
    assert "l_hand [m]" in story
    assert 14 < float(story.partition("Largest force on l_hand: ")[2].split()[0]) < 25


@pytest.mark.story
def test_a_script_walks_the_robot_by_plain_twists_and_to_a_pose(start):
    nodes = start(mount="floor", mechanism="walk", speed=1)
    truth = nodes.client.collect(Odometry, topics.ODOMETRY)
    namespace = nodes.system.plan.namespace
    with connect(namespace, timeout=60, domain=int(os.environ["ROS_DOMAIN_ID"])) as robot:
        robot.set({"gait.stamped": False, "gait.lift": "6 cm"})
        reports = nodes.client.collect(DiagnosticArray, topics.DIAGNOSTICS)
        robot.set({"gait.forward_speed": 0.2})
        robot.walk(1.8, forward=0.5)
        nodes.client.turn()
        said = [status.message for report in reports for status in report.status]
        assert any(text.startswith("cut down to 0.20 m/s") for text in said)
        assert robot.position("pelvis", "odom")[0] > 0.05
        with pytest.raises(RefusedError, match="nowhere"):
            robot.walk_to(0, 0, frame="nowhere")
        robot.walk_to(0.4, 0.0)
    nodes.client.turn()
    assert truth[-1].pose.pose.position.x == pytest.approx(0.4, abs=0.08)

    def place():
        return truth[-1].pose.pose.position.x

    with nodes.script("robot.walk_to(50, 0)"):
        nodes.client.wait("the walk", lambda: place() > 0.55)
    killed_at = place()
    nodes.log.run(3)
    rest = place()
    nodes.log.run(0.7)
    print(f">> walked {rest - killed_at:.2f} m after the script was killed")
    assert place() == pytest.approx(rest, abs=0.02)
    assert nodes.client.gate_state == "running"
