"""The gate in simulation, seeded, and judged by ground truth. All in one process, in lockstep."""

import dataclasses

import numpy as np

from gems_control.bench import collisions, faults
from gems_control.dynamics import Robot
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.safety import Limits
from gems_control.safety.regions import REGIONS, Region
from gems_description.generate import generate_urdf
from gems_description.paths import shipped

_ROBOTS = 10  # differently flawed ones, for each of the other figures


def _collisions(card: Scorecard, limits: Limits, seed: int, count: int) -> None:
    random, drawn = np.random.default_rng(seed), 0
    runs: list[tuple[Region, collisions.Outcome, collisions.Outcome]] = []
    with Progress("collisions", count) as progress:
        while len(runs) < count:
            trial = collisions.draw_trial(limits.robot, random, drawn)
            drawn += 1
            # A hand can swing past its obstacle; such a trial proves nothing.
            if (guarded := collisions.collide(limits, trial, checks=True)).peak > 0:
                runs.append(
                    (
                        REGIONS[trial.region],
                        guarded,
                        collisions.collide(limits, trial, checks=False),
                    )
                )
                progress.advance()
    error = max(map(collisions.obstacle_error, REGIONS))
    card.check("obstacles against v sqrt(k m)", f"within {error:.1%}", "5 %", error < 0.05)
    for label, limit, force in (
        ("peak over the transient limit", "transient", "peak"),
        ("lasting force over the quasi-static", "quasi_static", "lasting"),
    ):
        on, off = (
            np.array([getattr(run[which], force) / getattr(run[0], limit) for run in runs])
            for which in (1, 2)
        )
        card.check(
            label, f"{(on > 1).sum()} of {count}, worst {on.max():.0%}", "none", on.max() <= 1
        )
        card.note(
            "  the same with the checks off", f"{(off > 1).sum()} of {count}, worst {off.max():.0%}"
        )


def _speeds(card: Scorecard, limits: Limits, seed: int) -> None:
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


def run(seed: int, count: int, minutes: float) -> bool:
    limits = Limits.from_file(Robot.from_urdf_text(generate_urdf()), shipped("config/safety.yaml"))
    card, seeds = Scorecard(), range(seed * _ROBOTS, (seed + 1) * _ROBOTS)
    print(
        f"GEMs with the shipped limits, sensor noise, friction and 2 ms of delay; seed {seed}",
        flush=True,
    )
    _collisions(card, limits, seed, count)
    _speeds(card, limits, seed)
    drift = max(faults.hold_drift(limits, s) for s in seeds)
    card.check(
        "drift in 10 s of hold, 10 % mass error", f"{100 * drift:.1f} cm", "under 5", drift < 0.05
    )
    each = 60 * minutes / _ROBOTS
    with Progress("free motion", 60 * minutes) as progress:
        moved = [faults.free_motion(limits, s, each, progress.advance) for s in seeds]
    stops = [cause for causes, _ in moved for cause in causes]
    card.check(
        f"false stops in {minutes:g} min, 10 % mass error",
        f"{len(stops)}, felt {max(f for _, f in moved):.0f} N",
        "none",
        not stops,
    )
    for cause in stops[:5]:
        card.note("", cause)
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
    return card.passed
