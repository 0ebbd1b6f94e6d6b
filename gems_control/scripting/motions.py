"""The course of a motion: it is sent, taken, and then awaited or cancelled."""

import math
from collections.abc import Callable

import numpy as np

from gems_control.runtime import progress
from gems_control.runtime.values import Quantity, quantity_of
from gems_control.scripting.backend import Backend
from gems_control.scripting.errors import (
    BlockedError,
    RefusedError,
    StoppedError,
    TimedOutError,
)
from gems_control.scripting.observing import TICK, Observer, refusals
from gems_control.scripting.poses import positive
from gems_control.vmc import TrajectoryError
from gems_control.vmc.parts import Part

POSES = (Quantity.POINT, Quantity.ORIENTATION)
_SPARE_TIME = 20.0  # s that a motion gets by default, beyond its own
_ARRIVED = (progress.REACHED, progress.BLOCKED)
_CORRECTING_TIME = 2.0  # s in which a SteadyCorrection takes most of an error away
_STAYING_TIME = 0.2  # s within a tolerance, which tells an arrival from a swing through the goal


class Motions(Observer):
    """Keeps track of the motions that have been started and not yet waited for."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._stamps: dict[str, int] = {}  # of streamed goals that vmc may not have taken yet
        self._motions: dict[str, tuple[int, float]] = {}  # each one's number and duration
        self._tolerances: dict[str, float | None] = {}

    def wait(self, *coordinates: str, timeout: float | None = None) -> None:
        """Wait for the ends of motions that were started with ``wait=False``; by default, of all."""
        for name in coordinates or list(self._motions):
            if name not in self._motions:
                raise RefusedError(f"no motion of {name} was started")
            self._finish(self._coordinate(name), timeout)

    def cancel(self, coordinate: str) -> None:
        """Brake a point, an orientation or joints to rest."""
        part = self._coordinate(coordinate, *POSES, Quantity.JOINTS)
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

    def _brake_all(self) -> None:
        for name, (number, _) in list(self._motions.items()):
            part = self._backend.mechanism.coordinates.get(name)
            if part and self._backend.status(part).number <= number:
                self.cancel(name)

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
