"""Options and helpers that several subcommands share."""

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from gems_description.errors import InputError
from gems_description.files.quantities import to_si

if TYPE_CHECKING:
    from gems_control.dynamics import Robot
    from gems_control.nodes.client.client import Client


def command(
    commands: Any, name: str, summary: str, run: Callable[[argparse.Namespace], int] | None = None
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + "."
    )
    parser.set_defaults(run=run)
    return parser


def positive(unit: str) -> Callable[[str], float]:
    """An argument type: a number above zero, with or without a unit."""

    def read(text: str) -> float:
        try:
            number = to_si(text, unit)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        if number <= 0:
            raise argparse.ArgumentTypeError(f"must be above 0, got {text}")
        return number

    return read


def add_robot_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--robot", metavar="FILE", default="", help="robot file, laid over the description"
    )
    robot = parser.add_mutually_exclusive_group()
    robot.add_argument("--urdf", metavar="FILE", default="", help="URDF or xacro of another robot")
    robot.add_argument(
        "--body", metavar="FILE", default="", help="body file in place of the shipped one"
    )
    add_identification_option(parser)


def add_identification_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--identification",
        metavar="FILE",
        default="",
        help="file from gems identify, laid over the declared model",
    )


def load_robot(options: argparse.Namespace, recorded: Sequence[str] = ()) -> "Robot":
    """The robot that the options name, else the last of the `recorded` URDFs, else GEMs.

    A robot file is laid over whichever it is.
    """
    from gems_control.dynamics import Robot
    from gems_description.robot_file import adapted_urdf

    text = recorded[-1] if recorded else None
    adapted = adapted_urdf(options.robot, urdf=options.urdf, body=options.body, text=text)
    robot = Robot.from_urdf_text(adapted, source=options.urdf or options.robot or "URDF")
    return robot.with_identification(options.identification) if options.identification else robot


def add_client_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", help="namespace of the nodes")
    parser.add_argument(
        "--timeout", type=positive("s"), default=10.0, metavar="S", help="longest wait (default 10)"
    )


def connect(options: argparse.Namespace) -> "Client":
    from gems_control.bringup import checked_namespace
    from gems_control.nodes.client.client import Client

    return Client(checked_namespace(options.namespace), options.timeout)


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace a file that this command did not write"
    )
