"""The examples for policies, on a commissioned Panda with realistic drives, against the truth."""

import dataclasses
import runpy
from collections import deque

import numpy as np
import pytest
from support import ROOT, public_urdf

from gems_control import simulate
from gems_control.bench import blunders
from gems_control.bench.specimens import Specimen
from gems_control.learning import Coupling
from gems_control.simulation.scene import Obstacle, load_scene

EXAMPLES = ROOT / "examples/learning"


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    public_urdf("panda.urdf")
    specimen = Specimen("Panda", 7, tmp_path_factory.mktemp("panda"))
    specimen.commission()
    return specimen


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def scene_of(panda, *obstacles):
    if isinstance(obstacles[0], str):
        obstacles = load_scene(EXAMPLES / obstacles[0]).obstacles
    return dataclasses.replace(panda.scene, obstacles=obstacles)


@pytest.mark.story
def test_a_cube_goes_into_the_bowl_from_twenty_places(panda):
    pick = example("pick")["pick"]
    starts = []
    with simulate(scene=scene_of(panda, "cube.yaml"), **panda.options) as robot:
        for seed in range(20):
            robot.truth.put_back(seed)
            starts.append(robot.truth.position("cube"))
            assert pick(robot, starts[-1])
            x, y, z = robot.truth.position("cube") - robot.truth.position("bowl")
            assert np.hypot(x, y) < 0.055 and abs(z) < 0.005
    assert (np.ptp(starts, axis=0)[:2] > 0.08).all()


@pytest.mark.parametrize("off", [(0.002, 0), (-0.0014, 0.0014)])
def test_a_peg_finds_its_hole_from_two_millimetres_off(panda, off):
    files = {"safety": EXAMPLES / "peg_safety.yaml", "scene": scene_of(panda, "hole.yaml")}
    with simulate(**files, **panda.options) as robot:
        forces = robot.log(lambda: np.linalg.norm(robot.truth.force("block")))
        assert example("peg")["insert"](robot, np.add((0.4, 0), off))
        x, y, z = robot.truth.position("tool") - (0.4, 0, 0.35)
    assert np.hypot(x, y) < 0.002 and z < -0.015
    assert 2 < max(forces) < 20


@pytest.mark.story
def test_a_network_that_learned_from_a_script_reaches_its_goal(panda):
    script = example("imitate")
    with script["hovering_env"](scene=scene_of(panda, "cube.yaml"), **panda.options) as env:
        policy = script["trained"](env)
        for seed in (100, 101, 102):
            assert script["episode"](env, policy, seed)[1]
            truth = env.session.truth
            above = truth.position("tool") - truth.position("cube")
            assert above == pytest.approx([0, 0, 0.08], abs=0.02)


def test_blunders_over_a_table_stop_the_gate_only_if_it_is_not_declared(panda):
    def episode(declared):
        with blunders.table_env(panda, 30, declared) as env:
            forces = env.session.log(lambda: np.linalg.norm(env.session.truth.force("table")))
            return blunders.blunder(env, forces, np.random.default_rng(3))

    declared, undeclared = episode(True), episode(False)
    print(declared, undeclared)
    assert not (declared.stop or declared.stranded) and declared.touched > 0.5
    assert declared.force < 1.5 * blunders.MAX_FORCE
    assert undeclared.stop.startswith(("tripwire", "contact")) and undeclared.force > 100


def test_a_leader_feels_the_table_that_its_follower_touches_through_20_ms_of_delay(panda, write):
    table = Obstacle("table", (0.4, 0, 0.42), (0.3, 0.3, 0.04))
    safety = write("""
points: {tool: {frame: panda_hand_tcp}}
surfaces: {table: {position: [0.4, 0, 0.42], box: [0.3, 0.3, 0.04], max_force: 30 N}}
""")
    leader = simulate(scene=panda.scene, **panda.options)
    follower = simulate(scene=scene_of(panda, table), safety=safety, **panda.options)
    coupling = Coupling(leader, follower, rate=100, delay=0.02)
    on_the_way = deque([coupling.poses()] * 3, maxlen=3)
    start = leader.truth.position("tool")

    def lead(seconds, depth):
        """The hand is a soft spring, so that the leader has to bear its force."""
        felt = []
        for time in leader.ticks(seconds):
            on_the_way.append(coupling.poses())
            coupling.step(on_the_way[0])
            place = leader.truth.position("tool")
            pull = (
                120 * (start - (0, 0, depth * min(time / 3, 1)) - place) if depth else np.zeros(3)
            )
            leader.truth.push("panda_hand_tcp", pull, 0.01)
            follower.sleep(0.01)
            felt.append([-pull[2], -follower.truth.force("table")[2], place[2]])
        return np.array(felt)[-100:]

    hand, touch, _ = lead(6, 0.16).mean(axis=0)
    print(f"{hand:.1f} N on the hand, {touch:.1f} N on the table, {coupling.stiffness:.0f} N/m")
    assert touch > 8 and hand == pytest.approx(touch, rel=0.2)
    assert np.ptp(lead(4, 0)[:, 2]) < 0.002  # Let go, the pair comes to rest.


def test_an_arm_repeats_what_a_hand_has_shown_it(panda):
    script = example("teach")
    folder = panda.options["robot"].parent
    with panda.start() as robot:
        start = robot.truth.position("panda_hand_tcp")
        robot.truth.push("panda_hand_tcp", [4, 12, 0], 1.5)
        rows = script["teach"](robot, folder, 2.5)
        shown = robot.truth.position("panda_hand_tcp")
        script["play"](robot, folder, rows[::-1])
        assert np.linalg.norm(shown - start) > 0.05
        script["play"](robot, folder, rows)
        assert robot.truth.position("panda_hand_tcp") == pytest.approx(shown, abs=0.01)
