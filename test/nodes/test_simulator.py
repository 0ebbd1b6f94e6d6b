"""The simulator node alone, on a scene with real drives."""

import subprocess
import uuid

import numpy as np
import pytest
from std_msgs.msg import Float64MultiArray

from gems_control.bringup.processes import node_command
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client, JointLog
from gems_control.nodes.client.session import FIRST_START
from gems_description.urdf_reader import parse_urdf

URDF = """<robot name="ram"><link name="base"/><link name="tip">
<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
<joint name="x" type="prismatic"><parent link="base"/><child link="tip"/>
<limit lower="-9" upper="9" effort="1e3" velocity="9"/></joint></robot>"""


def test_its_states_have_the_scenes_flaws_and_lockstep_goes_on_past_a_lost_one(write):
    model = parse_urdf(URDF)
    scene = "lost_samples: 20 %\ndrives: {'*': {stiffness: 1e4, encoder_offset: 5 cm}}"
    parameters = {
        "urdf": str(write(URDF, "ram.urdf")),
        "scene": str(write(scene)),
        "node.lockstep": True,
        "node.checked": True,
    }
    namespace = f"/n{uuid.uuid4().hex}"
    command = node_command("gems_control.nodes.simulator.node", namespace, parameters)
    with Client(namespace, FIRST_START) as client, subprocess.Popen(command) as simulator:
        try:
            topic = topics.commands_of(model.plant.controller)
            commands = client.node.create_publisher(Float64MultiArray, topic, 1)
            client.on_turn.append(lambda: commands.publish(Float64MultiArray(data=[0.0])))
            log = JointLog(client, ["x"])
            client.wait("a command to arrive", commands.get_subscription_count)
            log.run(0.5)
        finally:
            simulator.kill()
    assert len(np.unique(log.times)) / np.ptp(log.times) == pytest.approx(800, abs=80)
    assert abs(log.q) == pytest.approx(0.05, abs=1e-6)
