"""Where links can be at all: a ball that holds each of them in every pose."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gems_control.geometry.solids import Solid
from gems_description.feet import feet_of
from gems_description.model import Array, Joint, Model


class Ball(NamedTuple):
    """All points within `radius` [m] of `centre`."""

    centre: Array
    radius: float


def _chain(model: Model, link: str) -> list[Joint]:
    """The joints from the root to a link."""
    joint_to = {joint.child: joint for joint in model.joints.values()}
    chain: list[Joint] = []
    while joint := joint_to.get(link):
        chain.insert(0, joint)
        link = joint.parent
    return chain


def is_driven(model: Model, link: str) -> bool:
    """Whether a joint that we command moves a link against the root."""
    return any(joint.kind != "fixed" and not joint.passive for joint in _chain(model, link))


def _length(chain: Iterable[Joint]) -> float:
    """The farthest that the end of a chain can be from its start [m]."""
    return sum(math.hypot(*joint.origin.xyz) + _stroke(joint) for joint in chain)


def _stroke(joint: Joint) -> float:
    return max(map(abs, joint.travel)) if joint.kind == "prismatic" else 0.0


def reach_of(model: Model, solids: Iterable[Solid], standing: bool) -> dict[str, Ball]:
    """A ball for each link that moves and has solids. It ignores joint ranges, so it errs wide.

    They are in the root's frame or, for a robot that is `standing` where it started, in ``odom``.
    """
    sizes: dict[str, float] = {}
    for solid in solids:
        size = float(np.linalg.norm(solid.vertices, axis=1).max()) + solid.radius
        sizes[solid.link] = max(size, sizes.get(solid.link, 0.0))
    placed = model.placements({joint.name: joint.ready for joint in model.actuated})
    if standing:
        feet = feet_of(model)
        soles = np.array([(placed[foot.link] @ (*foot.centre, 1))[:3] for foot in feet])
        leg = max(_length(_chain(model, foot.link)) + math.hypot(*foot.centre) for foot in feet)
        root = leg + float(np.linalg.norm(soles - soles.mean(axis=0), axis=1).max())
        return {
            link: Ball(np.zeros(3), root + _length(_chain(model, link)) + size)
            for link, size in sizes.items()
        }
    balls = {}
    for link in (link for link in sizes if is_driven(model, link)):
        chain = _chain(model, link)
        first = next(index for index, joint in enumerate(chain) if joint.kind != "fixed")
        pivot = chain[first]
        centre = (placed[pivot.parent] @ (*pivot.origin.xyz, 1))[:3]
        balls[link] = Ball(centre, _stroke(pivot) + _length(chain[first + 1 :]) + sizes[link])
    return balls
