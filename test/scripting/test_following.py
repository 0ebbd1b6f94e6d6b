"""The logic of the FollowJointTrajectory action, and what a dump holds, on the cycles of a slider."""

import pytest
from support import ROOT

from gems_control import Robot
from gems_control.runtime.following import Code, Following
from gems_control.runtime.goals import send_joints
from gems_control.runtime.progress import Progress
from gems_control.safety import Limits
from gems_control.simulation.rig import Rig
from gems_control.vmc import JointTrajectory

MECHANISM = """
coordinates: {path: {type: TrajectoryError}, other: {type: Joints, goal: 0.1}}
components:
  weight: {type: GravityCompensation}
  stay: {type: LinearSpring, coordinate: path, stiffness: 400}
  settle: {type: LinearDamper, coordinate: path, damping: 40}
"""


@pytest.fixture
def rig(write):
    robot = Robot.from_urdf(ROOT / "examples/slider.urdf")
    rig = Rig.from_limits(
        Limits.from_file(robot, ROOT / "config/any_robot_safety.yaml"), write(MECHANISM)
    )
    rig.progress = Progress(rig.tuning.cycle)
    rig.run(0.4)
    return rig


def start(rig, name="slide", end=0.05, **options):
    trajectory = JointTrajectory([name], [0.5], [[end]])
    return Following(rig.tuning.cycle, rig.progress, "path", trajectory, **options)


def finish(rig, goal):
    rig.run(3, lambda: rig.simulation.steps % 20 == 0 and goal.update() and goal.result)
    return goal.result


def test_a_goal_gives_feedback_and_succeeds(rig):
    goal = start(rig, goal_tolerance={"slide": (1e-3, 1e-2)})
    rig.run(0.25)
    feedback = goal.update()
    assert feedback.desired[:, 0] == pytest.approx([0.025, 1.875 * 0.1], rel=0.02)
    assert feedback.actual[:, 0] == pytest.approx([rig.q[0], rig.v[0]], abs=0.003)
    assert finish(rig, goal) == (Code.SUCCESSFUL, "")
    assert rig.q == pytest.approx([0.05], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"name": "slid"}, Code.INVALID_JOINTS, "did you mean 'slide'"),
        ({"path_tolerance": {"elbow": (1, 1)}}, Code.INVALID_JOINTS, "'elbow'"),
        ({"end": 2}, Code.INVALID_GOAL, "outside its range"),
        ({"delay": -1}, Code.OLD_HEADER_TIMESTAMP, "ago"),
    ],
)
def test_a_bad_goal_gets_its_code_and_leaves_the_running_one_alone(rig, options, code, cause):
    running = start(rig)
    result = start(rig, **options).result
    assert (result.code, cause in result.cause) == (code, True)
    assert finish(rig, running).code == Code.SUCCESSFUL


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"path_tolerance": {"slide": (0.01, 0)}}, Code.PATH_TOLERANCE_VIOLATED),
        ({"goal_time": 0.1}, Code.GOAL_TOLERANCE_VIOLATED),
        ({"goal_tolerance": {"slide": (-1, 0)}}, Code.SUCCESSFUL),
    ],
)
def test_a_robot_that_is_held_back_breaks_the_tolerance_that_was_asked_for(rig, options, code):
    rig.simulation.push("carriage", [-10, 0, 0, 0, 0, 0], 5)
    assert finish(rig, start(rig, **options)).code == code


def test_a_cancel_brakes_and_a_new_goal_or_a_stop_ends_the_old_one(rig):
    first = start(rig, end=0.1)
    rig.run(0.1)
    first.cancel()
    rig.run(0.8)
    assert rig.q[0] < 0.06
    assert rig.progress.statuses["path"].state == "cancelled"
    second, third = start(rig), start(rig, end=-0.05)
    assert finish(rig, second) == (Code.INVALID_GOAL, "another trajectory took its place")
    rig.gate.stop("the test")
    assert finish(rig, third) == (Code.PATH_TOLERANCE_VIOLATED, "the gate stopped")
    assert start(rig).result == (Code.INVALID_GOAL, "the gate is stopped")


def test_a_dump_has_live_changes_but_no_streamed_goal_and_nothing_of_the_robot(rig):
    tuning = rig.tuning
    tuning.set({"components.stay.stiffness": 300})
    send_joints(tuning.cycle, tuning.mechanism.coordinates["other"], ["slide"], [0.5])
    dump = tuning.configured()
    assert (dump["components.stay.stiffness"], dump["coordinates.other.goal"]) == (300, 0.1)
    assert tuning.mechanism.parameters().keys() - dump.keys() == {
        "components.weight.mass",
        "loop.rate",
    }
    tuning.set({"components.weight.mass": 2})
    assert tuning.configured()["components.weight.mass"] == 2
