"""The time between joint states, from stamps that may jitter."""

_MOST_JITTER = 0.002  # s by which a stamp may lie before the last one
_MEMORY = 200  # states
_PULL = 0.05  # share of its error by which the smooth clock follows a stamp


class StateClock:
    """Measures the period, and tells jitter from a skipped state by how regular stamps have been.

    Attributes:
        stamp: Of the last state [ns], or None before the first.
        period: Mean time between states [s]. It starts as the declared one.
    """

    def __init__(self, period: float) -> None:
        self.stamp: int | None = None
        self.period = period
        self._count = 0
        self._jitter = 0.0
        self._lead = 0.0  # of the last stamp over the smooth clock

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
        if elapsed > timeout:
            self._lead = 0.0
            return 0.0, f"stale, none was seen for {1e3 * elapsed:.0f} ms"
        if elapsed < -_MOST_JITTER:
            self._lead = 0.0
            return 0.0, f"its clock ran backwards by {-elapsed:.3f} s"
        return self._smooth(elapsed), None

    def _smooth(self, elapsed: float) -> float:
        self._count += 1
        gain = 1 / min(self._count, _MEMORY)
        # A gap is not a slower rate, unless it keeps coming.
        counted = elapsed if self._count < 10 else min(elapsed, 2 * self.period + _MOST_JITTER)
        self.period = max(self.period + gain * (counted - self.period), 1e-5)
        off_beat = abs(elapsed - self.period * max(round(elapsed / self.period), 1))
        self._jitter += gain * (off_beat - self._jitter)
        error = self._lead + elapsed - self.period
        followed = _PULL * error if abs(error) < 3 * self._jitter else error
        step = max(self.period + followed, self.period / 4)
        self._lead += elapsed - step
        return step
