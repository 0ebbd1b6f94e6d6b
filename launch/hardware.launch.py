"""The nodes against ros2_control: mock hardware, or your plugin. `--show-args` lists the arguments."""

from launch import LaunchDescription

from gems_control.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("ros2_control")
