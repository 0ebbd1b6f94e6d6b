"""Each pair's gap, and for those that are near, how the joints close it."""

import math
from typing import NamedTuple

from gems_control.dynamics.bodies import Bodies, acceleration_at, add_row, velocity_at
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.observer import SLOW_GAIN
from gems_control.geometry.distances import Shapes, capsule_gap, placed, separation
from gems_control.geometry.manifold import coincide, is_recent, recall, remember
from gems_control.kernels.compiled import Record, Records, helper, kernel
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
from gems_description.model import Array

_NEAR = 0.04  # m beyond its margin, within which a pair at rest gets a row
_REST = 0.005  # s between two looks at a pair that is further than that, and than its speed reaches
_LOOK_AHEAD = 3.0  # horizons after which a second point of a pair may be the nearest


class Tables(NamedTuple):
    pairs: Records
    due: Array  # for each, the time of the next look
    manifolds: Records
    rows: Records
    matrix: Array  # for each of those, the rate of its gap per unit of each joint's
    moved: Array  # a pose, some time ahead
    relative: Array  # a twist
    peak: Array
    acceleration: Array
    surplus: Array  # by which each joint's acceleration has lately passed the predicted one


@helper
def _free_row(t: Tables, used: int, room: float) -> int:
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
    t: Tables,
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
    row = t.matrix[place]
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
    barrier.landing = pair.landing * math.sqrt(mobility)  # An impact peaks at v sqrt(k m).
    barrier.mobility = mobility
    barrier.on_legs = on_legs
    barrier.carried = carried
    barrier.sliding = norm(cross(normal, velocity_at(t.relative, point)))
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
    if pair.gap <= 0.0 and pair.margin_now >= pair.margin / 2:
        return -math.inf
    return float(pair.gap / pair.margin)


@helper
def _look_ahead(
    t: Tables, shapes: Shapes, pair: Record, bodies: Bodies, seconds: float, reach: float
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
def find_barriers(
    t: Tables,
    shapes: Shapes,
    bodies: Bodies,
    terms: Terms,
    brake: float,
    horizon: float,
    now: float,
) -> tuple[int, float]:
    """Measure the pairs that are due, and give a row to each that is near.

    Returns:
        The tightest or -1, and its slack.
    """
    used = 0
    tightest = -1
    for index in range(t.pairs.size):
        if t.due[index] > now:
            continue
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
        if pair.landing:
            pair.margin_now = pair.margin
        stands_still = bodies.planted[pair.body_a] and (
            bodies.planted[pair.body_b] or pair.body_b == 0
        )
        if pair.gap > reach:
            phase = index / t.pairs.size  # Spreads the far pairs over the periods.
            t.due[index] = (math.floor(now / _REST - phase) + 1.0 + phase) * _REST
        if pair.gap > reach or stands_still:
            continue
        if not pair.landing and (tightest < 0 or _slack(pair) < _slack(t.pairs[tightest])):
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
                used = _add_barrier(t, bodies, terms, used, index, gap, point, normal, brake)
    for row in range(used, t.rows.size):
        t.rows[row].pair = -1
    return tightest, _slack(t.pairs[tightest]) if tightest >= 0 else math.inf


@kernel
def learn_surplus(t: Tables, measured: Array, dt: float) -> None:
    """Learn what the observer cannot feel: the legs' error on the floor, and a motor's friction.

    That friction, which torque sensors do not see, would keep a slow link from ever landing.
    """
    for j in range(measured.size):
        error = measured[j] - t.acceleration[j]
        t.surplus[j] += SLOW_GAIN * dt * (error - t.surplus[j])
