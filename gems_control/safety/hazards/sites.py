"""The places on the robot that may hit somebody, and the body region that each would meet."""

import math
from collections.abc import Sequence

import numpy as np

from gems_control.estimation.estimate import Estimate, read_only
from gems_control.geometry.sites import Sites, in_body
from gems_control.kernels.compiled import bind, records
from gems_control.safety.bluntness import energy_share
from gems_control.safety.declarations import exposures_of
from gems_control.safety.hazards.impacts import Tables, find_inertias
from gems_control.safety.limits import Limits
from gems_description.model import Vector

_HEAVIEST = 1e4  # kg; keeps L finite in a direction in which a point cannot move
_HEAVIEST_STANDING = 2.0  # times the robot's mass, since a foot is never quite still


def _far_end(limits: Limits, group: Sites) -> Vector:
    """That of a link, in its own frame."""
    origin, *ends = in_body(limits.robot, group.link, np.eye(4, 3, -1)).points
    return tuple(((ends - origin) @ (group.points[0] - origin)).tolist())


class ImpactSites:
    """A part is a watched point, or a link with its sites.

    Attributes:
        names: Of the parts, the watched points first.
        regions: The name of each exposure's region.
        tables: The parts, their sites and their exposures.
    """

    def __init__(self, limits: Limits, estimate: Estimate, links: Sequence[Sites]) -> None:
        robot = estimate.robot
        watched = [in_body(robot, p.frame, np.array([p.offset])) for p in limits.points]
        self.names = [point.name for point in limits.points] + [sites.link for sites in links]
        self.regions: list[str] = []
        tables = self._make_tables(limits, [*watched, *links])
        self.tables = read_only(tables)
        heaviest = _HEAVIEST_STANDING * robot.mass if robot.floating else _HEAVIEST
        self.update = bind(find_inertias, tables, estimate.bodies, heaviest)

    def _make_tables(self, limits: Limits, groups: list[Sites]) -> Tables:
        parts = records(
            len(groups),
            body=int,
            first=int,  # its sites are first:last
            last=int,
            first_exposure=int,  # likewise
            last_exposure=int,
            tripwire=float,
        )
        parts["body"] = [group.body for group in groups]
        parts["last"] = np.cumsum([len(group.points) for group in groups])
        parts["first"][1:] = parts["last"][:-1]
        parts["tripwire"] = limits["tripwire.collision_force"]
        parts["tripwire"][: len(limits.points)] = limits.force_levels("collision_force")
        sites = records(
            parts["last"][-1],
            offset=(float, 3),
            position=(float, 3),
            inertia=(float, 9),
            exposure=int,
            anticipated=bool,  # whether it has yet to reach that exposure's heights
            severity=float,
        )
        sites["offset"] = np.vstack([group.points for group in groups])
        found = [exposures_of(limits.exposures, group.link) for group in groups]
        parts["last_exposure"] = np.cumsum([len(some) for some in found])
        parts["first_exposure"][1:] = parts["last_exposure"][:-1]
        exposures = records(
            parts["last_exposure"][-1],
            above=float,
            below=float,
            limit=float,
            stiffness=float,
            body_mass=float,
            severity=float,  # stiffness over the limit's square, more for uncertain drives; 0 where nobody is
        )
        places = [(point.frame, tuple(point.offset)) for point in limits.points]
        places += [(group.link, _far_end(limits, group)) for group in groups[len(places) :]]
        each = ((e, place) for some, place in zip(found, places, strict=True) for e in some)
        for row, (exposure, place) in zip(exposures, each, strict=True):
            region = exposure.region or limits.region
            row["above"] = exposure.above
            row["below"] = exposure.below
            row["limit"] = region.transient
            row["stiffness"] = region.stiffness
            row["body_mass"] = math.inf if exposure.clamped else region.mass
            row["severity"] = region.stiffness / region.transient**2 if exposure.region else 0.0
            row["severity"] /= energy_share(limits, *place, region.transient)
            self.regions.append(exposure.name)
        return Tables(parts, sites, exposures, np.zeros((6, 6)), np.zeros((3, 3)))
