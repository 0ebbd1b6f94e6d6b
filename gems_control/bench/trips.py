"""Single trials of a walking robot, and what became of it in each."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.bench.walking import (
    Velocity,
    comes_to_stand,
    failure_of,
    odometry_error,
    shove,
    walk_for,
)
from gems_control.simulation.rig import Rig

FAST = Velocity(forward=0.8)
USUAL = Velocity(forward=0.5)
RUN_UP = 2.4  # s in which the robot comes up to speed
STRIDE = 0.96  # s for two steps, after which the sway repeats
_RECOVERY = 2.0  # s for which a pushed robot must walk on


class Trip(NamedTuple):
    """A walk at one command.

    Attributes:
        share: Of the command that was achieved, after the run-up.
        drift: Of the odometry, height included, over the distance walked.
        failure: Why the gate stopped, or empty.
    """

    share: float
    drift: float
    failure: str


class Halt(NamedTuple):
    """Whether the robot `stands`, after how many `steps`, and how far [m] from where it was."""

    stands: bool
    steps: int
    distance: float


def travel(robot: Rig, velocity: Velocity, seconds: float) -> Trip:
    """Run up, then walk for `seconds`. The command is along one axis, or a turn on the spot."""
    start = robot.place()
    walk_for(robot, RUN_UP, velocity)
    way = 0j
    turned = 0.0
    strides = math.ceil(seconds / STRIDE)
    for _ in range(strides):
        place = robot.place()
        heading = robot.heading()
        walk_for(robot, STRIDE, velocity)
        way += robot.place() - place
        turned += math.remainder(robot.heading() - heading, math.tau)
    wanted = complex(velocity.forward, velocity.left)
    rate = (way / wanted).real if wanted else turned / velocity.turn_rate
    distance = abs(robot.place() - start)
    drift = odometry_error(robot) / distance if wanted and distance else 0.0
    return Trip(rate / (strides * STRIDE), drift, failure_of(robot))


def halt(robot: Rig, killed: bool) -> Halt:
    """Stop the gate, or take vmc away, and let the hold finish."""
    if killed:
        robot.law = None
    else:
        robot.gate.stop("asked for")
    return _finish(robot)


def recover(robot: Rig, impulse: complex) -> Halt:
    """Push a standing robot by so many N s, and let it catch itself."""
    shove(robot, impulse)
    return _finish(robot)


def _finish(robot: Rig) -> Halt:
    start = robot.place()
    footfalls = robot.footfalls
    stands = comes_to_stand(robot)
    return Halt(stands, robot.footfalls - footfalls, abs(robot.place() - start))


def walks_on(robot: Rig, impulse: complex) -> str:
    """What became of a robot that was pushed at its `USUAL` speed; empty if it walks on."""
    shove(robot, impulse)
    walk_for(robot, _RECOVERY, USUAL)
    return fate_of(robot)


def fate_of(robot: Rig) -> str:
    if not failure_of(robot):
        return ""
    return "stands" if comes_to_stand(robot) else "falls"


def wander(robot: Rig, seconds: float, seed: int) -> str:
    """Follow random commands, some beyond the limits and some silent. Returns why the gate stopped."""
    random = np.random.default_rng(seed)
    end = robot.simulation.time + seconds
    while (left := end - robot.simulation.time) > 0.01 and robot.gate.running:
        duration = min(random.uniform(0.3, 4.0), left)
        numbers = random.uniform((-0.5, -0.2, -0.7), (1.0, 0.2, 0.7)) * (random.random(3) < 0.7)
        if random.random() < 0.1:
            robot.run(duration)
        else:
            walk_for(robot, duration, Velocity(*numbers.tolist()))
    return failure_of(robot)
