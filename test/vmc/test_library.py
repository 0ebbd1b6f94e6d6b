"""The parts of virtualmodelcontrol's library that need more than a coordinate of three sliders."""

import numpy as np
import pinocchio as pin
import pytest
from support import sliders

from gems_control import Controller, InputError, vmc

peer = pytest.importorskip("virtualmodelcontrol")
NORMAL = [1, -2, 0.5]
INERTIA = [[0.3, 0.02, 0.01], [0.02, 0.2, -0.03], [0.01, -0.03, 0.25]]


def compare(random, coordinates, ours, theirs, size=3):
    """`theirs` makes the peer's component from the sliders' positions."""
    bar = peer.Mechanism("bar", model=peer.models.JointSpace(size, unit="m"))
    probe = peer.Mechanism("probe")
    probe.add("it", theirs(bar.joint(slice(0, size))))
    law = peer.compile(peer.VirtualMechanismSystem(bar, probe))
    mechanism = {"coordinates": {"y": vmc.Joints(), **coordinates}, "components": {"it": ours}}
    controller = Controller.from_dict(sliders(size), mechanism)
    largest = 0.0
    for step, (y, rate) in enumerate(random.uniform(-0.3, 0.3, (60, 2, size))):
        inputs = (y, rate, np.zeros(0), law.live_values(), 0.01 * step)
        tau = controller.step(y, rate, 0.01)
        assert tau == pytest.approx(law.tau(*inputs).full().ravel(), abs=1e-8)
        assert controller.energy.stored == pytest.approx(float(law.energy(*inputs)[0]), abs=1e-8)
        largest = max(largest, abs(tau).max())
    assert largest > 0.5


@pytest.mark.parametrize(
    ("name", "gains"),
    [
        ("LinearSpring", (20,)),
        ("TanhSpring", (40, 2)),
        ("GaussianSpring", (50, 0.15)),
        ("LinearDamper", (7,)),
        ("TanhDamper", (20, 2)),
    ],
)
def test_a_constrained_component_is_the_plain_one_on_a_projection(name, gains, random):
    compare(
        random,
        {"along": vmc.Projection("y", NORMAL)},
        getattr(vmc, name)("along", *gains),
        lambda y: getattr(peer, f"Constrained{name}")(y, *gains, NORMAL),
    )


@pytest.mark.parametrize("gains", [(300, 0.5), (300, 0.5, 0.05, 0.02)])
@pytest.mark.parametrize(
    ("surface", "shape"),
    [
        ("PlaneDistance", (NORMAL,)),
        ("SphereDistance", ([0.1, 0, 0], 0.3)),
    ],
)
def test_contact_friction_agrees(surface, shape, gains, random):
    compare(
        random,
        {"gap": getattr(vmc, surface)("y", *shape)},
        vmc.ContactFriction("gap", *gains),
        lambda y: peer.ContactFriction(getattr(peer, surface)(y, *shape), *gains),
    )


@pytest.mark.parametrize("gains", [(20,), (20, 0.6, 1.0, 0.3, -1), (20, 0.6, 1.0, 0.3, 1, 0.1)])
def test_a_phase_spring_agrees(gains, random):
    compare(random, {}, vmc.PhaseSpring("y", *gains), lambda y: peer.PhaseSpring(y, *gains), 2)


@pytest.mark.parametrize("name", ["LinearSpring", "LinearDamper"])
def test_time_agrees(name, random):
    compare(
        random,
        {"t": vmc.Time(), "behind": vmc.Difference(["y", "t"])},
        getattr(vmc, name)("behind", 5),
        lambda y: getattr(peer, name)(peer.Custom(lambda a, t: a - t, [y, peer.Time()], dim=1), 5),
        1,
    )


def test_what_time_stretches_is_booked_as_a_source():
    mechanism = {
        "coordinates": {"t": vmc.Time(0.1)},
        "components": {"spring": vmc.LinearSpring("t", 200)},
    }
    controller = Controller.from_dict(sliders(1), mechanism)
    for _ in range(101):
        controller.step([0], [0], 0.01)
    assert (controller.energy.stored, controller.energy.source) == pytest.approx((1, 1))


def test_a_rotational_inertia_agrees_and_obeys_eulers_equations(gems, random):
    from gems_control.bench.peer import PeerRobot

    robot = PeerRobot(gems)
    body = peer.RotationalInertia(peer.FrameRotation(robot.model, "l_hand"), np.array(INERTIA))
    carrier = peer.Mechanism("carrier", model=robot.model)  # The peer has it for robots only.
    carrier.add("body", body)
    dynamics = peer.compile_dynamics(carrier)
    ours = Controller.from_dict(
        gems,
        {
            "coordinates": {"turn": vmc.FrameOrientation("l_hand", goal=[0.3, 0.2, 0.1])},
            "components": {"body": vmc.RotationalInertia("turn", INERTIA)},
        },
    )

    def spin_jacobian(q):
        return gems.frame_pose(q, "l_hand")[:3, :3].T @ gems.frame_jacobian(q, "l_hand")[3:]

    dt = 1e-6
    for q, v, a in random.uniform(-1, 1, (4, 3, 31)):
        ours.reset()
        ours.step(q, v, dt)
        kinetic, _ = dynamics.energy(q, v, dynamics.live_values(), 0.0)
        assert ours.energy.stored == pytest.approx(float(kinetic), abs=1e-8)
        spin = spin_jacobian(q) @ v
        change = (spin_jacobian(q + v * dt) @ (v + a * dt) - spin) / dt
        moment = INERTIA @ change + pin.skew(spin) @ INERTIA @ spin
        tau = ours.step(q + v * dt, v + a * dt, dt)
        assert tau == pytest.approx(-spin_jacobian(q).T @ moment, abs=1e-4)


@pytest.mark.parametrize(
    ("component", "cause"),
    [
        (vmc.ContactFriction("y", 300, 0.5), "needs a distance to a surface"),
        (vmc.RotationalInertia("y", 1), "needs a FrameOrientation"),
        (vmc.PhaseSpring("y", 1), "needs one of size 2, got 3"),
    ],
)
def test_a_component_on_the_wrong_coordinate_says_what_it_needs(component, cause):
    mechanism = {"coordinates": {"y": vmc.Joints()}, "components": {"it": component}}
    with pytest.raises(InputError, match=f"components.it.coordinate: .*{cause}"):
        Controller.from_dict(sliders(3), mechanism)
