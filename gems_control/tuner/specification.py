"""What a tuning is to achieve."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

_UNITS = {
    "error": ("mm", 1e3),
    "overshoot": ("mm", 1e3),
    "settling": ("s", 1.0),
    "force": ("N", 1.0),
}
_ENOUGH = 0.5  # of a limit; the search gains little below that, and leaves room for unseen robots


@dataclass(frozen=True)
class Specification:
    """The most that any move may have, in m and s, and the most `stiffness` along x, y and z [N/m].

    `force` is the peak of the force with which the coordinate's components drive it [N].
    """

    error: float = math.inf
    overshoot: float = math.inf
    settling: float = 2.0
    stiffness: tuple[float, float, float] = (math.inf, math.inf, math.inf)
    force: float = math.inf

    @property
    def limits(self) -> dict[str, float]:
        return {name: most for name in _UNITS if math.isfinite(most := getattr(self, name))}

    def cost(self, figures: Mapping[str, float]) -> float:
        """It grows as a logarithm, so that a part which cannot be met does not cost the others."""
        shares = (figures[name] / most for name, most in self.limits.items())
        return sum(math.log(math.hypot(share, _ENOUGH)) for share in shares)

    def missed(self, figures: Mapping[str, float]) -> list[str]:
        return [name for name, most in self.limits.items() if not figures[name] <= most]


def shown(name: str, value: float) -> str:
    """A figure with its unit."""
    unit, scale = _UNITS.get(name, ("", 1.0))
    return f"{scale * value:.3g} {unit}".strip()
