"""The clearance check: keeps links a margin from each other and from the zones.

Only the approach along the normal between two solids is braked, so they slide along each other.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from gems_control.dynamics.bodies import Bodies, acceleration_at, add_row, velocity_at
from gems_control.dynamics.observer import SLOW_GAIN
from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Terms
from gems_control.geometry.distances import Shapes, capsule_gap, pack, placed, separation
from gems_control.geometry.manifold import coincide, is_recent, manifolds, recall, remember
from gems_control.geometry.pairs import Gaps, guarded_pairs
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_control.kernels.small_matrices import (
    Triple,
    add,
    cross,
    dot,
    norm,
    scale,
    store,
    subtract,
    triple,
    turn,
    unrotate,
)
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Constraints
from gems_control.safety.joint_limits import approach_speed
from gems_control.safety.parameters import HIGHER, Limit, limit
from gems_description.errors import InputError
from gems_description.model import Array

_ROWS = 64  # The nearest pairs get them.
_NEAR = 0.04  # m beyond its margin, within which a pair at rest gets a row
_LOOK_AHEAD = 3.0  # horizons after which a second point of a pair may be the nearest
_RETREAT = 0.05  # m/s at most, with which a pair that is within its margin is moved apart
_STANDING_BRAKE = 0.03  # share of its weight with which a standing robot is braked before a zone


class _Tables(NamedTuple):
    pairs: Records
    manifolds: Records
    rows: Records
    moved: Array  # a pose, some time ahead
    relative: Array  # a twist
    peak: Array
    acceleration: Array
    surplus: Array  # by which each joint's acceleration has lately passed the predicted one


@helper
def _free_row(t: _Tables, used: int, room: float) -> int:
    """The next row; or once all are used, that of the farthest pair, or -1 if this is farther."""
    if used < t.rows.size:
        return used
    farthest = 0
    for row in range(t.rows.size):
        farthest = row if t.rows[row].room > t.rows[farthest].room else farthest
    return farthest if t.rows[farthest].room > room else -1


@helper
def _spare_the_legs(row: Array, terms: Terms) -> float:
    """Take the standing legs out of a row, if the other joints can brake in their place.

    With the legs, braking would be a force from outside, and the body would have to lean on it.

    Returns:
        The speed that the legs gave along the row, if they were taken out.
    """
    whole = 0.0
    shared = 0.0
    own = 0.0
    for j in range(row.size):
        for k in range(row.size if row[j] != 0.0 else 0):
            part = row[j] * terms.inverse[j, k] * row[k]
            whole += part
            shared += 0.0 if terms.grounded[j] else part
            own += 0.0 if terms.grounded[j] or terms.grounded[k] else part
    carried = 0.0
    for j in range(row.size if shared > 0.5 * max(whole, own) else 0):
        if terms.grounded[j]:
            carried += row[j] * terms.v[j]
            row[j] = 0.0
    return carried


@helper
def _add_barrier(
    bounds: Constraints,
    t: _Tables,
    bodies: Bodies,
    terms: Terms,
    used: int,
    index: int,
    gap: float,
    point: Triple,
    normal: Triple,
    standing_brake: float,
) -> int:
    """Write the row for a pair's `gap` at a `point` of its first solid. Returns the rows in use."""
    pair = t.pairs[index]
    place = _free_row(t, used, gap - pair.margin_now)
    if place < 0:
        return used
    row = bounds.rows[place]
    for j in range(row.size):
        row[j] = 0.0
    add_row(row, bodies.jacobians[pair.body_a], point, normal)
    add_row(row, bodies.jacobians[pair.body_b], point, scale(-1.0, normal))
    carried = _spare_the_legs(row, terms) if bodies.root_rates.size else 0.0
    force = math.inf
    mobility = 0.0
    on_legs = False
    for j in range(row.size):
        if abs(row[j]) <= 1e-9:
            row[j] = 0.0  # It moves both alike, and the solver must not enlist it.
        else:
            # Half of the spare torque, as other pairs brake at the same time.
            spare = 0.5 * max(t.peak[j] - abs(terms.weight[j]), 0.1 * t.peak[j])
            force = min(force, spare / abs(row[j]))
            on_legs |= terms.grounded[j]
            for k in range(row.size):
                mobility += row[j] * terms.inverse[j, k] * row[k]
    barrier = t.rows[place]
    barrier.pair = index if mobility > 1e-6 else -1
    barrier.room = gap - pair.margin_now
    barrier.on_legs = on_legs
    barrier.carried = carried
    barrier.deceleration = mobility * (min(force, standing_brake) if on_legs else force)
    twist_a = bodies.twists[pair.body_a]
    twist_b = bodies.twists[pair.body_b]
    drift = subtract(
        acceleration_at(twist_a, bodies.drifts[pair.body_a], point),
        acceleration_at(twist_b, bodies.drifts[pair.body_b], point),
    )
    coriolis = scale(2.0, cross(triple(twist_b, 3), velocity_at(t.relative, point)))
    barrier.drift = dot(normal, subtract(drift, coriolis))
    return min(used + 1, t.rows.size)


