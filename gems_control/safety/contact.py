"""The contact-force check: slows every link so that hitting someone now would be tolerable."""

import math
from typing import ClassVar

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.geometry.sites import Sites, in_body
from gems_control.kernels.compiled import bind, records
from gems_control.safety.check import Check, Context
from gems_control.safety.command import Constraints
from gems_control.safety.declarations import exposures_of
from gems_control.safety.impacts import (
    PLANES,
    Impact,
    Tables,
    find_inertias,
    limit_speeds,
    predict_peaks,
    smooth_noise,
)
from gems_control.safety.parameters import HIGHER, LOWER, Limit, choice, limit
from gems_control.safety.regions import REGIONS
from gems_description.feet import leg_joints

PATIENCE = 0.03  # s that slowing gets to bring a predicted peak back under the limit
_HEAVIEST = 1e4  # kg; keeps L finite in a direction in which a point cannot move
_HEAVIEST_STANDING = 2.0  # times the robot's mass, since a foot is never quite still
_STANDING_BRAKE = 0.06  # share of its weight with which a standing robot can brake, and not tip
_UPPER_BODY = 0.25  # share of the mass, at least, that a joint of the trunk carries


def _trunk_joints(robot: Robot) -> NDArray[np.bool_]:
    """For each actuated joint, whether it carries a standing robot's upper body."""
    if not robot.floating:
        return np.zeros(len(robot.model.actuated), dtype=bool)
    data = robot.tree.createData()
    pin.computeSubtreeMasses(robot.tree, data)
    carried = [data.mass[robot.tree.getJointId(joint.name)] for joint in robot.model.actuated]
    return np.greater(carried, _UPPER_BODY * robot.mass) & ~leg_joints(robot.model)


