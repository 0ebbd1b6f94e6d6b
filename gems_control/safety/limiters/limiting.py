"""From the wanted torque to the nearest one that the limiters of a mode accept.

It is done in two passes. The first finds a safe torque to head for, since correcting only each
rate-limited step toward an unsafe one makes the joints hunt. If the torque rate does not let the
command get there at once, the second does what it can within this one step.
"""

import functools
import math
from collections.abc import Collection, Sequence

import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.estimate import Estimate
from gems_control.kernels.compiled import bind
from gems_control.safety.check import Check, Derater, Limiter
from gems_control.safety.command import Command, clamp_rate, clamp_torque, predict
from gems_control.safety.core.exit import Exit
from gems_control.safety.limiters.solver import Solver

_ATTEMPTS = 3  # solves in one pass, as limiters add rows
_FIRM = 1e-4  # softness of the constraints in the first pass
_YIELDING = 0.05  # One step can seldom meet them all, and must not enlist every joint to try.
_NOTICED = 0.01  # share of peak torque from which a correction counts as limiting
_UNMET = 0.02  # share of the torque at hand by which a constraint must be missed to count as unmet


class Limiting:
    """Makes the `command` of what the exit is `wanted` to send.

    Attributes:
        solver: Finds the command that meets the limiters' constraints.
        unmet: The limiter that no torque could satisfy at the last command, if any.
        relief: What the last command gained, to slow links for their surroundings [N m].
    """

    def __init__(
        self,
        checks: Sequence[Limiter | Derater],
        command: Command,
        estimate: Estimate,
        terms: Terms,
        exit: Exit,
    ) -> None:
        self._command = command
        self._last = exit.last
        self._all = [check for check in checks if isinstance(check, Limiter)]
        self._all_deraters = [check for check in checks if isinstance(check, Derater)]
        self._limiters: dict[int, Limiter] = {}
        self._deraters: list[Derater] = []
        self._foremost: dict[int, Limiter] = {}
        self.solver = Solver(command, terms, [limiter.constraints for limiter in self._all])
        self.unmet: Limiter | None = None
        self.relief = np.zeros_like(exit.last)
        self._clamp_torque = bind(clamp_torque, command, exit.wanted)
        self._clamp_rate = bind(clamp_rate, command, exit.last, exit.rate, floats=1)
        arrays = (command, estimate.terms, estimate.residuals, estimate.forces.intended)
        friction_left = estimate.robot.model.plant.friction_left
        self.predict = functools.partial(bind(predict, *arrays, floats=1), friction_left)
        """Find the acceleration of the command as it stands."""

    def choose(self, names: Collection[str]) -> None:
        """Put those limiters to work, and no others."""
        self._limiters = {i: each for i, each in enumerate(self._all) if each.name in names}
        self._deraters = [each for each in self._all_deraters if each.name in names]
        highest = max((each.priority for each in self._limiters.values()), default=None)
        self._foremost = {i: each for i, each in self._limiters.items() if each.priority == highest}

    def limit(self, elapsed: float, second_pass: bool) -> Check | None:
        """Make the command, `elapsed` seconds after the last. Returns the limiter that acted."""
        self._clamp_torque()
        acting, correction = self._correct(_FIRM)
        self.unmet = None
        if correction is not None:
            block, missed = self.solver.shortfall()
            self.unmet = self._all[block] if missed > _UNMET or math.isnan(correction) else None
        slowed = isinstance(acting, Limiter) and acting not in self._foremost.values()
        self.relief[:] = self.solver.correction if slowed else 0.0
        if not self._clamp_rate(elapsed):
            return acting
        if not second_pass:
            self.predict()
            return acting
        acting = self._correct(_YIELDING)[0] or acting
        if slowed and [each for each in self._foremost.values() if each.constrain(0)]:
            self.solver.begin()
            self.solver.solve(_YIELDING, self._foremost)
            self.predict()
        return acting

    def _correct(self, softness: float) -> tuple[Check | None, float | None]:
        """One pass. Returns who acted, and what the solver said if it was needed."""
        derating = [derater for derater in self._deraters if derater.derate()]
        self.predict()
        limiters = self._limiters.values()
        for limiter in limiters if softness == _FIRM else ():
            limiter.prepare()
        acting = None
        correction = None
        for attempt in range(_ATTEMPTS):
            broken = [limiter for limiter in limiters if limiter.constrain(attempt)]
            if not broken:
                break
            if not attempt:
                acting = broken[0]
                self.solver.begin()
            correction = self.solver.solve(softness, self._limiters)
            if math.isnan(correction):  # The last command met the limits, and this one does not.
                self._command.tau[:] = self._last
                self.predict()
                break
            self.predict()
        if correction is not None and not correction <= _NOTICED:
            return acting, correction
        return (derating[0] if derating else None), correction