@helper
def _slack(pair: Record) -> float:
    """Its gap in margins, or minus infinity if it was clear and now touches."""
    if pair["gap"] <= 0.0 and pair["margin_now"] >= pair["margin"] / 2:
        return -math.inf
    return float(pair["gap"] / pair["margin"])


@helper
def _look_ahead(
    t: _Tables, shapes: Shapes, pair: Record, bodies: Bodies, seconds: float, reach: float
) -> tuple[float, Triple, Triple]:
    """The present gap, normal and place of the point that will be nearest after some time.

    The gap is infinite if the pair is moving apart.
    """
    pose_a = bodies.poses[pair.body_a]
    origin = triple(pose_a, 9)
    rotation = scale(seconds, triple(t.relative, 3))
    for axis in range(0, 9, 3):
        store(t.moved, axis, turn(rotation, triple(pose_a, axis)))
    store(t.moved, 9, add(origin, scale(seconds, velocity_at(t.relative, origin))))
    gap, normal, later = separation(
        shapes, pair.a, t.moved, pair.b, bodies.poses[pair.body_b], triple(pair.normal, 0), reach
    )
    point = placed(pose_a, unrotate(t.moved, subtract(later, triple(t.moved, 9))))
    if gap >= pair.gap:
        return math.inf, normal, point
    return gap + dot(normal, subtract(point, later)), normal, point


@kernel
def _find_barriers(
    bounds: Constraints,
    t: _Tables,
    shapes: Shapes,
    bodies: Bodies,
    terms: Terms,
    brake: float,
    horizon: float,
    now: float,
) -> int:
    """Measure every pair, and give a row to each that is near. Returns the tightest, or -1."""
    used = 0
    tightest = -1
    for index in range(t.pairs.size):
        pair = t.pairs[index]
        pose_a = bodies.poses[pair.body_a]
        pose_b = bodies.poses[pair.body_b]
        for k in range(6):
            t.relative[k] = bodies.twists[pair.body_a, k] - bodies.twists[pair.body_b, k]
        solid = shapes.solids[pair.a]
        spin = triple(t.relative, 3)
        speed = norm(spin) * solid.capsule_radius + max(
            norm(velocity_at(t.relative, placed(pose_a, triple(solid.start, 0)))),
            norm(velocity_at(t.relative, placed(pose_a, triple(solid.end, 0)))),
        )
        reach = pair.margin + _NEAR + 6.0 * horizon * speed
        pair.gap = capsule_gap(shapes, pair.a, pose_a, pair.b, pose_b)
        normal = point = triple(pair.normal, 0)
        if pair.gap <= reach:
            pair.gap, normal, point = separation(
                shapes, pair.a, pose_a, pair.b, pose_b, normal, reach
            )
            store(pair.normal, 0, normal)
        pair.margin_now = min(max(pair.margin_now, pair.gap), pair.margin)
        stands_still = bodies.planted[pair.body_a] and (
            bodies.planted[pair.body_b] or pair.body_b == 0
        )
        if pair.gap > reach or stands_still:
            continue
        if tightest < 0 or _slack(pair) < _slack(t.pairs[tightest]):
            tightest = index
        manifold = t.manifolds[index]
        remember(manifold, pose_a, pose_b, pair.gap, normal, point, now)
        ahead = _LOOK_AHEAD * horizon
        if speed * ahead >= max(pair.gap - pair.margin - _NEAR, 0.1 * pair.margin):
            gap, next_normal, next_point = _look_ahead(t, shapes, pair, bodies, ahead, reach)
            if gap < math.inf and not coincide(point, normal, next_point, next_normal):
                remember(manifold, pose_a, pose_b, gap, next_normal, next_point, now)
        for entry in manifold:
            if is_recent(entry, now):
                gap, normal, point = recall(entry, pose_a, pose_b)
                gap = max(gap, pair.gap)
                used = _add_barrier(
                    bounds, t, bodies, terms, used, index, gap, point, normal, brake
                )
    for row in range(used, t.rows.size):
        t.rows[row].pair = -1
    return tightest


