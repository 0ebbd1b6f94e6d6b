"""How a robot's drives and their ros2_control plugin behave."""

from dataclasses import dataclass

EFFORT_STATES = ("motor", "link", "current", "none")


@dataclass(frozen=True)
class PlantSettings:
    """The ``plant`` section of a robot file. The defaults describe GEMs.

    Attributes:
        rate: Joint states per second [Hz].
        controller: Name of the forward controller that takes the torques.
        holding_controller: Name of the controller that holds the robot while ours does not.
            If empty, it is whichever one claims the joints when the nodes attach.
        adds_gravity: Whether the firmware adds the robot's weight to each command.
        effort: What the effort state is. ``motor`` is the motor's whole torque at the joint, and
            ``link`` what reaches the link after the rotor and friction, both in N m and with the
            weight in them. ``current`` is the motor's current in amperes.
        velocity: Whether the velocity state can be used. If not, it is estimated from positions.
        heartbeat: Whether the drives hold when the gate's heartbeat stops.
    """

    rate: float = 1000.0
    controller: str = "effort_controller"
    holding_controller: str = ""
    adds_gravity: bool = False
    effort: str = "motor"
    velocity: bool = True
    heartbeat: bool = True

    @property
    def period(self) -> float:
        """Seconds between joint states."""
        return 1.0 / self.rate
