"""Whether the gate's inputs can be trusted: finite, continuous and recent."""

import math

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.kernels.compiled import bind, kernel
from gems_description.model import Array

NOT_FINITE, JUMPED = 1, 2
_JUMP = 0.05  # rad beyond what twice the top speed explains
_ABSURD = 1e6  # Finite, but large enough to overflow what is computed from it.


@kernel
def _inspect(new: Array, q_before: Array, top_speed: Array, dt: float) -> tuple[int, int]:
    """The worst flaw of positions `new[0]` and rates `new[1]`, and its joint."""
    for j in range(top_speed.size):
        if not (abs(new[0, j]) < _ABSURD and abs(new[1, j]) < 4.0 * top_speed[j]):
            return NOT_FINITE, j
    flaw, joint = 0, 0
    for j in range(top_speed.size):
        if abs(new[0, j] - q_before[j]) > _JUMP + 2.0 * top_speed[j] * dt:
            flaw, joint = JUMPED, j
        q_before[j] = new[0, j]
    return flaw, joint


@kernel
def _copy_if_finite(new: Array, kept: Array) -> int:
    """Returns the first entry that is not finite, or -1."""
    for j in range(new.size):
        if not math.isfinite(new[j]):
            return j
    for j in range(new.size):
        kept[j] = new[j]
    return -1


class StateStream:
    """Joint states. Stamps are integer nanoseconds."""

    def __init__(self, robot: Robot) -> None:
        self._names = robot.joint_names
        self.incoming = np.zeros((3, len(self._names)))
        """Positions, rates and efforts, to be filled before `accept`."""
        top_speed = np.array([joint.speed for joint in robot.model.actuated])
        self._inspect = bind(_inspect, self.incoming, np.zeros_like(top_speed), top_speed, floats=1)
        self.stamp: int | None = None
        self.dt = 0.0
        """Since the state before; 0 for one that does not continue it."""
        self.repeats = 0

    def accept(self, stamp: int, timeout: float) -> tuple[bool, str | None]:
        """Whether the incoming state is new and usable, and the cause for a stop."""
        if stamp == self.stamp:
            self.repeats += 1
            return False, None
        dt = math.inf if self.stamp is None else (stamp - self.stamp) * 1e-9
        flaw, joint = self._inspect(dt if dt > 0 else math.inf)
        if flaw == NOT_FINITE:
            position, rate = self.incoming[:2, joint]
            what = f"velocity {rate}" if abs(position) < _ABSURD else f"position {position}"
            return False, f"joint state: {self._names[joint]} has the non-finite or absurd {what}"
        self.stamp, self.repeats = stamp, 0
        self.dt = dt if 0 < dt <= timeout and not flaw else 0.0
        if timeout < dt < math.inf:
            return True, f"joint state: stale, none was seen for {1e3 * dt:.0f} ms"
        if dt < 0:
            return True, f"joint state: its clock ran backwards by {-dt:.3f} s"
        return True, f"joint state: {self._names[joint]} jumped" if flaw else None


class RequestStream:
    """Torque requests, each stamped with the state that it answers."""

    def __init__(self, robot: Robot) -> None:
        self._names = robot.joint_names
        self.incoming, self.torque = np.zeros((2, len(self._names)))
        self._copy = bind(_copy_if_finite, self.incoming, self.torque)
        self.stamp: int | None = None
        self.age = math.inf
        self.fault: str | None = None

    def accept(self, stamp: int, state_stamp: int | None) -> None:
        if (joint := self._copy()) >= 0:
            self.fault = (
                f"request: non-finite torque {self.incoming[joint]} for {self._names[joint]}"
            )
        else:
            self.stamp, self.fault = stamp, None
            self.grow_older(0.0, state_stamp)

    def grow_older(self, by: float, state_stamp: int | None) -> None:
        """A gap in the states is not the controller's fault, so the caller says how much to count."""
        self.age += by
        if self.stamp is not None and state_stamp is not None and self.stamp <= state_stamp:
            self.age = min(self.age, (state_stamp - self.stamp) * 1e-9)
