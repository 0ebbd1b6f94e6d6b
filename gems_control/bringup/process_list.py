"""What planning gives: processes with their parameters, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from gems_description.errors import InputError

PACKAGE = "gems_control"
BAD_INPUT = 2
"""The exit code of a node that cannot start as configured."""
FIRST = "first"
LAST = "last"


@dataclass(frozen=True)
class Process:
    """One executable of one ROS package.

    Attributes:
        restarts: Whether it is started again when it dies.
        needed_for: For one that is not restarted, what it does. If it fails, the launch ends with
            "could not <needed_for>". Empty if the rest can go on without it.
        ends: At the end of a launch, those that are `LAST` live until all that are `FIRST` have ended.
    """

    package: str
    executable: str
    parameters: dict[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    remappings: tuple[tuple[str, str], ...] = ()
    parameter_files: tuple[str, ...] = ()
    restarts: bool = False
    needed_for: str = ""
    ends: str = ""


@dataclass(frozen=True)
class Plan:
    """The processes of a setup.

    Attributes:
        namespace: Absolute namespace of them all.
        nodes: This package's nodes, which `gems up` and the launch files both start.
        around: Those that need a ROS installation. Only launch files start them.
        warnings: Lines to show before anything starts.
        simulated: Whether the joint states are not a real robot's: a simulator's, mock hardware's
            or those of sliders.
    """

    namespace: str
    nodes: list[Process]
    around: list[Process]
    warnings: list[str]
    simulated: bool = False


def checked_namespace(given: str) -> str:
    namespace = given.strip("/")
    if namespace and not all(
        part.isidentifier() and part.isascii() for part in namespace.split("/")
    ):
        raise InputError(
            f"namespace '{given}': use letters, digits and underscores, and no digit first"
        )
    return f"/{namespace}"