@kernel
def _learn_surplus(t: _Tables, measured: Array, dt: float) -> None:
    """On the floor the observer cannot tell the model's error in the legs from the ground's force."""
    for j in range(measured.size):
        error = measured[j] - t.acceleration[j]
        t.surplus[j] += SLOW_GAIN * dt * (error - t.surplus[j])


@kernel
def _constrain(
    bounds: Constraints, t: _Tables, v: Array, horizon: float, legs_too: float, stepping: float
) -> int:
    """Bound each row, and return the pair that the command would bring in hardest, or -1."""
    worst = -1
    largest = 0.0
    for row in range(t.rows.size):
        barrier = t.rows[row]
        bounds.lower[row] = -math.inf
        if barrier.pair < 0 or (barrier.on_legs and not legs_too):
            continue
        closing = -barrier.carried
        acceleration = 0.0
        drift = barrier.drift
        for j in range(v.size):
            closing -= bounds.rows[row, j] * v[j]
            acceleration += bounds.rows[row, j] * t.acceleration[j]
            drift += bounds.rows[row, j] * t.surplus[j]
        room = barrier.room - max(closing, 0.0) * horizon
        if barrier.on_legs and stepping and room > 0.0:  # Legs pass each other closely, at speed.
            continue
        allowed = max(approach_speed(room, barrier.deceleration, horizon), -_RETREAT)
        needed = (closing - allowed) / horizon
        if barrier.on_legs:
            needed = min(needed, 2.0 * barrier.deceleration)
        bounds.lower[row] = needed - drift
        excess = (bounds.lower[row] - acceleration) / barrier.deceleration
        if excess > largest:
            worst = barrier.pair
            largest = excess
    return worst


