import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from gems_control import GemsError
from gems_control.nodes import topics
from gems_control.nodes.client.client import JointLog
from gems_control.simulation.gazebo_plant import gazebo_python

pytestmark = pytest.mark.gazebo


@pytest.fixture(autouse=True)
def installed():
    try:
        gazebo_python()
    except GemsError as error:
        pytest.skip(str(error))


def test_in_gazebo_gems_reaches_with_its_spine_coupled_and_a_push_trips_the_gate(start):
    robot = start(plant="gazebo")
    axes = ["trunk_yaw", "trunk_pitch", "trunk_roll"]
    spine = JointLog(robot.client, [axis + suffix for suffix in ("", "_2", "_3") for axis in axes])
    goal = [0.45, 0.2, 0.3]
    robot.client.publish(
        topics.GOALS + "posture", JointState(name=axes, position=[0.06, 0.06, -0.06])
    )
    robot.client.send_goal("l_hand", goal)
    robot.log.run(3)
    assert np.linalg.norm(robot.hand() - goal) < 0.01
    assert not robot.client.gate_state.startswith("stopped")

    robot.client.push("l_hand", [0, 0, -60])
    assert "tripwire" in robot.client.wait_for_gate("stopped")
    robot.log.run(0.5)
    angles = np.degrees(spine.states)[:, 0].reshape(-1, 3, 3)
    assert abs(angles[:, 0]).max(axis=0).min() > 2
    assert np.ptp(angles, axis=1).max() < 0.5


def test_in_gazebo_gems_stands_for_ten_seconds(start):
    robot = start(plant="gazebo", mount="floor")
    truth = robot.client.collect(Odometry, topics.ODOMETRY)
    robot.log.run(10)
    assert robot.client.gate_state == "running"
    places = np.array(
        [[getattr(state.pose.pose.position, axis) for axis in "xyz"] for state in truth]
    )
    assert abs(places - [0, 0, 0.99]).max() < 0.04


def test_in_gazebo_gems_walks_two_metres_and_stands(start):
    robot = start(plant="gazebo", mount="floor", mechanism="walk")
    truth = robot.client.collect(Odometry, topics.ODOMETRY)
    for _ in range(60):
        robot.client.send_velocity(0.5)
        robot.log.run(0.1)
    robot.log.run(3)
    assert not [state for state in robot.client.gate_states if state.startswith("stopped")]
    place = truth[-1].pose.pose.position
    assert place.x > 2
    assert place.z == pytest.approx(0.99, abs=0.04)
    assert abs(robot.log.states[-1][1]).max() < 0.3
