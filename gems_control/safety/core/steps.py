"""Whether the robot is stepping, by the gate's own evidence.

A controller's claim to step widens no limit. The gate grants it if stepping is permitted, and a request
may then lift one foot. The limits for steps apply once the weight leaves it, and it must then really rise.
"""

from dataclasses import dataclass
from typing import NamedTuple

STEP_WITHIN = 1.5
"""The time [s] after a claim, and after each lift or landing, in which the next one must come."""


class Footing(NamedTuple):
    """What the feet show.

    Attributes:
        raised: A bit for each foot that is off the ground.
        balanced: Whether the capture point is inside their outline.
        loaded: Whether each of them bears load.
    """

    raised: int
    balanced: bool
    loaded: bool

    @property
    def stands(self) -> bool:
        return self.balanced and not self.raised


@dataclass(slots=True)
class Steps:
    """Call `judge` for each state while requests are followed, and otherwise `follow`.

    Attributes:
        granted: Whether a claim stands.
        stepping: Whether the limits for steps apply.
    """

    granted: bool = False
    stepping: bool = False
    _raised: int = 0
    _loaded: bool = False
    _waited: float = 0.0
    _has_stepped: bool = False  # since the claim
    _just_stepped: bool = False  # since the limits for steps last began to apply

    def follow(self, stepping: bool) -> None:
        """End any claim, and take the word of the gate's own hold."""
        self.granted = False
        self.stepping = stepping

    def judge(self, claimed: bool, permitted: bool, footing: Footing, dt: float) -> str | None:
        """Take the controller's claim and the feet, `dt` [s] later. Gives the cause for a stop."""
        if not claimed:
            return self._withdraw(footing)
        if not permitted:
            return "stepping: the controller steps, and stepping.permitted is false"
        if not self.granted:
            self.granted = True
            self._raised = footing.raised
            self._loaded = footing.loaded
            self._waited = 0.0
            self._has_stepped = self._just_stepped = False
        if self.stepping and footing.raised != self._raised:
            self._waited = 0.0
            self._has_stepped = self._just_stepped = True
        self.stepping |= not footing.balanced or (self._loaded and not footing.loaded)
        self._raised = footing.raised
        self._loaded = footing.loaded
        self._waited += dt
        if self._waited <= STEP_WITHIN:
            return None
        if not (self._just_stepped and footing.stands):
            return f"stepping: the controller has taken no step for {STEP_WITHIN:g} s"
        self.stepping = self._just_stepped = False  # It rests, and may claim so for as long again.
        self._waited = 0.0
        return None

    def _withdraw(self, footing: Footing) -> str | None:
        if self.stepping and not footing.stands:
            return "stepping: the controller left off in mid-stride"
        idle = self.granted and not self._has_stepped
        self.follow(False)
        return "stepping: the controller claimed to step, and took no step" if idle else None
