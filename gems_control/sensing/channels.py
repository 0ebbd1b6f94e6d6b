"""One number from one sensor: riding through a bad sample, and noticing a frozen one."""

import math

from gems_control.kernels.compiled import Record, Records, helper, records

RIDDEN_SAMPLES = 3
"""Bad samples in a row that are replaced by a prediction. More are a fault."""

_AGITATED_FOR = 0.05  # s after a confirmed step, in which further steps are believed at once
_FROZEN_AFTER = 0.02  # s, and at least this many samples:
_FROZEN_SAMPLES = 20
_NOISY = 0.45  # share of samples that turn back; white noise has 2/3, and a last bit's dither less
_NOISE_MEMORY = 200  # samples


def channels(shape: int | tuple[int, ...]) -> Records:
    """The memory of some channels. `value` is the output."""
    made = records(
        shape,
        value=float,
        doubted=float,  # the sample that was last held back
        doubted_for=float,  # s
        bad_samples=int,  # in a row
        agitated_for=float,  # s still to go
        sample=float,  # the last one, good or not
        change=float,  # the last that was not zero
        noisiness=float,
        unchanged_samples=int,
        unchanged_for=float,  # s
    )
    made["value"] = math.nan
    return made


@helper
def despike(
    channel: Record, sample: float, largest_step: float, repeat_time: float, dt: float
) -> int:
    """Follow a signal that can step, such as a velocity or a force.

    A step over `largest_step` is held back until the next sample confirms it. A sensor that is
    slower than the loop repeats itself, so for `repeat_time` the same number confirms nothing.

    Returns:
        1 if this sample showed that those before it were a spike, else 0.
    """
    channel.agitated_for -= dt
    if not math.isfinite(sample):
        channel.bad_samples += 1
        return 0
    if abs(sample - channel.value) > largest_step and channel.agitated_for <= 0.0:
        repeated = sample == channel.doubted and channel.doubted_for < repeat_time
        if channel.doubted_for == 0.0 or repeated:
            channel.doubted = sample
            channel.doubted_for += dt
            return 0
        channel.agitated_for = _AGITATED_FOR
        channel.doubted_for = 0.0
    spiked = channel.doubted_for > 0.0 or channel.bad_samples > 0
    spiked = spiked and math.isfinite(channel.value)
    channel.value = sample
    channel.doubted_for = 0.0
    channel.bad_samples = 0
    return int(spiked)


@helper
def is_frozen(channel: Record, sample: float, dt: float) -> bool:
    """Take a sample, and say whether a signal that was noisy now repeats itself to the last bit.

    Mock hardware, a coarse encoder at rest and an ideal simulation repeat themselves too, but
    they were never noisy.
    """
    change = sample - channel.sample
    channel.sample = sample
    if change == 0.0:
        channel.unchanged_samples += 1
        channel.unchanged_for += dt
        stood = channel.unchanged_samples >= _FROZEN_SAMPLES
        stood = stood and channel.unchanged_for >= _FROZEN_AFTER
        return stood and channel.noisiness > _NOISY and sample != 0.0
    fading = 1.0 - 1.0 / _NOISE_MEMORY
    turned_back = change * channel.change < 0.0 and abs(change) > 1e-7
    channel.noisiness *= fading ** (channel.unchanged_samples + 1)
    channel.noisiness += turned_back / _NOISE_MEMORY
    channel.change = change
    channel.unchanged_samples = 0
    channel.unchanged_for = 0.0
    return False
