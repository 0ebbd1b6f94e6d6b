"""Each shipped mechanism keeps its promise, in MuJoCo, through the gate, with 2 ms of delay."""

import runpy

import numpy as np
import pinocchio as pin
import pint
import pytest
from support import ROOT, public_urdf, push_on, running_rig

from gems_control import Robot, vmc
from gems_control.actuation import calc_quasistatic_spill_acceleration
from gems_control.bench.standing import grip_of
from gems_control.safety import Limits
from gems_control.simulation.scene import Obstacle, Scene

DELAYED = Scene(delay=0.002)


@pytest.fixture
def rig(gems, limits):
    rigs = []

    def make(mechanism, scene=DELAYED, limits=limits, **more):
        rigs.append(running_rig(gems, mechanism, limits, scene, **more))
        return rigs[-1]

    yield make
    assert all(rig.gate.running for rig in rigs), [rig.gate.state for rig in rigs]


def test_reach_settles_both_hands_within_five_millimetres(rig):
    rig, goals = rig("reach"), {"l_hand": [0.42, 0.24, 0.28], "r_hand": [0.35, -0.4, 0.45]}
    for name, goal in goals.items():
        rig.impose(f"coordinates.{name}.goal", goal)
    rig.run(2.5)
    assert max(np.linalg.norm(grip_of(rig, name) - goal) for name, goal in goals.items()) < 0.005


def test_hand_guiding_follows_a_light_hand_and_stays_where_it_is_left(rig):
    rig = rig("hand_guiding")
    start = grip_of(rig)
    push_on(rig, [4, 0, 4], 1.0)
    rig.run(2.0)
    left = grip_of(rig)
    rig.run(2.0)
    assert np.linalg.norm(left - start) > 0.1
    assert np.linalg.norm(grip_of(rig) - left) < 0.005


@pytest.mark.parametrize(("axis", "stiffness"), [(0, 500), (2, 1500)])
def test_impedance_gives_as_its_stiffness_says(rig, axis, stiffness):
    rig = rig("impedance")
    start = grip_of(rig)
    push_on(rig, 20 * np.eye(3)[axis], 2.0)
    rig.run(1.9)
    # Joint friction and the posture take up to 4 N of the push.
    assert 16 < stiffness * (grip_of(rig) - start)[axis] <= 20


def test_avoid_passes_the_ball_without_touching_it(rig):
    ball, goal = (
        Scene((Obstacle("ball", (0.36, 0.31, 0.17), (0.04,), 25e3),), delay=0.002),
        [0.3, 0.3, 0.4],
    )
    careful = rig("avoid", ball)
    careless = running_rig(careful.robot, "reach", scene=ball)
    forces = []
    for each in (careful, careless):
        each.impose("coordinates.l_hand.goal", goal)
        forces.append(each.trace(4, lambda each=each: each.simulation.plant.contact_force).max())
    assert forces[0] == 0 < forces[1]
    assert np.linalg.norm(grip_of(careful) - goal) < 0.01


@pytest.mark.parametrize(
    "goal", [[0.0, 0.0, 0.15], [0.21, -0.31, -0.05]], ids=["in the trunk", "at the other hand"]
)
def test_avoid_keeps_the_hand_off_the_robot(rig, goal):
    rig = rig("avoid")
    rig.impose("coordinates.l_hand.goal", goal)
    hands = rig.simulation.plant.model.body("link:l_hand").geomadr[0]
    assert not rig.trace(3, lambda: hands in rig.simulation.plant.data.contact.geom).any()
    assert rig.controller.value("clearances").min() < 0


def test_slide_keeps_touching_a_table_with_a_bounded_force(rig):
    rig = rig(
        "slide",
        Scene((Obstacle("table", (0.37, 0.4, -0.175), (0.5, 0.5, 0.1), 25e3),), delay=0.002),
    )
    rig.impose("coordinates.l_hand.goal", [0.23, 0.33, -0.4])
    rig.run(1.5)
    rig.impose("coordinates.l_hand.goal", [0.15, 0.24, -0.4])
    forces = rig.trace(2.5, lambda: rig.simulation.plant.contact_force)
    assert 4 < forces.min() <= forces.max() < 14
    assert grip_of(rig)[:2] == pytest.approx([0.15, 0.24], abs=0.005)


