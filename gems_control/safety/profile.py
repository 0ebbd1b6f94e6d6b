"""The gate's thresholds for one robot: from its safety file, its drives, its mass and its soles."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.estimation.settings import Settings
from gems_control.estimation.touches import Touchable
from gems_control.geometry.sites import sites_of
from gems_control.safety.bluntness import in_residual, known_friction
from gems_control.safety.core.modes import Rules
from gems_control.safety.declarations import Surface
from gems_control.safety.limits import Limits
from gems_control.vmc.stability import sample_poses
from gems_description.feet import feet_of, leg_joints, standing_height
from gems_description.model import Array

BRAKING_SPEED = 0.05
"""Against slower motion than this [rad/s or m/s], a torque is not braking."""

STOPPING_WAY = 4.8
"""Time constants of a walking robot's pendulum. Times its speed, that is more than its way to a stand."""

AT_REST = 0.05
"""The speed [rad/s or m/s] under which a joint rests, beyond its encoder's ripple."""

_BORNE = 1.5  # times a surface's max_force, beyond which the rest counts as a collision


class Stature(NamedTuple):
    """The scales of a robot that stands, in its ready pose. Balance is judged in these units.

    Attributes:
        mass: With its payloads [kg].
        root_height: Over the soles [m].
        time_constant: Of its centre of mass, as an inverted pendulum [s].
        sole: From the centre of a sole to its toes [m].
    """

    mass: float
    root_height: float
    time_constant: float
    sole: float

    @classmethod
    def of(cls, robot: Robot) -> "Stature":
        root_height = standing_height(robot.model)
        height = root_height + robot.center_of_mass(robot.ready_pose)[2]
        sole = min(float(foot.half_sizes[0]) for foot in feet_of(robot.model))
        return cls(robot.mass, root_height, math.sqrt(height / GRAVITY), sole)

    @property
    def weight(self) -> float:
        """In newtons."""
        return self.mass * GRAVITY

    @property
    def brake(self) -> float:
        """The force [N] that slows the body with the pressure under half way to the toes."""
        return 0.45 * self.mass * self.sole / self.time_constant**2


class Profile:
    """Arrays follow the actuated joints.

    Attributes:
        peak: The largest torque that may be commanded [N m].
        top_speed: The URDF's limit [rad/s or m/s].
        legs: Whether each joint is a standing robot's leg's.
    """

    def __init__(self, limits: Limits, on_feet: bool) -> None:
        self._limits = limits
        self._on_feet = on_feet
        model = limits.robot.model
        self.peak = limits.per_joint("joints.torque") * limits.peak_torque
        self.legs: NDArray[np.bool_] = np.zeros(len(self.peak), dtype=bool)
        if on_feet:
            self.legs = leg_joints(model)
        self.top_speed = np.array([joint.speed for joint in model.actuated])
        self._friction = np.array([joint.drive.coulomb_friction for joint in model.actuated])
        self._unknown = np.array([joint.drive.friction_uncertainty for joint in model.actuated])

    @property
    def stature(self) -> Stature:
        """Of a robot that stands."""
        return self._limits.once("stature", lambda: Stature.of(self._limits.loaded_robot()))

    def rate(self, rules: Rules | None = None) -> Array:
        """The fastest change of a command [N m/s] in a mode, or by default while nothing steps."""
        usual = self._limits.per_joint("joints.torque_rate")
        quick = rules.quick_body | (self.legs & rules.quick_legs) if rules else 0.0
        return np.maximum(usual, quick * self._limits["stepping.torque_rate"])

    def speed(self, rules: Rules) -> Array:
        """The speed to which each joint is braked in a mode [rad/s or m/s]."""
        quick = (self.legs & rules.quick_legs) * self._limits["stepping.joint_speed"]
        return np.maximum(self._limits.per_joint("joints.speed"), quick) * self.top_speed

    def noticed(self, share: float, frictions: float = 2) -> Array:
        """The torque [N m] that stands out from so many `frictions` by that `share` of a joint's peak."""
        return share * self._limits.peak_torque + frictions * self._friction + self._unknown

    def estimation(self) -> Settings:
        """What the estimator needs to know."""
        limits = self._limits
        robot = limits.loaded_robot()

        def moved_by() -> NDArray[np.bool_]:
            pose = sample_poses(robot, 2)[1]
            return np.array(
                [robot.frame_jacobian(pose, p.frame).any(axis=0) for p in limits.points]
            )

        sites = limits.once(
            "sites",
            lambda: sites_of(Robot(robot.model, self._on_feet), limits.geometry.solids),
            self._on_feet,
        )
        return Settings(
            robot=robot,
            points=[(point.frame, point.offset) for point in limits.points],
            payloads=[point.payload for point in limits.points],
            moved_by=limits.once("moved by", moved_by),
            sites=sites,
            level=limits["tripwire.collision_force"],
            point_levels=limits.force_levels("collision_force"),
            joint_levels=limits.per_joint("tripwire.joint_torque") * limits.peak_torque,
            model_error=limits["tripwire.model_error"],
            friction=known_friction(limits),
            unknown_friction=in_residual(limits, "friction_uncertainty"),
            unknown_inertia=in_residual(limits, "inertia_uncertainty"),
            velocity_noise=limits["tripwire.velocity_noise"],
            observer_gain=limits["tripwire.observer_gain"],
            measured_torque=limits["tripwire.torque_source"] == "measured",
            plant_delay=limits["timing.plant_delay"],
            surfaces=[self._touchable(each, {s.link for s in sites}) for each in limits.surfaces],
        )

    def _touchable(self, surface: Surface, moving: set[str]) -> Touchable:
        zone = surface.zone
        solids = [s for s in self._limits.geometry.solids if s.link in zone.links & moving]
        most = _BORNE * surface.max_force
        return Touchable(
            zone.name, zone.obstacles[0], solids, surface.tolerance, most, surface.friction
        )


def tolerated_speed(limit: float) -> float:
    """The speed [m/s] at which the gate stops a walk, for a ``stepping.speed`` of `limit`."""
    return 1.15 * limit + 0.15
