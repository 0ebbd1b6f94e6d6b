"""Whether a mechanism's gains are stable for a robot's inertia, at a given rate and delay.

`margins` has the criterion. Each component counts with its steepest slope, at the ready pose and at
a few seeded others.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gems_control.dynamics.elasticity import felt_inertia
from gems_control.dynamics.robot import Robot
from gems_control.vmc.components.base import Kind
from gems_control.vmc.controller import Controller
from gems_control.vmc.coordinates.algebra import Norm
from gems_control.vmc.coordinates.frames import FrameOrientation
from gems_control.vmc.margins import Margins, StandingMargins
from gems_control.vmc.mechanism import Mechanism, kind_of
from gems_control.vmc.parameters import Value
from gems_control.vmc.parts import Part, Setting
from gems_description.errors import InputError
from gems_description.files.quantities import in_unit
from gems_description.model import Array
from gems_description.rotors import with_guessed_rotors

Changes = Mapping[str, Value]

_POSES = 4
_GAINS = ("stiffness", "damping", "inertia", "kg")
_SUSPECTS = 4  # components among which a refusal looks for the gain to name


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
    """Judges settings of a mechanism. It has its own program, so it never disturbs a running one.

    Args:
        mechanism: The mechanism, whose settings may change later.
        rate: Rate of joint states [Hz], in place of the file's ``loop.rate``.
        delay: Time from a state to its torque [s], in place of the file's ``loop.delay``.
    """

    def __init__(
        self, mechanism: Mechanism, rate: float | None = None, delay: float | None = None
    ) -> None:
        rate = mechanism.option("loop.rate") if rate is None else rate
        delay = mechanism.option("loop.delay") if delay is None else delay
        self.conditions = f"{rate:.4g} Hz and {1e3 * delay:.3g} ms of delay"
        self._lag = delay + 0.5 / rate
        self._mechanism = mechanism
        self._probe = Controller(mechanism)
        self._poses = sample_poses(mechanism.robot, _POSES)
        self._margins = self._margins_of(mechanism.robot)
        self._jacobians = self._measure({})
        self._last: tuple[Changes, Array] | None = None
        """The components' settings when the total was last summed, and that total."""

    def check(self, changes: Changes | None = None) -> None:
        """Raise `InputError`, with a gain and its bound, if it is unstable after `changes`."""
        changes = changes or {}
        kept = self._jacobians, self._last
        if any(path.startswith("coordinates.") and not path.endswith(".goal") for path in changes):
            self._jacobians = self._measure(changes)
            self._last = None
        try:
            if self._probe.virtual:
                self._probe.virtual.check(self._mechanism.numbers(changes), self._jacobians[0])
            total = self._total(changes)
            if not self._margins.hold(total):
                raise InputError(self._refusal(total, changes) + self._rotor_advice(total))
        except InputError:
            self._jacobians, self._last = kept
            raise

    def bounds(self, changes: Changes | None = None, most: int | None = None) -> list[Bound]:
        """The bound of each gain that has a stable range, or of the first `most` gains."""
        changes = changes or {}
        total = self._total(changes)
        gains = ((p, s) for p in self._mechanism.components.values() for s in _gains_of(p))
        found = (self._bound(*gain, total, changes) for gain in itertools.islice(gains, most))
        return [bound for bound in found if bound]

    def _refusal(self, total: Array, changes: Changes) -> str:
        """Blame a changed gain, else the gain that needs the smallest cut."""
        parts = list(self._mechanism.components.values())
        changed = [(p, s) for p in parts for s in _gains_of(p) if s.path in changes][:_SUSPECTS]
        bounds = [bound for gain in changed if (bound := self._bound(*gain, total, changes))]
        bounds = bounds or [
            bound
            for part in self._most_harmful(parts, total, changes)[:_SUSPECTS]
            for bound in self._cuts(part, total, changes)
        ]
        others = "with the other gains as they are"
        if not bounds:
            culprit, accomplices, rest = self._offenders(total, changes)
            bounds = list(self._cuts(culprit, rest, changes))
            bounds = bounds or [self._scale_bound(culprit, rest, changes)]
            if accomplices:
                more = f" and {len(accomplices) - 3} more" if len(accomplices) > 3 else ""
                names = ", ".join(part.name for part in accomplices[:3])
                others = f"it is not the only one, and without {names}{more}"
        bound = max(bounds, key=lambda b: b.highest / (b.value or 1))
        return (
            f"{bound.path}: {bound.value:g}{in_unit(bound.unit)} is unstable at {self.conditions}; "
            f"{others}, the bound is {bound}"
        )

    def _rotor_advice(self, total: Array) -> str:
        """What to add to a refusal if a modest rotor inertia on each joint would lift it."""
        robot = self._mechanism.robot
        lacking = [j for j in robot.model.actuated if not j.drive.reflected_inertia]
        if not lacking:
            return ""
        geared = robot.with_model(with_guessed_rotors(robot.model))
        pose, motion, _ = self._margins.weakest(total)
        rates = motion[: robot.nv]
        inertia = robot.mass_matrix(self._poses[pose])
        rotors = geared.mass_matrix(self._poses[pose]) - inertia
        mostly_rotor = rates @ rotors @ rates > rates @ inertia @ rates
        if not (mostly_rotor or self._margins_of(geared).hold(total)):
            return ""
        name = robot.joint_names[int((np.diag(rotors) * rates**2)[robot.base_size :].argmax())]
        return (
            f". The bound is this low because '{name}' has no rotor inertia: give its "
            "reflected_inertia in a robot file (--robot), under 'drives'"
        )

    def _most_harmful(self, parts: list[Part], total: Array, changes: Changes) -> list[Part]:
        """`parts`, in the order of their harm to the least stable motion."""
        pose, motion, weights = self._margins.weakest(total)
        rates = self._jacobians[pose] @ motion

        def harm(part: Part) -> float:
            rows, slopes = _slopes(part, changes)
            return float(weights @ (rates[rows] @ slopes @ rates[rows]))

        return sorted(parts, key=harm, reverse=True)

    def _offenders(self, total: Array, changes: Changes) -> tuple[Part, list[Part], Array]:
        """The most harmful component, others that must go too, and the total without those."""
        left = list(self._mechanism.components.values())
        removed: list[Part] = []
        while left and not self._margins.hold(total):
            left = self._most_harmful(left, total, changes)
            # One at a time while they are few, so that none is blamed in vain.
            count = 1 if len(removed) < 2 * _SUSPECTS else len(removed)
            total = total - sum(self._share(part, changes) for part in left[:count])
            removed += left[:count]
            left = left[count:]
        return removed[0], removed[1:], total + self._share(removed[0], changes)

    def _cuts(self, part: Part, total: Array, changes: Changes) -> Iterator[Bound]:
        """The bounds of those of a component's gains that can be lowered to stability."""
        numbers = [s for s in part.settings.values() if s.parameter.unit and s.value is not None]
        for setting in _gains_of(part) or numbers:
            bound = self._bound(part, setting, total, changes)
            if bound and bound.highest < bound.value:
                yield bound

    def _bound(self, part: Part, setting: Setting, total: Array, changes: Changes) -> Bound | None:
        path = setting.path
        given = np.asarray(changes.get(path, setting.value), dtype=float)
        value = float(abs(given).max())
        shape = given / value if value else np.ones(())
        others = total - self._share(part, changes)

        def stable(size: float) -> bool:
            resized = {**changes, path: (size * shape).tolist()}
            return self._margins.hold(others + self._share(part, resized))

        ends = _stable_range(stable, value)
        return ends and Bound(path, value, setting.parameter.unit_on(setting.axes), *ends)

    def _scale_bound(self, part: Part, total: Array, changes: Changes) -> Bound:
        """The bound of a component's force as a whole, where no one parameter can mend it."""
        share = self._share(part, changes)
        ends = _stable_range(lambda size: self._margins.hold(total + (size - 1) * share), 1.0)
        return Bound(f"components.{part.name}", 1.0, "times its gains", *(ends or (0.0, 0.0)))

    def _margins_of(self, robot: Robot) -> Margins:
        inertia = np.array([robot.mass_matrix(q) for q in self._poses])
        inertia = felt_inertia(robot, inertia, self._lag)
        spread = robot.coupling_matrix
        plant = robot.model.plant
        own_damping = plant.friction_left * spread.T * robot.friction_coefficients[1] @ spread
        # A servo that is told the measured velocity damps nothing. Its drag is not counted on.
        if "velocity" not in plant.command:
            servo = [joint.drive.servo_damping for joint in robot.model.actuated]
            own_damping += np.diag(np.pad(servo, (robot.base_size, 0)))
        kind = StandingMargins if robot.floating else Margins
        return kind(inertia, own_damping, len(self._mechanism.state_rows), self._lag)

    def _measure(self, changes: Changes) -> Array:
        """Every row's Jacobian at each pose, with orientation goals reached."""
        probe = self._probe
        jacobians = []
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

    def _total(self, changes: Changes) -> Array:
        """K, D and virtual inertia of all components. Only those that changed are summed anew."""
        parts = self._mechanism.components.values()
        values: Any = {
            s.path: changes.get(s.path, s.value) for part in parts for s in part.settings.values()
        }
        if self._last is None:
            total: Any = sum(self._share(part, values) for part in parts)
        else:
            before, total = self._last
            for part in parts:
                if any(before[s.path] != values[s.path] for s in part.settings.values()):
                    total = total - self._share(part, before) + self._share(part, values)
        self._last = values, total
        return np.asarray(total)

    def _share(self, part: Part, changes: Changes) -> Array:
        """One component's part of K, D and virtual inertia, at each pose."""
        rows, slopes = _slopes(part, changes)
        jacobian = self._jacobians[:, rows]
        return jacobian.transpose(0, 2, 1) @ slopes[:, None] @ jacobian


