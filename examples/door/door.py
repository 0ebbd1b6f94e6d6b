"""Push a door open by 60 degrees, without knowing where its hinge is."""

import sys
from pathlib import Path

import numpy as np

import gems_control

HERE = Path(__file__).parent


def open_door(robot):
    robot.move_to("l_hand", [0.2, 0.31, 0.25], orientation=[0, -1.57, 0])
    mark = goal = robot.move_until_force("l_hand", direction=[1, 0, 0], force=4).position
    heading = np.array([1.0, 0.0, 0.0])
    for _ in robot.ticks(20, rate=100):
        # Push on at 5 cm/s in the direction in which the door lets the hand go, and yield sideways.
        hand = robot.position("l_hand")
        if np.linalg.norm(step := (hand - mark) * [1, 1, 0]) > 0.01:
            mark = hand
            heading = step / np.linalg.norm(step)
        if heading[0] < np.cos(np.radians(60)):  # The door has turned as far as the heading.
            return
        goal = hand + heading * ((goal - hand) @ heading + 0.05 / 100)
        robot.stream("l_hand", [goal[0], goal[1], 0.25])
    raise TimeoutError("the door does not open")


if __name__ == "__main__":
    if "--connect" in sys.argv:
        robot = gems_control.connect()
    else:
        robot = gems_control.simulate(HERE / "mechanism.yaml", scene=HERE / "scene.yaml")
    with robot:
        open_door(robot)
        print(f"Opened in {robot.time:.1f} s")
