"""How `gazebo.launch.py` starts Gazebo itself."""

import os
from collections.abc import Mapping

from gems_description.paths import shipped

_PLUGIN_PATH = "GZ_SIM_SYSTEM_PLUGIN_PATH"


def gazebo_command(*, gui: bool) -> list[str]:
    """Gazebo with the shipped world, paused, and with its window if `gui`."""
    server_only = [] if gui else ["-s"]
    return ["gz", "sim", *server_only, str(shipped("config/gazebo_world.sdf"))]


def gazebo_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to `environment`, so that Gazebo finds gz_ros2_control among ROS's libraries."""
    paths = [environment.get(name) for name in (_PLUGIN_PATH, "LD_LIBRARY_PATH")]
    return {_PLUGIN_PATH: os.pathsep.join(path for path in paths if path)}
