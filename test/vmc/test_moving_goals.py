"""Streams and paths of goals, on the live controller alone."""

import numpy as np
import pinocchio as pin
import pytest
from support import sliders

from gems_control import Controller, Robot, vmc
from gems_control.vmc.live import LiveController

GOAL = "coordinates.y.goal"


class Mass:
    """1 kg on a spring and damper, whose own lag D / K would be 100 ms."""

    def __init__(self, **more):
        components = {"pull": vmc.LinearSpring("y", 400), "calm": vmc.LinearDamper("y", 40)}
        mechanism = {"coordinates": {"y": vmc.Joints(goal="start")}, "components": components}
        self.live = LiveController(Controller.from_dict(sliders(1), mechanism | more))
        self.q, self.v = np.zeros((2, 1))
        self.run(1)

    def run(self, steps, goal=lambda step: None):
        positions = []
        for step in range(steps):
            if (value := goal(step)) is not None:
                self.live.change({GOAL: [value]}, streamed=True)
            self.v += 1e-3 * self.live.step(self.q, self.v, 1e-3)
            self.q += 1e-3 * self.v
            positions.append(self.q[0])
        return np.array(positions)


@pytest.mark.parametrize("interval", [5, 10, 33, 100])
def test_a_stream_that_arrives_unevenly_is_followed_one_interval_behind(interval, random):
    sent = np.arange(0, 3000, interval)
    arrivals = dict(zip(sent + random.integers(0, 4, len(sent)), sent, strict=True))
    wave = 0.05 * (1 - np.cos(np.pi * 1e-3 * np.arange(3000)))
    positions = Mass().run(3000, lambda step: wave[arrivals[step]] if step in arrivals else None)
    assert abs(positions[interval:] - wave[:-interval])[1000:].max() < 0.002


def test_a_stream_that_stops_comes_to_rest_at_its_last_goal_and_its_energy_adds_up():
    mass = Mass()
    positions = mass.run(2000, lambda step: 2e-4 * step if step % 10 == 0 and step <= 500 else None)
    assert positions[500] == pytest.approx(0.098, abs=0.001)
    assert positions.max() < 0.105
    assert (positions[-1], mass.v[0]) == pytest.approx((0.1, 0), abs=1e-6)
    energy = mass.live.controller.energy
    assert energy.dissipated > 0.01
    assert energy.source == pytest.approx(energy.dissipated + energy.port, rel=0.02)


@pytest.mark.parametrize("before", [[], range(0, 200, 10)], ids=["alone", "in a stream"])
def test_a_jump_of_the_goal_is_no_velocity(before):
    """So a blocked robot is pulled by its springs alone, as they are bounded."""
    live = Mass().live
    for step in range(600):
        if step in before or step == 200 or (before and step > 200 and step % 10 == 0):
            live.change({GOAL: [0.3 * (step >= 200)]}, streamed=True)
        live.step([0], [0], 1e-3)
        assert live.controller.force("calm") == 0
    assert live.controller.force("pull") > 40


def test_a_path_is_travelled_to_kept_in_time_and_braked():
    mass = Mass()
    goal = mass.live.mechanism.settings[GOAL]
    path = vmc.JointTrajectory(["y"], [1, 2, 3], [[0.1], [0.2], [0.1]])
    mass.live.follow(goal, path)
    positions = mass.run(2500)
    wanted = [path.at(1e-3 * step)[0, 0] for step in range(1000, 2500)]
    assert positions[1000:] == pytest.approx(wanted, abs=0.002)
    position, speed, _ = path.at(2.5)[:, 0]
    mass.live.brake(goal)
    assert mass.run(700)[-1] == pytest.approx(position - speed**2 / 4, abs=0.001)
    assert not mass.live.travels(goal)


def test_a_restart_ends_the_path_of_a_goal_that_no_spring_pulls_toward():
    mechanism = {
        "coordinates": {"y": vmc.Joints(goal=0)},
        "components": {"avoid": vmc.GaussianSpring("y", 10, 0.1)},
    }
    live = LiveController(Controller.from_dict(sliders(1), mechanism))
    live.step([0], [0], 1e-3)
    goal = live.mechanism.settings[GOAL]
    live.follow(goal, vmc.JointTrajectory(["y"], [2], [[0.2]]))
    for step in range(2000):
        if step == 1000:
            live.restart()
        live.step([0], [0], 1e-3)
    assert not live.travels(goal)
    assert -live.controller.value("y") == pytest.approx(goal.value)
    assert goal.value == pytest.approx([0.11], abs=0.005)


def test_a_tank_still_bounds_what_a_stream_injects():
    mass = Mass(tank={"capacity": "0.1 J", "refill": 0})
    positions = mass.run(1500, lambda step: 3e-4 * step if step % 10 == 0 else None)
    assert mass.live.controller.energy.source < 0.101
    assert positions[-1] < 0.1


def test_a_link_that_turns_with_its_goal_through_half_a_turn_is_not_damped():
    wheel = Robot.from_urdf_text(
        """<robot name="wheel"><link name="base"/><link name="wheel"><inertial><mass value="1"/>
        <inertia ixx="1" iyy="1" izz="1"/></inertial></link><joint name="spin" type="continuous">
        <origin rpy="0.5 0.3 0"/><axis xyz="0 0 1"/><parent link="base"/><child link="wheel"/>
        <limit effort="99" velocity="9"/></joint></robot>"""
    )
    mechanism = {
        "coordinates": {"y": vmc.FrameOrientation("wheel", goal="start", goal_speed=2)},
        "components": {"aim": vmc.LinearSpring("y", 1), "calm": vmc.LinearDamper("y", 1)},
    }
    live = LiveController(Controller.from_dict(wheel, mechanism))
    forces = []
    for step in range(2000):
        q = [2 + 1e-3 * step]
        if step % 10 == 1:
            due = wheel.frame_pose([q[0] + 0.01], "wheel")  # when the next goal comes
            live.change({GOAL: pin.log3(due[:3, :3]).tolist()}, streamed=True)
        live.step(q, [1.0], 1e-3)
        forces.append(np.linalg.norm(live.controller.force("calm")))
    assert forces[0] == pytest.approx(1)
    assert max(forces[600:]) < 0.02
