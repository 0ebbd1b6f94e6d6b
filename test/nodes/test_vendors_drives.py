"""Servos, the robot's own stop, and either type of cmd_vel, through the nodes."""

import contextlib
import functools
import os
import signal

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_srvs.srv import SetBool
from support import public_urdf, servo_arm, servo_g1

from gems_control import connect
from gems_control.cli.main import main
from gems_control.nodes import topics
from gems_control.scripting import StoppedError


def session(nodes):
    return connect(
        nodes.system.plan.namespace, timeout=180, domain=int(os.environ["ROS_DOMAIN_ID"])
    )


def held_by_its_driver(name, folder):
    """The simulator has no controller manager, so its drives' hold stands for the hand-back."""
    assert main(["init", str(public_urdf(name)), "-o", str(folder)]) == 0
    file = folder / "robot.yaml"
    file.write_text(file.read_text().replace("heartbeat: false", "heartbeat: true"))
    return file


# Drives that take hold sag a little, which the tripwire may feel first.
UNANNOUNCED = "does not follow|tripwire"
PLANTS = {
    "OpenArm": (servo_arm, UNANNOUNCED),
    "UR": (functools.partial(held_by_its_driver, "ur5_robot.urdf"), "stopped itself"),
    "Franka": (functools.partial(held_by_its_driver, "panda.urdf"), UNANNOUNCED),
    "G1": (servo_g1, UNANNOUNCED),
}


def stop_itself(nodes, stopped):
    nodes.client.call(SetBool, topics.OWN_STOP, SetBool.Request(data=stopped))


@contextlib.contextmanager
def at_rest(nodes, link, since=-1):
    """The link must stay within 5 mm."""
    first = since % len(nodes.log.states)
    yield
    places = np.array([nodes.robot.frame_position(s[0], link) for s in nodes.log.states[first::10]])
    assert np.linalg.norm(places - places[0], axis=1).max() < 0.005


@pytest.mark.story
@pytest.mark.parametrize("vendor", PLANTS)
def test_a_day_on_a_vendors_drives(start, tmp_path, vendor):
    make, cause = PLANTS[vendor]
    nodes = start(robot=str(make(tmp_path)), lockstep=False, speed=1)
    with session(nodes) as robot:
        tool = "left_rubber_hand" if vendor == "G1" else "tool"
        link = robot.get(f"coordinates.{tool}.frame")
        with at_rest(nodes, link, since=0):  # The take-over.
            nodes.log.run(0.5)

        goal = robot.position(tool) + np.array([0.04, 0.04, 0.05])
        robot.move_to(tool, goal, tolerance=0.005)

        stop_itself(nodes, True)
        with pytest.raises(StoppedError, match=cause):
            robot.move_by(tool, [-0.04, 0.04, -0.08], speed=0.05)
        nodes.log.run(1)
        with at_rest(nodes, link):
            stop_itself(nodes, False)
            nodes.log.run(0.5)
            assert robot.gate.mode == "stopped"
            robot.reset()
            nodes.log.run(1)

    nodes.expect_deaths()
    with at_rest(nodes, link):
        nodes.system.process("safety").kill()
        nodes.client.wait_for_gate("stopped: the gate was restarted")
        nodes.client.wait("a reset", nodes.client.try_reset)
        nodes.log.run(1)
        nodes.client.on_turn[0] = lambda: None
        nodes.system.process("safety").send_signal(signal.SIGINT)
        nodes.client.wait("its end", lambda: nodes.system.process("safety").poll() == 0)
        nodes.log.run(1)


def test_a_plain_twist_is_followed_unasked_and_the_odometry_has_covariances(start):
    nodes = start(mount="floor", mechanism="walk", speed=1)
    estimates = nodes.client.collect(Odometry, topics.ESTIMATE)
    publisher = nodes.client.node.create_publisher(Twist, topics.VELOCITY, 10)
    nodes.client.wait("vmc to listen", publisher.get_subscription_count)
    command = Twist()
    command.linear.x = 0.3
    for _ in range(60):
        publisher.publish(command)
        nodes.log.run(0.05)
    first, last = estimates[0], estimates[-1]
    assert last.pose.pose.position.x > 0.3
    assert 0 < first.pose.covariance[0] < last.pose.covariance[0]


@pytest.mark.story
def test_gains_that_meet_their_specification_are_applied_to_the_running_robot(start, tmp_path):
    file = str(held_by_its_driver("panda.urdf", tmp_path))
    nodes = start(robot=file, speed=0.2)
    options = ["--robot", file, "--namespace", nodes.system.plan.namespace, "--timeout", "180"]
    wanted = ["--stiffness", "z=300", "--settling", "1.5", "--simulations", "8", "--step", "3cm"]
    tuned = tmp_path / "tuned.yaml"
    assert (
        main(["tune", "--coordinate", "tool", *options, *wanted, "--apply", "-o", str(tuned)]) == 0
    )
    (live,) = nodes.client.parameters("vmc", ["components.tool_spring.stiffness"]).values()
    assert live == yaml.safe_load(tuned.read_text())["components"]["tool_spring"]["stiffness"]
    assert live[2] <= 300
