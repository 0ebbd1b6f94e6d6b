"""The clearance check: keeps links a margin from each other and from the zones.

Only the approach along the normal between two solids is braked, so they slide along each other.
"""

import math
from typing import ClassVar

import numpy as np

from gems_control.dynamics.robot import GRAVITY
from gems_control.geometry.distances import pack
from gems_control.geometry.manifold import manifolds
from gems_control.geometry.pairs import Gaps, guarded_pairs
from gems_control.kernels.compiled import bind, records
from gems_control.safety.barriers import (
    Tables,
    bound_approaches,
    find_barriers,
    learn_surplus,
    slack,
)
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Constraints
from gems_control.safety.parameters import HIGHER, Limit, limit
from gems_description.errors import InputError

_ROWS = 64  # The nearest pairs get them.
_STANDING_BRAKE = 0.03  # share of its weight with which a standing robot is braked before a zone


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
        tables = Tables(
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
        self._learn_surplus = bind(learn_surplus, tables, measured, floats=1)
        self.constraints = bounds = Constraints.unused(_ROWS, terms.v.size)
        brake = _STANDING_BRAKE * robot.mass * GRAVITY
        self._find_barriers = bind(
            find_barriers, bounds, tables, shapes, support.bodies, terms, brake, floats=2
        )
        self._constrain = bind(bound_approaches, bounds, tables, terms.v, floats=3)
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
        if slack(self.pairs[self._tightest]) > -math.inf:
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
