import math

import numpy as np
import pytest

from gems_control.safety.core.exit import Exit, permit

ODD = [math.nan, math.inf, -math.inf, 1e300, -1e300, 0.0]


def opened(last=0.0):
    exit = Exit(2)
    exit.peak[:], exit.rate[:] = (10, 100), (1000, 2000)
    exit.begin(np.full(2, last))
    exit.wanted[:] = exit.last
    exit.release(0.0, 0.002)
    return exit


def test_a_step_becomes_a_ramp_at_the_rate_up_to_the_peak():
    exit = opened()
    exit.wanted[:] = 1e9, -1e9
    for step in range(1, 60):
        assert exit.release(step / 1000, 0.002)
        assert exit.last == pytest.approx([min(step, 10), -min(2 * step, 100)])


@pytest.mark.parametrize(("now", "moved"), [(0.0, 0), (-5.0, 0), (0.0005, 0.5), (60.0, 2)])
def test_only_time_that_has_passed_earns_a_step_and_a_pause_no_large_one(now, moved):
    exit = opened()
    exit.wanted[:] = 10
    exit.release(now, 0.002)
    assert exit.last[0] == pytest.approx(moved)


def test_a_lowered_peak_is_reached_at_the_rate():
    exit = opened(10.0)
    exit.peak[0] = 7.5
    sent = [exit.release(step / 1000, 0.002) and exit.last[0] for step in range(1, 5)]
    assert sent == pytest.approx([9, 8, 7.5, 7.5])


def test_the_torque_before_the_first_message_is_finite_and_within_the_peak():
    exit = opened()
    exit.begin(np.array([50, math.nan]))
    assert exit.last.tolist() == [10, 0]


@pytest.mark.parametrize("function", [permit, permit.py_func], ids=["compiled", "plain"])
def test_whatever_is_wanted_the_next_torque_is_finite_and_within_both_limits(function, random):
    last, peak, rate = np.zeros(3), np.array([1.0, 50, 300]), np.array([100.0, 2000, 12000])
    for _ in range(3000):
        wanted = np.where(random.random(3) < 0.1, random.choice(ODD, 3), random.normal(0, 200, 3))
        before, elapsed = last.copy(), random.uniform(0, 0.002)
        finite = function(last, wanted, peak, rate, elapsed)
        assert finite == np.isfinite(wanted).all()
        assert (abs(last) <= peak).all()
        assert (abs(last - before) <= finite * rate * elapsed + 1e-9).all()
