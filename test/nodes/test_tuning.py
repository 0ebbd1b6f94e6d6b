"""One running robot, tuned through its parameters and goal topics."""

import json
import math
import os

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from support import ROOT, gems_command
from visualization_msgs.msg import MarkerArray

from gems_control import Controller, InputError, connect
from gems_control.identification.record import Record
from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.serialization.cdr import read_command
from gems_description.files.document import nest

STIFFNESS = "components.l_pull.stiffness"


def get(robot, name, node="vmc"):
    return robot.client.parameters(node, [name])[name]


@pytest.fixture
def load(shared, tmp_path):
    """Write values as `ros2 param dump` does, and send them by the call of `ros2 param load`."""

    def load(node, values):
        path = tmp_path / "dump.yaml"
        path.write_text(yaml.dump({f"/{node}": {"ros__parameters": nest(values)}}))
        client = AsyncParameterClient(shared.client.node, node)
        shared.client.wait("the services", client.services_are_ready)
        future = client.load_parameter_file(str(path))
        shared.client.wait("the answer", future.done)
        assert len(future.result().results) == len(values)
        return [result.reason for result in future.result().results if not result.successful]

    return load


@pytest.mark.parametrize(
    ("typed", "si"),
    [
        (500, 500),
        ("5e2", 500),
        ("0.6 N/mm", 600),
        ([1, 2, 3], [1, 2, 3]),
        ("[1 kN/m, 2.5, 3]", [1000, 2.5, 3]),
        (2500.0, 2500),
    ],
)
def test_a_value_reads_back_as_si(shared, typed, si):
    shared.client.set("vmc", {STIFFNESS: typed})
    value = get(shared, STIFFNESS)
    assert value == pytest.approx(si)
    assert np.asarray(value).dtype == float


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        (STIFFNESS, math.nan, "not a finite number"),
        (STIFFNESS, -1.0, "negative"),
        (STIFFNESS, "5 kg", "does not convert to N/m"),
        (STIFFNESS, [1.0, 2.0], "wrong length"),
        (STIFFNESS, True, "expected a number"),
        (STIFFNESS, None, "got nothing"),
        (STIFFNESS, 1e6, "unstable .* the bound is at most"),
        ("coordinates.l_hand.frame", "head", "cannot change live"),
        ("mechanism", "nowhere.yaml", "no such mechanism file"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason_and_the_old_one_stays(shared, name, value, reason):
    before = get(shared, name)
    with pytest.raises(InputError, match=reason):
        shared.client.set("vmc", {name: value})
    assert get(shared, name) == before


def test_each_gain_is_declared_with_description_unit_and_range(shared):
    descriptor = shared.client.descriptors("vmc", [STIFFNESS])[STIFFNESS]
    assert descriptor.description == "Stiffness k at zero [N/m]"
    assert descriptor.floating_point_range[0].from_value == 0


@pytest.mark.parametrize("node", ["vmc", "safety", "simulator"])
def test_every_range_arrives_as_it_was_declared(shared, node):
    values = shared.client.parameters(node)
    for name, descriptor in shared.client.descriptors(node, list(values)).items():
        for bounds in descriptor.floating_point_range:
            assert bounds.from_value < bounds.to_value
            if isinstance(values[name], float):
                assert bounds.from_value <= values[name] <= bounds.to_value
            assert name != "joints.speed" or (bounds.from_value, bounds.to_value) == (0, 1)


def test_a_goal_in_a_links_frame_is_reached_and_reads_back_in_the_roots(shared):
    torso = shared.robot.frame_pose(shared.log.q, "torso")
    goal = (torso @ [0.35, 0.3, -0.05, 1])[:3]
    shared.client.send_goal("l_hand", [0.35, 0.3, -0.05], "torso")
    shared.client.wait("the parameter", lambda: get(shared, "coordinates.l_hand.goal") != "start")
    shared.log.run(2)
    assert shared.hand() == pytest.approx(goal, abs=0.005)
    assert get(shared, "coordinates.l_hand.goal") == pytest.approx(goal, abs=0.002)


def test_bad_goals_are_ignored_and_a_joint_goal_may_name_one_joint(shared):
    before = get(shared, "coordinates.r_hand.goal")
    shared.client.send_goal("r_hand", [0.3, -0.3, 0.3], "nowhere")
    shared.client.send_goal("r_hand", [math.nan, 0, 0])
    shared.client.publish(topics.GOALS + "posture", JointState(name=["neck_yaw"], position=[0.5]))
    shared.client.wait("the parameter", lambda: get(shared, "coordinates.posture.goal") != "start")
    shared.log.run(1.5)
    assert shared.log.q[shared.robot.joint_index("neck_yaw")] == pytest.approx(0.5, abs=0.02)
    assert get(shared, "coordinates.r_hand.goal") == before


def test_markers_diagnostics_energy_and_ground_truth_are_published(shared):
    client = shared.client
    markers, diagnostics = (
        client.collect(MarkerArray, topics.MARKERS),
        client.collect(DiagnosticArray, topics.DIAGNOSTICS),
    )
    energy, odometry = (
        client.collect(Float64MultiArray, topics.ENERGY),
        client.collect(Odometry, topics.ODOMETRY),
    )
    client.wait(
        "markers",
        lambda: (
            {"vmc/springs", "vmc/goals", "safety/state"}
            <= {m.ns for a in markers for m in a.markers}
        ),
    )
    line = next(m for a in markers for m in a.markers if m.ns == "vmc/springs")
    assert [line.points[0].x, line.points[0].y, line.points[0].z] == pytest.approx(
        shared.hand(), abs=0.005
    )

    def figures():
        return {
            s.name: {pair.key: float(pair.value) for pair in s.values}
            for a in diagnostics
            for s in a.status
        }

    client.wait(
        "diagnostics",
        lambda: {"vmc: loop", "safety: loop"} <= figures().keys() and energy and odometry,
    )
    assert {"rate [Hz]", "max latency [ms]", "overruns"} <= figures()["vmc: loop"].keys()
    assert all(
        0.5 < figures()[f"safety: {check}"]["margin"] <= 1
        for check in ("tripwire", "contact", "droop", "heating")
    )
    books = dict(zip(energy[-1].layout.dim[0].label.split(), energy[-1].data, strict=True))
    assert books["source"] - books["dissipated"] - books["port"] == pytest.approx(
        books["stored"], abs=0.02
    )
    assert odometry[-1].pose.pose.position.z == pytest.approx(1.216)
    del client.on_turn[-4:]


def test_limits_tighten_while_running_but_loosen_only_when_stopped(shared):
    client = shared.client
    client.set("safety", {"tripwire.collision_force": "0.025 kN"})
    assert get(shared, "tripwire.collision_force", "safety") == 25
    with pytest.raises(InputError, match="cannot be loosened while running"):
        client.set("safety", {"tripwire.collision_force": 30})
    assert get(shared, "tripwire.collision_force", "safety") == 25
    for path, crippling in (("joints.torque", 0.02), ("joints.torque_rate", 1)):
        with pytest.raises(InputError, match=f"{path}: "):
            client.set("safety", {path: crippling})
    assert client.trigger("safety/stop").startswith("stopped")
    client.set("safety", {"tripwire.collision_force": 30})
    assert client.trigger("safety/reset") == "running"


def test_a_stop_acts_within_five_milliseconds_under_a_flood_of_changes(shared):
    client = shared.client
    client.wait_for_gate("running")
    commands = Inbox(client.node, Float64MultiArray, topics.COMMANDS, QoSProfile(depth=20_000))
    setter = client.node.create_client(SetParameters, "safety/set_parameters")
    stopper = client.node.create_client(Trigger, "safety/stop")
    client.wait("both services", lambda: setter.service_is_ready() and stopper.service_is_ready())
    client.wait("commands", commands.take)
    tighter = (Parameter("tripwire.contact_force", value=14.0 - n / 10) for n in range(8))
    changes = [
        setter.call_async(SetParameters.Request(parameters=[p.to_parameter_msg()])) for p in tighter
    ]
    client.wait("the first change", changes[0].done)
    stopped = stopper.call_async(Trigger.Request())
    labels = [read_command(data)[1:] for data, _ in iter(commands.take, None)]
    asked_at = max((state for state, _ in labels), default=0)
    client.wait("the stop", stopped.done)
    assert not changes[-1].done()
    client.wait("the changes", changes[-1].done)
    labels += [read_command(data)[1:] for data, _ in iter(commands.take, None)]
    held_from = min(state for state, request in labels if not request)
    print(f">> held {(held_from - asked_at) / 1e6:g} ms after the stop was sent")
    assert held_from - asked_at <= 5e6
    client.node.destroy_subscription(commands.subscription)
    client.set("safety", {"tripwire.contact_force": 15})
    client.wait("a reset", client.try_reset)


def test_after_a_reset_a_goal_from_before_the_stop_is_not_pursued(shared):
    client = shared.client
    client.wait_for_gate("running")
    client.set("vmc", {"coordinates.r_hand.goal_speed": 0.02})
    start = shared.hand("r_hand")
    client.send_goal("r_hand", [0.4, -0.3, 0.5])
    client.wait("motion", lambda: np.linalg.norm(shared.hand("r_hand") - start) > 0.01)
    client.trigger("safety/stop")
    client.wait(
        "the goal to be cancelled", lambda: get(shared, "coordinates.r_hand.goal") == "start"
    )
    shared.log.run(0.3)
    stopped = shared.hand("r_hand")
    client.trigger("safety/reset")
    shared.log.run(1.5)
    assert shared.hand("r_hand") == pytest.approx(stopped, abs=0.005)


def test_the_param_command_sets_gets_lists_and_dumps(shared, tmp_path):
    where = ("--namespace", shared.system.plan.namespace, "--timeout", 60)
    assert (
        gems_command("param", "set", "/vmc", STIFFNESS, "2 N/mm", *where).stdout
        == f"{STIFFNESS}: 2000.0\n"
    )
    assert gems_command("param", "get", STIFFNESS, *where).stdout == "2000.0\n"
    assert (
        "droop.floor: 40.0  # Bus voltage" in gems_command("param", "list", "safety", *where).stdout
    )
    refused = gems_command("param", "set", "components.l_pul.stiffness", "1", *where)
    assert (refused.returncode, f"did you mean '{STIFFNESS}'" in refused.stderr) == (2, True)
    gems_command("param", "dump", "--goals", "-o", tmp_path / "dump.yaml", *where)
    loaded = Controller.from_file(shared.robot, tmp_path / "dump.yaml").parameters()
    assert loaded == shared.client.parameters("vmc", list(loaded))
    assert loaded[STIFFNESS] == 2000


def test_another_mechanism_takes_over_without_a_stop(shared):
    client = shared.client
    client.gate_states[:] = [client.wait_for_gate("running")]
    client.set("vmc", {"mechanism": str(ROOT / "config/mechanisms/impedance.yaml")})
    names = client.parameters("vmc")
    assert "components.aim.stiffness" in names
    assert STIFFNESS not in names
    client.set("vmc", {"coordinates.l_hand.goal": [0.38, 0.3, 0.2]})
    shared.log.run(2)
    assert shared.hand() == pytest.approx([0.38, 0.3, 0.2], abs=0.015)
    assert client.trigger("vmc/reload").endswith("impedance.yaml")
    assert get(shared, "coordinates.l_hand.goal") == "start"
    assert not any(state.startswith("stopped") for state in client.gate_states)


def test_a_dump_of_another_mechanism_brings_its_tuning_back(shared, load):
    client = shared.client
    client.set("vmc", {"mechanism": "reach"})
    client.set("vmc", {STIFFNESS: 700, "coordinates.r_hand.reference": "torso"})
    client.set("vmc", {"components.l_calm.damping": [1e-05, 50.0, 50.0]})
    dump = client.parameters("vmc")
    client.set("vmc", {"mechanism": "impedance"})
    other = client.parameters("vmc")
    assert "no such mechanism" in load("vmc", dump | {"mechanism": "gone.yaml"})[0]
    assert client.parameters("vmc") == other
    assert load("vmc", dump) == []
    assert client.parameters("vmc") == dump
    assert json.loads(client.trigger(topics.AS_LOADED))[STIFFNESS] == 2500

    client.set("vmc", {"mechanism": "impedance"})
    stale = {
        "components.l_pul.stiffness": 1.0,
        "components.r_pull.stiffness": -1.0,
        "node.cpus": "7",
    }
    misspelt, negative, fixed = load("vmc", dump | stale)
    assert f"did you mean '{STIFFNESS}'" in misspelt
    assert "negative" in negative
    assert fixed == "node.cpus is fixed at start"
    assert client.parameters("vmc") == dump


def test_a_dump_of_the_gate_is_one_change_whatever_the_order_of_its_names(shared, load):
    client = shared.client
    before = client.parameters("safety")
    client.trigger("safety/stop")
    # By the alphabet, the floor would first rise above the voltage.
    higher = {"droop.floor": 50.0, "droop.voltage": 60.0, "droop.ceiling": 70.0}
    dump = before | higher | {"points.l_hand.offset": [1e-05, 0.0, -0.06]}
    assert load("safety", dump) == []
    assert client.parameters("safety") == dump
    (misspelt,) = load("safety", before | {"joints.sped": 0.1})
    assert "did you mean 'joints.speed'" in misspelt
    assert client.parameters("safety") == before


def test_a_stored_dump_may_name_a_parameter_that_is_gone(shared, load):
    before = shared.client.parameters("safety")
    assert "node.witness" not in before
    assert load("safety", before | {"node.witness": "/tmp/gems/gate-started"}) == []
    assert shared.client.parameters("safety") == before


def test_a_plugin_from_a_place_that_was_not_named_at_start_is_not_run(shared, write, tmp_path):
    write(f"open({str(tmp_path / 'ran')!r}, 'w').close()", "plugin.py")
    path = write("plugins: [plugin.py]\ncomponents: {weight: {type: GravityCompensation}}")
    with pytest.raises(InputError, match="is not in a place that was named at start"):
        shared.client.set("vmc", {"mechanism": str(path)})
    assert not (tmp_path / "ran").exists()


def test_a_tap_pairs_each_state_with_the_gates_command(shared):
    domain = int(os.environ["ROS_DOMAIN_ID"])
    session = connect(shared.system.plan.namespace, timeout=60, domain=domain)
    with session, session.backend.tap() as tap:
        session.wait_until(lambda: tap.margins and len(tap.states) > 200, 60)
    record = Record(shared.robot, tap)
    assert abs(record.effort).max() > 1
    assert record.asked().mean(axis=0) == pytest.approx(record.effort.mean(axis=0), abs=0.1)
