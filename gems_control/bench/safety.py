"""The gate in simulation, seeded, and judged by ground truth. All in lockstep."""

import dataclasses
import itertools
import math
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from gems_control.bench import collisions, faults, subjects, whole_body
from gems_control.bench.subjects import Subject
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.safety import Limits
from gems_control.safety.regions import REGIONS

Trial = TypeVar("Trial")

_ROBOTS = 10  # differently flawed ones, for each of the other figures
_SHARES = (0.4, 0.3, 0.15, 0.15)  # of the trials: hanging, standing, and each mesh arm
_HAND_SHARE = 0.1  # more collisions, of a loaded hand with every region
_PUSHES = 3  # on each link


def _first(trials: Iterator[Trial], count: float, what: str) -> list[Trial]:
    taken = []
    with Progress(what, math.ceil(count)) as progress:
        for trial in itertools.islice(trials, math.ceil(count)):
            taken.append(trial)
            progress.advance()
    return taken


def _judge_forces(
    card: Scorecard, guarded: list[list[float]], unguarded: list[list[float]]
) -> None:
    """Each trial is its peak and its lasting force, as shares of their limits."""
    labels = ("peak over the transient limit", "lasting force over the quasi-static")
    for label, on, off in zip(labels, np.transpose(guarded), np.transpose(unguarded), strict=True):
        on_text, off_text = (f"{(x > 1).sum()} of {len(x)}, worst {x.max():.0%}" for x in (on, off))
        card.check(label, on_text, "none", on.max() <= 1)
        card.note("  the same with the checks off", off_text)


def _link_collisions(card: Scorecard, robots: list[Subject], seed: int, count: int) -> None:
    guarded = []
    unguarded = []
    falls = 0
    for subject, share in zip(robots, _SHARES, strict=True):
        region = subject.limits.region
        by_link = defaultdict(list)
        for link, on, off in _first(
            whole_body.collisions(subject, seed), share * count, subject.name
        ):
            by_link[link].append([on.peak, on.lasting, *(off[:2] if off else (0, 0))])
            guarded.append([on.peak / region.transient, on.lasting / region.quasi_static])
            if off:
                unguarded.append([off.peak / region.transient, off.lasting / region.quasi_static])
            falls += on.fell
        print(
            f"{subject.name}: worst peak and lasting force, of {region.transient:g} N and", end=""
        )
        print(f" {region.quasi_static:g} N; then with the checks off")
        for link, rows in by_link.items():
            forces = "".join(f"{force:7.0f}" for force in np.max(rows, axis=0))
            card.note(f"  {link} ({len(rows)})", forces)
    _judge_forces(card, guarded, unguarded)
    card.check("falls after a collision", str(falls), "none", not falls)


def _hand_trials(limits: Limits, seed: int) -> Iterator[list[list[float]]]:
    random = np.random.default_rng(seed)
    for index in itertools.count():
        trial = collisions.draw_trial(limits.robot, random, index)
        region = REGIONS[trial.region]
        # A hand can swing past its obstacle; such a trial proves nothing.
        if (guarded := collisions.collide(limits, trial, checks=True)).peak > 0:
            both = (guarded, collisions.collide(limits, trial, checks=False))
            yield [[o.peak / region.transient, o.lasting / region.quasi_static] for o in both]


def _hands(card: Scorecard, limits: Limits, seed: int, count: int) -> None:
    print("A hand of GEMs, with up to 5 kg, against every region")
    error = max(map(collisions.obstacle_error, REGIONS))
    card.check("obstacles against v sqrt(k m)", f"within {error:.1%}", "5 %", error < 0.05)
    runs = _first(_hand_trials(limits, seed), _HAND_SHARE * count, "hands")
    _judge_forces(card, [run[0] for run in runs], [run[1] for run in runs])
    random = np.random.default_rng(seed)
    trials = [
        dataclasses.replace(collisions.draw_trial(limits.robot, random, i), force=300.0, speed=5.0)
        for i in range(2 * len(REGIONS))
    ]
    shares = [
        collisions.collide(limits, trial, checks=True, obstacle=False).speed_share
        for trial in trials
    ]
    card.check(
        "speed reached, of that permitted",
        f"{min(shares):.0%} to {max(shares):.0%}",
        "70 % or more",
        min(shares) >= 0.7,
    )


def _clearance(card: Scorecard, robots: list[Subject], seed: int, count: int) -> None:
    runs = []
    for subject, share in zip(robots, _SHARES, strict=True):
        runs += _first(whole_body.approaches(subject, seed), share * count, subject.name)
    print("Goals and raw torques, aimed at the robot's own body or a zone")
    card.note("braked by a pair or a zone", f"{sum(run.limited for run in runs)} of {len(runs)}")
    touches = sum(run.gap <= 0 for run in runs)
    card.check("touches", f"{touches} of {len(runs)}", "none", not touches)
    card.note("  least gap", f"{1e3 * min(runs).gap:.1f} mm, between {min(runs).pair}")
    stops = [run.state for run in runs if run.state.startswith("stopped")]
    card.check("stops", f"{len(stops)} of {len(runs)}", "under 1 %", len(stops) < 0.01 * len(runs))
    for state in stops[:10]:
        card.note("", state)


