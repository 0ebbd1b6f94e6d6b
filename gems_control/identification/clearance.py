"""Whether a pose keeps a robot clear of itself and of the floor."""

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.geometry.distances import HalfSpace
from gems_control.geometry.pairs import Gaps, guarded_pairs, joints_between
from gems_control.geometry.solids import geometry_of
from gems_description.model import Array

MARGIN = 0.04  # m between links
_FLOOR_MARGIN = 0.1  # m
_KEPT_SHARE = 0.7  # of the gap at the start, if that is under the margin


class Clearance:
    """Links that are nearer than the margin at `start` may come a little nearer, but never touch.

    Neighbours, and links that already touch at `start`, are left to the joint limits.
    """

    def __init__(self, robot: Robot, start: Array) -> None:
        solids = geometry_of(robot.model).solids
        floor = HalfSpace((0.0, 0.0, -robot.model.gantry_height), (0.0, 0.0, 1.0))
        pairs = guarded_pairs(robot, solids, start)
        margins = [MARGIN] * len(pairs) + [_FLOOR_MARGIN] * len(solids)
        pairs += [(index, len(solids)) for index in range(len(solids))]
        self._gaps = Gaps(robot, solids, pairs, [floor])
        at_start = self._gaps.at(start)
        self._margins = np.where(at_start > 0, np.minimum(margins, _KEPT_SHARE * at_start), -np.inf)
        self._between = joints_between(robot, solids, pairs)

    def offenders(self, q: Array) -> Array:
        """Which joints lie between two links that are too near at `q`. None, if it is clear."""
        too_near = self._gaps.at(q, reach=_FLOOR_MARGIN) < self._margins
        return np.asarray(self._between[too_near].any(axis=0))
