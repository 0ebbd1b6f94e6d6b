"""A Panda's gripper, chunks, episodes and recordings through the nodes."""

import runpy

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader
from support import ROOT, public_urdf

from gems_control import connect
from gems_control.cli.main import main
from gems_control.learning import make_env

EXAMPLES = ROOT / "examples/learning"


@pytest.fixture
def robot_file(tmp_path):
    assert main(["init", str(public_urdf("panda.urdf")), "-o", str(tmp_path)]) == 0
    return tmp_path / "robot.yaml"


def place_of(running):
    namespace = running.system.plan.namespace
    return {
        "namespace": namespace,
        "domain": running.client.node.context.get_domain_id(),
        "timeout": 180,
    }


def test_a_cube_goes_into_the_bowl_and_the_recording_has_what_was_sent(start, robot_file, tmp_path):
    running = start(robot=str(robot_file), scene=str(EXAMPLES / "cube.yaml"))
    pick = runpy.run_path(str(EXAMPLES / "pick.py"))["pick"]
    with connect(**place_of(running)) as robot:
        with robot.record(tmp_path / "bag"):
            assert pick(robot, np.array([0.45, -0.1, 0.02]))
        # The cube is in the bowl if the fingers find it there.
        robot.move_to("tool", [0.45, 0.2, 0.03], speed=0.05)
        assert robot.grasp() and robot.gripper().width == pytest.approx(0.04, abs=0.004)
        running.system.end("safety", "vmc")
        robot.backend._client.turn(0.5)
        assert robot.gripper().holds
    with AnyReader([tmp_path / "bag"]) as bag:
        counts = {connection.topic: connection.msgcount for connection in bag.connections}
    assert counts["/safety/commanded"] > 1000 and counts["/gripper/hand/status"] > 5
    assert (
        counts["/black_box/vmc/path/tool"] == 6 and counts["/black_box/gripper/hand/command"] == 3
    )


def test_we_drive_a_gripper_by_its_efforts_beside_an_episode_and_a_chunk(start, robot_file):
    contents = yaml.safe_load(robot_file.read_text())
    hand = contents["grippers"]["hand"]
    hand["controller"] = hand.pop("action").partition("/")[0]
    contents["drives"]["panda_finger_joint1"] = {"viscous_friction": 2000}
    robot_file.write_text(yaml.safe_dump(contents))
    running = start(robot=str(robot_file), speed=1)
    with make_env(connect=True, action="position", **place_of(running)) as env:
        home = env.reset()[0]["position"]
        for _ in range(45):
            observation = env.step([0.1, 0, 0, 0])[0]
        assert observation["gripper_width"] == pytest.approx([0.04], abs=0.004)
        assert observation["position"][0] - home[0] > 0.05
        target = env.actor.target
        env.session.stream_chunk("tool", [0.2, 0.4], target + np.outer([1, 2], [0, 0.02, 0]))
        env.session.wait("tool")
        assert env.session.position("tool") - target == pytest.approx([0, 0.04, 0], abs=0.015)
