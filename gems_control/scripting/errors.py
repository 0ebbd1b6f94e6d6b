"""Why a script's call did not do what it was asked."""

from gems_description.errors import GemsError, InputError


class RefusedError(InputError):
    """A goal, path, parameter or reset was not accepted. Nothing has changed."""


class StoppedError(GemsError):
    """The gate holds the robot. `Session.reset` lets it run again.

    Attributes:
        cause: As the gate gave it.
    """

    def __init__(self, mode: str, cause: str = "") -> None:
        super().__init__(": ".join(filter(None, (f"the gate is {mode}", cause))))
        self.cause = cause


class BlockedError(GemsError):
    """The goal has arrived, but the robot has stopped coming nearer to it. It still pulls."""


class CancelledError(GemsError):
    """Something else took the motion's place: another goal, a parameter or a mechanism."""


class TimedOutError(GemsError, TimeoutError):
    """What was waited for did not happen in time."""
