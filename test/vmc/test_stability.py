"""The estimated bounds against simulation, without the friction that would hide an instability."""

import dataclasses

import pytest
from support import ROOT, gems_command, sliders

from gems_control import Controller, InputError, Robot, vmc
from gems_control.simulation.closed_loop import ClosedLoop
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_control.vmc.stability import Stability

REACH = ROOT / "config/mechanisms/reach.yaml"


def growth(robot, controller, delay):
    """How much faster the robot moves in the second half second after a nudge, than in the first."""
    loop = ClosedLoop(Simulation(robot.model, Scene(delay=delay)), controller.step)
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
