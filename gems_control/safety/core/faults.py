"""Everything that can stop the gate, what it then does, and what ends that."""

from enum import Enum
from typing import NamedTuple


class Action(Enum):
    """Each also ends the following of requests, and bars a reset while its fault lasts."""

    HOLD = "hold"
    LOWER = "lower the body"
    HAND_OVER = "hand over to the drives"


class Until(Enum):
    GONE = "its cause is gone"
    NEW_LIMITS = "a limit is changed"
    RESTART = "the gate is restarted"


class Handling(NamedTuple):
    """`patience` is for how long [s] the evidence must last, before it counts."""

    meaning: str
    action: Action = Action.HOLD
    until: Until = Until.GONE
    patience: float = 0.0


class Fault(Enum):
    """Of several that bar a reset, the earliest here is named."""

    SHUTDOWN = Handling("The gate was told to end")
    INTERNAL = Handling("An error inside the gate", Action.HAND_OVER)
    NO_STATE = Handling("Joint states are absent, frozen or unusable", Action.HAND_OVER)
    BYPASSED = Handling("The plant may get other torques than the gate's", Action.HAND_OVER)
    OWN_STOP = Handling("The robot says that it has stopped itself", Action.HAND_OVER)
    IGNORED = Handling("The robot ignores its commands", Action.HAND_OVER, patience=0.2)
    RUNAWAY = Handling("A joint runs away against its torque", Action.HAND_OVER, Until.RESTART)
    WEIGHT = Handling(
        "The robot gets its weight twice, or not at all", Action.HAND_OVER, Until.RESTART, 0.02
    )
    HOLD_RINGS = Handling("The hold oscillates", Action.HAND_OVER, Until.NEW_LIMITS)
    UNCOVERED = Handling("Nothing would hold the robot if the gate died")
    FLAWED_STATE = Handling("A joint's reading has failed or jumped, or states had a gap")
    RINGING = Handling("The controller of a robot on its feet oscillates")
    EFFORT = Handling("Before the first reset, the effort state is not the weight")
    FALLEN = Handling("Neither the ankles nor a step can catch it", Action.LOWER, patience=0.05)
    FALLING = Handling("The capture point, the lean or the height is past its limit", patience=0.01)
    SENSOR = Handling("The IMU or a foot sensor has failed")
    STILL_STEPPING = Handling("The hold has yet to bring the robot to a stand")
    FALSE_CLAIM = Handling("A claim to step is not permitted, or the feet do not bear it out")
    OVERSPEED = Handling("The walk is too fast")
    PERSON_NEAR = Handling("The controller steps too near a person, or in an unknown area")
    COLLISION = Handling("A force or torque from outside is over its level")
    TOUCH = Handling("A link has reached another one, or a zone")
    OVERLOAD = Handling("The pose takes nearly all of a standing leg's torque", patience=0.05)
    HEAT = Handling("A motor is too hot")
    ZONE_AHEAD = Handling("The walk would reach a zone")
    IMPACT = Handling("A link is too fast for what it may hit", patience=0.03)
    BUS = Handling("The bus voltage is out of its range")
    NO_BATTERY = Handling("A battery that has reported is silent")
    UNMET = Handling("No torque meets all limits", patience=0.05)
    BAD_REQUEST = Handling("A request cannot be read, or is not finite")
    NO_REQUEST = Handling("No request answers a recent state")
    FROZEN_REQUEST = Handling("Requests stay the same while a robot on its feet moves")
    UNFIT_REQUEST = Handling("Requests would topple the robot")
    BOUNCE = Handling("Requests drop a stepping robot, or throw it up", patience=0.02)
    RIVAL = Handling("A second controller sends requests")

    @property
    def handling(self) -> Handling:
        return self.value
