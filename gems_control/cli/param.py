"""`gems param`: what `ros2 param` does, where there is no `ros2`."""

import argparse
import json
from pathlib import Path
from typing import Any

from gems_control.cli.common import add_client_options, add_force_option, command, connect
from gems_control.reporting.outputs import check_output, write_output


def register(commands: Any) -> None:
    actions = command(
        commands, "param", "list, get, set or dump a running node's parameters"
    ).add_subparsers(metavar="ACTION", required=True)
    listing = command(actions, "list", "print each parameter with its value and meaning", _list)
    getting = command(actions, "get", "print one value, in SI", _get)
    setting = command(actions, "set", "change one value", _set)
    dumping = command(
        actions, "dump", "print all values, as a file that --mechanism or --safety loads", _dump
    )
    for parser in (listing, getting, setting, dumping):
        parser.add_argument(
            "node", nargs="?", default="vmc", help="vmc (the default), safety or simulator"
        )
        add_client_options(parser)
    for parser in (getting, setting):
        parser.add_argument("name", help="such as components.l_pull.stiffness")
    setting.add_argument("value", help="such as 500, '0.5 N/mm' or '[0.4, 0.2, 0.3]'")
    dumping.add_argument(
        "-o", "--output", metavar="FILE", help="write here instead of to standard output"
    )
    add_force_option(dumping)
    dumping.add_argument("--goals", action="store_true", help="keep the goals that came by topic")


def _node(options: argparse.Namespace) -> str:
    """A name relative to --namespace, if that is given."""
    return str(options.node.lstrip("/") if options.namespace else options.node)


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _list(options: argparse.Namespace) -> int:
    with connect(options) as client:
        values = client.parameters(_node(options))
        for name, descriptor in client.descriptors(_node(options), list(values)).items():
            print(
                f"{name}: {_shown(values[name])}"
                + (f"  # {descriptor.description}" if descriptor.description else "")
            )
    return 0


def _get(options: argparse.Namespace) -> int:
    with connect(options) as client:
        print(_shown(client.parameters(_node(options), [options.name])[options.name]))
    return 0


def _set(options: argparse.Namespace) -> int:
    from gems_control.bringup import find_file

    value = options.value
    if options.name == "mechanism" and Path(value).exists():
        value = str(find_file(value, "mechanism"))  # The node has another working folder.
    with connect(options) as client:
        client.set(_node(options), {options.name: value})
        print(
            f"{options.name}: {_shown(client.parameters(_node(options), [options.name])[options.name])}"
        )
    return 0


def _dump(options: argparse.Namespace) -> int:
    import yaml

    from gems_description.files.document import NODE_PARAMETERS, flatten, nest

    # One node's dump is no earlier output of another's.
    author = f"gems param dump {options.node.rpartition('/')[2]}"
    if options.output:
        check_output(Path(options.output), author, force=options.force)
    with connect(options) as client:
        name = client.node.resolve_topic_name(_node(options))
        values = client.parameters(_node(options))
        if "mechanism" in values:  # vmc knows which of its values a file should hold.
            configured = flatten(yaml.safe_load(client.trigger(f"{name}/dump")))
            values = {
                path: value
                if options.goals and path.endswith(".goal")
                else configured.get(path, value)
                for path, value in values.items()
                if path in configured or path.partition(".")[0] in NODE_PARAMETERS
            }
    text = yaml.safe_dump({name: {"ros__parameters": nest(values)}}, default_flow_style=None)
    if options.output:
        write_output(Path(options.output), text, author)
    else:
        print(text, end="")
    return 0
