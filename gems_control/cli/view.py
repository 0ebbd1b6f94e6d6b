"""`gems view`."""

import argparse
import contextlib
import os
import sys
from typing import Any

from gems_control.cli.common import add_client_options, command, connect
from gems_control.viewer.address import LOOPBACK, free_port, url


def register(commands: Any) -> None:
    parser = command(commands, "view", "see and tune the running robot in a browser", run)
    parser.add_argument(
        "--host",
        default=LOOPBACK,
        help=f"address to listen on; whoever reaches it can move the robot (default {LOOPBACK})",
    )
    parser.add_argument("--port", type=int, help="(default: the first free one from 8080)")
    add_client_options(parser)


def run(options: argparse.Namespace) -> int:
    port = free_port(options.host, options.port)
    os.nice(19)  # Before any thread starts, as each keeps its own priority.

    from gems_control.viewer.page import Page
    from gems_control.viewer.server import Server

    with (
        contextlib.suppress(KeyboardInterrupt),
        connect(options) as watcher,
        connect(options) as operator,
        connect(options) as tuner,
    ):
        # The first wait, for the robot to come up, may be long. A user's request should not be.
        operator.timeout = tuner.timeout = min(options.timeout, 10.0)
        page = Page(Server(options.host, port), watcher, operator, tuner)
        print(f"The page is at {url(options.host, port)}", flush=True)
        if options.host not in (LOOPBACK, "localhost", "::1"):
            print(
                "gems: it has no password, so anyone who reaches it can move the robot",
                file=sys.stderr,
            )
        page.run()
    os._exit(0)  # Viser's threads would print, and wait for each open browser.
