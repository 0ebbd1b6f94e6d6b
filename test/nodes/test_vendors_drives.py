"""Servos, the robot's own stop, and either type of cmd_vel, through the nodes."""

import os

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from std_srvs.srv import SetBool
from support import public_urdf, servo_arm

from gems_control import connect
from gems_control.cli.main import main
from gems_control.nodes import topics
from gems_control.scripting import RefusedError, StoppedError


def session(nodes):
    return connect(
        nodes.system.plan.namespace, timeout=180, domain=int(os.environ["ROS_DOMAIN_ID"])
    )


def test_an_arm_with_servos_reaches_and_stays_when_the_gate_is_killed(start, tmp_path):
    nodes = start(robot=str(servo_arm(tmp_path)), lockstep=False, speed=1)
    with session(nodes) as robot:
        goal = robot.position("tool") + np.array([0.08, -0.1, 0.05])
        robot.move_to("tool", goal)
        robot.sleep(1)
    nodes.client.on_turn.remove(nodes.system.check)
    nodes.system.process("safety").kill()
    nodes.log.run(2)
    assert nodes.robot.frame_position(nodes.log.q, "panda_hand_tcp") == pytest.approx(
        goal, abs=0.005
    )


def test_a_protective_stop_cancels_the_goal_and_bars_a_reset(start, tmp_path):
    assert main(["init", str(public_urdf("ur5_robot.urdf")), "-o", str(tmp_path)]) == 0
    nodes = start(robot=str(tmp_path / "robot.yaml"), speed=1)
    with session(nodes) as robot:
        robot.move_by("tool", [0.1, 0.2, -0.15], speed=0.02, wait=False)
        nodes.client.call(SetBool, topics.OWN_STOP, SetBool.Request(data=True))
        with pytest.raises(StoppedError, match="stopped itself"):
            robot.wait()
        with pytest.raises(RefusedError, match="stopped itself"):
            robot.reset()
        place = robot.position("tool")
        nodes.client.call(SetBool, topics.OWN_STOP, SetBool.Request(data=False))
        nodes.log.run(0.5)
        robot.reset()
        robot.sleep(1)
        assert robot.position("tool") == pytest.approx(place, abs=0.005)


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
