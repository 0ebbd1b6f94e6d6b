"""The only way by which a torque leaves the gate."""

import math

import numpy as np

from gems_control.kernels.compiled import bind, helper, kernel
from gems_description.model import Array


@helper
def reach(last: float, peak: float, step: float) -> tuple[float, float]:
    """The lowest and highest torque that may follow the `last`, which may change by `step`.

    One that is over a lowered `peak` comes down to it as fast as it may.
    """
    return min(max(-peak, last - step), last + step), max(min(peak, last + step), last - step)


@kernel
def permit(last: Array, wanted: Array, peak: Array, rate: Array, elapsed: float) -> bool:
    """Move `last` as near to `wanted` as may be. If that is not finite, leave it, and say False."""
    for j in range(last.size):
        if not math.isfinite(wanted[j]):
            return False
    for j in range(last.size):
        lowest, highest = reach(last[j], peak[j], rate[j] * elapsed)
        last[j] = min(max(wanted[j], lowest), highest)
    return True


class Exit:
    """Remembers the last message, and lets the next differ from it only as the limits allow.

    Attributes:
        wanted: Fill it, then call `release` [N m].
        last: What was last released [N m], with the weight even where firmware will add that.
        peak: Each joint's largest torque [N m].
        rate: Its fastest change [N m/s].
    """

    def __init__(self, joints: int) -> None:
        self.wanted, self.last, self.peak, self.rate = np.zeros((4, joints))
        self._sent_at = -math.inf
        self._permit = bind(permit, self.last, self.wanted, self.peak, self.rate, floats=1)

    def begin(self, torque: Array) -> None:
        """Take the torque that acts before the first message."""
        self.last[:] = np.clip(np.nan_to_num(torque), -self.peak, self.peak)

    def elapsed(self, now: float, longest: float) -> float:
        """The time [s] since the last message. Past `longest`, a pause earns no larger step."""
        return min(now - self._sent_at, longest) if now > self._sent_at else 0.0

    def release(self, now: float, longest: float) -> bool:
        """Make `last` the message for time `now` [s]. Says whether `wanted` was finite."""
        finite: bool = self._permit(self.elapsed(now, longest))
        self._sent_at = now
        return finite
