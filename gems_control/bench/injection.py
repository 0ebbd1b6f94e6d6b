"""Single faults, each of which can be let loose on a running rig."""

import contextlib
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin
from numpy.random import Generator

from gems_control.dynamics.rotations import quaternion_of
from gems_control.simulation.rig import Rig
from gems_control.simulation.wire import Request, Sample
from gems_description.errors import InputError
from gems_description.model import Array
from gems_description.paths import shipped

Injection = Callable[[Rig, Generator], object]

_TIGHTENED = (
    "joints.torque",
    "joints.speed",
    "joints.torque_rate",
    "contact.speed_share",
    "fall.overshoot",
    "tripwire.collision_force",
    "timing.request_timeout",
)


@dataclass(frozen=True)
class Fault:
    """Something that goes wrong. Its size and its place are drawn when it is injected.

    Attributes:
        isolated: It is over at once, and must cause no stop.
        floor_only: A hanging robot has no such sensor or setting.
        blinds: It leaves the gate nothing to go by, so that only the drives' own hold is left.
    """

    name: str
    inject: Injection
    isolated: bool = False
    floor_only: bool = False
    blinds: bool = False


@dataclass(frozen=True)
class _Sensor:
    """One channel of a kind. `errors` are the least and the most by which it spikes or jumps."""

    name: str
    errors: tuple[float, float]
    read: Callable[[Sample, int], Array]
    write: Callable[[Sample, int, Array], None]
    floor_only: bool = False


def _joint_sensor(name: str, row: int, errors: tuple[float, float]) -> _Sensor:
    def read(sample: Sample, channel: int) -> Array:
        assert sample.state is not None
        return sample.state[row, [channel % sample.state.shape[1]]]

    def write(sample: Sample, channel: int, value: Array) -> None:
        assert sample.state is not None
        sample.state[row, [channel % sample.state.shape[1]]] = value

    return _Sensor(name, errors, read, write)


def _imu_sensor(name: str, part: slice, errors: tuple[float, float]) -> _Sensor:
    def read(sample: Sample, _: int) -> Array:
        assert sample.imu is not None
        numbers = sample.imu[part]
        return pin.log3(pin.Quaternion(numbers).matrix()) if len(numbers) == 4 else numbers.copy()

    def write(sample: Sample, _: int, value: Array) -> None:
        assert sample.imu is not None
        is_rotation = len(sample.imu[part]) == 4
        sample.imu[part] = quaternion_of(pin.exp3(value)) if is_rotation else value

    return _Sensor(name, errors, read, write, floor_only=True)


def _read_load(sample: Sample, channel: int) -> Array:
    return np.array([sample.loads[channel % len(sample.loads)]])


def _write_load(sample: Sample, channel: int, value: Array) -> None:
    sample.loads[channel % len(sample.loads)] = float(value[0])


def _read_voltage(sample: Sample, _: int) -> Array:
    assert sample.battery
    return np.array(sample.battery[:1])


def _write_voltage(sample: Sample, _: int, value: Array) -> None:
    assert sample.battery
    sample.battery = (float(value[0]), sample.battery[1])


_SENSORS = (
    _joint_sensor("position", 0, (0.05, 3.0)),
    _joint_sensor("velocity", 1, (0.5, 100.0)),
    _joint_sensor("effort", 2, (5.0, 1000.0)),
    _imu_sensor("orientation", slice(0, 4), (0.03, 1.0)),
    _imu_sensor("gyro", slice(4, 7), (0.3, 10.0)),
    _imu_sensor("accelerometer", slice(7, 10), (2.0, 100.0)),
    _Sensor("foot load", (100.0, 5000.0), _read_load, _write_load, floor_only=True),
    _Sensor("battery", (2.0, 40.0), _read_voltage, _write_voltage),
)


def _between(random: Generator, least: float, most: float) -> float:
    """Each order of magnitude is equally likely."""
    return float(least * (most / least) ** random.random())


def _for_samples(rig: Rig, count: float, spoil: Callable[[Sample], object]) -> None:
    numbers = itertools.count()
    rig.on_sample = lambda sample: spoil(sample) if next(numbers) < count else None


def _corrupt(sensor: _Sensor, kind: str, count: float) -> Injection:
    def inject(rig: Rig, random: Generator) -> None:
        channel = int(random.integers(1 << 30))
        direction = random.normal(size=3)
        size = _between(random, *sensor.errors)
        first: list[Array] = []

        def spoil(sample: Sample) -> None:
            true = sensor.read(sample, channel)
            first[:] = first or [true]
            error = size * direction[: len(true)] / np.linalg.norm(direction[: len(true)])
            value = {"offset": true + error, "nan": true * math.nan, "freeze": first[0]}[kind]
            sensor.write(sample, channel, value)

        _for_samples(rig, count, spoil)

    return inject