class ContactCheck(Check):
    """Slows the watched points and every link, and stops if that fails.

    The hold is left alone: it brakes anyway, and on the floor it may need speed to keep its balance.

    Attributes:
        points: For each watched point, its `speed` and `permitted_speed` [m/s], its colliding
            `mass` [kg], the predicted `peak` force [N], and that as a `share` of the limit.
        links: The same for the worst site of each link, by name.
        peak: The force of the point or link with the highest share [N].
    """

    name = "contact"
    recorded = ("predicted_peak",)
    limits: ClassVar[dict[str, Limit]] = {
        "contact.region": choice(
            "Body region that may be hit", "chest", *(name for name in REGIONS if name != "chest")
        ),
        "contact.clamped": limit("Whether that region cannot recoil", True, "", HIGHER),
        "contact.speed_share": limit(
            "Share of the permitted speed to which links are slowed", 0.8, "", LOWER, upper=0.95
        ),
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        limits = context.limits
        support = context.support
        robot = support.robot
        watched = [in_body(robot, p.frame, np.array([p.offset])) for p in limits.points]
        self._names = [point.name for point in limits.points] + [s.link for s in context.sites]
        self._regions: list[str] = []
        self._standing = robot.floating
        self._tables = tables = self._make_tables(context, [*watched, *context.sites])
        count = len(watched)
        self.points = tables.parts[:count]
        self.links = dict(zip(self._names[count:], tables.parts[count:], strict=True))
        self.peak = 0.0
        self._share = 0.0
        self._over_for = 0.0
        self._slowed = 0
        self.constraints: Constraints = Constraints.unused(
            PLANES * len(tables.parts), support.terms.v.size
        )
        arrays = (tables, support.bodies)
        heaviest = _HEAVIEST_STANDING * robot.mass if self._standing else _HEAVIEST
        brake = _STANDING_BRAKE * robot.mass * GRAVITY if self._standing else math.inf
        impact = Impact.of(limits)
        self._find_inertias = bind(find_inertias, *arrays, heaviest)
        mean = np.zeros_like(tables.v)
        ripple = context.step.velocity_ripple
        self._smooth = bind(smooth_noise, tables, support.terms, mean, ripple, floats=2)
        self._unsmoothed = False
        self._constrain = bind(
            limit_speeds, self.constraints, *arrays, impact.speed_share, brake, floats=2
        )
        self._predict_points = bind(predict_peaks, *arrays, impact, 0, count, floats=1)
        self._predict_links = bind(
            predict_peaks, *arrays, impact, count, len(tables.parts), floats=1
        )

    def _make_tables(self, context: Context, groups: list[Sites]) -> Tables:
        limits = context.limits
        parts = records(
            len(groups),
            body=int,
            first=int,  # its sites are first:last
            last=int,
            first_exposure=int,  # likewise
            last_exposure=int,
            tripwire=float,
            exposure=int,
            speed=float,
            permitted_speed=float,
            mass=float,
            peak=float,
            share=float,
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
            severity=float,  # the stiffness over the limit's square; 0 where nobody is
        )
        for row, exposure in zip(exposures, (e for some in found for e in some), strict=True):
            region = exposure.region or limits.region
            row["above"] = exposure.above
            row["below"] = exposure.below
            row["limit"] = region.transient
            row["stiffness"] = region.stiffness
            row["body_mass"] = math.inf if exposure.clamped else region.mass
            row["severity"] = region.stiffness / region.transient**2 if exposure.region else 0.0
            self._regions.append(exposure.name)
        terms = context.support.terms
        return Tables(
            parts=parts,
            sites=sites,
            exposures=exposures,
            mobility=np.zeros((6, 6)),
            local=np.zeros((3, 3)),
            v=terms.v,
            root_velocity=terms.base_velocity,
            trunk=_trunk_joints(context.support.robot),
            mean_v=np.zeros_like(terms.v),
            mean_root_velocity=np.zeros(6),
            acceleration=context.command.acceleration,
            ripple=np.zeros_like(terms.v),
            steady=np.zeros_like(terms.v),
        )

    def prepare(self) -> None:
        self._find_inertias()
        self._predict_links(self.step.latency)

    def monitor(self) -> str | None:
        self._unsmoothed = True
        return None

    def constrain(self, attempt: int) -> bool:
        if self._unsmoothed:
            self._unsmoothed = False
            self._smooth(self.step.dt, max(self.step.latency, self.step.dt))
        if not self.step.running or self.step.stepping:
            self.constraints.upper[:] = math.inf
            return False
        slowed = self._constrain(self.step.latency, attempt)
        if slowed >= 0 and not attempt:
            self._slowed = slowed
        return bool(slowed >= 0)

    def limiting(self) -> str:
        region = self._regions[self._tables.parts[self._slowed]["exposure"]]
        name = self._names[self._slowed]
        return f"contact: slowing {name} to the speed permitted for the {region}"

    def review(self, elapsed: float) -> str | None:
        if self.step.stepping:  # No walk keeps to these limits, so people must keep away.
            self._share = 0.0
            self._over_for = 0.0
            return None
        index = self._predict_points(self.step.latency)
        part = self._tables.parts[index]
        self.peak = float(part["peak"])
        self._share = float(part["share"])
        self._over_for = self._over_for + elapsed if self._share > 1 else 0.0
        if self._over_for <= PATIENCE:
            return None
        return (
            f"contact: {self._names[index]} at {part['speed']:.2f} m/s would hit the "
            f"{self._regions[part['exposure']]} with {self.peak:.0f} N, "
            f"over {self.peak / self._share:.0f} N"
        )

    def figures(self) -> dict[str, float]:
        return {"margin": 1 - self._share, "predicted peak [N]": self.peak}

    def values(self) -> tuple[float, ...]:
        return (self.peak,)

    def take_over(self, old: "ContactCheck") -> None:
        self._over_for = old._over_for
        self._tables.mean_v[:] = old._tables.mean_v
        self._tables.mean_root_velocity[:] = old._tables.mean_root_velocity
