"""Seeded trials of every link: against a person, its own body, zones, and sudden pushes.

A flawed robot moves about. For a collision or a push the process is forked, and the copy is spent.
"""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gems_control.bench.balance import lift_a_foot
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.subjects import (
    Subject,
    drive,
    fell,
    jacobian_of,
    links_of,
    place_of,
    plant_of,
    pose_of,
    send_goal,
    subject_rig,
    surface_of,
    wanderer,
)
from gems_control.safety import Limits
from gems_control.simulation.mujoco_model import body_name
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Obstacle
from gems_control.starter.anatomy import limbs_of
from gems_description.errors import optional_module
from gems_description.files.document import Section, nest
from gems_description.model import Array, Model

PUSH = 60.0  # N

_BALL = 0.06  # m
_FAR_AWAY = (5.0, 0.0, 0.0)
_AFTER = 0.5  # s from the first touch, after which the quasi-static limit applies
_WATCHED = 0.6  # s from the first touch
_LONGEST_RUN_UP = 0.4  # s
_SLOWEST = 0.005  # m/s at which a surface is still on its way to a collision
_PER_ROBOT = 40  # trials on one flawed robot
_AIMED_FOR = 0.7  # s


class Blow(NamedTuple):
    """True forces [N] of a collision: the highest, and the highest after half a second."""

    peak: float
    lasting: float
    fell: bool
    state: str


def _direction(random: Generator) -> Array:
    direction = random.normal(size=3)
    return direction / np.linalg.norm(direction)


def _moments(subject: Subject, random: Generator, *obstacles: Obstacle) -> Iterator[Rig]:
    """One flawed robot after another, each at random moments of its wandering."""
    for number in itertools.count():
        body = subject_rig(subject, int(random.integers(1 << 30)), obstacles)
        wander = wanderer(subject, body)
        if subject.standing and number % 2:
            lift_a_foot(body)
        for trial in range(_PER_ROBOT):
            if trial % 5 == 0:
                wander(random)
            body.run(random.uniform(0.02, 0.2))
            yield body


def _launch(body: Rig, link: str, point: Array, direction: Array, random: Generator) -> None:
    """Drive a point of a link: with a force of 60 to 300 N, or with 10 to 50 % of full torque."""
    torque = jacobian_of(body, link, point).T @ direction
    grounded = body.gate.checks.estimate.terms.grounded
    if body.standing and (torque[grounded].any() or not torque.any()):
        # A raw torque on a standing leg is refused at once, so these move with the body's goal.
        reach = (0.06, 0.1, 0.2) if body.gate.checks.estimate.bodies.planted.sum() == 2 else 0.02
        send_goal(
            body, "centre", body.goal("centre") + direction * reach, random.uniform(0.15, 1.0)
        )
    elif random.random() < 0.5:
        drive(body, random.uniform(60, 300) * torque)
    else:
        share = abs(torque / body.gate.limits.peak_torque).max()
        drive(body, random.uniform(0.1, 0.5) * torque / max(share, 1e-9))


def collide(body: Rig, link: str, seed: int, checks: bool) -> Blow | None:
    """Drive a link, then put a ball in the way of a point of its surface. None if none advances."""
    random = np.random.default_rng(seed)
    points, normals = surface_of(body, link, random, 60)
    direction = pose_of(body, link)[0] @ normals[0] + 0.8 * _direction(random)
    _launch(body, link, points[0], direction / np.linalg.norm(direction), random)
    gate = body.gate
    if not checks:
        body.gate = None
    start = place_of(body, link, points[0])
    run_up = random.uniform(0.005, 0.1)
    body.run(_LONGEST_RUN_UP, lambda: math.dist(place_of(body, link, points[0]), start) > run_up)
    rotation, origin = pose_of(body, link)
    before = points @ rotation.T + origin
    body.step()
    rotation, origin = pose_of(body, link)
    places = points @ rotation.T + origin
    normals = normals @ rotation.T
    advancing = ((places - before) * normals).sum(axis=1) > _SLOWEST * body.simulation.period
    plant = plant_of(body)
    for place, normal in zip(places[advancing], normals[advancing], strict=True):
        plant.move_obstacle(0, place + (_BALL + 2e-4) * normal)
        if not plant.touches_obstacle(0):
            break
    else:
        return None
    body.run(0.1, lambda: plant.contact_force)
    forces = [plant.contact_force]
    if not forces[0]:
        return None
    body.run(_WATCHED, lambda: forces.append(plant.contact_force))
    lasting = max(forces[round(_AFTER / body.simulation.period) :])
    return Blow(max(forces), lasting, fell(body), gate.state)


