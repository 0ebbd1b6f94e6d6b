"""What a cycle needs from the world around it. No method of a link may block.

Stamps are integer nanoseconds. Arrays follow the robot's actuated joints.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from gems_control.estimation.base_estimate import Readings
from gems_control.vmc.payloads import Payload
from gems_description.model import Array

HOLD_NOW = -1.0
"""The heartbeat's counter that asks the drives to hold at once."""


class Estimates(NamedTuple):
    """What the gate has found out, for vmc to agree with."""

    delay: float  # s from a state to its torque; NaN while unknown
    world: Array  # as `BaseEstimator.world` gives it; empty on the gantry
    payloads: tuple[Payload, ...] = ()  # of the mode in force
    walking_speed: float | None = None  # m/s at most; None if the robot must not step
    joint_speeds: tuple[float, ...] = ()  # rad/s or m/s at most


class Sighting(NamedTuple):
    """A tracker's report of everybody that it sees."""

    stamp: int  # 0 for now
    frame: str  # a link, or odom; empty for odom too
    positions: Sequence[Sequence[float]]  # m


class PlantLink(Protocol):
    """The robot's sensors."""

    def read_state(self, out: Array) -> int | None:
        """Write a new state's rows of position, velocity and effort, and return its stamp.

        Raises:
            InputError: If one came that cannot be read.
        """

    def read_sensors(self, out: Readings) -> Sequence[bool]:
        """Write new readings, and say for the IMU and then each foot whether one came."""

    def read_passive(self) -> Sequence[float] | None:
        """New positions of the passive joints, with NaN for those that are not published."""


class ControlLink(PlantLink, Protocol):
    """vmc's side."""

    def send_request(
        self, stamp: int, torque: Array, objection: str | None, stepping: bool
    ) -> None: ...

    def read_gate_state(self) -> str | None:
        """The gate's next state, if it has announced one."""

    def read_estimates(self) -> Estimates | None: ...


class GateLink(PlantLink, Protocol):
    """The gate's side."""

    def read_request(self, out: Array) -> tuple[int, str | None, bool] | None:
        """Write a new request. Returns its stamp, any objection to a reset, and whether it steps.

        Raises:
            InputError: If one came that cannot be read.
        """

    def read_battery(self) -> tuple[float, float] | None:
        """A new reading's voltage [V], and the current [A] that is drawn."""

    def read_people(self) -> Sighting | None: ...

    def read_speed_scaling(self) -> float | None:
        """A new value of the topic ``plant.speed_scaling``."""

    def send_servo(self, commands: Mapping[str, Array]) -> None:
        """Send what `Servo` has for each of the other command interfaces."""

    def send_command(self, torque: Array, state_stamp: int, request_stamp: int) -> None: ...

    def send_heartbeat(self, counter: float) -> None: ...

    def send_state(self, state: str, support: str) -> None: ...

    def send_estimates(self, estimates: Estimates) -> None: ...

    def steady_time(self) -> float:
        """Seconds on a clock that never jumps."""

    def simulated_time(self) -> int | None:
        """The plant's own clock, if it is one that can pause."""
