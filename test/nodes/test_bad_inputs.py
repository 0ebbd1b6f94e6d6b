"""The real gate and vmc, with this test as an external plant that misbehaves."""

import math

import numpy as np
import pytest
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Float64MultiArray

from gems_control import InputError
from gems_control.bringup import Setup
from gems_control.nodes import topics
from gems_control.nodes.client.session import FIRST_START, private_session
from gems_control.serialization.cdr import RECORDED_FRAME


class Plant:
    """Stands still. Its time passes only with `tick`, so that a busy machine cannot make it late."""

    def __init__(self, client, robot):
        self.client, self.robot, self.stamp = client, robot, 10**9
        self.weight = robot.gravity_torque(robot.ready_pose)
        self.order = sorted(robot.joint_names, reverse=True)
        controller = Node(
            "effort_controller", context=client.node.context, namespace=client.node.get_namespace()
        )
        controller.declare_parameter("joints", self.order)
        client.node.executor.add_node(controller)
        client.wait_for_gate("waiting", timeout=FIRST_START)
        self.commands = client.collect(Float64MultiArray, topics.COMMANDS)
        self.beats = client.collect(Float64MultiArray, topics.HEARTBEAT)
        self.battery = None

    def state(self):
        robot = self.robot
        message = JointState(
            name=list(robot.joint_names),
            position=robot.ready_pose.tolist(),
            velocity=[0.0] * 31,
            effort=self.weight.tolist(),
        )
        message.header.stamp = Time(nanoseconds=self.stamp).to_msg()
        return message

    def tick(self, count=1, spoil=lambda message: None, step=1_000_000, send=True):
        for _ in range(count):
            self.stamp += step
            self.client.publish("/clock", Clock(clock=Time(nanoseconds=self.stamp).to_msg()))
            if self.battery:
                self.client.publish(
                    topics.BATTERY, BatteryState(voltage=self.battery, current=math.nan)
                )
            if send:
                message, seen = self.state(), len(self.commands)
                spoil(message)
                self.client.publish(topics.STATES, message)
                for _ in range(100):
                    if len(self.commands) == seen:
                        self.client.turn(0.0005)

    def until(self, what, condition, **how):
        self.client.wait(what, lambda: self.tick(**how) or condition(), timeout=60)

    def until_stopped(self, **how):
        self.until("a stop", lambda: self.client.gate_state.startswith("stopped"), **how)
        return self.client.gate_state

    def recover(self):
        self.until("a reset", lambda: self.tick(5) or self.client.try_reset())
        self.until("running", lambda: self.client.gate_state == "running")
        self.commands.clear()

    def commanded(self):
        """The commands since the last recovery, in the robot's order of joints."""
        return np.array([command.data for command in self.commands])[
            :, [self.order.index(n) for n in self.robot.joint_names]
        ]


@pytest.fixture(scope="module")
def external(gems):
    def in_lockstep(system):
        system.commands["safety"] += [
            "-p",
            "node.lockstep:=true",
            "-p",
            "timing.battery_timeout:=0.1",
        ]

    with private_session(Setup("external", use_sim_time=True), in_lockstep) as (_, client):
        plant = Plant(client, gems)
        plant.until("commands", lambda: len(plant.commands) > 200)
        plant.first, plant.first_state = plant.commanded(), client.gate_state
        yield plant


@pytest.fixture
def plant(external):
    external.recover()
    return external


def test_an_external_plant_is_held_in_the_controllers_order_until_a_reset(external):
    assert external.first_state == "waiting"
    assert abs(external.first - external.weight).max() < 1e-9


def test_shuffled_and_extra_joints_and_absent_effort_change_nothing(plant, random):
    def shuffle(message):
        order = random.permutation(31)
        message.name = [message.name[i] for i in order] + ["gripper"]
        message.position = [message.position[i] for i in order] + [math.nan]
        message.velocity, message.effort = [0.0] * 32, [] if order[0] % 2 else [math.nan] * 32

    plant.tick(100, shuffle)
    assert plant.client.gate_state == "running"
    assert abs(plant.commanded() - plant.weight).max() < 1e-6


