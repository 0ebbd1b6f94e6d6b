"""Bounded sources that help springs to their goals. Their states are kept outside their laws."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gems_control.vmc.components.base import Component, Kind
from gems_control.vmc.parameters import Form, Parameter, extent, gain
from gems_description.model import Array, Joint
from gems_description.plant import PlantSettings

_BREAKAWAY = 1.5  # friction at rest over sliding friction, at most
_USUAL_LOAD = 0.3  # share of peak torque


def breakaway_torque(joint: Joint, plant: PlantSettings) -> float:
    """The largest command [N m or N] that it may take to start a joint, by what is declared."""
    drive = joint.drive
    sliding = drive.coulomb_friction + drive.load_friction * _USUAL_LOAD * joint.effort
    return (_BREAKAWAY - plant.friction_compensation) * sliding + drive.friction_uncertainty


def _pass_on(y: Array, rate: Array, p: Array, f: Array) -> float:
    for i in range(y.size):
        f[i] = p[-1, i]
    return 0.0


class Correction(Component):
    """Its force is a state."""

    kind = Kind.SOURCE
    state = Parameter("correction", "The force", "force", Form.PER_AXIS, default=0.0)

    @classmethod
    def steepest(cls, values: Mapping[str, Array]) -> tuple[Any, Any]:
        return 0.0, 0.0


class FrictionCompensation(Correction):
    """On `Joints`: df/dt = r (t - f / G) up to `friction`, where t is the torque that is asked.

    That is the torque of all springs, dampers and `SteadyCorrection`s. A joint's own speed never
    raises it, so too large a `friction` cannot make a joint run away: the dampers take it back.
    It grows slowly while the joint slides, and lets go of one that is moved against it.
    """

    parameters = (
        gain("friction", "Bound on the torque; by default from the drives' friction", "force"),
        replace(
            extent("rate", "Rate r; the loop's lag may lower it", "1/s", default=50.0), upper=100.0
        ),
        extent("ratio", "Ratio G to the torque that is asked, at rest", "", default=50.0),
    )
    law = staticmethod(_pass_on)


class GoalFeedforward(Correction):
    """On a point with a goal: f = m a up to `max_force`, for the acceleration a of the goal's path.

    m is the robot's inertia at that point. A single goal is approached along a smooth path too.
    """

    parameters = (
        extent("max_force", "Bound on the force's size", "force", default=30.0),
        extent("acceleration", "Peak of a move that has no time of its own", "m/s^2", default=1.5),
    )
    law = staticmethod(_pass_on)


class SteadyCorrection(Correction):
    """df/dt = r s up to `max_force` in size, where s is the force of the springs on the same coordinate.

    It rests within `tolerance` of the goal. Beyond `reach` something is in the way, and it fades.
    """

    parameters = (
        extent("max_force", "Bound on the force's size", "force"),
        replace(extent("rate", "Rate r", "1/s", default=1.0), upper=5.0),
        Parameter("tolerance", "Error that it leaves", "position", lower=0.0, default=0.001),
        extent("reach", "Largest error that it corrects", "position", default=0.03),
    )
    law = staticmethod(_pass_on)
