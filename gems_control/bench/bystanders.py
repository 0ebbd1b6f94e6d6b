"""People near a robot on its feet: one leans on it, walks up to it, or is in the way of its catch."""

import cmath
import contextlib
import dataclasses
import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gems_control.bench.subjects import plant_of
from gems_control.bench.walking import Velocity, cruise, fallen, shove
from gems_control.safety.regions import REGIONS
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Obstacle, Person
from gems_description.errors import GemsError

SHINS = Obstacle("shins", (9.0, 9.0, 0.0), (0.1, 0.3, 0.5), REGIONS["lower_leg"].stiffness)
"""Clamped, and out of the way until `catch` places them."""

_RISE = 2.0  # s of a lean
_BODY = 0.3  # m from a person's position to the skin
_START = 11.5  # m from the robot, which is further than it is slowed for
_LONGEST_ENCOUNTER = 25.0  # s


def lean(rig: Rig, force: float) -> bool:
    """Whether no foot moves, for a force [N] along x on the torso that rises and then ends at once."""
    period = rig.simulation.period
    for time in np.arange(0, 2 * _RISE, period):
        if time < _RISE:
            rig.simulation.push("torso", [force * time / _RISE, 0, 0, 0, 0, 0], period)
        rig.step()
        if rig.gate.stepping or rig.gate.handing_over or rig.gate.lowering:
            return False
    return rig.slip() < 0.01


class Encounter(NamedTuple):
    """The least `gap` [m] from the root to a person's skin while the robot stepped, and any `stop`."""

    gap: float
    stop: str


def encounter(rig: Rig, velocity: Velocity, random: Generator) -> Encounter:
    """A walking robot meets somebody who stands in its way, or heads for it at up to 1.6 m/s."""
    simulation = rig.simulation
    speed = (0.0, 1.6, 1.6, random.uniform(0.8, 1.6))[random.integers(4)]
    bearing = random.uniform(0, math.tau) if speed else rig.heading()
    place = rig.place() + cmath.rect(_START, bearing)
    cruise(rig, velocity)
    gap = math.inf
    end = simulation.time + _LONGEST_ENCOUNTER
    while rig.gate.stepping and simulation.time < end and not fallen(rig):
        way = rig.place() - place
        place += 0.01 * speed * way / abs(way)
        person = Person("person", (place.real, place.imag, 0.0))
        simulation.scene = dataclasses.replace(simulation.scene, people=(person,))
        rig.run(0.01)
        gap = min(gap, abs(way) - _BODY)
    return Encounter(gap, "" if rig.gate.running else rig.gate.cause)


class Catch(NamedTuple):
    """The force on a bystander [N]: at its `peak`, and from 0.5 s after the first touch."""

    peak: float
    lasting: float
    fell: bool


def catch(rig: Rig, random: Generator) -> Catch:
    """Shove a standing robot, whose scene has the `SHINS`, about toward where they are put."""
    bearing = random.uniform(0, math.tau)
    impulse = complex(70 * math.cos(bearing), 42 * math.sin(bearing))  # N s, enough for a step
    place = rig.place() + cmath.rect(
        random.uniform(0.45, 0.65), bearing + random.uniform(-0.6, 0.6)
    )
    plant = plant_of(rig)
    plant.move_obstacle(0, np.array([place.real, place.imag, SHINS.size[2] / 2]))
    shove(rig, impulse)
    felt: list[float] = []

    def over() -> bool:  # A fall on elastic legs may be too much for MuJoCo.
        felt.append(plant.contact_force)
        return fallen(rig)

    fell = True
    with contextlib.suppress(GemsError):
        rig.run(3.0, over)
        fell = fallen(rig)
    forces = np.array(felt)
    later = forces[int((forces > 0).argmax()) + round(0.5 / rig.simulation.period) :]
    return Catch(float(forces.max()), float(later.max(initial=0.0)), fell)
