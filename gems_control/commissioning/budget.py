"""What a safety file permits, worked out before anything moves."""

import math
from dataclasses import dataclass, field

import numpy as np
import pint

from gems_control import actuation
from gems_control.commissioning.idle_entries import idle_entries
from gems_control.dynamics import Robot
from gems_control.dynamics.robot import GRAVITY
from gems_control.estimation.contact_dynamics import standing_torque
from gems_control.geometry.reach import is_driven
from gems_control.safety.bluntness import bluntness
from gems_control.safety.checks import Checks, Lasting
from gems_control.safety.core.modes import Authority, Mode, Support
from gems_control.safety.declarations import DEFAULT_MODE
from gems_control.safety.hazards.bus import (
    Bus,
    bus_state,
    copper_loss,
    delay_stretch,
    effective_floor,
)
from gems_control.safety.hazards.impacts import Impact
from gems_control.safety.limits import Limits
from gems_control.safety.regions import REGIONS
from gems_control.vmc.stability import sample_poses
from gems_description.feet import feet_of, leg_joints
from gems_description.model import Array

_POSES = 40
_NODE_LATENCY = 0.001  # s allowed for both nodes
_SLOWEST_RAMP = 0.6  # s from full torque to none
_SLOWEST_STANDING_RAMP = 0.15  # s, likewise
_SLOWEST_LEG = 1.5  # rad/s
_SLOWEST_STEPPING_RAMP = 0.03  # s from full torque to none
_SLOWEST_STEPPING_LEG = 6.0  # rad/s
_STEPPING_RESERVE = 1.5  # times the torque for standing on one foot
_LONGEST_STANDING_DELAY = 0.015  # s
_MAX_TRIPWIRE_SHARE = 0.8  # of a force limit, to leave room for the estimate's error
Q = pint.Quantity


@dataclass
class Budget:
    """Lines to print, and the limits that cannot be met."""

    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def budget(limits: Limits, standing: bool = False) -> Budget:
    """Judge limits for a robot whose root is held or, if `standing`, that is on its feet.

    The lines are for the mode in force, and the problems for every mode.
    """
    lines = [*_contact_table(limits), *_judge(limits, standing).lines]
    return Budget(lines, problems_of(limits, standing))


def problems_of(limits: Limits, standing: bool) -> list[str]:
    """Those of the `budget`. This is quick enough for each change of a parameter."""
    found = {mode: _judge(limits.in_mode(mode), standing).problems for mode in limits.modes}
    plain = found.pop(DEFAULT_MODE)
    of_modes = [f"modes.{mode}: {p}" for mode in found for p in found[mode] if p not in plain]
    return [*plain, *idle_entries(limits, standing), *of_modes]


def _at_rest(limits: Limits, standing: bool) -> Checks:
    lasting = Lasting.new(
        limits, Mode(Authority.WAITING, Support.STANDING if standing else Support.FIXED)
    )
    lasting.states.q[:] = limits.robot.ready_pose
    checks = Checks(limits, lasting)
    checks.begin()
    return checks


def pushes_felt(limits: Limits) -> dict[str, float]:
    """For each link of a fixed robot in its ready pose, the sudden push [N] that stops it."""
    return _at_rest(limits, standing=False).estimate.forces.links.thresholds()


def whole_body(limits: Limits, standing: bool = False) -> list[str]:
    """Lines on the shapes, the pairs that are kept apart, and the push that each link feels."""
    robot = limits.robot
    checks = _at_rest(limits, standing)
    pairs = {pair for pair in checks.hazards.clearances.names if pair[1] in robot.model.links}
    lines = [
        *(f"Warning: {warning}." for warning in limits.geometry.warnings),
        *bluntness(limits),
        f"{len(pairs)} pairs of links are kept apart. Neighbours, links that one joint moves against "
        "each other,",
        "and those that touch in the ready pose or in most poses, are left to the joint limits.",
        "At rest in the ready pose, a sudden push across a link's far end stops the robot from:",
        "",
    ]
    for link, force in checks.estimate.forces.links.thresholds().items():
        lines.append(f"  {link:<32}{f'{force:.0f} N' if force < np.inf else 'not felt':>9}")
    return lines


