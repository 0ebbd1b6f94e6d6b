"""A plan as actions of ROS's launch system. The files in launch/ are each one call of `describe`."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.substitutions import EnvironmentVariable, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from gems_control.bringup import PACKAGE, Process, plan
from gems_control.bringup.launch_arguments import LAUNCH_ARGUMENTS, setup_from_arguments
from gems_control.bringup.processes import BAD_INPUT
from gems_control.bringup.transport import without_shared_memory
from gems_description.files.document import to_flag
from gems_description.paths import shipped


def describe(plant: str) -> LaunchDescription:
    """The arguments for `plant`, and its processes once their values are known."""
    declared = {
        name: (default, text) for name, default, plants, text in LAUNCH_ARGUMENTS if plant in plants
    }
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in declared.items()
    ]

    def start(context: Any) -> list[Any]:
        return actions(plant, {name: context.launch_configurations[name] for name in declared})

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def actions(plant: str, values: dict[str, str]) -> list[Any]:
    folder = tempfile.mkdtemp(prefix="gems-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    planned = plan(setup_from_arguments(plant, values), Path(folder))
    result: list[Any] = [LogInfo(msg=f"WARNING: {warning}") for warning in planned.warnings]
    if plant == "gz_ros2_control":
        flags = "-r" if to_flag(values["gui"]) else "-r -s"
        result += [
            SetEnvironmentVariable(
                "GZ_IP", EnvironmentVariable("GZ_IP", default_value="127.0.0.1")
            ),
            IncludeLaunchDescription(
                PathJoinSubstitution(
                    [FindPackageShare("ros_gz_sim"), "launch", "gz_sim.launch.py"]
                ),
                launch_arguments={
                    "gz_args": f"{flags} {shipped('config/gazebo_world.sdf')}",
                    "on_exit_shutdown": "true",
                }.items(),
            ),
        ]
    return result + [
        _node(process, planned.namespace) for process in (*planned.nodes, *planned.around)
    ]


def _node(process: Process, namespace: str) -> Any:
    exits: list[int] = []

    def on_exit(event: Any, context: Any) -> list[Any]:
        exits.append(event.returncode)
        if exits == [BAD_INPUT] and process.package == PACKAGE:
            return [Shutdown(reason=f"{process.executable} cannot work as configured")]
        return []

    transport = (
        without_shared_memory(os.environ) if process.executable == "ros2_control_node" else {}
    )
    # Typed, or launch_ros would read each text as YAML.
    values = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in process.parameters.items()
        if value != ""
    }
    return Node(
        package=process.package,
        executable=process.executable,
        namespace=namespace,
        parameters=[*process.parameter_files, *([values] if values else [])],
        arguments=list(process.arguments),
        remappings=list(process.remappings),
        additional_env={"OPENBLAS_NUM_THREADS": "1", **transport},
        output="screen",
        respawn=process.restarts,
        respawn_delay=0.5,
        on_exit=on_exit,
    )
