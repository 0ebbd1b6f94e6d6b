"""Find a table by touch, and wipe a circle of 20 cm on it with 15 N."""

import sys
from pathlib import Path

import numpy as np

import gems_control

HERE = Path(__file__).parent


def wipe(robot):
    robot.move_to("l_hand", [0.17, 0.33, 0.26], orientation=[0, -1.2, 0])
    robot.move_to("l_hand", [0.48, 0.27, 0.25])
    start, bias = robot.move_until_force("l_hand", direction=[0, 0, -1], force=5)
    robot.set({"components.press.bias": bias})
    robot.set({"components.press.enabled": True, "components.pull.stiffness": [6000, 6000, 0]})
    robot.sleep(1)
    times = np.linspace(0, 6, 61)
    angles = np.pi * (1 - np.cos(np.pi * times / 6))
    circle = start + 0.1 * np.column_stack([np.cos(angles) - 1, np.sin(angles), 0 * angles])
    robot.follow("l_hand", times, circle)
    robot.set({"components.press.enabled": False, "components.pull.stiffness": [6000, 6000, 1500]})
    robot.move_by("l_hand", [0, 0, 0.05])


if __name__ == "__main__":
    if "--connect" in sys.argv:
        robot = gems_control.connect()
    else:
        robot = gems_control.simulate(HERE / "mechanism.yaml", scene=HERE / "scene.yaml")
    with robot:
        wipe(robot)
        print(f"Wiped in {robot.time:.1f} s")
