"""`gems up` and `gems demo`, as a user runs them."""

import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support import ROOT, gems_command, public_urdf

from gems_control.bringup import Setup
from gems_control.bringup.priority import is_permitted
from gems_control.bringup.processes import System, node_command
from gems_control.bringup.stop_line import ask_for_stop
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client, JointLog
from gems_control.nodes.client.session import FIRST_START, private_session
from gems_control.nodes.common.loop import Inbox
from gems_description.urdf_reader import parse_urdf


def processes_in(namespace):
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines.append(path.read_text())
        except OSError:
            continue
    return [line for line in lines if f"__ns:=/{namespace}" in line]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_up_runs_four_processes_and_leaves_none_behind(number):
    namespace = f"n{uuid.uuid4().hex}"
    command = [
        sys.executable,
        "-m",
        "gems_control.cli.main",
        "up",
        "--lockstep",
        "--namespace",
        namespace,
    ]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as up,
        Client(namespace) as client,
    ):
        try:
            client.wait_for_gate("running", timeout=FIRST_START)
            modules = " ".join(line.split("\0")[2] for line in processes_in(namespace))
        finally:
            up.send_signal(number)
        assert all(name in modules for name in ("description", "vmc", "safety", "simulator"))
        assert len(modules.split()) == 4
        output = up.communicate(timeout=60)[1]
        client.wait("the nodes to end", lambda: not processes_in(namespace))
    assert up.returncode == (-signal.SIGKILL if number == signal.SIGKILL else 0)
    assert "Traceback" not in output
    assert "collision_force 30 N" in output


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2500 N/m", "2500 kg", "components.l_pull.stiffness: the unit 'kg'"),
        ("damping: 70 N*s/m", "damping: 9000", "is unstable"),
    ],
)
def test_a_bad_mechanism_ends_up_with_one_line(write, old, new, cause):
    path = write((ROOT / "config/mechanisms/reach.yaml").read_text().replace(old, new, 1))
    result = gems_command("up", "--mechanism", path, "--namespace", f"n{uuid.uuid4().hex}")
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    assert [
        line
        for line in result.stderr.splitlines()
        if line.startswith(f"vmc: {path}: ") and cause in line
    ]


def test_a_stop_from_the_gates_host_needs_no_ros_and_reaches_only_its_namespace(start):
    robot = start()
    namespace = robot.system.plan.namespace
    assert ask_for_stop(f"{namespace}x") is None
    robot.log.run(0.05)
    assert robot.client.gate_state == "running"
    without_ros = (
        "import sys; sys.modules['rclpy'] = None; from gems_control.cli.main import main; main()"
    )
    command = [sys.executable, "-c", without_ros, "stop", "--namespace", namespace]
    said = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert said.stdout == "stopped: asked for on safety/stop\n"
    robot.client.wait_for_gate("stopped")


def test_nothing_starts_beside_a_robot_that_runs(start):
    robot = start()
    namespace = robot.system.plan.namespace
    descriptions = robot.client.collect(String, topics.DESCRIPTION)
    for plant, rival in (("mujoco", "a simulator"), ("external", "a gate")):
        result = gems_command("up", "--plant", plant, "--namespace", namespace)
        assert result.returncode == 2
        (line,) = result.stderr.splitlines()
        assert line.startswith(f"gems: {rival} is already running in namespace {namespace}")
    bare = subprocess.run(robot.system.commands["simulator"], capture_output=True, timeout=120)
    assert (bare.returncode, b"a simulator is already running" in bare.stderr) == (2, True)
    robot.log.run(0.2)
    assert robot.client.gate_state == "running"
    assert not descriptions


def test_no_simulation_starts_beside_a_controller_manager():
    namespace = f"/n{uuid.uuid4().hex}"
    bare = node_command("gems_control.nodes.simulator.node", namespace, {})
    with Client(namespace) as client:
        manager = Node("controller_manager", namespace=namespace, context=client.node.context)
        results = [
            gems_command("up", "--namespace", namespace),
            subprocess.run(bare, capture_output=True, text=True, timeout=120),
        ]
        manager.destroy_node()
    for result in results:
        assert result.returncode == 2
        assert "a controller manager is already running" in result.stderr


