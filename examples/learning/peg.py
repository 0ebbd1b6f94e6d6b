"""Put a peg into a hole whose place is known only to some millimetres: python peg.py FOLDER."""

import sys
from pathlib import Path

import numpy as np

import gems_control

HERE = Path(__file__).parent
TOP = 0.3 + 0.05  # m: the tool's height when the peg stands on the block
PITCH = 0.0003  # m between two turns of the search, which is less than the clearance


def insert(robot, guess):
    """Press lightly, and search along a spiral from the `guess` until the peg drops."""
    robot.move_to("tool", [*guess, TOP + 0.01], tolerance=0.002)
    robot.set({"components.tool_correction.enabled": False})
    for time in robot.ticks(40):
        angle = 2 * np.pi * max(time - 1, 0) / 1.5
        around = PITCH * angle / (2 * np.pi) * np.array([np.cos(angle), np.sin(angle)])
        robot.stream("tool", [*(guess + around), TOP - 0.008])
        if robot.position("tool")[2] < TOP - 0.003:
            robot.move_to("tool", [*robot.position("tool")[:2], TOP - 0.025], speed=0.02)
            return True
    return False


if __name__ == "__main__":
    files = {"safety": HERE / "peg_safety.yaml", "scene": HERE / "hole.yaml"}
    with gems_control.simulate(robot=Path(sys.argv[1], "robot.yaml"), **files) as robot:
        found = insert(robot, np.array([0.402, 0.0]))
        print("The peg is in." if found else "No hole was found.")
