"""The nodes against Gazebo, through gz_ros2_control. `--show-args` lists the arguments."""

from launch import LaunchDescription

from gems_control.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("gz_ros2_control")
