"""The public interface as data. Run it at a release to record what later ones must keep."""

import argparse
import importlib
import inspect
import json
import re
from pathlib import Path

import gems_control
from gems_control.bringup.launch_arguments import LAUNCH_ARGUMENTS
from gems_control.cli.main import parser
from gems_control.nodes import topics
from gems_control.safety.keys import LIMITS

PUBLIC_PACKAGES = ("", ".actuation", ".dynamics", ".scripting", ".vmc")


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


def names(root):
    """What the public packages export, and those members of its classes that the manual shows."""
    manual = "".join(page.read_text() for page in (root / "README.md", *root.glob("docs/*.md")))
    shown = set(re.findall(r"(?:`|[\w)]\.)([a-z]\w*)", manual))
    paths = []
    for package in (f"gems_control{name}" for name in PUBLIC_PACKAGES):
        paths += [f"{package}:{name}" for name in importlib.import_module(package).__all__]
    for path in list(paths):
        if inspect.isclass(kind := resolve(path)):
            ours = [base for base in kind.__mro__ if base.__module__.startswith("gems_")]
            members = {name for base in ours for name in vars(base)}
            paths += [f"{path}.{name}" for name in sorted(members & shown)]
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
    parts = {"names": names(Path(gems_control.__file__).parents[1]), "offered": offered()}
    lines = {
        part: ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items())
        for part, rows in parts.items()
    }
    print("{" + ",\n".join(f'"{part}": {{\n{rows}\n}}' for part, rows in lines.items()) + "}")
