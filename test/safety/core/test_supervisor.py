import itertools

import pytest

from gems_control.safety.core.faults import Action, Fault, Until
from gems_control.safety.core.modes import LIMITERS, MONITORS, Authority, Mode, Support, rules_of
from gems_control.safety.core.supervisor import Supervisor

AUTHORITIES = {
    Action.HOLD: Authority.HOLDING,
    Action.LOWER: Authority.LOWERING,
    Action.HAND_OVER: Authority.HANDED_OVER,
}


def following(on_feet=False):
    supervisor = Supervisor(on_feet)
    assert supervisor.resume()
    assert supervisor.settle().authority is Authority.FOLLOWING
    return supervisor


@pytest.mark.parametrize("fault", Fault)
def test_each_fault_acts_and_ends_as_its_row_says(fault):
    supervisor, handling = following(), fault.handling
    if handling.patience:
        supervisor.find("source", fault, lambda: "early", 0.6 * handling.patience)
        assert supervisor.settle().authority is Authority.FOLLOWING
    supervisor.find("source", fault, lambda: "why", 0.6 * handling.patience)
    supervisor.find("source", fault, lambda: "why", 0.001)
    assert supervisor.settle().authority is AUTHORITIES[handling.action]
    assert (supervisor.cause, supervisor.worst(), supervisor.resume()) == ("why", "why", False)
    assert supervisor.for_good == (handling.until is not Until.GONE)

    supervisor.clear("source")
    assert supervisor.settle().authority is not Authority.FOLLOWING
    assert supervisor.resume() == (handling.until is Until.GONE)
    supervisor.limits_changed()
    assert supervisor.resume() == (handling.until is not Until.RESTART)


def test_evidence_that_pauses_starts_its_patience_anew():
    supervisor = following()
    for _ in range(5):
        supervisor.find("source", Fault.UNMET, str, 0.9 * Fault.UNMET.handling.patience)
        supervisor.clear("source")
    assert supervisor.settle().authority is Authority.FOLLOWING


def test_while_waiting_a_fault_bars_the_start_and_does_not_latch():
    supervisor = Supervisor(False)
    supervisor.find("source", Fault.COLLISION, lambda: "touched")
    assert (supervisor.settle().authority, supervisor.resume()) == (Authority.WAITING, False)
    supervisor.clear("source")
    assert (supervisor.worst(), supervisor.resume()) == (None, True)


def test_the_first_cause_stays_and_the_gravest_bars_the_reset():
    supervisor = following()
    supervisor.find("a", Fault.RIVAL, lambda: "first")
    supervisor.find("b", Fault.COLLISION, lambda: "graver")
    supervisor.stop("later")
    assert (supervisor.cause, supervisor.worst()) == ("first", "graver")


def test_a_monitor_that_a_mode_lacks_bars_nothing_in_it():
    supervisor = following(on_feet=True)
    supervisor.find("links", Fault.COLLISION, lambda: "touched")
    assert supervisor.settle() == Mode(Authority.HOLDING, Support.STANDING)
    assert supervisor.resume()


def test_in_any_history_requests_are_followed_only_after_a_reset_with_no_fault_since(random):
    supervisor, faults = Supervisor(True), [f for f in Fault if f.handling.until is Until.GONE]
    may_follow, resumed = False, 0
    for _ in range(20_000):
        source = "ab"[random.integers(2)]
        match random.integers(8):
            case 0:
                supervisor.find(source, faults[random.integers(len(faults))], str, 1.0)
                may_follow = False
            case 1:
                may_follow = supervisor.resume()
                resumed += may_follow
            case 2:
                supervisor.steps.follow(bool(random.integers(2)))
            case 3:
                supervisor.commanding = bool(random.integers(4))
            case _:
                supervisor.clear(source)
        following = supervisor.settle().authority is Authority.FOLLOWING
        assert following == (may_follow and supervisor.commanding)
    assert resumed > 500


@pytest.mark.parametrize(
    "mode", list(itertools.starmap(Mode, itertools.product(Authority, Support)))
)
def test_only_steps_widen_a_limit_and_a_mode_has_the_checks_of_its_rows(mode):
    rules = rules_of(mode)
    assert (rules.quick_legs or rules.quick_body) == (mode.support is Support.STEPPING)
    assert set(rules.monitors) == {name for name in MONITORS if mode in MONITORS[name]}
    assert set(rules.limiters) == {name for name in LIMITERS if mode in LIMITERS[name]}
    if mode.authority is Authority.FOLLOWING and mode.support is not Support.FIXED:
        assert {"balance", "stride"} & set(rules.monitors), "some monitor must screen requests"


def test_a_robot_that_has_ignored_its_commands_is_doubted_until_it_runs_again():
    supervisor = Supervisor(on_feet=False)
    supervisor.find("plant", Fault.OWN_STOP, str)
    supervisor.clear("plant")
    assert not supervisor.heeded
    assert supervisor.resume() and supervisor.heeded
