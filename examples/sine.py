"""Stream a sine of 0.5 Hz at 100 Hz, as a teleoperator or a policy would, and measure the lag."""

import sys

import numpy as np

import gems_control


def follow_sine(robot, point, amplitude=(0, 0, 0.05), seconds=5):
    """The lag [s] of a point behind the goals that it is sent, after the first second."""
    centre = robot.position(point)
    times, offsets = [], []
    for time in robot.ticks(seconds, rate=100):
        robot.stream(point, centre + np.multiply(amplitude, 1 - np.cos(np.pi * time)))
        times.append(time)
        offsets.append((robot.position(point) - centre) @ amplitude)
    phases = np.pi * np.array(times)
    waves = np.column_stack([-np.cos(phases), -np.sin(phases), np.ones(len(phases))])
    settled = phases > np.pi
    in_step, behind, _ = np.linalg.lstsq(waves[settled], np.array(offsets)[settled], rcond=None)[0]
    return np.arctan2(behind, in_step) / np.pi


if __name__ == "__main__":
    with gems_control.connect() if "--connect" in sys.argv else gems_control.simulate() as robot:
        print(f"The left hand lags by {1e3 * follow_sine(robot, 'l_hand'):.0f} ms")
