"""Whether the controller's requests can be used: finite, recent, and fit for the robot's state."""

import math
from collections.abc import Callable

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.kernels.compiled import bind
from gems_control.safety.command import is_finite
from gems_description.model import Array


class RequestStream:
    """Torque requests, each stamped with the state that it answers.

    Attributes:
        incoming: Fill it, then call `accept`.
        torque: The last request that could be used [N m].
        stamp: Of the last finite request [ns].
        age: Of the state that it answered [s].
        fault: Why the last request could not be read, if so.
    """

    def __init__(self, robot: Robot) -> None:
        self._names = robot.joint_names
        self.incoming = np.zeros(len(self._names))
        self.torque = np.zeros(len(self._names))
        self.stamp: int | None = None
        self.age = math.inf
        self.fault: str | None = None
        self._is_finite = bind(is_finite, self.incoming)
        self._unfit: str | None = None
        self._last_unfit = ""
        self._unfit_for = 0.0

    def accept(
        self, stamp: int, state_stamp: int | None, screen: Callable[[Array], str | None]
    ) -> None:
        """Take the incoming request, unless `screen` gives a reason not to."""
        if not (self._is_finite() or np.isfinite(self.incoming).all()):
            joint = int(np.isfinite(self.incoming).argmin())
            torque = self.incoming[joint]
            self.fault = f"request: non-finite torque {torque} for {self._names[joint]}"
            return
        self.stamp = stamp
        self.fault = None
        self._unfit = screen(self.incoming)
        if self._unfit:
            self._last_unfit = self._unfit
        else:
            self.torque[:] = self.incoming
        self.grow_older(0.0, state_stamp)

    def grow_older(self, by: float, state_stamp: int | None) -> None:
        """A gap in the states is not the controller's fault, so the caller says how much to count."""
        self.age += by
        # Unfit requests add up, even with a fit one among them now and then.
        self._unfit_for = max(self._unfit_for + (by if self._unfit else -by / 2), 0.0)
        if self.stamp is not None and state_stamp is not None and self.stamp <= state_stamp:
            self.age = min(self.age, (state_stamp - self.stamp) * 1e-9)

    def cause(self, timeout: float) -> str | None:
        """Why the gate cannot run on these requests, given how long [s] it may ride through."""
        if self.fault:
            return self.fault
        if self.age > timeout:
            return f"request: stale, none for a state of the last {1e3 * timeout:g} ms"
        self._unfit_for = min(self._unfit_for, 2 * timeout)
        return self._last_unfit if self._unfit_for > timeout else None
