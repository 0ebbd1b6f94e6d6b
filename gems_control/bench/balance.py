"""Standing, judged by the simulator's ground truth. Each feat returns its errors."""

import math

import numpy as np

from gems_control.bench.standing import grip_of, standing_rig, upright
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.safety import Limits
from gems_control.simulation.rig import Rig
from gems_description.feet import feet_of
from gems_description.generate import generate_urdf
from gems_description.model import Array
from gems_description.paths import shipped

SQUAT = 0.2  # m of the centre of mass
SQUAT_LEAN = 0.55  # rad of the pelvis, as the ankles stop at 30 degrees
LIFT = 0.08  # m
_PUSH_TIME = 0.1  # s
_STEP = 0.03  # m that a foot may shift and still count as not having stepped


def _failed_unless(robot: Rig, error: float) -> float:
    return error if robot.gate.running and upright(robot) else math.inf


def stand_still(
    limits: Limits, seed: int, seconds: float, slope: float = 0.0
) -> tuple[float, float]:
    """Foot slip, and the distance of the centre of mass from above the soles' middle [m]."""
    robot = standing_rig(limits, seed, slope)
    robot.run(seconds)
    return _failed_unless(robot, robot.slip()), math.hypot(
        *(robot.centre() - robot.soles().mean(axis=0))[:2]
    )


def survives(limits: Limits, seed: int, direction: Array, impulse: float) -> bool:
    """Whether it comes to rest, without a step, after a push at the pelvis."""
    robot = standing_rig(limits, seed)
    robot.simulation.push("pelvis", [*(impulse / _PUSH_TIME * direction), 0, 0, 0, 0], _PUSH_TIME)
    robot.run(3.0, lambda: robot.gate.lowering)
    return upright(robot) and robot.slip() < _STEP


def capture_bound(limits: Limits, direction: Array) -> float:
    """The impulse [N s] that puts the capture point on the edge of the soles."""
    robot = limits.robot
    q = robot.ready_pose
    corners = np.array(
        [
            robot.frame_position(q, foot.link, c)
            for foot in feet_of(robot.model)
            for c in foot.corners()
        ]
    )
    reach = (np.ptp(corners[:, :2], axis=0) / 2 / np.maximum(abs(direction), 1e-9)).min()
    return float(
        robot.mass * reach * math.sqrt(GRAVITY / (robot.center_of_mass(q)[2] - corners[0, 2]))
    )


def begin_squat(robot: Rig) -> Array:
    top = robot.goal("centre")
    robot.set(
        coordinates__centre__goal=top - (0, 0, SQUAT), coordinates__pelvis__goal=[0, SQUAT_LEAN, 0]
    )
    return top


def squat(limits: Limits, seed: int) -> tuple[float, float]:
    """Worst error of depth during 2 s at the bottom, and of height after rising [m]."""
    robot = standing_rig(limits, seed)
    top = begin_squat(robot)
    depths = []
    robot.run(2.2)
    for _ in range(20):
        robot.run(0.1)
        depths.append(robot.start[2] - robot.centre()[2])
    robot.set(coordinates__centre__goal=top, coordinates__pelvis__goal=[0, 0, 0])
    robot.run(2.5)
    return max(abs(depth - SQUAT) for depth in depths), _failed_unless(
        robot, abs(robot.start[2] - robot.centre()[2])
    )


def lift_a_foot(robot: Rig) -> None:
    over_left = robot.goal("centre")
    over_left[1] = robot.goal("l_foot")[1]
    robot.set(coordinates__centre__goal=over_left)
    robot.run(1.5)
    robot.set(stance__load=[1, 0])
    robot.run(0.4)
    robot.set(coordinates__r_foot__goal=np.add(robot.goal("r_foot"), (0, 0, LIFT)))
    robot.run(3.0)


def one_foot(limits: Limits, seed: int) -> float:
    """Error [m] of the lifted foot's height."""
    lift_a_foot(robot := standing_rig(limits, seed))
    return _failed_unless(robot, abs(robot.soles()[1, 2] - robot.first_soles[1, 2] - LIFT))


