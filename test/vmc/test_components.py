import numpy as np
import pytest
from support import ROOT, derivative, sliders

from gems_control import Controller, GemsError, InputError, vmc
from gems_control.vmc.components.base import COMPONENT_TYPES, Kind

MATRIX = [[30, 5, 0], [5, 20, -4], [0, -4, 10]]
# Type, positional arguments, and named ones. virtualmodelcontrol takes the same.
CASES = [
    ("LinearSpring", (20,), {}),
    ("LinearSpring", ([10, 0, 30],), {}),
    ("LinearSpring", (MATRIX,), {}),
    ("TanhSpring", ([40, 400, 4], 2), {}),
    ("GaussianSpring", (50, 0.15), {}),
    ("SigmoidSpring", (2, 20, 0.1, 60), {}),
    ("SigmoidSpring", (2, 20, 0.2, 30), {"element_wise": False}),
    ("PolynomialSpring", ([10, 20, 30], 2, 0.1), {}),
    ("PolynomialSpring", (10, 1.5, 0.2), {"element_wise": False}),
    ("LimitSpring", (30, [-0.1, 0, -0.2], 0.1), {}),
    ("ContactSpring", (300,), {}),
    ("ContactSpring", (300, 0.05), {}),
    ("Gravity", (2,), {}),
    ("LinearDamper", ([1, 2, 3],), {}),
    ("LinearDamper", (MATRIX,), {}),
    ("TanhDamper", (20, 2), {}),
    ("DiodeDamper", (4,), {}),
    ("DiodeDamper", (4, -1), {}),
    ("ContactDamper", (7,), {}),
    ("ForceSource", ([3, -2, 1],), {}),
    ("ForceSource", ([3, -2, 1], 2, 0.3), {}),
    ("GravityCompensation", (2,), {}),
    ("SpeedRegulator", ([1, 2, 3], 0.2), {}),
    ("SpeedRegulator", (4, [0.2, -0.1, 0], 0.01), {}),
    ("Inertance", (MATRIX,), {}),
    ("PointMass", (2,), {}),
]


def of_kind(*kinds):
    return [case for case in CASES if COMPONENT_TYPES[case[0]].kind in kinds]


def alone(component, size=3):
    return Controller.from_dict(
        sliders(size), {"coordinates": {"y": vmc.Joints()}, "components": {"it": component}}
    )


def build(name, arguments, named, size=3):
    return alone(getattr(vmc, name)("y", *arguments, **named), size)


def stored(controller, y, rate=(0, 0, 0)):
    controller.step(y, rate, 0.001)
    return controller.energy.stored


def test_every_component_has_a_case():
    elsewhere = {
        "AdaptivePayload",
        "ComputedTorque",
    }  # In test_tracking.py: they need a trajectory.
    elsewhere |= {"ContactFriction", "PhaseSpring", "RotationalInertia"}  # In test_library.py.
    elsewhere |= {"GoalFeedforward"}  # In scripting/test_tuner.py.
    elsewhere |= {"ForceRegulator"}  # In test_force.py.
    elsewhere |= {"FrictionCompensation", "SteadyCorrection"}  # In test_corrections.py.
    assert {case[0] for case in CASES} | elsewhere == {
        name for name, kind in COMPONENT_TYPES.items() if kind.built_in
    }


