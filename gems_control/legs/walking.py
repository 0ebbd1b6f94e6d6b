"""A live mechanism with a ``gait`` section: it has the upper body, and the gait has the legs."""

import math

from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.legs.standing import StandingController
from gems_control.legs.velocity_command import VelocityCommand
from gems_control.legs.walker import Walker
from gems_control.vmc.controller import Controller
from gems_control.vmc.gait_parameters import GAIT
from gems_description.model import Array

_WAIT = 0.5  # s after a start in which it does not walk, as the gate blends its hold out


class WalkingController(StandingController):
    """Follows a commanded velocity, and steps out of a push.

    Attributes:
        command: Where it is told to go.
        permitted_speed: By the gate [m/s]. With None it does not step.
    """

    def __init__(self, controller: Controller, estimator: BaseEstimator) -> None:
        super().__init__(controller, estimator)
        first = self.mechanism.settings[f"gait.{GAIT[0].name}"].start
        numbers = controller.program.numbers[first : first + len(GAIT)]
        friction = self.mechanism.option("stance.friction")
        self.walker = Walker(controller.robot, estimator, numbers, friction)
        self.command = VelocityCommand(self.walker.settings)
        self.permitted_speed: float | None = math.inf
        self._running_for = 0.0

    @property
    def stepping(self) -> bool:
        return self.walker.stepping

    def step(self, q: Array, v: Array, dt: float) -> Array:
        estimator = self.estimator
        estimator.expect_steps(self.stepping)
        estimator.update(q, v, dt)
        permitted = self.permitted_speed is not None
        if self.starting:
            self.walker.restart(stepping=self.stepping and permitted)
            self._running_for = 0.0
        self._running_for += dt
        state = self.walker.gait.state
        state["may_step"] = permitted and not self._outgoing
        if self.command.destination and not self.starting:
            self.command.steer(estimator.floor_pose(), self.stepping)
        velocity, turn_rate = self.command.advance(self.permitted_speed, dt)
        ready = self._running_for > _WAIT
        state["command"] = velocity * ready
        state["commanded_turn"] = turn_rate * ready
        force = self.law(estimator.q, estimator.v, dt)
        if self._outgoing:
            return self.stance.joint_torques(force)
        return self.walker.torques.torque.copy()

    def _complete(self, tau: Array, dt: float) -> Array:
        self.walker.step(tau, dt)
        return self.walker.torques.force.copy()

    def stand(self) -> None:
        """Take no step while another mechanism fades this one out."""
        self.walker.gait.state["may_step"] = False
