"""The setup that the launch files' arguments stand for."""

from collections.abc import Mapping
from typing import Any

from gems_control.bringup.declared import LAUNCH_ARGUMENTS as LAUNCH_ARGUMENTS
from gems_control.bringup.priority import usual_priority
from gems_control.bringup.setups import Setup
from gems_description.errors import InputError
from gems_description.files.document import Section, to_flag
from gems_description.files.quantities import to_si
from gems_description.files.yaml_reader import parse_yaml
from gems_description.ros2_control import MOCK_PLUGIN, Hardware

_FLAGS = {name for name, default, *_ in LAUNCH_ARGUMENTS if default in ("true", "false")}


def setup_from_arguments(plant: str, values: Mapping[str, str]) -> Setup:
    """Read the arguments' texts."""
    chosen: dict[str, Any] = {}
    for name, text in values.items():
        try:
            if name in _FLAGS:
                chosen[name] = to_flag(text)
            elif name != "priority":
                chosen[name] = text
            elif text:
                chosen[name] = int(to_si(text, ""))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    chosen.setdefault("priority", usual_priority(chosen.get("lockstep", False)))
    if plant == "external" and not chosen.get("robot"):
        raise InputError("attaching needs robot:=FILE, which says how the plant behaves")
    plugin = chosen.pop("hardware_plugin", "")
    heartbeat = chosen.pop("heartbeat", True)
    given = Section(
        parse_yaml(chosen.pop("hardware_parameters", ""), "hardware_parameters"),
        "hardware_parameters",
    )
    if plugin or given.data or not heartbeat:
        if not plugin and (chosen.get("urdf") or chosen.get("robot")):
            raise InputError(
                "with your own URDF, hardware_parameters and heartbeat need hardware_plugin too"
            )
        chosen["hardware"] = Hardware(
            plugin or MOCK_PLUGIN, {key: given.text(key) for key in given.data}, heartbeat
        )
    return Setup(plant, **chosen)