class ClearanceCheck(Check):
    """Brakes each pair of links, and each link before each zone. It stops if one touches after all.

    A pair that starts within its margin may only move apart.

    Attributes:
        names: For each pair, its link, and the other link or the zone.
        pairs: For each, the `gap` [m], which is a lower bound while they are far apart, and the
            `margin` [m].
    """

    name = "clearance"
    limits: ClassVar[dict[str, Limit]] = {
        "clearance.margin": limit(
            "Distance that links keep from each other and from zones", 0.02, "m", HIGHER, upper=1
        ),
        "clearance.self_collision": limit("Whether links are kept apart", True, "", HIGHER),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        limits = context.limits
        support = context.support
        robot = limits.loaded_robot()
        solids = limits.geometry.solids
        own = guarded_pairs(robot, solids, robot.ready_pose)
        own = [
            (a, b)
            for a, b in own
            if limits["clearance.self_collision"]
            and frozenset((solids[a].link, solids[b].link)) not in limits.allowed_pairs
        ]
        self.names = [(solids[a].link, solids[b].link) for a, b in own]
        moving = {sites.link for sites in context.sites}
        for zone in limits.zones:
            if not zone.links & moving:
                raise InputError(
                    f"the zone '{zone.name}' guards nothing: none of its links has a shape and moves"
                )
        indices = list(own)
        obstacles = [(zone, obstacle) for zone in limits.zones for obstacle in zone.obstacles]
        for number, (zone, _) in enumerate(obstacles):
            for index, solid in enumerate(solids):
                if solid.link in zone.links & moving:
                    indices.append((index, len(solids) + number))
                    self.names.append((solid.link, zone.name))
        self._own = len(own)
        shapes = pack(support.robot, solids, [obstacle for _, obstacle in obstacles])
        self.pairs = pairs = records(
            len(indices),
            a=int,
            b=int,
            body_a=int,
            body_b=int,
            normal=(float, 3),
            gap=float,
            margin=float,
            margin_now=float,  # less, while a pair that started within its margin moves out
        )
        pairs["a"], pairs["b"] = np.array(indices, dtype=int).reshape(-1, 2).T
        pairs["body_a"] = shapes.solids["carrier"][pairs["a"]]
        pairs["body_b"] = shapes.solids["carrier"][pairs["b"]]
        gaps = Gaps(robot, solids, indices, [obstacle for _, obstacle in obstacles])
        # Links that are built close to each other must still be able to move.
        pairs["margin"] = limits["clearance.margin"]
        at_ready = gaps.at(robot.ready_pose)[: len(own)]
        pairs["margin"][: len(own)] = np.minimum(limits["clearance.margin"], at_ready / 2)
        pairs["normal"] = gaps.normals
        rows = records(
            _ROWS,
            pair=int,
            room=float,
            drift=float,
            deceleration=float,
            on_legs=bool,
            carried=float,  # speed along the row that comes from legs which it leaves out
        )
        rows["pair"] = -1
        command = context.command
        terms = support.terms
        tables = _Tables(
            pairs=pairs,
            manifolds=manifolds(len(pairs)),
            rows=rows,
            moved=np.zeros(12),
            relative=np.zeros(6),
            peak=command.peak,
            acceleration=command.acceleration,
            surplus=np.zeros_like(terms.v),
        )
        self._standing = support.robot.floating
        measured = context.observer.residuals.acceleration
        self._learn_surplus = bind(_learn_surplus, tables, measured, floats=1)
        self.constraints = bounds = Constraints.unused(_ROWS, terms.v.size)
        brake = _STANDING_BRAKE * robot.mass * GRAVITY
        self._find_barriers = bind(
            _find_barriers, bounds, tables, shapes, support.bodies, terms, brake, floats=2
        )
        self._constrain = bind(_constrain, bounds, tables, terms.v, floats=3)
        # Long enough to take back, at the permitted rate, what the contact check lets drive a link.
        self._ramp = 0.012 + 0.2 * float((command.peak / command.rate).max())
        self._clock = 0.0
        self._tightest = -1
        self._braked = 0
        self.restart()

    @property
    def _horizon(self) -> float:
        return self._ramp + 2.0 * self.step.latency

    @property
    def braked_pair(self) -> tuple[str, ...]:
        """The `names` of the pair that was last braked."""
        return self.names[self._braked] if self.names else ()

    def restart(self) -> None:
        self.pairs["margin_now"] = np.minimum(self.pairs["gap"], self.pairs["margin"])
        self._tightest = -1

    def prepare(self) -> None:
        if not self.step.continues:
            self.pairs["margin_now"] = -math.inf
        elif self._standing and self.step.commanding:
            self._learn_surplus(self.step.dt)
        self._clock += self.step.dt
        self._tightest = self._find_barriers(self._horizon, self._clock)

    def monitor(self) -> str | None:
        if self._tightest < 0 or not self.step.running:
            return None
        if _slack(self.pairs[self._tightest]) > -math.inf:
            return None
        return "{}: {} has reached {}".format(*self._words(self._tightest))

    def constrain(self, attempt: int) -> bool:
        # A standing robot's hold must be free to use its legs for balance.
        step = self.step
        if attempt or (pair := self._constrain(self._horizon, step.running, step.stepping)) < 0:
            return False
        self._braked = pair
        return True

    def _words(self, pair: int) -> tuple[str, str, str]:
        link, other = self.names[pair]
        if pair < self._own:
            return "self-collision", link, other
        return "workspace", link, "the edge of stay_in" if other == "stay_in" else other

    def limiting(self) -> str:
        return "{}: keeping {} from {}".format(*self._words(self._braked))

    def figures(self) -> dict[str, float]:
        if self._tightest < 0:
            return {"margin": 1.0}
        pair = self.pairs[self._tightest]
        share = min(float(pair["gap"] / pair["margin"]), 1.0)
        return {"margin": share, "nearest pair [m]": float(pair["gap"])}

    def take_over(self, old: "ClearanceCheck") -> None:
        self.restart()
