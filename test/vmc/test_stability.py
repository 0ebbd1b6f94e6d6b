"""The estimated bounds against simulation, without the friction that would hide an instability."""

import dataclasses

import numpy as np
import pytest
from support import ROOT, gems_command, public_urdf, sliders

from gems_control import Controller, InputError, Robot, vmc
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_control.vmc.stability import Stability
from gems_description.model import Drive

REACH = ROOT / "config/mechanisms/reach.yaml"


def growth(robot, controller, delay):
    """How much faster the robot moves in the second half second after a nudge, than in the first."""
    loop = Rig(Simulation(robot.model, Scene(delay=delay)), controller.step)
    loop.simulation.push(
        "l_hand" if "l_hand" in robot.model.links else "m0",
        [1e-3, 1e-3, 1e-3, 1e-5, 1e-5, 1e-5],
        0.01,
    )
    speeds = []
    loop.run(1.0, lambda: speeds.append(abs(loop.v).max()))
    return max(speeds[-300:]) / max(speeds[:40])


def bound_of(controller, path):
    return next(b for b in Stability(controller.mechanism).bounds() if b.path == path)


@pytest.mark.parametrize("delay", [0.002, 0.006])
@pytest.mark.parametrize("path", ["components.spring.stiffness", "components.damper.damping"])
def test_the_bound_of_one_mass_is_where_the_simulation_turns_unstable(path, delay):
    robot = sliders(1)
    components = {"spring": vmc.LinearSpring("y", 500), "damper": vmc.LinearDamper("y", 60)}
    controller = Controller.from_dict(
        robot,
        {"coordinates": {"y": vmc.Joints()}, "components": components, "loop": {"delay": delay}},
    )
    bound = bound_of(controller, path).highest
    controller.set(path, 0.95 * bound)
    assert growth(robot, controller, delay) < 1
    controller.set(path, 1.4 * bound)
    assert growth(robot, controller, delay) > 3


@pytest.mark.parametrize("path", ["components.l_pull.stiffness", "components.l_calm.damping"])
def test_on_gems_the_bound_is_safe_and_within_a_factor_of_two(gems, path):
    joints = {
        n: dataclasses.replace(j, drive=dataclasses.replace(j.drive, coulomb_friction=0))
        for n, j in gems.model.joints.items()
    }
    robot = Robot(dataclasses.replace(gems.model, joints=joints))
    controller = Controller.from_file(robot, REACH)
    bound = bound_of(controller, path).highest
    for share, grows in ((0.95, False), (2.0, True)):
        controller.set(path, share * bound)
        controller.reset()
        assert (growth(robot, controller, 0.002) > 1) == grows


def test_a_gain_past_the_bound_is_refused_with_the_bound(gems):
    stability = Stability(Controller.from_file(gems, REACH).mechanism)
    stability.check({"components.l_pull.stiffness": 20_000.0})
    with pytest.raises(
        InputError,
        match=r"l_pull.stiffness: 1e\+06 N/m is unstable at 1000 Hz .* at most 2.7\d+e\+04 N/m",
    ):
        stability.check({"components.l_pull.stiffness": 1e6})
    with pytest.raises(InputError, match=r"l_calm.damping: 0 N\*s/m is unstable"):
        stability.check({"components.l_calm.damping": 0.0})
    with pytest.raises(InputError, match=r"l_calm.enabled|l_pull.stiffness"):
        stability.check({"components.l_calm.enabled": False})


def test_a_refused_change_of_geometry_is_forgotten(gems):
    stability = Stability(Controller.from_file(gems, REACH).mechanism)
    with pytest.raises(InputError, match="unstable"):
        stability.check({"coordinates.l_hand.offset": [0.0, 0.0, -6.0]})
    assert stability.bounds()[0].highest > 2e4


def test_an_inertance_larger_than_the_robots_own_is_refused():
    controller = Controller.from_dict(
        sliders(1),
        {"coordinates": {"y": vmc.Joints()}, "components": {"it": vmc.PointMass("y", 2)}},
    )
    with pytest.raises(InputError, match=r"at most 0\.(5|49)"):
        Stability(controller.mechanism).check()


def test_the_check_command_passes_a_good_file_and_fails_an_unstable_one(write):
    assert gems_command("check", ROOT / "examples/custom/mechanism.yaml").returncode == 0
    result = gems_command(
        "check", write(REACH.read_text().replace("damping: 70 N*s/m", "damping: 7000", 1))
    )
    assert result.returncode == 1
    assert "components.l_calm.damping: 7000 N*s/m is unstable" in result.stderr


def slider_with(**drive):
    model = sliders(1).model
    joint = dataclasses.replace(model.joints["s0"], drive=Drive(**drive))
    return Robot(dataclasses.replace(model, joints={"s0": joint}))


def on_joints(robot, **components):
    document = {"coordinates": {"y": vmc.Joints()}, "components": components}
    return Controller.from_dict(robot, document)


@pytest.mark.parametrize("own_damping", [30.0, 300.0, 3000.0])
@pytest.mark.parametrize("path", ["components.spring.stiffness", "components.damper.damping"])
def test_a_joints_own_damping_has_no_delay_and_its_bounds_are_safe(path, own_damping):
    robot = slider_with(viscous_friction=own_damping)
    controller = on_joints(robot, spring=vmc.LinearSpring("y", 0), damper=vmc.LinearDamper("y", 0))
    Stability(controller.mechanism).check()
    bound = bound_of(controller, path).highest
    assert bound > {"stiffness": 10_000, "damping": 600}[path.rpartition(".")[2]]
    controller.set(path, 0.98 * bound)
    assert growth(robot, controller, 0.002) < 1


def test_of_several_gains_that_are_too_high_one_is_named_with_its_bound():
    controller = on_joints(
        sliders(1), first=vmc.LinearDamper("y", 5000), second=vmc.LinearDamper("y", 4000)
    )
    # One mass m bears a damping of pi m / 2 T.
    with pytest.raises(InputError, match=r"first.damping: 5000 .* without second, .* at most 628"):
        Stability(controller.mechanism).check()


def test_a_component_that_no_one_parameter_mends_is_bounded_as_a_whole():
    spring = vmc.SigmoidSpring("y", k_min=1e6, k_max=1e6, threshold=0.1, alpha=10)
    controller = on_joints(sliders(1), spring=spring, damper=vmc.LinearDamper("y", 60))
    with pytest.raises(InputError, match=r"components.spring: .* at most 0.02\d+ times its gains"):
        Stability(controller.mechanism).check()


def test_a_refusal_says_when_rotor_inertia_is_missing():
    robot = Robot.from_urdf(public_urdf("panda.urdf"))
    damper = vmc.LinearDamper("y", {"default": 0, "panda_joint7": 8})
    with pytest.raises(InputError, match=r"at most .*'panda_joint7' has no rotor inertia"):
        Stability(on_joints(robot, damper=damper).mechanism).check()
    with pytest.raises(InputError, match=r"at most [\d.]+ N\*s/m$"):
        Stability(on_joints(sliders(1), damper=vmc.LinearDamper("y", 5000)).mechanism).check()


def test_a_measured_rate_and_delay_replace_the_files():
    mechanism = on_joints(sliders(1), damper=vmc.LinearDamper("y", 200)).mechanism
    Stability(mechanism).check()
    slow = Stability(mechanism, rate=125.0, delay=0.006)
    assert slow.bounds()[0].highest == pytest.approx(np.pi / 2 / 0.01, rel=0.01)
    with pytest.raises(InputError, match="unstable at 125 Hz and 6 ms"):
        slow.check()
