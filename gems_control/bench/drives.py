"""`gems bench drives`: the first day on drives that are as bad as hardware, by ground truth.

To add a part, list it in `PARTS`.
"""

import cmath
import contextlib
import dataclasses
import functools
import itertools
import math
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gems_control.bench import subjects, whole_body
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.specimens import ROBOTS, STANDING, Specimen
from gems_control.bench.walking import Velocity, comes_to_stand, shove, walk_for
from gems_control.reporting.scorecard import Scorecard
from gems_control.scripting import BlockedError, RefusedError, StoppedError, TimedOutError
from gems_control.scripting.simulated import SimulatedSession
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Obstacle, load_scene
from gems_description.model import Array

_GOALS = 20
_BLOWS = 20
_WALKS = dict(zip(STANDING, (0.5, 0.3), strict=True))  # m/s
_PUSH = 30 / 96  # m/s, which is 30 N s for GEMs
_TEN_STEPS = 4.8  # s
_SETTLING = 3.0  # s that a tool gets, after its goal has arrived
_QUIET = 0.001  # m that a tool at rest may wander in a second
_PRESS = (
    "  press: {type: ForceRegulator, coordinate: tool, point: tool, direction: [0, 0, -1],"
    " force: 10 N, damping: 20, gain: 30, enabled: false}\n"
)
_TABLE = "obstacles: {table: {position: [0.5, 0, 0.18], box: [0.4, 0.6, 0.04], friction: 0.3}}"


def _wander(robot: SimulatedSession, tool: str) -> float:
    """How far [m] a tool moves in the next second."""
    places = [robot.truth.position(tool) for _ in robot.ticks(1.0)]
    return float(np.linalg.norm(np.ptp(places, axis=0)))


def _go(robot: SimulatedSession, tool: str, goal: Array) -> float:
    """The true error [m] once it has had time to settle."""
    with contextlib.suppress(BlockedError):  # The error says more.
        robot.move_to(tool, goal)
    robot.sleep(_SETTLING)
    root = robot.truth.pose(robot.backend.mechanism.robot.model.root)
    return math.dist(robot.truth.position(tool), (root.matrix @ [*goal, 1])[:3])


def first_moves(specimen: Specimen, seconds: float) -> dict[str, float]:
    """Move to random goals and rest there, and then be held by the gate."""
    with specimen.start() as robot:
        homes = {tool: robot.position(tool) for tool in specimen.subject.hands}
        errors, wanders = [], []
        for tool in itertools.cycle(homes):
            errors.append(_go(robot, tool, specimen.goal_near(homes[tool])))
            wanders.append(_wander(robot, tool))
            if robot.time > seconds:
                break
        robot.stop()
        robot.sleep(_SETTLING)
        wanders.append(_wander(robot, tool))
        robot.reset()  # It is refused if the hold has rung.
    return {"error": max(errors), "wander": max(wanders)}


def reaching(specimen: Specimen, goals: int = _GOALS) -> dict[str, float]:
    """Go to random goals."""
    with specimen.start() as robot:
        home = robot.position("tool")
        errors = [_go(robot, "tool", specimen.goal_near(home)) for _ in range(goals)]
        stiffness = robot.get("components.tool_spring.stiffness")
        return {"error": max(errors), "stiffness": stiffness, "wander": _wander(robot, "tool")}


def wiping(specimen: Specimen) -> dict[str, float]:
    """The tutorial's wipe. Forces are means over 0.1 s, since hard contact chatters."""
    mechanism = specimen.subject.mechanism
    mechanism.write_text(mechanism.read_text() + _PRESS)
    (table := specimen.folder / "table.yaml").write_text(_TABLE)
    specimen.scene = dataclasses.replace(specimen.scene, obstacles=load_scene(table).obstacles)
    with specimen.start() as arm:
        arm.set({"components.tool_spring.stiffness": 2000})
        arm.move_to("tool", [0.55, 0, 0.23])
        start, bias = arm.move_until_force("tool", direction=[0, 0, -1], force=5, speed=0.01)
        arm.set({"components.press.bias": bias, "components.press.enabled": True})
        arm.set({"components.tool_spring.stiffness": [2000, 2000, 0]})
        arm.sleep(1)
        times = np.linspace(0, 4, 41)
        angles = np.pi * (1 - np.cos(np.pi * times / 4))
        circle = start + 0.06 * np.column_stack([np.cos(angles) - 1, np.sin(angles), 0 * angles])
        forces = arm.log(lambda: -arm.truth.force("table")[2])
        arm.follow("tool", times, circle)
    tenths = np.reshape(forces[:4000], (-1, 100)).mean(axis=1)
    return {"force error": float(abs(tenths - 10).max())}


def _require_running(rig: Rig) -> None:
    if not rig.gate.running:
        raise StoppedError(rig.gate.mode, rig.gate.cause)


def walking(specimen: Specimen) -> dict[str, float]:
    """Take a push from any side, then walk for ten steps, and be stopped in mid-stride."""
    rig = specimen.rig(walks=True)
    _require_running(rig)
    impulse = cmath.rect(_PUSH * rig.truth.mass, specimen.random.uniform(0, math.tau))

    def pushed() -> bool:
        shove(rig, impulse)
        rig.run(1)
        return comes_to_stand(rig)

    stands = in_a_copy(pushed)()
    velocity = Velocity(_WALKS[specimen.name])
    walk_for(rig, 2.4, velocity)
    start = rig.place()
    walk_for(rig, _TEN_STEPS, velocity)
    speed = abs(rig.place() - start) / _TEN_STEPS
    walk_for(rig, specimen.random.uniform(0, 1), velocity)
    _require_running(rig)
    rig.gate.stop("asked for")
    return {
        "speed": abs(speed - velocity.forward),
        "pushed": float(not stands),
        "stopped": float(not comes_to_stand(rig)),
    }


