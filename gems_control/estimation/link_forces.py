"""A force on any link, from how the residuals have changed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.bodies import Bodies
from gems_control.dynamics.robot import GRAVITY
from gems_control.estimation.force_fit import (
    FELT,
    GRIP,
    PRIOR,
    Chains,
    Fit,
    Unknowns,
    discount,
    find_jacobian,
    remember,
    remember_patches,
    search,
)
from gems_control.estimation.memory import Memory
from gems_control.estimation.residual_changes import GRADUAL, SUDDEN, ResidualChanges
from gems_control.estimation.settings import Settings
from gems_control.estimation.support import Support
from gems_control.geometry.sites import in_body
from gems_control.kernels.compiled import Records, bind, record, records
from gems_description.feet import feet_of
from gems_description.model import Array

_LEAST = 0.8  # squared and weighted signal, under which no force can be significant
_NAMED = 0.7  # significance from which a force is named, once something else has stopped the gate
_GRADUAL_EVERY = 0.01  # s
_STANDING_DOUBT = 1.6  # more evidence that the gradual band needs, as legs magnify friction
_LEG_EVIDENCE = 0.45  # gradual significance that stops, if a standing leg may be the cause
_WEDGE = 5.0  # times the fitted force that a surface may press with, if it slides by at a slant
_ROOT_BODY = 1  # of a floating robot; 0 is the world
_TRIAL_FORCE = 1000.0  # N, past which a link counts as feeling nothing


class Found(NamedTuple):
    """The `size` [N] of a force on a link. It may be many times larger if either flag is set."""

    link: str
    size: float
    wedging: bool
    grounded: bool  # on a standing leg or the root, between which the fit cannot always tell

    def __str__(self) -> str:
        if self.grounded:
            return f"{self.size:.0f} N on {self.link}, or more on a standing leg"
        if self.wedging:
            return f"{self.link} presses on something with {self.size:.0f} N or more"
        return f"{self.size:.0f} N on {self.link}"


def _supports(bodies: Bodies) -> Records:
    root = len(bodies.root_rates)
    first = 2 if root else 1
    count = len(bodies.parents)
    supports = records((count, count + root), rate=int, channel=int, gain=float)
    for row, body in zip(supports, range(count), strict=True):
        chain = [(rate, rate, 1.0) for rate in range(root)]
        while body >= first:
            chain.append((body - first + root, root + bodies.sources[body], bodies.gains[body]))
            body = bodies.parents[body]
        driven = [link for link in chain if link[2]]
        row[: len(driven)] = driven
    return supports


def _sizes(weights: Array) -> Records:
    sizes = records(
        len(weights), force=float, moment=float, weight=float, was=(float, 3), moved=float
    )
    sizes["weight"] = weights
    return sizes


@dataclass(slots=True)
class _Search:
    share: float = 0.0
    band: int = SUDDEN  # that gave the share
    since_gradual: float = 0.0  # s


class LinkForces:
    """Fits a force on each link.

    Args:
        settings: Where to look, and for how much.
        support: Gives the dynamics.
        changes: What the fit goes by.
        forces: Those that are estimated at the watched points [N].
        patches: Those of `Touches`.
        memory: Where it keeps how large those have lately been.
    """

    def __init__(
        self,
        settings: Settings,
        support: Support,
        changes: ResidualChanges,
        forces: Array,
        patches: Records,
        memory: Memory,
    ) -> None:
        robot = support.robot
        bodies = support.bodies
        size = robot.nv
        self.changes = changes
        self._last = memory.keep("link search", _Search)
        self._level = settings.level
        self._poses = bodies.poses
        self._groups = settings.sites
        self._links = [group.link for group in settings.sites for _ in group.points]
        sites = records(len(self._links), body=int, offset=(float, 3))
        sites["body"] = [group.body for group in settings.sites for _ in group.points]
        sites["offset"] = np.vstack([np.zeros((0, 3)), *(group.points for group in settings.sites)])
        feet = [(foot.link, foot.centre) for foot in feet_of(robot.model)] if robot.floating else []
        watched = [(link, np.array(offset)) for link, offset in settings.points]
        located = [in_body(robot, link, offset) for link, offset in feet + watched]
        every_place = records(
            len(located) + len(patches),
            body=int,
            offset=(float, 3),
            level=float,  # the force that stops
            intended=float,  # the same where a mode has raised it, else 0
            weight=float,  # of the payload
        )
        places = every_place[: len(located)]
        patch_places = every_place[len(located) :]
        patch_places["body"] = patches["body"]
        places["body"] = [place.body for place in located]
        places["offset"] = [place.points for place in located]
        points = places[len(feet) :]
        points["level"] = settings.point_levels
        points["intended"] = np.where(points["level"] > self._level, points["level"], 0.0)
        points["weight"] = GRAVITY * np.array(settings.payloads)
        sizes = memory.keep("contact sizes", lambda: _sizes(places["weight"]))
        self._point_sizes = sizes["force"][len(feet) :]
        self._intended = points["intended"]
        self._found = found = record(
            unknowns=int, site=int, force=float, significance=float, wedging=bool
        )
        self._chains = chains = Chains(
            bodies.axes, _supports(bodies), changes.weights, np.zeros((6, size))
        )
        borne = memory.keep(
            f"sizes of {len(patches)} patches", lambda: _sizes(np.zeros(len(patches)))
        )
        basis = np.zeros((6 * len(every_place), size))
        unknowns = Unknowns(every_place, sizes, borne, basis, np.zeros(size))
        fit = Fit(
            sites=sites,
            left=np.zeros(size),
            bias_shares=changes.bias_shares,
            projected=np.zeros((6, size)),
            evidence=np.zeros(6),
            normal=np.zeros((6, 6)),
            local=np.zeros((3, 3)),
            pattern=np.zeros(size),
            twists=bodies.twists,
        )
        prior = (PRIOR * self._level) ** -2
        self._remember = bind(
            remember, places, sizes, forces, bodies.planted, bodies.poses, floats=1
        )
        self._remember_patches = len(patches) and bind(
            remember_patches, patch_places, borne, patches, floats=1
        )
        self._discount = bind(
            discount, unknowns, chains, bodies.poses, changes.signal, fit.left, found, floats=1
        )
        self._search = bind(search, fit, chains, unknowns.basis, bodies.poses, found, prior)
        self._doubt = _STANDING_DOUBT if robot.floating else 1.0
        self._standing = robot.floating
        self._site_bodies = sites["body"]
        self._sources = bodies.sources
        self._point_moments = sizes["moment"][len(feet) :]
        self._grounded = support.terms.grounded

    @property
    def share(self) -> float:
        """How near the best explanation is to a collision, which is at 1."""
        return self._last.share

    def _found_on_the_support(self) -> bool:
        """Whether the force that was found is on a standing robot's root, or on a standing leg."""
        body = self._site_bodies[self._found["site"]]
        return self._standing and bool(body == _ROOT_BODY or self._grounded[self._sources[body]])

    def _refit_with_grips(self, band: int) -> None:
        """Let each contact that a watched point feels lie up to `GRIP` from that point.

        Its moment would look like a small force beside a wrist's axis, and so like a wedge.
        """
        moments = self._point_moments.copy()
        self._point_moments[:] = np.maximum(moments, GRIP * self._point_sizes)
        self._discount(band == GRADUAL)
        self._search()
        self._point_moments[:] = moments

    def _fit(self, band: int) -> float:
        """Find the force that explains a band best, and return how near it is to a stop."""
        self.changes.weigh(band)
        if not self._discount(band == GRADUAL) > _LEAST:
            self._found["significance"] = 0.0
            return 0.0
        self._search()
        slight = self._found["wedging"] and self._found["force"] < self._level
        if slight and not self._found_on_the_support() and self._point_sizes.max(initial=0) > FELT:
            self._refit_with_grips(band)
        if band == GRADUAL and self._found_on_the_support():
            # Most of a force low on a leg goes into the ground, and the rest looks like a small one
            # on the root. So it may be as much larger as a wedge's.
            evidence = self._found["significance"] / _LEG_EVIDENCE
            return float(min(evidence, _WEDGE * self._found["force"] / self._level))
        self._found["significance"] /= self._doubt if band == GRADUAL else 1.0
        force = self._found["force"] * (_WEDGE if self._found["wedging"] else 1.0)
        return float(min(self._found["significance"], force / self._level))

    def update(self, dt: float, gradual: bool) -> None:
        """As `ResidualChanges.update`, and then fit a force."""
        last = self._last
        # The gradual band would keep a sliding contact's past, which no present wrench explains.
        on_surface = self._remember_patches and self._remember_patches(dt)
        self.changes.update(dt, gradual and not on_surface)
        self._remember(dt)
        last.share = self._fit(SUDDEN) if self.changes.settled else 0.0
        last.band = SUDDEN
        last.since_gradual += dt
        if last.since_gradual > _GRADUAL_EVERY and last.share < 1:
            last.since_gradual = 0.0
            if (share := self._fit(GRADUAL)) > last.share:
                last.share = share
                last.band = GRADUAL

    def locate(self) -> Found | None:
        """The force that explains the last update best, if that is significant.

        Here a watched point is one site among the others, unless a mode intends contact there.
        """
        felt = self._point_sizes.copy()
        self._point_sizes[:] = self._intended
        self._fit(self._last.band)
        self._point_sizes[:] = felt
        if self._found["significance"] < _NAMED and self.share < 1:
            return None
        force = float(self._found["force"])
        wedging = bool(self._found["wedging"]) and force < self._level
        grounded = self._last.band == GRADUAL and self._found_on_the_support()
        return Found(self._links[self._found["site"]], force, wedging, grounded)

    def thresholds(self) -> dict[str, float]:
        """For each link at rest in this pose, the sudden force [N] across its far end that stops.

        That is for the direction in which the joints feel it least, and infinite if they do not.
        """
        chains = self._chains
        self._remember(0.0)
        thresholds = {}
        for group in self._groups:
            along = group.points[0] @ self._poses[group.body, :9].reshape(3, 3)
            position = along + self._poses[group.body, 9:]
            chains.weights[:] = 1.0
            find_jacobian(chains._replace(supports=chains.supports.view(np.recarray)), group.body)
            jacobian = chains.jacobian[:3] + np.cross(chains.jacobian[3:].T, position).T
            across = np.linalg.svd(along[None])[2][1:] @ jacobian
            shares = []
            for angle in np.linspace(0, math.pi, 8, endpoint=False):
                self.changes.sudden[:] = _TRIAL_FORCE * (
                    (math.cos(angle), math.sin(angle)) @ across
                )
                shares.append(self._fit(SUDDEN))
            force = max(_TRIAL_FORCE / max(min(shares), 1e-9), self._level)
            thresholds[group.link] = force if force < _TRIAL_FORCE else math.inf
        self.changes.sudden[:] = 0.0
        return thresholds
