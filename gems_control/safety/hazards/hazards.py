"""The hazards of one set of limits, and when each is brought up to date."""

from gems_control.estimation.estimate import Estimate
from gems_control.estimation.memory import Memory
from gems_control.estimation.settings import Settings
from gems_control.safety.command import Command
from gems_control.safety.hazards.bus import Supply
from gems_control.safety.hazards.clearance import Clearances
from gems_control.safety.hazards.heat import Heat
from gems_control.safety.hazards.people import People
from gems_control.safety.hazards.reaction import Reaction
from gems_control.safety.hazards.sites import ImpactSites
from gems_control.safety.limits import Limits
from gems_description.model import Array


class Hazards:
    """Only the gate calls these methods, and those of the parts that change them.

    Attributes:
        sites: How heavy each part of each link is in an impact, and what it may hit.
        clearances: How near links are to each other and to zones.
        heat: Of each motor.
        supply: The bus, if the safety file has a ``droop`` section.
        people: Who is near.
        reaction: Of the ground to a request, if the robot is on its feet.
    """

    def __init__(
        self,
        limits: Limits,
        settings: Settings,
        estimate: Estimate,
        request: Array,
        command: Command,
        memory: Memory,
    ) -> None:
        self.sites = ImpactSites(limits, estimate, settings.sites)
        self.clearances = Clearances(limits, estimate, settings.sites, command, memory)
        self.heat = Heat(limits, estimate, memory)
        self.supply = Supply(limits, estimate, command, memory) if "droop.floor" in limits else None
        self.people = memory.keep("area", People)
        self._feet = feet = estimate.feet
        self.reaction = Reaction(feet, estimate.terms, request, command.peak) if feet else None

    def take_dynamics(self, commanding: bool) -> None:
        """The estimate has new dynamics. The gate is `commanding` unless it has handed over."""
        self.clearances.update(commanding)
        if not (self._feet and self._feet.stepping):  # No check reads them then.
            self.sites.update()

    def take_state(self) -> None:
        self.heat.update()
        if self.supply:
            self.supply.take_state()

    def take_request(self) -> None:
        if self.reaction:
            self.reaction.update()

    def take_command(self) -> None:
        if self.supply:
            self.supply.take_command()
