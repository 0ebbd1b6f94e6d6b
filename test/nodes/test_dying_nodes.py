"""Nodes that are killed, frozen or told to end."""

import signal
import time

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import MarkerArray

from gems_control.nodes import topics


def patient(system):
    """In real time, a busy machine must not be taken for a fault."""
    system.commands["safety"] += [
        "-p",
        "timing.request_timeout:=5",
        "-p",
        "timing.state_timeout:=5",
        "-p",
        "timing.battery_timeout:=60",
    ]


def holds_still(robot, seconds=1.0):
    robot.log.run(0.5)
    before = robot.log.q
    robot.log.run(seconds)
    return abs(robot.log.q - before).max() < 0.01


def test_a_frozen_or_killed_controller_leaves_a_hold_and_comes_back_stopped(start):
    robot = start()
    client = robot.client
    robot.expect_deaths()
    client.set("vmc", {"components.l_pull.stiffness": 900})
    for number in (signal.SIGSTOP, signal.SIGKILL):
        client.send_goal("l_hand", [0.4, 0.3, 0.1 if number == signal.SIGSTOP else 0.4])
        robot.log.run(0.3)
        robot.system.process("vmc").send_signal(number)
        assert "request: stale" in client.wait_for_gate("stopped")
        assert holds_still(robot)
        robot.system.process("vmc").send_signal(signal.SIGCONT)
        robot.log.run(0.3)
        assert client.gate_state.startswith("stopped")
        client.wait("a reset", client.try_reset, timeout=120)
        client.wait_for_gate("running")
    assert holds_still(robot)
    assert client.parameters("vmc")["components.l_pull.stiffness"] == 900


def test_a_controller_that_restarts_while_the_simulation_is_paused_is_not_taken_for_a_rival(start):
    robot = start()
    client = robot.client
    robot.expect_deaths()
    simulator, old = robot.system.process("simulator"), robot.system.process("vmc")
    simulator.send_signal(signal.SIGSTOP)
    try:
        old.kill()
        requests = client.node.resolve_topic_name(topics.REQUESTS)
        client.wait("its successor", lambda: client.node.count_publishers(requests) > 1, 120)
    finally:
        simulator.send_signal(signal.SIGCONT)
    assert "request: stale" in client.wait_for_gate("stopped")
    client.wait("a reset", client.try_reset, timeout=120)
    client.wait_for_gate("running")
    assert holds_still(robot)


def test_a_non_finite_or_short_request_from_another_controller_stops(start):
    robot = start()
    client, names = robot.client, robot.robot.joint_names
    commands = client.collect(Float64MultiArray, topics.COMMANDS)
    client.on_turn.pop(0)
    robot.system.end("vmc")
    client.wait_for_gate("stopped")
    for efforts, cause in (
        ([float("nan")] * 31, "non-finite torque"),
        ([0.0] * 30, "31 names but 30 effort"),
    ):

        def refusal(efforts=efforts):
            client.publish(topics.REQUESTS, JointState(name=names, effort=efforts))
            return client.call_trigger("safety/reset").message

        client.wait(cause, lambda cause=cause: cause in refusal())
    assert np.isfinite([command.data for command in commands]).all()
    assert {len(command.data) for command in commands} == {31}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_without_the_gate_the_drives_hold_position(start, number):
    robot = start(lockstep=False, strict_time=True, speed=1, adjust=patient)
    client, before = robot.client, robot.hand()
    client.on_turn.pop(0)
    client.send_goal("l_hand", [0.4, 0.3, 0.5])
    client.wait("motion", lambda: np.linalg.norm(robot.hand() - before) > 0.05)
    robot.system.process("safety").send_signal(number)
    assert holds_still(robot)
    assert robot.hand()[2] < 0.45
    if number == signal.SIGKILL:
        client.on_turn.append(lambda: robot.system.restart_dead_nodes(print))
        client.gate_states.clear()
        assert client.wait_for_gate("stopped", timeout=120) == "stopped: the gate was restarted"
        assert holds_still(robot)
        assert client.gate_states == ["stopped: the gate was restarted"]
        client.wait("a reset", client.try_reset)


def test_a_gate_restarted_on_the_floor_hears_a_reset_as_soon_as_it_gives_its_state(start):
    robot = start(mount="floor")
    client = robot.client
    robot.expect_deaths()
    robot.system.process("safety").kill()
    assert client.wait_for_gate("stopped") == "stopped: the gate was restarted"
    client.wait("a reset", client.try_reset)
    client.wait_for_gate("running", "limited")


def test_a_simulated_robot_waits_out_a_stall_of_any_node_and_says_that_it_is_slow(start):
    robot = start(lockstep=False, speed=1)
    robot.client.gate_states.clear()
    for node in ("vmc", "safety", "simulator") * 2:
        robot.system.process(node).send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        robot.system.process(node).send_signal(signal.SIGCONT)
        robot.log.run(0.2)
    with open(robot.system.output.name) as output:
        robot.client.wait("the warning", lambda: "% of real time" in output.read())
    assert not [state for state in robot.client.gate_states if state.startswith("stopped")]
    robot.system.process("safety").send_signal(signal.SIGSTOP)
    assert holds_still(robot)  # Its patience has an end, and then the drives hold.


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_told_to_end_the_gate_first_brings_the_robot_to_rest(start, number):
    robot = start(speed=1)
    client, gate, before = robot.client, robot.system.process("safety"), robot.hand()
    client.on_turn.pop(0)
    client.set("vmc", {"coordinates.l_hand.goal_speed": 0.15})
    client.send_goal("l_hand", [0.4, 0.3, 0.5])
    client.wait("motion", lambda: np.linalg.norm(robot.hand() - before) > 0.05)
    moving = abs(robot.log.states[-1][1]).max()
    gate.send_signal(number)
    client.wait("the gate to end", lambda: gate.poll() is not None)
    client.turn(0.1)
    assert gate.returncode == 0
    assert client.gate_state == "stopped: shutting down"
    assert abs(robot.log.states[-1][1]).max() < 0.06 < moving


BROKEN_MARKERS = """
from gems_control import GemsError
from gems_control.nodes.safety import node
def draw(self):
    raise GemsError("a broken marker")
node.SafetyNode._draw = draw
node.main()
"""


def test_an_error_beside_the_loop_does_not_close_the_gate(start):
    def break_markers(system):
        system.commands["safety"][1:3] = ["-c", BROKEN_MARKERS]

    robot = start(adjust=break_markers)
    robot.client.collect(MarkerArray, topics.MARKERS)
    with open(robot.system.output.name) as output:
        robot.client.wait("the complaint", lambda: "a broken marker" in output.read())
    robot.log.run(0.2)
    assert robot.client.gate_state == "running"
    assert robot.client.trigger("safety/stop").startswith("stopped")
