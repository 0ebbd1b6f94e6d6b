"""Edges, kerbs and slopes under a walk, and people against a stand, judged by the simulator."""

import math

import numpy as np
import pytest

from gems_control.bench import balance, bystanders, trips
from gems_control.bench.floors import block
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.standing import standing_rig
from gems_control.bench.walking import comes_to_stand, cruise, fallen, walk_for, walking_rig
from gems_control.estimation.lasting_force import LastingForce
from gems_control.safety.regions import REGIONS
from gems_control.simulation.scene import Obstacle

CHEST = REGIONS["chest"]


def test_a_slab_is_as_hard_underfoot_as_the_floor(limits):
    rig = walking_rig(limits, obstacles=(block(limits, 0.2, 0.01),))
    walk_for(rig, 1.6, trips.USUAL)
    on_slab = rig.trace(0.3, lambda: rig.soles()[rig.simulation.plant.foot_loads().argmax()])
    assert 0.3 < on_slab[:, 0].min() <= on_slab[:, 0].max() < 0.8
    assert np.median(on_slab[:, 2]) == pytest.approx(0.01, abs=0.0005)


@pytest.mark.parametrize("edge", [0.3, 0.38, 0.46])
def test_it_walks_on_over_an_unseen_slab_of_two_centimetres(limits, edge):
    rig = walking_rig(limits, seed=3, obstacles=(block(limits, edge, 0.02),))
    assert walk_for(rig, 3.8, trips.USUAL), rig.gate.state
    assert rig.soles()[:, 0].min() > edge + 0.75
    assert abs(rig.gate.estimator.floor.slope["x"]) < 0.02


def test_it_finds_the_slope_that_it_walks_on(limits):
    rig = walking_rig(limits, seed=3, slope=math.radians(8))
    assert walk_for(rig, 2.5, trips.USUAL), rig.gate.state
    slope = rig.gate.estimator.floor.slope
    assert (slope["x"], slope["y"]) == pytest.approx((math.sin(math.radians(8)), 0), abs=0.015)


@pytest.mark.parametrize("edge", [0.7, 0.82])
def test_at_a_kerb_it_stays_upright_and_walks_no_further(limits, edge):
    rig = walking_rig(limits, seed=3, obstacles=(block(limits, edge, 0.15),))
    cruise(rig, trips.USUAL)
    rig.run(3.0)
    assert comes_to_stand(rig)
    soles = rig.soles()
    rig.run(1.0)
    assert rig.soles() == pytest.approx(soles, abs=0.01)
    assert not fallen(rig)


@pytest.mark.parametrize("mechanism", ["stand", "walk"])
def test_a_lean_of_120_newtons_that_ends_at_once_moves_no_foot(limits, mechanism):
    rig = standing_rig(limits, 3, mechanism=mechanism)
    for force in (120, -120):
        assert in_a_copy(lambda force=force: bystanders.lean(rig, force))()


def test_it_does_not_lean_against_the_gate_that_brakes_its_ankles(limits):
    rig = standing_rig(limits, 3)
    rig.set(coordinates__centre__goal=[-0.01, 0, 0.85])
    rig.run(2.5)
    assert rig.gate.state.startswith("limited: joint limit")
    assert rig.centre()[2] == pytest.approx(0.85, abs=0.015)


def test_a_lasting_force_is_found_from_a_pendulums_motion_and_forgotten_when_it_ends():
    lasting = LastingForce(sole=0.125)
    frequency, point, dt = 3.2, 0j, 0.001
    found = []
    for offset in [0j] * 1500 + [0.1 - 0.05j] * 1500 + [0j] * 100:
        pressure = 3 * point  # Its model is off by 3 cm.
        point += dt * frequency * (point - pressure + offset + 0.03)
        lasting.update(point, pressure, frequency, dt)
        found.append(lasting.offset)
    assert found[2999] == pytest.approx(0.1 - 0.05j, abs=0.002)
    assert abs(found[-1]) < 0.03


def test_it_does_not_go_on_leaning_on_somebody_who_cannot_give_way(limits):
    person = Obstacle("person", (9, 9, 0), (0.1, 0.3, 0.2), CHEST.stiffness)
    rig = standing_rig(limits, 3, obstacles=(person,))
    plant = rig.simulation.plant
    torso = rig.truth.frame_position(rig.true_q, "torso", (0, 0, 0.1))
    place = torso + np.array([0.155, 0, 0])
    for _ in range(600):  # They are pushed into it by 2 cm, and pinned there.
        place[0] -= 0.025 / 600
        plant.move_obstacle(0, place)
        rig.step()
    forces = rig.trace(3.0, lambda: plant.contact_force)
    assert 0 < forces.max() < CHEST.quasi_static
    assert forces[-500:].max() < 0.5 * CHEST.quasi_static
    assert rig.slip() < 0.01


def test_a_foot_that_comes_down_on_somebody_lands_beside_them(limits):
    person = Obstacle("person", (9, 9, 0), (0.2, 0.1, 0.04), CHEST.stiffness)
    rig = standing_rig(limits, 5, obstacles=(person,))
    plant = rig.simulation.plant
    balance.lift_a_foot(rig)
    plant.move_obstacle(0, rig.soles()[1] - (0, 0, 0.03))
    rig.simulation.push("torso", [0, -60, 0, 0, 0, 0], 0.3)
    forces = rig.trace(2.0, lambda: plant.contact_force)
    touch = (forces > 0).argmax()
    assert 0 < forces.max() < 0.6 * 9.81 * limits.robot.mass
    assert forces[touch + 500 :].max() < CHEST.quasi_static
    assert rig.soles()[:, 2] == pytest.approx(0, abs=0.002)
    assert not fallen(rig)
