"""The public interface as data. Run it at a release to record what later ones must keep."""

import argparse
import importlib
import inspect
import json
import pkgutil

import gems_control
import gems_description
from gems_control.bringup.launch_arguments import LAUNCH_ARGUMENTS
from gems_control.cli.main import parser
from gems_control.nodes import topics
from gems_control.safety.keys import LIMITS

PROMISED_CLASSES = (
    "gems_control.nodes.client.client:Client",
    "gems_control.simulation.closed_loop:ClosedLoop",
    "gems_control.simulation.simulation:Simulation",
    "gems_control.simulation.scene:Scene",
)


def modules():
    packages = (gems_control, gems_description)
    found = (m for p in packages for m in pkgutil.walk_packages(p.__path__, f"{p.__name__}."))
    return [package.__name__ for package in packages] + sorted(module.name for module in found)


def resolve(path):
    module, _, name = path.partition(":")
    thing = importlib.import_module(module)
    for part in name.split("."):
        thing = getattr(thing, part)
    return thing


def signature(thing):
    """Name, kind and default of each argument, or None for what cannot be called."""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default).split(" at 0x")[0]]
        for p in parameters
    ]


def names():
    paths = list(PROMISED_CLASSES)
    for module in modules():
        if not module.endswith("launching"):  # It needs ROS's launch, and exports nothing.
            exported = getattr(importlib.import_module(module), "__all__", ())
            paths += [f"{module}:{name}" for name in exported]
    for path in list(paths):
        if inspect.isclass(kind := resolve(path)):
            paths += [f"{path}.{name}" for name in vars(kind) if not name.startswith("_")]
    return {path: signature(resolve(path)) for path in paths}


def flags(command=None, name="gems"):
    found = {name: []}
    for action in (command or parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, subcommand in action.choices.items():
                found |= flags(subcommand, f"{name} {word}")
        else:
            for flag in action.option_strings or [action.dest]:
                found[name] += [flag, *(f"{flag}={choice}" for choice in action.choices or ())]
    return found


def offered():
    """Names that may be added to, but never taken from."""
    return flags() | {
        "topics": [v for k, v in vars(topics).items() if k.isupper() and isinstance(v, str)],
        "limits": list(LIMITS),
        "launch": [f"{plant} {row[0]}:={row[1]}" for row in LAUNCH_ARGUMENTS for plant in row[2]],
    }


if __name__ == "__main__":
    parts = {"modules": dict.fromkeys(modules()), "names": names(), "offered": offered()}
    lines = {
        part: ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items())
        for part, rows in parts.items()
    }
    print("{" + ",\n".join(f'"{part}": {{\n{rows}\n}}' for part, rows in lines.items()) + "}")
