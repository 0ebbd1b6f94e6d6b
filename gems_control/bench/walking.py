"""GEMs walking in one process, with estimated state, noise, delay and mass error."""

import contextlib
import math
from typing import Any, NamedTuple

from gems_control.bench.standing import standing_rig, upright
from gems_control.runtime.steering import send_velocity
from gems_control.safety import Limits
from gems_control.simulation.rig import Rig
from gems_description.errors import GemsError, InputError

_COMMAND_PERIOD = 0.05  # s
_PUSH_TIME = 0.1  # s


class Velocity(NamedTuple):
    """In m/s along the robot's own axes, and rad/s."""

    forward: float = 0.0
    left: float = 0.0
    turn_rate: float = 0.0


def walking_rig(limits: Limits, seed: int = 0, mechanism: str = "walk", **flaws: Any) -> Rig:
    """It has stood for a moment on a shipped mechanism, and counts its footfalls."""
    rig = standing_rig(limits, seed, mechanism=mechanism, **flaws)
    rig.on_step = rig.count_footfalls
    return rig


def cruise(rig: Rig, velocity: Velocity) -> None:
    """From now on, command this velocity again and again, whatever else goes on."""

    def command() -> None:
        if rig.simulation.time % _COMMAND_PERIOD < rig.simulation.period:
            with contextlib.suppress(InputError):  # Another mechanism may have no gait.
                send_velocity(rig.tuning.cycle, *velocity)

    rig.before_step = command


def walk_for(rig: Rig, seconds: float, velocity: Velocity) -> bool:
    """Command a velocity again and again. Says whether the gate ran throughout."""
    while seconds > 1e-6 and rig.gate.running:
        send_velocity(rig.tuning.cycle, *velocity)
        duration = max(min(seconds, _COMMAND_PERIOD), rig.simulation.period)
        seconds -= rig.run(duration, lambda: not rig.gate.running)
    return rig.gate.running


def failure_of(rig: Rig) -> str:
    """Why the robot is not walking or standing under vmc, or empty."""
    if not rig.gate.running:
        return rig.gate.state
    return "fell unnoticed" if fallen(rig) else ""


def shove(rig: Rig, impulse: complex) -> None:
    """Push the root by so many N s along x + i y of the world."""
    force = impulse / _PUSH_TIME
    root = rig.truth.model.root
    rig.simulation.push(root, [force.real, force.imag, 0, 0, 0, 0], _PUSH_TIME)


def fallen(rig: Rig) -> bool:
    return bool(rig.centre()[2] - rig.soles()[:, 2].min() < 0.6 * rig.start[2])


def comes_to_stand(rig: Rig, within: float = 6.0) -> bool:
    """Run until the gate sees no more stepping, and say whether it then stands."""
    gate = rig.gate
    try:
        rig.run(0.3)
        rig.run(within, lambda: gate.lowering or not gate.stepping)
        rig.run(0.2)
    except GemsError:  # A fall on elastic legs may be too much for MuJoCo.
        return False
    return upright(rig) and not gate.stepping and not gate.handing_over


def odometry_error(rig: Rig) -> float:
    """Between the gate's estimate of the root's position and the true one [m]."""
    assert rig.gate.estimator
    return math.dist(rig.gate.estimator.q[:3], rig.simulation.plant.base()[0][:3])