def _judge(limits: Limits, standing: bool) -> Budget:
    robot = limits.loaded_robot()
    result = Budget()
    weights = limits.once(
        "weights", lambda: np.array([robot.gravity_torque(q) for q in sample_poses(robot, _POSES)])
    ).copy()
    _contact(result, limits)
    if standing:
        weights[:, leg_joints(robot.model)] = _on_feet(result, limits, robot)
    _torque(result, limits, robot, abs(weights))
    if "droop.floor" in limits:
        _droop(result, limits, robot, weights)
    else:
        result.lines.append("Bus: not checked, as the file has no droop section.")
    return result


def usual_speed(limits: Limits) -> float:
    """About how fast [m/s] the contact limit lets a watched point move; infinite if there is none."""
    masses, _ = _points_masses(limits)
    if not masses:
        return math.inf
    region = REGIONS[limits["contact.region"]]
    speed = actuation.calc_transient_contact_speed_limit(
        Q(region.transient, "N"), Q(np.median(masses), "kg"), Q(region.stiffness, "N/m")
    )
    return float(limits["contact.speed_share"] * speed.m)


def _points_masses(limits: Limits) -> tuple[list[float], list[float]]:
    """What the watched points weigh [kg], and how hard they can brake [m/s^2], in many poses."""
    robot = limits.loaded_robot()
    peak = limits.per_joint("joints.torque") * limits.peak_torque
    masses = []
    decelerations = []
    for q in sample_poses(robot, _POSES):
        inverse = np.linalg.inv(robot.mass_matrix(q))
        for point in limits.points:
            jacobian = robot.frame_jacobian(q, point.frame, point.offset)[:3]
            mobilities, directions = np.linalg.eigh(jacobian @ inverse @ jacobian.T)
            # The two lighter directions: along a limb, a point is heavy but can hardly move.
            for mobility, direction in zip(mobilities[1:], directions.T[1:], strict=True):
                if mobility > 1e-4:
                    masses.append(1 / mobility)
                    decelerations.append(
                        mobility / abs(jacobian.T @ direction / (0.5 * peak)).max()
                    )
    return masses, decelerations


def _contact_table(limits: Limits) -> list[str]:
    masses, decelerations = _points_masses(limits)
    if not masses:
        return []
    mass = Q(np.median(masses), "kg")
    deceleration = Q(np.median(decelerations), "m/s^2")
    impact = Impact.of(limits)
    tripwire = Q(impact.tripwire, "N")
    reaction = Q(impact.reaction + limits["timing.plant_delay"] + _NODE_LATENCY, "s")
    lines = [
        f"Watched points weigh {mass.m:.1f} kg and brake at {deceleration.m:.0f} m/s^2 (medians over {_POSES} poses).",
        f"From the tripwire's {tripwire.m:g} N, the drive is removed in {reaction.m_as('ms'):.0f} ms.",
        "",
        f"  {'region':<11}{'limit':>7}{'clamped':>11}{'free':>11}{'deadline':>11}{'stiffness bound':>18}",
    ]
    for name, region in REGIONS.items():
        limit = Q(region.transient, "N")
        stiffness = Q(region.stiffness, "N/m")
        speed = actuation.calc_transient_contact_speed_limit(limit, mass, stiffness)
        free = actuation.calc_transient_contact_speed_limit(
            limit, mass, stiffness, Q(region.mass, "kg")
        )
        deadline = actuation.calc_contact_yield_deadline(limit, stiffness, speed)
        bound, _ = actuation.calc_passive_compliance_stiffness_bound(
            limit, tripwire, speed, reaction, deceleration
        )
        lines.append(
            f"{'>' if name == limits['contact.region'] else ' '} {name:<11}{limit.m:>5.0f} N{speed.m:>7.2f} m/s"
            f"{free.m:>7.2f} m/s{deadline.m:>8.1f} ms{bound.m_as('N/mm'):>13.1f} N/mm"
        )
    return [
        *lines,
        "",
        "Speeds are those permitted. At the clamped one, an unslowed drive would reach the limit by the",
        "deadline, and a stop alone would protect anything softer than the bound.",
    ]


