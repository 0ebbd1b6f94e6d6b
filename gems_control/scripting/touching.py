"""A session's search for a surface."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gems_control.runtime.values import Quantity, frame_of
from gems_control.scripting.errors import (
    TimedOutError,
)
from gems_control.scripting.moving import Moving
from gems_control.scripting.observing import TICK, refusals
from gems_control.scripting.poses import positive
from gems_control.scripting.search import SearchZero, friction_force
from gems_control.vmc.live import goal_speed
from gems_control.vmc.parts import Part
from gems_description.model import Array

_ZEROING_TIME = 0.1  # s over which the force before a search is averaged


class Contact(NamedTuple):
    """The `position` [m] at which a force was met, and the `bias` [N] that was felt before it."""

    position: Array
    bias: float


class Touching(Moving):
    def move_until_force(
        self,
        coordinate: str,
        direction: ArrayLike,
        force: float,
        *,
        speed: float = 0.05,
        distance: float = 0.3,
        frame: str = "",
        point: str = "",
    ) -> Contact:
        """Move a point until it meets a force, and stay there.

        Args:
            coordinate: A point with a goal.
            direction: Along the axes of `frame`.
            force: Against that direction [N], beyond what is felt once it has got going.
            speed: At most the coordinate's ``goal_speed`` [m/s].
            distance: After which `TimedOutError` is raised [m].
            frame: Of `direction` and the result.
            point: The watched point that feels the force, if its name is not the coordinate's.
        """
        part = self._coordinate(coordinate, Quantity.POINT)
        with refusals():
            along = self._own_axes(part, frame, "direction", direction)
            along /= positive("the length of direction", math.hypot(*along))
            speed = min(positive("speed", speed), goal_speed(part))
            duration = positive("distance", distance) / speed
            force = positive("force", force)
        self._require_running()
        own_frame = frame_of(part, self._backend.mechanism)

        def resistance() -> float:
            return -float(self.force(point or coordinate, own_frame) @ along)

        felt = [resistance() for _ in self.ticks(_ZEROING_TIME)]
        zero = SearchZero(float(np.mean(felt)), self._friction_along(part, along))
        start = self.setpoint(coordinate)
        began = self.position(coordinate)
        for elapsed in self.ticks(duration):
            felt.append(resistance())
            zero.take(felt[-1], float((self.position(coordinate) - began) @ along), elapsed)
            if felt[-1] - zero.value > force:
                place = self.position(coordinate, frame)
                # In motion the joints' friction is known, so the last second is the best zero.
                return Contact(place, float(np.median(felt[-round(1 / TICK) :])))
            self.stream(coordinate, start + along * speed * elapsed)
        raise TimedOutError(f"{coordinate} met no force of {force:g} N within {distance:g} m")

    def _friction_along(self, part: Part, along: Array) -> float:
        """The most [N] that the drives' friction may feel like, to a point that moves that way."""
        mechanism = self._backend.mechanism
        link = mechanism.structure.get(f"coordinates.{part.name}.frame")
        if not link:
            return 0.0
        q = [joint.position for joint in self.joints().values()]
        model = mechanism.robot.model
        in_root = self._transform(frame_of(part, mechanism), model.root)[:3, :3] @ along
        return friction_force(model, q, link, in_root)
