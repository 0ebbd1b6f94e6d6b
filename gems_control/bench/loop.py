"""From a state leaving the simulator to the command that answers it arriving there, in real time."""

import contextlib
import functools
import itertools
import math
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64MultiArray

from gems_control.bringup import Setup
from gems_control.bringup.processes import System, die_with_parent, node_command
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.client.session import FIRST_START, private_session
from gems_control.nodes.common.endpoints import Inbox
from gems_control.reporting.scorecard import Scorecard
from gems_control.viewer.address import LOOPBACK
from gems_description.errors import InputError
from gems_description.model import Array

_WARM_UP = 3.0  # s
_STEERING_PERIOD = 0.1  # s
_GROWTH = 2.0  # MB that count as not growing
_MOST_MEMORY = 250.0  # MB for vmc, and for the gate


@dataclass
class _Run:
    latencies: Array
    stops: list[str]
    changes: int
    memory: dict[str, tuple[float, float]] = field(default_factory=dict)

    def within(self, seconds: float) -> float:
        return 100 * float(np.mean(self.latencies <= seconds))

    def percentile(self, share: float) -> float:
        return 1e6 * float(np.percentile(self.latencies, share, method="higher"))


def resident_megabytes(system: System, name: str) -> float:
    status = Path(f"/proc/{system.process(name).pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def _use_relays(system: System, priority: int) -> None:
    for name in ("vmc", "safety"):
        parameters = {"gate": name == "safety", "node.priority": priority}
        command = node_command("gems_control.nodes.relay", system.plan.namespace, parameters)
        system.commands[name] = [*command, "-r", f"__node:={name}"]


def _pass_time(client: Client, seconds: float, walk: float) -> None:
    """Sleep, and keep a robot walking at `walk` m/s if that is not 0."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if walk:
            client.send_velocity(walk)
        time.sleep(min(left, _STEERING_PERIOD) if walk else left)


def _measure(
    system: System, client: Client, seconds: float, changes: float, walk: float = 0.0
) -> _Run:
    batches = client.collect(Float64MultiArray, topics.LATENCY)
    client.wait(
        "answered states",
        lambda: batches and any(map(math.isfinite, batches[-1].data)),
        FIRST_START,
    )
    tuned = {
        n: v
        for n, v in (client.parameters("vmc") if changes else {}).items()
        if n.endswith(".stiffness") and isinstance(v, float)
    }
    if changes and not tuned:
        raise InputError("--changes needs a mechanism with a scalar stiffness")
    settings = itertools.cycle(
        [{name: share * value} for share in (0.9, 1.0) for name, value in tuned.items()]
    )
    for _ in range(2 * len(tuned)):  # The first change of each gain fills a cache.
        client.set("vmc", next(settings))
    _pass_time(client, _WARM_UP, walk)
    client.turn()
    batches.clear()
    before = {name: resident_megabytes(system, name) for name in system.commands}
    started = time.monotonic()
    count = 0
    stops = []
    while time.monotonic() - started < seconds:
        if changes:
            client.set("vmc", next(settings))
            count += 1
        pause = count / changes - (time.monotonic() - started) if changes else 1.0
        _pass_time(client, pause, walk)
        client.turn()
        # While the gate is stopped its states count as unanswered; a stop must not end the run.
        if client.gate_state.startswith("stopped"):
            stops.append(client.gate_state)
            client.wait(
                "a reset",
                lambda: client.try_reset() and not client.gate_state.startswith("stopped"),
            )
    memory = {name: (used, resident_megabytes(system, name)) for name, used in before.items()}
    return _Run(np.concatenate([batch.data for batch in batches]), stops, count, memory)


def _place_of_root(client: Client) -> complex:
    """The true x + iy [m]. It listens only for a moment, as that costs the simulator time."""
    inbox = Inbox(client.node, Odometry, topics.ODOMETRY)
    position = client.wait(topics.ODOMETRY, inbox.take_decoded).pose.pose.position
    client.node.destroy_subscription(inbox.subscription)
    return complex(position.x, position.y)


def _open_the_page(client: Client, port: int) -> None:
    """Take all that the viewer sends, as a browser on another machine would."""
    import viser
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.client import connect

    from gems_control.viewer.server import PANEL_SOCKET

    def attempt() -> Any:
        protocol: Any = f"viser-v{viser.__version__}"
        with contextlib.suppress(OSError):
            return connect(
                f"ws://{LOOPBACK}:{port}", subprotocols=[protocol], max_size=None, proxy=None
            )

    def drain(page: Any) -> None:
        with contextlib.suppress(Exception):
            deque(page, maxlen=0)

    def ask_for_views() -> None:
        address = f"ws://{LOOPBACK}:{port}{PANEL_SOCKET}"
        with contextlib.suppress(ConnectionClosed), connect(address, proxy=None) as panel:
            while True:
                panel.send('"next"')
                panel.recv()

    threading.Thread(target=drain, args=[client.wait("the viewer", attempt)], daemon=True).start()
    markers = client.node.resolve_topic_name(topics.MARKERS)
    client.wait("the viewer to listen", lambda: client.node.count_subscribers(markers))
    threading.Thread(target=ask_for_views, daemon=True).start()


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    with subprocess.Popen(command, preexec_fn=die_with_parent(hard=True)) as process:
        try:
            yield
        finally:
            process.kill()


def _print_latencies(runs: dict[str, _Run]) -> None:
    headings = f"{'states':>8}{'median':>11}{'99 %':>11}{'within 1 ms':>14}{'within 2 ms':>14}"
    print(f"  {'':<16}{headings}")
    for name, result in runs.items():
        times = f"{result.percentile(50):>8.0f} µs{result.percentile(99):>8.0f} µs"
        shares = f"{result.within(0.001):>12.2f} %{result.within(0.002):>12.2f} %"
        print(f"  {name:<16}{len(result.latencies):>8}{times}{shares}")


def judge_memory(card: Scorecard, memory: dict[str, tuple[float, float]]) -> None:
    """Each process has its resident megabytes at the start and at the end."""
    for name, (first, last) in memory.items():
        most = _MOST_MEMORY if name in ("vmc", "safety") else math.inf
        target = f"under {most:g}, level" if most < math.inf else "level"
        holds = last < most and last - first < _GROWTH
        card.check(f"memory of {name}", f"{first:.0f} to {last:.0f} MB", target, holds)


def run(
    setup: Setup, seconds: float, changes: float, walk: float = 0.0, busy: bool = False
) -> bool:
    print(
        f"{seconds:g} s at 1 kHz through vmc and safety, every check on; then up to 60 s through a relay",
        flush=True,
    )
    load = _busy_process if busy else contextlib.nullcontext
    with private_session(setup) as (system, client):
        client.wait_for_gate("running", "limited", timeout=FIRST_START)
        if setup.view_port:
            _open_the_page(client, setup.view_port)
        real_time = os.sched_getscheduler(system.process("safety").pid) == os.SCHED_FIFO
        start = _place_of_root(client) if walk else 0j
        with load():
            ours = _measure(system, client, seconds, changes, walk)
        walked = abs(_place_of_root(client) - start) if walk else 0.0
    as_relays = functools.partial(_use_relays, priority=setup.priority)
    with private_session(replace(setup, view_port=0), as_relays) as (system, client), load():
        relay = _measure(system, client, min(seconds, 60.0), 0.0)
    _print_latencies({"vmc and safety": ours, "bare relay": relay})

    card = Scorecard()
    rate = len(ours.latencies) / seconds
    steady = abs(rate - 1000) < 10 + 1500 / seconds
    card.check("states a second", f"{rate:.0f}", "about 1000", steady)
    deadline = 0.002 if setup.mount == "floor" else 0.001
    undisturbed = not (changes or setup.view_port or busy)
    plain = undisturbed and setup.mount == "gantry"
    target = 99.9 if plain else 99.5 if walk and undisturbed else 99.0
    share = ours.within(deadline)
    what = f"answered within {1e3 * deadline:g} ms"
    card.check(what, f"{share:.2f} %", f"{target:g} or more", share >= target)
    if walk:
        least = 0.8 * walk * seconds
        card.check("walked", f"{walked:.1f} m", f"{least:.1f} or more", walked >= least)
    if plain:
        ratio = ours.percentile(50) / relay.percentile(50)
        card.check("median over the relay's", f"{ratio:.2f} times", "1.25 or less", ratio <= 1.25)
    card.note("real-time priority", str(setup.priority) if real_time else "none")
    card.check("stops", str(len(ours.stops)), "none", not ours.stops)
    for state in dict.fromkeys(ours.stops):
        card.note("", state)
    if changes:
        card.note("parameter changes", str(ours.changes))
    judge_memory(card, ours.memory)
    return card.passed
