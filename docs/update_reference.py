"""Rewrites the tables of reference.md and guarantees.md from the code."""

import inspect
import math
import re
from pathlib import Path

from gems_control import actuation
from gems_control.bringup.launch_arguments import LAUNCH_ARGUMENTS
from gems_control.cli.main import parser
from gems_control.safety.core import modes
from gems_control.safety.core.faults import Fault
from gems_control.safety.keys import LIMITS
from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.coordinates.base import COORDINATE_TYPES
from gems_control.vmc.gait_parameters import GAIT, STAMPED
from gems_control.vmc.mechanism import OPTIONS, STANCE
from gems_control.vmc.parameters import Axes

PAGES = [Path(__file__).with_name(name) for name in ("reference.md", "guarantees.md")]
FILES = {
    "mujoco": "sim",
    "gz_ros2_control": "gazebo",
    "ros2_control": "hardware",
    "external": "attach",
    "display": "display",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def summary(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split())


def default(parameter):
    value, unit = parameter.default, parameter.unit_on(Axes(1, "m"))
    if value is None:
        return unit
    text = (
        "none"
        if value == math.inf
        else f"{value:.4g}"
        if isinstance(value, float)
        else str(value).lower()
    )
    return f"{unit} [{text}]".strip()


def arguments(kind, skip=()):
    details = {parameter.name: default(parameter) for parameter in kind.parameters}
    return ", ".join(
        f"`{name}` {details.get(name, '')}".strip()
        for name in kind.argument_names()
        if name not in skip
    )


def authorities(at_work, support):
    found = [a.value for a in modes.Authority if modes.Mode(a, support) in at_work]
    return "all" if len(found) == len(modes.Authority) else ", ".join(found)


def mode_table():
    kinds = {"Monitor": modes.MONITORS, "Limiter": modes.LIMITERS, "Wider": modes.WIDENED}
    return table(
        ["Kind", "Name", *(support.value.capitalize() for support in modes.Support)],
        [
            [kind, name, *(authorities(at_work, support) for support in modes.Support)]
            for kind, rows in kinds.items()
            for name, at_work in rows.items()
        ],
    )


def fault_table():
    return table(
        ["Fault", "Counts after", "Action", "Lasts until"],
        [
            [meaning, f"{1e3 * patience:g} ms" if patience else "", action.value, until.value]
            for meaning, action, until, patience in (fault.handling for fault in Fault)
        ],
    )


def tables():
    components = {name: kind for name, kind in COMPONENT_TYPES.items() if kind.built_in}
    (commands,) = parser()._subparsers._group_actions
    ways = {-1: "lower", 1: "higher", 0: ""}
    return {
        "modes": mode_table(),
        "faults": fault_table(),
        "components": table(
            ["Type", "Kind", "Parameters", "Law"],
            [
                [f"`{n}`", k.kind.name.lower(), arguments(k, ["coordinate"]), summary(k)]
                for n, k in components.items()
            ],
        ),
        "coordinates": table(
            ["Type", "Keys", "Value"],
            [[f"`{n}`", arguments(k), summary(k)] for n, k in COORDINATE_TYPES.items()],
        ),
        "options": table(
            ["Key", "Unit", "Meaning"],
            [
                [f"`{s}.{p.name}`", default(p), p.description]
                for s, ps in (OPTIONS | {"stance": STANCE, "gait": (*GAIT, STAMPED)}).items()
                for p in ps
            ],
        ),
        "limits": table(
            ["Key", "Unit", "Live", "Meaning"],
            [
                [
                    f"`{path}`",
                    default(x.parameter),
                    "safer" if path == "contact.region" else ways[x.tighter],
                    ": ".join(filter(None, [x.parameter.description, ", ".join(x.choices)])),
                ]
                for path, x in LIMITS.items()
            ],
        ),
        "commands": table(
            ["Command", "Does"], [[f"`gems {c.dest}`", c.help] for c in commands._choices_actions]
        ),
        "launch": table(
            ["Argument", "Default", "Launch files", "Meaning"],
            [
                [f"`{name}`", value, ", ".join(FILES[p] for p in plants), text]
                for name, value, plants, text in LAUNCH_ARGUMENTS
            ],
        ),
        "actuation": table(
            ["Function", "Gives"],
            [[f"`{n}`", summary(getattr(actuation, n))] for n in actuation.__all__],
        ),
    }


def updated(page):
    filled = tables()
    return re.sub(
        r"(?s)<!-- (\w+) -->\n.*?<!-- end -->",
        lambda m: f"<!-- {m[1]} -->\n{filled[m[1]]}<!-- end -->",
        page.read_text(),
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(updated(page))
