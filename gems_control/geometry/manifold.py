"""The points at which two solids were lately nearest: their contact manifold.

Where flat faces meet, the nearest point jumps from corner to corner. A limit on that point alone
lets the other corners creep closer.
"""

from gems_control.geometry.distances import placed
from gems_control.kernels.compiled import Record, Records, helper, records
from gems_control.kernels.small_matrices import (
    Triple,
    dot,
    norm,
    rotate,
    store,
    subtract,
    triple,
    unrotate,
)
from gems_description.model import Array

_POINTS = 3  # for each pair
_KEPT_FOR = 0.2  # s


def manifolds(pairs: int) -> Records:
    """Empty ones. Each entry is a `point` of the first solid, facing a plane of the second."""
    entries = records(
        (pairs, _POINTS), point=(float, 3), normal=(float, 3), offset=float, seen=float
    )
    entries["seen"] = -_KEPT_FOR
    return entries


@helper
def coincide(point: Triple, normal: Triple, other: Triple, other_normal: Triple) -> bool:
    """Whether one limit does for both points."""
    return norm(subtract(point, other)) <= 0.01 and dot(normal, other_normal) >= 0.99


@helper
def remember(
    manifold: Records,
    pose_a: Array,
    pose_b: Array,
    gap: float,
    normal: Triple,
    point: Triple,
    now: float,
) -> None:
    """Keep what `separation` found, in place of the entry that it continues, or else the oldest."""
    own_point = unrotate(pose_a, subtract(point, triple(pose_a, 9)))
    own_normal = unrotate(pose_b, normal)
    entry = manifold[0]
    for other in manifold:
        if coincide(own_point, own_normal, triple(other.point, 0), triple(other.normal, 0)):
            entry = other
            break
        if other.seen < entry.seen:
            entry = other
    store(entry.point, 0, own_point)
    store(entry.normal, 0, own_normal)
    entry.offset = dot(normal, subtract(point, triple(pose_b, 9))) - gap
    entry.seen = now


@helper
def is_recent(entry: Record, now: float) -> bool:
    return now - entry.seen < _KEPT_FOR


@helper
def recall(entry: Record, pose_a: Array, pose_b: Array) -> tuple[float, Triple, Triple]:
    """An entry's gap, normal and point in these poses, like those of `separation`."""
    point = placed(pose_a, triple(entry.point, 0))
    normal = rotate(pose_b, triple(entry.normal, 0))
    return dot(normal, subtract(point, triple(pose_b, 9))) - entry.offset, normal, point
