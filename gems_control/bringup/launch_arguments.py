"""The launch files' arguments, and the setup that they stand for."""

from collections.abc import Mapping
from typing import Any

from gems_control.bringup.planning import Setup
from gems_description.errors import InputError
from gems_description.files.document import Section, to_flag
from gems_description.files.quantities import to_si
from gems_description.files.yaml_reader import parse_yaml
from gems_description.ros2_control import MOCK_PLUGIN, Hardware

_SIM, _GAZEBO, _HARDWARE, _DISPLAY = (
    ("mujoco",),
    ("gz_ros2_control",),
    ("ros2_control",),
    ("display",),
)
_CONTROL = _SIM + _GAZEBO + _HARDWARE
_ALL = _CONTROL + _DISPLAY

LAUNCH_ARGUMENTS = (
    # Name, default, the plants that take it, description.
    ("urdf", "", _ALL, "URDF or xacro of another robot; GEMs if empty"),
    ("body", "", _ALL, "Body file in place of the shipped one"),
    ("identification", "", _ALL, "File from gems identify, laid over the declared model"),
    ("namespace", "", _ALL, "Namespace of all nodes and topics, transforms included"),
    ("rviz", "false", _CONTROL, "Start RViz"),
    ("rviz", "true", _DISPLAY, "Start RViz"),
    (
        "mechanism",
        "",
        _CONTROL,
        "Mechanism file, or the name of a shipped one; reach or stand if empty",
    ),
    ("safety", "", _CONTROL, "Safety file in place of the shipped one"),
    ("mount", "gantry", _CONTROL, "gantry, or floor to stand"),
    ("black_box", "", _CONTROL, "Where stops are recorded; ~/.ros/gems_black_box if empty"),
    ("priority", "0", _CONTROL, "Real-time priority of vmc and safety, 1 to 99; 0 for none"),
    ("cpus", "", _CONTROL, "Processors for them, such as 2,3"),
    (
        "use_sim_time",
        "false",
        _SIM + _HARDWARE,
        "Follow /clock, which the simulator then publishes",
    ),
    ("scene", "", _SIM, "Obstacles, battery and noise"),
    ("lockstep", "false", _SIM, "The simulator waits for each command"),
    ("gui", "true", _GAZEBO, "Open Gazebo's window"),
    (
        "hardware_plugin",
        "",
        _HARDWARE,
        f"Plugin class; if empty, the URDF's own or else {MOCK_PLUGIN}",
    ),
    (
        "hardware_parameters",
        "",
        _HARDWARE,
        "The plugin's parameters, such as '{port: can0, id: 3}'",
    ),
    ("heartbeat", "true", _HARDWARE, "False for a plugin without the heartbeat/counter interface"),
)


def setup_from_arguments(plant: str, values: Mapping[str, str]) -> Setup:
    """Read the arguments' texts."""
    chosen: dict[str, Any] = {}
    for name, text in values.items():
        try:
            if name in ("rviz", "use_sim_time", "lockstep", "heartbeat", "gui"):
                chosen[name] = to_flag(text)
            else:
                chosen[name] = int(to_si(text, "")) if name == "priority" else text
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    chosen.pop("gui", None)
    plugin, heartbeat = chosen.pop("hardware_plugin", ""), chosen.pop("heartbeat", True)
    given = Section(
        parse_yaml(chosen.pop("hardware_parameters", ""), "hardware_parameters"),
        "hardware_parameters",
    )
    if plugin or given.data or not heartbeat:
        if not plugin and chosen.get("urdf"):
            raise InputError(
                "with your own URDF, hardware_parameters and heartbeat need hardware_plugin too"
            )
        chosen["hardware"] = Hardware(
            plugin or MOCK_PLUGIN, {key: given.text(key) for key in given.data}, heartbeat
        )
    return Setup(plant, **chosen)
