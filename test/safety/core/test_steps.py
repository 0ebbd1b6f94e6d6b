import pytest

from gems_control.safety.core.steps import STEP_WITHIN, UNLOADED_WITHIN, Footing, Steps

STANDS = Footing(raised=0, balanced=True, loaded=True)
SHIFTED = Footing(raised=0, balanced=True, loaded=False)
ON_ONE_FOOT = Footing(raised=1, balanced=True, loaded=False)
IN_STRIDE = Footing(raised=2, balanced=False, loaded=False)
DT = 0.01


def claim(steps, footing, seconds=DT):
    """The first cause for a stop in that time."""
    causes = (steps.judge(True, True, footing, DT) for _ in range(round(seconds / DT)))
    return next(filter(None, causes), None)


def test_a_claim_that_is_not_permitted_stops_and_widens_nothing():
    steps = Steps()
    assert "stepping.permitted is false" in steps.judge(True, False, IN_STRIDE, DT)
    assert not (steps.granted or steps.stepping)


@pytest.mark.parametrize("footing", [STANDS, SHIFTED, ON_ONE_FOOT])
def test_a_claim_alone_widens_nothing_and_is_a_fault_in_bounded_time(footing):
    steps = Steps()
    assert claim(steps, footing, STEP_WITHIN - 2 * DT) is None
    assert (steps.granted, steps.stepping) == (True, False)
    assert "has taken no step" in claim(steps, footing, 4 * DT)


def test_feet_alone_widen_nothing():
    steps = Steps()
    assert steps.judge(False, True, IN_STRIDE, DT) is None
    assert not steps.stepping


def test_a_claim_that_is_withdrawn_without_a_step_is_a_fault():
    steps = Steps()
    claim(steps, STANDS)
    assert "took no step" in steps.judge(False, True, STANDS, DT)


def test_a_shift_of_weight_that_no_step_follows_is_a_fault():
    steps = Steps()
    claim(steps, STANDS)
    assert (claim(steps, SHIFTED), steps.stepping) == (None, True)
    assert "has taken no step" in claim(steps, SHIFTED, STEP_WITHIN)


@pytest.mark.parametrize("unloads", [True, False])
def test_a_torque_that_lifts_a_foot_must_be_borne_out_at_once(unloads):
    steps = Steps()
    assert (claim(steps, STANDS._replace(lifting=True)), steps.stepping) == (None, True)
    claim(steps, SHIFTED if unloads else STANDS)
    cause = claim(steps, STANDS, UNLOADED_WITHIN)
    assert cause is None if unloads else "still bears its load" in cause


def walked():
    steps = Steps()
    for footing in [STANDS, SHIFTED, *[IN_STRIDE, STANDS] * 5, IN_STRIDE]:
        assert claim(steps, footing, 0.4) is None
    assert steps.stepping
    return steps


def test_a_walk_ends_on_both_feet_and_not_in_mid_stride():
    steps = walked()
    assert "left off in mid-stride" in steps.judge(False, True, IN_STRIDE, DT)
    assert steps.stepping
    assert steps.judge(False, True, STANDS, DT) is None
    assert not (steps.granted or steps.stepping)


def test_a_robot_that_rests_after_a_walk_gets_the_usual_limits_back_whatever_is_claimed():
    steps = walked()
    assert claim(steps, STANDS, STEP_WITHIN + 2 * DT) is None
    assert not steps.stepping
    assert "has taken no step" in claim(steps, STANDS, STEP_WITHIN + 2 * DT)


def test_a_foot_that_stays_in_the_air_is_a_fault():
    assert "has taken no step" in claim(walked(), IN_STRIDE, STEP_WITHIN)
