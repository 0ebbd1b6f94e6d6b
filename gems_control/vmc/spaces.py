"""Where goals live: straight lines between points or joint positions, and turns between orientations."""

import math

import numpy as np
import pinocchio as pin

from gems_description.model import Array


def nearest_turn(rotation: Array, other: Array) -> Array:
    """A rotation vector, or the one a full turn away that means the same, whichever is nearer `other`."""
    flipped = rotation * (1 - 2 * math.pi / (math.hypot(*rotation) or math.inf))
    return flipped if math.dist(flipped, other) < math.dist(rotation, other) else rotation


class Positions:
    """The goals of points and joints."""

    def way(self, start: Array, end: Array) -> Array:
        """The shortest way from one goal to another, along the reference's axes."""
        return end - start

    def moved(self, start: Array, way: Array) -> Array:
        return start + way

    def measured(self, goal: Array, error: Array) -> Array:
        """Where the robot is, from a coordinate's goal and value."""
        return goal + error

    def rates(self, goal: Array, velocity: Array) -> Array:
        """How fast a goal's numbers change at a velocity."""
        return velocity

    def velocity(self, goal: Array, rates: Array) -> Array:
        return rates


class Orientations(Positions):
    """Goals that are rotation vectors. A way is a turn about one axis of the reference."""

    def way(self, start: Array, end: Array) -> Array:
        return np.asarray(pin.log3(pin.exp3(end) @ pin.exp3(start).T))

    def moved(self, start: Array, way: Array) -> Array:
        return np.asarray(pin.log3(pin.exp3(way) @ pin.exp3(start)))

    def measured(self, goal: Array, error: Array) -> Array:
        return self.moved(error, goal)

    def rates(self, goal: Array, velocity: Array) -> Array:
        return np.asarray(np.linalg.solve(pin.Jexp3(goal).T, velocity), dtype=float)

    def velocity(self, goal: Array, rates: Array) -> Array:
        return np.asarray(rates @ pin.Jexp3(goal))
