import numpy as np
import pytest
from support import ROOT, push_on, running_rig, sliders

from gems_control import Controller, InputError, vmc
from gems_control.bench.standing import grip_of
from gems_control.vmc.live import LiveController
from gems_description.files.document import nest

RATE = 500 * 0.001 * 1.01  # N m per step: the default tuning.torque_rate


def live(robot, name):
    return LiveController(Controller.from_file(robot, ROOT / f"config/mechanisms/{name}.yaml"))


def held(controller, steps):
    """Torques while the robot is held in its ready pose."""
    q = controller.controller.robot.ready_pose
    return np.array([controller.step(q, 0 * q, 0.001) for _ in range(steps)])


def test_it_starts_with_the_weight_alone_and_arrives_at_the_law(gems):
    controller = live(gems, "whole_body")
    torques = held(controller, 3000)
    law = Controller.from_file(gems, ROOT / "config/mechanisms/whole_body.yaml").step(
        gems.ready_pose, np.zeros(31), 0.001
    )
    assert torques[0] == pytest.approx(gems.gravity_torque(gems.ready_pose), abs=RATE)
    assert abs(np.diff(torques, axis=0)).max() <= RATE
    assert torques[-1] == pytest.approx(law, abs=1e-9)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("components.posture_spring.stiffness", 250),
        ("components.weight.enabled", False),
        ("components.l_hand_pull.max_force", "0.3 kN"),
        ("coordinates.l_hand.goal", [-0.5, 0.9, 0.9]),
        ("coordinates.l_hand_turn.goal", [0, 0, 2]),
        ("coordinates.posture.goal", "start"),
    ],
)
def test_a_change_arrives_within_the_torque_rate(gems, path, value):
    controller, law = (
        live(gems, "whole_body"),
        Controller.from_file(gems, ROOT / "config/mechanisms/whole_body.yaml"),
    )
    before = held(controller, 2000)[-1]
    controller.change(controller.mechanism.read_changes({path: value}))
    law.set(path, value)
    torques = held(controller, 3500)
    assert abs(np.diff([before, *torques], axis=0)).max() <= RATE
    assert torques[-1] == pytest.approx(law.step(gems.ready_pose, np.zeros(31), 0.001), abs=1e-9)
    assert abs(torques[-1] - before).max() > 5


def test_another_mechanism_blends_in_within_the_torque_rate(gems):
    old, new = live(gems, "whole_body"), live(gems, "reach")
    before = held(old, 2000)[-1]
    new.take_over_from(old)
    torques = held(new, 1000)
    assert abs(np.diff([before, *torques], axis=0)).max() <= RATE
    assert torques[-1] == pytest.approx(gems.gravity_torque(gems.ready_pose))


def test_a_far_goal_is_approached_at_the_goal_speed(gems):
    rig = running_rig(gems, "impedance")
    rig.impose("coordinates.l_hand.goal_speed", "20 cm/s")
    rig.impose("coordinates.l_hand.goal", [0.42, 0.25, 0.25])
    speeds = np.linalg.norm(np.diff(rig.trace(2.5, lambda: grip_of(rig)), axis=0), axis=1) / 0.001
    assert 0.19 < speeds.max() < 0.23


def test_a_stream_of_goals_is_followed_without_stalling(gems):
    rig = running_rig(gems, "reach")
    start = grip_of(rig)
    for step in range(100):
        rig.impose("coordinates.l_hand.goal", start + np.array([0.001, 0, 0.002]) * step)
        rig.run(0.01)
    assert np.linalg.norm(grip_of(rig) - start) > 0.19


def test_a_refused_change_leaves_everything_as_it_was(gems):
    mechanism = live(gems, "whole_body").mechanism
    before = mechanism.parameters()
    for changes, cause in [
        (
            {"components.limits.stiffness": 5, "components.limits.lower": 1},
            "lower must not exceed upper",
        ),
        ({"components.limits.type": "LinearSpring"}, "cannot change live"),
        ({"components.limits.stifness": 5}, "did you mean 'components.limits.stiffness'"),
    ]:
        with pytest.raises(InputError, match=cause):
            mechanism.read_changes(changes)
    assert mechanism.parameters() == before


