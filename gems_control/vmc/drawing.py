"""A running mechanism as figures: springs, goals, forces and virtual obstacles."""

import numpy as np

from gems_control.figures import AMBER, BLUE, GHOST, GREEN, Figure, force_arrow, solid
from gems_control.vmc.components.base import Kind
from gems_control.vmc.components.springs import GaussianSpring
from gems_control.vmc.controller import Controller
from gems_control.vmc.coordinates.algebra import Difference, Midpoint, Rail
from gems_control.vmc.coordinates.distances import (
    BoxDistance,
    CapsuleDistance,
    PlaneDistance,
    SphereDistance,
)
from gems_control.vmc.coordinates.frames import CenterOfMass, FramePoint
from gems_control.vmc.coordinates.states import VirtualState
from gems_control.vmc.mechanism import Mechanism, Part, kind_of
from gems_description.model import Array

_LINE = (0.005, 0.0, 0.0)


def is_point(part: Part) -> bool:
    """Whether a coordinate is a place, rather than a difference, a length or an angle."""
    axes = part.signal.axes
    return part.type in (FramePoint, CenterOfMass, Midpoint, Rail, VirtualState) and (
        axes.size,
        axes.unit,
    ) == (3, "m")


def in_world(part: Part, mechanism: Mechanism) -> bool:
    """Whether a coordinate is seen from the world, and that is not the same as from the root."""
    own = (
        part.type is CenterOfMass
        or str(mechanism.structure.get(f"coordinates.{part.name}.reference")).lower() == "world"
    )
    return mechanism.robot.floating and (
        own or any(in_world(source, mechanism) for source in part.sources)
    )


def draw(controller: Controller) -> list[Figure]:
    """The figures for the last step, in the root's frame. Reads only, so any thread may call it."""
    program, mechanism = controller.program, controller.mechanism
    values, forces, numbers = (
        program.values.copy(),
        program.row_forces.copy(),
        program.numbers.copy(),
    )

    root = program.kinematics.data.oMi[1].copy()

    def setting(part: Part, name: str) -> Array:
        found = part.settings.get(name)
        return numbers[found.start : found.start + found.size] if found else np.zeros(3)

    def placed(part: Part, position: Array) -> list[float]:
        return list((root.actInv(position) if in_world(part, mechanism) else position).tolist())

    def place(part: Part) -> list[float]:
        return placed(part, values[list(part.signal.rows)] + setting(part, "goal"))

    figures = []
    for part in mechanism.coordinates.values():
        if is_point(part):
            figures += force_arrow(
                "forces", place(part), forces[list(part.signal.rows)].tolist(), AMBER
            )
            if part.type in (Rail, VirtualState):
                figures.append(solid("virtual states", place(part), (0.02,), BLUE))
        elif issubclass(part.type, SphereDistance) and is_point(part.sources[0]):
            figures.append(
                _surface(
                    part.type,
                    {name: setting(part, name) for name in part.settings},
                    place(part.sources[0]),
                )
            )
    for part in mechanism.components.values():
        if kind_of(part) is not Kind.STORAGE or not part.sources or not setting(part, "enabled")[0]:
            continue
        (on,) = part.sources
        if is_point(on) and "goal" in on.settings:
            goal = placed(on, setting(on, "goal"))
            if part.type is GaussianSpring:
                figures.append(solid("obstacles", goal, (float(setting(part, "sigma")[0]),)))
            else:
                figures += [
                    Figure("springs", "line", [place(on), goal], _LINE, GREEN),
                    solid("goals", goal, (0.015,), GREEN)._replace(text=on.name),
                ]
        elif on.type is Difference and all(map(is_point, on.sources)):
            figures.append(
                Figure("springs", "line", [place(end) for end in on.sources], _LINE, GREEN)
            )
    return figures


def _surface(kind: type, settings: dict[str, Array], point: list[float]) -> Figure:
    if kind is BoxDistance:
        return solid("obstacles", settings["center"].tolist(), tuple(2 * settings["half_sizes"]))
    if kind is CapsuleDistance:
        ends = [settings["a"].tolist(), settings["b"].tolist()]
        return Figure(
            "obstacles", "line", ends, (2 * float(settings["radius"][0]), 0.0, 0.0), GHOST
        )
    if kind is PlaneDistance:
        normal = settings["normal"] / (np.linalg.norm(settings["normal"]) or 1.0)
        foot = point - normal * (normal @ (point - settings["origin"]))
        return Figure("obstacles", "line", [point, foot.tolist()], _LINE, GHOST)
    return solid("obstacles", settings["center"].tolist(), (float(settings["radius"][0]),))