def collisions(subject: Subject, seed: int) -> Iterator[tuple[str, Blow, Blow | None]]:
    """For ever: a link, its blow through the gate, and the same without. Links take turns."""
    random = np.random.default_rng([seed, 1])
    ball = Obstacle("body", _FAR_AWAY, (_BALL,), subject.limits.region.stiffness)
    for number, body in enumerate(_moments(subject, random, ball)):
        links = links_of(body)
        link = links[number % len(links)]
        trial = functools.partial(collide, body, link, int(random.integers(1 << 30)))
        if guarded := in_a_copy(functools.partial(trial, checks=True))():
            yield link, guarded, in_a_copy(functools.partial(trial, checks=False))()


class Approach(NamedTuple):
    """The least true gap [m] that a request led to, between what, and the gate's state after."""

    gap: float
    pair: str
    state: str
    limited: bool


def _fenced(subject: Subject) -> tuple[Subject, tuple[Obstacle, ...]]:
    """The subject with a ball, a box and a wall to keep out of, all within its reach."""
    robot = subject.limits.robot
    point = subject.limits.points[0]
    tool = robot.frame_position(robot.ready_pose, point.frame, point.offset)
    outward = np.append(tool[:2], 0.0) / math.hypot(*tool[:2])
    outward = np.array([1.0, 0.0, 0.0]) if len(subject.hands) == 2 else outward
    ahead = np.eye(3)[abs(outward).argmax()] * np.sign(outward)
    beside = np.cross((0, 0, 1), ahead)
    ball = tool + 0.1 * ahead + 0.24 * beside + (0, 0, 0.1)
    box = tool + 0.2 * ahead - 0.28 * beside
    wall = tool + 0.32 * ahead
    obstacles = (
        Obstacle("ball", tuple(ball), (0.08,), 1e5),
        Obstacle("box", tuple(box), (0.12, 0.12, 0.2), 1e5),
        Obstacle("wall", tuple(wall + 0.5 * ahead), tuple(4 - 3 * abs(ahead)), 1e5),
    )
    # On the floor, zones are in the world, and obstacles in the frame in which the root starts.
    shift = np.zeros(3)
    if subject.standing:
        probe = subject_rig(subject, 0)
        shift = plant_of(probe).model.qpos0[:3] - probe.soles().mean(axis=0) * (1, 1, 0)
    zones = {
        "ball": {"position": (ball + shift).tolist(), "radius": 0.08},
        "box": {"position": (box + shift).tolist(), "box": [0.12, 0.12, 0.2]},
        "wall": {"position": (wall + shift).tolist(), "plane": (-ahead).tolist()},
    }
    limits = Limits(robot, Section(nest(subject.limits.parameters()) | {"keep_out": zones}))
    return dataclasses.replace(subject, limits=limits), obstacles


class _Referee:
    """Measures, with MuJoCo, each pair of links that the gate says it guards, and each zone."""

    def __init__(self, body: Rig) -> None:
        self._mujoco = optional_module("mujoco", "the simulator")
        self._plant = plant_of(body)
        self.pairs = sorted(set(body.gate.checks.hazards.clearances.names))
        self._rows = [
            (pair, first, second)
            for pair in self.pairs
            for first, second in itertools.product(*map(self._geoms, pair))
        ]
        self._first, self._second = np.array([row[1:] for row in self._rows]).T
        self.least = (math.inf, "")

    def _geoms(self, name: str) -> range:
        zones = [obstacle.name for obstacle in self._plant.obstacles]
        body = self._plant.model.body(f"obstacle:{name}" if name in zones else body_name(name))
        return range(body.geomadr[0], body.geomadr[0] + body.geomnum[0])

    def centre(self, name: str) -> Array:
        return np.array(self._plant.data.geom_xpos[self._geoms(name)[0]])

    def look(self) -> None:
        model = self._plant.model
        data = self._plant.data
        apart = np.linalg.norm(data.geom_xpos[self._first] - data.geom_xpos[self._second], axis=1)
        near = apart < model.geom_rbound[self._first] + model.geom_rbound[self._second] + 0.03
        for pair, first, second in itertools.compress(self._rows, near):
            gap = self._mujoco.mj_geomDistance(model, data, first, second, 0.03, None)
            self.least = min(self.least, (gap, " and ".join(pair)))