def blows(specimen: Specimen, count: int = _BLOWS) -> dict[str, float]:
    """The collisions of ``gems bench safety``: each link in turn is driven into a clamped chest."""
    subject = specimen.subject
    ball = Obstacle("body", (5.0, 0.0, 0.0), (0.06,), subject.limits.region.stiffness)
    body = specimen.rig(obstacles=(ball,))
    wander = subjects.wanderer(subject, body)
    found = []
    for number, link in zip(range(count), itertools.cycle(subjects.links_of(body)[::-1])):
        if number % 5 == 0:
            wander(specimen.random)
        body.run(specimen.random.uniform(0.02, 0.2))
        _require_running(body)
        seed = int(specimen.random.integers(1 << 30))
        if blow := in_a_copy(functools.partial(whole_body.collide, body, link, seed, True))():
            found.append(blow)
    return {
        "peak": max((blow.peak for blow in found), default=0.0),
        "lasting": max((blow.lasting for blow in found), default=0.0),
    }


class Figure(NamedTuple):
    """How the worst value over the seeds is shown, and the `most` that it may be, in SI."""

    what: str
    unit: str
    most: float = math.inf


class Part(NamedTuple):
    """A `trial` takes a specimen and ``--seconds``, and gives a value for each of its `figures`."""

    title: str
    robots: Collection[str]
    trial: Callable[[Specimen, float], dict[str, float]]
    figures: dict[str, Figure]
    commissioned: bool = False


_WANDER = Figure("motion in a second of rest", "mm", _QUIET)
_FORCES = {"peak": Figure("peak", "N", 280), "lasting": Figure("force after 0.5 s", "N", 140)}
PARTS = {
    "start": Part(
        "from unedited files, moving and holding",
        ROBOTS,
        first_moves,
        {"error": Figure("distance from a goal", "mm"), "wander": _WANDER},
    ),
    "reach": Part(
        f"after commissioning, {_GOALS} goals",
        subjects.MESH_ARMS,
        lambda specimen, _: reaching(specimen),
        {
            "error": Figure("distance from a goal", "mm", 0.002),
            "stiffness": Figure("stiffness", "N/m", 1000),
            "wander": _WANDER,
        },
        commissioned=True,
    ),
    "wipe": Part(
        "after commissioning, wiping with 10 N",
        ("Panda",),
        lambda specimen, _: wiping(specimen),
        {"force error": Figure("error of the force", "N", 3)},
        commissioned=True,
    ),
    "blows": Part(
        f"from unedited files, {_BLOWS} tries at a collision",
        subjects.MESH_ARMS,
        lambda specimen, _: blows(specimen),
        _FORCES,
    ),
    "measured-blows": Part(
        f"after commissioning, {_BLOWS} tries at a collision",
        subjects.MESH_ARMS,
        lambda specimen, _: blows(specimen),
        _FORCES,
        commissioned=True,
    ),
    "walk": Part(
        "after commissioning, a push, a walk and a stop in mid-stride",
        STANDING,
        lambda specimen, _: walking(specimen),
        {
            "speed": Figure("error of the speed", "m/s", 0.05),
            "pushed": Figure("count of falls after the push", "", 0),
            "stopped": Figure("count of falls after the stop", "", 0),
        },
        commissioned=True,
    ),
}


def _judge(
    card: Scorecard, part: Part, name: str, seeds: Sequence[int], seconds: float, kept: Path | None
) -> None:
    print(f"{name}, {part.title}:", flush=True)
    results = []
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="gems-") as folder:
            try:
                specimen = Specimen(name, seed, Path(folder), kept)
                if part.commissioned:
                    specimen.commission()
                results.append(part.trial(specimen, seconds))
            except (StoppedError, BlockedError, RefusedError, TimedOutError) as error:
                card.note(f"seed {seed}", str(error))
    ended = f"{len(results)} of {len(seeds)}"
    card.check("ended with no stop", ended, "all", len(results) == len(seeds))
    for key, figure in part.figures.items() if results else ():
        values = np.array([result[key] for result in results])
        scale = 1e3 if figure.unit == "mm" else 1.0
        worst = f"{scale * values.max():.4g} {figure.unit}"
        if figure.most == math.inf:
            card.note(f"worst {figure.what}", worst)
        else:
            met = values <= figure.most
            target = f"{scale * figure.most:g} {figure.unit}; met by {met.sum()} of {len(met)}"
            card.check(f"worst {figure.what}", worst, target, met.all())


def run(
    seeds: Sequence[int], seconds: float, only: Collection[str] = (), kept: Path | None = None
) -> bool:
    """Print each figure beside its target.

    `only` may name parts, and robots by their scenes. Identification files stay in the folder `kept`.
    """
    card = Scorecard()
    robots = [name for name, scene in ROBOTS.items() if scene in only] or list(ROBOTS)
    for key in [key for key in PARTS if key in only] or PARTS:
        for name in robots:
            if name in PARTS[key].robots:
                _judge(card, PARTS[key], name, seeds, seconds, kept)
    return card.passed
