"""A black box, run again through the gate's own cycle."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gems_control.bags import writer
from gems_control.bags.reader import Bag
from gems_control.dynamics import Robot
from gems_control.estimation.base_estimate import Readings
from gems_control.runtime import black_box
from gems_control.runtime.gating import GateCycle
from gems_control.runtime.links import Estimates
from gems_control.safety import Gate, Limits
from gems_control.safety.core.faults import Fault
from gems_control.safety.gate import STOPPED
from gems_control.serialization.cdr import JointStateReader, read_command
from gems_description.errors import InputError
from gems_description.files.document import Section, nest
from gems_description.model import Array

_CALLS = ("stop", "reset", "tare", "reject_request", "see_people", "declare_clear")
_OF_ANY_ROBOT = ("steps", "cycle", "area")  # states that hold nothing of the robot's description


class RecordedLink:
    """A `GateLink` that offers one state's inputs at a time, and sends nothing.

    Attributes:
        state: Rows of position, velocity and effort.
        stamp: Its stamp, or None once it has been read.
        request: A torque.
        request_stamp: Likewise.
        inputs: The others, as `black_box.input_names` names them.
        time: Of that state [s].
    """

    def __init__(self, robot: Robot, standing: bool) -> None:
        self.state = np.zeros((3, robot.nv))
        self.stamp: int | None = None
        self.request = np.zeros(robot.nv)
        self.request_stamp: int | None = None
        self.names = black_box.input_names(robot.model, standing)
        self.inputs = np.full(len(self.names), math.nan)
        self.time = 0.0
        self._passive = self.inputs[len(self.names) - len(robot.model.passive) :]

    def read_state(self, out: Array) -> int | None:
        stamp, self.stamp = self.stamp, None
        out[:] = self.state
        return stamp

    def read_sensors(self, out: Readings) -> Sequence[bool]:
        sensors = self.inputs[black_box.FIRST_SENSOR :]
        out.imu[:] = sensors[: out.imu.size]
        out.loads[:] = sensors[out.imu.size :][: out.loads.size]
        return [True] * (1 + out.loads.size)

    def read_passive(self) -> Sequence[float] | None:
        return self._passive.tolist() or None

    def read_request(self, out: Array) -> tuple[int, str | None, bool] | None:
        stamp, self.request_stamp = self.request_stamp, None
        out[:] = self.request
        return None if stamp is None else (stamp, None, bool(self.inputs[black_box.CLAIM] > 0))

    def read_speed_scaling(self) -> float | None:
        return None  # What followed from it is among the recorded calls.

    def send_servo(self, commands: Mapping[str, Array]) -> None:
        pass

    def read_battery(self) -> tuple[float, float] | None:
        return self.inputs[black_box.VOLTAGE], self.inputs[black_box.CURRENT]

    def read_people(self) -> None:
        """They are among the recorded calls."""

    def send_command(self, torque: Array, state_stamp: int, request_stamp: int) -> None: ...

    def send_heartbeat(self, counter: float) -> None: ...

    def send_state(self, state: str, support: str) -> None: ...

    def send_estimates(self, estimates: Estimates) -> None: ...

    def steady_time(self) -> float:
        return self.time

    def simulated_time(self) -> int | None:
        return None


class Rerun:
    """The robot did what the recorded commands made it do, so those stand in for the gate's new ones.

    Args:
        bag: A black box that has the gate's inputs.
        robot: The recorded one, or another description of it.
        limits: In place of the recorded ones, and of their changes.

    Attributes:
        count: How many states have been fed.
        least_margins: Of each check so far.
    """

    def __init__(self, bag: Bag, robot: Robot, limits: Limits | None = None) -> None:
        self._bag = bag
        self._beginning = json.loads(bag.texts(writer.BEGINNING)[0][1])
        self._recorded_limits = limits is None
        limits = limits or Limits(robot, Section(nest(self._beginning["limits"]), str(bag.path)))
        standing = self._beginning["standing"]
        self.gate = Gate(limits, standing=standing)
        self._cycle = GateCycle(self.gate)
        self._cycle.waits = False
        self._link = RecordedLink(robot, standing)
        self._same_robot = (
            Robot.from_urdf_text(bag.texts(writer.DESCRIPTION)[0][1]).model == robot.model
        )
        self.count = 0
        self.least_margins: dict[str, float] = {}

    def run(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[tuple[float, str]]:
        """Each stop, with the seconds into the recording of the last state before it."""
        gate = self.gate
        link = self._link
        joints = gate.limits.robot.joint_names
        states = JointStateReader(joints, link.state, optional=("velocity", "effort"))
        requests = JointStateReader(joints, link.request, ("effort",))
        inputs = JointStateReader(link.names, link.inputs, ("effort",))
        topics = (writer.CALLS, writer.STATES, writer.INPUTS, writer.REQUESTS, writer.COMMANDS)
        start = None
        for time, messages in itertools.groupby(self._bag.raw(*topics), lambda raw: raw[1]):
            start = time if start is None else start
            row = {}
            for topic, _, data in messages:
                row[topic] = data
                if topic == writer.CALLS:
                    yield from self._watch(
                        self._call, json.loads(self._bag.decode(topic, data).data)
                    )
            link.time = 1e-9 * (time - start)
            link.stamp = states.read(row[writer.STATES])
            inputs.read(row[writer.INPUTS])
            if writer.REQUESTS in row:
                link.request_stamp = requests.read(row[writer.REQUESTS])
            yield from self._watch(self._turn, read_command(row[writer.COMMANDS])[0])
            progress(1)

    def _watch(self, step: Callable[[Any], None], argument: Any) -> Iterator[tuple[float, str]]:
        stopped = self.gate.mode == STOPPED or not self.count
        cause = self.gate.cause
        step(argument)
        if (
            self.gate.mode == STOPPED
            and self.count > 1
            and not (stopped and cause == self.gate.cause)
        ):
            yield self._link.time, self.gate.cause

    def _turn(self, command: Array) -> None:
        gate = self.gate
        link = self._link
        if not self.count and (passive := link.read_passive()):
            gate.place_passive(passive)
        self._cycle.turn(link)
        gate.exit.last[:] += command - gate.output
        if not math.isnan(latency := link.inputs[black_box.LATENCY]):
            gate.checks.estimator.timing.node_latency = latency
        if not self.count:
            memory = self._beginning["memory"]
            gate.memory.restore(
                {n: memory[n] for n in memory if self._same_robot or n in _OF_ANY_ROBOT}
            )
            gate.take_up(self._beginning["state"], self._beginning["run_time"])
        elif gate.running:
            gate.checks.note_margins(self.least_margins)
        self.count += 1

    def _call(self, call: list[Any]) -> None:
        gate = self.gate
        name, *arguments = call
        try:
            if name == "report":
                source, fault, cause = arguments
                gate.report(source, Fault.__members__.get(fault, Fault.INTERNAL), cause)
            elif name == "apply" and self._recorded_limits:
                gate.apply(gate.prepare(gate.limits.changed(*arguments)))
            elif name in _CALLS:
                getattr(gate, name)(*arguments)
        except InputError:
            pass  # Under other limits, the gate may refuse what it then granted.
