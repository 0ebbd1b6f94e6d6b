"""Rotations and factorisations for kernels, which must not allocate."""

import math

from gems_control.kernels.compiled import helper
from gems_description.model import Array

Triple = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


@helper
def unit(axis: int) -> Triple:
    """The unit vector along x, y or z, for `axis` 0, 1 or 2."""
    return 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)


@helper
def add(a: Triple, b: Triple) -> Triple:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@helper
def subtract(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def scale(factor: float, a: Triple) -> Triple:
    return factor * a[0], factor * a[1], factor * a[2]


@helper
def norm(a: Triple) -> float:
    return math.sqrt(dot(a, a))


@helper
def store(values: Array, start: int, a: Triple) -> None:
    """The inverse of `triple`."""
    values[start] = a[0]
    values[start + 1] = a[1]
    values[start + 2] = a[2]


@helper
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def triple(values: Array, start: int) -> Triple:
    return values[start], values[start + 1], values[start + 2]


@helper
def combine(s: float, a: Triple, t: float, b: Triple) -> Triple:
    """s a + t b."""
    return s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2]


@helper
def rotate(columns: Array, a: Triple) -> Triple:
    """R a, for a rotation stored column by column."""
    partial = combine(a[0], triple(columns, 0), a[1], triple(columns, 3))
    return add(partial, scale(a[2], triple(columns, 6)))


@helper
def unrotate(columns: Array, a: Triple) -> Triple:
    """R^T a, for a rotation stored column by column."""
    return dot(triple(columns, 0), a), dot(triple(columns, 3), a), dot(triple(columns, 6), a)


@helper
def turn(rotation_vector: Triple, a: Triple) -> Triple:
    """exp(rotation_vector) a."""
    angle = norm(rotation_vector)
    if angle < 1e-12:
        return a
    once = cross(rotation_vector, a)
    twice = cross(rotation_vector, once)
    versine = 2.0 * (math.sin(0.5 * angle) / angle) ** 2
    return add(a, combine(math.sin(angle) / angle, once, versine, twice))


@helper
def logarithm(x: Triple, y: Triple, z: Triple) -> Triple:
    """The rotation vector of the rotation whose columns are x, y and z."""
    # Through the quaternion's largest part, which stays accurate at half a turn.
    trace = x[0] + y[1] + z[2]
    if trace > 0.0:
        w = 1.0 + trace
        axis = (y[2] - z[1], z[0] - x[2], x[1] - y[0])
    elif x[0] >= y[1] and x[0] >= z[2]:
        w = y[2] - z[1]
        axis = (1.0 + 2.0 * x[0] - trace, x[1] + y[0], x[2] + z[0])
    elif y[1] >= z[2]:
        w = z[0] - x[2]
        axis = (x[1] + y[0], 1.0 + 2.0 * y[1] - trace, y[2] + z[1])
    else:
        w = x[1] - y[0]
        axis = (x[2] + z[0], y[2] + z[1], 1.0 + 2.0 * z[2] - trace)
    size = norm(axis)
    factor = 2.0 * math.atan2(size, abs(w)) / size if size > 1e-300 else 0.0
    return scale(factor if w >= 0.0 else -factor, axis)


@helper
def solve_symmetric(matrix: Array, b: Triple) -> Triple:
    """A^-1 b for a symmetric, invertible 3 by 3 matrix."""
    x = triple(matrix[0], 0)
    y = triple(matrix[1], 0)
    z = triple(matrix[2], 0)
    cofactors = dot(b, cross(y, z)), dot(b, cross(z, x)), dot(b, cross(x, y))
    return scale(1.0 / dot(x, cross(y, z)), cofactors)


@helper
def invert_positive(matrix: Array, inverse: Array) -> None:
    """Invert a positive definite matrix by Gauss-Jordan sweeps, skipping its zeros."""
    n = matrix.shape[0]
    for i in range(n):
        for j in range(n):
            inverse[i, j] = matrix[i, j]
    # Leaves first: a tree's inertia matrix then fills in last.
    for k in range(n - 1, -1, -1):
        pivot = 1.0 / inverse[k, k]
        inverse[k, k] = 1.0
        row = inverse[k]
        for j in range(n):
            row[j] *= pivot
        for i in range(n):
            factor = inverse[i, k]
            if i != k and factor != 0.0:
                other = inverse[i]
                other[k] = 0.0
                for j in range(n):
                    other[j] -= factor * row[j]
