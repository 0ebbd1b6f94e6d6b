"""A script's handle on a robot. The same sequences run on the nodes and in one process."""

import functools
import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gems_control.actuation.formulas import smoothstep_window
from gems_control.bags.writer import require_new
from gems_control.bringup import find_file
from gems_control.reporting.outputs import check_output, write_output
from gems_control.runtime import progress
from gems_control.runtime.goals import PosePath, moved_by
from gems_control.runtime.values import Quantity, frame_of, quantity_of
from gems_control.scripting.backend import Backend
from gems_control.scripting.errors import (
    BlockedError,
    RefusedError,
    StoppedError,
    TimedOutError,
)
from gems_control.scripting.gripping import Gripping
from gems_control.scripting.observing import ANSWER_TIME, TICK, refusals
from gems_control.scripting.poses import finite, positive, quaternion, vector
from gems_control.scripting.search import SearchZero, friction_force
from gems_control.scripting.walking import Walking
from gems_control.vmc import JointTrajectory, TrajectoryError
from gems_control.vmc.live import goal_speed
from gems_control.vmc.parts import Part
from gems_description.errors import InputError
from gems_description.model import Array

Self = TypeVar("Self", bound="Session")

_POSES = (Quantity.POINT, Quantity.ORIENTATION)
_SPARE_TIME = 20.0  # s that a motion gets by default, beyond its own
_ARRIVED = (progress.REACHED, progress.BLOCKED)
_CORRECTING_TIME = 2.0  # s in which a SteadyCorrection takes most of an error away
_STAYING_TIME = 0.2  # s within a tolerance, which tells an arrival from a swing through the goal
_RESUME_TIME = 0.3  # s in which the gate blends from its hold to the mechanism
_ZEROING_TIME = 0.1  # s over which the force before a search is averaged


class Contact(NamedTuple):
    """The `position` [m] at which a force was met, and the `bias` [N] that was felt before it."""

    position: Array
    bias: float


