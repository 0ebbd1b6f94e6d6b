"""A setpoint keeps to the line through its goals and to its speed, however the goals arrive."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import sliders

from gems_control import Controller, Robot, vmc
from gems_control.vmc.live import LiveController

GOAL = "coordinates.y.goal"
SPEED = 0.5
ON_THE_LINE = 1e-6
# Its link points down, so its rotation vector is at the half turn where that jumps.
WHEEL = """<robot name="wheel"><link name="base"/><link name="wheel"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1"/></inertial></link><joint name="spin" type="continuous">
<origin rpy="3.14159 0 0"/><axis xyz="0 0 1"/><parent link="base"/><child link="wheel"/>
<limit effort="99" velocity="9"/></joint></robot>"""


class Goal:
    """A goal of three numbers, on a robot that is held still."""

    def __init__(self, kind):
        self.turns = kind == "orientation"
        robot = sliders(3) if kind == "joints" else Robot.from_urdf_text(WHEEL)
        options = {"goal": "start", "goal_speed": SPEED}
        coordinate = {
            "joints": vmc.Joints(**options),
            "point": vmc.FramePoint("wheel", **options),
            "orientation": vmc.FrameOrientation("wheel", **options),
        }[kind]
        components = {"pull": vmc.LinearSpring("y", 100), "calm": vmc.LinearDamper("y", 10)}
        mechanism = {"coordinates": {"y": coordinate}, "components": components}
        self.live = LiveController(Controller.from_dict(robot, mechanism))
        self.setting = self.live.mechanism.settings[GOAL]
        self.rest = np.zeros(robot.nv)
        self.start = self.step()

    def step(self):
        self.live.step(self.rest, self.rest, 1e-3)
        return self.live.controller.program.numbers[self.setting.span].copy()

    def run(self, arrivals, goals, streamed=True):
        """The setpoint at each step, until it rests."""
        setpoints = [self.step()]
        waiting = list(zip(arrivals, goals, strict=True))
        while waiting or self.live.travels(self.setting):
            while waiting and waiting[0][0] <= 1e-3 * len(setpoints):
                self.live.change({GOAL: list(waiting.pop(0)[1])}, streamed=streamed)
            setpoints.append(self.step())
            assert len(setpoints) < 20_000
        return np.array(setpoints)

    def shifted(self, offsets):
        if not self.turns:
            return self.start + offsets
        return (Rotation.from_rotvec(offsets) * Rotation.from_rotvec(self.start)).as_rotvec()

    def ways(self, start, ends):
        if not self.turns:
            return ends - start
        return (Rotation.from_rotvec(ends) * Rotation.from_rotvec(start).inv()).as_rotvec()

    def distances(self, start, ends):
        return np.linalg.norm(self.ways(start, ends), axis=-1)

    def off_the_line(self, setpoints, goals):
        """The farthest that a setpoint gets from the shortest ways between the goals."""
        nearest = np.full(len(setpoints), np.inf)
        for start, end in zip([self.start, *goals], goals, strict=False):
            leg, ways = self.ways(start, end), self.ways(start, setpoints)
            shares = (ways @ leg / max(leg @ leg, 1e-30)).clip(0, 1)
            nearest = np.minimum(nearest, np.linalg.norm(ways - np.outer(shares, leg), axis=1))
        return nearest.max()


def wander(random, rate, speed):
    """Offsets for 2 s: straight stretches with corners, reversals and rests between them."""
    steps = []
    direction = np.array([1.0, 0.0, 0.0])
    while len(steps) < 2 * rate:
        turned = random.normal(size=3)
        direction = -direction if random.random() < 0.3 else turned / np.linalg.norm(turned)
        step = direction * speed / rate * (random.random() > 0.2)
        steps += [step] * round(random.uniform(0.2, 0.5) * rate)
    return np.cumsum(steps, axis=0)


def arrivals(random, rate, count):
    """Each is up to 40 ms late, so that fast ones come in bursts."""
    return np.maximum.accumulate(np.arange(count) / rate + random.uniform(0, 0.04, count))


@pytest.mark.parametrize("rate", [5, 15, 40, 100])
@pytest.mark.parametrize("kind", ["joints", "point", "orientation"])
def test_a_stream_is_followed_on_its_line_and_within_the_goal_speed(kind, rate):
    for seed in range(3):
        random = np.random.default_rng([seed, rate])
        goal = Goal(kind)
        goals = goal.shifted(wander(random, rate, random.uniform(0.2, 0.8) * SPEED))
        times = arrivals(random, rate, len(goals))
        setpoints = goal.run(times, goals)
        assert goal.off_the_line(setpoints, goals) < ON_THE_LINE
        assert goal.distances(setpoints[:-1], setpoints[1:]).max() < 1.0001e-3 * SPEED
        assert goal.distances(setpoints[-1], goals[-1]) < ON_THE_LINE
        assert 1e-3 * len(setpoints) < times[-1] + 1 / rate + 0.5


@pytest.mark.parametrize("rate", [5, 100])
@pytest.mark.parametrize("kind", ["point", "orientation"])
def test_a_stream_that_is_too_fast_is_followed_around_its_corners(kind, rate):
    goal = Goal(kind)
    sides = np.repeat([[0, 0, 1], [0, 1, 0], [0, 0, -1]], rate // 5, axis=0)
    goals = goal.shifted(np.cumsum(sides, axis=0) * 2 * SPEED / rate)
    setpoints = goal.run(np.arange(len(goals)) / rate, goals)
    assert goal.off_the_line(setpoints, goals) < ON_THE_LINE
    assert goal.distances(setpoints[:-1], setpoints[1:]).max() < 1.0001e-3 * SPEED
    assert goal.distances(setpoints[-1], goals[-1]) < ON_THE_LINE


@pytest.mark.parametrize(("spread", "late"), [(0.004, 0.4), (0.03, 2.6)], ids=["noise", "wild"])
def test_goals_that_scatter_faster_than_the_goal_speed_do_not_pile_up(spread, late, random):
    goal = Goal("joints")
    goals = random.normal(scale=spread, size=(400, 3))
    setpoints = goal.run(np.arange(400) / 100, goals)
    assert 1e-3 * len(setpoints) < 4 + late
    assert ((goals.min(axis=0) <= setpoints) & (setpoints <= goals.max(axis=0))).all()
    assert goal.distances(setpoints[:-1], setpoints[1:]).max() < 1.0001e-3 * SPEED


@pytest.mark.parametrize("streamed", [True, False], ids=["topic", "parameter"])
def test_a_goal_that_replaces_a_far_one_is_gone_to_in_a_straight_line(streamed):
    goal = Goal("joints")
    setpoints = goal.run([0, 0.5], [[1, 0, 0], [0.2, 0.1, 0]], streamed)
    corner = setpoints[setpoints[:, 1] == 0][-1]
    assert corner[0] == pytest.approx(SPEED * (0.5 - 0.25 / 2), abs=0.002)
    assert goal.off_the_line(setpoints, np.array([corner, [0.2, 0.1, 0]])) < ON_THE_LINE


@pytest.mark.parametrize("interval", [0.01, 0.1, 0.5])
def test_a_path_that_ends_in_a_rest_does_not_pass_its_end(interval):
    goal = Goal("point")
    times = np.arange(0, 2.01, interval)
    path = vmc.JointTrajectory("xyz", times, np.outer(np.minimum(0.3 * times, 0.3), [0, 0, -1]))
    goal.live.follow(goal.setting, path)
    setpoints = goal.run([], [])
    assert setpoints[:, 2].min() == pytest.approx(-0.3, abs=1.1e-3)
    assert setpoints[1000, 2] == pytest.approx(-0.3, abs=0.002)
    assert goal.distances(setpoints[:-1], setpoints[1:]).max() < 1.02e-3 * SPEED


def test_a_move_that_is_sent_again_on_the_way_neither_turns_back_nor_overshoots():
    goal = Goal("point")
    heights = []
    for _ in range(12):
        goal.live.follow(goal.setting, vmc.JointTrajectory("xyz", [0], [[0, 0, 0.2]]))
        heights += [goal.step()[2] for _ in range(150)]
    assert (np.maximum.accumulate(heights) - heights).max() < 1e-3
    assert max(heights) == pytest.approx(0.2, abs=1e-3)
