"""A live mechanism on a standing robot: estimate the base, run the law, share out the wrench."""

from gems_control.legs.base_estimate import BaseEstimator
from gems_control.legs.stance import Stance
from gems_control.vmc.controller import Controller
from gems_control.vmc.live import LiveController
from gems_description.model import Array


class StandingController(LiveController):
    """Its `step` takes and gives the joints' values alone, as on the gantry."""

    def __init__(self, controller: Controller, estimator: BaseEstimator) -> None:
        super().__init__(controller)
        self.estimator, self.stance = estimator, Stance(controller)

    def step(self, q: Array, v: Array, dt: float) -> Array:
        estimator = self.estimator
        estimator.update(q, v, dt)
        return self.stance.joint_torques(self.law(estimator.q, estimator.v, dt))
