"""Squat, pick up a box of 3 kg between the hands, stand, turn, and set it down elsewhere."""

import sys
from pathlib import Path

from scipy.spatial.transform import Rotation

import gems_control

HERE = Path(__file__).parent
PICK = [0.45, 0.0, 0.92]  # The box's centre, in odom.
PLACE = [0.41, 0.19, 0.92]


def bend(robot, height, lean, turn):
    robot.stream("posture", {"trunk_yaw": turn / 4})  # This joint turns three segments.
    pelvis = Rotation.from_euler("ZY", [turn / 4, lean]).as_quat()
    robot.move_to("pelvis", orientation=pelvis, wait=False)
    robot.move_to("centre", [0, 0, height])
    robot.wait()


def move_box(robot):
    robot.set({"coordinates.span.goal": [0, 0.42, 0]})
    robot.set({f"coordinates.{side}_turn.goal": [0, -1.57, 0] for side in "lr"})
    robot.move_to("middle", [0.3, 0, 0.05], frame="torso")
    bend(robot, height=0.85, lean=0.3, turn=0)
    robot.move_to("middle", PICK, frame="odom")
    robot.set_safety_mode("squeeze")
    robot.set({"coordinates.span.goal": [0, 0.28, 0]})
    robot.sleep(1.5)
    robot.set({"components.load.mass": 3})
    robot.move_by("middle", [-0.05, 0, 0.08], frame="odom")
    bend(robot, height=0.95, lean=0, turn=0)
    bend(robot, height=0.95, lean=0, turn=0.4)
    bend(robot, height=0.85, lean=0.3, turn=0.4)
    robot.move_to("middle", PLACE, frame="odom")
    robot.set({"components.load.mass": 0})
    robot.set({"coordinates.span.goal": [0, 0.42, 0]})
    robot.sleep(1)
    robot.set_safety_mode("default")


if __name__ == "__main__":
    if "--connect" in sys.argv:
        robot = gems_control.connect()
    else:
        files = {name: HERE / f"{name}.yaml" for name in ("mechanism", "safety", "scene")}
        robot = gems_control.simulate(mount="floor", **files)
    with robot:
        move_box(robot)
        print(f"Moved in {robot.time:.1f} s")
