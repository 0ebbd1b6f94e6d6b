"""What the gate knows of the people around a robot that may step.

Points of the floor are complex numbers, in the estimated world.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

_KEPT = 8  # people, the nearest
_FAR = 1e9  # m or s; a black box cannot store infinity


@dataclass(slots=True)
class People:
    """Only the gate calls the methods that change it.

    Attributes:
        deserted: Whether nobody can be near, as in a simulator that has no people.
        tracked: Whether a tracker has lately reported.
        declared: Whether an operator has declared the area clear, and that has not lapsed.
        barred: Whether an operator has declared it not to be, whatever a tracker says.
        age: Of the tracker's last report [s].
        unknown_for: Since the area was last `known` [s].
    """

    deserted: bool = False
    tracked: bool = False
    declared: bool = False
    barred: bool = False
    age: float = _FAR
    unknown_for: float = _FAR
    _places: list[list[float]] = field(default_factory=lambda: [[_FAR, 0.0]] * _KEPT)

    @property
    def known(self) -> bool:
        """Whether there is nobody but at the `places`."""
        return (self.tracked or self.declared or self.deserted) and not self.barred

    @property
    def places(self) -> list[complex]:
        """Where people were last seen."""
        return [complex(x, y) for x, y in self._places if x != _FAR]

    def nearest(self, here: complex) -> complex | None:
        if self._places[0][0] == _FAR:
            return None
        return min(self.places, key=lambda place: abs(place - here))

    def see(self, places: Sequence[Sequence[float]], age: float, here: Sequence[float]) -> None:
        """Take a tracker's report, which is `age` seconds old."""
        nearest = sorted(map(list, places), key=lambda place: math.dist(place, here))
        self._places = (nearest + [[_FAR, 0.0]] * _KEPT)[:_KEPT]
        self.age = age
        self.tracked = True

    def declare(self, clear: bool) -> None:
        """Take an operator's word. It does not outweigh a tracker that sees somebody."""
        self.declared = clear
        self.barred = not clear
        if clear and not self.tracked:
            self._places = [[_FAR, 0.0]] * _KEPT

    def grow_older(self, dt: float, timeout: float) -> None:
        self.age += dt
        if self.tracked and self.age > timeout:
            self.tracked = self.declared = self.deserted = False
        self.unknown_for = 0.0 if self.known else self.unknown_for + dt
