"""The command nearest to a wanted one that meets all limiters' constraints at once.

Nearest is in the metric of the inertia: the correction d minimises d^T M^-1 d. So a joint limit
acts as a torque at that joint alone, and a point's speed limit as a force at that point.
When those joints' torque runs out, others help. A standing leg does not: it keeps the balance.

A call of DAQP takes 40 µs, twice as long as all else that makes a command. So the usual case, in
which no torque bound is met, is first tried by a few sweeps of coordinate ascent on the dual.
"""

import bisect
import math
from collections.abc import Container, Sequence
from typing import NamedTuple

import daqp
import numpy as np

from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.safety.command import Command, Constraints
from gems_description.model import Array

_SOFT = 8  # DAQP's mark for a constraint that may be broken at a price
_UNBOUNDED = 1e30
_SWEEPS = 25
_SETTLED = 1e-6  # N m by which a sweep may still change a multiplier


class _Problem(NamedTuple):
    """In the correction d. The first bounds are on d itself, and the rest on ``matrix @ d``."""

    matrix: Array
    lower: Array
    upper: Array
    rows: Array  # of the constraints; ``matrix`` is these times M^-1
    multipliers: Array


@helper
def _set_bounds(problem: _Problem, command: Command, j: int, free: bool) -> None:
    problem.lower[j] = command.lowest[j] - command.tau[j] if free else 0.0
    problem.upper[j] = command.highest[j] - command.tau[j] if free else 0.0


@kernel
def _append(
    problem: _Problem, constraints: Constraints, command: Command, terms: Terms, used: float
) -> int:
    """Add the rows that are in use after the `used` ones, and return how many there are then."""
    size = command.tau.size
    count = int(used)
    for j in range(size if count == 0 else 0):
        _set_bounds(problem, command, j, not terms.grounded[j])
    for row in range(constraints.lower.size):
        if constraints.lower[row] == -math.inf and constraints.upper[row] == math.inf:
            continue
        present = 0.0
        for k in range(size):
            problem.matrix[count, k] = 0.0
        for j in range(size):
            weight = constraints.rows[row, j]
            problem.rows[count, j] = weight
            present += weight * command.acceleration[j]
            for k in range(size if weight != 0.0 else 0):
                problem.matrix[count, k] += weight * terms.inverse[j, k]
        problem.lower[size + count] = max(constraints.lower[row] - present, -_UNBOUNDED)
        problem.upper[size + count] = min(constraints.upper[row] - present, _UNBOUNDED)
        if not constraints.lower[row] <= present <= constraints.upper[row]:
            for j in range(size):
                if constraints.rows[row, j] != 0.0:
                    _set_bounds(problem, command, j, True)
        count += 1
    return count


@helper
def _sweep(problem: _Problem, correction: Array, count: int, softness: float) -> float:
    """Give each row in turn the multiplier that meets it. Returns the largest change."""
    size = correction.size
    largest = 0.0
    for row in range(count):
        value = 0.0
        mobility = 0.0
        for j in range(size):
            value += problem.matrix[row, j] * correction[j]
            mobility += problem.matrix[row, j] * problem.rows[row, j]
        without = value - mobility * problem.multipliers[row]
        gap = min(max(without, problem.lower[size + row]), problem.upper[size + row]) - without
        change = gap / max(mobility * (1.0 + softness), 1e-300) - problem.multipliers[row]
        if change != 0.0:
            problem.multipliers[row] += change
            largest = max(largest, abs(change))
            for j in range(size):
                correction[j] += change * problem.rows[row, j]
    return largest


@kernel
def _solve_unbounded(problem: _Problem, correction: Array, count: float, softness: float) -> bool:
    """Solve without the bounds on torque, and say whether that gave the whole problem's optimum."""
    for j in range(correction.size):
        correction[j] = 0.0
    for row in range(int(count)):
        problem.multipliers[row] = 0.0
    for _ in range(_SWEEPS):
        if _sweep(problem, correction, int(count), softness) < _SETTLED:
            within = True
            for j in range(correction.size):
                within &= problem.lower[j] <= correction[j] <= problem.upper[j]
            return within
    return False


