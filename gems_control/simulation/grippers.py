"""A simulated robot's grippers, each with firmware of its own."""

from collections.abc import Sequence

from gems_control.runtime.grippers import Aim, Servo
from gems_control.simulation.plant import Plant
from gems_description.gripper import Gripper
from gems_description.model import Array, Model


class SimulatedGripper:
    """Follows its servo's ``aim``, until it is sent efforts.

    Attributes:
        places: Of its joints, among the model's moving ones.
    """

    def __init__(self, model: Model, gripper: Gripper, tick: float) -> None:
        names = [joint.name for joint in model.moving]
        self.places = [names.index(name) for name in gripper.joints]
        self.servo = Servo(model, gripper, tick)
        self._by_effort = bool(gripper.controller)
        self._efforts: Sequence[float] | None = None
        self._tick = tick

    def take(self, numbers: list[float]) -> None:
        """Take a message: its controller's efforts, or without one a width and a force."""
        if self._by_effort and len(numbers) == len(self.places):
            self._efforts = numbers
        elif not self._by_effort and len(numbers) == len(Aim._fields):
            self.servo.aim = Aim(*numbers)

    def drive(self, plant: Plant, effort: Array) -> None:
        """Write its joints' part of the `effort`, for one physics step."""
        q = [plant.q.item(place) for place in self.places]
        v = [plant.v.item(place) for place in self.places]
        efforts = self._efforts or self.servo.efforts(q, v, self._tick)
        for place, value in zip(self.places, efforts, strict=True):
            effort[place] = value
