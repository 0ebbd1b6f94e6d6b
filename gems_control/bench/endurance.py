"""GEMs walks and reaches by turns, through the nodes as `gems up` starts them."""

import time

import numpy as np
from numpy.random import Generator

from gems_control.bench.loop import judge_memory, resident_megabytes
from gems_control.bringup import Setup
from gems_control.bringup.priority import USUAL_PRIORITY
from gems_control.nodes.client.session import FIRST_START, private_session
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.scripting import Session, StoppedError, connect
from gems_description.paths import shipped

_WALK = 10.0  # s
_REACHES = 3
_REST = 2.0  # s after each goal


def _walk_and_reach(robot: Session, random: Generator) -> None:
    robot.walk(_WALK, forward=random.uniform(0.2, 0.6), turn_rate=random.uniform(-0.3, 0.3))
    homes = {hand: robot.position(hand) for hand in ("l_hand", "r_hand")}
    for _ in range(_REACHES):
        for hand, side in zip(homes, (1, -1), strict=True):
            robot.stream(hand, random.uniform((0.25, 0.2, 0.1), (0.4, 0.35, 0.4)) * (1, side, 1))
        robot.sleep(_REST)
    for hand, home in homes.items():
        robot.stream(hand, home)
    robot.sleep(_REST)


def run(minutes: float) -> bool:
    print(f"{minutes:g} min of strict real time, with noise, delay and wrong masses", flush=True)
    scene = str(shipped("config/flawed_scene.yaml"))
    setup = Setup(
        mount="floor", mechanism="walk", scene=scene, priority=USUAL_PRIORITY, strict_time=True
    )
    random = np.random.default_rng(0)
    stop = ""
    with private_session(setup) as (system, client):
        client.wait_for_gate("running", timeout=FIRST_START)
        domain = client.node.context.get_domain_id()
        with connect(system.plan.namespace, domain=domain) as robot:
            _walk_and_reach(robot, random)  # The first round fills caches.
            before = {name: resident_megabytes(system, name) for name in system.commands}
            started = time.monotonic()
            robots_start = robot.time
            passed = 0.0
            with Progress("endurance", 60 * minutes) as progress:
                while passed < 60 * minutes and not stop:
                    try:
                        _walk_and_reach(robot, random)
                    except StoppedError as error:
                        stop = str(error)
                    client.turn()
                    progress.advance(time.monotonic() - started - passed)
                    passed = time.monotonic() - started
            pace = (robot.time - robots_start) / passed
            memory = {
                name: (used, resident_megabytes(system, name)) for name, used in before.items()
            }
    card = Scorecard()
    card.check("stop", f"after {passed / 60:.1f} min: {stop}" if stop else "none", "none", not stop)
    card.note("pace of the simulation", f"{pace:.0%} of real time")
    judge_memory(card, memory)
    return card.passed