@pytest.mark.parametrize("case", of_kind(Kind.STORAGE), ids=str)
def test_a_springs_force_is_minus_the_gradient_of_its_energy(case, random):
    controller = build(*case)
    for y, rate in random.uniform(-0.3, 0.3, (20, 2, 3)):
        gradient = derivative(lambda x: stored(controller, x), y)
        assert controller.step(y, rate, 0.001) == pytest.approx(-gradient, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("case", of_kind(Kind.DISSIPATION), ids=str)
def test_a_damper_never_adds_energy(case, random):
    controller = build(*case)
    powers = [controller.step(y, rate, 0.001) @ rate for y, rate in random.normal(size=(200, 2, 3))]
    assert max(powers) <= 0
    assert min(powers) < -1


@pytest.mark.parametrize("case", of_kind(Kind.INERTANCE), ids=str)
def test_an_inertance_resists_acceleration_and_stores_kinetic_energy(case, random):
    controller, matrix = build(*case), np.array(MATRIX) if case[0] == "Inertance" else 2 * np.eye(3)
    y, rate, acceleration = random.normal(size=(3, 3))
    assert stored(controller, y, rate) == pytest.approx(rate @ matrix @ rate / 2)
    assert controller.step(y, rate + 0.001 * acceleration, 0.001) == pytest.approx(
        -matrix @ acceleration
    )


@pytest.mark.parametrize(
    "case",
    [c for c in of_kind(Kind.STORAGE, Kind.DISSIPATION, Kind.SOURCE) if "Gravity" not in c[0]],
    ids=str,
)
def test_force_and_energy_agree_with_virtualmodelcontrol(case, random):
    peer = pytest.importorskip("virtualmodelcontrol")
    name, arguments, named = case
    size = 1 if name.startswith("Contact") else 3
    bar, probe = (
        peer.Mechanism("bar", model=peer.models.JointSpace(size, unit="m")),
        peer.Mechanism("probe"),
    )
    probe.add("it", getattr(peer, name)(bar.joint(slice(0, size)), *arguments, **named))
    law, ours = peer.compile(peer.VirtualMechanismSystem(bar, probe)), build(*case, size)
    for step, (y, rate) in enumerate(random.uniform(-0.3, 0.3, (20, 2, size))):
        inputs = (y, rate, np.zeros(0), law.live_values(), 0.001 * step)
        assert ours.step(y, rate, 0.001) == pytest.approx(law.tau(*inputs).full().ravel(), abs=1e-8)
        assert ours.energy.stored == pytest.approx(
            float(law.energy(*inputs)[0]), abs=1e-6 if "Sigmoid" in name else 1e-8
        )


def test_the_whole_body_mechanism_agrees_with_virtualmodelcontrol(gems, random):
    pytest.importorskip("virtualmodelcontrol")
    from gems_control.bench.law import peer_step

    ours = Controller.from_file(gems, ROOT / "config/mechanisms/whole_body.yaml")
    theirs = peer_step(ours)
    for q, v in random.uniform(-1, 1, (20, 2, 31)):
        assert ours.step(q, v, 0.001) == pytest.approx(theirs(q, v)(), abs=1e-8)


def test_gravity_compensation_is_the_gravity_torque_and_gravity_its_opposite(gems, random):
    q = random.uniform(-1, 1, 31)
    for component, sign in ((vmc.GravityCompensation(), 1), (vmc.Gravity(), -1)):
        tau = Controller.from_dict(gems, {"components": {"it": component}}).step(q, q, 0.001)
        assert tau == pytest.approx(sign * gems.gravity_torque(q), abs=1e-9)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_component_that_is_off_does_nothing(case, random):
    controller = build(*case)
    controller.set("components.it.enabled", False)
    assert not any(
        controller.step(y, rate, 0.001).any() for y, rate in random.normal(size=(3, 2, 3))
    )
    assert controller.energy.stored == 0


def test_a_saturated_spring_does_not_overflow():
    controller = alone(vmc.TanhSpring("y", 1e9, 1e-3))
    assert controller.step([5, -5, 0], [0, 0, 0], 0.001) == pytest.approx([-1e-3, 1e-3, 0])
    assert controller.energy.stored == pytest.approx(1e-2)


def test_a_users_component_needs_only_its_energy_or_its_force():
    @vmc.from_energy(stiffness="N/m^3")
    def Quartic(y, stiffness):
        return stiffness * np.sum(y**4) / 4

    @vmc.from_force("dissipation", drag="kg/m")
    def Drag(y, rate, drag=2.0):
        return -drag * np.abs(rate) * rate / (y < 5)

    y = np.array([0.1, -0.2, 0.3])
    assert alone(Quartic("y", "1 N/cm^3")).step(y, y, 0.001) == pytest.approx(-1e6 * y**3)
    dragging = alone({"type": "drag", "coordinate": "y"})
    assert dragging.step(y, y, 0.001) == pytest.approx(-2 * abs(y) * y)
    with pytest.raises(GemsError, match="not finite"):
        dragging.step(y + 6, y, 0.001)


def test_a_users_component_that_cannot_be_compiled_says_so():
    with pytest.raises(InputError, match="Numba cannot compile Broken"):

        @vmc.from_energy()
        def Broken(y):
            return open(y)
