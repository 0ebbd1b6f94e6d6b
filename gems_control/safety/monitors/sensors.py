"""Finds a failed IMU or foot sensor. The hold then keeps its balance on those that are left."""

from gems_control.safety.check import Monitor
from gems_control.safety.core.faults import Fault


class SensorMonitor(Monitor):
    name = "sensors"

    def judge(self) -> Fault | None:
        feet = self.estimate.feet
        return Fault.SENSOR if feet and feet.estimator.fault() else None

    def describe(self) -> str:
        return f"sensors: {self.context.feet.estimator.fault()}"
