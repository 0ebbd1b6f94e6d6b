"""A second gate on the same simulated arm, against the closed form of a first-order lag."""

import json
import math

import numpy as np
import pytest
from support import ROOT

from gems_control import InputError, Robot
from gems_control.bringup import Setup, plan
from gems_control.runtime.heat_memory import HeatMemory
from gems_control.safety import Gate, Limits
from gems_control.simulation.rig import Rig
from gems_control.simulation.simulation import Simulation
from gems_description.files.document import Section

ARM = f"urdf: {ROOT / 'test/cases/arm.urdf'}\n"
TIME_CONSTANT = 60.0  # s


@pytest.fixture
def start(write, tmp_path):
    """A gate that holds the level arm, `later` seconds of the robot's time after the first."""

    def make(rating, later=0.0, file=tmp_path / "heat.json", lift=0):
        drives = f"drives: {{'*': {{reflected_inertia: 0.06, continuous_torque: {rating}}}}}\n"
        robot = Robot.from_robot_file(write(f"{ARM}{drives}ready: {{joint2: {-lift} deg}}"))
        loop = Rig(
            Simulation(robot.model),
            lambda q, *_: robot.gravity_torque(q),
            Gate(Limits(robot, Section({}))),
        )
        loop.simulation.steps = round(later / loop.simulation.period)
        loop.warnings = []
        loop.memory = HeatMemory(loop.gating, file, loop.warnings.append)
        loop.holding = (robot.gravity_torque(robot.ready_pose) / rating) ** 2
        loop.run(0.01)
        loop.memory.keep()
        loop.heat = loop.gate.checks.hazards.heat.motors
        return loop

    return make


def leave(loop, heat, ago, file):
    """End a gate at some heat, and date its file back on the host's clocks."""
    loop.heat[:] = heat
    loop.memory.keep()
    kept = json.loads(file.read_text())
    kept["clocks"][:2] = [clock - ago for clock in kept["clocks"][:2]]
    file.write_text(json.dumps(kept))


def test_an_overheated_motor_bars_the_reset_of_the_next_gate(start, tmp_path):
    first = start(rating=10)
    assert first.heat.max() < 0.001
    leave(first, 1.15, 2, tmp_path / "heat.json")
    second = start(rating=10, later=2)
    second.run(0.01)
    with pytest.raises(InputError, match=r"heating: joint2 is at 11\d%"):
        second.gate.reset()


@pytest.mark.parametrize(("rating", "heat"), [(10, 1.15), (6, 0.3)], ids=["cools", "warms"])
@pytest.mark.parametrize("gap", [60, 3600])
def test_meanwhile_heat_goes_toward_that_of_holding_the_robot(start, tmp_path, rating, heat, gap):
    leave(start(rating), heat, gap, tmp_path / "heat.json")
    second = start(rating, later=gap)
    expected = second.holding + (heat - second.holding) * math.exp(-gap / TIME_CONSTANT)
    assert second.heat == pytest.approx(expected, abs=0.01)
    assert (second.heat > expected - 0.001).all()


def test_an_arm_that_was_moved_may_have_been_held_in_the_old_pose_until_now(start, tmp_path):
    first = start(rating=10)
    leave(first, 1.15, 3600, tmp_path / "heat.json")
    assert start(10, later=3600, lift=90).heat == pytest.approx(first.holding, abs=0.01)


@pytest.mark.parametrize(("host", "robot"), [(3600, 0), (0, 3600)])
def test_one_clock_that_leaps_cools_nothing(start, tmp_path, host, robot):
    leave(start(rating=10), 1.15, host, tmp_path / "heat.json")
    assert start(rating=10, later=robot).heat.min() > 1.0


def test_a_lower_rating_makes_the_same_motor_hotter(start, tmp_path):
    leave(start(rating=20), 0.25, 0, tmp_path / "heat.json")
    assert start(rating=10).heat == pytest.approx(np.ones(4), abs=0.01)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"clocks": [0, 0, 0], "torques": {"joint1": [NaN, 0]}}']
)
def test_a_broken_file_counts_as_rated_heat(start, write, text):
    write(text, "heat.json")
    loop = start(rating=10)
    assert loop.heat == pytest.approx(np.ones(4), abs=0.01)
    assert ["cannot be read" in warning for warning in loop.warnings] == [True]


def test_a_file_that_cannot_be_written_costs_one_warning(start, write):
    loop = start(rating=10, file=write("") / "heat.json")
    loop.memory.keep(at_once=True)
    assert ["would forget" in warning for warning in loop.warnings] == [True]


@pytest.mark.parametrize(
    ("plant", "own"), [("mujoco", True), ("ros2_control", True), ("external", False)]
)
def test_only_a_real_robots_heat_outlasts_the_run(tmp_path, plant, own):
    (gate,) = (node for node in plan(Setup(plant), tmp_path).nodes if node.executable == "safety")
    assert gate.parameters.get("node.heat_folder") == (str(tmp_path) if own else None)
