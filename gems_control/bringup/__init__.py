"""Starting the nodes: the plan, launch arguments, processes and transport.

`ros2 launch` runs on the system's Python, which lacks Pint and Numba. So this file, `declared`,
`entry`, `gazebo_process`, `installation`, `locks`, `process_list` and `transport` need only the
standard library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gems_control.bringup.process_list import PACKAGE, Plan, Process

if TYPE_CHECKING:
    from gems_control.bringup.planning import (
        MODULES,
        MOUNTS,
        PLANTS,
        Setup,
        checked_namespace,
        default_files,
        find_file,
        plan,
    )

__all__ = [
    "MODULES",
    "MOUNTS",
    "PACKAGE",
    "PLANTS",
    "Plan",
    "Process",
    "Setup",
    "checked_namespace",
    "default_files",
    "find_file",
    "plan",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.planning"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
