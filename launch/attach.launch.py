"""The nodes beside a robot that is already up. `--show-args` lists the arguments."""

from launch import LaunchDescription

from gems_control.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("external")
