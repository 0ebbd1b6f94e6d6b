"""A live mechanism on a standing robot: estimate the base, run the law, share out the wrench."""

import numpy as np

from gems_control.legs.base_estimate import BaseEstimator
from gems_control.legs.stance import Stance
from gems_control.vmc.controller import Controller
from gems_control.vmc.drawing import in_world
from gems_control.vmc.live import LiveController
from gems_control.vmc.parameters import START, Value
from gems_description.model import Array

_STANDS_ON = 0.15  # share of the load from which a foot cannot be unloaded at once


class StandingController(LiveController):
    """Its `step` takes and gives the joints' values alone, as on the gantry."""

    def __init__(self, controller: Controller, estimator: BaseEstimator) -> None:
        super().__init__(controller)
        self.estimator = estimator
        self.stance = Stance(controller, estimator.contacts.on_ground)

    def step(self, q: Array, v: Array, dt: float) -> Array:
        estimator = self.estimator
        estimator.update(q, v, dt)
        if self.starting:
            self._take_stance_from_robot()
        return self.stance.joint_torques(self.law(estimator.q, estimator.v, dt))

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
        changes: dict[str, Value] = {
            part.settings["goal"].path: START
            for part in self.pulled
            if in_world(part, self.mechanism)
        }
        self.stance.loads[:] = loads
        self.override(changes | {setting.path: loads.tolist()})