def _pushes(card: Scorecard, robots: list[Subject], seed: int) -> None:
    for subject in robots:
        print(f"{subject.name}: {whole_body.PUSH:g} N across the far end of each link")
        runs = list(whole_body.pushes(subject, seed, _PUSHES))
        felt = [(time, right) for _, time, right in runs if time <= 0.02]
        slowest = max((time for time, _ in felt), default=math.inf)
        measured = f"{len(felt)} of {len(runs)}, by {1e3 * slowest:.0f} ms"
        card.check("detected within 20 ms", measured, "all", len(felt) == len(runs))
        if missed := sorted({link for link, time, _ in runs if time > 0.02}):
            card.note("  not always on", ", ".join(missed))
        named = sum(right for _, right in felt)
        card.check("put on the right limb", f"{named} of {len(felt)}", "all", named == len(felt))


def _free_motion(card: Scorecard, robots: list[Subject], seed: int, minutes: float) -> None:
    stops = []
    with Progress("free motion", 60 * minutes) as progress:
        for subject, share in zip(robots, _SHARES, strict=True):
            seconds = 60 * minutes * share / _ROBOTS
            for own in range(seed * _ROBOTS, (seed + 1) * _ROBOTS):
                if subject is robots[0]:  # Hanging, its trunk, neck and legs swing too.
                    stops += faults.free_motion(subject.limits, own, seconds)[0]
                else:
                    stops += whole_body.false_stops(subject, own, seconds)[0]
                progress.advance(seconds)
    card.check(
        f"false stops in {minutes:g} min, 10 % mass error", str(len(stops)), "none", not stops
    )
    for cause in stops[:5]:
        card.note("", cause)


def _faults(card: Scorecard, limits: Limits, seed: int) -> None:
    seeds = range(seed * _ROBOTS, (seed + 1) * _ROBOTS)
    drift = max(faults.hold_drift(limits, s) for s in seeds)
    card.check(
        "drift in 10 s of hold, 10 % mass error", f"{100 * drift:.1f} cm", "under 5", drift < 0.05
    )
    slowest = max(faults.detection_time(limits, s) for s in seeds)
    card.check(
        "twice the collision force detected in",
        f"{1e3 * slowest:.0f} ms",
        "10 or less",
        slowest <= 0.010,
    )
    dead = faults.dead_controller_time(limits, seed)
    card.check("a dead controller detected in", f"{1e3 * dead:.0f} ms", "20 or less", dead <= 0.020)
    (lowest, sag), (unguarded, _) = (
        faults.brown_out(limits, seed, checks=on) for on in (True, False)
    )
    floor = limits["droop.floor"]
    card.check(
        "lowest bus voltage on a weak pack",
        f"{lowest:.1f} V",
        f"above {floor:g}",
        lowest > floor > unguarded,
    )
    card.note("  the same with the checks off", f"{unguarded:.1f} V")
    card.check(
        "  sag of the trunk meanwhile", f"{np.degrees(sag):.2f} deg", "under 1", np.degrees(sag) < 1
    )
    guarded, unguarded = (faults.overcharge(limits, seed, checks=on) for on in (True, False))
    ceiling = faults.FULL_PACK_CEILING
    holds = guarded < ceiling < unguarded
    card.check("highest bus voltage, braking", f"{guarded:.1f} V", f"under {ceiling:g}", holds)
    card.note("  the same without the ceiling", f"{unguarded:.1f} V")


def run(seed: int, count: int, minutes: float, only: Collection[str] = ()) -> bool:
    """Run the parts named in `only`, or all, and say whether every target was met."""
    card = Scorecard()
    print(f"Shipped or generated files, noise, friction, 2 ms of delay; seed {seed}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        robots = [subjects.gems(standing=False), subjects.gems(standing=True)]
        robots += [subjects.mesh_arm(name, Path(folder)) for name in subjects.MESH_ARMS]
        limits = robots[0].limits
        for name, part in (
            ("links", lambda: _link_collisions(card, robots, seed, count)),
            ("hands", lambda: _hands(card, limits, seed, count)),
            ("clearance", lambda: _clearance(card, robots, seed, count)),
            ("pushes", lambda: _pushes(card, robots, seed)),
            ("motion", lambda: _free_motion(card, robots, seed, minutes)),
            ("faults", lambda: _faults(card, limits, seed)),
        ):
            if name in only or not only:
                part()
    return card.passed
