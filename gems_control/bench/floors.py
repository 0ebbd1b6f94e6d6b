"""Something unseen on the floor, in a walk's way."""

from gems_control.bench.walking import Velocity, failure_of, walk_for
from gems_control.safety import Limits
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Obstacle
from gems_description.feet import standing_height

_SLAB_LENGTH = 0.6  # m
_CLEAR = 0.3  # m past it, by which both feet have crossed
_LEEWAY = 3.0  # s for starting, and for a pause at a stub


def block(limits: Limits, edge: float, height: float) -> Obstacle:
    """A slab on the floor, that begins `edge` metres ahead."""
    centre = (edge + _SLAB_LENGTH / 2, 0.0, height / 2 - standing_height(limits.robot.model))
    return Obstacle("slab", centre, (_SLAB_LENGTH, 2.0, height), friction=0.8)


def cross(rig: Rig, edge: float, velocity: Velocity) -> None:
    """Walk until the `block` is behind, or stop the gate if that takes too long."""
    past = edge + _SLAB_LENGTH + _CLEAR
    end = rig.simulation.time + past / velocity.forward + _LEEWAY
    while rig.soles()[:, 0].min() < past and not failure_of(rig):
        walk_for(rig, 0.2, velocity)
        if rig.simulation.time > end:
            rig.gate.stop("it gets no further")