@pytest.mark.parametrize("path", ["config/mechanisms/reach.yaml", "examples/cart.yaml"])
def test_the_energy_balance_closes_over_ten_seconds_of_motion_and_tuning(gems, random, path):
    rig = running_rig(gems, ROOT / path)
    start, exchanged, work = rig.controller.energy, 0.0, 0.0
    for _ in range(10):
        rig.impose(
            "components.stay.stiffness",
            rig.controller.parameters()["components.stay.stiffness"]
            * random.uniform(0.8, 1.25, 31),
        )
        if "reach" in path:
            rig.impose("coordinates.l_hand.goal", random.uniform((0.25, 0.2, 0), (0.4, 0.5, 0.5)))
        push_on(rig, random.uniform(-15, 15, 3), 0.3)
        for _ in range(1000):
            q, before = rig.q, rig.controller.energy
            rig.step()
            work += rig.controller.program.tau @ (rig.q - q)
            exchanged += abs(rig.controller.energy.port - before.port)
    end = rig.controller.energy
    gained = {
        name: getattr(end, name) - getattr(start, name)
        for name in ("stored", "dissipated", "source", "port")
    }
    assert exchanged > 2
    assert (
        abs(gained["source"] - gained["dissipated"] - gained["port"] - gained["stored"])
        < 0.01 * exchanged
    )
    # The port is checked apart, against the work done on the simulated joints.
    assert abs(gained["port"] - work) < 0.02 * exchanged


def test_a_tank_bounds_what_a_goal_and_a_source_inject():
    for components, path, value in [
        ({"pull": vmc.LinearSpring("y", 100)}, "coordinates.y.goal", 5),
        ({"push": vmc.ForceSource("y", 0)}, "components.push.force", 30),
    ]:
        mechanism = {
            "coordinates": {"y": vmc.Joints(goal="start")},
            "components": components | {"drag": vmc.LinearDamper("y", 20)},
        }
        bounded, free = (
            running_rig(sliders(1), mechanism | tank)
            for tank in ({"tank": {"capacity": "2 J", "refill": 0}}, {})
        )
        for rig in (bounded, free):
            rig.impose(path, value)
            rig.run(3)
        assert 1.8 < bounded.controller.energy.source <= 2.01
        assert free.controller.energy.source > 10


def test_a_virtual_mass_on_a_spring_swings_at_its_natural_frequency():
    mechanism = {
        "coordinates": {"z": vmc.VirtualState(1, 0.1)},
        "components": {"mass": vmc.PointMass("z", 4), "spring": vmc.LinearSpring("z", 100)},
    }
    controller = Controller.from_dict(sliders(1), mechanism)
    path = [(controller.step([0], [0], 1e-3), controller.value("z")[0])[1] for _ in range(2000)]
    assert path == pytest.approx(0.1 * np.cos(5 * 1e-3 * np.arange(2000)), abs=5e-4)


def test_an_inerter_shares_a_force_as_the_closed_form_says():
    # 1 kg, then 0.3 kg of inerter, then a virtual 0.6 kg: together 1.2 kg.
    mechanism = {
        "coordinates": {
            "y": vmc.Joints(),
            "z": vmc.VirtualState(1),
            "gap": vmc.Difference(["y", "z"]),
        },
        "components": {
            "push": vmc.ForceSource("y", 6),
            "inerter": vmc.Inertance("gap", 0.3),
            "mass": vmc.PointMass("z", 0.6),
        },
    }
    rig = running_rig(sliders(1), mechanism)
    assert np.diff(rig.trace(0.1, lambda: rig.v[0]))[-1] / 0.001 == pytest.approx(6 / 1.2, rel=1e-3)


def test_a_virtual_tool_between_two_hands_hangs_its_weight_on_both(gems):
    mechanism = nest(Controller.from_file(gems, ROOT / "config/mechanisms/carry.yaml").parameters())
    mechanism["coordinates"] |= {"tool": vmc.VirtualState(3, start_at="left")}
    mechanism["components"] |= {"mass": vmc.PointMass("tool", 2), "heavy": vmc.Gravity("tool", 2)}
    for hand in ("left", "right"):
        mechanism["coordinates"][f"to_{hand}"] = vmc.Difference([hand, "tool"], goal="start")
        mechanism["components"] |= {
            f"tie_{hand}": vmc.LinearSpring(f"to_{hand}", 1000),
            f"calm_{hand}": vmc.LinearDamper(f"to_{hand}", 30),
        }
    rig = running_rig(gems, mechanism)
    rig.run(2)
    assert [rig.controller.force(f"tie_{hand}")[2] for hand in ("left", "right")] == pytest.approx(
        [-9.81, -9.81], rel=0.02
    )
