"""`gems bench faults`: one fault at a time, at a random moment, judged by ground truth.

A robot goes about its business. For each trial the process is forked, and the copy gets the fault.
"""

import itertools
import math
import multiprocessing
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.random import Generator

from gems_control.bench import balance
from gems_control.bench.injection import FAULTS, Fault
from gems_control.bench.standing import standing_rig
from gems_control.bench.walking import Velocity, cruise, walking_rig
from gems_control.dynamics import Robot
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.safety import Limits
from gems_control.simulation.rig import FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_description.errors import GemsError
from gems_description.feet import leg_joints
from gems_description.generate import generate_urdf
from gems_description.model import Array
from gems_description.paths import shipped

SITUATIONS = ("hanging", "standing", "squatting", "one foot", "walking")
FORBIDDEN = {
    "one foot": "a sole is 9 cm wide, and joints that know no gravity sag by more than keeps the "
    "centre of mass above it",
    "walking": "joints that hold their positions cannot finish a step",
}
"""Why physics forbids a guarantee in a situation, once only the drives' position hold is left."""

_TRIALS_PER_ROBOT = 30
_WATCHED = 1.5  # s after a fault, or a third of that after an isolated one
_PROLONGED = 4  # times as long, for a robot that has stopped and still moves
_STILL = 0.02  # m/s of the centre of mass
_FALLEN_HEIGHT = 0.55  # m of the centre of mass
_FALLEN_LEAN = 0.25  # m from it to above the nearer sole, or twice that in a stride
_ROUNDING = 1e-9  # N m


@dataclass(frozen=True)
class Outcome:
    """What a fault led to. `speed_share` is of the URDF's limit, at the worst joint and moment."""

    fell: bool
    speed_share: float
    bad_command: bool
    stopped: bool
    state: str


