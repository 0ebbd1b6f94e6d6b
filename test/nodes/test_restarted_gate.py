"""What a gate that was killed must not forget."""

from diagnostic_msgs.msg import DiagnosticArray
from support import ROOT

from gems_control.bringup import Setup
from gems_control.nodes import topics
from gems_control.nodes.client.session import FIRST_START, private_session

ROBOT = f"""urdf: {ROOT / "test/cases/arm.urdf"}
drives: {{"*": {{reflected_inertia: 0.06}}, joint2: {{continuous_torque: 5}}}}
"""
SAFETY = """points: {tool: {frame: link4}}
modes: {gentle: {points: {tool: {collision_force: 20 N}}}}
heating: {time_constant: 1 s}
"""


def as_on_hardware(system):
    command = system.commands["safety"]
    command[command.index("node.auto_start:=true")] = "node.auto_start:=false"
    for index in [i for i, word in enumerate(command) if word.startswith("node.heat_folder")]:
        del command[index - 1 : index + 1]


def heat_of(reports):
    statuses = (status for report in reports for status in report.status)
    return [float(v.value) for status in statuses for v in status.values if v.key == "heat"]


def test_heat_outlasts_a_kill_and_a_whole_run_and_changed_limits_a_kill(
    write, tmp_path, monkeypatch
):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    files = {"robot": str(write(ROBOT, "arm.yaml")), "safety": str(write(SAFETY, "limits.yaml"))}
    setup = Setup(**files, namespace="heated", lockstep=True)
    changes = {"mode": "gentle", "joints.speed": 0.25, "heating.time_constant": 600.0}
    with private_session(setup, as_on_hardware) as (system, client):
        client.wait_for_gate("waiting", timeout=FIRST_START)
        client.wait(
            "the heat", lambda: "heating" in client.call_trigger("safety/reset").message, 120
        )
        client.trigger("safety/stop")
        client.set("safety", changes)
        reports = client.collect(DiagnosticArray, topics.DIAGNOSTICS)
        client.wait("two reports", lambda: len(heat_of(reports)) > 1)
        client.on_turn[0] = lambda: system.restart_dead_nodes(print)
        system.process("safety").kill()
        client.wait("a restart", lambda: "restarted" in client.gate_state, FIRST_START)
        client.wait("the heat", lambda: "heating" in client.call_trigger("safety/reset").message)
        assert client.parameters("safety", list(changes)) == changes

    write(SAFETY.replace("1 s", "600 s"), "limits.yaml")
    with private_session(setup, as_on_hardware) as (_, client):
        client.wait_for_gate("waiting", timeout=FIRST_START)
        client.wait("the heat", lambda: "heating" in client.call_trigger("safety/reset").message)
        assert client.parameters("safety", ["mode"]) == {"mode": "default"}
