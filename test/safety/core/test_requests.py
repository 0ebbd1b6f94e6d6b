import math

import pytest

from gems_control.safety.core.faults import Fault
from gems_control.safety.core.requests import Requests

TIMEOUT = 0.015
MS = 10**6


class Stream(Requests):
    now = 10**10

    def __init__(self):
        super().__init__(["hip", "knee"])

    def state(self, torque=None, age=0, unfit=False, claim=False):
        """The next state, 1 ms on, with a request that answers the one `age` ms before it."""
        self.now += MS
        self.grow_older(0.001, self.now, TIMEOUT)
        if torque is not None:
            self.incoming[:] = torque
            why = (lambda: "it would fall") if unfit else None
            self.offer(self.now - age * MS, claim, self.now, TIMEOUT, lambda: why)
        return self.fault(TIMEOUT)


@pytest.fixture
def stream():
    stream = Stream()
    assert stream.state() is Fault.NO_REQUEST
    assert stream.state([1, 2]) is None
    return stream


def test_the_last_request_serves_until_the_timeout(stream):
    faults = [stream.state() for _ in range(20)]
    assert faults.index(Fault.NO_REQUEST) in (14, 15)
    assert stream.describe(TIMEOUT) == "request: stale, none for a state of the last 15 ms"


@pytest.mark.parametrize(("age", "way"), [(10_000, "10 s before"), (-10_000, "10 s after")])
def test_a_misdated_request_is_never_used_and_claims_nothing(stream, age, way):
    faults = [stream.state([9, 9], age, claim=True) for _ in range(20)]
    assert (stream.torque.tolist(), stream.claim, faults[-1]) == ([1, 2], False, Fault.NO_REQUEST)
    assert way in stream.describe(TIMEOUT)


@pytest.mark.parametrize("age", [-2, 14])
def test_a_request_for_a_nearby_state_is_used(stream, age):
    assert stream.state([3, 4], age) is None
    assert stream.torque.tolist() == [3, 4]
    assert stream.age == pytest.approx(max(age, 0) / 1000)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_request_that_is_not_finite_is_a_fault_until_a_good_one_comes(stream, bad):
    assert stream.state([0, bad]) is Fault.BAD_REQUEST
    assert stream.describe(TIMEOUT) == f"request: non-finite torque {bad} for knee"
    assert stream.torque.tolist() == [1, 2]
    assert stream.state([1, 2]) is None


def test_the_time_for_which_the_torque_stays_the_same_is_counted(stream):
    for _ in range(9):
        stream.state([1, 2])
    assert stream.same_for == pytest.approx(0.009)
    stream.state([1, 2.0001])
    assert stream.same_for == 0


def test_a_gap_in_the_states_is_not_blamed_on_the_controller(stream):
    stream.grow_older(2.0, stream.now + 2000 * MS, TIMEOUT)
    assert stream.fault(TIMEOUT) is None


def test_unfit_requests_are_not_used_and_add_up_among_fit_ones(stream):
    assert [stream.state([9, 9], unfit=True) for _ in range(10)] == [None] * 10
    assert stream.torque.tolist() == [1, 2]
    faults = [stream.state([9, 9], unfit=step % 4 > 0) for step in range(20)]
    assert faults[-1] is Fault.UNFIT_REQUEST
    assert stream.describe(TIMEOUT) == "it would fall"
