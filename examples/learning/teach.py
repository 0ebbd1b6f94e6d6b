"""Lead an arm by hand for 10 s, and have it repeat that: python teach.py FOLDER, beside `gems up`."""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

import gems_control

RATE = 20  # Hz


def teach(robot, folder, seconds):
    robot.load(folder / "guiding.yaml")
    rows = [
        [joint.position for joint in robot.joints().values()] for _ in robot.ticks(seconds, RATE)
    ]
    return gaussian_filter1d(np.array(rows), 2, axis=0, mode="nearest")  # A hand trembles.


def play(robot, folder, rows):
    robot.load(folder / "trajectory.yaml")
    names = list(robot.joints())
    robot.move_joints("path", dict(zip(names, rows[0], strict=True)))
    robot.follow_joints("path", names, np.arange(len(rows)) / RATE, rows)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with gems_control.connect() as robot:
        print("Lead the arm.")
        rows = teach(robot, folder, 10)
        input("Stand clear, and press Enter.")
        play(robot, folder, rows)
