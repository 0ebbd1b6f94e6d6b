"""Coordinates that are states themselves: the robot's joints, and the controller's own."""

from dataclasses import replace

from gems_control.vmc.coordinates.base import Connection, Coordinate, Wiring, position
from gems_control.vmc.parameters import Axes, Form, Parameter, extent, matching
from gems_description.files.document import Section
from gems_description.model import Array

MAX_SIZE = 64


class Joints(Coordinate):
    """The actuated joints, or those that `names` picks by name or pattern."""

    keys = ("names",)

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        robot = wiring.robot
        names = robot.joint_names
        if "names" in entry:
            patterns = entry.names("names")
            with entry.at("names"):
                picked = [name for pattern in patterns for name in matching(pattern, names)]
            names = list(dict.fromkeys(picked))
        sliding = {j.name for j in robot.model.moving if j.kind == "prismatic"}
        units = {"m" if name in sliding else "rad" for name in names}
        axes = Axes(len(names), units.pop() if len(units) == 1 else "", tuple(names))
        return Connection([robot.joint_index(name) for name in names], axes)


def _declared_axes(entry: Section, size: float) -> Axes:
    if size not in range(1, MAX_SIZE + 1):
        raise entry.error("", f"the size must be a whole number from 1 to {MAX_SIZE}")
    return Axes(int(size), entry.choice("unit", "unit", ("m", "rad")) if "unit" in entry else "m")


class VirtualState(Coordinate):
    """`size` degrees of freedom of the controller's own, which need an inertance to move.

    It starts at rest at `initial`, or where the coordinate `start_at` is.
    """

    keys = ("size", "unit", "start_at")
    parameters = (
        Parameter(
            "initial", "Value at activation", "position", Form.PER_AXIS, default=0.0, live=False
        ),
    )

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        axes = _declared_axes(entry, entry.number("size", "") if "size" in entry else 1)
        return Connection(wiring.virtual_state(axes.size), axes, axes)


class Reference(Coordinate):
    """A `value` that can be set live: a goal that several coordinates share."""

    keys = ("unit",)
    parameters = (position("value", "The value"),)

    @classmethod
    def argument_names(cls) -> tuple[str, ...]:
        return "value", "unit"

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        with entry.at("value") as value:
            size = len(value) if hasattr(value, "__len__") and not isinstance(value, str) else 1
        axes = _declared_axes(entry, size)
        return Connection([], axes, axes)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        for i in range(y.size):
            y[i] = p[i]
        return 0.0


class TrajectoryError(Joints):
    """Joints less the trajectory that they follow. Until one arrives, that is the pose at activation."""

    parameters = tuple(
        replace(extent(name, description, unit, default=default), live=False)
        for name, description, unit, default in (
            ("tolerance", "Error at which a trajectory is given up", "position", 0.3),
            ("seam_speed", "Speed at which a gap to a new trajectory closes", "speed", 0.5),
            ("seam_acceleration", "Likewise for a gap in speed, and for braking", "", 5.0),
        )
    )

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        joints = super().connect(entry, wiring)
        rows = [*joints.inputs, *wiring.moving_reference(joints.axes.size)]
        return Connection(rows, joints.axes, joints.axes)

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        for i in range(y.size):
            y[i] = x[i] - x[y.size + i]
            dy_dx[i, i] = 1.0
            dy_dx[i, y.size + i] = -1.0
        return 0.0


class Time(Coordinate):
    """The time since activation [s], times `scale`."""

    keys = ("unit",)
    parameters = (Parameter("scale", "Value gained per second", default=1.0, live=False),)

    @classmethod
    def argument_names(cls) -> tuple[str, ...]:
        return "scale", "unit"

    @classmethod
    def connect(cls, entry: Section, wiring: Wiring) -> Connection:
        return Connection(wiring.moving_reference(1), _declared_axes(entry, 1))

    @staticmethod
    def function(x: Array, p: Array, y: Array, dy_dx: Array) -> float:
        y[0] = p[0] * x[0]
        dy_dx[0, 0] = p[0]
        return 0.0
