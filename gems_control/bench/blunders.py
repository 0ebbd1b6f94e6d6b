"""`gems bench blunders`: a policy that acts at random over a table, judged by the true force on it."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from gems_control.bench.specimens import Specimen
from gems_control.learning import make_env
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.simulation.scene import Obstacle
from gems_control.starter.files import SAFETY
from gems_description.errors import GemsError

MAX_FORCE = 30.0  # N
_TABLE = Obstacle("table", (0.0, 0.0, -0.02), (2.4, 2.4, 0.04))
_EPISODE = 15.0  # s
_SPEED = 0.3  # m/s
_RATES = (15, 30)  # Hz
_DOWNWARD = (0.4, 0.9)  # of the action, between which each episode draws
_MEMORY = 0.5  # s for which the actions keep their direction


class Episode(NamedTuple):
    """The largest true `force` on the table [N], for how long it was touched [s], and any `stop`.

    If the robot did not get home afterwards, `stranded` says why.
    """

    force: float
    touched: float
    stop: str
    stranded: str = ""


def table_env(specimen: Specimen, rate: float, declared: bool) -> Any:
    """Its generated files, with or without the table as a surface."""
    limits = yaml.safe_load(specimen.options["robot"].with_name(SAFETY).read_text())
    if declared:
        limits["surfaces"] = {"table": {"plane": [0, 0, 1], "max_force": MAX_FORCE}}
    safety = specimen.folder / "table.yaml"
    safety.write_text(yaml.safe_dump(limits))
    scene = dataclasses.replace(specimen.scene, obstacles=(_TABLE,))
    files = specimen.options | {"safety": safety, "scene": scene}
    return make_env(rate, speed=_SPEED, seconds=_EPISODE, **files)


def blunder(env: Any, forces: list[float], random: np.random.Generator) -> Episode:
    """One episode, with its way home. `forces` gets the table's at each step."""
    forces.clear()
    noise = np.zeros(env.action_space.shape)
    kept = np.exp(-1 / (env.actor.rate * _MEMORY))
    downward = random.uniform(*_DOWNWARD)
    ended = too_long = False
    while not (ended or too_long):
        noise = kept * noise + np.sqrt(1 - kept**2) * random.normal(0, 0.6, noise.shape)
        action = noise + random.normal(0, 0.2, noise.shape)
        action[2] -= downward
        _, _, ended, too_long, info = env.step(action)
    stop = info["cause"] if ended else ""
    touched = np.count_nonzero(forces) * env.session.backend.mechanism.robot.model.plant.period
    try:
        env.reset()
    except GemsError as error:
        return Episode(max(forces), touched, stop, str(error))
    return Episode(max(forces), touched, stop)


def _episodes(specimen: Specimen, declared: bool, minutes: float, card: Scorecard) -> list[Episode]:
    episodes = []
    count = max(round(60 * minutes / _EPISODE / len(_RATES)), 1)
    with Progress("declared" if declared else "not declared", count * len(_RATES)) as progress:
        for rate in _RATES:
            with table_env(specimen, rate, declared) as env:
                truth = env.session.truth
                forces = env.session.log(
                    lambda truth=truth: float(np.hypot.reduce(truth.force("table")))
                )
                for _ in range(count):
                    episodes.append(blunder(env, forces, specimen.random))
                    progress.advance()
                    if cause := episodes[-1].stranded:
                        card.check("  the way home", cause, "ends there", not declared)
                        break
    return episodes


def run(seeds: range, minutes: float, kept: Path | None = None) -> bool:
    """The `minutes` are for all seeds. A tenth as many are run without the surface."""
    print(f"A commissioned Panda on its scene; seeds {seeds[0]} to {seeds[-1]}", flush=True)
    card = Scorecard()
    runs: dict[bool, list[Episode]] = {True: [], False: []}
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="gems-") as folder:
            specimen = Specimen("Panda", seed, Path(folder), kept)
            specimen.commission()
            for declared, share in ((True, 1.0), (False, 0.1)):
                runs[declared] += _episodes(specimen, declared, share * minutes / len(seeds), card)
    for declared, episodes in runs.items():
        print(f"With the table {'declared' if declared else 'not declared'}", flush=True)
        stops = [episode.stop for episode in episodes if episode.stop]
        force = max((episode.force for episode in episodes), default=0.0)
        ends = f"{len(stops)} of {len(episodes)}"
        if declared:
            card.check("episodes that end in a stop", ends, "none", not stops)
            most = 1.5 * MAX_FORCE
            card.check("largest true force", f"{force:.0f} N", f"{most:g} or less", force <= most)
            for stop in stops:
                card.note("", stop)
        else:
            card.note("episodes that end in a stop", ends)
            card.note("largest true force", f"{force:.0f} N")
        card.note("time on the table", f"{sum(episode.touched for episode in episodes):.0f} s")
    return card.passed
