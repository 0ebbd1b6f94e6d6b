"""A plan as actions of ROS's launch system. The files in launch/ are each one call of `describe`.

`ros2 launch` runs on the system's Python, and the installed executables on the one that has the
dependencies. So the plan is made by one of those, `plan_launch`, and read from a file.
"""

import atexit
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import typing
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.event_handlers import OnShutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from gems_control.bringup import ending
from gems_control.bringup.declared import LAUNCH_ARGUMENTS
from gems_control.bringup.gazebo_process import gazebo_command, gazebo_environment
from gems_control.bringup.installation import check_ros_release
from gems_control.bringup.locks import SYSTEM, lock_gazebo, lock_role
from gems_control.bringup.process_list import BAD_INPUT, LAST, PACKAGE, Process
from gems_description.errors import GemsError

_RESTART_DELAY = 0.5  # s
_MOST_RESTARTS = 10
_TIME_TO_END = 5.0  # s after a signal, as launch gives by default
_NAMES = typing.List[str]  # noqa: UP006  Early Jazzy's launch does not know list[str].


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
    """The actions for the launch arguments' `values`. Raises `GemsError` if they cannot start."""
    check_ros_release()
    folder = tempfile.mkdtemp(prefix="gems-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    planner = Path(get_package_prefix(PACKAGE)) / "lib" / PACKAGE / "plan_launch"
    command = [str(planner), plant, json.dumps(values), folder]

    def start_planned(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        if event.returncode:
            raise GemsError("could not attach; the cause is above")
        return _planned_actions(plant, Path(folder))

    if plant == "external":
        # This one waits for the robot, which the same launch may have yet to start.
        return [ExecuteProcess(cmd=command, output="screen", on_exit=start_planned)]
    planning = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if planning.returncode == BAD_INPUT:
        raise GemsError(planning.stderr.splitlines()[-1])
    if planning.returncode:
        raise GemsError(f"{planner} ended with code {planning.returncode}: {planning.stderr}")
    return _planned_actions(plant, Path(folder))


def _planned_actions(plant: str, folder: Path) -> list[Any]:
    result = json.loads((folder / "plan.json").read_text())
    planned = result["plan"]
    locks = [lock_role(SYSTEM, planned["namespace"])]
    for warning in planned["warnings"]:
        get_logger(PACKAGE).warning(warning)
    # In a group, so that the variables do not reach what a parent launch file starts.
    group = [SetEnvironmentVariable("OPENBLAS_NUM_THREADS", "1")]
    for name, value in result["environment"].items():
        if value is not None:
            group.append(SetEnvironmentVariable(name, value))
        elif name in os.environ:
            group.append(UnsetEnvironmentVariable(name))
    if plant == "gz_ros2_control":
        locks.append(lock_gazebo())
        group.append(_paused_gazebo(result["gui"], folder))
    for process in (*planned["nodes"], *planned["around"]):
        group.append(_node(Process(**process), planned["namespace"], folder))

    def unlock(*_: Any) -> None:
        for lock in locks:
            lock.close()

    return [RegisterEventHandler(OnShutdown(on_shutdown=unlock)), GroupAction(group)]


def _in_order(ends: str, folder: Path) -> dict[str, str]:
    """The options of a process that `ends` first or last."""
    prefix = [sys.executable, "-I", ending.__file__, ends, str(folder / "ending.lock")]
    patience = ending.PATIENCE + _TIME_TO_END * (ends == LAST)
    return {"prefix": shlex.join(prefix), "sigterm_timeout": f"{patience:g}"} if ends else {}


def _paused_gazebo(gui: bool, folder: Path) -> Any:
    def end_launch(event: Any, context: Any) -> Any:
        if event.returncode and not context.is_shutdown:
            raise GemsError(f"Gazebo ended with exit code {event.returncode}; its cause is above")
        return Shutdown(reason="Gazebo has ended")

    # ros_gz_sim's own launch file puts a shell in between. That takes the signal when the launch
    # ends by itself, and Gazebo lives on with its world and its controller manager.
    return ExecuteProcess(
        cmd=gazebo_command(gui=gui),
        name="gazebo",
        output="screen",
        additional_env=gazebo_environment(os.environ),
        on_exit=end_launch,
        **_in_order(LAST, folder),
    )


def _node(process: Process, namespace: str, folder: Path) -> Any:
    exit_codes: list[int] = []

    def end_launch_if_needed(event: Any, context: Any) -> None:
        exit_codes.append(event.returncode)
        if context.is_shutdown:
            return
        # Raising ends the launch too, and unlike a Shutdown action with an exit code of 1.
        if process.needed_for and event.returncode:
            raise GemsError(
                f"could not {process.needed_for}: {process.executable} ended with exit code "
                f"{event.returncode}; its cause is above"
            )
        if process.restarts and exit_codes == [BAD_INPUT]:
            raise GemsError(f"{process.executable} cannot start as configured; its cause is above")

    # Typed, or launch_ros would read each text as YAML. Lists are all of names.
    values = {
        name: ParameterValue(value, value_type=_NAMES if isinstance(value, list) else type(value))
        for name, value in process.parameters.items()
        if value != ""
    }
    return Node(
        package=process.package,
        executable=process.executable,
        exec_name=process.executable,  # Or its output would be labelled with the prefix.
        namespace=namespace,
        parameters=[*process.parameter_files, *([values] if values else [])],
        arguments=list(process.arguments),
        remappings=[tuple(pair) for pair in process.remappings],
        output="screen",
        respawn=process.restarts,
        respawn_delay=_RESTART_DELAY,
        respawn_max_retries=_MOST_RESTARTS,
        on_exit=end_launch_if_needed,
        **_in_order(process.ends, folder),
    )