def test_the_states_of_a_played_black_box_are_not_answered(plant):
    played = plant.state()
    played.header.frame_id = RECORDED_FRAME
    played.header.stamp.sec += 1
    played.position[8] += 1.0
    for _ in range(20):
        plant.client.publish(topics.STATES, played)
        plant.client.turn(0.005)
        plant.tick()
    assert plant.client.gate_state == "running"
    assert abs(plant.commanded() - plant.weight).max() < 1e-6


def put(field, value):
    return lambda message: getattr(message, field).__setitem__(8, value)


def emptied(field):
    return lambda message: setattr(message, field, [])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (put("position", math.nan), "l_elbow has the non-finite or absurd position nan"),
        (put("velocity", math.inf), "l_elbow has the non-finite or absurd velocity inf"),
        (put("name", "other"), "joint 'l_elbow' is missing"),
        (emptied("position"), "31 names but 0 position"),
        (emptied("velocity"), "has the non-finite or absurd velocity nan"),
        (put("effort", 20.0), "tripwire"),
    ],
    ids=["nan", "inf", "missing", "no position", "no velocity", "effort"],
)
def test_a_bad_state_stops_and_bars_a_reset_and_the_weight_is_still_sent(plant, spoil, cause):
    assert cause in plant.until_stopped(spoil=spoil)
    plant.tick(20, spoil)
    with pytest.raises(InputError, match=cause):
        plant.client.trigger("safety/reset")
    assert abs(plant.commanded()[-1] - plant.weight).max() < 0.5
    plant.tick(100)
    assert cause in plant.client.gate_state


def test_a_position_that_jumps_stops(plant):
    assert "l_elbow jumped" in plant.until_stopped(spoil=put("position", -0.3))


def test_a_clock_that_runs_backwards_stops_and_the_new_time_is_followed(plant):
    plant.tick(step=-500_000_000)
    assert "ran backwards" in plant.until_stopped()


def test_a_paused_clock_is_no_fault(plant):
    plant.tick(5)
    for _ in range(30):
        plant.client.turn(0.01)
    plant.tick(5)
    assert plant.client.gate_state == "running"


@pytest.mark.parametrize("fault", ["stale", "frozen"])
def test_states_that_stop_or_freeze_withhold_the_heartbeat(plant, fault):
    plant.beats.clear()
    plant.until("a heartbeat", lambda: len(plant.beats) > 2)
    stamp = plant.state().header.stamp
    how = {
        "send": fault == "frozen",
        "spoil": lambda message: setattr(message.header, "stamp", stamp),
    }
    assert fault in plant.until_stopped(**how)
    beats, commands = len(plant.beats), len(plant.commands)
    plant.until("the hold", lambda: len(plant.commands) > commands + 30, **how)
    assert len(plant.beats) == beats
    assert abs(plant.commanded()[-1] - plant.weight).max() < 1e-9


@pytest.mark.parametrize(
    ("kind", "topic"), [(JointState, topics.REQUESTS), (Float64MultiArray, topics.COMMANDS)]
)
def test_a_second_publisher_stops(plant, kind, topic):
    rival = plant.client.node.create_publisher(kind, topic, 1)
    try:
        assert plant.until_stopped() == f"stopped: a second publisher on {topic}"
        plant.tick(15)
        beats = len(plant.beats)
        plant.tick(50)
        assert (len(plant.beats) == beats) == (topic == topics.COMMANDS)
    finally:
        plant.client.node.destroy_publisher(rival)


def test_a_low_or_silent_battery_stops(plant):
    plant.battery = 38.0
    assert "droop: the battery reads 38.0 V" in plant.until_stopped()
    plant.battery = 48.0
    plant.recover()
    plant.battery = None
    assert "droop: the battery has been silent" in plant.until_stopped()
    plant.battery = 48.0
