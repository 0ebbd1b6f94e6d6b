"""A change of limits: what is built for it, and when it is refused."""

from typing import NamedTuple

import numpy as np

from gems_control.hold.joints import Hold
from gems_control.hold.standing import STRENGTH, StandingHold
from gems_control.hold.stepping import SteppingHold
from gems_control.safety.checks import Checks
from gems_description.errors import InputError


class Prepared(NamedTuple):
    """What other limits need. The `hold` is None if the present one serves."""

    checks: Checks
    hold: Hold | None


def hold_for(checks: Checks) -> Hold:
    strength = checks.limits.per_joint("hold.strength")
    if feet := checks.estimate.feet:
        return (SteppingHold if checks.limits["stepping.permitted"] else StandingHold)(
            feet, strength
        )
    return Hold(checks.limits.loaded_robot(), strength)


def check_change(old: Checks, new: Checks, *, running: bool, stepping: bool) -> None:
    """Raise `InputError` if the `new` checks must not take the place of the `old` ones now."""
    limits = new.limits
    if running and (looser := limits.loosened_from(old.limits)):
        raise InputError(
            f"{looser[0]}: a limit cannot be loosened while running; stop the gate first"
        )
    if stepping and limits.steps_differ_from(old.limits):
        raise InputError(
            "payloads, the hold and the joints' limits cannot change while the robot steps"
        )
    peak = new.profile.peak
    weight = abs(old.estimate.terms.weight)
    for joint in np.flatnonzero((peak < old.profile.peak) & (weight > STRENGTH * peak)):
        raise InputError(
            f"joints.torque: {limits.robot.joint_names[joint]} needs {weight[joint]:.0f} N m "
            f"for the weight in this pose, and would have {peak[joint]:.0f}"
        )