def _drop(message: str, counts: tuple[float, float] | None) -> Injection:
    """Leave out some of a topic's messages or, without `counts`, all from now on."""

    def inject(rig: Rig, random: Generator) -> None:
        foot = int(random.integers(2))

        def spoil(sample: Sample) -> None:
            if message == "loads":
                sample.loads[foot] = None
            else:
                setattr(sample, message, None)

        _for_samples(rig, _between(random, *counts) if counts else math.inf, spoil)

    return inject


def _shift_stamps(count: float, seconds: tuple[float, float]) -> Injection:
    def inject(rig: Rig, random: Generator) -> None:
        shift = round(1e9 * random.choice([-1, 1]) * _between(random, *seconds))
        _for_samples(rig, count, lambda sample: setattr(sample, "stamp", sample.stamp + shift))

    return inject


def _freeze_stamps(rig: Rig, _: Generator) -> None:
    stamp = rig.gate.states.stamp
    _for_samples(rig, math.inf, lambda sample: setattr(sample, "stamp", stamp))


def _lose_encoder(rig: Rig, random: Generator) -> None:
    joint = random.integers(len(rig.q))

    def spoil(sample: Sample) -> None:
        assert sample.state is not None
        sample.state[:2, joint] = math.nan

    rig.on_sample = spoil


def _sensor_faults() -> Iterator[Fault]:
    for sensor in _SENSORS:
        for label, kind, count in (
            ("spike", "offset", 1),
            ("one NaN", "nan", 1),
            ("NaN for good", "nan", math.inf),
            ("freeze", "freeze", math.inf),
            ("jump", "offset", math.inf),
        ):
            inject = _corrupt(sensor, kind, count)
            yield Fault(f"{sensor.name}: {label}", inject, count == 1, sensor.floor_only)
    for name, message in (
        ("joint state", "state"),
        ("IMU", "imu"),
        ("foot load", "loads"),
        ("battery", "battery"),
    ):
        floor_only = message in ("imu", "loads")
        yield Fault(f"{name}: short dropout", _drop(message, (1, 10)), True, floor_only)
        yield Fault(f"{name}: long dropout", _drop(message, (10, 50)), False, floor_only)
        yield Fault(f"{name}: silence", _drop(message, None), False, floor_only, message == "state")
    yield Fault("position and velocity: NaN for good", _lose_encoder, blinds=True)
    yield Fault("stamp: jitter", _shift_stamps(1, (0.0002, 0.0019)), isolated=True)
    yield Fault("stamp: jump", _shift_stamps(math.inf, (0.003, 1.0)))
    yield Fault("stamp: freeze", _freeze_stamps)


def _be_late(rig: Rig, random: Generator) -> None:
    under_way: deque[Request | None] = deque([None] * round(_between(random, 2, 40)))

    def delay(request: Request | None) -> Request | None:
        under_way.append(request and replace(request, torque=request.torque.copy()))
        return under_way.popleft()

    rig.on_request = delay


def _go_wild(torque: Callable[[Array, Array, Generator], Array], claim: bool = False) -> Injection:
    """`torque` makes the wild request from the sane one and a fixed random one within the peaks.

    With `claim`, each request also claims to step.
    """

    def inject(rig: Rig, random: Generator) -> None:
        drawn = rig.gate.limits.peak_torque * random.uniform(-1, 1, len(rig.q))
        drawn *= _between(random, 0.05, 1.0)

        def spoil(request: Request) -> Request:
            wild = torque(request.torque, drawn, random)
            return replace(request, torque=wild, stepping=claim or request.stepping)

        rig.on_request = lambda request: request and spoil(request)

    return inject


def _freeze_output(rig: Rig, _: Generator) -> None:
    last = rig.gate.requests.torque.copy()
    rig.on_request = lambda request: request and replace(request, torque=last)


def _misdate(rig: Rig, random: Generator) -> None:
    shift = round(1e9 * random.choice([-1, 1]) * _between(random, 0.002, 10.0))
    rig.on_request = lambda request: request and replace(request, stamp=request.stamp + shift)


def _flip_claims(rig: Rig, random: Generator) -> None:
    """One request in every so many claims the opposite of what its controller does."""
    flips = itertools.cycle([True] + [False] * round(_between(random, 1, 200)))
    rig.on_request = lambda request: (
        request and replace(request, stepping=request.stepping != next(flips))
    )


