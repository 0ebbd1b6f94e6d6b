"""From a vendor's description to a goal, through the real nodes."""

import numpy as np
from support import public_urdf

from gems_control import Robot
from gems_control.bringup import Setup
from gems_control.cli.main import main
from gems_control.nodes.client.client import JointLog
from gems_control.nodes.client.session import FIRST_START, private_session


def as_on_hardware(system):
    command = system.commands["safety"]
    command[command.index("node.auto_start:=true")] = "node.auto_start:=false"


def test_an_arm_whose_firmware_carries_it_waits_reaches_and_stops(tmp_path):
    assert main(["init", str(public_urdf("ur5_robot.urdf")), "-o", str(tmp_path)]) == 0
    setup = Setup(robot=str(tmp_path / "robot.yaml"), lockstep=True, speed=4)
    with private_session(setup, as_on_hardware) as (_, client):
        client.wait_for_gate("waiting", timeout=FIRST_START)
        arm = Robot.from_urdf_text(client.description())
        assert (arm.model.plant.rate, arm.model.plant.adds_gravity) == (500, True)
        log = JointLog(client, arm.joint_names)

        def distance_after(seconds, point):
            log.run(seconds)
            return np.linalg.norm(arm.frame_position(log.q, "tool0") - point)

        start = arm.frame_position(arm.ready_pose, "tool0")
        assert distance_after(1, start) < 0.002
        assert client.gate_state == "waiting"
        client.wait("a reset", client.try_reset)
        client.wait_for_gate("running")
        log.run(0.3)
        goal = start + np.array([0.05, 0.1, -0.1])
        client.send_goal("tool", goal)
        assert distance_after(3, goal) < 0.005
        rest = arm.frame_position(log.q, "tool0")
        client.trigger("safety/stop")
        assert distance_after(1, rest) < 0.002
