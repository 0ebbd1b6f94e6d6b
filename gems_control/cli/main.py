"""The `gems` command. Subcommands import what they need when they run, so that help is quick."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from gems_control.cli import (
    bench,
    check,
    commission,
    demo,
    gate,
    goal,
    identify,
    init,
    param,
    recordings,
    tune,
    up,
    urdf,
    view,
)
from gems_description.errors import GemsError
from gems_description.signals import INTERRUPTED, Interrupts


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # So that -20cm is no option.

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see '{self.prog} --help')\n")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="gems", description="Virtual model control behind a safety gate.")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (
        demo,
        init,
        up,
        view,
        gate,
        goal,
        param,
        tune,
        check,
        urdf,
        commission,
        identify,
        recordings,
        bench,
    ):
        module.register(commands)
    return root


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    root = parser()
    options, rest = root.parse_known_args(arguments)
    # argparse takes a list of positionals only in one piece, and people add NAME:=VALUE at the end.
    if hasattr(options, "xacro") and all(":=" in word for word in rest):
        options.xacro = [*options.xacro, *rest]
    elif rest:
        root.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit code 0 is success, 1 a check that failed, and 2 bad input or a missing part."""
    options = _parse(arguments)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    interrupts = Interrupts()
    try:
        if arguments is None:
            interrupts.install()
        return int(options.run(options))
    except GemsError as error:
        print(f"gems: {' '.join(str(error).split())}", file=sys.stderr)
    except ImportError as error:
        if interrupts.came:  # A compiled module gives that as its own failure.
            return INTERRUPTED
        missing = (error.name or "").partition(".")[0]
        of_ros = missing.endswith(("rclpy", "_msgs", "_interfaces", "_srvs"))
        if not (of_ros and isinstance(error, ModuleNotFoundError)):
            raise
        print(f'gems: this needs ROS 2, or pip install ".[standalone]" ({error})', file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"gems: {error.filename or 'error'}: {error.strerror or error}", file=sys.stderr)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 2


if __name__ == "__main__":
    sys.exit(main())
