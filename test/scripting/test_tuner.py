"""Step responses against a closed form, and a search against the specification that it was given."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml
from support import public_urdf

from gems_control import simulate
from gems_control.cli.main import main
from gems_control.scripting import GemsError, RefusedError
from gems_control.simulation.scene import load_scene
from gems_control.tuner import Response, Specification, Task, step_response, sweep_response, tune
from gems_control.tuner.response import felt_stiffness


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panda")
    assert main(["init", str(public_urdf("panda.urdf")), "-o", str(folder)]) == 0
    return folder / "robot.yaml"


def test_the_figures_of_a_second_order_step():
    ratio, frequency = 0.3, 10.0
    times = np.linspace(0, 4, 4001)
    root = math.sqrt(1 - ratio**2)
    left = np.exp(-ratio * frequency * times) * np.cos(root * frequency * times - math.asin(ratio))
    goal = np.array([0.06, 0.0, 0.08])
    response = Response(times, np.outer(1 - left / root, goal), goal)
    assert response.overshoot == pytest.approx(0.1 * math.exp(-math.pi * ratio / root), rel=1e-3)
    assert response.error < 1e-5
    assert 0.8 < response.settling / (-math.log(0.02 * root) / (ratio * frequency)) <= 1


def test_the_stiffness_that_a_frictionless_arm_is_felt_to_have_is_its_springs(tmp_path):
    assert main(["init", str(public_urdf("ur5_robot.urdf")), "-o", str(tmp_path)]) == 0
    with simulate(robot=tmp_path / "robot.yaml") as robot:
        robot.set({"components.tool_correction.enabled": False})
        robot.sleep(0.5)
        felt = felt_stiffness(robot, "tool", np.array([0, 3.0, 0]))
        assert felt == pytest.approx(robot.get("components.tool_spring.stiffness"), rel=0.15)


def test_a_sweep_of_a_mass_on_a_spring_is_its_closed_form(write):
    slider = write(
        """<robot name="slider"><link name="base"/><link name="cart"><inertial><mass value="4"/>
        <inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="rail" type="prismatic"><parent link="base"/><child link="cart"/><axis xyz="1 0 0"/>
        <limit lower="-1" upper="1" effort="500" velocity="5"/></joint></robot>""",
        "slider.urdf",
    )
    mechanism = write("""
    coordinates: {cart: {type: FramePoint, frame: cart, goal: start}}
    components:
      spring: {type: LinearSpring, coordinate: cart, stiffness: 400}
      damper: {type: LinearDamper, coordinate: cart, damping: 40}
    """)
    with simulate(mechanism, urdf=slider, safety=write("version: 1", "safety.yaml")) as robot:
        sweep = sweep_response(robot, "cart", np.array([0.02, 0, 0]), [0.5, 1.5, 3])
    s = 2j * np.pi * sweep.frequencies
    assert sweep.gains == pytest.approx((400 + 40 * s) / (4 * s**2 + 40 * s + 400), abs=0.08)
    assert sweep.bandwidth == 0.5


@pytest.mark.parametrize("by_topic", [False, True])
def test_the_gains_of_init_do_not_overshoot_and_cross_the_workspace_quickly(panda, by_topic):
    def respond(robot, goal, seconds):
        rows = robot.log(lambda: robot.truth.position("tool"))
        robot.stream("tool", goal) if by_topic else robot.move_to("tool", goal, wait=False)
        robot.sleep(seconds)
        return Response(0.001 * np.arange(len(rows)), np.array(rows), goal)

    with simulate(robot=panda) as robot:
        home = robot.position("tool")
        assert respond(robot, home + np.array([0.07, 0.07, -0.07]), 1.5).overshoot < 0.0015
        robot.move_to("tool", home + np.array([0.05, -0.3, 0]))
        across = respond(robot, home + np.array([0.05, 0.3, 0]), 2.5)
        assert across.settling < 2 and across.error < 0.003


def test_the_feedforward_keeps_to_its_bound_and_ends_with_the_path(panda):
    with simulate(robot=panda) as robot:
        robot.set({"components.tool_ahead.max_force": 3})
        robot.sleep(0.3)
        controller = robot.backend._loop.law.live.controller
        forces = robot.log(lambda: np.linalg.norm(controller.force("tool_ahead")))
        robot.move_by("tool", [0.1, 0, 0])
        robot.sleep(0.1)
    assert max(forces) == pytest.approx(3) and forces[-1] == 0


def test_each_flaw_of_a_drive_can_be_left_out(panda):
    task = Task("tool", {"robot": panda}, load_scene("franka"))
    assert {"delay", "drives.backlash"} <= set(task.flaws)
    with task.start(1, "drives.backlash") as robot:
        drive = robot.backend._loop.truth.model.actuated[0].drive
    assert drive.backlash == 0 < drive.stiffness


def test_two_tunings_are_compared_in_a_plot(panda, tmp_path, capsys):
    soft = tmp_path / "soft.yaml"
    with simulate(robot=panda) as robot:
        robot.set({"components.tool_spring.stiffness": 200})
        robot.save(soft)
        with pytest.raises(RefusedError, match="it exists"):
            robot.save(panda)
    files = ["--mechanism", str(soft), "--mechanism", str(panda.with_name("mechanism.yaml"))]
    options = ["--robot", str(panda), "--seconds", "1.5", "-o", str(tmp_path / "plot.png")]
    assert main(["response", "--coordinate", "tool", *files, *options]) == 0
    felt = [float(line.split()[-2]) for line in capsys.readouterr().out.splitlines()[-3:-1]]
    assert felt[0] < 0.6 * felt[1] and (tmp_path / "plot.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("name", "more", "cause"),
    [("tol", [], "tool"), ("tool_turn", [], "point"), ("tool", ["x"], "parameter")],
)
def test_a_wrong_name_is_refused_before_the_search(panda, name, more, cause):
    with pytest.raises(GemsError, match=cause):
        tune(Task(name, {"robot": panda}), Specification(), more_gains=more)


@pytest.mark.story
def test_a_search_cuts_the_force_within_the_stiffness_and_says_what_it_misses(panda, tmp_path):
    wanted = Specification(stiffness=(math.inf, math.inf, 300), force=2)
    with ThreadPoolExecutor(1) as executor:
        task = Task("tool", {"robot": panda}, seconds=2)
        result = tune(task, wanted, simulations=24, executor=executor)
    assert result.missed == ["force"]
    assert result.after.figures["force"] < 0.85 * result.before.figures["force"]
    assert yaml.safe_load(result.mechanism)["components"]["tool_spring"]["stiffness"][2] <= 300
    (tmp_path / "tuned.yaml").write_text(result.mechanism)
    with simulate(tmp_path / "tuned.yaml", robot=panda) as robot:
        goal = robot.position("tool") - [0, 0, 0.1]
        assert step_response(robot, "tool", goal, 3).error < 0.005
