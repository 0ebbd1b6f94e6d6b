"""`gems demo`."""

import argparse
import importlib
from pathlib import Path
from typing import Any

from gems_control.cli.common import command


def register(commands: Any) -> None:
    parser = command(commands, "demo", "run a short headless story through the real nodes", run)
    parser.add_argument(
        "story",
        nargs="?",
        choices=("reach", "stand", "identify"),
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


def run(options: argparse.Namespace) -> int:
    story = importlib.import_module(f"gems_control.demos.{options.story}")
    return 0 if story.tell(options.plot) else 1
