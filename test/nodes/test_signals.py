"""A signal at any moment of a start ends the process quietly."""

import subprocess
import sys
import uuid

import pytest
from std_msgs.msg import String
from support import ROOT

from gems_control.bringup import MODULES
from gems_control.bringup.processes import node_command
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client

# Runs a module as `python -m` does. When a chosen function is first called, a signal arrives in a
# destructor, where Python prints any exception and carries on.
SIGNALLED = """
import os, runpy, signal, sys
name, moment, module = sys.argv[1:4]
del sys.argv[1:4]

class Doomed:
    def __del__(self):
        os.write(1, b"signalled")
        signal.raise_signal(getattr(signal, name))

def trace(frame, *_):
    if f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}" == moment:
        sys.settrace(None)
        Doomed()

sys.settrace(trace)
runpy.run_module(module, run_name="__main__", alter_sys=True)
"""
IMPORTING = "rclpy:<module>"
JOINING = "rclpy.node:__init__"
WAITING = "gems_control.nodes.common.loop:wait_for"
LOADING_KERNELS = "llvmlite.binding.ffi:__del__"
ABOUT_TO_LOOP = "gems_control.nodes.common.loop:_claim_processor"


def signalled(name, moment, module, *arguments):
    command = [sys.executable, "-c", SIGNALLED, name, moment, module, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "signalled" in result.stdout
    assert "Traceback" not in result.stderr
    assert "KeyboardInterrupt" not in result.stderr
    return result.returncode


@pytest.fixture(scope="module")
def namespace():
    """One in which a small robot's description is published."""
    with Client(f"/n{uuid.uuid4().hex}") as client:
        publisher = client.node.create_publisher(String, topics.DESCRIPTION, topics.LATCHED)
        publisher.publish(String(data=(ROOT / "examples/slider.urdf").read_text()))
        yield client.node.get_namespace()


@pytest.mark.parametrize(
    ("node", "name", "moment"),
    [
        *((node, "SIGINT", IMPORTING) for node in MODULES),
        ("description", "SIGINT", JOINING),
        ("handover", "SIGTERM", JOINING),
        ("simulator", "SIGINT", WAITING),
        ("vmc", "SIGINT", LOADING_KERNELS),
        ("safety", "SIGTERM", LOADING_KERNELS),
        ("vmc", "SIGINT", ABOUT_TO_LOOP),
    ],
)
def test_a_signal_ends_a_starting_node_quietly(namespace, node, name, moment):
    parameters = {
        "vmc": {"mechanism": "weightless"},
        "safety": {"safety": str(ROOT / "config/any_robot_safety.yaml")},
        "simulator": {"node.checked": True},
    }
    command = node_command(MODULES[node], namespace, parameters.get(node, {}))
    assert signalled(name, moment, *command[2:]) == 0


def test_a_command_that_swallowed_its_interrupt_still_ends():
    command = ["gems_control.cli.main", "view", "--namespace", f"n{uuid.uuid4().hex}"]
    assert signalled("SIGTERM", JOINING, *command, "--timeout", "60") == 0


# As on a busy host, the main thread is held up just after it has started another one.
SLOW_RETRY = """
import signal, threading, time
from gems_description.signals import Interrupts

start = threading.Thread.start
threading.Thread.start = lambda thread: (start(thread), time.sleep(0.2))

class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

Interrupts().install()
try:
    Doomed()
    time.sleep(20)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_a_swallowed_interrupt_comes_again_however_slowly_the_process_runs():
    result = subprocess.run([sys.executable, "-c", SLOW_RETRY], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("interrupted\n", "")
