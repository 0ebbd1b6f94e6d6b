"""People near a robot that may step: the separation, and the operator's word."""

import dataclasses
import math

import numpy as np
import pytest

from gems_control import InputError
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.walking import (
    Velocity,
    comes_to_stand,
    cruise,
    shove,
    walk_for,
    walking_rig,
)
from gems_control.runtime.links import Sighting
from gems_control.runtime.sightings import take_sighting
from gems_control.runtime.veto import Veto
from gems_control.simulation.scene import Person, load_scene

WALK = Velocity(0.5)


@pytest.fixture(scope="module")
def standing(limits):
    rig = walking_rig(limits, seed=3)
    return lambda trial: in_a_copy(lambda: trial(rig))()


@pytest.fixture(scope="module")
def walking(limits):
    rig = walking_rig(limits, seed=3)
    cruise(rig, WALK)
    rig.run(2.4)
    return lambda trial: in_a_copy(lambda: trial(rig))()


def place(rig, *people):
    rig.simulation.scene = dataclasses.replace(rig.simulation.scene, people=people)


def silence(rig):
    rig.on_sample = lambda sample: setattr(sample, "people", None)


def warning(rig):
    return rig.gating.status().warnings.get("people", "")


def test_it_stands_before_somebody_who_hurries_can_reach_it_and_walks_on_when_they_leave(walking):
    def trial(rig):
        ahead = rig.place().real + 11 + 1.6 * rig.simulation.time
        place(rig, Person("runner", (ahead, 0, 0), (-1.6, 0, 0)))
        rig.run(8, lambda: not rig.gate.stepping)
        gap = ahead - 1.6 * rig.simulation.time - rig.place().real
        said = rig.gate.state, warning(rig)
        place(rig)
        rig.run(1.5)
        return gap, said, rig.gate.stepping

    gap, (state, said), walks_on = walking(trial)
    assert 2 < gap < 8
    assert state == "running"
    assert "somebody is" in said
    assert walks_on


def test_a_controller_that_does_not_slow_down_is_stopped_in_time(walking):
    def trial(rig):
        rig.gate_end.listener = None  # So vmc hears no more of the speed that is permitted.
        ahead = rig.place().real + 9 + 1.6 * rig.simulation.time
        place(rig, Person("runner", (ahead, 0, 0), (-1.6, 0, 0)))
        rig.run(4, lambda: not rig.gate.running)
        cause = rig.gate.cause
        rig.run(4, lambda: not rig.gate.stepping)
        return cause, ahead - 1.6 * rig.simulation.time - rig.place().real, comes_to_stand(rig)

    cause, gap, stands = walking(trial)
    assert cause.startswith("people: the controller steps with somebody")
    assert gap > 2
    assert stands


def test_a_tracker_that_falls_silent_ends_the_walk(walking):
    def trial(rig):
        silence(rig)
        return rig.run(4, lambda: not rig.gate.stepping), rig.gate.state, warning(rig)

    seconds, state, said = walking(trial)
    assert seconds < 3.5
    assert state == "running"
    assert "not known to be clear" in said


def test_an_operators_word_permits_a_walk_until_the_next_stop(standing):
    def trial(rig):
        def steps():
            cruise(rig, WALK)
            return rig.run(1.4, lambda: rig.gate.stepping) < 1.4

        silence(rig)
        rig.run(0.4)
        unknown = steps()
        rig.gate.declare_clear(True)
        declared = steps()
        rig.gate.stop("asked for")
        assert comes_to_stand(rig)
        rig.gate.reset()
        return unknown, declared, steps(), rig.gate.state

    assert standing(trial) == (False, True, False, "running")


def test_an_operator_can_bar_a_walk_but_cannot_talk_a_person_away(standing):
    def trial(rig):
        rig.gate.declare_clear(False)
        rig.run(0.05)
        walk_for(rig, 1, WALK)
        barred = warning(rig)
        place(rig, Person("near", (0, 3, 0)))
        rig.run(0.1)
        rig.gate.declare_clear(True)
        walk_for(rig, 1, WALK)
        return barred, warning(rig), rig.footfalls, rig.gate.support

    barred, near, footfalls, support = standing(trial)
    assert "declared not to be clear" in barred
    assert "somebody is 3.0 m away" in near
    assert (footfalls, support) == (0, "standing")


@pytest.mark.parametrize(
    ("sighting", "cause"),
    [
        (Sighting(1, "odom", []), "its stamp is"),
        (Sighting(0, "map", [(1, 2, 0)]), "map"),
        (Sighting(0, "", [(math.nan, 2, 0)]), "not finite"),
    ],
)
def test_a_report_that_cannot_be_used_is_refused(standing, sighting, cause):
    def trial(rig):
        with pytest.raises(InputError) as refusal:
            take_sighting(rig.gate, sighting)
        return str(refusal.value)

    assert cause in standing(trial)


@pytest.mark.parametrize("side", [1, -1])
def test_a_catch_begins_with_the_foot_that_is_further_from_a_person(standing, side):
    def trial(rig):
        place(rig, Person("near", (0.8, 0.5 * side, 0)))
        shove(rig, 60)
        rig.run(1, lambda: rig.soles()[:, 2].max() > 0.03)
        return rig.soles()[rig.soles()[:, 2].argmax(), 1], comes_to_stand(rig)

    across, stands = standing(trial)
    assert across * side < 0
    assert stands


def test_a_scene_has_people(write):
    scene = load_scene(write("people: {a: {position: [4, 0, 0], velocity: [-160 cm/s, 0, 0]}}"))
    assert scene.people == (Person("a", (4, 0, 0), (-1.6, 0, 0)),)


@pytest.mark.parametrize("lead", [0, 1, -1, 7, 500])
def test_a_zero_velocity_outlasts_another_senders_stream(lead):
    veto = Veto()
    times = np.arange(0, 3, 0.05)
    followed = []
    for number, time in enumerate(times, 600):
        followed.append(veto.admits(number, False, time, 0.5))
        if 1 <= time < 1.5:
            assert veto.admits(number - lead, True, time, 0.5)
    assert followed == (times <= 1).tolist()
    assert veto.admits(number + 1, True, 3.0, 0.5)
    assert veto.admits(number + 2, False, 3.05, 0.5)
