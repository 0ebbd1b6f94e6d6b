"""Seeing a tuning in a step response, and searching for one that meets a specification."""

from gems_control.tuner.response import Response, Sweep, step_response, sweep_response
from gems_control.tuner.search import Result, tune
from gems_control.tuner.specification import Specification
from gems_control.tuner.trials import Task

__all__ = [
    "Response",
    "Result",
    "Specification",
    "Sweep",
    "Task",
    "step_response",
    "sweep_response",
    "tune",
]