def _gains_of(part: Part) -> list[Setting]:
    """A component's stiffnesses, dampings and inertias. The mass of a weight is none of them."""
    units = _GAINS if kind_of(part) is Kind.INERTANCE else _GAINS[:-1]
    return [setting for setting in part.settings.values() if setting.parameter.unit in units]


def _slopes(part: Part, changes: Changes) -> tuple[list[int], Array]:
    """The rows that a component acts on, and its steepest stiffness, damping and inertia there."""
    kind: Any = part.type
    values = part.values(changes)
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
    return list(rows), values["enabled"][0, 0] * np.array(square)


def _stable_range(stable: Callable[[float], bool], value: float) -> tuple[float, float] | None:
    """The sizes that are `stable` form one interval: find a point of it near `value`, then its ends."""
    ladder = sorted(np.geomspace(1e-6, 1e8, 57), key=lambda s: abs(math.log(s / (value or 1))))
    inside = next((size for size in (value, *ladder) if stable(size)), None)
    if inside is None:
        return None

    def end(outside: float, unbounded: float) -> float:
        if stable(outside):
            return unbounded
        good = max(inside, 1e-6)
        for _ in range(16):
            middle = math.sqrt(good * outside)
            good, outside = (middle, outside) if stable(middle) else (good, middle)
        return good

    return end(1e-6, 0.0), end(1e9, math.inf)
