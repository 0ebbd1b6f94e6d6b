"""Starting the nodes: the plan, launch arguments, processes and transport."""

from gems_control.bringup.planning import (
    MODULES,
    MOUNTS,
    PACKAGE,
    PLANTS,
    Plan,
    Process,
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
