"""A gait as figures: its footholds and its capture point."""

import math

from gems_control.legs.gait import SWINGING
from gems_control.legs.walker import Walker
from gems_control.reporting.figures import AMBER, BLUE, Figure, solid

_THICKNESS = 0.004  # m of a foothold
_POINT_RADIUS = 0.025  # m


def gait_figures(walker: Walker, world: str) -> list[Figure]:
    """Each foot's place, or where it will land, in the frame `world`. Call it between two steps."""
    state = walker.gait.state
    ground = float(walker.goals.root["ground"])
    x, y, _ = walker.motion.body["capture_point"].tolist()
    figures = [solid("capture point", (x, y, ground), (_POINT_RADIUS,), AMBER)]
    for index, foot in enumerate(walker.motion.feet):
        place = foot["position"].tolist()
        heading = foot["heading"]
        if state["phase"] == SWINGING and index != state["stance"]:
            place = [state["foothold"].real, state["foothold"].imag, ground]
            heading = state["landing_heading"]
        size = (2 * foot["half_length"], 2 * foot["half_width"], _THICKNESS)
        turned = (0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))
        figures.append(solid("footholds", place, size, BLUE)._replace(orientation=turned))
    return [figure._replace(frame=world) for figure in figures]