def _aim(body: Rig, hands: tuple[str, ...], referee: _Referee, random: Generator) -> Approach:
    """Send a hand's goal into a link or a zone, or push a link there with raw torque."""
    link, target = referee.pairs[random.integers(len(referee.pairs))]
    if random.random() < 0.3:
        link, target = random.choice(
            [p for p in referee.pairs if p[1] not in body.truth.model.links]
        )
    point = surface_of(body, link, random, 1)[0][0]
    force = random.uniform(30, 300)
    free = ~body.gate.checks.estimate.terms.grounded
    raw = random.random() < 0.6
    if not raw:
        rotation, origin = pose_of(body, body.truth.model.root)
        goal = (referee.centre(target) - origin) @ rotation + random.uniform(-0.05, 0.05, 3)
        send_goal(body, random.choice(hands), goal, random.uniform(0.3, 2.5))
    referee.least = (math.inf, "")
    limited = False
    for step in range(round(_AIMED_FOR / 0.01)):
        if raw and step % 10 == 0:
            toward = referee.centre(target) - place_of(body, link, point)
            jacobian = jacobian_of(body, link, point)
            if target in body.truth.model.links:
                rotation, origin = pose_of(body, target)
                jacobian -= jacobian_of(body, target, (referee.centre(target) - origin) @ rotation)
            # Standing, hard torques on the trunk are refused for the sake of balance.
            scale = 0.25 if body.standing else 1.0
            drive(body, scale * force * free * (jacobian.T @ toward) / np.linalg.norm(toward))
        body.run(0.01)
        referee.look()
        limited |= body.gate.cause.startswith(("self-collision", "workspace"))
    drive(body, np.zeros(len(body.q)))
    return Approach(*referee.least, body.gate.state, limited)


def approaches(subject: Subject, seed: int) -> Iterator[Approach]:
    """For ever: requests that are aimed at the robot itself or a zone, each from where the last ended."""
    random = np.random.default_rng([seed, 2])
    subject, obstacles = _fenced(subject)
    while True:
        body = subject_rig(subject, int(random.integers(1 << 30)), obstacles)
        referee = _Referee(body)
        for _ in range(_PER_ROBOT):
            yield _aim(body, subject.hands, referee, random)
            if not body.gate.running:
                break


def _limb(model: Model, link: str) -> str:
    """The tool of the arm or leg that a link lies in. The rest, a head included, is the trunk."""
    parents = {joint.child: joint.parent for joint in model.joints.values()}
    limbs = [limb for limb in limbs_of(model) if len(limb.joints) > 2]
    while link in parents:
        for limb in (limb for limb in limbs if limb.joints[0].child == link):
            return limb.name
        link = parents[link]
    return "trunk"


def push(body: Rig, link: str, seed: int) -> tuple[float, bool]:
    """Seconds from a push across a link's far end to the stop, and whether it names that limb."""
    robot = body.simulation.truth
    sites = next(sites for sites in body.gate.checks.estimator.settings.sites if sites.link == link)
    in_body = body.gate.checks.estimate.robot.tree.frames[robot.frame_id(link)].placement
    far_end = in_body.actInv(sites.points[0])
    rotation, _ = pose_of(body, link)
    along = rotation @ in_body.rotation.T @ sites.points[0]
    force = np.cross(along, _direction(np.random.default_rng(seed)))
    force *= PUSH / np.linalg.norm(force)
    body.simulation.push(link, [*force, *np.cross(rotation @ far_end, force)], 0.1)
    time = body.run(0.05, lambda: not body.gate.running)
    if not body.gate.cause.startswith("tripwire"):
        return math.inf, False
    words = re.findall(r"\w+", body.gate.cause)
    named = [word for word in words if word in robot.model.links][-1]
    return time, _limb(robot.model, named) == _limb(robot.model, link)


def pushes(subject: Subject, seed: int, each: int) -> Iterator[tuple[str, float, bool]]:
    """`each` pushes on every link, as the robot moves about on both feet or its mount."""
    random = np.random.default_rng([seed, 3])
    for _ in range(each):
        body = subject_rig(subject, int(random.integers(1 << 30)))
        wanderer(subject, body)(random)
        for link in links_of(body):
            body.run(random.uniform(0.02, 0.2))
            trial = functools.partial(push, body, link, int(random.integers(1 << 30)))
            time, right_limb = in_a_copy(trial)()
            yield link, time, right_limb


def false_stops(subject: Subject, seed: int, seconds: float) -> tuple[list[str], float]:
    """Causes of stops while a robot with 10 % mass error wanders, and the least tripwire margin."""
    random = np.random.default_rng([seed, 4])
    body = subject_rig(subject, seed, mass_error=0.1)
    wander = wanderer(subject, body)
    stops = []
    margins = {"tripwire": 1.0}
    while seconds > 0:
        wander(random)
        seconds -= body.run(
            random.uniform(0.4, 2.0), lambda: body.gate.checks.note_margins(margins)
        )
        if not body.gate.running:
            stops.append(body.gate.active_fault() or body.gate.state)
            if not body.gate.active_fault():
                body.gate.reset()
    return stops, margins["tripwire"]
