"""A session's gait."""

import numpy as np

from gems_control.runtime import progress
from gems_control.runtime.steering import GAIT
from gems_control.scripting.errors import RefusedError
from gems_control.scripting.observing import Observer, refusals
from gems_control.scripting.poses import finite, positive, quaternion

_STEERING_RATE = 20.0  # Hz


class Walking(Observer):
    def walk(
        self, seconds: float, forward: float = 0.0, left: float = 0.0, turn_rate: float = 0.0
    ) -> None:
        """Command a velocity for `seconds`, then zero. The robot takes a few more steps to stand.

        Args:
            seconds: Of the robot's time.
            forward: Along the robot's own x [m/s]. All three are cut down to the gait's limits.
            left: Along its y [m/s].
            turn_rate: About z [rad/s].
        """
        self._require_gait()
        with refusals():
            velocity = finite("the velocity", [forward, left, turn_rate]).tolist()
        try:
            for _ in self.ticks(seconds, _STEERING_RATE):
                self._backend.send_velocity(*velocity)
        finally:
            self._backend.send_velocity(0.0, 0.0, 0.0)

    def walk_to(
        self, x: float, y: float, heading: float = 0.0, *, frame: str = "", timeout: float = 120.0
    ) -> None:
        """Walk to a pose on the floor, and return once the robot stands there. It avoids nothing.

        Args:
            x: Of the point between the soles [m].
            y: Likewise.
            heading: About z [rad].
            frame: ``odom``, which is the default, or a link where it is now.
            timeout: For the whole walk [s].
        """
        self._require_gait()
        backend = self._backend
        number = backend.gait_status().number + 1
        with refusals():
            positive("timeout", timeout)
            finite("the pose", [x, y, heading])
            backend.send_destination(frame, np.array([x, y, 0.0]), quaternion([0, 0, heading]))

        def ended() -> bool:
            status = backend.gait_status()
            return status.number > number or (
                status.number == number and status.state != progress.MOVING
            )

        try:
            self.wait_until(ended, timeout, "the robot to arrive")
        except BaseException:  # Also an interrupt: a destination would outlast the script.
            backend.send_velocity(0.0, 0.0, 0.0)
            raise
        self._raise_failure(GAIT, number, backend.gait_status())

    def _require_gait(self) -> None:
        self._require_running()
        if not self._backend.walks():
            raise RefusedError("the mechanism has no gait section; load one that has, such as walk")
        if not self.get("stepping.permitted", "safety"):
            raise RefusedError("the safety file's stepping.permitted is false")
