"""The gate's 1 kHz work: states and requests in, commands and the heartbeat out."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Float64MultiArray

from gems_control.nodes import topics
from gems_control.nodes.body_sensors import SensorInput
from gems_control.nodes.loop import Inbox, LoopNode, Waiter
from gems_control.nodes.surveillance import Rivals
from gems_control.safety import Gate
from gems_control.serialization.cdr import CommandWriter, JointStateReader, read_battery
from gems_description.errors import InputError
from gems_description.model import Array

_WAKE = 0.005  # s between looks at the clock while nothing arrives
_HEARTBEAT_PERIOD = 0.01  # s
_LOCKSTEP_PATIENCE = 0.2  # s of wall time that a live controller gets for each state


class GateLoop:
    """Each state is answered when its request comes, or at once if none is to be expected."""

    def __init__(
        self,
        node: LoopNode,
        gate: Gate,
        order: Sequence[str],
        rivals: Rivals,
        lockstep: bool,
        answered: Callable[[float], None],
    ) -> None:
        self._node, self._gate, self._rivals = node, gate, rivals
        self._lockstep, self._answered = lockstep, answered
        self._simulated = bool(node.get_parameter("use_sim_time").value)
        names = gate.limits.robot.joint_names
        self._states, self._requests = (
            Inbox(node, JointState, topics.STATES),
            Inbox(node, JointState, topics.REQUESTS),
        )
        self._battery = Inbox(node, BatteryState, topics.BATTERY)
        self._sensors = gate.estimator and SensorInput(
            node, gate.limits.robot.model, gate.estimator.readings
        )
        self._waiter = Waiter(node, self._states, self._requests)
        self._state_reader = JointStateReader(
            names, gate.states.incoming, optional=("effort",), recode=self._states.recode
        )
        self._request_reader = JointStateReader(
            names, gate.requests.incoming, ("effort",), recode=self._requests.recode
        )
        self._order = np.array([names.index(name) for name in order])
        self._command, self._heartbeat = CommandWriter(len(names)), CommandWriter(1)
        self._publish = node.create_publisher(
            Float64MultiArray, topics.COMMANDS, topics.OFFERED
        ).publish
        self._beat = node.create_publisher(
            Float64MultiArray, topics.HEARTBEAT, topics.OFFERED
        ).publish
        self._arrived = self._looked = -math.inf  # On the steady clock.
        self._unanswered = self._lost = False
        self.in_command = True
        """False while the plant may be getting other torques than the gate's. The drives then hold."""
        self._silence, self._since_beat, self._battery_silence = 0.0, 0.0, -math.inf

    @property
    def states_lost(self) -> bool:
        return self._lost or self._gate.states.stamp is None

    def turn(self) -> None:
        """Wait for a message, or a few milliseconds, and do what is due."""
        self._waiter.wait(_WAKE)
        gate = self._gate
        # A request that is there already counts before the new state makes it older.
        state, asked = self._states.take(), self._take_request()
        if state:
            self._take_state(state[0])
        if self._unanswered:
            expected = gate.controller_alive and gate.requests.stamp != gate.states.stamp
            waited = time.perf_counter() - self._arrived
            if not expected or waited > (_LOCKSTEP_PATIENCE if self._lockstep else _WAKE):
                self._answer()
        elif not state or gate.states.repeats:
            self._watch_states()
            if asked and gate.running and not self._lockstep:
                self._send(gate.command())

    def _take_request(self) -> bool:
        if not (taken := self._requests.take()):
            return False
        self._rivals.note_request(taken[1])
        try:
            self._gate.request_incoming(self._request_reader.read(taken[0]))
        except InputError as error:
            self._gate.reject_request(str(error))
        return True

    def _take_state(self, data: bytes) -> None:
        gate, now = self._gate, time.perf_counter()
        missed = self._unanswered
        try:
            if self._sensors and not gate.states.repeats:
                self._sensors.poll(round(gate.limits["timing.state_timeout"] / gate.dt))
            usable = gate.observe_incoming(self._state_reader.read(data))
        except InputError as error:
            usable = False
            gate.report("state", f"joint state: {error}")
        if usable:
            self._arrived, self._silence, self._unanswered, self._lost = now, 0.0, True, False
            if missed and gate.requests.stamp != gate.states.stamp:
                self._answer()  # The controller is late: ride through on its last request.
        elif gate.states.stamp is not None and not self._unanswered:
            repeated = gate.states.repeats and not gate.state_fault
            self._send(gate.checks.command.tau if repeated else gate.command_without_state())
            if not repeated:
                self._answered(0.0)

    def _answer(self) -> None:
        gate = self._gate
        self._send(gate.command())
        self._unanswered = False
        latency = time.perf_counter() - self._arrived
        gate.note_latency(0.0 if self._lockstep else latency)
        self._since_beat += gate.dt
        if self._since_beat >= _HEARTBEAT_PERIOD - gate.dt / 2:
            if self.in_command:
                self._heartbeat.data[0] += 1
                self._beat(self._heartbeat.serialize())
            self._watch_battery(self._since_beat)
            self._since_beat = 0.0
        self._answered(latency)
        gate.checks.catch_up()

    def _send(self, tau: Array) -> None:
        gate = self._gate
        tau.take(self._order, None, self._command.data, "clip")
        asked = gate.requests.stamp if gate.running else 0
        self._publish(self._command.serialize(gate.states.stamp or 0, asked or 0))

    def _watch_states(self) -> None:
        gate, timeout = self._gate, self._gate.limits["timing.state_timeout"]
        if gate.states.stamp is None:
            return
        # When the whole machine has stood still, the plant gets its turn before it is blamed.
        now = time.perf_counter()
        self._silence += min(now - max(self._looked, self._arrived), 2 * _WAKE)
        self._looked, silence = now, self._silence
        if silence > timeout and self._simulated:
            # While a simulated clock stands still, no state is overdue.
            silence = (self._node.now() - gate.states.stamp) * 1e-9
        if silence > timeout:
            if not self._lost:
                what = (
                    "frozen, its stamp has stood" if gate.states.repeats else "stale, none has come"
                )
                gate.report("state", f"joint state: {what} for {1e3 * timeout:g} ms")
            self._lost = True
            self._send(gate.command_without_state())

    def _watch_battery(self, elapsed: float) -> None:
        gate = self._gate
        if (droop := gate.checks.droop) is None:
            return
        reading = self._battery.take_plain()
        voltage, current = read_battery(reading) if reading else (math.nan, math.nan)
        self._battery_silence += elapsed
        if math.isfinite(voltage):
            droop.measure(voltage, -current)
            self._battery_silence = 0.0
        timeout = gate.limits["timing.battery_timeout"]
        silent = self._battery_silence > timeout
        gate.report(
            "battery", f"droop: the battery has been silent for {timeout:g} s" if silent else None
        )
