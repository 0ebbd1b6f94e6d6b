"""What a `Session` needs of a robot. It is the nodes' topics and services, without their types."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from gems_control.identification.tap import Tap
from gems_control.runtime.goals import PosePath
from gems_control.runtime.grippers import Aim, GripperStatus
from gems_control.runtime.progress import GoalStatus
from gems_control.vmc import JointTrajectory
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_description.model import Array


class Backend(Protocol):
    """Methods raise `InputError` for a refusal, and `TimedOutError` if a node does not answer.

    What is sent may be refused later instead, by its `status`.
    """

    @property
    def mechanism(self) -> Mechanism:
        """The running one's robot, coordinates and their settings."""

    def time(self) -> float:
        """The robot's own [s], from any origin."""

    def advance(self, seconds: float) -> None:
        """Let at least one state pass, and about `seconds` at most."""

    def gate_states(self) -> Sequence[str]:
        """All that the gate has announced."""

    def joint_state(self) -> Array:
        """Rows of position, velocity and effort, for the actuated joints."""

    def tap(self) -> AbstractContextManager[Tap]:
        """Every joint state and every command of the gate, as time passes within the block."""

    def root_pose(self) -> Array:
        """A standing robot's estimate: a position, then an x-y-z-w quaternion."""

    def value(self, part: Part) -> Array: ...

    def setpoint(self, part: Part) -> Array: ...

    def wrench(self, point: str) -> Array: ...

    def status(self, part: Part) -> GoalStatus: ...

    def send_pose(
        self, part: Part, frame: str, position: Array | None, orientation: Array | None, stamp: int
    ) -> None: ...

    def send_joints(self, part: Part, positions: Mapping[str, float], stamp: int) -> None: ...

    def send_path(self, part: Part, path: PosePath | None) -> None: ...

    def send_trajectory(self, part: Part, trajectory: JointTrajectory | None) -> None: ...

    def send_chunk(self, part: Part, chunk: PosePath | JointTrajectory) -> None: ...

    def gripper_status(self, name: str) -> GripperStatus: ...

    def send_gripper(self, name: str, aim: Aim, stamp: int) -> None: ...

    def record(self, path: Path) -> AbstractContextManager[None]: ...

    def walks(self) -> bool:
        """Whether the running mechanism has a gait."""

    def gait_status(self) -> GoalStatus:
        """Of the last destination."""

    def send_velocity(self, forward: float, left: float, turn_rate: float) -> None: ...

    def send_destination(self, frame: str, position: Array, orientation: Array) -> None: ...

    def parameters(self, node: str) -> dict[str, Any]: ...

    def tuned(self) -> str:
        """vmc's mechanism with its live changes, as the text of a file."""

    def set(self, node: str, values: Mapping[str, Any]) -> None: ...

    def trigger(self, service: str) -> None:
        """Ask the gate to ``stop``, ``reset`` or ``tare``."""

    def close(self) -> None: ...
