"""How a robot's drives and their ros2_control plugin behave."""

import re
from dataclasses import dataclass, fields
from typing import Any

from gems_description.errors import unknown
from gems_description.files.document import Section

EFFORT_STATES = ("motor", "link", "current", "none")
SERVO_INTERFACES = {
    **{name: name for name in ("position", "velocity", "stiffness", "damping")},
    "kp": "stiffness",
    "kd": "damping",
}
"""The command interfaces that a drive may have beside its effort, and what each one sets."""
RATES = (20.0, 10_000.0)  # Hz


@dataclass(frozen=True)
class PlantSettings:
    """The ``plant`` section of a robot file. The defaults describe GEMs.

    Attributes:
        rate: Joint states per second [Hz].
        controller: Name of the forward controller that takes the torques.
        holding_controller: Name of the controller that holds the robot while ours does not.
            If empty, it is whichever one claims the joints when the nodes attach.
        adds_gravity: Whether the firmware adds the robot's weight to each command.
        assumes_upright: Whether it takes its base's z axis for the vertical when it does so.
        friction_compensation: The share of each joint's friction that the firmware makes up for.
        effort: What the effort state is. ``motor`` is the motor's whole torque at the joint, and
            ``link`` what reaches the link after the rotor and friction, both in N m and with the
            weight in them. ``current`` is the motor's current in amperes.
        velocity: Whether the velocity state can be used. If not, it is estimated from positions.
        heartbeat: Whether the drives hold when the gate's heartbeat stops.
        command: The command interfaces that each driven joint needs at once.
        speed_scaling: A ``Float64`` topic that is zero while the robot has stopped itself.
    """

    rate: float = 1000.0
    controller: str = "effort_controller"
    holding_controller: str = ""
    adds_gravity: bool = False
    assumes_upright: bool = False
    friction_compensation: float = 0.0
    effort: str = "motor"
    velocity: bool = True
    heartbeat: bool = True
    command: tuple[str, ...] = ("effort",)
    speed_scaling: str = ""

    @property
    def servo(self) -> dict[str, str]:
        """For each command interface but the effort, the name of its forward controller."""
        return {name: f"{self.controller}_{name}" for name in self.command if name != "effort"}

    @property
    def friction_left(self) -> float:
        """The share of a joint's friction that a command has to overcome."""
        return 1.0 - self.friction_compensation

    @property
    def period(self) -> float:
        """Seconds between joint states."""
        return 1.0 / self.rate


def read_topic(section: Section, key: str) -> str:
    """A name in ROS, such as ``imu/data``."""
    name = section.text(key)
    if not re.fullmatch(r"/?[A-Za-z](_?[A-Za-z0-9])*(/[A-Za-z](_?[A-Za-z0-9])*)*", name):
        raise section.error(key, f"'{name}' is not a name in ROS")
    return name


def read_plant(section: Section) -> dict[str, Any]:
    """The fields of `PlantSettings` that a ``plant`` section gives, checked."""
    section.allow(*(field.name for field in fields(PlantSettings)))
    values: dict[str, Any] = {
        key: section.flag(key, False)
        for key in ("adds_gravity", "assumes_upright", "velocity", "heartbeat")
        if key in section
    }
    if "rate" in section:
        values["rate"] = rate = section.number("rate", "1/s")
        if not RATES[0] <= rate <= RATES[1]:
            raise section.error("rate", f"must be {RATES[0]:g} to {RATES[1]:g} Hz, got {rate:g} Hz")
    if "friction_compensation" in section:
        values["friction_compensation"] = share = section.number("friction_compensation", "")
        if not 0 <= share <= 1:
            raise section.error("friction_compensation", f"must be 0 to 100 %, got {share:.0%}")
    if "effort" in section:
        values["effort"] = section.choice("effort", "effort state", EFFORT_STATES)
    if "command" in section:
        names = re.findall(r"[^\s,]+", " ".join(section.names("command")))
        for name in set(names) - {"effort", *SERVO_INTERFACES}:
            raise section.error(
                "command", unknown("interface", name, ["effort", *SERVO_INTERFACES])
            )
        if "effort" not in names:
            raise section.error("command", "it must include effort")
        values["command"] = tuple(dict.fromkeys(names))
    if "speed_scaling" in section:
        values["speed_scaling"] = read_topic(section, "speed_scaling")
    for key in ("controller", "holding_controller"):
        if key in section:
            values[key] = name = section.text(key)
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and (name or key == "controller"):
                raise section.error(key, "a controller's name has letters, digits and underscores")
    return values