def _contact(result: Budget, limits: Limits) -> None:
    robot = limits.robot
    impact = Impact.of(limits)
    if not any(is_driven(robot.model, point.frame) for point in limits.points):
        result.problems.append("points: no joint moves any of them")
    for name, region in {e.name: e.region for e in limits.exposures if e.region}.items():
        if impact.tripwire > _MAX_TRIPWIRE_SHARE * region.quasi_static:
            result.problems.append(
                f"tripwire.collision_force: {impact.tripwire:g} N leaves no room under the "
                f"{region.quasi_static:g} N that the {name} tolerates for long"
            )
    if limits["tripwire.contact_force"] > impact.tripwire:
        result.problems.append(
            "tripwire.contact_force: above collision_force, so no contact is ever reported"
        )
    reported, stopping = (limits.force_levels(f"{key}_force") for key in ("contact", "collision"))
    result.problems += [
        f"points.{point.name}.contact_force: above its collision_force, so it is never reported"
        for point, over in zip(limits.points, reported > stopping, strict=True)
        if over and point.contact_force
    ]
    shortest = _NODE_LATENCY + robot.model.plant.period
    if min(limits["timing.request_timeout"], limits["timing.state_timeout"]) < shortest:
        result.problems.append(
            f"timing: a timeout under {1e3 * shortest:g} ms stops at the first late message"
        )


def _on_feet(result: Budget, limits: Limits, robot: Robot) -> Array:
    """Check what balance needs, and return the legs' torques in the ready stance."""
    legs = leg_joints(robot.model)
    names = np.array(robot.joint_names)
    feet = feet_of(robot.model)
    weight = limits.once("stance", lambda: standing_torque(robot.model, robot.ready_pose))
    # What it takes to move the centre of pressure half way to each edge of the soles.
    balancing = np.zeros(robot.nv)
    for foot in feet:
        turning = robot.frame_jacobian(robot.ready_pose, foot.link)[3:5]
        moments = 0.5 * foot.half_sizes[::-1] * GRAVITY * robot.mass / len(feet)
        balancing += moments @ abs(turning)
    peak = limits.per_joint("joints.torque") * limits.peak_torque
    shares = np.where(legs, (abs(weight) + balancing) / peak, 0.0)
    result.lines.append(
        f"Standing and balancing take up to {shares.max():.0%} of the permitted torque, "
        f"at {names[shares.argmax()]}."
    )
    ramps = limits.peak_torque / limits.per_joint("joints.torque_rate")
    speeds = limits.per_joint("joints.speed") * [joint.speed for joint in robot.model.actuated]
    for path, failing, fault in (
        ("joints.torque", shares > 1, "cannot keep the robot standing"),
        ("joints.torque_rate", ramps > _SLOWEST_STANDING_RAMP, "is too slow to balance"),
        ("joints.speed", legs & (speeds < _SLOWEST_LEG), "is too slow to balance"),
    ):
        result.problems += [f"{path}: {name} {fault}" for name in names[failing]]
    if limits["timing.plant_delay"] > _LONGEST_STANDING_DELAY:
        result.problems.append(
            f"timing.plant_delay: the hold cannot balance with over {1e3 * _LONGEST_STANDING_DELAY:g} ms"
        )
    if limits["stepping.permitted"]:
        _stepping(result, limits, robot)
    return weight[legs]


