"""Keeps a standing robot's readings fresh."""

import math

from gems_control.estimation.base_estimate import Readings
from gems_control.runtime.links import PlantLink


class SensorFeed:
    """The readings of a sensor that has fallen silent turn to NaN."""

    def __init__(self, readings: Readings) -> None:
        self._readings = readings
        loads = readings.loads
        self._parts = [readings.imu, *(loads[foot : foot + 1] for foot in range(len(loads)))]
        self._silences = [0.0] * len(self._parts)

    def poll(self, link: PlantLink, dt: float, timeout: float) -> None:
        """Call for each joint state, `dt` after the last. A sensor may be silent for `timeout` [s]."""
        for index, fresh in enumerate(link.read_sensors(self._readings)):
            self._silences[index] = 0.0 if fresh else self._silences[index] + dt
            if self._silences[index] > timeout:
                self._parts[index][:] = math.nan