@kernel
def _apply(command: Command, start: Array, correction: Array) -> float:
    """Returns the largest correction, as a share of peak torque."""
    largest = 0.0
    for j in range(start.size):
        command.tau[j] = min(max(start[j] + correction[j], command.lowest[j]), command.highest[j])
        largest = max(largest, abs(correction[j]) / command.peak[j])
    return largest


@kernel
def _most_missed(
    problem: _Problem, correction: Array, peak: Array, used: float
) -> tuple[int, float]:
    """The row that is missed by the largest share of what full torque could do for it."""
    worst = 0
    largest = 0.0
    for row in range(int(used)):
        value = 0.0
        authority = 1e-9
        for j in range(peak.size):
            value += problem.matrix[row, j] * correction[j]
            authority += abs(problem.matrix[row, j]) * peak[j]
        missed = max(problem.lower[peak.size + row] - value, value - problem.upper[peak.size + row])
        if missed > largest * authority:
            worst = row
            largest = missed / authority
    return worst, largest


class Solver:
    """Corrects `command`, within its bounds. Constraints that cannot all be met give way together."""

    def __init__(self, command: Command, terms: Terms, blocks: Sequence[Constraints]) -> None:
        self._size = size = command.tau.size
        count = sum(len(block.rows) for block in blocks)
        self._command = command
        self._inverse = terms.inverse
        self._problem = _Problem(
            matrix=np.zeros((count, size)),
            lower=np.zeros(size + count),
            upper=np.zeros(size + count),
            rows=np.zeros((count, size)),
            multipliers=np.zeros(count),
        )
        self._senses = np.array([0] * size + [_SOFT] * count, dtype=np.intc)
        self._no_gradient = np.zeros(size)
        self.correction = np.zeros(size)
        """What the last solution added to the wanted torque [N m]."""
        self._wanted = command._replace(tau=np.zeros(size), acceleration=np.zeros(size))
        self._appenders = [
            bind(_append, self._problem, block, self._wanted, terms, floats=1) for block in blocks
        ]
        self._solve_unbounded = bind(_solve_unbounded, self._problem, self.correction, floats=2)
        self._apply = bind(_apply, command, self._wanted.tau, self.correction)
        self._most_missed = bind(
            _most_missed, self._problem, self.correction, command.peak, floats=1
        )
        self._ends = [0] * len(blocks)

    def begin(self) -> None:
        """Take the command and its acceleration, as they stand, for the wanted ones."""
        self._wanted.tau[:] = self._command.tau
        self._wanted.acceleration[:] = self._command.acceleration

    def solve(self, softness: float, heeded: Container[int]) -> float:
        """Write the nearest command.

        Args:
            softness: The share of a lone constraint's violation that is left standing.
            heeded: The blocks that count, by their places.

        Returns:
            The largest correction as a share of peak torque, or NaN if the solver failed. The
            command is then as it was.
        """
        count = 0
        for block, append in enumerate(self._appenders):
            count = append(count) if block in heeded else count
            self._ends[block] = count
        if self._solve_unbounded(count, softness):
            return float(self._apply())
        end = self._size + count
        problem = self._problem
        correction, _, outcome, _ = daqp.solve(
            self._inverse,
            self._no_gradient,
            problem.matrix[:count],
            problem.upper[:end],
            problem.lower[:end],
            self._senses[:end],
            rho_soft=softness,
        )
        if outcome < 0:
            return math.nan
        self.correction[:] = correction
        return float(self._apply())

    def inequalities(self) -> tuple[Array, Array]:
        """The last problem as ``G @ correction <= h``, with the bounds on torque among its rows."""
        count = self._ends[-1]
        rows = np.vstack([np.eye(self._size), self._problem.matrix[:count]])
        upper = self._problem.upper[: len(rows)]
        lower = self._problem.lower[: len(rows)]
        bounds = np.concatenate([upper, -lower])
        finite = bounds < _UNBOUNDED
        return np.vstack([rows, -rows])[finite], bounds[finite]

    def shortfall(self) -> tuple[int, float]:
        """The block that the last solution misses most, and by what share of the torque at hand."""
        row, share = self._most_missed(self._ends[-1])
        return bisect.bisect_right(self._ends[:-1], row), share
