"""`gems demo`."""

import argparse
import importlib
from pathlib import Path
from typing import Any

from gems_control.bringup.installation import check_installation
from gems_control.cli.common import add_force_option, command
from gems_control.reporting.outputs import check_output
from gems_control.viewer.address import free_port


def register(commands: Any) -> None:
    parser = command(commands, "demo", "run a short story through the real nodes", run)
    parser.add_argument(
        "story",
        nargs="?",
        choices=("reach", "stand", "walk", "identify"),
        default="reach",
        help="(default reach)",
    )
    parser.add_argument(
        "--plot",
        type=Path,
        default=Path("gems_demo.png"),
        metavar="FILE",
        help="(default gems_demo.png)",
    )
    add_force_option(parser)
    parser.add_argument("--view", action="store_true", help="watch it in a browser")


def run(options: argparse.Namespace) -> int:
    check_installation()
    check_output(options.plot, "gems demo", force=options.force)
    story = importlib.import_module(f"gems_control.demos.{options.story}")
    return 0 if story.tell(options.plot, free_port() if options.view else 0) else 1
