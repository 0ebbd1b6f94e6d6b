"""Put a cube into a bowl: python pick.py FOLDER, with the folder that `gems init` wrote for a Panda."""

import sys
from pathlib import Path

import numpy as np

import gems_control

BOWL = np.array([0.45, 0.2, 0.075])
ABOVE = np.array([0, 0, 0.1])


def pick(robot, cube):
    """`cube` is where its centre is, as a camera would tell."""
    robot.open_gripper(wait=False)
    robot.move_to("tool", cube + ABOVE)
    robot.move_to("tool", cube, speed=0.15, tolerance=0.004)
    if not robot.grasp(force=20):
        return False
    for place in (cube + ABOVE, BOWL + ABOVE / 2, BOWL):
        robot.move_to("tool", place)
    robot.open_gripper()
    robot.move_by("tool", ABOVE)
    return True


if __name__ == "__main__":
    scene = Path(__file__).with_name("cube.yaml")
    with gems_control.simulate(robot=Path(sys.argv[1], "robot.yaml"), scene=scene) as robot:
        pick(robot, robot.truth.position("cube"))
        print("The cube lies at", robot.truth.position("cube").round(3))
