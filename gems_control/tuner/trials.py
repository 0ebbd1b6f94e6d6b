"""One simulation of a tuning. All of it can be sent to another process, or another host."""

import dataclasses
import runpy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gems_control.scripting import RefusedError, SimulatedSession, StoppedError, simulate
from gems_control.simulation.scene import Scene, varied
from gems_control.tuner.response import step_response
from gems_description.errors import InputError
from gems_description.model import Array

_MOVES = 2


class Trial(NamedTuple):
    """The worst of each figure over the moves, or why there are none."""

    figures: dict[str, float]
    failure: str = ""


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
        """The robot of that `seed`, perhaps `without` one of the scene's flaws."""
        scene = varied(self.scene, seed)
        ideal = {without: getattr(Scene(), without)} if without else {}
        return simulate(scene=dataclasses.replace(scene, **ideal), **self.files)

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
                moves = [step_response(robot, self.coordinate, g, self.seconds) for g in goals]
                names = ("error", "overshoot", "settling")
                figures = {name: max(getattr(move, name) for move in moves) for name in names}
                return Trial(figures | ({"cost": self._own_cost(robot)} if self.cost else {}))
        except (RefusedError, StoppedError) as error:
            return Trial({}, str(error))

    def _own_cost(self, robot: SimulatedSession) -> float:
        if "cost" not in (script := runpy.run_path(self.cost)):
            raise InputError(f"{self.cost}: it must define cost(robot)")
        return float(script["cost"](robot))