def test_no_simulation_starts_beside_a_robot_that_has_long_published_its_states():
    namespace = f"/n{uuid.uuid4().hex}"
    with Client(namespace) as client, ThreadPoolExecutor(1) as beside:
        states = client.node.create_publisher(JointState, topics.STATES, topics.OFFERED)
        client.on_turn.append(lambda: states.publish(JointState()))
        # A newcomer misses the reply to its announcement about every other time.
        for _ in range(3):
            attempt = beside.submit(gems_command, "up", "--namespace", namespace)
            client.wait("gems up to end", attempt.done, FIRST_START)
            assert "a robot that publishes joint_states is already" in attempt.result().stderr


def test_a_simulator_that_waits_for_its_description_still_gives_way_to_a_controller_manager():
    namespace = f"/n{uuid.uuid4().hex}"
    bare = node_command("gems_control.nodes.simulator.node", namespace, {})
    with Client(namespace, FIRST_START) as client, subprocess.Popen(bare) as simulator:
        try:
            description = client.node.resolve_topic_name(topics.DESCRIPTION)
            client.wait("it to wait", lambda: client.node.count_subscribers(description))
            manager = Node("controller_manager", namespace=namespace, context=client.node.context)
            assert simulator.wait(120) == 2
            manager.destroy_node()
        finally:
            simulator.kill()


def test_a_simulator_ends_for_good_when_a_controller_manager_joins_it(start):
    robot = start()
    node = robot.client.node
    manager = Node("controller_manager", namespace=node.get_namespace(), context=node.context)
    assert robot.system.process("simulator").wait(60) == 2
    manager.destroy_node()
    assert not robot.system.restart_dead_nodes(print)


