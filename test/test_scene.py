"""Solid obstacles, against closed forms."""

import math

import numpy as np
import pytest

from gems_control import InputError, Robot
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import load_scene

RAM = Robot.from_urdf_text(
    """<robot name="ram"><link name="base"/><link name="tip">
    <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>
    <visual><geometry><sphere radius="0.02"/></geometry></visual></link>
    <joint name="x" type="prismatic"><parent link="base"/><child link="tip"/>
    <limit lower="-9" upper="9" effort="1e3" velocity="9"/></joint></robot>"""
).model


@pytest.fixture
def world(write):
    def run(obstacles, seconds, force=0.0):
        plant = MujocoPlant(RAM, load_scene(write(f"obstacles: {{{obstacles}}}")).obstacles)
        for _ in range(round(1000 * seconds)):
            plant.step(force - 20 * plant.v)
        return plant

    return run


@pytest.mark.parametrize("friction", [0.2, 0.5])
def test_a_box_on_a_ramp_slides_or_stays_as_its_friction_says(world, friction):
    slope = math.radians(20)
    both = f"orientation: [0, 20 deg, 0], friction: {friction}"
    start = np.array([0, 1, 0]) + 0.1 * np.array([math.sin(slope), 0, math.cos(slope)])
    plant = world(
        f"ramp: {{position: [0, 1, 0], box: [2, 1, 0.1], {both}}},"
        f"box: {{position: {start.tolist()}, box: [0.2, 0.2, 0.1], mass: 2 kg, {both}}}",
        0.5,
    )
    acceleration = 9.81 * max(math.sin(slope) - friction * math.cos(slope), 0)
    slid = plant.solids.pose("box")[0, 3] - start[0]
    assert slid == pytest.approx(0.5 * acceleration * 0.5**2 * math.cos(slope), abs=0.005)


def test_what_falls_lands_on_the_floor_below_a_hanging_robot(world):
    plant = world("ball: {position: [0, 1, 0], radius: 5 cm, mass: 1 kg}", 1.5)
    assert plant.solids.pose("ball")[2, 3] == pytest.approx(0.05, abs=0.002)


def test_a_wall_feels_the_force_that_presses_it(world):
    plant = world("wall: {position: [0.08, 0, 0], box: [0.1, 1, 1]}", 1, force=10)
    assert plant.solids.force("wall") == pytest.approx([10, 0, 0], abs=0.01)
    assert plant.contact_force == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize(("force", "opening"), [(4, 0), (15, 0.1)])
def test_a_drawer_moves_against_its_friction_and_spring(world, force, opening):
    slide = "{axis: [1, 0, 0], friction: 5 N, stiffness: 100 N/m, damping: 20 N*s/m}"
    drawer = (
        f"position: [0.07, 0, 0], box: [1, 0.1, 1], orientation: [0, 0, 90 deg], slide: {slide}"
    )
    plant = world(f"drawer: {{{drawer}, mass: 1 kg}}", 2.5, force)
    assert plant.solids.opening("drawer") == pytest.approx(opening, abs=0.002)


def test_a_door_turns_about_its_hinge_up_to_its_stop(world):
    hinge = "{position: [0.05, 0.3, 0], axis: [0, 0, 1], range: [0, 30 deg]}"
    door = f"position: [0.05, 0, 0], box: [0.02, 0.6, 1], mass: 3 kg, hinge: {hinge}"
    plant = world(f"door: {{{door}, friction: 0}}", 2, force=5)
    assert plant.solids.opening("door") == pytest.approx(math.radians(30), abs=0.005)
    assert plant.solids.pose("door")[:2, 3] == pytest.approx([0.2, 0.04], abs=0.002)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("region: chest, friction: 1", "it.friction: only a solid has this"),
        ("slide: {axis: [1, 0, 0]}", "it.slide: what moves needs a 'mass'"),
        ("mass: 1, hinge: {axis: [0, 0, 1]}", "it.hinge: 'position' is missing"),
        ("mass: 1, slide: {axis: [0, 0, 0]}", "axis: must not be zero"),
        ("mass: 1, slide: {axis: [1, 0, 0], range: [1, 2]}", "include 0"),
    ],
)
def test_a_mistaken_obstacle_is_named(write, keys, cause):
    with pytest.raises(InputError, match=cause):
        load_scene(write(f"obstacles: {{it: {{position: [1, 0, 0], radius: 1, {keys}}}}}"))
