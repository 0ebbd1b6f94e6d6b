"""Tells a contact at a watched point, which is reported, from a collision, which stops."""

import math

import numpy as np

from gems_control.safety.check import Context, Monitor
from gems_control.safety.core.faults import Fault
from gems_control.safety.core.modes import Support


class Tripwire(Monitor):
    """Judges the watched points, and the torque that none of them explains."""

    name = "tripwire"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._forces = context.estimate.forces
        self._limits = context.limits
        self._quasi_static = context.limits.region.quasi_static

    def judge(self) -> Fault | None:
        forces = self._forces
        calm = forces.point_share < 1 and forces.joint_share < 1
        return None if calm and forces.largest < self._quasi_static else Fault.COLLISION

    def describe(self) -> str:
        forces = self._forces
        limits = self._limits
        if forces.point_share < 1 and forces.joint_share < 1:
            return (
                f"contact: {forces.largest:.0f} N, over the {self._quasi_static:g} N that the "
                f"{limits['contact.region']} tolerates"
            )
        found = forces.links.locate()
        if forces.point_share >= forces.joint_share:
            index = self._most_pressed("collision_force")
            level = limits.force_levels("collision_force")[index]
            cause = f"tripwire: {self._at_point(index)}, over {level:g} N"
            elsewhere = found and found.link != limits.points[index].frame
            if found and elsewhere and found.size > limits["tripwire.collision_force"]:
                return f"{cause}, or {found.size:.0f} N on {found.link}"
            return cause
        index = int(forces.joints["excess"].argmax())
        joint = limits.robot.model.actuated[index]
        torque = abs(forces.joints["unexplained"][index])
        where = (
            f"{found.size:.0f} N on {found.link}"
            if found
            else f"a force on or beyond {joint.child}"
        )
        unit = "N" if joint.kind == "prismatic" else "N m"
        return f"tripwire: {torque:.1f} {unit} on joint {joint.name}, from {where}"

    def _most_pressed(self, level: str) -> int:
        sizes = np.linalg.norm(self._forces.at_points, axis=1)
        return int((sizes / self._limits.force_levels(level)).argmax())

    def _at_point(self, index: int) -> str:
        point = self._limits.points[index]
        link = "" if point.name == point.frame else f" (link {point.frame})"
        return f"{math.hypot(*self._forces.at_points[index]):.1f} N at {point.name}{link}"

    def margin(self) -> float | None:
        if self.context.situation.mode.support is Support.STEPPING:
            return None
        return 1 - max(self._forces.share, self._forces.largest / self._quasi_static)

    def figures(self) -> dict[str, float]:
        return {"force [N]": self._forces.largest}

    def warning(self) -> str | None:
        index = self._most_pressed("contact_force")
        level = self._limits.force_levels("contact_force")[index]
        felt = math.hypot(*self._forces.at_points[index]) > level
        return f"contact: {self._at_point(index)}" if felt else None
