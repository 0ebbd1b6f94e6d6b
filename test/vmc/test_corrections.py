"""Friction compensation, the steady correction and elastic gears, on masses integrated here."""

import collections
import dataclasses
import math

import numpy as np
import pytest
from support import sliders

from gems_control import Controller, InputError, Robot, vmc
from gems_control.hold.joints import joint_gains
from gems_control.vmc.stability import Stability
from gems_description.model import Drive

DT = 0.001
SPRUNG = {"spring": vmc.LinearSpring("y", 500), "damper": vmc.LinearDamper("y", 40)}


def slider(**drive):
    model = sliders(1).model
    joint = dataclasses.replace(model.joints["s0"], drive=Drive(**drive))
    return Robot(dataclasses.replace(model, joints={"s0": joint}))


def mechanism(robot, **components):
    return Controller.from_dict(
        robot, {"coordinates": {"y": vmc.Joints()}, "components": components}
    )


def slide(controller, y, v=0.0, friction=0.0, load=0.0):
    """The places of 1 kg over 4 s. It takes 1.4 times its `friction` to start."""
    places = []
    for _ in range(4000):
        force = controller.step([y], [v], DT)[0] + load
        if v or abs(force) > 1.4 * friction:
            faster = v + DT * (force - math.copysign(friction, v or force))
            v = 0.0 if friction and faster * v < 0 else faster
        y += DT * v
        places.append(y)
    return np.array(places)


def test_declared_friction_is_overcome_and_the_joint_comes_to_rest():
    robot = slider(coulomb_friction=5)
    assert slide(mechanism(robot, **SPRUNG), 0.012, friction=5)[-1] == 0.012
    helped = mechanism(
        robot, **SPRUNG, help=vmc.FrictionCompensation("y"), rest=vmc.SteadyCorrection("y", 5)
    )
    places = slide(helped, 0.012, friction=5)
    assert abs(places[-1]) < 0.001
    assert np.ptp(places[-1000:]) == 0


def test_compensating_friction_that_is_not_there_makes_nothing_run_away():
    too_much = vmc.FrictionCompensation("y", 50)
    coasting = slide(mechanism(slider(), help=too_much), 0.0, v=0.1)
    assert coasting[-1] == pytest.approx(0.4)
    assert abs(slide(mechanism(slider(), **SPRUNG, help=too_much), 0.05)[-1000:]).max() < 1e-4


def test_a_steady_load_is_taken_up_to_the_bound_and_no_further():
    def rest(load):
        corrected = mechanism(slider(), **SPRUNG, rest=vmc.SteadyCorrection("y", 5, rate=3))
        return slide(corrected, 0.0, load=load)[-1]

    assert rest(4) == pytest.approx(0, abs=0.0011)
    assert rest(12) == pytest.approx((12 - 5) / 500, rel=0.01)
    assert rest(30) == pytest.approx(30 / 500, rel=0.01)  # Out of reach, only the spring is left.


def test_friction_is_compensated_only_on_joints():
    coordinates = {"y": vmc.Joints(), "size": vmc.Norm("y")}
    with pytest.raises(InputError, match="needs a Joints coordinate"):
        Controller.from_dict(
            slider(),
            {"coordinates": coordinates, "components": {"it": vmc.FrictionCompensation("size")}},
        )


def rings(damping, rotor, link, stiffness):
    """Whether a damper on the motor, 2.5 ms late, makes a rotor and its link swing ever more."""
    h = DT / 10
    late = collections.deque([0.0] * 25)
    twist, motor, load = 0.0, 1.0, 0.0
    for _ in range(3000):
        late.append(motor)
        gear = stiffness * twist + 0.1 * math.sqrt(stiffness * rotor) * (motor - load)
        motor += h * (-damping * late.popleft() - gear) / rotor
        load += h * gear / link
        twist += h * (motor - load)
    return abs(motor) + abs(load) > 1


def test_the_bound_on_damping_and_the_holds_gain_heed_a_soft_gear():
    def most_damping(robot):
        damped = mechanism(robot, damper=vmc.LinearDamper("y", 1))
        held = joint_gains(robot, np.array([1000.0]), 0.0025)[1][0]
        return Stability(damped.mechanism, 1000, 0.002).bounds()[0].highest, held

    rigid, soft = slider(reflected_inertia=0.1), slider(reflected_inertia=0.1, stiffness=2000)
    plant = (0.1, rigid.mass_matrix([0])[0, 0] - 0.1, 2000)
    assert all(rings(damping, *plant) for damping in most_damping(rigid))
    bound, held = most_damping(soft)
    assert not rings(0.85 * bound, *plant)
    assert not rings(held, *plant)
    assert rings(1.15 * bound, *plant)
