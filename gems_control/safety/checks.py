"""The estimator, the monitors and the limiters of one set of limits."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

import numpy as np

from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.estimate import read_only
from gems_control.estimation.estimator import Estimator, support_for
from gems_control.estimation.memory import Memory
from gems_control.safety.check import Check, Context, Derater, Limiter, Monitor, Situation, Stage
from gems_control.safety.command import Command
from gems_control.safety.core import modes
from gems_control.safety.core.exit import Exit
from gems_control.safety.core.modes import Mode, Support, rules_of
from gems_control.safety.core.supervisor import Supervisor
from gems_control.safety.hazards.hazards import Hazards
from gems_control.safety.limiters.clearance import ClearanceLimiter
from gems_control.safety.limiters.contact import ContactLimiter
from gems_control.safety.limiters.droop import DroopDerater
from gems_control.safety.limiters.heating import HeatingDerater
from gems_control.safety.limiters.joint_limits import JointLimiter
from gems_control.safety.limiters.limiting import Limiting
from gems_control.safety.limiters.surfaces import SurfaceLimiter
from gems_control.safety.limits import Limits
from gems_control.safety.monitors.balance import BalanceMonitor
from gems_control.safety.monitors.bounce import BounceMonitor
from gems_control.safety.monitors.clearance import ClearanceMonitor
from gems_control.safety.monitors.collapse import CollapseMonitor
from gems_control.safety.monitors.contact import ContactMonitor
from gems_control.safety.monitors.droop import DroopMonitor
from gems_control.safety.monitors.effort_state import EffortMonitor
from gems_control.safety.monitors.fall import FallMonitor
from gems_control.safety.monitors.heating import HeatingMonitor
from gems_control.safety.monitors.links import LinkMonitor
from gems_control.safety.monitors.overload import OverloadMonitor
from gems_control.safety.monitors.response import ResponseMonitor
from gems_control.safety.monitors.ringing import RingingMonitor
from gems_control.safety.monitors.runaway import RunawayMonitor
from gems_control.safety.monitors.sensors import SensorMonitor
from gems_control.safety.monitors.separation import SeparationMonitor
from gems_control.safety.monitors.stride import StrideMonitor
from gems_control.safety.monitors.strike import StrikeMonitor
from gems_control.safety.monitors.tripwire import Tripwire
from gems_control.safety.monitors.walking_speed import WalkingSpeedMonitor
from gems_control.safety.monitors.weight import WeightMonitor
from gems_control.safety.monitors.zones_ahead import ZonesAhead
from gems_control.safety.profile import Profile
from gems_control.sensing.joints import JointSensors
from gems_description.model import Array

MONITORS: list[type[Monitor]] = [
    BalanceMonitor,
    BounceMonitor,
    ClearanceMonitor,
    CollapseMonitor,
    ContactMonitor,
    DroopMonitor,
    EffortMonitor,
    FallMonitor,
    HeatingMonitor,
    LinkMonitor,
    OverloadMonitor,
    ResponseMonitor,
    RingingMonitor,
    RunawayMonitor,
    SensorMonitor,
    SeparationMonitor,
    StrideMonitor,
    StrikeMonitor,
    Tripwire,
    WalkingSpeedMonitor,
    WeightMonitor,
    ZonesAhead,
]
LIMITERS: list[type[Limiter]] = [SurfaceLimiter, ClearanceLimiter, ContactLimiter, JointLimiter]
DERATERS: list[type[Derater]] = [DroopDerater, HeatingDerater]

CHECK_VALUES = ("force", "joint_torque_share", "predicted_peak", "bus_voltage", "heat")

_SLOW_PERIOD = 0.005  # s

Kind = TypeVar("Kind", bound=Check)


class Lasting(NamedTuple):
    """What outlives a change of limits.

    Attributes:
        states: The joints' sensors.
        base: The estimate of a standing robot's root. Without one, the root is held still.
        memory: The states of the filters and the checks.
        situation: The gate's mode.
        exit: With the last command.
    """

    states: JointSensors
    base: BaseEstimator | None
    memory: Memory
    situation: Situation
    exit: Exit

    @classmethod
    def new(cls, limits: Limits, mode: Mode) -> "Lasting":
        robot = limits.robot
        on_feet = mode.support is not Support.FIXED
        states = JointSensors(robot.model, reckon=on_feet)
        base = BaseEstimator(robot) if on_feet else None
        memory = Memory()
        memory.states |= states.memory | (base.memory if base else {})
        return cls(states, base, memory, Situation(mode), Exit(robot.nv))


class Checks:
    """Building these writes nothing that others use, so new limits can be made ready aside.

    Args:
        limits: For the checks.
        lasting: What they carry on from.
        before: The checks that they will replace, whose dynamics they share if they can.

    Attributes:
        monitors: By name, those that this mount and these limits have any use for.
        limiters: Likewise.
        request: Fill it, then call `screen`.
    """

    def __init__(self, limits: Limits, lasting: Lasting, before: "Checks | None" = None) -> None:
        _, base, memory, situation, exit = self._lasting = lasting
        self.limits = limits
        self.profile = Profile(limits, on_feet=base is not None)
        settings = self.profile.estimation()
        if before and settings.same_dynamics(before.estimator.settings):
            support = before.estimator.support
        else:
            support = support_for(settings, base, memory)
        self.estimator: Estimator = Estimator(settings, support, memory)
        self.estimate = estimate = self.estimator.estimate
        self.request = np.zeros(limits.robot.nv)
        self._command = command = Command.zeros(limits.robot.nv)
        command.peak[:] = self.profile.peak
        self.command = read_only(command)
        request = read_only(self.request)
        self.hazards = Hazards(limits, settings, estimate, request, self.command, memory)
        context = Context(
            limits, self.profile, estimate, self.hazards, situation, request, self.command, memory
        )
        self.monitors = {
            kind.name: kind(context)
            for kind in MONITORS
            if _on_this_mount(modes.MONITORS[kind.name], base is not None) and kind.applies(context)
        }
        self.limiters: dict[str, Limiter | Derater] = {
            k.name: k(context) for k in LIMITERS if k.applies(context)
        }
        self.limiters |= {k.name: k(context, command.tau) for k in DERATERS if k.applies(context)}
        self.limiting = Limiting(
            list(self.limiters.values()), command, estimate, support.terms, exit
        )
        self._contact = self[ContactMonitor]
        self._at_work: dict[Stage, list[Monitor]] = {}
        self._slow: list[Monitor] = []
        self._since_slow = 0.0
        self._with_margin = [
            m for m in self.monitors.values() if type(m).margin is not Monitor.margin
        ]

    def __getitem__(self, kind: type[Kind]) -> Kind:
        """The check of that class."""
        every = (*self.monitors.values(), *self.limiters.values())
        return next(check for check in every if isinstance(check, kind))

    def begin(self, without: Collection[str] = ()) -> None:
        """Take up the work, at the last state and command, and `without` some monitors."""
        self._lasting.exit.peak[:] = self.profile.peak
        if feet := self.estimate.feet:
            feet.expect_steps(self._lasting.situation.mode.support is Support.STEPPING)
        self.estimator.begin(self._lasting.states)
        self.assume(self._lasting.exit.last)
        self.hazards.take_dynamics(commanding=False)
        self._choose(without)

    def _choose(self, without: Collection[str] = ()) -> None:
        rules = rules_of(self._lasting.situation.mode)
        names = [name for name in rules.monitors if name in self.monitors and name not in without]
        monitors = [self.monitors[name] for name in names]
        quick = [monitor for monitor in monitors if not monitor.slow]
        self._at_work = {stage: [m for m in quick if m.stage is stage] for stage in Stage}
        self._slow = [monitor for monitor in monitors if monitor.slow]
        self.limiting.choose(rules.limiters)
        self._lasting.exit.rate[:] = self.profile.rate(rules)

    def enter(self, before: Mode) -> None:
        """The situation has another mode."""
        self._choose()
        stepping = self._lasting.situation.mode.support is Support.STEPPING
        if (feet := self.estimate.feet) and feet.stepping != stepping:
            feet.expect_steps(stepping)
            self.hazards.sites.update()
        for check in (*self.monitors.values(), *self.limiters.values()):
            check.enter(before)

    def estimate_state(self, dt: float) -> None:
        """Take the sensors' state, which counts for `dt` seconds."""
        states, _, _, situation, exit = self._lasting
        self._catch_up()  # If the last state got no command.
        if not situation.heeded:
            self.estimator.forget_delay()
        if self.estimator.update(states, exit.last, dt, situation.following, situation.commanding):
            self.hazards.take_dynamics(situation.commanding)
        self.hazards.take_state()

    def _catch_up(self) -> None:
        if self.estimator.catch_up():
            self.hazards.take_dynamics(self._lasting.situation.commanding)

    def judge(self, stage: Stage, supervisor: Supervisor, dt: float) -> None:
        """Tell the supervisor what the mode's monitors of that stage find, for `dt` seconds more."""
        _judge(self._at_work[stage], supervisor, dt)

    def screen(self) -> Callable[[], str] | None:
        """If `request` must not be used, what says why."""
        self.hazards.take_request()
        unfit = [monitor for monitor in self._at_work[Stage.REQUEST] if monitor.judge()]
        return unfit[0].describe if unfit else None

    def assume(self, torque: Array) -> None:
        """Take a torque as the command that was sent."""
        self._command.tau[:] = torque
        self.limiting.predict()

    def review(self, supervisor: Supervisor, dt: float) -> None:
        """After a command: compute the dynamics for the next state, and judge that command."""
        self._catch_up()
        self.hazards.take_command()
        self.judge(Stage.COMMAND, supervisor, dt)
        self._since_slow += dt
        if self._since_slow > _SLOW_PERIOD - dt / 2:
            _judge(self._slow, supervisor, self._since_slow)
            self._since_slow = 0.0

    def values(self) -> tuple[float, ...]:
        """The present figures that `CHECK_VALUES` names."""
        forces = self.estimate.forces
        supply = self.hazards.supply
        voltage = supply.voltage if supply else math.nan
        peak = self._contact.peak
        return forces.largest, forces.joint_share, peak, voltage, self.hazards.heat.hottest

    def note_margins(self, lowest: dict[str, float]) -> None:
        """Lower each heading's entry in `lowest` to its present margin."""
        for monitor in self._with_margin:
            margin = monitor.margin()
            heading = monitor.heading or monitor.name
            if margin is not None and margin < lowest.get(heading, math.inf):
                lowest[heading] = margin

    def figures(self) -> dict[str, dict[str, float]]:
        """What there is to show, by heading. A ``margin`` is 1 when idle, and at 0 it stops."""
        margins: dict[str, float] = {}
        self.note_margins(margins)
        sources = (self._lasting.states, self._lasting.base)
        shown = {"sensors": {"samples ridden through": float(sum(s.spikes for s in sources if s))}}
        shown |= {heading: {"margin": margin} for heading, margin in margins.items()}
        for monitor in self.monitors.values():
            if figures := monitor.figures():
                shown.setdefault(monitor.heading or monitor.name, {}).update(figures)
        return shown


def _judge(monitors: list[Monitor], supervisor: Supervisor, dt: float) -> None:
    for monitor in monitors:
        if fault := monitor.judge():
            supervisor.find(monitor.name, fault, monitor.describe, dt)
        elif monitor.name in supervisor.suspects:
            supervisor.clear(monitor.name)


def _on_this_mount(at_work_in: Collection[Mode], on_feet: bool) -> bool:
    return any((mode.support is not Support.FIXED) == on_feet for mode in at_work_in)
