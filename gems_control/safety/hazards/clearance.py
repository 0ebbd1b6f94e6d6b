"""How near the links are to each other, and to the zones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.estimation.estimate import Estimate, read_only
from gems_control.estimation.memory import Memory
from gems_control.geometry.distances import Obstacle, Shapes, pack
from gems_control.geometry.manifold import manifolds
from gems_control.geometry.pairs import Gaps, guarded_pairs
from gems_control.geometry.sites import Sites
from gems_control.kernels.compiled import bind, records
from gems_control.safety.command import Command
from gems_control.safety.hazards.barriers import Tables, find_barriers, learn_surplus
from gems_control.safety.limits import Limits
from gems_control.safety.profile import Profile
from gems_description.errors import InputError
from gems_description.model import Array

_ROWS = 64  # The nearest pairs get them.
_ZONE_KEYS = ("keep_out.", "stay_in.", "surfaces.")
_LANDING = 0.7  # share of a surface's force that an impact is planned for


class _Guarded(NamedTuple):
    """The pairs of links, then those of a link and a zone, with their gaps in the ready pose."""

    names: list[tuple[str, str]]
    indices: list[tuple[int, int]]
    of_links: int
    shapes: Shapes
    gaps: Array
    normals: Array


def _guarded(limits: Limits, carried: Robot, moving: set[str]) -> _Guarded:
    robot = limits.loaded_robot()
    solids = limits.geometry.solids
    indices = [
        (a, b)
        for a, b in limits.once("pairs", lambda: guarded_pairs(robot, solids, robot.ready_pose))
        if limits["clearance.self_collision"]
        and frozenset((solids[a].link, solids[b].link)) not in limits.allowed_pairs
    ]
    names = [(solids[a].link, solids[b].link) for a, b in indices]
    of_links = len(indices)
    obstacles: list[Obstacle] = []
    for zone in (*limits.zones, *(surface.zone for surface in limits.surfaces)):
        if not zone.links & moving:
            raise InputError(
                f"the zone '{zone.name}' guards nothing: none of its links has a shape and moves"
            )
        for obstacle in zone.obstacles:
            for index, solid in enumerate(solids):
                if solid.link in zone.links & moving:
                    indices.append((index, len(solids) + len(obstacles)))
                    names.append((solid.link, zone.name))
            obstacles.append(obstacle)
    gaps = Gaps(robot, solids, indices, obstacles)
    shapes = pack(carried, solids, obstacles)
    return _Guarded(names, indices, of_links, shapes, gaps.at(robot.ready_pose), gaps.normals)


class Clearances:
    """Measures every guarded pair.

    Attributes:
        names: For each pair, its link, and the other link or the zone.
        pairs: For each, the `gap` [m], which is a lower bound while they are far apart, and the
            `margin` [m].
        tightest: The pair that is nearest for its margin, or -1.
        slack: Its gap in margins, or minus infinity if it was clear and now touches.
        tables: With a row for each near pair.
    """

    def __init__(
        self,
        limits: Limits,
        estimate: Estimate,
        links: Sequence[Sites],
        command: Command,
        memory: Memory,
    ) -> None:
        robot = estimate.robot
        guarded = limits.once(
            "guarded",
            lambda: _guarded(limits, robot, {sites.link for sites in links}),
            robot.floating,
            limits["clearance.self_collision"],
            sorted(map(sorted, limits.allowed_pairs)),
            [item for item in limits.parameters().items() if item[0].startswith(_ZONE_KEYS)],
        )
        self.names = guarded.names
        self._of_links = own = guarded.of_links
        self._estimate = estimate
        self._pairs = pairs = records(
            len(guarded.indices),
            a=int,
            b=int,
            body_a=int,
            body_b=int,
            normal=(float, 3),
            gap=float,
            margin=float,
            margin_now=float,  # less, while a pair that started within its margin moves out
            landing=float,  # on a surface: the speed for 1 kg; else 0
        )
        pairs["a"], pairs["b"] = np.array(guarded.indices, dtype=int).reshape(-1, 2).T
        pairs["body_a"] = guarded.shapes.solids["carrier"][pairs["a"]]
        pairs["body_b"] = guarded.shapes.solids["carrier"][pairs["b"]]
        pairs["normal"] = guarded.normals
        pairs["margin"] = limits["clearance.margin"]
        # Links that are built close to each other must still be able to move.
        pairs["margin"][:own] = np.minimum(limits["clearance.margin"], guarded.gaps[:own] / 2)
        self._surfaces = {surface.zone.name: surface for surface in limits.surfaces}
        for pair, gap, (link, other) in list(zip(pairs, guarded.gaps, self.names, strict=True))[
            own:
        ]:
            if surface := self._surfaces.get(other):
                if gap < -surface.tolerance:
                    raise InputError(
                        f"surfaces.{other}: {link} is {-100 * gap:.1f} cm inside it in the ready "
                        "pose; give the surface a shape, or name the links that can touch it"
                    )
                pair["margin"] = surface.tolerance
                # Friction adds to the force, and drags a sliding link further in.
                force = _LANDING * surface.max_force / (1 + surface.friction)
                pair["landing"] = force / math.sqrt(surface.stiffness)
        pairs["margin_now"] = -math.inf
        rows = records(
            _ROWS,
            pair=int,
            room=float,
            drift=float,
            deceleration=float,
            landing=float,  # the speed at which it may arrive
            mobility=float,
            on_legs=bool,
            sliding=float,  # the speed across the normal
            carried=float,  # speed along the row that comes from legs which it leaves out
        )
        rows["pair"] = -1
        self._due = np.zeros(len(pairs))
        tables = Tables(
            pairs=pairs,
            due=self._due,
            manifolds=manifolds(len(pairs)),
            rows=rows,
            matrix=np.zeros((_ROWS, command.peak.size)),
            moved=np.zeros(12),
            relative=np.zeros(6),
            peak=command.peak,
            acceleration=command.acceleration,
            surplus=memory.keep("surplus", lambda: np.zeros(command.peak.size)),
        )
        self.tables = read_only(tables)
        self.pairs = self.tables.pairs
        self.tightest = -1
        self.slack = math.inf
        profile = Profile(limits, robot.floating)
        # Half of the body's brake, as the contact limiter may need the rest.
        brake = profile.stature.brake / 2 if robot.floating else math.inf
        shapes = guarded.shapes._replace(simplex=guarded.shapes.simplex.copy())
        self._find_barriers = bind(
            find_barriers, tables, shapes, estimate.bodies, estimate.terms, brake, floats=2
        )
        self._learn_surplus = bind(learn_surplus, tables, estimate.residuals.acceleration, floats=1)
        # Long enough to take back, at the permitted rate, what the contact limiter lets drive a link.
        self._ramp = 0.012 + 0.2 * float((profile.peak / profile.rate()).max())
        self._clock = 0.0

    @property
    def horizon(self) -> float:
        """The time [s] in which an approach is brought to the speed that it may have."""
        return self._ramp + 2.0 * self._estimate.latency

    def update(self, commanding: bool) -> None:
        """Take the estimate's new dynamics."""
        estimate = self._estimate
        if not estimate.continues:
            self._pairs["margin_now"] = -math.inf
            self._due[:] = 0.0
        elif commanding and (estimate.feet or self._surfaces):
            self._learn_surplus(estimate.dt)
        self._clock += estimate.dt
        self.tightest, self.slack = self._find_barriers(self.horizon, self._clock)

    def accept_pose(self) -> None:
        """A pair that is within its margin now is no fault, and may only move apart."""
        self._pairs["margin_now"] = np.minimum(self._pairs["gap"], self._pairs["margin"])
        self.slack = math.inf

    def words(self, pair: int) -> tuple[str, str, str]:
        """What kind of pair it is, its link, and what that is kept from."""
        link, other = self.names[pair]
        if pair < self._of_links:
            return "self-collision", link, other
        if other in self._surfaces:
            return "surface", link, f"hitting {other}"
        return "workspace", link, "the edge of stay_in" if other == "stay_in" else other