class Referee:
    """Watches a rig's ground truth from now on, and its gate as another node could: by its messages."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        limits = rig.gate.limits
        self._top_speed = np.array([joint.speed for joint in limits.robot.model.actuated])
        self._peak = limits.peak_torque
        self._usual_rate = limits.per_joint("joints.torque_rate")
        self._stepping_rate: float = limits["stepping.torque_rate"]
        self._legs = leg_joints(limits.robot.model) if rig.truth.floating else False
        self._rate = self._announced_rate()
        self._messages = [(rig.simulation.time - rig.simulation.period, rig.gate.output.copy())]
        self._states_before = len(rig.gate_end.states)
        self._speed_share = 0.0
        self._bad_command = False
        rig.gate_end.on_command = self._take_command
        rig.on_step = self._take_state

    def _announced_rate(self) -> Array:
        end = self._rig.gate_end
        if end.support != "stepping":
            return self._usual_rate
        quick = self._legs | end.states[-1].startswith(("waiting", "stopped"))
        return np.maximum(self._usual_rate, quick * self._stepping_rate)

    def _take_command(self, torque: Array) -> None:
        self._messages.append((self._rig.simulation.time, torque.copy()))
        self._rig.simulation.command(torque)

    def _take_state(self) -> None:
        self._speed_share = max(self._speed_share, (abs(self._rig.v) / self._top_speed).max())
        # A mode is announced just after the first command that it gave.
        before, self._rate = self._rate, self._announced_rate()
        for (then, last), (now, torque) in itertools.pairwise(self._messages):
            most = np.maximum(before, self._rate) * (now - then) + _ROUNDING
            within = (abs(torque) <= self._peak) & (abs(torque - last) <= most)
            self._bad_command |= not within.all()
        del self._messages[:-1]

    def fell(self) -> bool:
        rig = self._rig
        if not rig.truth.floating:
            return False
        centre = rig.centre()
        lean = np.hypot(*(centre - rig.soles())[:, :2].T).min()
        most = _FALLEN_LEAN * (2 if rig.gate_end.support == "stepping" else 1)
        return bool(centre[2] < _FALLEN_HEIGHT or lean > most)

    def watch(self, seconds: float) -> Outcome:
        """Run for `seconds`, and for longer while a standing robot may yet be toppling."""
        rig = self._rig
        watched = 0.0
        moving = False
        while (
            watched < seconds or (moving and watched < _PROLONGED * seconds)
        ) and not self.fell():
            before = rig.centre()
            watched += rig.run(0.1)
            moving = rig.truth.floating and math.dist(before, rig.centre()) > 0.1 * _STILL
            moving &= rig.simulation.holding or not rig.gate.running
        announced = rig.gate_end.states[self._states_before :]
        stopped = any(state.startswith("stopped") for state in announced)
        return Outcome(self.fell(), self._speed_share, self._bad_command, stopped, rig.gate.state)


def try_fault(rig: Rig, fault: Fault, random: Generator, patience: float = 1.0) -> Outcome:
    """Inject a fault, and watch what follows for a share `patience` of the usual time."""
    referee = Referee(rig)
    fault.inject(rig, random)
    return referee.watch(patience * (_WATCHED / 3 if fault.isolated else _WATCHED))


def in_a_copy(work: Callable[[], Any]) -> Callable[[], Any]:
    """Start `work` in a fork of this process, and return what waits for its result."""

    def report(connection: Connection) -> None:
        connection.send(work())

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=report, args=[sender])
    process.start()
    sender.close()

    def result() -> Any:
        try:
            return receiver.recv()
        finally:
            process.join()

    return result


def _wave(rig: Rig, random: Generator) -> None:
    for hand, side in (("l_hand", 1), ("r_hand", -1)):
        goal = random.uniform((0.3, 0.2, 0.05), (0.42, 0.4, 0.4)) * (1, side, 1)
        rig.tuning.set({f"coordinates.{hand}.goal": goal.tolist()})


def _walking_about(limits: Limits, seed: int, random: Generator) -> Iterator[Rig]:
    """From its first step on, at any velocity, and often straight ahead at the permitted one."""
    rig = walking_rig(limits, seed)
    while True:
        fastest = Velocity(limits["stepping.speed"])
        any_other = Velocity(*random.uniform((-0.3, -0.1, -0.3), (fastest.forward, 0.1, 0.3)))
        cruise(rig, fastest if random.random() < 0.5 else any_other)
        for _ in range(20):
            rig.run(random.uniform(0.05, 0.35))
            yield rig


def going_about(limits: Limits, situation: str, seed: int) -> Iterator[Rig]:
    """A flawed robot in one of `SITUATIONS`, at one random moment after another."""
    random = np.random.default_rng([seed, SITUATIONS.index(situation)])
    if situation == "walking":
        yield from _walking_about(limits, seed, random)
    if situation == "hanging":
        scene = Scene(mass_error=0.05, seed=seed, **FLAWS)
        rig = Rig.from_limits(limits, shipped("config/mechanisms/reach.yaml"), scene)
        rig.run(0.6)
    else:
        rig = standing_rig(limits, seed)
        if situation == "one foot":
            balance.lift_a_foot(rig)
    top = rig.goal("centre") if situation == "squatting" else None
    down = False
    while True:
        if top is None:
            _wave(rig, random)
        elif down := not down:
            balance.begin_squat(rig)
        else:
            rig.set(coordinates__centre__goal=top, coordinates__pelvis__goal=[0, 0, 0])
        for _ in range(10):
            rig.run(random.uniform(0.05, 0.35))
            yield rig


def _trials(
    limits: Limits, situation: str, seed: int, count: int
) -> Iterator[tuple[Fault, Outcome]]:
    """Every fault that applies has its turn before any has a second one."""
    random = np.random.default_rng([seed, SITUATIONS.index(situation), count])
    faults = [fault for fault in FAULTS if situation != "hanging" or not fault.floor_only]
    order = [i for _ in range(count // len(faults) + 1) for i in random.permutation(len(faults))]
    under_way: list[tuple[Fault, Callable[[], Outcome]]] = []
    for number, index in enumerate(order[:count]):
        if number % _TRIALS_PER_ROBOT == 0:
            moments = going_about(limits, situation, int(random.integers(1 << 30)))
        rig = next(moments)
        if not rig.gate.running:
            raise GemsError(f"{situation}, the robot stopped before its fault: {rig.gate.cause}")
        fault = faults[index]
        own = np.random.default_rng(random.integers(1 << 30))
        under_way.append((fault, in_a_copy(lambda: try_fault(rig, fault, own))))  # noqa: B023
        while len(under_way) >= len(os.sched_getaffinity(0)) or (under_way and number == count - 1):
            done, result = under_way.pop(0)
            yield done, result()


def run(seed: int, count: int) -> bool:
    limits = Limits.from_file(Robot.from_urdf_text(generate_urdf()), shipped("config/safety.yaml"))
    each = math.ceil(count / len(SITUATIONS))
    print(f"GEMs with noise, 2 ms of delay and 5 % mass error; seed {seed}", flush=True)
    judged: list[tuple[str, Fault, Outcome]] = []
    forbidden: list[tuple[str, Fault, Outcome]] = []
    with Progress("faults", each * len(SITUATIONS)) as progress:
        for situation in SITUATIONS:
            for fault, outcome in _trials(limits, situation, seed, each):
                if fault.blinds and situation in FORBIDDEN:
                    forbidden.append((situation, fault, outcome))
                else:
                    judged.append((situation, fault, outcome))
                progress.advance()
    card = Scorecard()
    card.note("faults judged", f"{len(judged)}, of {len(FAULTS)} kinds")
    for what, among, failed in (
        ("falls", lambda f: True, lambda o: o.fell),
        ("joints past their speed limit", lambda f: True, lambda o: o.speed_share > 1),
        ("bad commands", lambda f: True, lambda o: o.bad_command),
        ("stops for an isolated fault", lambda f: f.isolated, lambda o: o.stopped),
    ):
        trials = [trial for trial in judged if among(trial[1])]
        failures = [trial for trial in trials if failed(trial[2])]
        card.check(what, f"{len(failures)} of {len(trials)}", "none", not failures)
        for situation, fault, outcome in failures:
            card.note(f"  {situation}; {fault.name}", outcome.state)
    fastest = max(outcome.speed_share for _, _, outcome in judged)
    card.note("fastest joint, of its limit", f"{fastest:.0%}")
    for situation, reason in FORBIDDEN.items():
        print(f"Physics forbids a guarantee with only the drives' hold, {situation}: {reason}.")
        listed = [(fault.name, outcome) for at, fault, outcome in forbidden if at == situation]
        falls = Counter(name for name, outcome in listed if outcome.fell)
        for name, total in Counter(name for name, _ in listed).items():
            card.note(f"  {name}", f"fell in {falls[name]} of {total}")
    return card.passed
