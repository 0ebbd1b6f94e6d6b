"""A simulated robot's drives: their hold, their firmware, and what their sensors report."""

import math

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.estimation.firmware import FirmwareGravity
from gems_control.hold.joints import joint_gains
from gems_control.kernels.compiled import bind, kernel
from gems_control.simulation.bus import Bus
from gems_control.simulation.true_drives import TrueDrive
from gems_description.model import Array, Model
from gems_description.plant import SERVO_INTERFACES

_SERVO_ROWS = ("position", "velocity", "stiffness", "damping")
_ASSUMED_PEAK_CURRENT = 10.0  # A, for a drive that reports current but declares no torque constant


@kernel
def _saturate(torque: Array, peak: Array) -> None:
    for j in range(torque.size):
        torque[j] = min(max(torque[j], -peak[j]), peak[j])


class Drives:
    """Arrays follow the actuated joints.

    Their hold is a plain position loop, which gives peak torque at 0.05 rad where that is stable.
    It knows no gravity, unless the firmware adds that to everything.

    Args:
        declared: The robot as its firmware knows it.
        truth: The robot as it is, for the hold's gains.
        period: Of the drives' own loop [s].
    """

    def __init__(self, declared: Model, truth: Robot, period: float) -> None:
        self._peak = np.array([joint.effort for joint in declared.actuated])
        self._firmware = FirmwareGravity(Robot(declared)) if declared.plant.adds_gravity else None
        self._stiffness, self._damping = joint_gains(truth, np.minimum(self._peak, 1e4), period / 2)
        # Behind an elastic gear the loop acts on the rotor alone, which bears less gain.
        drives = [joint.drive for joint in truth.model.actuated]
        rotors = np.array([d.reflected_inertia if d.stiffness else math.inf for d in drives])
        self._damping = np.minimum(self._damping, rotors / period / 2)
        self._stiffness = np.minimum(self._stiffness, rotors / period**2 / 4)
        self._compensated = declared.plant.friction_compensation
        self._friction = truth.friction_torque
        self._torque = np.zeros(len(self._peak))
        self._saturate = bind(_saturate, self._torque, self._peak)
        self._offset: Array | float = 0.0
        self.held_at: Array | None = None

    def settle(self, q: Array, load: Array) -> None:
        """Hold `q` as if since long ago: with the set point that makes up for the `load` [N m]."""
        self.held_at = q
        self._offset = load - self._added(q)

    def _added(self, q: Array) -> Array | float:
        if not self._firmware:
            return 0.0
        self._firmware.update(q)
        return self._firmware.torque

    def torque(self, command: Array | None, q: Array, v: Array) -> Array:
        """The motors' torque for a command or, with None, for holding where they are. Reused."""
        if command is None:
            self.held_at = q if self.held_at is None else self.held_at
            command = self._offset - self._stiffness * (q - self.held_at) - self._damping * v
        else:
            self.held_at = None
            self._offset = 0.0
            if self._compensated:
                command = command + self._compensated * self._friction(v)
        np.add(command, self._added(q), out=self._torque)
        self._saturate()
        return self._torque


class DriveServo:
    """The loop that some drives add to each torque. It keeps its last targets, whoever sent them."""

    def __init__(self, declared: Model, bus: Bus) -> None:
        self.present = bool(declared.plant.servo)
        self._bus = bus
        gains = [(j.drive.servo_stiffness, j.drive.servo_damping) for j in declared.actuated]
        ready = [(joint.ready, 0.0) for joint in declared.actuated]
        self._latest = np.hstack([ready, gains]).T

    def command(self, interface: str, values: Array) -> None:
        if values.shape == self._latest[0].shape and np.isfinite(values).all():
            self._latest = self._latest.copy()
            self._latest[_SERVO_ROWS.index(SERVO_INTERFACES[interface])] = values

    def torque(self, q: Array, v: Array) -> Array:
        """Call once in each step of the drives' own loop."""
        arrived = self._bus.carry(self._latest)
        position, velocity, stiffness, damping = self._latest if arrived is None else arrived
        return np.asarray(stiffness * (position - q) + damping * (velocity - v))


class Encoders:
    """Turns the true state of all moving joints into the one that the plant publishes."""

    def __init__(self, model: Model) -> None:
        plant = model.plant
        joints = model.moving
        self._period = plant.period
        self._has_velocity = plant.velocity
        self._resolution = np.array([joint.drive.encoder_resolution for joint in joints])
        self._counting = self._resolution > 0
        self._coarse = bool(self._counting.any())
        self._before: Array | None = None
        self._effort_per_torque = np.array([joint.drive.effort_sign for joint in joints])
        drives = [TrueDrive.of(joint) for joint in joints]
        self.on_motor = np.array([drive.encoder == "motor" for drive in drives])
        """For each joint, whether its encoder sits before the gear."""
        errors = np.array([(drive.encoder_offset, 0.0, drive.effort_bias) for drive in drives]).T
        self._errors = errors if errors.any() else None
        if plant.effort == "none":
            self._effort_per_torque = np.full(len(joints), math.nan)
        elif plant.effort == "current":
            constants = [
                j.drive.torque_constant or j.effort / _ASSUMED_PEAK_CURRENT or 1.0 for j in joints
            ]
            self._effort_per_torque /= constants

    def forget(self) -> None:
        """The robot was put somewhere else, which is no motion."""
        self._before = None

    def report(self, state: Array) -> Array:
        """Change rows of position, velocity and torque in place. Call once for each period.

        A joint with a declared resolution counts, and differences its counts for its velocity.
        """
        if self._errors is not None:
            state += self._errors
        position, velocity, effort = state
        if self._coarse:
            counting = self._counting
            step = self._resolution[counting]
            position[counting] = step * np.round(position[counting] / step)
            before = position if self._before is None else self._before
            velocity[counting] = (position - before)[counting] / self._period
            self._before = position.copy()
        if not self._has_velocity:
            velocity[:] = math.nan
        effort *= self._effort_per_torque
        return state
