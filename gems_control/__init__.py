"""Virtual model control behind a safety gate. The libraries run without ROS."""

import importlib
from typing import TYPE_CHECKING, Any

from gems_description.errors import GemsError, InputError

if TYPE_CHECKING:
    from gems_control.dynamics import Robot
    from gems_control.scripting import connect, simulate
    from gems_control.vmc import Controller

__all__ = ["Controller", "GemsError", "InputError", "Robot", "connect", "simulate"]
_PACKAGES = {
    "Robot": "dynamics",
    "Controller": "vmc",
    "connect": "scripting",
    "simulate": "scripting",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `gems --help` and the launch files do not wait for Numba and Pinocchio.
    if package := _PACKAGES.get(name):
        return getattr(importlib.import_module(f"{__name__}.{package}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
