"""A pack that sags under load and runs down."""

import math

from gems_control.simulation.plant import PERIOD
from gems_control.simulation.scene import Scene

_EMPTY_VOLTAGE = 0.85  # of the full pack's; assumed


class Battery:
    """A source behind a resistance and an inductance. Regeneration charges it.

    It shares no code with the gate's prediction, which tests compare it with.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.charge = 1.0
        self.voltage = scene.battery_voltage
        self.current = 0.0

    def draw(self, power: float, dt: float = PERIOD) -> None:
        """Deliver `power` [W] to the drives, and the base load, for `dt` [s]."""
        scene = self._scene
        power += scene.base_load
        unloaded = scene.battery_voltage * (_EMPTY_VOLTAGE + (1 - _EMPTY_VOLTAGE) * self.charge)
        reactance = scene.battery_inductance / dt
        half = (unloaded + reactance * self.current) / 2
        impedance = scene.battery_resistance + reactance
        self.voltage = half + math.sqrt(max(half**2 - impedance * power, 0.0))
        self.current = (2 * half - self.voltage) / impedance
        used = unloaded * self.current * dt / scene.battery_capacity
        self.charge = min(max(self.charge - used, 0.0), 1.0)
