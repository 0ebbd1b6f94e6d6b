"""Whether the robot is stepping, by the gate's own evidence.

A controller's claim to step widens no limit. The gate grants it if stepping is permitted, and a request
may then lift one foot. The limits for steps apply from the torque that does so. That foot's sensor
must bear it out at once, and the foot must then really rise.
"""

from dataclasses import dataclass
from typing import NamedTuple

STEP_WITHIN = 1.5
"""The time [s] after a claim, and after each lift or landing, in which the next one must come."""

UNLOADED_WITHIN = 0.05
"""The time [s] in which the weight must leave a foot that the torque lifts."""


class Footing(NamedTuple):
    """What the feet show.

    Attributes:
        raised: A bit for each foot that is off the ground.
        balanced: Whether the capture point is inside their outline.
        loaded: Whether each of them bears load.
        lifting: Whether the torque that is being followed takes the load off one.
    """

    raised: int
    balanced: bool
    loaded: bool
    lifting: bool = False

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
    _lifted_for: float = 0.0  # a foot that still bears load
    _has_stepped: bool = False  # since the claim
    _just_stepped: bool = False  # since the limits for steps last began to apply

    def follow(self, stepping: bool) -> None:
        """End any claim, and take the word of the gate's own hold."""
        self.granted = False
        self.stepping = stepping
        self._lifted_for = 0.0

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
        lifts = self._loaded and (footing.lifting or not footing.loaded)
        unconfirmed = footing.loaded and (self._lifted_for > 0 or (lifts and not self.stepping))
        self._lifted_for = self._lifted_for + dt if unconfirmed else 0.0
        if self._lifted_for > UNLOADED_WITHIN:
            return "stepping: the foot that the controller lifts still bears its load"
        self.stepping |= lifts or not footing.balanced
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
