"""Whether a mechanism's gains are stable for a robot's inertia, at a given rate and delay.

Linearised, the loop is M q'' = -K q(t - T) - D q'(t - T), where T is the delay plus half a
period. One mode, with k and d per unit of inertia, is stable inside the curve
k = w^2 cos(w T), d = w sin(w T). That region is convex, and M, K and D are symmetric. So the
whole robot is stable if K and D satisfy, as matrices, each side of a polygon inside the curve.

Each component counts with its steepest slope, at the ready pose and at a few seeded others.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gems_control.vmc.components.base import Kind
from gems_control.vmc.controller import Controller
from gems_control.vmc.coordinates.algebra import Norm
from gems_control.vmc.coordinates.frames import FrameOrientation
from gems_control.vmc.mechanism import Mechanism, Part, kind_of
from gems_control.vmc.parameters import Value
from gems_description.errors import InputError
from gems_description.files.quantities import in_unit
from gems_description.model import Array

TOLERATED_GROWTH = 0.5
"""1/s. Any delay lets an undamped spring's swing grow; this slowly, friction stops it."""
MAX_INERTANCE_SHARE = 0.5
"""Of the robot's own inertia. Fed back late, a virtual inertia as large as that is unstable."""

_POSES = 4
_CORNERS = np.array([0.0, 0.25, 0.5, 0.75, 1.0, 1.2, 1.4, math.pi / 2])  # w T
_GAINS = ("stiffness", "damping", "inertia", "kg")


@dataclass(frozen=True)
class Bound:
    """The range of one gain that is stable while all others stay as they are."""

    path: str
    value: float
    unit: str
    lowest: float
    highest: float

    def __str__(self) -> str:
        unit = in_unit(self.unit)
        if self.highest == math.inf:
            return f"at least {self.lowest:.4g}{unit}" if self.lowest else "no bound"
        if self.lowest:
            return f"{self.lowest:.4g} to {self.highest:.4g}{unit}"
        return f"at most {self.highest:.4g}{unit}"


def sample_poses(robot: Any, count: int) -> list[Array]:
    """The ready pose, then seeded poses within the middle of the joints' working ranges."""
    ranges = np.clip([joint.soft for joint in robot.model.actuated], -math.pi, math.pi)
    shares = np.random.default_rng(0).uniform(0.2, 0.8, (count - 1, len(ranges)))
    poses = np.tile(robot.ready_pose, (count, 1))
    poses[1:, -len(ranges) :] = ranges[:, 0] + shares * np.ptp(ranges, axis=1)
    return list(poses)


