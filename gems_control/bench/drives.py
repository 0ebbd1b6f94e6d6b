"""`gems bench drives`: the first day on drives that are as bad as hardware, by ground truth.

Each seed is another robot of the same make. To add a part or a robot, list it in `PARTS` or `ROBOTS`.
"""

import contextlib
import dataclasses
import functools
import itertools
import math
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gems_control.bench import subjects, whole_body
from gems_control.bench.single_faults import in_a_copy
from gems_control.reporting.scorecard import Scorecard
from gems_control.scripting import BlockedError, RefusedError, StoppedError, TimedOutError
from gems_control.scripting.simulated import SimulatedSession, simulate
from gems_control.simulation.flaws import flawed
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Obstacle, load_scene, varied
from gems_control.starter.files import ROBOT
from gems_description.identification import DRIVE_KEYS, identification_text
from gems_description.model import Array

ROBOTS = {"Panda": "franka", "UR5": "ur", "GEMs hanging": "gems"}
"""Each with its shipped scene."""

_GOALS = 20
_BLOWS = 20
_SETTLING = 3.0  # s that a tool gets, after its goal has arrived
_QUIET = 0.001  # m that a tool at rest may wander in a second
_PRESS = (
    "  press: {type: ForceRegulator, coordinate: tool, point: tool, direction: [0, 0, -1],"
    " force: 10 N, damping: 20, gain: 30, enabled: false}\n"
)
_TABLE = "obstacles: {table: {position: [0.5, 0, 0.18], box: [0.4, 0.6, 0.04], friction: 0.3}}"


class Specimen:
    """One robot of a make, with its unedited generated or shipped files in `folder`."""

    def __init__(self, name: str, seed: int, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.scene = varied(load_scene(ROBOTS[name]), seed)
        self.random = np.random.default_rng([seed, 1])
        self.options: dict[str, Any] = {"mechanism": "reach"}
        if name in subjects.MESH_ARMS:
            self._generate(folder / "guessed")
        else:
            self.subject = subjects.gems(standing=False)

    def _generate(self, folder: Path, identification: Path | str = "") -> None:
        folder.mkdir()
        self.subject = subjects.mesh_arm(self.name, folder, identification, unmeasured=True)
        self.options = {"robot": folder / self.name / ROBOT, "identification": identification}

    def identify(self) -> None:
        """Write an arm's files anew, with the true rotors, friction and stiffness, but not masses."""
        true = flawed(self.subject.limits.robot.model, self.scene, np.random.default_rng(0))
        file = self.folder / "identification.yaml"
        file.write_text(identification_text(true, (), keys=(*DRIVE_KEYS, "stiffness")))
        self._generate(self.folder / "identified", file)

    def start(self) -> SimulatedSession:
        return simulate(scene=self.scene, **self.options)

    def goal_near(self, home: Array) -> Array:
        """Within 15 cm along each axis. A hand's lies before the body, on its own side."""
        if len(self.subject.hands) == 1:
            return home + self.random.uniform(-0.15, 0.15, 3)
        side = (1, math.copysign(1, home[1]), 1)
        return self.random.uniform((0.25, 0.2, 0.05), (0.4, 0.4, 0.4)) * side


def _wander(robot: SimulatedSession, tool: str) -> float:
    """How far [m] a tool moves in the next second."""
    places = [robot.truth.position(tool) for _ in robot.ticks(1.0)]
    return float(np.linalg.norm(np.ptp(places, axis=0)))


def _go(robot: SimulatedSession, tool: str, goal: Array) -> float:
    """The true error [m] once it has had time to settle."""
    with contextlib.suppress(BlockedError):  # The error says more.
        robot.move_to(tool, goal)
    robot.sleep(_SETTLING)
    return math.dist(robot.truth.position(tool), goal)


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
    """Go to random goals with the drives known."""
    specimen.identify()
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


def blows(specimen: Specimen, count: int = _BLOWS) -> dict[str, float]:
    """The collisions of ``gems bench safety``: each link in turn is driven into a clamped chest."""
    subject = specimen.subject
    ball = Obstacle("body", (5.0, 0.0, 0.0), (0.06,), subject.limits.region.stiffness)
    scene = dataclasses.replace(specimen.scene, obstacles=(ball,))
    body = Rig.from_limits(subject.limits, subject.mechanism, scene, subject.standing)
    body.run(0.5)
    wander = subjects.wanderer(subject, body)
    found = []
    for number, link in zip(range(count), itertools.cycle(subjects.links_of(body)[::-1])):
        if number % 5 == 0:
            wander(specimen.random)
        body.run(specimen.random.uniform(0.02, 0.2))
        if not body.gate.running:
            raise StoppedError(body.gate.mode, body.gate.cause)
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


_WANDER = Figure("motion in a second of rest", "mm", _QUIET)
PARTS = {
    "start": Part(
        "from unedited files, moving and holding",
        ROBOTS,
        first_moves,
        {"error": Figure("distance from a goal", "mm"), "wander": _WANDER},
    ),
    "reach": Part(
        f"with the true drives declared, {_GOALS} goals",
        subjects.MESH_ARMS,
        lambda specimen, _: reaching(specimen),
        {
            "error": Figure("distance from a goal", "mm", 0.002),
            "stiffness": Figure("stiffness", "N/m", 1000),
            "wander": _WANDER,
        },
    ),
    "wipe": Part(
        "from unedited files, wiping with 10 N",
        ("Panda",),
        lambda specimen, _: wiping(specimen),
        {"force error": Figure("error of the force", "N", 3)},
    ),
    "blows": Part(
        f"from unedited files, {_BLOWS} tries at a collision",
        subjects.MESH_ARMS,
        lambda specimen, _: blows(specimen),
        {"peak": Figure("peak", "N", 280), "lasting": Figure("force after 0.5 s", "N", 140)},
    ),
}


def _judge(card: Scorecard, part: Part, name: str, seeds: Sequence[int], seconds: float) -> None:
    print(f"{name}, {part.title}:", flush=True)
    results = []
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="gems-") as folder:
            try:
                results.append(part.trial(Specimen(name, seed, Path(folder)), seconds))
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


def run(seeds: Sequence[int], seconds: float, only: Collection[str] = ()) -> bool:
    """Print each figure beside its target. `only` may name parts, and robots by their scenes."""
    card = Scorecard()
    robots = [name for name, scene in ROBOTS.items() if scene in only] or list(ROBOTS)
    for key in [key for key in PARTS if key in only] or PARTS:
        for name in robots:
            if name in PARTS[key].robots:
                _judge(card, PARTS[key], name, seeds, seconds)
    return card.passed
