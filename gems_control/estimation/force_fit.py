"""The kernels that fit a force on a link.

Every change is weighted by how far it may be off, and a force is fitted at each site of each link.
The ground's wrenches, and contacts that the watched points already feel, are unknowns of the same
fit. With their weighted columns C, what they leave of a signal s is (1 + C C^T)^-1 s.
"""

import math
from typing import NamedTuple

from gems_control.dynamics.bodies import add_row, at_point, symmetric_product, velocity_at
from gems_control.estimation.observer import SLOW_GAIN
from gems_control.estimation.residual_changes import BASELINE_GAIN
from gems_control.geometry.distances import placed
from gems_control.kernels.compiled import Record, Records, helper, kernel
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
from gems_description.model import Array

GRIP = 0.05
"""How far [m] from its point an intended contact may act."""

PRIOR = 3.0  # collision levels; of two forces that explain as much, the smaller wins
FELT = 5.0  # N from which a watched point's force counts as a contact
_CLEARLY = 1.05  # times as much that a link must explain, to win over one nearer the root
_GROUND = 1e4  # N or N m that a foot may get
_PRESSING = 0.2  # W that a link must spend against the fitted force, to count as pressing


class Chains(NamedTuple):
    """What gives a body's Jacobian with the root free, with a column for each channel."""

    axes: Array
    supports: Records  # per body, the rates that move it and their channels; a gain of 0 ends them
    weights: Array
    jacobian: Array


class Unknowns(NamedTuple):
    places: Records  # the feet, then the watched points, then the patches on surfaces
    sizes: Records  # how large a wrench may be at each foot and point
    borne: Records  # and at each patch
    basis: Array  # rows q, such that (1 + C C^T)^-1 = 1 - sum of q q^T
    work: Array


@helper
def find_jacobian(chains: Chains, body: int) -> None:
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
def remember(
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
        size.force = max(felt, fading * size.force, PRIOR * abs(place.weight - size.weight))
        size.moment = max(GRIP * place.intended, fading * size.moment)
        size.weight = place.weight
        here = placed(poses[place.body], triple(place.offset, 0))
        kept = fading if size.force > FELT else 0.0
        store(size.was, 0, combine(kept, triple(size.was, 0), 1.0 - kept, here))
        size.moved = norm(subtract(here, triple(size.was, 0)))


@kernel
def remember_patches(places: Records, sizes: Records, patches: Records, dt: float) -> bool:
    """Likewise, for the sudden band. Says whether a surface has lately borne a force."""
    fading = 1.0 - 0.5 * SLOW_GAIN * dt
    borne = False
    for index in range(patches.size):
        patch = patches[index]
        size = sizes[index]
        force = PRIOR * patch.force if patch.force > FELT else 0.0
        size.force = max(force, fading * size.force)
        size.moment = max(patch.spread * force, fading * size.moment)
        if force:
            store(places[index].offset, 0, triple(patch.offset, 0))
        borne |= size.force > FELT
    return borne


@kernel
def discount(
    unknowns: Unknowns,
    chains: Chains,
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
        if size.force <= FELT:
            continue
        find_jacobian(chains, place.body)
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


class Fit(NamedTuple):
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
def search(
    fit: Fit, chains: Chains, basis: Array, poses: Array, found: Record, prior: float
) -> None:
    """Find the site whose force explains most, with a `prior` [1/N^2] on that force."""
    best = 0.0
    best_body = body = -1
    own = 0.0
    for index in range(fit.sites.size):
        site = fit.sites[index]
        if site.body != body:
            body = site.body
            find_jacobian(chains, body)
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
