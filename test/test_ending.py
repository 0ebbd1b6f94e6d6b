"""The order in which the processes of a launch end, when all get the signal at once."""

import os
import signal
import subprocess
import sys

import pytest

from gems_control.bringup import ending

SCRIPT = """
import signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print(flush=True)
signal.sigwait([signal.SIGINT])
time.sleep(float(sys.argv[1]))
print(time.monotonic())
sys.exit(3)
"""


def start(order, lock, seconds):
    command = [sys.executable, "-I", ending.__file__, order, lock, sys.executable, "-c", SCRIPT]
    process = subprocess.Popen([*command, seconds], stdout=subprocess.PIPE, process_group=0)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("killed", [False, True])
def test_each_plant_gets_a_terminals_signal_only_once_the_gate_has_ended(tmp_path, killed):
    lock = tmp_path / "lock"
    gate = start("first", lock, "0.5")
    plants = [start("last", lock, "0") for _ in range(2)]
    for process in (*plants, gate):
        os.killpg(process.pid, signal.SIGKILL if killed and process is gate else signal.SIGINT)
    gate_ended = float(gate.communicate()[0] or 0)
    for plant in plants:
        assert float(plant.communicate(timeout=ending.PATIENCE - 1)[0]) > gate_ended
        assert plant.returncode == 3
