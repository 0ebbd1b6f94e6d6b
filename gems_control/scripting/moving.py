"""A session's moves, paths and streams."""

import functools
import math
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gems_control.actuation.formulas import smoothstep_window
from gems_control.runtime import progress
from gems_control.runtime.goals import PosePath, moved_by
from gems_control.runtime.values import Quantity, frame_of, quantity_of
from gems_control.scripting.errors import (
    RefusedError,
)
from gems_control.scripting.motions import POSES, Motions
from gems_control.scripting.observing import refusals
from gems_control.scripting.poses import finite, positive, quaternion, vector
from gems_control.vmc import JointTrajectory, TrajectoryError
from gems_control.vmc.live import goal_speed
from gems_control.vmc.parts import Part
from gems_description.errors import InputError
from gems_description.model import Array


class Moving(Motions):
    """Checks each call's arguments, and makes a message of them."""

    def move_to(
        self,
        coordinate: str,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        *,
        frame: str = "",
        speed: float | None = None,
        tolerance: float | None = None,
        timeout: float | None = None,
        wait: bool = True,
    ) -> None:
        """Move a point in a straight line, turn a link, or both.

        Args:
            coordinate: A point or an orientation with a goal.
            position: For a point [m].
            orientation: An x-y-z-w quaternion, a rotation vector or a matrix. For a point, it goes
                to the `FrameOrientation` of the same link.
            frame: That they are given in, where it is now.
            speed: The peak [m/s, or rad/s without a position]; cut to the ``goal_speed``, with a warning.
            tolerance: Within which the point must stay for 0.2 s [m], in place of the mechanism's.
            timeout: For the whole motion [s].
            wait: Until it has been reached.
        """
        part = self._coordinate(coordinate, *POSES)
        with refusals():
            positions = None if position is None else vector("position", position)[None]
            orientations = None if orientation is None else quaternion(orientation)[None]
            moved_by(part, self._backend.mechanism, positions, orientations)
            duration = 0.0
            if speed is not None:
                start = self._seen_in(frame, part, self._backend.setpoint(part))
                if positions is not None:
                    distance = math.dist(positions[0], start.position)
                else:
                    assert orientations is not None
                    distance = 2 * math.acos(min(abs(orientations[0] @ start.orientation), 1.0))
                duration = smoothstep_window(distance, positive("speed", speed))
                if speed > (most := goal_speed(part)):
                    cut = f"{coordinate} moves at its goal_speed of {most:g}, not at {speed:g}"
                    warnings.warn(cut, stacklevel=2)
            if tolerance is not None and positions is None:
                raise InputError("a tolerance is for a position")
            tolerance = tolerance if tolerance is None else positive("tolerance", tolerance)
        path = PosePath(frame, np.array([duration]), positions, orientations)
        send = functools.partial(self._backend.send_path, part, path)
        self._start(part, send, duration, timeout, wait, tolerance)

    def move_by(
        self, coordinate: str, offset: ArrayLike, *, frame: str = "", **options: Any
    ) -> None:
        """`move_to` a point's setpoint plus `offset` [m], which is along the axes of `frame`."""
        part = self._coordinate(coordinate, Quantity.POINT)
        with refusals():
            target = self.setpoint(coordinate) + self._own_axes(part, frame, "offset", offset)
        self.move_to(coordinate, target, **options)

    def follow(
        self,
        coordinate: str,
        times: ArrayLike,
        positions: ArrayLike | None = None,
        orientations: Sequence[ArrayLike] | None = None,
        *,
        frame: str = "",
        timeout: float | None = None,
        wait: bool = True,
    ) -> None:
        """Follow a smooth path through poses at `times` [s from now], from rest to rest.

        A path that starts elsewhere is first travelled to. The other arguments are `move_to`'s.
        """
        part = self._coordinate(coordinate, *POSES)
        with refusals():
            path = self._pose_path(part, frame, times, positions, orientations)
        duration = float(path.times[-1])
        self._start(part, lambda: self._backend.send_path(part, path), duration, timeout, wait)

    def move_joints(
        self,
        coordinate: str,
        positions: Mapping[str, float],
        *,
        timeout: float | None = None,
        wait: bool = True,
    ) -> None:
        """Move some joints of a `Joints` coordinate with a goal, or of a `TrajectoryError`."""
        part = self._coordinate(coordinate, Quantity.JOINTS)
        if part.type is TrajectoryError:
            row = [list(positions.values())]
            self.follow_joints(coordinate, list(positions), [0.0], row, timeout=timeout, wait=wait)
            return
        goals = self._joint_goals(part, positions)
        self._start(part, lambda: self._backend.send_joints(part, goals, 0), 0.0, timeout, wait)

    def follow_joints(
        self,
        coordinate: str,
        names: Sequence[str],
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        *,
        accelerations: ArrayLike | None = None,
        timeout: float | None = None,
        wait: bool = True,
    ) -> None:
        """Have a `TrajectoryError` follow a row of `positions` for each of `times` [s from now]."""
        part = self._coordinate(coordinate, Quantity.JOINTS)
        if part.type is not TrajectoryError:
            raise RefusedError(f"{coordinate} is no TrajectoryError, so it follows no trajectory")
        with refusals():
            path = JointTrajectory(names, times, positions, velocities, accelerations)
        self._start(
            part, lambda: self._backend.send_trajectory(part, path), path.duration, timeout, wait
        )

    def stream(
        self,
        coordinate: str,
        position: ArrayLike | Mapping[str, float] | None = None,
        orientation: ArrayLike | None = None,
        *,
        frame: str = "",
    ) -> None:
        """Send the next goal of a stream, and return at once. Joints are given by name.

        If vmc refuses one, a later call raises that.
        """
        self._require_running()
        part = self._coordinate(coordinate, *POSES, Quantity.JOINTS)
        stamp = max(time.time_ns(), self._stamps.get(coordinate, 0) + 1)
        if quantity_of(part) is Quantity.JOINTS:
            goals = self._joint_goals(part, position)
            with refusals():
                self._backend.send_joints(part, goals, stamp)
        else:
            with refusals():
                place = None if position is None else vector("position", position)  # type: ignore[arg-type]
                turn = None if orientation is None else quaternion(orientation)
                moved_by(part, self._backend.mechanism, place, turn)
                if frame:
                    self._transform(frame, frame)
                self._backend.send_pose(part, frame, place, turn, stamp)
        earlier = self._stamps.get(coordinate)
        self._stamps[coordinate] = stamp
        self._motions.pop(coordinate, None)
        status = self._backend.status(part)
        if status.state == progress.REFUSED and status.stamp == earlier:
            raise RefusedError(status.cause)

    def stream_chunk(
        self,
        coordinate: str,
        times: ArrayLike,
        positions: ArrayLike | Mapping[str, ArrayLike] | None = None,
        orientations: Sequence[ArrayLike] | None = None,
        *,
        frame: str = "",
    ) -> None:
        """Have vmc `stream` goals at `times` [s from now], and return at once.

        They replace what is left of the last chunk. Joints are given by name, each with a list.
        """
        part = self._coordinate(coordinate, *POSES, Quantity.JOINTS)
        with refusals():
            chunk: PosePath | JointTrajectory
            if (
                isinstance(positions, Mapping)
                and "goal" in part.settings
                and part.signal.axes.names
            ):
                table = finite("positions", list(positions.values())).T
                chunk = JointTrajectory(list(positions), times, table)
            else:
                part = self._coordinate(coordinate, *POSES)
                chunk = self._pose_path(part, frame, times, positions, orientations)
        send = functools.partial(self._backend.send_chunk, part, chunk)
        self._start(part, send, float(chunk.times[-1]), None, wait=False)

    def _pose_path(
        self, part: Part, frame: str, times: ArrayLike, positions: Any, orientations: Any
    ) -> PosePath:
        path = PosePath(
            frame,
            finite("times", times),
            None if positions is None else finite("positions", positions),
            None if orientations is None else np.array(list(map(quaternion, orientations))),
        )
        moved_by(part, self._backend.mechanism, path.positions, path.orientations)
        path.check()
        return path

    def _own_axes(self, part: Part, frame: str, name: str, given: ArrayLike) -> Array:
        own = frame_of(part, self._backend.mechanism)
        return self._transform(frame or own, own)[:3, :3] @ vector(name, given)

    def _joint_goals(self, part: Part, positions: Any) -> dict[str, float]:
        with refusals():
            if "goal" not in part.settings:
                raise InputError(f"{part.name} has no goal")
            if not isinstance(positions, Mapping):
                raise InputError("joints are given as a dictionary of names and positions")
            numbers = finite("positions", list(positions.values())).tolist()
        return dict(zip(positions, numbers, strict=True))
