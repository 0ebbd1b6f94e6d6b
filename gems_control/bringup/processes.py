"""Running a plan's nodes as child processes, without ROS's launch system."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from gems_control.bringup.planning import MODULES, Setup, plan
from gems_control.bringup.process_list import BAD_INPUT as BAD_INPUT
from gems_control.bringup.process_list import Process
from gems_control.bringup.transport import keep_discovery_local, without_shared_memory
from gems_description.errors import GemsError
from gems_description.signals import HELD

_PR_SET_PDEATHSIG = 1
_RESTART_DELAY = 0.5  # s
_MOST_RESTARTS = 5  # in a row, each within `_SETTLED` of the last
_SETTLED = 30.0  # s
_CAN_BE_HELD = ("description", "simulator", "vmc", "safety", "grippers")
_GRACE = 4.0  # s from SIGTERM to SIGKILL


def die_with_parent(hard: bool = False) -> Callable[[], None]:
    """A ``preexec_fn`` that ends the child even if its parent is killed outright."""
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL if hard else signal.SIGTERM))


def node_command(module: str, namespace: str, parameters: Mapping[str, Any]) -> list[str]:
    command = [sys.executable, "-m", module, "--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        if value != "":
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return command


def _command(node: Process, namespace: str) -> list[str]:
    command = node_command(MODULES[node.executable], namespace, node.parameters)
    for old, new in node.remappings:
        command += ["-r", f"{old}:={new}"]
    start = command.index("--ros-args")
    return [*command[:start], *node.arguments, *command[start:]]


@dataclass
class _Child:
    command: list[str]
    process: "subprocess.Popen[bytes] | None" = None
    started: float = 0.0
    restart_at: float | None = None
    restarts: int = 0


class System:
    """The nodes of a setup, one process each. Use it in a ``with``: none outlives it.

    `commands` maps each node to its command line, and may be changed before entering. For
    `running_description`, see `plan`.
    """

    def __init__(
        self,
        setup: Setup,
        output: IO[Any] | None = None,
        environment: Mapping[str, str] | None = None,
        running_description: str = "",
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="gems-")
        try:
            self.plan = plan(setup, Path(self._folder.name), running_description)
        except GemsError:
            self._folder.cleanup()
            raise
        self.commands = {
            node.executable: _command(node, self.plan.namespace) for node in self.plan.nodes
        }
        if setup.view_port:
            address = ["--namespace", self.plan.namespace, "--port", str(setup.view_port)]
            self.commands["viewer"] = [
                sys.executable,
                "-m",
                "gems_control.cli.main",
                "view",
                *address,
                "--timeout",
                "300",
            ]
        self.output = output
        self._children: dict[str, _Child] = {}
        # A second thread for matrices this small only takes a processor from the loop.
        self._environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, **(environment or {})}
        if self.plan.simulated and not setup.network:
            keep_discovery_local(self._environment)

    def hasten(self, middleware: str, checked: bool) -> None:
        """Before entering: spare the nodes two waits of up to 3 s each.

        Args:
            middleware: The identifier of the one in use. With Fast DDS, all nodes get the profile
                under which they meet at once.
            checked: Whether the namespace is known to be free, so the simulator need not listen.
        """
        if "fastrtps" in middleware:
            self._environment.update(without_shared_memory(self._environment))
        if checked and "simulator" in self.commands:
            self.commands["simulator"] += ["-p", "node.checked:=true"]

    def __enter__(self) -> "System":
        for name in self.commands:
            if name not in self._children:
                self.start(name)
            elif held := self.process(name).stdin:
                held.close()
        return self

    def start_held(self) -> None:
        """Before entering: let the nodes do their imports, but not touch ROS. `close` ends them."""
        for name in (name for name in self.commands if name in _CAN_BE_HELD):
            self.start(name, held=True)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # The gate first: it needs the plant to bring the robot to rest.
        others = [name for name in self._children if name != "safety"]
        self.end(*(self._children.keys() - others))
        self.end(*others)
        self._folder.cleanup()

    def start(self, name: str, held: bool = False) -> None:
        child = self._children.setdefault(name, _Child(self.commands[name]))
        child.started = time.monotonic()
        child.restart_at = None
        # Its own session keeps a terminal's Ctrl-C from ending all nodes at once.
        child.process = subprocess.Popen(
            child.command,
            stdin=subprocess.PIPE if held else subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            env=self._environment | {HELD: "1" * held},
            start_new_session=True,
            preexec_fn=die_with_parent(),
        )

    def process(self, name: str) -> "subprocess.Popen[bytes]":
        process = self._children[name].process
        assert process
        return process

    def end(self, *names: str) -> None:
        processes = [self.process(name) for name in names]
        for process in processes:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + _GRACE
        for process in processes:
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def check(self) -> None:
        """Raise if a node has ended."""
        for name in self._children:
            if (code := self.process(name).poll()) is not None:
                raise GemsError(f"the {name} node ended with exit code {code}")

    def restart_dead_nodes(self, say: Callable[[str], None]) -> bool:
        """Restart nodes that have died. Returns False if one could not start at all."""
        now = time.monotonic()
        for name, child in self._children.items():
            code = self.process(name).poll()
            if code == BAD_INPUT and child.restarts == 0 and name != "viewer":
                return False
            if code is not None and child.restart_at is None:
                child.restarts = child.restarts + 1 if now - child.started < _SETTLED else 1
                again = child.restarts <= _MOST_RESTARTS
                # The others stay up in any case: they are what holds the robot.
                child.restart_at = now + _RESTART_DELAY if again else float("inf")
                outcome = "restarting it as at launch" if again else "giving up on it"
                say(f"{name} ended with exit code {code}; {outcome}")
            elif child.restart_at is not None and now >= child.restart_at:
                self.start(name)
        return True
