"""The ``floor`` frame, in which the shipped RViz configuration shows any robot on either mount."""

from gems_description.model import Model

FLOOR_FRAME = "floor"


def floor_placement(model: Model, *, standing: bool) -> tuple[str, float]:
    """The floor frame's parent, and its height [m] in that frame.

    It is a child, so that it can be added to any tree of transforms.
    """
    return ("odom", 0.0) if standing else (model.root, -model.gantry_height)
