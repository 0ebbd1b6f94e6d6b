"""A live mechanism on a standing robot: estimate the base, run the law, share out the wrench."""

import math

import numpy as np

from gems_control.estimation.base_estimate import BaseEstimator, FloorPose
from gems_control.legs.lean import MechanismLean
from gems_control.legs.stance import Stance
from gems_control.vmc.controller import Controller
from gems_control.vmc.drawing import in_world
from gems_control.vmc.live import LiveController
from gems_control.vmc.parameters import START, Value
from gems_description.model import Array

_STANDS_ON = 0.15  # share of the load from which a foot cannot be unloaded at once
_STEPPED = 0.03  # m by which the feet have moved, for a robot that has stepped
_TURNED = 0.1  # rad, likewise


class StandingController(LiveController):
    """Its `step` takes and gives the joints' values alone, as on the gantry."""

    def __init__(self, controller: Controller, estimator: BaseEstimator) -> None:
        super().__init__(controller)
        self.estimator = estimator
        self.stance = Stance(controller, estimator.contacts.on_ground)
        self._lean = MechanismLean(controller)
        self._stood_at = FloorPose(0j, 0.0)

    def step(self, q: Array, v: Array, dt: float) -> Array:
        estimator = self.estimator
        estimator.update(q, v, dt)
        if starting := self.starting:
            self._take_stance_from_robot()
            self._follow_steps()
        tau = self.law(estimator.q, estimator.v, dt)
        on_both = all(estimator.contacts.on_ground.tolist()) and all(self.stance.loads.tolist())
        leans = on_both and not starting and not self._outgoing
        self._lean.against_felt(
            tau, estimator.soles, self.stance.shortfall(), self._limited, dt * leans
        )
        return self.stance.joint_torques(tau)

    def _take_stance_from_robot(self) -> None:
        """If the settings describe another stance than the robot's, stay in the robot's."""
        setting = self.mechanism.settings["stance.load"]
        contacts = self.estimator.contacts
        asked = setting.numbers(setting.value)[0]
        shares = contacts.feet["trust"] / contacts.feet["trust"].sum()
        needed = (asked == 0) & (shares > _STANDS_ON)
        loads = np.where(needed, 1.0, asked) * contacts.on_ground
        if np.array_equal(loads, asked):
            return
        # Goals in the world were meant for the other stance, and would topple this one.
        self.stance.loads[:] = loads
        self.override(self._staying() | {setting.path: loads.tolist()})

    def _follow_steps(self) -> None:
        """After a walk, or the hold's steps, goals in the world would pull the robot off its feet."""
        if not self.estimator.contacts.on_ground.all():
            return
        pose = self.estimator.floor_pose()
        turned = math.remainder(pose.heading - self._stood_at.heading, math.tau)
        if abs(pose.place - self._stood_at.place) > _STEPPED or abs(turned) > _TURNED:
            self._stood_at = pose
            self.override(self._staying())

    def _staying(self) -> dict[str, Value]:
        """The changes that leave every goal in the world where its coordinate is."""
        return {
            part.settings["goal"].path: START
            for part in self.pulled
            if in_world(part, self.mechanism)
        }
