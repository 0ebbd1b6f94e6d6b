"""One simulation of a tuning. All of it can be sent to another process, or another host."""

import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from gems_control.scripting import RefusedError, SimulatedSession, StoppedError, simulate
from gems_control.simulation.scene import Scene, varied
from gems_control.tuner.response import step_response
from gems_description.errors import InputError
from gems_description.model import Array

_MOVES = 2
_NO_FLAWS = ("seed", "obstacles", "cameras", "people", "drives")


class Trial(NamedTuple):
    """The worst of each figure over the moves, or why there are none."""

    figures: dict[str, float]
    failure: str = ""


def worst(trials: Sequence[Trial]) -> Trial:
    if failed := [trial for trial in trials if trial.failure]:
        return failed[0]
    return Trial({name: max(trial.figures[name] for trial in trials) for name in trials[0].figures})


@dataclass(frozen=True)
class Task:
    """Moves of a point across a ball, on robots of one make.

    Attributes:
        coordinate: A point with a goal.
        files: The arguments of `simulate`, but for the scene.
        scene: Each trial draws its flaws anew, between half and one and a half times these.
        step: The length of a move [m].
        around: The ball's centre [m]; by default where the point starts.
        seconds: For which each move is watched.
        cost: A script whose ``cost(robot)`` is called after the moves, and added to their cost.
    """

    coordinate: str
    files: Mapping[str, Any] = field(default_factory=dict)
    scene: Scene = field(default_factory=Scene)
    step: float = 0.12
    around: tuple[float, ...] = ()
    seconds: float = 3.0
    cost: str = ""

    def start(self, seed: int, without: str = "") -> SimulatedSession:
        """The robot of that `seed`, perhaps `without` one of its `flaws`."""
        scene = varied(self.scene, seed)
        if key := without.partition(".")[2]:
            drives = (
                replace(entry, values={k: v for k, v in entry.values.items() if k != key})
                for entry in scene.drives
            )
            scene = replace(scene, drives=tuple(drives))
        elif without:
            scene = replace(scene, **{without: getattr(Scene(), without)})
        return simulate(scene=scene, **self.files)

    @property
    def flaws(self) -> list[str]:
        """The scene's, such as ``delay`` and ``drives.backlash``."""
        names = (each.name for each in fields(Scene) if each.name not in _NO_FLAWS)
        of_drives = {key for entry in self.scene.drives for key in entry.values} - {"encoder"}
        return [
            *(name for name in names if getattr(self.scene, name) != getattr(Scene(), name)),
            *(f"drives.{key}" for key in sorted(of_drives)),
        ]

    def _goals(self, centre: Array, seed: int) -> list[Array]:
        """A place to start from, then ends of moves of one `step`, each in a new direction."""
        random = np.random.default_rng([seed, 2])
        goals = [centre]
        for _ in range(_MOVES):
            way = random.normal(size=3)
            way *= self.step / np.linalg.norm(way)
            goals.append(goals[-1] + (way if way @ (goals[-1] - centre) <= 0 else -way))
        return [goal + centre - np.mean(goals, axis=0) for goal in goals]

    def run(self, gains: Mapping[str, Any], seed: int, without: str = "") -> Trial:
        """vmc refuses `gains` that are not stable, and the gate runs as it would on the robot."""
        try:
            with self.start(seed, without) as robot:
                robot.set(gains)
                centre = np.array(self.around) if self.around else robot.position(self.coordinate)
                first, *goals = self._goals(centre, seed)
                step_response(
                    robot, self.coordinate, first, self.seconds / (1 if self.around else 2)
                )
                forces = robot.log(lambda: robot.drive(self.coordinate))
                moves = [step_response(robot, self.coordinate, g, self.seconds) for g in goals]
                names = ("error", "overshoot", "settling")
                figures = {name: max(getattr(move, name) for move in moves) for name in names}
                figures["force"] = float(np.linalg.norm(forces, axis=1).max())
                return Trial(figures | ({"cost": self._own_cost(robot)} if self.cost else {}))
        except (RefusedError, StoppedError) as error:
            return Trial({}, str(error))

    def _own_cost(self, robot: SimulatedSession) -> float:
        if "cost" not in (script := runpy.run_path(self.cost)):
            raise InputError(f"{self.cost}: it must define cost(robot)")
        return float(script["cost"](robot))
