"""Finds a bus voltage out of its range: as the battery reads it, or as the command would make it."""

from gems_control.safety.check import Context, Monitor, Stage
from gems_control.safety.core.faults import Fault
from gems_control.safety.hazards.bus import delay_stretch


class DroopMonitor(Monitor):
    name = "droop"
    stage = Stage.COMMAND

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        assert context.hazards.supply
        self._supply = context.hazards.supply
        self._nominal: float = context.limits["droop.voltage"]

    @classmethod
    def applies(cls, context: Context) -> bool:
        return context.hazards.supply is not None

    def judge(self) -> Fault | None:
        supply = self._supply
        measured = supply.state["measured"]
        reads_wrong = measured < supply.floor or measured > supply.ceiling
        within = supply.floor <= supply.voltage <= supply.ceiling
        return Fault.BUS if reads_wrong or not within else None

    def describe(self) -> str:
        supply = self._supply
        measured = supply.state["measured"]
        reads = f"the battery reads {measured:.1f} V"
        if measured > supply.ceiling or supply.voltage > supply.ceiling:
            rises = f"the bus would rise to {supply.voltage:.1f} V"
            what = reads if measured > supply.ceiling else rises
            return f"droop: {what}, over the {supply.ceiling:.1f} V ceiling"
        what = reads if measured < supply.floor else f"the bus would fall to {supply.voltage:.1f} V"
        by_drives = supply.floor == self.context.limits["droop.floor"]
        reason = "floor" if by_drives else "that the logic rail needs"
        return f"droop: {what}, under the {supply.floor:.1f} V {reason}"

    def margin(self) -> float:
        supply = self._supply
        above = (supply.voltage - supply.floor) / max(self._nominal - supply.floor, 1e-9)
        return min(above, (supply.ceiling - supply.voltage) / (supply.ceiling - self._nominal))

    def warning(self) -> str | None:
        supply = self._supply
        if supply.voltage <= supply.ceiling - self.context.limits["droop.margin"]:
            return None
        voltage = supply.voltage
        return f"droop: the bus is at {voltage:.1f} V, and its ceiling is {supply.ceiling:.1f} V"

    def figures(self) -> dict[str, float]:
        return {
            "bus [V]": self._supply.voltage,
            "logic delay stretch": delay_stretch(self.context.limits, self._supply.voltage),
            "readings ridden through": int(self._supply.state["spikes"]),
        }