def reach(limits: Limits, seed: int) -> tuple[float, float]:
    """Worse hand's error [m], and the spine's bend [rad], for goals beyond the arms alone."""
    robot = standing_rig(limits, seed)
    goals = {"l_hand": (0.62, 0.22, 0.2), "r_hand": (0.62, -0.22, 0.2)}
    posture = robot.goal("posture")
    posture[1] = math.radians(8)  # The trunk's pitch, which each of its three segments takes.
    robot.set(
        coordinates__posture__goal=posture,
        **{f"coordinates__{name}__goal": goal for name, goal in goals.items()},
    )
    robot.run(4.0)
    error = max(float(np.linalg.norm(grip_of(robot, name) - goal)) for name, goal in goals.items())
    return _failed_unless(robot, error), 3 * robot.q[limits.robot.joint_index("trunk_pitch")]


def carry(limits: Limits, seed: int) -> float:
    """Worse hand's error [m] after lifting 5 kg in each by 20 cm."""
    robot = standing_rig(
        limits.changed({"points.l_hand.payload": 5, "points.r_hand.payload": 5}), seed
    )
    goals = {name: np.add(robot.goal(name), (0.05, 0, 0.2)) for name in ("l_hand", "r_hand")}
    robot.set(**{f"coordinates__{name}__goal": goal for name, goal in goals.items()})
    robot.run(4.0)
    return _failed_unless(
        robot,
        max(float(np.linalg.norm(grip_of(robot, name) - goal)) for name, goal in goals.items()),
    )


def outlives_its_controller(limits: Limits, seed: int, seconds: float = 10.0) -> float:
    """Foot slip [m] after the controller dies in the middle of a squat; infinite if it falls."""
    begin_squat(robot := standing_rig(limits, seed))
    robot.run(0.9)
    robot.law = None
    robot.run(seconds)
    return robot.slip() if upright(robot) and "request" in robot.gate.cause else math.inf


def _pushes(card: Scorecard, limits: Limits, seed: int) -> None:
    with Progress("pushes", 8) as progress:
        for eighth, name in enumerate(
            (
                "front",
                "front left",
                "left",
                "back left",
                "back",
                "back right",
                "right",
                "front right",
            )
        ):
            direction = np.array([math.cos(eighth * math.pi / 4), math.sin(eighth * math.pi / 4)])
            held = survives(limits, seed, direction, 35.0)
            low, high = (35.0, 67.0) if held else (3.0, 35.0)
            for _ in range(5):
                middle = (low + high) / 2
                low, high = (
                    (middle, high) if survives(limits, seed, direction, middle) else (low, middle)
                )
            bound = capture_bound(limits, direction)
            card.check(
                f"push to the {name}", f"{low:.0f} N s, bound {bound:.0f}", "35 or more", held
            )
            progress.advance()


def run(seed: int) -> bool:
    limits = Limits.from_file(Robot.from_urdf_text(generate_urdf()), shipped("config/safety.yaml"))
    card = Scorecard()

    def check(what: str, metres: float, limit: float) -> None:
        card.check(what, f"{1e3 * metres:.1f} mm", f"under {1e3 * limit:g}", metres < limit)

    print(
        f"GEMs standing on estimated state, with noise, 2 ms of delay and 5 % mass error; seed {seed}",
        flush=True,
    )
    check("foot slip in 60 s", stand_still(limits, seed, 60.0)[0], 0.005)
    _pushes(card, limits, seed)
    bottom, top = squat(limits, seed)
    check("squat of 20 cm, held for 2 s: error", bottom, 0.02)
    check("  after rising", top, 0.02)
    check("one foot lifted by 8 cm: error", one_foot(limits, seed), 0.02)
    error, bend = reach(limits, seed)
    check(f"both hands reach, spine bent {math.degrees(bend):.0f} deg: error", error, 0.01)
    check("10 kg lifted by 20 cm: error", carry(limits, seed), 0.01)
    slip, off_centre = stand_still(limits, seed, 10.0, math.radians(5))
    check("10 s on a slope of 5 deg: foot slip", slip, 0.005)
    check("  centre of mass off the soles' middle", off_centre, 0.02)
    check("slip 10 s after vmc dies mid-squat", outlives_its_controller(limits, seed), 0.005)
    return card.passed