class Stability:
    """Judges settings of a mechanism. It has its own program, so it never disturbs a running one."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, robot = mechanism, mechanism.robot
        self._probe = Controller(mechanism)
        self._poses = sample_poses(robot, _POSES)
        size = robot.nv + len(mechanism.state_rows)
        self._inertia = np.zeros((_POSES, size, size))
        self._inertia[:, : robot.nv, : robot.nv] = [robot.mass_matrix(q) for q in self._poses]
        spread = robot.coupling_matrix
        self._friction = np.zeros((size, size))
        self._friction[: robot.nv, : robot.nv] = spread.T * robot.friction_coefficients[1] @ spread
        self._lag = mechanism.option("loop.delay") + 0.5 / mechanism.option("loop.rate")
        k, d = _CORNERS**2 * np.cos(_CORNERS), _CORNERS * np.sin(_CORNERS)
        # Each side is a K T^2 + b D T <= c M.
        self._sides = np.diff(d), -np.diff(k), np.diff(d) * k[:-1] - np.diff(k) * d[:-1]
        rate, delay = mechanism.option("loop.rate"), mechanism.option("loop.delay")
        self.conditions = f"{rate:g} Hz and {1e3 * delay:g} ms of delay"
        self._jacobians = self._measure({})
        self._shares: dict[str, tuple[Any, Array]] = {}

    def check(self, changes: Mapping[str, Value] | None = None) -> None:
        """Raise `InputError`, with the bound, if the mechanism is unstable after `changes`."""
        changes = changes or {}
        if any(path.startswith("coordinates.") and not path.endswith(".goal") for path in changes):
            kept = self._jacobians, self._shares
            self._jacobians, self._shares = self._measure(changes), {}
            try:
                self._judge(changes)
            except InputError:
                self._jacobians, self._shares = kept
                raise
        else:
            self._judge(changes)

    def _judge(self, changes: Mapping[str, Value]) -> None:
        if self._probe.virtual:
            self._probe.virtual.check(self._mechanism.numbers(changes), self._jacobians[0])
        if self._holds(self._total(changes)):
            return
        # Blame the changed gain, else the one that needs the smallest cut.
        bounds = [bound for path in changes if (bound := self._bound(path, changes))]
        bounds = bounds or [b for b in self.bounds(changes) if b.highest < b.value]
        if not bounds:
            raise InputError(
                f"the gains together are unstable at {self.conditions}; lower the stiffest"
            )
        bound = max(bounds, key=lambda b: b.highest / (b.value or 1))
        raise InputError(
            f"{bound.path}: {bound.value:g}{in_unit(bound.unit)} is unstable at {self.conditions}; "
            f"with the other gains as they are, the bound is {bound}"
        )

    def bounds(self, changes: Mapping[str, Value] | None = None) -> list[Bound]:
        """The bound of each gain that has a stable range."""
        found = (self._bound(path, changes or {}) for path in self._mechanism.settings)
        return [bound for bound in found if bound]

    def _bound(self, path: str, changes: Mapping[str, Value]) -> Bound | None:
        setting = self._mechanism.settings[path]
        if not path.startswith("components.") or setting.parameter.unit not in _GAINS:
            return None
        part = self._mechanism.components[path.split(".")[1]]
        if setting.parameter.unit == "kg" and kind_of(part) is not Kind.INERTANCE:
            return None
        given = np.asarray(changes.get(path, setting.value), dtype=float)
        value = float(abs(given).max())
        shape = given / value if value else np.ones(())
        others = self._total(changes) - self._share(part, changes)

        def stable(size: float) -> bool:
            return self._holds(
                others + self._compute_share(part, {**changes, path: (size * shape).tolist()})
            )

        # The stable sizes form one interval. Find a point of it, near the given value, then its ends.
        ladder = sorted(
            np.geomspace(1e-4, 1e8, 49), key=lambda size: abs(math.log(size / (value or 1)))
        )
        inside = next((size for size in (value, *ladder) if stable(size)), None)
        if inside is None:
            return None
        ends = []
        for outside, unbounded in ((1e-6, 0.0), (1e9, math.inf)):
            good, open_end = max(inside, 1e-6), stable(outside)
            for _ in range(0 if open_end else 16):
                middle = math.sqrt(good * outside)
                good, outside = (middle, outside) if stable(middle) else (good, middle)
            ends.append(unbounded if open_end else good)
        return Bound(path, value, setting.parameter.unit_on(setting.axes), *ends)

    def _measure(self, changes: Mapping[str, Value]) -> Array:
        """Every row's Jacobian at each pose, with orientation goals reached."""
        probe, jacobians = self._probe, []
        probe.program.numbers[:] = self._mechanism.numbers(changes)
        turns = [
            p
            for p in self._mechanism.coordinates.values()
            if "goal" in p.settings and p.type is FrameOrientation
        ]
        for q in self._poses:
            probe.load_state(q, np.zeros(probe.robot.nv))
            probe.activate(anchored=turns)
            jacobians.append(probe.program.jacobian().copy())
        return np.array(jacobians)

    def _total(self, changes: Mapping[str, Value]) -> Array:
        return sum(self._share(part, changes) for part in self._mechanism.components.values())  # type: ignore[return-value]

    def _share(self, part: Part, changes: Mapping[str, Value]) -> Array:
        key = [changes.get(setting.path, setting.value) for setting in part.settings.values()]
        if part.name not in self._shares or self._shares[part.name][0] != key:
            self._shares[part.name] = key, self._compute_share(part, changes)
        return self._shares[part.name][1]

    def _compute_share(self, part: Part, changes: Mapping[str, Value]) -> Array:
        """One component's part of K, D and M, at each pose."""
        kind: Any = part.type
        values = part.values(changes)
        enabled = values["enabled"][0, 0]
        gains = [*kind.steepest(values), 0.0]
        if kind_of(part) is Kind.INERTANCE:
            gains[2] = kind.matrix(next(iter(values.values())))
        size = part.signal.axes.size
        square = [g if np.shape(g) == (size, size) else np.eye(size) * g for g in gains]
        rows = part.signal.rows
        if part.sources and part.sources[0].type is Norm:
            # A length can turn to any direction, and at zero it has none.
            rows = part.sources[0].inputs
            square = [np.eye(len(rows)) * gain for gain in square]
        jacobian = self._jacobians[:, list(rows)]
        return enabled * (jacobian.transpose(0, 2, 1) @ np.array(square)[:, None] @ jacobian)

    def _holds(self, total: Array) -> bool:
        stiffness, damping, virtual = total
        nv = self._mechanism.robot.nv
        inertia = self._inertia + virtual
        damping = damping + self._friction + 2 * TOLERATED_GROWTH * inertia
        a, b, c = (side[:, None, None, None] for side in self._sides)
        margins = c * inertia - a * self._lag**2 * stiffness - b * self._lag * damping
        try:
            np.linalg.cholesky(margins)
            np.linalg.cholesky(
                MAX_INERTANCE_SHARE * self._inertia[:, :nv, :nv] - _felt(virtual, nv)
            )
        except np.linalg.LinAlgError:
            return False
        return True


def _felt(virtual: Array, nv: int) -> Array:
    """The virtual inertia that the robot feels once the virtual states are free to give way."""
    direct, across = virtual[:, :nv, :nv], virtual[:, nv:, :nv]
    if not across.any():
        return direct
    return direct - across.transpose(0, 2, 1) @ np.linalg.solve(virtual[:, nv:, nv:], across)
