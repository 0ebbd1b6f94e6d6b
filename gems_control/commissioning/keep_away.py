"""How far people must keep from a robot that may step."""

from gems_control.legs.build import build_of
from gems_control.safety.limits import Limits
from gems_control.safety.profile import Stature, tolerated_speed
from gems_control.safety.separation import Separation
from gems_description.errors import InputError
from gems_description.feet import standing_height

CATCH = 1.1
"""Heights of the root that a robot may go to catch a shove, as `gems bench walk` checks."""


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
    separation = Separation.of(limits, Stature.of(limits.loaded_robot()))
    speed = tolerated_speed(separation.fastest)
    seconds = separation.timeout, separation.stopping_time(speed)
    terms = {
        f"a person's way at {separation.approach:g} m/s, while a report is {seconds[0]:g} s old and "
        f"the robot takes {seconds[1]:.1f} s to stand": separation.approach * sum(seconds),
        f"the robot's own way, at up to {speed:.2f} m/s": separation.robots_way(speed),
        "its reach": separation.robot_reach,
        "a person's reach": separation.person_reach,
        "the uncertainty of the positions": separation.uncertainty,
        "a person's way while the controller takes its own last steps": separation.lead,
    }
    return [
        "",
        f"On the floor it may step, at up to {separation.fastest:g} m/s. No contact force is limited while it does.",
        "It walks only while safety/people or safety/area_clear says that the area is clear.",
        f"A walk needs {separation.to_start:.1f} m to the nearest person. Full speed needs "
        f"{separation.to_walk(separation.fastest):.1f} m, which a tracker must cover:",
        *(f"  {metres:5.2f} m  {what}" for what, metres in terms.items()),
        f"A push can make it step at any time. Its catch may take {CATCH * separation.robot_reach:.1f} m, "
        f"and a fall {_height(limits):.1f} m more.",
        "The times are those of the hold in simulation. Measure them on a real robot.",
    ]
