"""CMA-ES over gains. Each generation meets another robot, and the result meets unseen ones."""

import contextlib
import multiprocessing
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from gems_control.reporting.progress import Progress
from gems_control.tuner.gains import Gains, usual_paths
from gems_control.tuner.specification import Specification
from gems_control.tuner.trials import Task, Trial, worst
from gems_description.errors import GemsError, InputError, optional_module

POPULATION = 8
SPREAD = 0.5  # of the logarithms, at the start
_FAILED = 1e6  # the cost of gains that are refused, or that stop the gate
_FINALISTS = 3  # of the last generations' means, which are compared on the same robots
_CHECKS = 4  # unseen robots
_SEEDS = 10_000  # that belong to one seed of the search


class Result(NamedTuple):
    """Figures are the worst on robots and moves that the search has not seen.

    Attributes:
        gains: By path, as `Session.set` takes them.
        mechanism: The whole tuned file.
        before: The figures of the given gains, within the specification's stiffness.
        after: Those of `gains`.
        missed: The figures that do not meet the specification.
        blamed: For each of those, the flaw without which it is least, and what it is then.
    """

    gains: dict[str, Any]
    mechanism: str
    before: Trial
    after: Trial
    missed: list[str]
    blamed: dict[str, tuple[str, float]]


def unseen_robots(seed: int) -> range:
    """The seeds of those on which the result of a search with this `seed` is checked."""
    end = _SEEDS * (seed + 1)
    return range(end - _CHECKS, end)


class Search:
    """Runs and judges the trials of one task."""

    def __init__(self, task: Task, wanted: Specification, executor: Executor) -> None:
        self._task = task
        self._wanted = wanted
        self._executor = executor

    def trials(self, gains: Sequence[Mapping[str, Any]], seeds: Sequence[int]) -> list[list[Trial]]:
        """For each of the `gains`, a trial on each robot."""
        submit = self._executor.submit
        futures = [[submit(self._task.run, each, seed) for seed in seeds] for each in gains]
        return [[future.result() for future in row] for row in futures]

    def cost(self, trial: Trial) -> float:
        if trial.failure:
            return _FAILED
        return self._wanted.cost(trial.figures) + trial.figures.get("cost", 0.0)

    def evolve(self, gains: Gains, generations: int, first: int) -> dict[str, Any]:
        lower, upper = gains.bounds.T
        start = np.clip(0.0, lower, upper - SPREAD / 2)
        optimiser = optional_module("cmaes", "gems tune").CMA(
            start, SPREAD, gains.bounds, seed=first, population_size=POPULATION
        )
        means = [np.zeros(len(start))]
        with Progress("searching", generations) as progress:
            for seed in range(first, first + generations):
                points = [optimiser.ask() for _ in range(POPULATION)]
                rows = self.trials([gains.at(point) for point in points], [seed])
                # Among failures, those nearer the start are better, which leads back to what works.
                costs = [
                    self.cost(trial) + bool(trial.failure) * float(point @ point)
                    for point, (trial,) in zip(points, rows, strict=True)
                ]
                optimiser.tell(list(zip(points, costs, strict=True)))
                means.append(np.clip(optimiser.mean, lower, upper))
                progress.advance()
        finalists = [gains.at(mean) for mean in (means[0], *means[1:][-_FINALISTS:])]
        rows = self.trials(finalists, [first + generations, first + generations + 1])
        return finalists[int(np.argmin([sum(map(self.cost, row)) for row in rows]))]

    def blame(self, gains: Mapping[str, Any], seed: int, figure: str) -> tuple[str, float] | None:
        submit = self._executor.submit
        futures = {flaw: submit(self._task.run, gains, seed, flaw) for flaw in self._task.flaws}
        left = {flaw: f.result().figures.get(figure, np.inf) for flaw, f in futures.items()}
        return min(left.items(), key=lambda item: item[1], default=None)


def tune(
    task: Task,
    wanted: Specification,
    *,
    more_gains: Sequence[str] = (),
    simulations: int = 96,
    seed: int = 0,
    executor: Executor | None = None,
) -> Result:
    """Search the springs, dampers, correction, goal speed and acceleration of the task's coordinate.

    Args:
        task: The robot and its moves.
        wanted: The specification.
        more_gains: Paths of other parameters to search.
        simulations: For the search. Choosing and checking the result take about 16 more.
        seed: Of the robots, the moves and the optimiser.
        executor: Any of `concurrent.futures`' kind. By default, a process on each core.
    """
    optional_module("cmaes", "gems tune")
    first = _SEEDS * seed
    with task.start(first) as robot, contextlib.ExitStack() as stack:
        if robot.backend.mechanism.robot.floating:
            raise InputError("gems tune needs a fixed root; tune a hand with --mount gantry")
        parameters = robot.backend.parameters("vmc")
        paths = [*usual_paths(parameters, task.coordinate), *more_gains]
        robot.move_by(task.coordinate, np.zeros(3), wait=False)  # It refuses all but a point.
        gains = Gains(parameters, paths, task.coordinate, wanted.stiffness)
        # A fork would copy the locks of this process's threads.
        spawn = multiprocessing.get_context("spawn")
        search = Search(
            task, wanted, executor or stack.enter_context(ProcessPoolExecutor(mp_context=spawn))
        )
        best = search.evolve(gains, max(simulations // POPULATION, 1), first)
        unseen = unseen_robots(seed)
        given = gains.at(np.zeros(len(gains.bounds)))
        before, after = search.trials([given, best], unseen)
        if search.cost(worst(before)) < search.cost(worst(after)):  # The search was lucky.
            best, after = given, before
        if failure := worst(after).failure:
            raise GemsError(
                f"the best gains fail on a robot that the search did not see: {failure}"
            )
        missed = wanted.missed(worst(after).figures)
        blamed = {}
        for figure in missed:
            hardest = unseen[int(np.argmax([trial.figures[figure] for trial in after]))]
            if found := search.blame(best, hardest, figure):
                blamed[figure] = found
        robot.set(best)
        return Result(best, robot.backend.tuned(), worst(before), worst(after), missed, blamed)
