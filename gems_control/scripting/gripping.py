"""A session's grippers."""

import time

from gems_control.runtime import progress
from gems_control.runtime.grippers import GripperStatus, checked_aim, gripper_named
from gems_control.scripting.errors import BlockedError, CancelledError, RefusedError
from gems_control.scripting.observing import Observer, refusals
from gems_control.scripting.poses import finite, positive
from gems_description.gripper import Gripper

_SPARE_TIME = 10.0  # s that a gripper gets, beyond its stroke at its speed


class Gripping(Observer):
    """A gripper's `name` is needed only where there are several.

    With ``wait=False`` a command returns at once, so it can be sent beside a stream.
    """

    _last_grip = 0  # The stamp of a command whose refusal a later call is to raise.

    def gripper(self, name: str = "") -> GripperStatus:
        """A gripper's `width` [m] and `state`, and whether it `holds` something."""
        return self._backend.gripper_status(self._gripper(name).name)

    def open_gripper(self, name: str = "", *, wait: bool = True) -> None:
        """Open a gripper fully. That is permitted while the gate holds the robot, too."""
        self.move_gripper(self._gripper(name).width, name, wait=wait)

    def grasp(self, name: str = "", *, force: float | None = None, wait: bool = True) -> bool:
        """Close a gripper with a `force` [N] on each finger, and say whether it holds something."""
        return self.move_gripper(0.0, name, force=force, wait=wait)

    def move_gripper(
        self, width: float, name: str = "", *, force: float | None = None, wait: bool = True
    ) -> bool:
        """Bring the fingers to a `width` [m], and say whether something keeps them further apart.

        The `force` [N] is the most that they use. By default it is a third of their ``max_force``.
        """
        gripper = self._gripper(name)
        backend = self._backend
        with refusals():
            force = gripper.usual_force if force is None else positive("force", force)
            aim = checked_aim(gripper, float(finite("width", width)), force)
        earlier = self.gripper(name)
        if not aim.width >= earlier.width:
            self._require_running()
        stamp = max(time.time_ns(), earlier.stamp + 1)
        backend.send_gripper(gripper.name, aim, stamp)

        def ended() -> bool:
            status = self.gripper(name)
            return status.stamp >= stamp and bool(status.refusal or status.state != progress.MOVING)

        if wait:
            self.wait_until(ended, gripper.width / gripper.speed + _SPARE_TIME, gripper.name)
        status = self.gripper(name)
        if status.refusal and (status.stamp == stamp or status.stamp == self._last_grip):
            self._last_grip = 0
            raise RefusedError(status.refusal)
        self._last_grip = stamp
        if wait and (status.stamp != stamp or status.state == progress.CANCELLED):
            raise CancelledError(f"{gripper.name} was sent another command, or the gate stopped")
        if wait and status.state == progress.BLOCKED:
            raise BlockedError(f"{gripper.name} opens no further than {status.width:.3g} m")
        return status.holds

    def _gripper(self, name: str) -> Gripper:
        with refusals():
            return gripper_named(self._backend.mechanism.robot.model, name)
