"""The mechanism that `gems init` writes: an impedance on each tool, over a posture or a balance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.starter.anatomy import Limb
from gems_control.starter.biped import Leg
from gems_control.starter.gains import Impedance, fit_to_robot, loop_delay, typical_inertia
from gems_control.starter.page import GUESS, Page, metres, position, quantity, rounded
from gems_control.starter.poses import comfortable_range
from gems_control.vmc.stability import sample_poses
from gems_description.feet import feet_of, standing_height
from gems_description.model import Model

_POSES = 12
# Natural frequencies that are aimed for [rad/s].
_TOOL = 25.0
_JOINT = 20.0
_CENTRE = 7.0
_ROOT = 12.0
_LIFTED_FOOT = 15.0
_LEG_JOINT_DECAY = 4.0  # 1/s; damping per inertia of a joint that the balance leads
_ARM_JOINT_DECAY = 1.0  # Likewise under a tool, which lags a moving goal in proportion.
_POSTURE_SHARE = 0.002  # of the stiffness that a tool's springs give a joint
_MOST_STIFFNESS = 2500.0  # N/m
_MOST_CORRECTED_STIFFNESS = 1000.0  # N/m
_CORRECTION_SHARE = 0.5  # of a spring's bound, for the correction of its steady error
_FRICTION_ERROR = 0.002  # m by which dry friction may keep a tool from its goal
_STANDING_SPEED = 0.25  # m/s of a tool, at which its motion does not disturb the balance
_MOST_SPEED = 1.0  # m/s
_MOST_FORCE = 30.0  # N
_EFFORT_SHARE = 0.3  # of the weakest joint's peak, which one spring may take
_LEAST_LEVER = 0.01  # m
_KNEE_GIVE = 0.5  # rad past its bound, at which the spring would take peak torque
_STRAIGHTEST_KNEE = math.radians(10)
_GAIT = {"forward_speed": "0.3 m/s", "backward_speed": "0.15 m/s", "sideways_speed": "0.08 m/s"}


@dataclass
class _Pair:
    """A coordinate with its spring and damper. With a `bound`, the spring saturates."""

    name: str
    coordinate: dict[str, Any]
    impedance: Impedance
    turns: bool
    bound: float | None = None
    comment: str = ""


def mechanism_page(
    model: Model,
    limbs: Sequence[Limb],
    legs: Sequence[Leg] = (),
    *,
    walks: bool = False,
    speed: float = 0.0,
) -> Page:
    """The mechanism for a robot with a fixed root, or for one that stands or `walks` on its `legs`.

    With a fixed root, its tools move at up to the `speed` [m/s] that the gate permits.
    """
    speed = _STANDING_SPEED if legs else min(speed, _MOST_SPEED)
    return _Designer(model, limbs, legs, walks, speed).page()


class _Designer:
    def __init__(
        self, model: Model, limbs: Sequence[Limb], legs: Sequence[Leg], walks: bool, speed: float
    ) -> None:
        self.speed = speed
        self.walks = walks
        self.balances = bool(legs) and not walks
        self.model = model
        self.legs = legs
        self.fixed = Robot(model)
        self.robot = Robot(model, floating=bool(legs))
        self.poses = sample_poses(self.robot, _POSES)
        self.inertias = np.array([self.robot.mass_matrix(q) for q in self.poses])
        arms = [limb for limb in limbs if limb.name not in {leg.limb.name for leg in legs}]
        self.tools = [pair for limb in arms for pair in self._tool(limb)]
        self.pairs = self.tools + (self._balance() if self.balances else [])
        self.led = {joint.name for limb in arms for joint in limb.joints if self._leads(joint.name)}
        self.joints = {name: self._joint(name) for name in self.robot.joint_names}
        impedances = [pair.impedance for pair in self.pairs] + list(self.joints.values())
        fit_to_robot(impedances, self.robot, self.inertias)
        for name in self.led:
            joint = self.joints[name]
            joint.stiffness = min(joint.stiffness, _POSTURE_SHARE * self._tools_stiffness(name))

    def _column(self, joint: str) -> int:
        return self.robot.base_size + self.robot.joint_index(joint)

    def _tool(self, limb: Limb) -> list[_Pair]:
        """Seen from the root, whether that is fixed or not."""
        count = self.fixed.nv
        jacobians = np.zeros((_POSES, 6, self.robot.nv))
        for jacobian, q in zip(jacobians, self.poses, strict=True):
            jacobian[:, -count:] = self.fixed.frame_jacobian(q[-count:], limb.frame, limb.offset)
        linear = jacobians[:, :3]
        angular = jacobians[:, 3:]
        levers = [math.hypot(*linear[0, :, self._column(j.name)]) for j in limb.joints]
        pairs = []
        if max(levers) > _LEAST_LEVER:
            mass = typical_inertia(linear[0], self.inertias[0])
            stiffness = min(mass * _TOOL**2, _MOST_CORRECTED_STIFFNESS)
            if self.legs:  # No component corrects the error that friction leaves.
                friction = sum(joint.drive.coulomb_friction for joint in limb.joints) / max(levers)
                stiffness = min(max(mass * _TOOL**2, friction / _FRICTION_ERROR), _MOST_STIFFNESS)
            strength = min(
                joint.effort / max(lever, _LEAST_LEVER)
                for joint, lever in zip(limb.joints, levers, strict=True)
            )
            offset = {"offset": metres(*limb.offset)} if any(metres(*limb.offset)) else {}
            point = {"type": "FramePoint", "frame": limb.frame, **offset}
            pairs.append(
                _Pair(
                    limb.name,
                    point | {"goal": "start", "goal_speed": quantity(self.speed, "m/s")},
                    Impedance.swinging(linear, mass, math.sqrt(stiffness / mass)),
                    turns=False,
                    bound=min(_MOST_FORCE, _EFFORT_SHARE * strength),
                    comment=f"However far its goal, {limb.name} is pulled with a bounded force.",
                )
            )
        if limb.can_aim:
            inertia = typical_inertia(angular[0], self.inertias[0])
            pairs.append(
                _Pair(
                    f"{limb.name}_turn",
                    {"type": "FrameOrientation", "frame": limb.frame, "goal": "start"},
                    Impedance.swinging(angular, inertia, _TOOL),
                    turns=True,
                    bound=_EFFORT_SHARE * min(joint.effort for joint in limb.joints),
                )
            )
        return pairs

    def _leads(self, joint: str) -> bool:
        """Whether some tool's coordinate moves with this joint."""
        moved = (pair.impedance.jacobians[0, :, self._column(joint)] for pair in self.tools)
        return any(np.linalg.norm(column) > _LEAST_LEVER for column in moved)

    def _tools_stiffness(self, joint: str) -> float:
        impedances = [pair.impedance for pair in self.tools]
        column = self._column(joint)
        return float(sum(i.stiffness * (i.jacobians[0, :, column] ** 2).sum() for i in impedances))

    def _joint(self, name: str) -> Impedance:
        column = self._column(name)
        jacobians = np.tile(np.eye(self.robot.nv)[column], (_POSES, 1, 1))
        impedance = Impedance.swinging(jacobians, self.inertias[0, column, column], _JOINT)
        in_leg = any(name == joint.name for leg in self.legs for joint in leg.limb.joints)
        if any(name == leg.knee.name for leg in self.legs):
            # For its limit spring, which works against the body's weight and not the shank's.
            impedance.stiffness = self.model.joints[name].effort / _KNEE_GIVE
        elif name in self.led or in_leg:
            decay = _LEG_JOINT_DECAY if in_leg else _ARM_JOINT_DECAY
            impedance.damping = decay * impedance.inertia
        return impedance

    def _balance(self) -> list[_Pair]:
        robot = self.robot
        root = self.model.root
        world = {"reference": "world", "goal": "start"}
        height = standing_height(self.model) + self.fixed.center_of_mass(self.fixed.ready_pose)[2]
        centre = {"type": "CenterOfMass", "goal": [0, 0, rounded(height, 3)]}
        # The first rows of the mass matrix give the whole robot's linear momentum.
        shifting = self.inertias[:, :3] / robot.mass
        turning = np.tile(np.eye(robot.nv)[3:6], (_POSES, 1, 1))
        pairs = [
            _Pair(
                "centre",
                centre | {"goal_speed": "0.15 m/s"},
                Impedance.swinging(shifting, robot.mass, _CENTRE),
                turns=False,
                comment="Balance. The world starts between the soles. Move the body by the goals "
                "of centre and pelvis.",
            ),
            _Pair(
                "pelvis",
                {"type": "FrameOrientation", "frame": root, **world, "goal_speed": "0.5 rad/s"},
                Impedance.swinging(turning, self._trunk_inertia(), _ROOT),
                turns=True,
            ),
        ]
        for number, foot in enumerate(feet_of(self.model), start=1):
            jacobians = np.array([robot.frame_jacobian(q, foot.link) for q in self.poses])
            for name, kind, rows in (
                ("foot", "FramePoint", jacobians[:, :3]),
                ("sole", "FrameOrientation", jacobians[:, 3:]),
            ):
                inertia = typical_inertia(rows[0], self.inertias[0])
                coordinate = {"type": kind, "frame": foot.link, **world}
                impedance = Impedance.swinging(rows, inertia, _LIFTED_FOOT)
                pairs.append(_Pair(f"{name}_{number}", coordinate, impedance, name == "sole"))
        pairs[2].comment = "With a foot's stance.load at 0, these carry it to its goal."
        return pairs

    def _trunk_inertia(self) -> float:
        """About the root's pitch axis, of all but the legs."""
        pitch = np.zeros(self.robot.nv)
        pitch[4] = 1.0
        for leg in self.legs:
            pitch[self._column(leg.hip.name)] = -leg.signs[0]
        return float(pitch @ self.inertias[0] @ pitch)

    def page(self) -> Page:
        mount = " It stands, so it needs --mount floor." if self.legs else ""
        page = Page(
            f"A Cartesian impedance on each tool of {self.model.name}.{mount} The gains suit the "
            "inertia that robot.yaml gives it, and gems check prints how far each may go."
        )
        page.section("loop", {"delay": quantity(1e3 * loop_delay(self.model.plant), "ms", 3)})
        if self.walks:
            page.section("gait", _GAIT, f"{GUESS}: how fast it can walk. The gait has the legs.")
        if self.balances:
            page.section("stance", {"friction": 0.6, "margin": "5 mm", "load": [1, 1]})
        coordinates = {pair.name: pair.coordinate for pair in self.pairs}
        coordinates["posture"] = {"type": "Joints", "goal": "start"}
        if self.balances:
            coordinates["knees"] = {"type": "Joints", "names": [leg.knee.name for leg in self.legs]}
        page.section("coordinates", coordinates, "A goal of 'start' is the value at activation.")
        page.section("components", {"weight": {"type": "GravityCompensation"}})
        for pair in self.pairs:
            _add_pair(page, pair)
        self._add_posture(page)
        if not self.legs:
            self._add_corrections(page)
        return page

    def _add_corrections(self, page: Page) -> None:
        page.comment(
            "This helps the springs over each joint's friction, as robot.yaml gives it.", 1
        )
        page.entry("friction", {"type": "FrictionCompensation", "coordinate": "posture"}, 1)
        for pair in self.tools:
            if pair.bound and not pair.turns:
                page.comment("This takes up what wrong masses leave of the error.", 1)
                bound = quantity(_CORRECTION_SHARE * pair.bound, "N")
                entry = {"type": "SteadyCorrection", "coordinate": pair.name, "max_force": bound}
                page.entry(f"{pair.name}_correction", entry, 1)
                page.comment(
                    "This starts and brakes the arm's mass, so that it does not overshoot.", 1
                )
                bound = quantity(pair.bound, "N")
                entry = {"type": "GoalFeedforward", "coordinate": pair.name, "max_force": bound}
                page.entry(f"{pair.name}_ahead", entry, 1)

    def _add_posture(self, page: Page) -> None:
        in_legs = {joint.name for leg in self.legs for joint in leg.limb.joints}
        stiffness: dict[str, float] = {"default": 0} if in_legs else {}
        stiffness |= {n: rounded(i.stiffness) for n, i in self.joints.items() if n not in in_legs}
        damping = {name: rounded(impedance.damping) for name, impedance in self.joints.items()}
        page.comment("In SI units. Weak where a joint must follow a tool, and firm elsewhere.", 1)
        spring = {"type": "LinearSpring", "coordinate": "posture", "stiffness": stiffness}
        page.entry("posture_spring", spring, 1)
        damper = {"type": "LinearDamper", "coordinate": "posture", "damping": damping}
        page.entry("posture_damper", damper, 1)
        if self.balances:
            knees = [leg.knee for leg in self.legs]
            ranges = np.array([comfortable_range(knee) for knee in knees])
            for bounds, knee in zip(ranges, knees, strict=True):
                straight = 0 if knee.ready > 0 else 1
                bounds[straight] = math.copysign(_STRAIGHTEST_KNEE, knee.ready)
            weakest = min(self.joints[knee.name].stiffness for knee in knees)
            page.comment("This keeps the knees from locking.", 1)
            spring = {
                "type": "LimitSpring",
                "coordinate": "knees",
                "stiffness": quantity(weakest, "N*m/rad"),
                "lower": list(map(position, knees, ranges[:, 0])),
                "upper": list(map(position, knees, ranges[:, 1])),
            }
            page.entry("knees_spring", spring, 1)


def _add_pair(page: Page, pair: _Pair) -> None:
    effort, per = ("N*m", "rad") if pair.turns else ("N", "m")
    spring = {
        "type": "TanhSpring" if pair.bound else "LinearSpring",
        "coordinate": pair.name,
        "stiffness": quantity(pair.impedance.stiffness, f"{effort}/{per}"),
    }
    if pair.bound:
        spring["max_force"] = quantity(pair.bound, effort)
    damping = quantity(pair.impedance.damping, f"{effort}*s/{per}")
    page.comment(pair.comment, 1)
    page.entry(f"{pair.name}_spring", spring, 1)
    damper = {"type": "LinearDamper", "coordinate": pair.name, "damping": damping}
    page.entry(f"{pair.name}_damper", damper, 1)
