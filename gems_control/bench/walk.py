"""`gems bench walk`: walking, pushes and stops through the gate, judged by ground truth.

Where several trials begin alike, the process is forked, and the copy gets the push or the stop.
"""

import cmath
import functools
import math
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gems_control.bench import bystanders, floors
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.specimens import Specimen
from gems_control.bench.trips import (
    FAST,
    RUN_UP,
    STRIDE,
    USUAL,
    Halt,
    Trip,
    fate_of,
    halt,
    recover,
    travel,
    walks_on,
    wander,
)
from gems_control.bench.walking import (
    Velocity,
    walk_for,
    walking_rig,
)
from gems_control.dynamics.robot import Robot
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.safety import Limits
from gems_control.safety.regions import REGIONS
from gems_control.scripting import RefusedError
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Payload
from gems_description.generate import generate_urdf
from gems_description.paths import shipped

Result = TypeVar("Result")

_STOPS = 10  # for each seed
_PUSHES = 4  # while walking, likewise
_ENCOUNTERS = 20  # likewise
_CATCHES = 10  # likewise
_LONGEST_WAY = 1.0  # m to a stand, after a shove or from 0.8 m/s
_ARMS_REACH = 0.9  # m from the root to a hand or a stepping foot
_RUN_IN = 0.3  # m in which it comes up to 0.5 m/s
_TOLERANCE = 0.05  # of the speed, at 0.8 m/s
_LOOSE_TOLERANCE = 0.15  # of any other, which is measured over a few steps


def _copy(trial: Callable[..., Result], *arguments: object) -> Result:
    result: Result = in_a_copy(functools.partial(trial, *arguments))()
    return result


