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
from gems_control.tuner import Response, Specification, Task, step_response, tune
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
def test_a_search_cuts_the_overshoot_within_the_stiffness_and_says_what_it_misses(panda, tmp_path):
    wanted = Specification(1e-7, 0.001, stiffness=(math.inf, math.inf, 300))
    with ThreadPoolExecutor(1) as executor:
        task = Task("tool", {"robot": panda}, seconds=2)
        result = tune(task, wanted, simulations=24, executor=executor)
    assert "error" in result.missed
    assert result.after.figures["overshoot"] < 0.7 * result.before.figures["overshoot"]
    assert yaml.safe_load(result.mechanism)["components"]["tool_spring"]["stiffness"][2] <= 300
    (tmp_path / "tuned.yaml").write_text(result.mechanism)
    with simulate(tmp_path / "tuned.yaml", robot=panda) as robot:
        goal = robot.position("tool") - [0, 0, 0.1]
        assert step_response(robot, "tool", goal, 3).error < 0.005