def test_carry_moves_a_load_and_keeps_the_grip(rig, limits):
    loaded = limits.changed({"points.l_hand.payload": 2, "points.r_hand.payload": 2})
    rig = rig("carry", limits=loaded, true_robot=loaded.loaded_robot())
    rig.impose("components.load.mass", "4 kg")
    rig.run(1)
    span = grip_of(rig, "l_hand") - grip_of(rig, "r_hand")
    rig.impose("coordinates.middle.goal", [0.36, 0.05, 0.25])
    spans = rig.trace(2.5, lambda: grip_of(rig, "l_hand") - grip_of(rig, "r_hand"))
    assert np.linalg.norm(spans - span, axis=1).max() < 0.005
    assert (grip_of(rig, "l_hand") + grip_of(rig, "r_hand")) / 2 == pytest.approx(
        [0.36, 0.05, 0.25], abs=0.005
    )


def test_cup_never_tilts_the_liquid_to_the_rim(rig):
    rig = rig("cup")
    start = rig.robot.frame_pose(rig.q, "l_hand")[:3, :3]
    rig.impose("coordinates.l_hand.goal", [0.42, 0.2, 0.2])
    poses = rig.trace(
        2.5,
        lambda: [*grip_of(rig), *pin.log3(start.T @ rig.robot.frame_pose(rig.q, "l_hand")[:3, :3])],
    )
    acceleration = np.linalg.norm(np.diff(poses[::20, :3], 2, axis=0), axis=1).max() / 0.02**2
    spill = calc_quasistatic_spill_acceleration(
        pint.Quantity("4 cm"), pint.Quantity("1 cm")
    ).magnitude
    assert acceleration + 9.81 * np.linalg.norm(poses[:, 3:], axis=1).max() < 0.6 * spill
    assert grip_of(rig) == pytest.approx([0.42, 0.2, 0.2], abs=0.01)


def test_the_cart_keeps_the_hand_on_its_rail_and_coasts(rig):
    rig = rig(ROOT / "examples/cart.yaml")
    push_on(rig, [10, 6, 10], 0.3)
    rig.run(0.3)
    let_go = rig.controller.value("travel")[0]
    rig.run(1.5)
    assert rig.controller.value("travel")[0] > let_go + 0.05
    assert np.linalg.norm(rig.controller.value("tow")) < 0.005


def test_the_example_arm_reaches_its_goal():
    panda = Robot.from_urdf(public_urdf("panda.urdf"))
    rig = running_rig(
        panda,
        ROOT / "examples/panda/mechanism.yaml",
        Limits.from_file(panda, ROOT / "examples/panda/safety.yaml"),
        DELAYED,
    )
    rig.run(3)
    assert rig.gate.state == "running"
    assert panda.frame_position(rig.q, "panda_hand_tcp") == pytest.approx(
        [0.45, 0.15, 0.45], abs=0.005
    )


def test_the_diode_dampers_first_swing_reaches_minus_a_tenth_of_a_metre():
    swing = runpy.run_path(str(ROOT / "examples/diode_damper.py"))["swing"]
    assert f"{swing(vmc.DiodeDamper('y', 4), 0.5).min():.3f}" == "-0.100"
    assert swing(vmc.LinearDamper("y", 2), 0.5).min() == pytest.approx(
        -0.1 * np.exp(-np.pi / np.sqrt(99)), abs=1e-4
    )


def test_the_six_springs_are_plotted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = runpy.run_path(str(ROOT / "examples/six_springs.py"))["figure"]
    ends = [axes.lines[0].get_ydata()[-1] for axes in figure.axes]
    assert ends == pytest.approx([-3, -0.6, 0, -6, -27, -2], abs=1e-3)
    assert (tmp_path / "six_springs.png").is_file()
