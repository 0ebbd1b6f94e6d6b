"""A force on any link, from how the residuals have changed.

Every change is weighted by how far it may be off, and a force is fitted at each site of each link.
The ground's wrenches, and contacts that the watched points already feel, are unknowns of the same
fit. With their weighted columns C, what they leave of a signal s is (1 + C C^T)^-1 s.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.bodies import Bodies, add_row, at_point, symmetric_product, velocity_at
from gems_control.dynamics.robot import GRAVITY
from gems_control.estimation.memory import Memory
from gems_control.estimation.observer import SLOW_GAIN
from gems_control.estimation.residual_changes import BASELINE_GAIN, GRADUAL, SUDDEN, ResidualChanges
from gems_control.estimation.settings import Settings
from gems_control.estimation.support import Support
from gems_control.geometry.distances import placed
from gems_control.geometry.sites import in_body
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_control.kernels.small_matrices import (
    combine,
    dot,
    norm,
    scale,
    solve_symmetric,
    store,
    subtract,
    triple,
    unit,
)
from gems_description.feet import feet_of
from gems_description.model import Array

GRIP = 0.05
"""How far [m] from its point an intended contact may act."""

_PRIOR = 3.0  # collision levels; of two forces that explain as much, the smaller wins
_LEAST = 0.8  # squared and weighted signal, under which no force can be significant
_CLEARLY = 1.05  # times as much that a link must explain, to win over one nearer the root
_NAMED = 0.7  # significance from which a force is named, once something else has stopped the gate
_GROUND = 1e4  # N or N m that a foot may get
_FELT = 5.0  # N from which a watched point's force counts as a contact
_GRADUAL_EVERY = 0.01  # s
_STANDING_DOUBT = 1.6  # more evidence that the gradual band needs, as legs magnify friction
_LEG_EVIDENCE = 0.45  # gradual significance that stops, if a standing leg may be the cause
_WEDGE = 5.0  # times the fitted force that a surface may press with, if it slides by at a slant
_PRESSING = 0.2  # W that a link must spend against the fitted force, to count as pressing
_ROOT_BODY = 1  # of a floating robot; 0 is the world
_TRIAL_FORCE = 1000.0  # N, past which a link counts as feeling nothing


class _Chains(NamedTuple):
    """What gives a body's Jacobian with the root free, with a column for each channel."""

    axes: Array
    supports: Records  # per body, the rates that move it and their channels; a gain of 0 ends them
    weights: Array
    jacobian: Array


class _Unknowns(NamedTuple):
    places: Records  # the feet, then the watched points, then the patches on surfaces
    sizes: Records  # how large a wrench may be at each foot and point
    borne: Records  # and at each patch
    basis: Array  # rows q, such that (1 + C C^T)^-1 = 1 - sum of q q^T
    work: Array


@helper
def _find_jacobian(chains: _Chains, body: int) -> None:
    jacobian = chains.jacobian
    for k in range(jacobian.shape[0]):
        for i in range(jacobian.shape[1]):
            jacobian[k, i] = 0.0
    for link in chains.supports[body]:
        if link.gain == 0.0:
            break
        share = link.gain * chains.weights[link.channel]
        for k in range(6):
            jacobian[k, link.channel] += share * chains.axes[link.rate, k]


@helper
def _project(basis: Array, count: int, values: Array, out: Array) -> float:
    """Write what the unknowns leave of `values`, and return its product with them."""
    for i in range(values.size):
        out[i] = values[i]
    for a in range(count):
        amount = 0.0
        for i in range(values.size):
            amount += basis[a, i] * values[i]
        for i in range(values.size):
            out[i] -= amount * basis[a, i]
    total = 0.0
    for i in range(values.size):
        total += values[i] * out[i]
    return total


@kernel
def _remember(
    places: Records, sizes: Records, forces: Array, planted: Array, poses: Array, dt: float
) -> None:
    """Say how large each unknown may be. A band still shows a contact for a while after it ended."""
    feet = places.size - forces.shape[0]
    fading = 1.0 - BASELINE_GAIN * dt
    for index in range(places.size):
        place = places[index]
        size = sizes[index]
        if index < feet:
            size.force = size.moment = _GROUND * planted[place.body]
            continue
        felt = min(max(norm(triple(forces[index - feet], 0)), place.intended), place.level)
        # To the residuals, a new payload is a sudden force at its point.
        size.force = max(felt, fading * size.force, _PRIOR * abs(place.weight - size.weight))
        size.moment = max(GRIP * place.intended, fading * size.moment)
        size.weight = place.weight
        here = placed(poses[place.body], triple(place.offset, 0))
        kept = fading if size.force > _FELT else 0.0
        store(size.was, 0, combine(kept, triple(size.was, 0), 1.0 - kept, here))
        size.moved = norm(subtract(here, triple(size.was, 0)))


@kernel
def _remember_patches(places: Records, sizes: Records, patches: Records, dt: float) -> bool:
    """Likewise, for the sudden band. Says whether a surface has lately borne a force."""
    fading = 1.0 - 0.5 * SLOW_GAIN * dt
    borne = False
    for index in range(patches.size):
        patch = patches[index]
        size = sizes[index]
        force = _PRIOR * patch.force if patch.force > _FELT else 0.0
        size.force = max(force, fading * size.force)
        size.moment = max(patch.spread * force, fading * size.moment)
        if force:
            store(places[index].offset, 0, triple(patch.offset, 0))
        borne |= size.force > _FELT
    return borne


