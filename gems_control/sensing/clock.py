"""The time between joint states, from stamps that may jitter."""

from gems_control.kernels.compiled import Record, bind, kernel, record

_MOST_JITTER = 0.002  # s by which a stamp may lie before the last one
_MEMORY = 200  # states
_PULL = 0.05  # share of its error by which the smooth clock follows a stamp


@kernel
def _smooth(clock: Record, elapsed: float) -> tuple[float, float]:
    """The time step for a stamp that lies `elapsed` after the last, and the mean period."""
    clock.count += 1
    gain = 1 / min(clock.count, _MEMORY)
    # A gap is not a slower rate, unless it keeps coming.
    counted = elapsed if clock.count < 10 else min(elapsed, 2 * clock.period + _MOST_JITTER)
    clock.period = max(clock.period + gain * (counted - clock.period), 1e-5)
    off_beat = abs(elapsed - clock.period * max(round(elapsed / clock.period), 1))
    clock.jitter += gain * (off_beat - clock.jitter)
    error = clock.lead + elapsed - clock.period
    followed = _PULL * error if abs(error) < 3 * clock.jitter else error
    step = max(clock.period + followed, clock.period / 4)
    clock.lead += elapsed - step
    return step, clock.period


class StateClock:
    """Measures the period, and tells jitter from a skipped state by how regular stamps have been.

    Attributes:
        stamp: Of the last state [ns], or None before the first.
        period: Mean time between states [s]. It starts as the declared one.
    """

    def __init__(self, period: float) -> None:
        self.stamp: int | None = None
        self.period = period
        self.memory = record(
            period=float,
            count=int,
            jitter=float,
            lead=float,  # of the last stamp over the smooth clock
        )
        self.memory["period"] = period
        self._smooth = bind(_smooth, self.memory, floats=1)

    def advance(self, stamp: int, timeout: float) -> tuple[float, str | None]:
        """Take a new state's stamp [ns].

        Returns:
            The time step [s], which is 0 if this state does not continue the last, and the
            fault if there is one.
        """
        previous = self.stamp
        self.stamp = stamp
        if previous is None:
            return 0.0, None
        elapsed = (stamp - previous) * 1e-9
        if -_MOST_JITTER <= elapsed <= timeout:
            step, self.period = self._smooth(elapsed)
            return step, None
        self.memory["lead"] = 0.0
        if elapsed > timeout:
            return 0.0, f"stale, none was seen for {1e3 * elapsed:.0f} ms"
        return 0.0, f"its clock ran backwards by {-elapsed:.3f} s"
