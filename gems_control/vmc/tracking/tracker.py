"""What a mechanism with trajectories does before each compiled pass."""

from typing import Any

import numpy as np

from gems_control.vmc.components.tracking import SUPPLIED, AdaptivePayload, Supplied
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_control.vmc.program import Program
from gems_control.vmc.tracking.adaptation import PayloadEstimator
from gems_control.vmc.tracking.reference import MovingReference, SeamLimits
from gems_description.model import Array


class Tracker:
    """For one `TrajectoryError`: moves its reference, and computes the forces supplied to it."""

    def __init__(self, mechanism: Mechanism, program: Program, coordinate: Part) -> None:
        self._robot = robot = program.own_robot
        self._program = program
        self._names = coordinate.signal.axes.names
        joints, rows = np.split(np.array(coordinate.inputs), 2)
        self._rows = slice(rows[0], rows[-1] + 1)
        self._joints = joints
        self._rates = joints + robot.base_size
        self._positions = self._rates + robot.floating
        settings = {name: float(value[0, 0]) for name, value in coordinate.values().items()}
        self._tolerance = settings["tolerance"]
        inertia = np.diag(robot.mass_matrix(robot.ready_pose))[self._rates]
        self.reference = MovingReference(
            [robot.model.actuated[index] for index in joints],
            SeamLimits(
                settings["seam_speed"],
                settings["seam_acceleration"],
                mechanism.option("tuning.torque_rate") / inertia,
                mechanism.option("tuning.blend_time"),
            ),
            mechanism.tolerance(coordinate.signal.axes.unit),
        )
        self._supplied = [
            part
            for part in mechanism.components.values()
            if issubclass(part.type, Supplied) and part.sources == [coordinate]
        ]
        self.estimators = {
            part.name: PayloadEstimator(
                robot, mechanism.structure[f"components.{part.name}.frame"], program.workspace
            )
            for part in self._supplied
            if part.type is AdaptivePayload
        }
        self._before = np.zeros((2, len(joints)))

    def start(self) -> None:
        """Hold the loaded state's pose. What was learned about a payload stays."""
        self.reference.hold(self._program.kinematics.q[self._positions])
        self._apply(0.0)

    def heed_gate(self, limited: bool, joint_speeds: Array | None) -> None:
        """As for `LiveController`."""
        self.reference.limited = limited
        if joint_speeds is not None:
            self.reference.speeds = joint_speeds[self._joints]

    def advance(self, dt: float) -> None:
        program = self._program
        self._before[:] = program.values[self._rows], program.row_forces[self._rows]
        robot = program.kinematics.q[self._positions], program.kinematics.v[self._rates]
        error = abs(robot[0] - self.reference.state[0])
        if error.max() > self._tolerance:
            cause = f"{self._names[error.argmax()]} was {error.max():.3f} off"
            self.reference.give_up(cause, *robot)
        self.reference.advance(dt, *robot)
        self._apply(dt)

    def work(self) -> float:
        """The energy that moving the reference put in, once the step has been evaluated."""
        program = self._program
        (position, force) = self._before
        force = (force + program.row_forces[self._rows]) / 2
        return float(force @ (position - program.values[self._rows]))

    def _apply(self, dt: float) -> None:
        program = self._program
        program.values[self._rows], program.rates[self._rows], _ = self.reference.state
        for part in self._supplied:
            estimator = self.estimators.get(part.name)
            torque = self._adapt(part, estimator, dt) if estimator else self._computed_torque()
            start = part.settings[SUPPLIED.name].start
            program.numbers[start : start + len(self._rates)] = torque[self._rates]

    def _computed_torque(self) -> Array:
        robot = self._robot
        q = self._program.kinematics.q.copy()
        v, a = np.zeros((2, robot.nv))
        q[self._positions], v[self._rates], a[self._rates] = self.reference.state
        if not (v.any() or a.any()):
            return v
        return robot.inverse_dynamics(q, v, a, friction=True) - robot.gravity_torque(q)

    def _adapt(self, part: Part, estimator: PayloadEstimator, dt: float) -> Array:
        kinematics = self._program.kinematics
        rates = self._rates
        now: Any = {name: self._program.numbers[s.start] for name, s in part.settings.items()}
        position, rate, acceleration = self.reference.state
        v = kinematics.v.copy()
        a = np.zeros_like(kinematics.v)
        v[rates] = rate - now["slope"] * (kinematics.q[self._positions] - position)
        a[rates] = acceleration - now["slope"] * (kinematics.v[rates] - rate)
        if not now["enabled"]:
            return 0 * a
        regressor = estimator.regressor(kinematics.q_full, kinematics.v, v, a)
        estimator.adapt(regressor, kinematics.v - v, now["gain"], now["max_mass"], dt)
        return regressor @ estimator.estimate
