"""The gate's cycle: states and requests in, commands and the heartbeat out."""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gems_control.runtime.black_box import BlackBox
from gems_control.runtime.commands import CommandQueue
from gems_control.runtime.links import HOLD_NOW, Estimates, GateLink
from gems_control.runtime.sensors import SensorFeed
from gems_control.runtime.servo import Servo
from gems_control.runtime.sightings import take_sighting
from gems_control.safety.core.faults import Fault
from gems_control.safety.gate import STOPPED, WAITING, Gate
from gems_control.safety.limiters.clearance import ClearanceLimiter
from gems_control.safety.limits import Limits
from gems_control.safety.monitors.tripwire import Tripwire
from gems_control.safety.pace import Pace
from gems_control.sensing.channels import RIDDEN_SAMPLES
from gems_description.errors import InputError
from gems_description.model import Array

WAKE = 0.005
"""The longest time [s] that should pass between two turns."""

_HEARTBEAT_PERIOD = 0.01  # s
_SHARING_PERIOD = 0.1  # s between estimates for vmc, while the gate holds
_LOCKSTEP_PATIENCE = 0.2  # s of wall time that a live controller gets for each state
_TIME_TO_REST = (0.3, 2.0)  # s: the least and the most that a shutdown holds
_TIME_TO_STAND = 3.0  # s: the most while the robot steps; `gems up` kills the gate after 4


class Status(NamedTuple):
    """A copy of what the gate has to show, for any thread."""

    mode: str
    state: str
    latency: float
    figures: Mapping[str, Mapping[str, float]]
    warnings: Mapping[str, str]


@dataclass(slots=True)
class _Timers:
    since_beat: float = _HEARTBEAT_PERIOD
    battery_silence: float = -math.inf


