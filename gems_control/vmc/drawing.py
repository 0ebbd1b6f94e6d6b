"""A running mechanism as figures: springs, goals, forces and virtual obstacles."""

from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from gems_control.reporting.figures import (
    AMBER,
    BLUE,
    GHOST,
    GREEN,
    Figure,
    capsule,
    force_arrow,
    solid,
)
from gems_control.vmc.components.base import Kind
from gems_control.vmc.components.springs import GaussianSpring
from gems_control.vmc.controller import Controller
from gems_control.vmc.coordinates.algebra import Difference, Midpoint, Rail
from gems_control.vmc.coordinates.distances import (
    BoxDistance,
    CapsuleDistance,
    CylinderDistance,
    PlaneDistance,
    SphereDistance,
)
from gems_control.vmc.coordinates.frames import CenterOfMass, FramePoint
from gems_control.vmc.coordinates.states import VirtualState
from gems_control.vmc.mechanism import ROOT, WORLD, Mechanism, kind_of
from gems_control.vmc.parts import Part
from gems_description.model import Array

_LINE = (0.005, 0.0, 0.0)


def is_point(part: Part) -> bool:
    """Whether a coordinate is a place, rather than a difference, a length or an angle."""
    axes = part.signal.axes
    return part.type in (FramePoint, CenterOfMass, Midpoint, Rail, VirtualState) and (
        axes.size,
        axes.unit,
    ) == (3, "m")


def seen_from(part: Part, mechanism: Mechanism) -> str:
    """`ROOT`, `WORLD` where that is not the same, or the link that a coordinate is seen from."""
    pending = [part]
    for source in pending:
        reference: str = mechanism.structure.get(f"coordinates.{source.name}.reference", ROOT)
        if source.type is CenterOfMass or reference == WORLD:
            return WORLD if mechanism.robot.floating else ROOT
        if reference != ROOT:
            return reference
        pending += [other for other in dict.fromkeys(source.sources) if other not in pending]
    return ROOT


def in_world(part: Part, mechanism: Mechanism) -> bool:
    """Whether a coordinate is seen from the world, and that is not the same as from the root."""
    return seen_from(part, mechanism) == WORLD


class Moment(NamedTuple):
    """A copy of what one step computed."""

    values: list[float]
    forces: list[float]
    numbers: list[float]
    root: Any  # pin.SE3, in the world


class Drawing:
    """Take a `moment` in the thread that steps the controller. Any thread may then draw it."""

    def __init__(self, controller: Controller) -> None:
        self._program = controller.program
        mechanism = controller.mechanism
        coordinates = mechanism.coordinates.values()
        self._points = {part: seen_from(part, mechanism) for part in coordinates if is_point(part)}
        links = set(self._points.values()) - {ROOT, WORLD}
        self._link_rows = {link: mechanism.pose_rows(link)[0] for link in links}
        self._surfaces = [
            part
            for part in coordinates
            if issubclass(part.type, SphereDistance) and part.sources[0] in self._points
        ]
        self._springs = [
            part
            for part in mechanism.components.values()
            if kind_of(part) is Kind.STORAGE and part.sources
        ]

    def moment(self) -> Moment:
        program = self._program
        return Moment(
            values=program.values.tolist(),
            forces=program.row_forces.tolist(),
            numbers=program.numbers.tolist(),
            root=program.kinematics.data.oMi[1].copy(),
        )

    def __call__(self, moment: Moment | None = None) -> list[Figure]:
        """The figures of a moment, or of the last step, in the root's frame."""
        values, forces, numbers, root = moment or self.moment()
        figures = []
        places = {}
        goals = {}

        def setting(part: Part, name: str) -> list[float]:
            found = part.settings.get(name)
            return numbers[found.start : found.start + found.size] if found else [0.0] * 3

        to_root = {WORLD: root.inverse()}
        for link, row in self._link_rows.items():
            pose = np.reshape(values[row : row + 12], (4, 3))
            to_root[link] = pin.SE3(pose[:3].T, pose[3])
        for part, reference in self._points.items():
            row = part.signal.rows[0]
            goal = setting(part, "goal")
            place = [values[row + i] + goal[i] for i in range(3)]
            force = forces[row : row + 3]
            if reference != ROOT:
                place, goal = (to_root[reference].act(np.array(x)).tolist() for x in (place, goal))
                force = (to_root[reference].rotation @ force).tolist()
            places[part] = place
            goals[part] = goal
            figures += force_arrow("forces", place, force, AMBER)
            if part.type in (Rail, VirtualState):
                figures.append(solid("virtual states", place, (0.02,), BLUE))
        for part in self._surfaces:
            settings = {name: np.array(setting(part, name)) for name in part.settings}
            figures += _surface(part.type, settings, places[part.sources[0]])
        for part in (spring for spring in self._springs if setting(spring, "enabled")[0]):
            (on,) = part.sources
            if on in places and "goal" in on.settings:
                if part.type is GaussianSpring:
                    figures.append(solid("obstacles", goals[on], (setting(part, "sigma")[0],)))
                else:
                    figures.append(Figure("springs", "line", [places[on], goals[on]], _LINE, GREEN))
                    figures.append(
                        solid("goals", goals[on], (0.015,), GREEN)._replace(text=on.name)
                    )
            elif on.type is Difference and all(end in places for end in on.sources):
                figures.append(
                    Figure("springs", "line", [places[end] for end in on.sources], _LINE, GREEN)
                )
        return figures


def _surface(kind: type, settings: dict[str, Array], point: list[float]) -> list[Figure]:
    if kind is BoxDistance:
        return [solid("obstacles", settings["center"].tolist(), tuple(2 * settings["half_sizes"]))]
    if kind is CapsuleDistance:
        ends = [settings["a"].tolist(), settings["b"].tolist()]
        return capsule("obstacles", ends, float(settings["radius"][0]))
    if kind is CylinderDistance:
        half = settings["axis"] * settings["half_height"] / np.linalg.norm(settings["axis"])
        ends = [(settings["center"] + sign * half).tolist() for sign in (-1, 1)]
        figures = capsule("obstacles", ends, float(settings["radius"][0]))
        return [figure for figure in figures if figure.shape == "cylinder"]
    if kind is PlaneDistance:
        normal = settings["normal"] / (np.linalg.norm(settings["normal"]) or 1.0)
        foot = point - normal * (normal @ (point - settings["origin"]))
        return [Figure("obstacles", "line", [point, foot.tolist()], _LINE, GHOST)]
    return [solid("obstacles", settings["center"].tolist(), (float(settings["radius"][0]),))]
