"""The way to and from the drives: commands come late, and states get lost."""

import math
from collections import deque

import numpy as np

from gems_control.simulation.scene import Scene
from gems_description.model import Array


class Bus:
    """Carries a command in each physics step of `tick` [s]."""

    def __init__(self, scene: Scene, tick: float, random: np.random.Generator) -> None:
        self._random = random
        self._lost = scene.lost_samples
        self._jitter = scene.jitter / tick
        self._delay = self._age = round(scene.delay / tick)
        length = self._delay + math.ceil(self._jitter) + 1
        self._sent: deque[Array | None] = deque([None] * length, maxlen=length)

    def carry(self, command: Array | None) -> Array | None:
        """Take the newest command, and give the one that the drives have."""
        self._sent.appendleft(command)
        if self._jitter:
            # Rounding at random keeps a jitter that is shorter than a step.
            late = self._jitter * (2 * self._random.random() - 1) + self._random.random()
            self._age = min(max(self._delay + math.floor(late), 0), self._age + 1)
        return self._sent[self._age]

    def loses_sample(self) -> bool:
        """Draw whether the next joint state is lost."""
        return self._lost > 0 and self._random.random() < self._lost