@kernel
def _discount(
    unknowns: _Unknowns,
    chains: _Chains,
    poses: Array,
    signal: Array,
    left: Array,
    found: Record,
    gradual: float,
) -> float:
    """Write what the unknowns leave of the signal, and return how much there is to explain."""
    count = 0
    column = unknowns.work
    for index in range(unknowns.places.size):
        place = unknowns.places[index]
        known = unknowns.sizes.size
        size = unknowns.sizes[index] if index < known else unknowns.borne[index - known]
        if size.force <= _FELT:
            continue
        _find_jacobian(chains, place.body)
        position = placed(poses[place.body], triple(place.offset, 0))
        # The gradual band keeps a contact where it lately was, while a hand leads the robot on.
        moment = max(size.moment, gradual * size.moved * size.force)
        for k in range(6 if moment else 3):
            for i in range(column.size):
                column[i] = 0.0 if k < 3 else moment * chains.jacobian[k, i]
            add_row(column, chains.jacobian, position, scale(size.force, unit(k)))
            row = unknowns.basis[count]
            factor = 1.0 / math.sqrt(1.0 + _project(unknowns.basis, count, column, row))
            for i in range(row.size):
                row[i] *= factor
            count += 1
    found.unknowns = count
    return _project(unknowns.basis, count, signal, left)


class _Fit(NamedTuple):
    sites: Records
    left: Array
    bias_shares: Array
    projected: Array  # a body's Jacobian, less what the unknowns explain
    evidence: Array
    normal: Array
    local: Array
    pattern: Array  # the signal that the best force gives, likewise
    twists: Array


@helper
def _has_blind_direction(information: Array, prior: float) -> bool:
    """Whether the joints say so little of a force along some direction that the prior decides."""
    variance = 0.0
    for axis in range(3):
        variance += solve_symmetric(information, unit(axis))[axis]
    return variance * prior > 0.5


@kernel
def _search(
    fit: _Fit, chains: _Chains, basis: Array, poses: Array, found: Record, prior: float
) -> None:
    """Find the site whose force explains most, with a `prior` [1/N^2] on that force."""
    best = 0.0
    best_body = body = -1
    own = 0.0
    for index in range(fit.sites.size):
        site = fit.sites[index]
        if site.body != body:
            body = site.body
            _find_jacobian(chains, body)
            for k in range(fit.evidence.size):
                _project(basis, found.unknowns, chains.jacobian[k], fit.projected[k])
                total = 0.0
                for i in range(fit.left.size):
                    total += chains.jacobian[k, i] * fit.left[i]
                fit.evidence[k] = total
            symmetric_product(chains.jacobian, fit.projected, fit.normal)
        position = placed(poses[body], triple(site.offset, 0))
        at_point(fit.normal, position, fit.local)
        for axis in range(3):
            fit.local[axis, axis] += prior
        evidence = velocity_at(fit.evidence, position)
        force = solve_symmetric(fit.local, evidence)
        score = dot(evidence, force)
        if score > best * (1.0 if body == best_body else _CLEARLY):
            best = score
            best_body = body
            found.site = index
            # The prior has shrunk the force; along its direction, undo that.
            own = max(score - prior * dot(force, force), 1e-12)
            found.force = norm(force) * score / own
            power = -dot(force, velocity_at(fit.twists[body], position)) * score / own
            found.wedging = power > _PRESSING and _has_blind_direction(fit.local, prior)
            for i in range(fit.pattern.size):
                fit.pattern[i] = 0.0
            add_row(fit.pattern, fit.projected, position, force)
    # Friction and the model's error may all lean one way, so they add up; the rest adds in squares.
    bias = 0.0
    variance = own
    for i in range(fit.pattern.size):
        bias += abs(fit.pattern[i]) * fit.bias_shares[i]
        variance -= (fit.pattern[i] * fit.bias_shares[i]) ** 2
    found.significance = best / math.sqrt(bias**2 + max(variance, 1e-12)) if best else 0.0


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
        self._chains = chains = _Chains(
            bodies.axes, _supports(bodies), changes.weights, np.zeros((6, size))
        )
        borne = memory.keep(
            f"sizes of {len(patches)} patches", lambda: _sizes(np.zeros(len(patches)))
        )
        basis = np.zeros((6 * len(every_place), size))
        unknowns = _Unknowns(every_place, sizes, borne, basis, np.zeros(size))
        fit = _Fit(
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
        prior = (_PRIOR * self._level) ** -2
        self._remember = bind(
            _remember, places, sizes, forces, bodies.planted, bodies.poses, floats=1
        )
        self._remember_patches = len(patches) and bind(
            _remember_patches, patch_places, borne, patches, floats=1
        )
        self._discount = bind(
            _discount, unknowns, chains, bodies.poses, changes.signal, fit.left, found, floats=1
        )
        self._search = bind(_search, fit, chains, unknowns.basis, bodies.poses, found, prior)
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
        if slight and not self._found_on_the_support() and self._point_sizes.max(initial=0) > _FELT:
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
            _find_jacobian(chains._replace(supports=chains.supports.view(np.recarray)), group.body)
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