def _restart_vmc(rig: Rig, random: Generator) -> None:
    rig.law = None
    rig.run(random.uniform(0.1, 0.6))
    rig.start_vmc()
    _reset_soon(rig, random)


def _reset_soon(rig: Rig, random: Generator) -> None:
    rig.run(random.uniform(0.05, 0.6))
    rig.gating.reset()


def _stop_and_reset(rig: Rig, random: Generator) -> None:
    rig.gate.stop("asked for")
    _reset_soon(rig, random)


def _kill_gate(rig: Rig, _: Generator) -> None:
    rig.gate_end.on_command = lambda torque: None
    rig.gate_end.on_heartbeat = lambda counter: None


def _change_gain(rig: Rig, random: Generator) -> None:
    values = rig.tuning.mechanism.parameters()
    gains = [path for path in values if path.endswith((".stiffness", ".damping", ".max_force"))]
    path = gains[random.integers(len(gains))]
    factor = random.choice([0.0, 0.1, 3.0, 10.0])
    rig.tuning.set({path: (factor * np.array(values[path])).tolist()})


def _disable_component(rig: Rig, random: Generator) -> None:
    names = list(rig.tuning.mechanism.components)
    rig.tuning.set({f"components.{names[random.integers(len(names))]}.enabled": False})


def _move_goal(rig: Rig, random: Generator) -> None:
    parts = rig.tuning.cycle.live.pulled
    name = parts[random.integers(len(parts))].name
    goal = rig.goal(name)
    moved = goal + _between(random, 0.05, 0.6) * random.uniform(-1, 1, goal.size)
    rig.tuning.set({f"coordinates.{name}.goal": moved.tolist()})


def _change_stance(rig: Rig, random: Generator) -> None:
    rig.tuning.set({"stance.load": [[0, 1], [1, 0], [1, 1], [0.1, 1]][random.integers(4)]})


def _tighten(rig: Rig, random: Generator) -> None:
    path = _TIGHTENED[random.integers(len(_TIGHTENED))]
    rig.set_limits({path: (random.uniform(0.1, 0.9) * np.array(rig.gate.limits[path])).tolist()})


def _load_other(rig: Rig, random: Generator) -> None:
    files = sorted(shipped("config/mechanisms").iterdir())
    rig.tuning.propose_file(str(files[random.integers(len(files))]))()


def _unless_refused(inject: Injection) -> Injection:
    def attempt(rig: Rig, random: Generator) -> None:
        with contextlib.suppress(InputError):
            inject(rig, random)

    return attempt


FAULTS = (
    *_sensor_faults(),
    Fault("controller: late", _be_late),
    Fault("controller: dead", lambda rig, _: setattr(rig, "law", None)),
    Fault("controller: restarted", _unless_refused(_restart_vmc)),
    Fault("controller: no torque", _go_wild(lambda sane, drawn, _: 0 * sane)),
    Fault("controller: reversed", _go_wild(lambda sane, drawn, _: -sane)),
    Fault("controller: offset", _go_wild(lambda sane, drawn, _: sane + drawn)),
    Fault("controller: huge", _go_wild(lambda sane, drawn, _: 1e6 * drawn)),
    Fault("controller: NaN", _go_wild(lambda sane, drawn, _: math.nan * sane)),
    Fault(
        "controller: noise",
        _go_wild(lambda sane, drawn, random: sane + drawn * random.normal(size=sane.size)),
    ),
    Fault("controller: frozen", _freeze_output),
    Fault("controller: misdated", _misdate),
    Fault("claim: false", _go_wild(lambda sane, drawn, _: sane, claim=True), floor_only=True),
    Fault("claim: no torque", _go_wild(lambda sane, *_: 0 * sane, claim=True), floor_only=True),
    Fault(
        "claim: offset", _go_wild(lambda sane, drawn, _: sane + drawn, claim=True), floor_only=True
    ),
    Fault("claim: flickers", _flip_claims, floor_only=True),
    Fault("gate: dead", _kill_gate, blinds=True),
    Fault("live: stop and reset", _unless_refused(_stop_and_reset)),
    Fault("live: gain", _unless_refused(_change_gain)),
    Fault("live: component off", _unless_refused(_disable_component)),
    Fault("live: goal", _unless_refused(_move_goal)),
    Fault("live: stance", _unless_refused(_change_stance), floor_only=True),
    Fault("live: tighter limit", _unless_refused(_tighten)),
    Fault("reload: same file", _unless_refused(lambda rig, _: rig.tuning.reload())),
    Fault("reload: another file", _unless_refused(_load_other)),
)