class GateCycle:
    """Each state gets one command: when its request comes, or at once if none is to be expected.

    Args:
        gate: Touch it only from the thread that calls `turn`.
        lockstep: The plant waits for each command, so a live controller is waited for.
        attached: Another controller has the joints until a reset, and again after any handover.
        patience: Seconds for which a simulated plant waits for a late command. With some, a live
            controller is waited for, and states may be that much later than their timeout.

    Attributes:
        commands: The way in for every other thread.
        black_box: Records each answer, if there is one.
        waits: Whether a request is ever waited for. A replay has them all at hand.
        on_answer: Called with the seconds that each state waited for its command.
        on_error: Called with an error that nothing expected. The drives then hold.
    """

    def __init__(
        self, gate: Gate, *, lockstep: bool = False, attached: bool = False, patience: float = 0.0
    ) -> None:
        self.gate = gate
        self.commands = CommandQueue()
        self.black_box: BlackBox | None = None
        self.waits = True
        self.on_answer: Callable[[float], object] = lambda latency: None
        self.on_error: Callable[[Exception], object] | None = None
        self._lockstep = lockstep
        self._patience = patience
        self._plant_waits = lockstep or patience > 0
        self._attached = attached
        self._feed = gate.estimator and SensorFeed(
            gate.limits.robot.model, gate.estimator.readings, gate.states
        )
        self._servo = Servo(gate.limits.robot.model)
        self._stopped_itself = False
        self._announced = ("", "")
        self._was_running = False
        self._unanswered = False
        self._asked = False  # whether the last state's own request has come
        self._punctual = False  # whether that of the state before came in its time
        self._unreadable = 0
        self._lost = False
        self._beating = False
        self._counter = 0
        self._arrived = -math.inf  # On the steady clock, as are the next two.
        self._sent = -math.inf
        self._looked = -math.inf
        self._silence = 0.0
        self._timers = gate.memory.keep("cycle", _Timers)
        self._pace = Pace()
        self._sighting_fault = ""
        self._since_shared = math.inf
        self._shared: tuple[float | None, Limits, float | None] | None = None
        self._closing_since: float | None = None
        self._lowest_margins: dict[str, float] = {}
        gate.supervisor.commanding = not attached

    @property
    def answer_due(self) -> bool:
        """Whether a state has come, and its request is expected at any moment."""
        return self._unanswered and not self._lockstep

    def turn(self, link: GateLink) -> None:
        """Do what is due. Call it when a state or a request has come, and at least every `WAKE`."""
        try:
            self._turn(link)
        except Exception as error:
            if self.on_error is None:
                raise
            self._unanswered = False
            self.gate.report("internal", Fault.INTERNAL, f"internal error: {error}")
            self._hand_over(link)
            with contextlib.suppress(Exception):
                self._send(link, self.gate.command_without_state())
            self.on_error(error)
        self.commands.serve()
        self.announce(link)

    def _turn(self, link: GateLink) -> None:
        gate = self.gate
        if not self._plant_waits and link.simulated_time() is None:
            gate.clock = link.steady_time  # The drives feel when messages come, not their stamps.
        request = self._read_request(link)
        missed = self._unanswered
        came = self._take_state(link)
        if request:
            gate.request_incoming(*request)
        self._asked |= gate.requests.stamp == gate.states.stamp
        if self._unanswered:
            missed &= came and not gate.states.repeats
            if missed or not self._expects_request(link):
                self._answer(link)
        elif not came or gate.states.repeats:
            self._watch_states(link)

    def _expects_request(self, link: GateLink) -> bool:
        """A plant that does not wait must not lose a command to a controller that is late."""
        if self._asked or not self.waits or self._closing_since is not None:
            return False
        waited = link.steady_time() - self._arrived
        if self._plant_waits:
            return self.gate.controller_alive and waited <= _LOCKSTEP_PATIENCE
        return self.gate.running and self._punctual and waited <= WAKE

    def _read_request(self, link: GateLink) -> tuple[int, bool] | None:
        gate = self.gate
        try:
            if (request := link.read_request(gate.requests.incoming)) is None:
                return None
        except InputError as error:
            gate.reject_request(str(error))
            return None
        stamp, objection, stepping = request
        if self.black_box:
            self.black_box.note_request(stamp, objection, stepping)
        gate.objection = objection
        return stamp, stepping

    def _take_state(self, link: GateLink) -> bool:
        gate = self.gate
        try:
            if (stamp := link.read_state(gate.states.incoming)) is None:
                return False
        except InputError as error:
            self._unreadable += 1
            if self._unreadable > RIDDEN_SAMPLES or not gate.started:
                gate.report("state", Fault.NO_STATE, f"joint state: {error}")
                self._go_without_state(link)
            return True
        now = link.steady_time()
        self._unreadable = 0
        if self._feed:
            elapsed = gate.checks.estimate.dt if stamp != gate.states.stamp else 0.0
            self._feed.poll(link, elapsed, gate.limits["timing.state_timeout"])
        if self.black_box:
            self.black_box.note_state(stamp)
        if gate.observe_incoming(stamp):
            self._punctual = self._asked
            self._asked = False
            self._arrived = now
            self._silence = 0.0
            self._unanswered = True
            self._lost = False
            if self._attached and gate.states.dt == 0 and not gate.running:
                gate.supervisor.commanding = False
        elif gate.states.repeats and not self._lost:
            if gate.started and not self._unanswered:
                self._send(link, gate.command_again())
        else:
            self._go_without_state(link)
        return True

    def _go_without_state(self, link: GateLink) -> None:
        self._unanswered = False
        self._lost = True
        if self.gate.started:
            self._hand_over(link)
            self._send(link, self.gate.command_without_state())
            self._record(0.0)

    def _answer(self, link: GateLink) -> None:
        gate = self.gate
        timers = self._timers
        gate.command(lambda torque: self._send(link, torque))
        self._unanswered = False
        latency = self._sent - self._arrived
        gate.note_latency(0.0 if self._plant_waits else latency)
        dt = gate.checks.estimate.dt
        timers.since_beat += dt
        if gate.handing_over:
            self._hand_over(link)
        if timers.since_beat >= _HEARTBEAT_PERIOD - dt / 2:
            self._beat(link)
            self._watch_own_stop(link)
            self._watch_battery(link, timers.since_beat)
            self._share_estimates(link, timers.since_beat)
            if (passive := link.read_passive()) is not None:
                gate.place_passive(passive)
            timers.since_beat = 0.0
        self._record(latency)
        if timers.since_beat == 0.0 and gate.estimator:
            self._watch_people(link)
        if timers.since_beat == 0.0 or gate.running != self._was_running:
            gate.checks.note_margins(self._lowest_margins)
        gate.report("internal", Fault.INTERNAL, None)

    def _send(self, link: GateLink, torque: Array) -> None:
        gate = self.gate
        answered = gate.requests.stamp if gate.running else 0
        if self._servo.commands:
            # A robot that has stopped itself may be led elsewhere, and must not be pulled back.
            if gate.handing_over and not self._stopped_itself:
                self._servo.hold(gate.states.q)
            else:
                self._servo.follow(gate.states.q, gate.states.v)
            link.send_servo(self._servo.commands)
        link.send_command(torque, gate.states.stamp or 0, answered or 0)
        self._sent = link.steady_time()

    def _record(self, latency: float) -> None:
        if self.black_box:
            self.black_box.note_command()
        self.on_answer(latency)

    def _beat(self, link: GateLink) -> None:
        gate = self.gate
        if not gate.handing_over:
            self._beating = True
            self._counter += 1
            gate.supervisor.commanding |= not self._attached
            link.send_heartbeat(self._counter)

    def _hand_over(self, link: GateLink) -> None:
        self.gate.supervisor.commanding = False
        if self._beating:
            self._beating = False
            link.send_heartbeat(HOLD_NOW)

    def _watch_states(self, link: GateLink) -> None:
        gate = self.gate
        timeout = gate.limits["timing.state_timeout"]
        if gate.states.stamp is None or not gate.started:
            return
        # When the whole machine has stood still, the plant gets its turn before it is blamed.
        now = link.steady_time()
        self._silence += min(now - max(self._looked, self._arrived), 2 * WAKE)
        self._looked = now
        silence = self._silence - self._patience
        if silence > timeout and (simulated := link.simulated_time()) is not None:
            # While a simulated clock stands still, no state is overdue.
            silence = (simulated - gate.states.stamp) * 1e-9
        if silence > timeout:
            if not self._lost:
                repeats = gate.states.repeats
                what = "frozen, its stamp has stood" if repeats else "stale, none has come"
                cause = f"joint state: {what} for {1e3 * timeout:g} ms"
                gate.report("state", Fault.NO_STATE, cause)
            self._lost = True
            self._hand_over(link)
            self._send(link, gate.command_without_state())

    def _watch_own_stop(self, link: GateLink) -> None:
        if (scaling := link.read_speed_scaling()) is not None:
            self._stopped_itself = not scaling > 0
            cause = "plant: the robot has stopped itself, as its speed scaling is zero"
            self.gate.report("plant", Fault.OWN_STOP, cause if self._stopped_itself else None)

    def _watch_battery(self, link: GateLink, elapsed: float) -> None:
        gate = self.gate
        if (supply := gate.checks.hazards.supply) is None:
            return
        self._timers.battery_silence += elapsed
        if (reading := link.read_battery()) and math.isfinite(reading[0]):
            supply.measure(*reading)
            if self.black_box:
                self.black_box.note_battery(*reading)
            self._timers.battery_silence = 0.0
        timeout = gate.limits["timing.battery_timeout"]
        silent = self._timers.battery_silence > timeout
        cause = f"droop: the battery has been silent for {timeout:g} s"
        gate.report("battery", Fault.NO_BATTERY, cause if silent else None)

    def _watch_people(self, link: GateLink) -> None:
        try:
            if sighting := link.read_people():
                self._sighting_fault = ""
                take_sighting(self.gate, sighting)
        except InputError as error:
            self._sighting_fault = f"the tracker's report is not used: {error}"

    def _share_estimates(self, link: GateLink, elapsed: float) -> None:
        gate = self.gate
        delay = gate.checks.estimator.timing.measured_delay
        self._since_shared += elapsed
        due = self._since_shared > _SHARING_PERIOD and not gate.running
        limits = gate.limits
        speed = self._pace.speed(gate.checks, elapsed)
        if due or (delay, limits, speed) != self._shared:
            self._shared = (delay, limits, speed)
            self._since_shared = 0.0
            world = gate.estimator.world() if gate.estimator else np.zeros(0)
            delay = math.nan if delay is None else delay
            rated = [joint.speed for joint in limits.robot.model.actuated]
            speeds = limits.per_joint("joints.speed") * rated
            link.send_estimates(Estimates(delay, world, limits.payloads, speed, tuple(speeds)))

    def announce(self, link: GateLink) -> None:
        """Send the gate's state if it has changed, and save the black box after a stop."""
        gate = self.gate
        if (shown := (gate.state, gate.support)) == self._announced:
            return
        changed = shown[0] != self._announced[0]
        self._announced = shown
        link.send_state(*shown)
        if self.black_box and changed:
            self.black_box.note_gate_state(gate.state)
            noteworthy = self._was_running or gate.handing_over
            if gate.mode == STOPPED and noteworthy and self._closing_since is None:
                self.black_box.save()
        self._was_running = gate.running

    def close(self, link: GateLink) -> bool:
        """Bring the robot to rest, then leave it to the drives. Turn the cycle until this is true."""
        gate = self.gate
        if self._closing_since is None:
            self._closing_since = link.steady_time()
            gate.stop("shutting down")
            gate.report("shutdown", Fault.SHUTDOWN, "shutting down")
            self.announce(link)
        held = link.steady_time() - self._closing_since
        at_rest = held > _TIME_TO_REST[0] and gate.at_rest
        longest = _TIME_TO_STAND if gate.stepping else _TIME_TO_REST[1]
        done = at_rest or held > longest or self._lost or not gate.started
        if done:
            self._hand_over(link)
        return done

    # Commands: other threads pass these to `commands`.

    def reset(self) -> None:
        """Run, or raise `InputError` with the cause that forbids it."""
        gate = self.gate
        if self._attached and not gate.running and not gate.active_fault() and not gate.estimator:
            gate.hold.engage(0.0)  # The other controller may have moved the robot since the stop.
        gate.reset()

    def survey(
        self, bypassed: str | None, rival: str | None, uncovered: str | None = None
    ) -> tuple[str | None, str | None]:
        """Take what was found in the graph.

        Args:
            bypassed: Why the plant may be getting other torques than the gate's, if so.
            rival: Why the requests may not be one controller's, if so.
            uncovered: Why nothing would hold the robot if the gate died, if so.

        Returns:
            The contact that a running robot feels, and why a waiting gate cannot run.
        """
        gate = self.gate
        gate.report("commands", Fault.BYPASSED, bypassed)
        gate.report("requests", Fault.RIVAL, rival)
        gate.report("cover", Fault.UNCOVERED, uncovered)
        touch = gate.checks[Tripwire].warning() if gate.running else None
        return touch, gate.active_fault() if gate.mode == WAITING else None

    def contacts(self) -> tuple[str, list[tuple[list[float], list[float]]]]:
        """The gate's state, and the position [m] and force [N] of each point that feels one."""
        estimate = self.gate.checks.estimate
        forces = estimate.forces.at_points
        pairs = zip(estimate.terms.positions.tolist(), forces.tolist(), strict=True)
        least = self.gate.limits["tripwire.contact_force"] / 3
        return self.gate.state, [pair for pair in pairs if math.hypot(*pair[1]) > least]

    def braked_pair(self) -> tuple[str, ...]:
        """The link that was last braked for its clearance, and what it was kept from."""
        names = self.gate.checks.hazards.clearances.names
        return names[self.gate.checks[ClearanceLimiter].braked] if names else ()

    def root_state(self) -> tuple[int, Array, Array, Array] | None:
        """A standing robot's stamp, its root's pose and twist, and the level pose between its soles.

        A pose is a position and a quaternion.
        """
        gate = self.gate
        if not (gate.started and gate.estimator):
            return None
        base = gate.estimator
        place, heading = base.floor_pose()
        level = (0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))
        footprint = np.array([place.real, place.imag, base.soles[:, 2].min(), *level])
        return gate.states.stamp or 0, base.q[:7].copy(), base.v[:6].copy(), footprint

    def status(self) -> Status:
        """Each ``margin`` is the lowest since the last call, as a blow is over between two."""
        gate = self.gate
        checks = gate.checks
        warnings = {
            name: text for name, each in checks.monitors.items() if (text := each.warning())
        }
        if slowed := self._pace.warning(gate.stepping):
            warnings["stepping"] = slowed
        if self._sighting_fault:
            warnings["people"] = self._sighting_fault
        timing = checks.estimator.timing
        delay = math.nan if timing.measured_delay is None else timing.measured_delay
        measured = {"state rate [Hz]": 1 / timing.period, "measured delay [ms]": 1e3 * delay}
        figures = checks.figures() | {"timing": measured}
        checks.note_margins(self._lowest_margins)
        for name, margin in self._lowest_margins.items():
            figures.setdefault(name, {})["margin"] = margin
        self._lowest_margins.clear()
        return Status(gate.mode, gate.state, checks.estimate.latency, figures, warnings)
