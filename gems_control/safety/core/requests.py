"""Which of the controller's requests count: those that are finite, recent, and fit for the state."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gems_control.safety.core.faults import Fault

Screen = Callable[[], Callable[[], str] | None]
"""Judges the incoming request. For an unfit one, it gives what says why."""


class Requests:
    """Torque requests, each stamped with the state that it answers.

    Attributes:
        incoming: Fill it, then call `offer`.
        torque: The last request that could be used [N m].
        stamp: Of the last finite and recent request [ns].
        claim: Whether that one claimed to step.
        unfit: Whether it was not used, as the screen found fault with it.
        age: Of the state that it answered [s].
        same_for: For how long their torque has not changed [s].
    """

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self.incoming = np.zeros(len(joints))
        self.torque = np.zeros(len(joints))
        self.stamp: int | None = None
        self.claim = False
        self.age = math.inf
        self.same_for = 0.0
        self._offered = b""
        self._malformed = ""
        self._misdated = 0.0  # s by which the last one lay before its state, if too many
        self.unfit = False
        self._unfit_for = 0.0
        self._why_unfit: Callable[[], str] = str

    def offer(self, stamp: int, claim: bool, now: int, timeout: float, screen: Screen) -> None:
        """Take the incoming request, if it answers a state within `timeout` [s] of the last one.

        It may answer a later state than that of `now` [ns], since topics do not keep step.
        """
        if not np.isfinite(self.incoming).all():
            joint = int(np.isfinite(self.incoming).argmin())
            self.reject(f"non-finite torque {self.incoming[joint]} for {self._joints[joint]}")
            return
        self._malformed = ""
        age = (now - stamp) * 1e-9
        self._misdated = age if abs(age) > timeout else 0.0
        if self._misdated:
            return
        self.stamp = stamp
        self.claim = claim
        self.age = max(age, 0.0)
        if (offered := self.incoming.tobytes()) != self._offered:
            self._offered = offered
            self.same_for = 0.0
        why = screen()
        self.unfit = why is not None
        if why:
            self._why_unfit = why
        else:
            self.torque[:] = self.incoming

    def reject(self, cause: str) -> None:
        """Count a request that could not be read."""
        self._malformed = cause

    def grow_older(self, dt: float, now: int, timeout: float) -> None:
        """A new state has come. A gap in the states is not the controller's fault."""
        dt = min(dt, timeout / 3)
        self.age = 0.0 if now == self.stamp else self.age + dt
        self.same_for += dt
        # Unfit requests add up, even with a fit one among them now and then.
        change = dt if self.unfit else -dt / 2
        self._unfit_for = min(max(self._unfit_for + change, 0.0), 2 * timeout)

    def fault(self, timeout: float) -> Fault | None:
        """Why the gate cannot run on these requests, given how long [s] it may ride through."""
        if self._malformed:
            return Fault.BAD_REQUEST
        if self.age > timeout:
            return Fault.NO_REQUEST
        return Fault.UNFIT_REQUEST if self._unfit_for > timeout else None

    def describe(self, timeout: float) -> str:
        """`fault`, in words."""
        if self._malformed:
            return f"request: {self._malformed}"
        if self.age <= timeout:
            return self._why_unfit()
        cause = f"request: stale, none for a state of the last {1e3 * timeout:g} ms"
        if self._misdated:
            way = "before" if self._misdated > 0 else "after"
            return f"{cause}; the last is stamped {abs(self._misdated):.3g} s {way} the state"
        return cause
