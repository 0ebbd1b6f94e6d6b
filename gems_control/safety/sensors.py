"""The sensors' check: counts spikes, and stops a standing robot whose IMU or foot sensor has failed."""

from gems_control.safety.check import Check, Context
from gems_control.safety.feet import Feet


class SensorCheck(Check):
    """After such a stop the hold keeps its balance on the sensors that are left."""

    name = "sensors"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        support = context.support
        self._estimator = support.estimator if isinstance(support, Feet) else None

    def monitor(self) -> str | None:
        fault = self._estimator and self._estimator.fault()
        return f"sensors: {fault}" if fault else None

    def figures(self) -> dict[str, float]:
        sources = (self.step.sensors, self._estimator)
        return {"samples ridden through": sum(source.spikes for source in sources if source)}
