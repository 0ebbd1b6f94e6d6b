"""The messages between a simulation and the two cycles in one process."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gems_control.estimation.base_estimate import Readings
from gems_control.runtime.links import Estimates, Sighting
from gems_control.simulation.simulation import Simulation
from gems_description.model import Array


@dataclass
class Sample:
    """What the plant publishes in one period. None stands for a message that does not come.

    Attributes:
        stamp: Nanoseconds.
        state: Rows of position, velocity and effort, for the actuated joints.
        imu: Its ten numbers, as in `Readings`.
        loads: On each foot [N].
        battery: Voltage [V], and the current [A] that is drawn.
        passive: Positions of the passive joints.
        people: As a tracker on the root reports them.
    """

    stamp: int
    state: Array | None
    imu: Array | None
    loads: list[float | None]
    battery: tuple[float, float] | None
    passive: list[float] | None
    people: Sighting | None = None


@dataclass
class Request:
    """A controller's torque, for the state of `stamp`."""

    stamp: int
    torque: Array
    objection: str | None = None
    stepping: bool = False


class _Receiver:
    """One cycle's end of the plant's topics. As in the nodes, only the newest message counts."""

    def __init__(self) -> None:
        self.sample = Sample(0, None, None, [], None, None)
        self._unread = False

    def receive(self, sample: Sample) -> None:
        self.sample = sample
        self._unread = True

    def read_state(self, out: Array) -> int | None:
        if not self._unread or self.sample.state is None:
            return None
        self._unread = False
        out[:] = self.sample.state
        return self.sample.stamp

    def read_sensors(self, out: Readings) -> Sequence[bool]:
        sample = self.sample
        if sample.imu is not None:
            out.imu[:] = sample.imu
        for foot, load in enumerate(sample.loads):
            if load is not None:
                out.loads[foot] = load
        return [reading is not None for reading in (sample.imu, *sample.loads)]

    def read_passive(self) -> Sequence[float] | None:
        return self.sample.passive


class ControlEnd(_Receiver):
    """A `ControlLink`. A new one stands for a restarted node, and gets what is latched."""

    def __init__(self, gate_end: "GateEnd") -> None:
        super().__init__()
        self.gate_states = deque(gate_end.states[-1:])
        self.estimates = gate_end.estimates
        self.request: Request | None = None
        gate_end.listener = self

    def send_request(
        self, stamp: int, torque: Array, objection: str | None, stepping: bool
    ) -> None:
        self.request = Request(stamp, torque, objection, stepping)

    def read_gate_state(self) -> str | None:
        return self.gate_states.popleft() if self.gate_states else None

    def read_estimates(self) -> Estimates | None:
        estimates = self.estimates
        self.estimates = None
        return estimates


class GateEnd(_Receiver):
    """A `GateLink`, on the simulation's own time.

    Attributes:
        request: The next that the gate will read.
        states: Every state that the gate has announced.
        support: What it last announced that the robot is doing.
        on_command: Called with each torque that it sends.
        on_heartbeat: Likewise, with each counter.
    """

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        self._simulation = simulation
        self.request: Request | None = None
        self.states: list[str] = []
        self.support = ""
        self.estimates: Estimates | None = None
        self.listener: ControlEnd | None = None
        self.on_command: Callable[[Array], object] = simulation.command
        self.on_heartbeat: Callable[[float], object] = simulation.heartbeat

    def read_request(self, out: Array) -> tuple[int, str | None, bool] | None:
        request = self.request
        self.request = None
        if request is None:
            return None
        out[:] = request.torque
        return request.stamp, request.objection, request.stepping

    def read_battery(self) -> tuple[float, float] | None:
        return self.sample.battery

    def read_people(self) -> Sighting | None:
        return self.sample.people

    def read_speed_scaling(self) -> float | None:
        told = self._simulation.truth.model.plant.speed_scaling
        return float(not self._simulation.stopped) if told else None

    def send_servo(self, commands: Mapping[str, Array]) -> None:
        for interface, values in commands.items():
            self._simulation.command_servo(interface, values)

    def send_command(self, torque: Array, state_stamp: int, request_stamp: int) -> None:
        self.on_command(torque)

    def send_heartbeat(self, counter: float) -> None:
        self.on_heartbeat(counter)

    def send_state(self, state: str, support: str) -> None:
        self.support = support
        if self.states[-1:] == [state]:
            return
        self.states.append(state)
        if self.listener:
            self.listener.gate_states.append(state)

    def send_estimates(self, estimates: Estimates) -> None:
        self.estimates = estimates
        if self.listener:
            self.listener.estimates = estimates

    def steady_time(self) -> float:
        return self._simulation.time

    def simulated_time(self) -> int | None:
        return None


def sample_of(simulation: Simulation) -> Sample:
    """What the simulation's sensors say now."""
    state = simulation.measure()
    readings = simulation.sensors.readings if simulation.sensors else None
    loads = readings.loads.tolist() if readings else []
    battery = simulation.battery
    stamp = round(simulation.time * 1e9)
    return Sample(
        stamp=stamp,
        state=None if simulation.sample_lost else state[:, simulation.actuated],
        imu=readings.imu.copy() if readings else None,
        loads=[
            None if none else load for load, none in zip(loads, simulation.unsensed, strict=True)
        ],
        battery=(battery.voltage, battery.current),
        passive=state[0, simulation.passive].tolist() if len(simulation.passive) else None,
        people=Sighting(stamp, simulation.root, simulation.people()) if readings else None,
    )
