"""Where a mechanism meets the robot: the rows of its centre of mass and of its frames.

A frame has 12 rows: its three axes, then its origin. Their rates come from one twist, and their
forces go back as one wrench, so that a step needs no Jacobian.
"""

from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Coupling, Indices, expand_rates
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, twist
from gems_control.kernels.compiled import helper, window
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    combine,
    cross,
    dot,
    scale,
    store,
    triple,
)
from gems_control.vmc.mechanism import Mechanism
from gems_description.model import Array

_POSE = 12
_ORIGIN = 9  # where it starts in a pose


class RobotRows(NamedTuple):
    """Pinocchio's centre of mass leaves out what is fixed to the world, so that is put back."""

    frames: Frames
    frame_rows: Indices  # the first of each
    centre_row: int
    moving_centre: Array
    centre_jacobian: Array
    moving_share: float  # of the mass
    fixed_moment: Array  # over the whole mass
    coupling: Coupling
    full: Array  # scratch, with an entry for each of Pinocchio's rates

    @classmethod
    def of(cls, mechanism: Mechanism, kinematics: Kinematics) -> "RobotRows":
        robot = mechanism.robot
        fixed = robot.tree.inertias[0]
        links = [link for link, _ in mechanism.frames]
        return cls(
            frames=kinematics.frames(links, [in_world for _, in_world in mechanism.frames]),
            frame_rows=np.array([rows[0] for rows in mechanism.frames.values()], dtype=np.int64),
            centre_row=mechanism.center_of_mass()[0],
            moving_centre=kinematics.data.com[0],
            centre_jacobian=kinematics.data.Jcom.reshape(3, -1).T,
            moving_share=(robot.mass - fixed.mass) / robot.mass,
            fixed_moment=fixed.lever * fixed.mass / robot.mass,
            coupling=kinematics.coupling,
            full=np.zeros(robot.tree.nv),
        )


@helper
def _velocity(pose: Array, start: int, linear: Triple, angular: Triple) -> Triple:
    """Of the axis or origin that starts there in a pose, under a twist."""
    turning = cross(angular, triple(pose, start))
    return add(turning, linear) if start == _ORIGIN else turning


@helper
def read_motion(robot: RobotRows, v: Array, values: Array, rates: Array) -> None:
    """Write the value and the rate of each row."""
    v_full = robot.full
    expand_rates(robot.coupling, v, v_full)
    centre = scale(robot.moving_share, triple(robot.moving_centre, 0))
    store(values, robot.centre_row, add(centre, triple(robot.fixed_moment, 0)))
    velocity = ZERO
    for rate in range(v_full.size):
        velocity = combine(1.0, velocity, v_full[rate], triple(robot.centre_jacobian[rate], 0))
    store(rates, robot.centre_row, scale(robot.moving_share, velocity))
    for index in range(robot.frame_rows.size):
        row = robot.frame_rows[index]
        pose = window(values, row, (_POSE,))
        frame_pose(robot.frames, index, pose)
        linear = angular = ZERO
        for rate in robot.frames.chain[index]:
            if rate < 0:
                break
            unit_linear, unit_angular = twist(robot.frames, index, rate)
            linear = combine(1.0, linear, v_full[rate], unit_linear)
            angular = combine(1.0, angular, v_full[rate], unit_angular)
        for start in range(0, _POSE, 3):
            store(rates, row + start, _velocity(pose, start, linear, angular))


@helper
def add_torque(robot: RobotRows, values: Array, forces: Array, tau: Array) -> None:
    """Add the torque that the rows' forces give."""
    tau_full = robot.full
    force = scale(robot.moving_share, triple(forces, robot.centre_row))
    for rate in range(tau_full.size):
        tau_full[rate] = dot(force, triple(robot.centre_jacobian[rate], 0))
    for index in range(robot.frame_rows.size):
        row = robot.frame_rows[index]
        force = triple(forces, row + _ORIGIN)
        moment = ZERO
        for start in range(row, row + _POSE, 3):
            moment = add(moment, cross(triple(values, start), triple(forces, start)))
        for rate in robot.frames.chain[index]:
            if rate < 0:
                break
            linear, angular = twist(robot.frames, index, rate)
            tau_full[rate] += dot(linear, force) + dot(angular, moment)
    source, gain, _ = robot.coupling
    for k in range(source.shape[1]):
        for rate in range(tau_full.size):
            tau[source[rate, k]] += gain[rate, k] * tau_full[rate]


@helper
def _add_column(jacobian: Array, row: int, coupling: Coupling, rate: int, motion: Triple) -> None:
    """Add how three rows move per unit of one of Pinocchio's rates."""
    for k in range(coupling.source.shape[1]):
        for axis in range(3):
            jacobian[row + axis, coupling.source[rate, k]] += coupling.gain[rate, k] * motion[axis]


@helper
def _clear(jacobian: Array, first: int, count: int) -> None:
    for row in range(first, first + count):
        for column in range(jacobian.shape[1]):
            jacobian[row, column] = 0.0


@helper
def write_jacobian(robot: RobotRows, values: Array, jacobian: Array) -> None:
    """Write each row's rate per unit of the robot's rates."""
    _clear(jacobian, robot.centre_row, 3)
    for rate in range(robot.full.size):
        motion = scale(robot.moving_share, triple(robot.centre_jacobian[rate], 0))
        _add_column(jacobian, robot.centre_row, robot.coupling, rate, motion)
    for index in range(robot.frame_rows.size):
        row = robot.frame_rows[index]
        pose = window(values, row, (_POSE,))
        _clear(jacobian, row, _POSE)
        for rate in robot.frames.chain[index]:
            if rate < 0:
                break
            linear, angular = twist(robot.frames, index, rate)
            for start in range(0, _POSE, 3):
                motion = _velocity(pose, start, linear, angular)
                _add_column(jacobian, row + start, robot.coupling, rate, motion)
