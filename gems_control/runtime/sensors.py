"""Keeps a standing robot's readings fresh."""

import math

from gems_control.estimation.base_estimate import Readings
from gems_control.estimation.leg_loads import LegLoads
from gems_control.runtime.links import PlantLink
from gems_control.sensing.joints import JointSensors
from gems_description.feet import feet_of
from gems_description.model import Model


class SensorFeed:
    """The readings of a sensor that has fallen silent turn to NaN.

    A foot without a sensor gets its load from the last of the `states`, unless a recording has it.
    """

    def __init__(self, model: Model, readings: Readings, states: JointSensors) -> None:
        self._states = states
        self._estimated = [False, *(foot.sensor.estimated for foot in feet_of(model))]
        self._legs = LegLoads(model) if any(self._estimated) else None
        self._readings = readings
        loads = readings.loads
        self._parts = [readings.imu, *(loads[foot : foot + 1] for foot in range(len(loads)))]
        self._silences = [0.0] * len(self._parts)

    def poll(self, link: PlantLink, dt: float, timeout: float) -> None:
        """Call for each joint state, `dt` after the last. A sensor may be silent for `timeout` [s]."""
        came = link.read_sensors(self._readings)
        if self._legs:
            self._legs.update(self._states, self._readings.imu, dt)
        for index, fresh in enumerate(came):
            if self._legs and self._estimated[index] and not fresh:
                self._parts[index][:] = self._legs.loads[index - 1]
                continue
            self._silences[index] = 0.0 if fresh else self._silences[index] + dt
            if self._silences[index] > timeout:
                self._parts[index][:] = math.nan
