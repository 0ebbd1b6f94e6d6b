import numpy as np
import pytest

from gems_control.sensing.clock import StateClock


def steps(clock, seconds):
    return np.array([clock.advance(round(1e9 * time), 0.05)[0] for time in seconds])[1:]


def test_jitter_is_smoothed_out_and_no_time_is_lost(random):
    times = 0.001 * np.arange(3000) + random.uniform(0, 0.0009, 3000)
    taken = steps(StateClock(0.001), times)
    assert taken[500:].std() < 0.15 * np.diff(times).std()
    assert taken.sum() == pytest.approx(times[-1] - times[0], abs=0.001)


def test_a_skipped_state_is_a_long_step_and_no_slower_rate():
    clock = StateClock(0.001)
    taken = steps(clock, 0.001 * np.delete(np.arange(400), [300, 301]))
    assert taken[299] == pytest.approx(0.003)
    assert clock.period == pytest.approx(0.001, rel=0.02)


def test_a_rate_that_is_not_the_declared_one_is_measured():
    clock = StateClock(0.001)
    steps(clock, 0.004 * np.arange(50))
    assert clock.period == pytest.approx(0.004)


@pytest.mark.parametrize(
    ("then", "fault"),
    [(1.2, "stale, none was seen for 200 ms"), (0.5, "its clock ran backwards by 0.500 s")],
)
def test_a_leap_is_named_once_and_the_new_time_is_followed(then, fault):
    clock = StateClock(0.001)
    clock.advance(10**9, 0.05)
    assert clock.advance(round(1e9 * then), 0.05) == (0.0, fault)
    assert clock.advance(round(1e9 * then) + 10**6, 0.05) == (pytest.approx(0.001), None)
