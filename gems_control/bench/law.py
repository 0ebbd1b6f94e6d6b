"""One step of the control law, against `virtualmodelcontrol` on the same mechanism."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gems_control.bench.peer import PeerRobot, library
from gems_control.dynamics import Robot
from gems_control.reporting.scorecard import Scorecard
from gems_control.vmc import Controller
from gems_description.files.document import nest
from gems_description.generate import generate_urdf
from gems_description.model import Array
from gems_description.paths import shipped

_STATES = 500
_ROUNDS = 21


def peer_step(controller: Controller) -> Callable[[Array, Array], Callable[[], Array]]:
    """Given a state, a call that makes the peer's controller step. Packing its input is not timed."""
    peer = library()
    robot = PeerRobot(controller.robot)
    other = peer.VMCController(robot.compile(robot.translate(nest(controller.parameters()))))

    def prepared(q: Array, v: Array) -> Callable[[], Array]:
        signals = peer.Signals(0.0, motor_position=q, motor_velocity=v)
        return lambda: other.step(0.0, signals)["motor_torque"]

    return prepared


def _multiplied(mechanism: dict[str, Any], times: int) -> dict[str, Any]:
    """Copies of every component, each on its own copy of its coordinate."""
    result: dict[str, Any] = {"coordinates": {}, "components": {}}
    for copy in range(times):
        for section, entries in result.items():
            for name, entry in mechanism[section].items():
                renamed = (
                    {"coordinate": f"{entry['coordinate']}_{copy}"} if "coordinate" in entry else {}
                )
                entries[f"{name}_{copy}"] = entry | renamed
    return result


def run() -> bool:
    robot = Robot.from_urdf_text(generate_urdf())
    ours = Controller.from_file(robot, shipped("config/mechanisms/whole_body.yaml"))
    tenfold = Controller.from_dict(robot, _multiplied(nest(ours.parameters()), 10))
    states = [
        (q, v) for q, v in np.random.default_rng(0).uniform(-0.6, 0.6, (_STATES, 2, robot.nv))
    ]
    prepared = peer_step(ours)
    calls: list[list[Callable[[], Array]]] = [
        [partial(law.step, q, v, 0.001) for q, v in states] for law in (ours, tenfold)
    ]
    calls.append([prepared(q, v) for q, v in states])
    difference = max(abs(a() - b()).max() for a, b in zip(calls[0], calls[2], strict=True))
    times = np.zeros((_ROUNDS, 3))
    for row in times:  # Interleaved, so that all three meet the same machine.
        for column, steps in enumerate(calls):
            started = time.perf_counter()
            for step in steps:
                step()
            row[column] = (time.perf_counter() - started) / _STATES
    own, larger, peer = 1e6 * np.median(times, axis=0)
    print(f"whole_body.yaml on GEMs; median of {_ROUNDS} rounds over {_STATES} random states")
    card = Scorecard()
    card.note("gems_control, Controller.step", f"{own:.1f} µs")
    card.note(f"virtualmodelcontrol {library().__version__}, step", f"{peer:.1f} µs")
    card.check(
        "largest torque difference", f"{difference:.1e} N m", "under 1e-6", difference < 1e-6
    )
    card.check("speed over the peer's", f"{peer / own:.1f} times", "10 or more", peer / own >= 10)
    card.check(
        "time for ten times the components",
        f"{larger / own:.1f} times",
        "10 or less",
        larger / own <= 10,
    )
    return card.passed
