"""How far people must keep from a robot that may step."""

from gems_control.legs.build import build_of
from gems_control.safety.limits import Limits
from gems_control.safety.profile import tolerated_speed
from gems_description.errors import InputError
from gems_description.feet import standing_height

_MEASURED_SPEED = 0.8  # m/s
_MEASURED_DISTANCE = 1.0  # m; `gems bench walk` checks it against every stop and shove


def stopping_distance(speed: float) -> float:
    """How far GEMs goes [m] after a stop at `speed` [m/s], or after a shove, which no limit slows."""
    return _MEASURED_DISTANCE * max(speed / _MEASURED_SPEED, 1.0) ** 2


def _height(limits: Limits) -> float:
    """From the floor to the top of the robot in its ready pose [m]."""
    robot = limits.robot
    top = 0.0
    for solid in limits.geometry.solids:
        *ends, radius = solid.capsule
        for end in ends:
            top = max(top, robot.frame_position(robot.ready_pose, solid.link, end)[2] + radius)
    return float(standing_height(robot.model) + top)


def keep_away_lines(limits: Limits) -> list[str]:
    """What `gems check` says about stepping. Nothing, for a robot that is no biped."""
    try:
        build_of(limits.robot.model)
    except InputError:
        return []
    if not limits["stepping.permitted"]:
        return ["", "Stepping is not permitted: a push that the ankles cannot take is a fall."]
    speed = limits["stepping.speed"]
    stopping = stopping_distance(tolerated_speed(speed))
    height = _height(limits)
    return [
        "",
        f"On the floor it may step, at up to {speed:g} m/s. No contact force is limited while it does.",
        f"Keep people {stopping + height:.1f} m from its path: {stopping:.1f} m to come to a stand, "
        f"and {height:.1f} m in case it falls.",
        f"The first is for {tolerated_speed(speed):.2f} m/s, at which the gate stops a walk, and is "
        "scaled from simulations of GEMs.",
        "Measure it for a real robot, or for another one.",
    ]
