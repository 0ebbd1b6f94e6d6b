"""What a script started comes to rest when it is killed, and nothing else does."""

import functools
import os
import signal

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState

from gems_control.cli.main import main
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.common.endpoints import Inbox

SLIDER = """<link name="{0}"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
<joint name="{0}_slide" type="prismatic"><parent link="base"/><child link="{0}"/><origin xyz="0 {1} 0"/>
<limit lower="-99" upper="99" effort="1000" velocity="10"/></joint>"""
POINT = {"type": "FramePoint", "goal": "start", "goal_speed": 0.05}
JOINTS = {"type": "Joints", "goal": "start", "goal_speed": 0.05}
COORDINATES = {
    "moved": POINT | {"frame": "moved"},
    "streamed": POINT | {"frame": "streamed"},
    "jointed": JOINTS | {"names": "jointed_slide"},
    "tracked": {"type": "TrajectoryError", "names": "tracked_slide"},
    "pressed": POINT | {"frame": "pressed"},
    "driven": {"type": "Joints", "names": "driven_slide"},
    "commanded": POINT | {"frame": "commanded"},
    "overruled": JOINTS | {"names": "overruled_slide"},
}
SCRIPT = """
robot.move_to("moved", [1, 0, 0], wait=False)
robot.stream("streamed", [9, 1, 0])
robot.move_joints("jointed", {"jointed_slide": 9}, wait=False)
robot.follow_joints("tracked", ["tracked_slide"], range(201), [[t / 20] for t in range(201)], wait=False)
robot.move_joints("overruled", {"overruled_slide": -9}, wait=False)
robot.set({"components.press.enabled": True, "components.moved_pull.stiffness": 450})
robot.set({"components.drive.speed": 0.05})
sum(range(10**13))  # This keeps the interpreter from every other thread.
"""


def mechanism():
    components = {
        "press": {"type": "ForceRegulator", "coordinate": "pressed", "sensor": "wrench"}
        | {"direction": [1, 0, 0], "force": 5, "damping": 10, "enabled": False},
        "drive": {"type": "SpeedRegulator", "coordinate": "driven", "gain": 30, "speed": 0},
    }
    for name in COORDINATES.keys() - {"driven"}:
        components[f"{name}_pull"] = {"type": "LinearSpring", "coordinate": name, "stiffness": 500}
        components[f"{name}_calm"] = {"type": "LinearDamper", "coordinate": name, "damping": 40}
    return yaml.safe_dump({"coordinates": COORDINATES, "components": components})


def sliders(start, write):
    links = "".join(SLIDER.format(name, y) for y, name in enumerate(COORDINATES))
    urdf = write(f'<robot name="sliders"><link name="base"/>{links}</robot>', "sliders.urdf")
    return start(urdf=str(urdf), mechanism=str(write(mechanism())), speed=1)


def position(nodes, name):
    return nodes.log.q[nodes.robot.joint_index(f"{name}_slide")]


def end_of_move(client, name):
    """The outcome and its cause."""
    statuses = Inbox(client.node, DiagnosticStatus, topics.STATUS + name, topics.LATCHED)
    status = client.wait(
        "the move to end",
        lambda: (m := statuses.take_decoded()) and m.message not in ("idle", "moving") and m,
    )
    return status.message, status.values[-1].value


def test_what_a_killed_script_started_comes_to_rest_and_other_goals_stay(start, write):
    nodes = sliders(start, write)
    client, namespace = nodes.client, nodes.system.plan.namespace
    joint = functools.partial(position, nodes)

    def moving():
        before = {name: joint(name) for name in COORDINATES}
        nodes.log.run(0.5)
        return {name for name in COORDINATES if abs(joint(name) - before[name]) > 1e-3}

    assert (
        main(["goal", "commanded", "9", "6", "0", "--namespace", namespace, "--timeout", "60"]) == 0
    )
    with nodes.script(SCRIPT):
        client.wait("the script's last line", lambda: joint("driven") > 0.01)
        client.wait("the move to gather speed", lambda: joint("moved") > 0.005)
        with Client(namespace, 60, int(os.environ["ROS_DOMAIN_ID"])) as plain:
            goal = JointState(name=["overruled_slide"], position=[9.0])
            plain.publish(topics.GOALS + "overruled", goal)
            plain.flush()
        nodes.log.run(1.5)
        assert moving() == COORDINATES.keys() - {"pressed"}
        assert joint("pressed") == pytest.approx(5 / 500, rel=0.05)
    assert end_of_move(client, "moved") == ("cancelled", "its sender is gone")
    nodes.log.run(1)
    assert moving() == {"commanded", "overruled"}
    assert joint("pressed") == pytest.approx(0, abs=1e-3)
    parameters = client.parameters("vmc")
    assert parameters["components.press.enabled"] is False
    assert parameters["components.moved_pull.stiffness"] == 450
    assert parameters["coordinates.moved.goal"][0] == pytest.approx(joint("moved"), abs=1e-3)
    assert client.gate_state == "running"


def test_a_script_that_was_suspended_can_move_the_robot_again(start, write):
    nodes = sliders(start, write)
    script = """
import os, signal
robot.move_to("moved", [1, 0, 0], wait=False)
os.kill(os.getpid(), signal.SIGSTOP)
robot.sleep(0.5)
robot.move_to("streamed", [0.1, 1, 0])
robot.set({"components.drive.speed": 0.05})
signal.pause()
"""
    with nodes.script(script) as process:
        assert end_of_move(nodes.client, "moved") == ("cancelled", "its sender is gone")
        process.send_signal(signal.SIGCONT)
        nodes.client.wait("the script's last line", lambda: position(nodes, "driven") > 0.05)
    assert position(nodes, "streamed") == pytest.approx(0.1, abs=2e-3)
