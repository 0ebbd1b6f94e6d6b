import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from gems_control import Robot
from gems_control.bringup import Setup
from gems_control.nodes.client.client import JointLog
from gems_control.nodes.client.session import FIRST_START, private_session


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.nodes)


class Running:
    """The four nodes with the gate running, in lockstep unless told otherwise."""

    def __init__(self, system, client):
        self.system, self.client = system, client
        client.timeout = 180  # On a busy host, a simulated second may take ten.
        client.wait_for_gate("running", "limited", timeout=FIRST_START)
        self.robot = Robot.from_urdf_text(client.description())
        self.log = JointLog(client, self.robot.joint_names)
        self.log.run(0.3)

    def hand(self, name="l_hand"):
        return self.robot.frame_position(self.log.q, name, (0, 0, -0.06))

    @contextlib.contextmanager
    def script(self, lines):
        """Run lines that have a connected `robot` in a process, and kill that after the block."""
        start = f"import gems_control\nrobot = gems_control.connect({self.system.plan.namespace!r}, timeout=180)"
        with subprocess.Popen([sys.executable, "-c", f"{start}\n{lines}"]) as process:

            def check():
                assert process.poll() is None

            self.client.on_turn.append(check)
            try:
                yield process
            finally:
                self.client.on_turn.remove(check)
                process.kill()

    def expect_deaths(self):
        """From now on, restart nodes that die, as `gems up` does."""
        self.client.on_turn[0] = lambda: self.system.restart_dead_nodes(print)


@contextlib.contextmanager
def running(adjust=None, **setup):
    with private_session(Setup(**{"lockstep": True, "speed": 4} | setup), adjust) as session:
        yield Running(*session)


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        yield lambda **setup: stack.enter_context(running(**setup))


@pytest.fixture(scope="module")
def shared():
    with running() as robot:
        yield robot