def _stepping(result: Budget, limits: Limits, robot: Robot) -> None:
    """Check what a step needs: one leg that carries the robot, and one that swings in time."""
    legs = leg_joints(robot.model)
    names = np.array(robot.joint_names)
    q = robot.ready_pose
    carrying = np.zeros(robot.nv)
    for foot in feet_of(robot.model):
        # The ground pushes from the sole toward the centre of mass.
        line = robot.center_of_mass(q) - robot.frame_position(q, foot.link, foot.centre)
        force = GRAVITY * robot.mass * line / line[2]
        carrying += force @ robot.frame_jacobian(q, foot.link, foot.centre)[:3]
    needed = _STEPPING_RESERVE * abs(robot.gravity_torque(q) - carrying)
    peak = limits.per_joint("joints.torque") * limits.peak_torque
    rates = np.maximum(limits.per_joint("joints.torque_rate"), limits["stepping.torque_rate"])
    shares = np.maximum(limits.per_joint("joints.speed"), limits["stepping.joint_speed"])
    speeds = shares * [joint.speed for joint in robot.model.actuated]
    for path, failing, fault in (
        ("joints.torque", needed > peak, "is too weak to step"),
        ("stepping.torque_rate", peak / rates > _SLOWEST_STEPPING_RAMP, "is too slow to step"),
        ("stepping.joint_speed", speeds < _SLOWEST_STEPPING_LEG, "is too slow to step"),
    ):
        result.problems += [
            f"{path}: {name} {fault}, and stepping.permitted is true"
            for name in names[legs & failing]
        ]


def _torque(result: Budget, limits: Limits, robot: Robot, weights: Array) -> None:
    shares = weights.max(axis=0) / (limits.per_joint("joints.torque") * limits.peak_torque)
    worst = int(shares.argmax())
    result.lines.append(
        f"Weight takes up to {shares[worst]:.0%} of the permitted torque, at {robot.joint_names[worst]}."
    )
    for index, name in enumerate(robot.joint_names):
        if shares[index] >= 1:
            result.problems.append(
                f"joints.torque: {name} cannot carry its weight ({shares[index]:.0%} of the limit)"
            )
    ramps = (
        limits.per_joint("joints.torque")
        * limits.peak_torque
        / limits.per_joint("joints.torque_rate")
    )
    if ramps.max() > _SLOWEST_RAMP:
        name = robot.joint_names[int(ramps.argmax())]
        result.problems.append(
            f"joints.torque_rate: {name} would take {ramps.max():.2f} s to let go in a stop"
        )
    mismatch = (
        limits["tripwire.model_error"]
        * weights.max(axis=0)
        / (limits.per_joint("hold.strength") * limits.peak_torque)
    )
    if mismatch.max() >= 1:
        name = robot.joint_names[int(mismatch.argmax())]
        result.problems.append(
            f"hold.strength: {name} would sag if masses are off by tripwire.model_error"
        )


def _droop(result: Budget, limits: Limits, robot: Robot, weights: Array) -> None:
    bus = Bus(limits["droop.resistance"], limits["droop.inductance"], limits["droop.base_load"])
    copper = copper_loss(robot.model)
    floor = effective_floor(limits)
    peak = limits.per_joint("joints.torque") * limits.peak_torque
    speed = limits.per_joint("joints.speed") * [joint.speed for joint in robot.model.actuated]
    holding = bus.base_load + (weights**2 @ copper).max()
    everything = bus.base_load + peak @ (speed + copper * peak)
    voltages = [
        bus_state(bus, limits["droop.voltage"], float(power), 0.0, 0.001)[0]
        for power in (holding, everything)
    ]
    lowest = floor + limits["droop.margin"]
    available = lowest * (limits["droop.voltage"] - lowest) / bus.resistance
    worst = (
        f"{voltages[1]:.1f} V" if voltages[1] > limits["droop.voltage"] / 2 + 1e-6 else "a collapse"
    )
    result.lines += [
        f"Bus: holding the weight takes up to {holding:.0f} W and leaves {voltages[0]:.1f} V; "
        f"the floor is {floor:.1f} V.",
        f"Every joint at full torque and speed would take {everything / 1e3:.1f} kW and leave {worst}.",
        f"Motion is scaled back from {max(available, 0) / 1e3:.1f} kW, at {lowest:.1f} V, "
        f"where logic is {delay_stretch(limits, lowest):.1%} slower.",
    ]
    result.lines.append(
        f"It is slowed so that braking stays under {limits['droop.ceiling']:.1f} V."
    )
    if voltages[0] < lowest:
        result.problems.append(
            f"droop: holding the weight alone pulls the bus to {voltages[0]:.1f} V, under {lowest:.1f} V"
        )
