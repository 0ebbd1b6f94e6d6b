"""`gems bench tuning`: `gems tune` on commissioned robots, beside their own gains and a peer."""

import math
import multiprocessing
import tempfile
import time
from collections.abc import Collection
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.bench import peer
from gems_control.bench.specimens import ROBOTS, Specimen
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.simulation.scene import load_scene
from gems_control.tuner import Specification, Task, tune
from gems_control.tuner.gains import Gains, usual_paths
from gems_control.tuner.search import POPULATION, SPREAD, Search, unseen_robots
from gems_control.tuner.specification import shown
from gems_control.tuner.trials import Trial, worst

_WANTED = Specification(error=0.001, overshoot=0.001, stiffness=(math.inf, math.inf, 300.0))
_ROBOTS = {"Panda": "Panda", "UR5": "UR5", "GEMs": "GEMs hanging", "peer": "Panda"}
_BEFORE_THE_BODY = (0.33, 0.3, 0.22)  # m; a hand of GEMs starts beside the hip
_MINUTES = 10.0


def _task(specimen: Specimen) -> Task:
    """The search draws other robots of its make, for which its model is only roughly right."""
    specimen.commission()
    scene = load_scene(ROBOTS[specimen.name])
    if "robot" in specimen.options:
        return Task("tool", specimen.options, scene)
    files = specimen.options | {"mechanism": "fine_reach"}
    return Task("l_hand", files, scene, around=_BEFORE_THE_BODY)


def _line(trial: Trial) -> str:
    figures = (f"{name} {shown(name, value)}" for name, value in trial.figures.items())
    return trial.failure or ", ".join(figures)


def _peers_gains(task: Task, search: Search, simulations: int, seed: int) -> dict[str, Any]:
    """Its CMA-ES gets our gains, bounds and cost, and also meets a new robot in each generation."""
    with task.start(0) as robot:
        parameters = robot.backend.parameters("vmc")
    paths = usual_paths(parameters, task.coordinate)
    gains = Gains(parameters, paths, task.coordinate, _WANTED.stiffness)
    lower, upper = gains.bounds.T
    optimiser = peer.library().optimization.CMAES(
        np.zeros(len(lower)), SPREAD, lower, upper, POPULATION, seed
    )
    generations = max(simulations // POPULATION, 1)
    with Progress("the peer searches", generations) as progress:
        for generation in range(generations):
            points = optimiser.ask()
            rows = search.trials([gains.at(point) for point in points], [generation])
            optimiser.tell(points, [search.cost(trial) for (trial,) in rows])
            progress.advance()
    return {"its best try": gains.at(optimiser.best), "its last mean": gains.at(optimiser.mean)}


def _ours(card: Scorecard, task: Task, simulations: int, seed: int, executor: Executor) -> None:
    began = time.monotonic()
    result = tune(task, _WANTED, simulations=simulations, seed=seed, executor=executor)
    minutes = (time.monotonic() - began) / 60
    card.note("with 300 N/m in z, where the search starts", _line(result.before))
    for name, most in _WANTED.limits.items():
        figure = shown(name, result.after.figures[name])
        card.check(f"tuned: {name}", figure, shown(name, most), name not in result.missed)
        if name in result.blamed:
            flaw, left = result.blamed[name]
            card.note(f"  that move without {flaw}", shown(name, left))
    card.check("time", f"{minutes:.1f} min", f"{_MINUTES:g} min", minutes <= _MINUTES)


def run(seed: int, simulations: int, only: Collection[str] = (), kept: Path | None = None) -> bool:
    """Print the worst figures on robots that no search has seen."""
    card = Scorecard()
    for part in only or _ROBOTS:
        print(f"{_ROBOTS[part]}, commissioned as seed {seed}:", flush=True)
        with (
            tempfile.TemporaryDirectory(prefix="gems-") as folder,
            ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as executor,
        ):
            task = _task(Specimen(_ROBOTS[part], seed, Path(folder), kept))
            search = Search(task, _WANTED, executor)
            if part == "peer":
                found = _peers_gains(task, search, simulations, seed)
                others = {f"virtualmodelcontrol, {name}": gains for name, gains in found.items()}
            else:
                others = {"the file's own gains": {}}
            rows = search.trials(list(others.values()), unseen_robots(seed))
            for name, row in zip(others, rows, strict=True):
                card.note(name, _line(worst(row)))
            if part != "peer":
                _ours(card, task, simulations, seed, executor)
    return card.passed
