"""External joint torque, from the change of momentum that the drives do not explain."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.robot import FRICTION_SPEED, Robot
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.memory import Memory
from gems_control.kernels.compiled import Records, bind, helper, kernel, records
from gems_description.model import Array

SLOW_GAIN = 10.0  # 1/s. Follows a model's error, but not the blow of a contact.


class Residuals(NamedTuple):
    """Estimates of the external torque [N m], and what they rest on."""

    fast: Array  # first-order, at the observer's gain
    smooth: Array  # `fast` filtered once more, which removes most velocity noise
    slow: Array
    load: Array  # size of the modelled torque, to which the model's error is proportional
    tare: Array  # sensor bias, taken off the measured effort
    bound: Array  # on what one sample may add, so that a glitch is soon forgotten
    expected: Array  # the command, as late as it takes effect
    acceleration: Array  # of each joint over the last step, unfiltered
    unfelt: Array  # like `slow`, what a drive gives beyond its model where the sensor is behind it


@helper
def median_of_three(signal: Records, index: int, sample: float) -> float:
    """The median of a signal's last three samples: it lags by one, and no spike gets through."""
    kept = signal[index]
    low = min(kept.last, kept.before_last)
    high = max(kept.last, kept.before_last)
    kept.before_last = kept.last
    kept.last = sample
    return min(max(sample, low), high)


@helper
def _take_velocity(signal: Records, index: int, sample: float, dt: float) -> None:
    kept = signal[index]
    if dt == 0.0:
        kept.last = sample
        kept.before_last = sample
    median = median_of_three(signal, index, sample)
    kept.rate = (median - kept.median) / dt if dt > 0.0 else 0.0
    kept.median = median


@kernel
def _observe(
    r: Residuals,
    terms: Terms,
    effort: Array,
    commanded: Array,
    drives: Records,
    firmware: Records,
    velocities: Records,
    gain: float,
    dt: float,
    command_lag: float,
    velocity_lag: float,
) -> None:
    """The momentum observer, with dM/dt v = (C + C^T) v put in so that C is not needed."""
    size = effort.size
    for j in range(size):
        _take_velocity(velocities, j, terms.v[j], dt)
    for axis in range(6):
        _take_velocity(velocities, size + axis, terms.base_velocity[axis], dt)
    fast = -math.expm1(-gain * dt)
    slow = -math.expm1(-SLOW_GAIN * dt)
    for j in range(size):
        drive = drives[j]
        r.acceleration[j] = velocities[j].rate
        if dt > 0.0:
            r.expected[j] += dt / (dt + command_lag) * (commanded[j] - r.expected[j])
        measured = math.isfinite(effort[j])
        own = firmware[j]  # The drive adds to the command, and its servo's aim is a little old.
        age = command_lag + dt / 2
        driving = r.expected[j] + own.compensation * terms.friction[j]
        driving -= (own.stiffness * age + own.braking) * terms.v[j]
        driving -= (own.damping - own.braking) * age * velocities[j].rate
        applied = effort[j] - r.tare[j] if measured else driving
        inertial = 0.0
        for k in range(size):
            inertial += terms.inertia[j, k] * velocities[k].rate
        for axis in range(6):
            inertial += terms.base_inertia[j, axis] * velocities[size + axis].rate
        friction = unfelt = 0.0
        if measured and drive.link_side:  # The sensor sits behind the rotor and its friction.
            rotor = drive.rotor_inertia * velocities[j].rate
            inertial -= rotor
            unfelt = min(
                max(applied + rotor + terms.friction[j] - driving, -r.bound[j]), r.bound[j]
            )
        else:
            sliding = terms.v[j] / math.sqrt(terms.v[j] ** 2 + FRICTION_SPEED**2)
            friction = terms.friction[j] + drive.load_friction * abs(applied) * sliding
        if dt == 0.0:
            drive.last = applied
            drive.before_last = applied
            drive.net = applied - terms.bias[j] - friction
            continue
        # The torque must be as late as the velocity that it is compared with.
        net = median_of_three(drives, j, applied) - terms.bias[j] - friction
        drive.net += dt / max(dt / 2 + velocity_lag, dt) * (net - drive.net)
        external = min(max(inertial - drive.net, -r.bound[j]), r.bound[j])
        r.fast[j] += fast * (external - r.fast[j])
        r.smooth[j] += fast * (r.fast[j] - r.smooth[j])
        r.slow[j] += slow * (r.smooth[j] - r.slow[j])
        r.unfelt[j] += slow * (unfelt - r.unfelt[j])
        load = abs(terms.bias[j]) if terms.grounded[j] else abs(terms.weight[j])
        load += abs(r.expected[j] - terms.weight[j])
        r.load[j] += (1.0 if load > r.load[j] else slow) * (load - r.load[j])


