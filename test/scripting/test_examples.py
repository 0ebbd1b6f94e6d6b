"""The example scripts under `simulate`, with noise, delay and 5 % mass error, against the truth."""

import math
import runpy

import numpy as np
import pytest
from support import ROOT, public_urdf

from gems_control import simulate
from gems_control.cli.main import main

FLAWED = ROOT / "config/flawed_scene.yaml"


def example(name, **options):
    """A folder's script, and a simulation of its files."""
    folder = ROOT / "examples" / name
    files = {file.stem: file for file in folder.glob("*.yaml")}
    return runpy.run_path(str(folder / f"{name}.py")), simulate(**files, **options)


@pytest.mark.story
def test_an_arm_finds_a_table_and_wipes_it_with_15_newtons():
    script, robot = example("wipe")
    follow = robot.follow
    wiping = []

    def measure():
        return *robot.truth.position("l_hand")[:2], -robot.truth.force("table")[2]

    def logged(coordinate, times, circle):
        log = robot.log(measure)
        follow(coordinate, times, circle)
        wiping.extend([np.array(log), circle[0, :2] - (0.1, 0)])

    robot.follow = logged
    script["wipe"](robot)
    log, centre = wiping
    angles = np.pi * (1 - np.cos(np.pi * np.minimum(1e-3 * np.arange(len(log)) / 6, 1)))
    errors = log[:, :2] - centre - 0.1 * np.column_stack([np.cos(angles), np.sin(angles)])
    rms = np.sqrt((errors**2).sum(axis=1).mean())
    print(f"{log[:, 2].min():.1f} to {log[:, 2].max():.1f} N, {1e3 * rms:.1f} mm")
    assert len(log) >= 6000
    assert abs(log[:, 2] - 15).max() < 2
    assert rms < 0.003


@pytest.mark.story
def test_an_arm_opens_a_door_whose_hinge_it_does_not_know():
    script, robot = example("door")
    script["open_door"](robot)
    robot.sleep(0.3)
    print(f"{math.degrees(robot.truth.opening('door')):.1f} deg")
    assert 60 < math.degrees(robot.truth.opening("door")) < 75


@pytest.mark.story
def test_gems_squats_for_a_box_stands_turns_and_sets_it_down():
    script, robot = example("box", mount="floor")
    truth = robot.truth
    samples = []
    robot.log(
        lambda: (
            round(1e3 * robot.time) % 50
            or samples.append(
                (
                    truth.position("pelvis")[2],
                    truth.position("box")[2],
                    robot.joints()["trunk_yaw"].position,
                )
            )
        )
    )
    script["move_box"](robot)  # A stop would raise.
    pelvis, box, trunk = np.array(samples).T
    miss = math.dist(truth.position("box"), script["PLACE"])
    print(f"{100 * miss:.1f} cm")
    assert np.ptp(pelvis) > 0.1
    assert np.ptp(box) > 0.25
    assert trunk.max() > 0.08
    assert miss < 0.03
    assert not truth.force("box").any()
    assert truth.pose("box").matrix[2, 2] > 0.999


@pytest.mark.parametrize("mechanism", ["reach", "init"])
def test_a_streamed_sine_is_followed_within_30_ms(mechanism, tmp_path):
    if mechanism == "init":
        assert main(["init", str(public_urdf("panda.urdf")), "-o", str(tmp_path)]) == 0
        robot, point = simulate(robot=tmp_path / "robot.yaml", scene=FLAWED), "tool"
    else:
        robot, point = simulate("reach", scene=FLAWED), "l_hand"
    heights = robot.log(lambda: robot.truth.position(point)[2])
    told = runpy.run_path(str(ROOT / "examples/sine.py"))["follow_sine"](robot, point, seconds=3)
    times = 1e-3 * np.arange(1001, 3001)
    wave = -1e-3 * np.exp(-1j * np.pi * times) @ heights[1000:3000]
    lag = -np.angle(wave) / np.pi
    print(f"{1e3 * lag:.1f} ms")
    assert abs(wave) == pytest.approx(0.05, rel=0.1)
    assert abs(lag) < 0.03
    assert told == pytest.approx(lag, abs=0.003)
