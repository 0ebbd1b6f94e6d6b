"""What a learned policy drives a robot through: `Actor`, and Gymnasium's interface from `make_env`."""

from typing import Any

from gems_control.learning.actor import Actor
from gems_control.learning.coupling import Coupling
from gems_description.errors import optional_module

__all__ = ["Actor", "Coupling", "make_env"]


def make_env(rate: float = 15.0, **options: Any) -> Any:
    """A Gymnasium environment that takes `rate` actions a second.

    The `options` are those of `RobotEnv` and `Actor`, and of `simulate`. With ``connect=True`` it
    drives the running nodes instead, and takes the options of `connect`.
    """
    optional_module("gymnasium", "an environment")
    from gems_control.learning.env import new_env

    return new_env(rate=rate, **options)
