"""A third-order Butterworth filter that does not lag behind a change which it is told of."""

from gems_control.kernels.compiled import Record, Records, helper, records


def smoothers(count: int) -> Records:
    """The memory of some signals. `value` is the output."""
    return records(count, first=float, value=float, rate=float)


@helper
def start_at(signal: Record, sample: float) -> None:
    signal.first = sample
    signal.value = sample
    signal.rate = 0.0


@helper
def smooth(signal: Record, sample: float, expected: float, band: float, dt: float) -> float:
    """Take a sample that was `expected` to change by so much. The rest lags by 2 / `band` [s]."""
    share = min(band * dt, 0.5)
    signal.first += expected
    signal.first += share * (sample - signal.first)
    signal.value += expected
    signal.rate += share * (share * (signal.first - signal.value) - signal.rate)
    signal.value += signal.rate
    return float(signal.value)