class Session(Gripping, Walking):
    """Drives one robot, from one thread. All is in SI, and all times are the robot's own.

    A motion raises `RefusedError` if it is not accepted, `StoppedError` if the gate holds the robot,
    `BlockedError` if the robot stays short of its goal, `CancelledError` if something else takes its
    place, and `TimedOutError`, after braking, if its `timeout` passes. With ``wait=False`` it returns
    once it is accepted, and `wait` raises the rest. Leaving a ``with`` block brakes what still moves.
    """

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._stamps: dict[str, int] = {}  # of streamed goals that vmc may not have taken yet
        self._motions: dict[str, tuple[int, float]] = {}  # each one's number and duration
        self._tolerances: dict[str, float | None] = {}

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Brake the motions that were not waited for to their end, and let go of the robot."""
        try:
            for name, (number, _) in list(self._motions.items()):
                part = self._backend.mechanism.coordinates.get(name)
                if part and self._backend.status(part).number <= number:
                    self.cancel(name)
        finally:
            self._backend.close()

    # Motions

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
        part = self._coordinate(coordinate, *_POSES)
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
        part = self._coordinate(coordinate, *_POSES)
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
        part = self._coordinate(coordinate, *_POSES, Quantity.JOINTS)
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
        part = self._coordinate(coordinate, *_POSES, Quantity.JOINTS)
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
                part = self._coordinate(coordinate, *_POSES)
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

    def wait(self, *coordinates: str, timeout: float | None = None) -> None:
        """Wait for the ends of motions that were started with ``wait=False``; by default, of all."""
        for name in coordinates or list(self._motions):
            if name not in self._motions:
                raise RefusedError(f"no motion of {name} was started")
            self._finish(self._coordinate(name), timeout)

    def cancel(self, coordinate: str) -> None:
        """Brake a point, an orientation or joints to rest."""
        part = self._coordinate(coordinate, *_POSES, Quantity.JOINTS)
        self._motions.pop(coordinate, None)
        backend = self._backend
        with refusals():
            if part.type is TrajectoryError:
                backend.send_trajectory(part, None)
            elif quantity_of(part) is Quantity.JOINTS:
                here = zip(part.signal.axes.names, self.setpoint(coordinate).tolist(), strict=True)
                backend.send_joints(part, dict(here), 0)
            else:
                backend.send_path(part, None)

    # Settings and the gate

    def set(self, values: Mapping[str, Any], node: str = "vmc") -> None:
        """Change parameters of ``vmc`` or ``safety`` together. Values may be texts with units."""
        with refusals():
            self._backend.set(node, {name: _plain(value) for name, value in values.items()})

    def load(self, mechanism: str | Path) -> None:
        """Blend into another mechanism: a file, or the name of a shipped one."""
        with refusals():
            self.set({"mechanism": str(find_file(str(mechanism), "mechanism"))})
        self.sleep(self._backend.mechanism.option("tuning.blend_time"))

    def save(self, path: str | Path) -> None:
        """Write the mechanism as it is tuned now. Only an unedited file of its own is replaced."""
        with refusals():
            check_output(Path(path), "a script", force=False)
            write_output(Path(path), self._backend.tuned(), "a script")

    def set_safety_mode(self, mode: str) -> None:
        """Switch to a mode that the safety file declares, or back to ``default``."""
        self.set({"mode": mode}, "safety")

    def stop(self) -> None:
        """Have the gate hold the robot, which cancels every motion."""
        self._trigger("stop", runs=False)

    def reset(self) -> None:
        """Let a waiting or stopped robot run. Raises `RefusedError` while the cause holds."""
        self._trigger("reset", runs=True)
        self.sleep(_RESUME_TIME)

    def tare(self) -> None:
        """Take what a stopped robot at rest feels as the bias of its sensors."""
        with refusals():
            self._backend.trigger("tare")

    def record(self, path: str | Path) -> AbstractContextManager[None]:
        """Write a new bag as `gems record` does, for as long as the ``with`` block lasts."""
        with refusals():
            require_new(Path(path))
        return self._backend.record(Path(path))

    # The sequence of a motion

    def _trigger(self, service: str, runs: bool) -> None:
        backend = self._backend
        known = len(backend.gate_states())
        changes = self.gate.mode != "stopped" if not runs else not self.gate.runs
        with refusals():
            backend.trigger(service)
        deadline = self.time + ANSWER_TIME
        while changes and len(backend.gate_states()) == known and self.time < deadline:
            backend.advance(0.0)
        while not runs and self.gate.runs and self.time < deadline:
            backend.advance(0.0)
        self._states_seen = known + changes if runs else len(backend.gate_states())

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

    def _start(
        self,
        part: Part,
        send: Callable[[], None],
        duration: float,
        timeout: float | None,
        wait: bool,
        tolerance: float | None = None,
    ) -> None:
        self._require_running()
        backend = self._backend
        with refusals():
            if timeout is not None:
                positive("timeout", timeout)
            # Streams go by another topic, so a late goal of one could overtake this motion.
            if stamp := self._stamps.pop(part.name, None):
                self._await(lambda: backend.status(part).stamp == stamp, "vmc to take the stream")
            number = backend.status(part).number + 1
            send()
        self._motions[part.name] = number, duration
        self._tolerances[part.name] = tolerance
        self._await(lambda: backend.status(part).number >= number, "vmc to take the motion")
        if wait or backend.status(part).state == progress.REFUSED:
            self._finish(part, timeout)

    def _finish(self, part: Part, timeout: float | None) -> None:
        number, duration = self._motions[part.name]

        def ended() -> bool:
            status = self._backend.status(part)
            return status.number != number or status.state != progress.MOVING

        try:
            self._wait_for_motion(part, ended, duration, timeout)
        except TimedOutError:
            self.cancel(part.name)
            raise
        except StoppedError:
            self._motions.clear()
            raise
        del self._motions[part.name]
        status = self._backend.status(part)
        tolerance = self._tolerances[part.name]
        if tolerance and status.number == number and status.state in _ARRIVED:
            self._come_within(part.name, tolerance)
        else:
            self._raise_failure(part.name, number, status)

    def _come_within(self, name: str, tolerance: float) -> None:
        """Wait for a point whose goal has arrived, for as long as it comes nearer."""
        least = math.inf
        gained = outside = self.time
        while self.time - outside < _STAYING_TIME:
            error = math.dist(self.position(name), self.setpoint(name))
            if error > tolerance:
                outside = self.time
                if error < 0.9 * least:
                    least = error
                    gained = self.time
                elif self.time - gained > _CORRECTING_TIME:
                    raise BlockedError(
                        f"{name} stays {error:.3g} m from its goal, over {tolerance:g} m"
                    )
            self.sleep(TICK)

    def _wait_for_motion(
        self, part: Part, ended: Callable[[], bool], duration: float, timeout: float | None
    ) -> None:
        """Without a `timeout`, a motion that was slowed has time for as long as its setpoint moves."""
        try:
            self.wait_until(ended, timeout or duration + _SPARE_TIME, f"{part.name} to arrive")
        except TimedOutError:
            if timeout:
                raise
            moved = self.time
            last = self.setpoint(part.name)
            while not ended():
                self.sleep(TICK)
                if not np.array_equal(last, last := self.setpoint(part.name)):
                    moved = self.time
                elif self.time - moved > _SPARE_TIME:
                    raise


def _plain(value: Any) -> Any:
    """A value in types that a ROS parameter can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else value