@pytest.mark.parametrize(("network", "expected"), [(False, "LOCALHOST"), (True, "SUBNET")])
def test_the_range_that_ros_exports_reaches_a_simulation_only_on_request(network, expected):
    system = System(Setup(network=network), None, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"})
    assert ("--network" in system.commands["simulator"]) == network
    check = f"import os; exit(os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] != {expected!r})"
    system.commands = {"probe": [sys.executable, "-c", check]}
    with system:
        assert system.process("probe").wait(60) == 0


def test_up_attaches_with_the_description_of_the_robot_that_runs(write):
    robot = write('joints: ["panda_joint*"]\nplant: {controller: arm_effort}')
    namespace = f"n{uuid.uuid4().hex}"
    command = [sys.executable, "-m", "gems_control.cli.main", "up", "--plant", "external"]
    command += ["--robot", robot, "--namespace", namespace]
    with Client(namespace, FIRST_START) as client, subprocess.Popen(command) as up:
        try:
            vendor = client.node.create_publisher(String, topics.DESCRIPTION, topics.LATCHED)
            vendor.publish(String(data=public_urdf("panda.urdf").read_text()))
            ours = Inbox(client.node, String, "gems/robot_description", topics.LATCHED)
            adapted = parse_urdf(client.wait("the description", ours.take_decoded).data)
            assert client.node.count_publishers(vendor.topic_name) == 1
        finally:
            up.terminate()
    assert (len(adapted.actuated), adapted.plant.controller) == (7, "arm_effort")


def test_a_parameter_file_for_another_node_is_refused(write):
    path = write("/safty:\n  ros__parameters:\n    tripwire.collision_force: 10.0\n")
    command = [*node_command("gems_control.nodes.safety.node", "/", {}), "--params-file", path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (
        2,
        f"safety: {path}: it has parameters for /safty, but none for /safety\n",
    )


def test_a_parameter_file_overrides_a_limit_and_a_bad_processor_only_warns(write, start):
    values = "{tripwire: {collision_force: 21}, node: {witness: as_in_stored_dumps}}"
    path = write(f"/**/safety:\n  ros__parameters: {values}\n")
    robot = start(
        cpus="4096",
        adjust=lambda system: system.commands["safety"].extend(["--params-file", str(path)]),
    )
    assert robot.client.parameters("safety", ["tripwire.collision_force"]) == {
        "tripwire.collision_force": 21
    }
    output = Path(robot.system.output.name).read_text()
    assert "cannot keep to processors 4096" in output
    assert "node.witness has no effect; use node.restart_marker" in output


@pytest.mark.skipif(
    len(os.sched_getaffinity(0)) < 2 or not is_permitted(1),
    reason="needs two processors and real-time priority",
)
@pytest.mark.parametrize("priority", [0, 1])
def test_with_priority_vmc_and_the_gate_never_share_a_processor(start, priority):
    system = start(priority=priority, speed=0.2).system
    vmc, gate = (os.sched_getaffinity(system.process(node).pid) for node in ("vmc", "safety"))
    assert vmc.isdisjoint(gate) if priority else vmc == gate == os.sched_getaffinity(0)


def test_two_robots_run_side_by_side_and_one_is_the_example_arm(start):
    examples = ROOT / "examples/panda"
    arm = start(
        urdf=str(public_urdf("panda.urdf")),
        mechanism=str(examples / "mechanism.yaml"),
        safety=str(examples / "safety.yaml"),
    )
    humanoid = start()
    humanoid.client.push("l_hand", [0, 0, -80])
    assert "tripwire" in humanoid.client.wait_for_gate("stopped")
    arm.log.run(3)
    assert arm.client.gate_state == "running"
    assert arm.robot.frame_position(arm.log.q, "panda_hand_tcp") == pytest.approx(
        [0.45, 0.15, 0.45], abs=0.005
    )


def test_the_simulator_holds_until_a_command_and_then_repeats_it(gems):
    def simulator_only(system):
        del system.commands["vmc"], system.commands["safety"]

    with private_session(Setup(), simulator_only) as (_, client):
        log = JointLog(client, gems.joint_names)
        assert client.parameters("effort_controller", ["joints"])["joints"] == gems.joint_names
        log.run(0.5)
        assert log.q == pytest.approx(gems.ready_pose, abs=1e-4)
        torque = gems.gravity_torque(gems.ready_pose).round(1)

        def applied():
            client.publish("effort_controller/commands", Float64MultiArray(data=torque.tolist()))
            return (log.states[-1][2] == torque).all()

        client.wait("the command", applied)
        for dropped in ([float("nan")] * 31, [1.0]):
            client.publish("effort_controller/commands", Float64MultiArray(data=dropped))
            log.run(0.3)
        assert (log.states[-1][2] == torque).all()


@pytest.mark.story
def test_the_demo_tells_its_story(tmp_path):
    result = gems_command("demo", "--plot", tmp_path / "plot.png")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "tripwire" in result.stdout
    assert (tmp_path / "plot.png").stat().st_size > 10_000


def test_a_client_uses_no_shared_memory_and_leaves_the_environment_as_it_was():
    script = """
import os, pathlib
from gems_control.nodes.client.client import Client
before = dict(os.environ)
with Client():
    assert "/dev/shm/fast" not in pathlib.Path("/proc/self/maps").read_text()
assert os.environ == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_loops_nodes_use_no_shared_memory_and_listen_on_loopback_only(start):
    # Fast DDS can block every publisher for 333 ms while it checks a newcomer's shared-memory port.
    robot = start()
    for name in ("vmc", "safety", "simulator"):
        process = Path(f"/proc/{robot.system.process(name).pid}")
        assert "/dev/shm/fast" not in (process / "maps").read_text()
        sockets = {str(link.readlink()) for link in (process / "fd").iterdir()}
        rows = [line.split() for line in (process / "net/udp").read_text().splitlines()[1:]]
        assert {row[1].partition(":")[0] for row in rows if f"socket:[{row[9]}]" in sockets} == {
            "0100007F"
        }


@pytest.mark.story
def test_the_walking_demo_tells_its_story(tmp_path):
    result = gems_command("demo", "walk", "--plot", tmp_path / "plot.png")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.story
def test_the_standing_demo_tells_its_story(tmp_path):
    result = gems_command("demo", "stand", "--plot", tmp_path / "plot.png")
    assert result.returncode == 0, result.stdout + result.stderr


def test_standing_the_estimate_is_published_and_goals_keep_their_frames(start):
    robot = start(mount="floor")
    estimate, truth = (
        robot.client.collect(Odometry, topic) for topic in ("odometry", "simulator/odometry")
    )
    robot.client.send_goal("centre", [0.0, 0.04, 0.9], "odom")
    robot.client.send_goal("l_hand", [0.4, 0.25, 0.25])
    robot.client.wait("the estimate", lambda: estimate)
    robot.log.run(2.5)
    places = [
        [getattr(states[-1].pose.pose.position, axis) for axis in "xyz"]
        for states in (estimate, truth)
    ]
    assert places[0] == pytest.approx(places[1], abs=0.005)
    assert places[1][1] == pytest.approx(0.045, abs=0.015)
    assert robot.hand() == pytest.approx([0.4, 0.25, 0.25], abs=0.005)