def _bounds(robot: Robot, on_feet: bool) -> Array:
    """Twice the peak torque, times what a real gear's rotor makes of that when it moves alone.

    Teeth meet harder than they part, so a tighter bound would turn their rattle into a lasting force.
    On feet, each landing would be forgotten too slowly.
    """
    peaks = np.array([joint.effort for joint in robot.model.actuated])
    if on_feet:
        return 2.0 * peaks
    drives = [joint.drive for joint in robot.model.actuated]
    rotors = [d.reflected_inertia if d.stiffness or d.friction_uncertainty else 0.0 for d in drives]
    limbs = np.diag(robot.mass_matrix(robot.ready_pose))
    factors = [limb / rotor if rotor else 1.0 for limb, rotor in zip(limbs, rotors, strict=True)]
    return 2.0 * peaks * factors


def _drives_of(robot: Robot) -> Records:
    drives = records(
        robot.nv,
        last=float,
        before_last=float,
        net=float,
        link_side=bool,
        rotor_inertia=float,
        load_friction=float,
    )
    drives["link_side"] = robot.model.plant.effort == "link"
    drives["rotor_inertia"] = robot.tree.armature @ robot.coupling_matrix**2
    drives["load_friction"] = robot.load_friction
    return drives


def _firmware_of(robot: Robot) -> Records:
    """`braking` is the damping of a servo that is told no velocity."""
    plant = robot.model.plant
    own = records(robot.nv, compensation=float, stiffness=float, damping=float, braking=float)
    own["compensation"] = plant.friction_compensation
    own["stiffness"] = [joint.drive.servo_stiffness for joint in robot.model.actuated]
    own["damping"] = [joint.drive.servo_damping for joint in robot.model.actuated]
    own["braking"] = own["damping"] * ("velocity" not in plant.command)
    return own


class MomentumObserver:
    """Follows a step of external torque as 1 - exp(-gain t), one sample late.

    Args:
        robot: With a fixed base.
        terms: Its dynamics, which someone else keeps up to date.
        commanded: The last command [N m], likewise.
        memory: Where it keeps what it has estimated.
        on_feet: Whether the robot stands.

    Attributes:
        effort: Fill it with the measured torque [N m]. Where it is NaN, the command stands in.
        velocities: For each joint and then each of the root's six, the `rate` of its velocity.
    """

    def __init__(
        self, robot: Robot, terms: Terms, commanded: Array, memory: Memory, on_feet: bool
    ) -> None:
        size = terms.v.size
        rows = memory.keep("residuals", lambda: np.zeros((len(Residuals._fields), size)))
        self.residuals = Residuals(*rows)._replace(bound=_bounds(robot, on_feet))
        self.effort = np.full(size, np.nan)
        drives = memory.keep("drives", lambda: _drives_of(robot))
        self.velocities = memory.keep(
            "velocities",
            lambda: records(size + 6, last=float, before_last=float, median=float, rate=float),
        )
        firmware = _firmware_of(robot)
        arrays = (self.residuals, terms, self.effort, commanded, drives, firmware, self.velocities)
        self.update = bind(_observe, *arrays, floats=4)
        """``update(gain, dt, command_lag, velocity_lag)``, in 1/s and s. A `dt` of 0 starts anew."""