class _Bench:
    def __init__(self, seeds: range, seconds: float, minutes: float, folder: Path | None) -> None:
        """With a `folder` for their identification files, the robots have realistic drives."""
        robot = Robot.from_urdf_text(generate_urdf())
        self.card = Scorecard()
        self._limits = Limits.from_file(robot, shipped("config/safety.yaml"))
        self._seconds = seconds
        self._minutes = minutes
        self._specimens = {}
        for seed in seeds if folder else ():
            assert folder
            specimen = Specimen("GEMs standing", seed, folder, folder)
            try:
                specimen.commission()
                self._specimens[seed] = specimen
            except RefusedError as error:
                self.card.check(f"seed {seed}", str(error), "ends", False)
        self._seeds = list(self._specimens) if folder else list(seeds)

    def _rig(self, seed: int, limits: dict[str, Any] | None = None, **scene: Any) -> Rig:
        if specimen := self._specimens.get(seed):
            return specimen.rig(True, limits, **scene)
        return walking_rig(self._limits.changed(limits or {}), seed, **scene)

    def _for_each_seed(self, what: str, trial: Callable[[int], Result]) -> list[Result]:
        results = []
        with Progress(what, len(self._seeds)) as progress:
            for seed in self._seeds:
                results.append(trial(seed))
                progress.advance()
        return results

    def _judge(self, what: str, trips: Sequence[Trip], tolerance: float = _LOOSE_TOLERANCE) -> None:
        done = [trip for trip in trips if not trip.failure]
        shares = [100 * trip.share for trip in done] or [math.nan]
        holds = len(done) == len(trips) and all(abs(t.share - 1) < tolerance for t in done)
        measured = f"{len(done)} of {len(trips)}, {min(shares):.0f} to {max(shares):.0f} %"
        self.card.check(what, measured, f"all, within {100 * tolerance:g} %", holds)
        if drift := max((trip.drift for trip in done), default=0.0):
            self.card.check("  odometry's drift", f"{100 * drift:.2f} %", "under 2", drift < 0.02)
        for seed, trip in zip(self._seeds, trips, strict=True):
            if trip.failure:
                self.card.note(f"  seed {seed}", trip.failure)

    def _judge_halts(self, what: str, halts: Sequence[Halt], speed: float) -> None:
        stood = sum(each.stands for each in halts)
        distance = max(each.distance for each in halts)
        bound = _LONGEST_WAY * max(speed / FAST.forward, 1.0) ** 2
        self.card.check(what, f"{stood} of {len(halts)}", "all", stood == len(halts))
        self.card.check(
            "  longest way", f"{distance:.2f} m", f"under {bound:.2g}", distance < bound
        )

    def speed(self) -> None:
        def trial(seed: int) -> Trip:
            return travel(self._rig(seed), FAST, self._seconds)

        trips = self._for_each_seed("speed", trial)
        self._judge(f"0.8 m/s for {self._seconds:g} s", trips, _TOLERANCE)

    def directions(self) -> None:
        def trial(seed: int) -> list[Trip]:
            robot = self._rig(seed)
            side = (-1) ** seed
            commands = Velocity(turn_rate=0.5 * side), Velocity(-0.3), Velocity(left=0.1 * side)
            trips = [_copy(travel, robot, command, 2 * STRIDE) for command in commands]
            hand = next(p for p in self._limits.points if p.name == f"{'lr'[seed % 2]}_hand")
            held = (Payload(hand.frame, 5, hand.offset),) if self._specimens else ()
            laden = self._rig(seed, {f"points.{hand.name}.payload": 5}, payloads=held)
            return [*trips, travel(laden, USUAL, 2 * STRIDE)]

        names = (
            "turning at 0.5 rad/s",
            "0.3 m/s back",
            "0.1 m/s sideways",
            "0.5 m/s, 5 kg in a hand",
        )
        by_command = zip(*self._for_each_seed("directions", trial), strict=True)
        for name, trips in zip(names, by_command, strict=True):
            self._judge(name, trips)

    def pushes(self) -> None:
        def trial(seed: int) -> tuple[list[Halt], list[str]]:
            random = np.random.default_rng(seed)
            robot = self._rig(seed)
            standing = [_copy(recover, robot, push) for push in (96, -96, 48j * (-1) ** seed)]
            walk_for(robot, RUN_UP, USUAL)
            walking = []
            for _ in range(_PUSHES):
                walk_for(robot, random.uniform(0, STRIDE / 2), USUAL)
                walking.append(_copy(walks_on, robot, cmath.rect(30, random.uniform(0, math.tau))))
            return standing, walking

        standing, walking = zip(*self._for_each_seed("pushes", trial), strict=True)
        names = "96 N s forward", "96 N s backward", "48 N s sideways"
        for name, halts in zip(names, zip(*standing, strict=True), strict=True):
            self._judge_halts(f"stands after {name}", halts, 0.0)
        fates = [fate for of_seed in walking for fate in of_seed]
        upright = f"{len(fates) - fates.count('falls')} of {len(fates)}"
        self.card.check("30 N s at 0.5 m/s", upright, "all", "falls" not in fates)
        self.card.note("  of these, caught by the gate's hold", str(fates.count("stands")))

    def stops(self) -> None:
        def trial(seed: int) -> list[Halt]:
            random = np.random.default_rng(seed)
            robot = self._rig(seed)
            walk_for(robot, RUN_UP, FAST)
            halts = []
            for number in range(_STOPS):
                walks = walk_for(robot, random.uniform(0, STRIDE / 3), FAST)
                halts.append(_copy(halt, robot, number % 2) if walks else Halt(False, 0, 0.0))
            return halts

        halts = [each for of_seed in self._for_each_seed("stops", trial) for each in of_seed]
        self._judge_halts("stands after a stop or a dead vmc at 0.8 m/s", halts, FAST.forward)
        steps = max(each.steps for each in halts)
        self.card.check("  most steps", str(steps), "4 or fewer", steps <= 4)

    def wandering(self) -> None:
        heat = np.zeros(self._limits.robot.nv)

        def trial(seed: int) -> str:
            robot = self._rig(seed)
            robot.gate.checks.hazards.heat.motors[:] = heat  # As in one long walk.
            failure = wander(robot, 60 * self._minutes / len(self._seeds), seed)
            heat[:] = robot.gate.checks.hazards.heat.motors
            return failure and f"seed {seed}: {failure}"

        failures = list(filter(None, self._for_each_seed("wandering", trial)))
        what = f"stops in {self._minutes:g} min of random commands"
        self.card.check(what, str(len(failures)), "none", not failures)
        for failure in failures:
            self.card.note("", failure)
        self.card.note("  hottest motor at the end", f"{heat.max():.0%} of its rated heat")

    def beyond(self) -> None:
        def sprint(speed: float, seed: int) -> tuple[Trip, Halt]:
            robot = self._rig(seed, {"stepping.speed": speed})
            robot.set(gait__forward_speed=speed)
            trip = travel(robot, Velocity(speed), 3 * STRIDE)
            walk_for(robot, np.random.default_rng(seed).uniform(0, STRIDE), Velocity(speed))
            return trip, halt(robot, killed=False)

        for speed in (1.0, 0.9):
            runs = self._for_each_seed(f"{speed} m/s", functools.partial(sprint, speed))
            trips, halts = zip(*runs, strict=True)
            self._judge(f"{speed} m/s", trips)
            self._judge_halts("stands after a stop from that", halts, speed)

    def _judge_fates(self, what: str, fates: Sequence[str], may_stop: bool = False) -> None:
        good = fates.count("") + may_stop * fates.count("stands")
        self.card.check(what, f"{good} of {len(fates)}", "all", good == len(fates))
        self.card.note(
            "  stopped and stood; fell", f"{fates.count('stands')}; {fates.count('falls')}"
        )

    def shoves(self) -> None:
        pushes = {"48 N s lengthwise": 48, "96 N s lengthwise": 96, "48 N s sideways": 48j}

        def trial(seed: int) -> list[str]:
            robot = self._rig(seed)
            walk_for(robot, RUN_UP + np.random.default_rng(seed).uniform(0, STRIDE), USUAL)
            return [_copy(walks_on, robot, push * (-1) ** seed) for push in pushes.values()]

        by_push = zip(*self._for_each_seed("shoves", trial), strict=True)
        for name, fates in zip(pushes, by_push, strict=True):
            self._judge_fates(f"upright after {name} at 0.5 m/s", fates, may_stop=True)

    def slopes(self) -> None:
        def trial(degrees: float, seed: int) -> str:
            robot = self._rig(seed, slope=math.radians(degrees) * (-1) ** seed)
            walk_for(robot, RUN_UP + 2 * STRIDE, USUAL)
            return fate_of(robot)

        for degrees in (10, 8, 5):
            fates = self._for_each_seed("slope", functools.partial(trial, degrees))
            self._judge_fates(f"0.5 m/s up or down {degrees} deg", fates)

    def slabs(self) -> None:
        def trial(height: float, seed: int) -> str:
            edge = np.random.default_rng(seed).uniform(0.25, 0.5) + _RUN_IN
            robot = self._rig(seed, obstacles=(floors.block(self._limits, edge, height),))
            floors.cross(robot, edge, USUAL)
            return fate_of(robot)

        for height in (0.03, 0.02, 0.01):
            fates = self._for_each_seed("slab", functools.partial(trial, height))
            self._judge_fates(f"0.5 m/s over an unseen slab of {100 * height:g} cm", fates)
        fates = self._for_each_seed("kerb", functools.partial(trial, 0.15))
        self._judge_fates("upright at a kerb of 15 cm", fates, may_stop=True)

    def leans(self) -> None:
        forces = (130, 110, 90, 70)

        def trial(seed: int) -> list[bool]:
            robot = self._rig(seed)
            return [_copy(bystanders.lean, robot, way * f) for f in forces for way in (1, -1)]

        kept = np.reshape(self._for_each_seed("leans", trial), (-1, len(forces), 2)).sum(
            axis=(0, 2)
        )
        count = 2 * len(self._seeds)
        for force, still in zip(forces, kept, strict=True):
            what = f"no foot moves for a lean of {force} N"
            self.card.check(what, f"{still} of {count}", "all", still == count)

    def encounters(self) -> None:
        def trial(seed: int) -> list[bystanders.Encounter]:
            robot = self._rig(seed)
            walk_for(robot, RUN_UP, USUAL)
            randoms = (np.random.default_rng([seed, n]) for n in range(_ENCOUNTERS))
            return [_copy(bystanders.encounter, robot, USUAL, random) for random in randoms]

        met = [each for of_seed in self._for_each_seed("encounters", trial) for each in of_seed]
        touched = sum(each.gap < _ARMS_REACH for each in met)
        self.card.check("in reach while it steps", f"{touched} of {len(met)}", "none", not touched)
        self.card.note("  least gap", f"{min(each.gap for each in met):.1f} m")
        self.card.note("  ended in a stop", str(sum(bool(each.stop) for each in met)))

    def catches(self) -> None:
        def trial(seed: int) -> list[bystanders.Catch]:
            robot = self._rig(seed, obstacles=(bystanders.SHINS,))
            randoms = (np.random.default_rng([seed, n]) for n in range(_CATCHES))
            return [_copy(bystanders.catch, robot, random) for random in randoms]

        caught = [each for of_seed in self._for_each_seed("catches", trial) for each in of_seed]
        limit = REGIONS["lower_leg"].quasi_static
        over = sum(each.lasting > limit for each in caught)
        what = f"catches that leave over {limit:g} N on unseen shins"
        self.card.check(what, f"{over} of {len(caught)}", "none", not over)
        peaks = [each.peak for each in caught if each.peak] or [0.0]
        self.card.note("  touched", str(np.count_nonzero(peaks)))
        self.card.note("  peaks: median; most", f"{np.median(peaks):.0f} N; {max(peaks):.0f} N")
        self.card.note("  fell", str(sum(each.fell for each in caught)))


PARTS = (
    *("speed", "directions", "pushes", "stops", "wandering", "beyond"),
    *("shoves", "slopes", "slabs", "leans", "encounters", "catches"),
)


def run(
    seeds: range,
    seconds: float,
    minutes: float,
    only: Collection[str] = (),
    ideal: bool = False,
    kept: Path | None = None,
) -> bool:
    """Run the `PARTS` named in `only`, or all. `seconds` are for each seed, and `minutes` for all.

    Unless the drives are `ideal`, each robot is commissioned first, or has its file in `kept`.
    """
    drives = (
        "with noise, 2 ms of delay and 5 % mass error" if ideal else "commissioned on its scene"
    )
    print(f"GEMs walking through the gate, {drives}; seeds {seeds[0]} to {seeds[-1]}", flush=True)
    with tempfile.TemporaryDirectory(prefix="gems-") as folder:
        bench = _Bench(seeds, seconds, minutes, None if ideal else kept or Path(folder))
        for part in (part for part in PARTS if not only or part in only):
            getattr(bench, part)()
    return bench.card.passed
