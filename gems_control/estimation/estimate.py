"""All that the gate knows about the robot at one state."""

from dataclasses import dataclass
from typing import Any, TypeVar

from gems_control.dynamics.bodies import Bodies
from gems_control.dynamics.robot import Robot
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.feet import Feet
from gems_control.estimation.forces import Forces
from gems_control.estimation.observer import Residuals
from gems_control.kernels.compiled import Records
from gems_description.model import Array

Arrays = TypeVar("Arrays")


def read_only(arrays: Arrays) -> Arrays:
    """A view of an array, or of a named tuple's. A kernel that writes to it does not compile."""
    given: Any = arrays
    if isinstance(given, tuple):
        return type(arrays)(*map(read_only, given))
    view = given.view()
    view.flags.writeable = False
    return view


@dataclass(slots=True)
class Estimate:
    """Only the `Estimator` writes it. Times are in seconds, and torques in N m.

    Attributes:
        robot: With its payloads, and with a floating base if it stands.
        terms: Its dynamics, which lag the state by one step.
        calm_terms: The same, without the rattle of a swinging leg's motors on their gears.
        bodies: How each rigid body moves.
        residuals: The external torque at each joint.
        deviations: Per joint, how its acceleration differs from the commanded one.
        forces: The external forces, and how uncertain they are.
        feet: The support of a standing robot.
        effort: The measured torque; NaN where there is none.
        sent: The command that was in force at this state.
        ripple: Per joint, what one encoder count adds to its estimated velocity [rad/s].
        dt: Since the last state, bounded so that ramps and timers can count it.
        continues: Whether this state continues the last one, with no gap.
        latency: From a sensor's reading to the torque that answers it.
    """

    robot: Robot
    terms: Terms
    calm_terms: Terms
    bodies: Bodies
    residuals: Residuals
    deviations: Records
    forces: Forces
    feet: Feet | None
    effort: Array
    sent: Array
    ripple: Array
    dt: float
    continues: bool
    latency: float
