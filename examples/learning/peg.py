"""Put a peg into a hole whose place is known only to some millimetres: python peg.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import gems_control

HERE = Path(__file__).parent
TOP = 0.3  # m: the block's height
PEG = 0.05  # m from the tool to the peg's tip
STAGE = 2.5  # s from one row to the next
SWAY = 0.003  # m to the sides, once in 4 s, against the joints' friction
TIP = [  # m ahead of the guess, m above the block, and rad of tilt
    (-0.003, 0.005, 0.15),
    (-0.003, -0.005, 0.15),
    (0.004, -0.006, 0.15),
    (0.004, -0.008, 0.075),
    (0.002, -0.009, 0.0),
    (0.0, -0.016, 0.0),
    (0.0, -0.024, 0.0),
]


def insert(robot, guess):
    """As people do it: dip the peg's edge into the hole, slide it to the far rim, and right it."""
    times = np.arange(0, STAGE * (len(TIP) - 1), 0.02)
    ahead, height, tilt = (np.interp(times / STAGE, range(len(TIP)), x) for x in np.transpose(TIP))
    aside = SWAY * np.sin(2 * np.pi * times / 4)
    turns = Rotation.from_rotvec(np.outer(tilt, [0, 1, 0]))
    tips = np.column_stack([guess[0] + ahead, guess[1] + aside, TOP + height])
    places = tips + turns.apply([0, 0, PEG])
    orientations = (turns * Rotation.from_quat(robot.pose("tool").orientation)).as_quat()
    robot.move_to("tool", places[0], orientations[0], speed=0.1, tolerance=0.002)
    # From here on the springs must give. Their helpers would take the rim for friction, and push on.
    robot.set({"components.tool_correction.enabled": False, "components.friction.ratio": 1})
    robot.set_safety_mode("insert")
    robot.follow("tool", times, places, orientations, wait=False)
    robot.sleep(times[-1] + 1)
    return robot.position("tool")[2] < TOP + PEG - 0.01


if __name__ == "__main__":
    files = {"safety": HERE / "peg_safety.yaml", "scene": HERE / "hole.yaml"}
    with gems_control.simulate(robot=Path(sys.argv[1], "robot.yaml"), **files) as robot:
        found = insert(robot, np.array([0.402, 0.0]))
        print("The peg is in." if found else "No hole was found.")
