"""The robot in RViz, with a slider for each joint. `--show-args` lists the arguments."""

from launch import LaunchDescription

from gems_control.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("display")
