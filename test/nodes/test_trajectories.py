"""Trajectories and identification on the real nodes."""

import re
import subprocess

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from support import gems_command

from gems_control import GemsError
from gems_control.bags.reader import open_bag
from gems_control.identification.excitation import Bounds
from gems_control.nodes.client.excitation import excite
from gems_control.nodes.vmc.trajectories import to_message
from gems_control.vmc import JointTrajectory


def test_a_trajectory_is_followed_refused_with_its_cause_and_cancelled_by_a_stop(start):
    robot = start(mechanism="track")
    client, elbow = robot.client, robot.robot.joint_index("l_elbow")
    reports = client.collect(DiagnosticArray, "diagnostics")

    def send(seconds, position):
        message = to_message(JointTrajectory(["l_elbow"], [seconds], [[position]]))
        message.points[0].velocities = message.points[0].accelerations = []
        client.publish("vmc/trajectory/path", message)

    send(1.0, -1.5)
    client.wait("the elbow", lambda: abs(robot.log.q[elbow] + 1.5) < 0.003)
    times = np.linspace(0.001, 20, 20_000)
    long = JointTrajectory(["l_elbow"], times, -1.5 + 0.1 * (1 - np.cos(5 * times))[:, None])
    client.publish("vmc/trajectory/path", to_message(long))
    client.wait("the long trajectory", lambda: robot.log.q[elbow] > -1.4)
    assert client.gate_state == "running"
    send(1.0, -1.5)
    client.wait("the elbow", lambda: abs(robot.log.q[elbow] + 1.5) < 0.003)
    send(1.0, 1.0)
    client.wait(
        "a refusal",
        lambda: any("outside its range" in s.message for r in reports for s in r.status),
    )
    send(8.0, -0.5)
    client.wait("the elbow to move", lambda: robot.log.q[elbow] > -1.48)
    client.trigger("safety/stop")
    robot.log.run(0.5)
    client.trigger("safety/reset")
    held = robot.log.q[elbow]
    robot.log.run(1.5)
    assert robot.log.q[elbow] == pytest.approx(held, abs=0.005)


@pytest.mark.story
def test_identify_weighs_a_payload_and_gives_the_tuned_mechanism_back(start, write, tmp_path):
    robot = start(scene=str(write("payloads: {cup: {frame: r_hand, mass: 0.5}}")))
    robot.client.set("vmc", {"components.l_pull.stiffness": 900})
    before, arguments = (
        robot.client.parameters("vmc"),
        [
            "identify",
            "--payload",
            "r_hand",
            "--seconds",
            "3",
            "--namespace",
            robot.system.plan.namespace,
            "--timeout",
            "60",
        ],
    )
    unasked = gems_command(*arguments, stdin=subprocess.DEVNULL, cwd=tmp_path)
    assert (unasked.returncode, "nothing has moved" in unasked.stderr) == (2, True)
    result = gems_command(*arguments, "--yes", "--bag", tmp_path / "bag")
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"carries (\S+) kg", result.stdout)[1]) == pytest.approx(0.5, abs=0.03)
    assert robot.client.parameters("vmc") == before


def test_a_stop_ends_the_identification_and_leaves_a_readable_bag(start, tmp_path):
    robot = start()
    client, start_pose = robot.client, robot.log.q.copy()

    def stop_once_it_moves():
        if abs(robot.log.q - start_pose).max() > 0.3 and not stopped:
            stopped.append(True)
            client.trigger("safety/stop")

    stopped, before = [], client.parameters("vmc")
    client.on_turn.append(stop_once_it_moves)
    with pytest.raises(GemsError, match="the gate stopped"):
        excite(client, tmp_path / "bag", 10.0, Bounds())
    with open_bag(tmp_path / "bag") as bag:
        assert bag.count("/joint_states") > 100
    assert client.parameters("vmc") == before


@pytest.mark.story
def test_the_identification_demo_tells_its_story(tmp_path):
    result = gems_command("demo", "identify", "--plot", tmp_path / "plot.png")
    assert (result.returncode, result.stdout.count(" ok (")) == (0, 3), (
        result.stdout + result.stderr
    )
