"""Goals, values and statuses as serialized messages, for the nodes and for bags that need no ROS.

rclpy's own conversion would also keep the interpreter from the loop.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from gems_control.runtime.goals import PosePath
from gems_control.runtime.grippers import GripperStatus
from gems_control.runtime.values import Quantity, frame_of, quantity_of
from gems_control.serialization import cdr
from gems_control.vmc import JointTrajectory
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_description.model import Array

TYPE_NAMES = {
    Quantity.POINT: "geometry_msgs/msg/PoseStamped",
    Quantity.ORIENTATION: "geometry_msgs/msg/PoseStamped",
    Quantity.JOINTS: "sensor_msgs/msg/JointState",
    Quantity.NUMBERS: "std_msgs/msg/Float64MultiArray",
}


def _headed(stamp: int, frame: str = "", names: Sequence[str] | None = None) -> cdr.Builder:
    message = cdr.Builder()
    message.count(*divmod(stamp, 1_000_000_000))
    message.text(frame.encode())
    if names is not None:
        message.count(len(names))
        for name in names:
            message.text(name.encode())
    return message


def _add_lists(message: cdr.Builder, *lists: Sequence[float]) -> None:
    for numbers in lists:
        message.count(len(numbers))
        message.numbers("d", *numbers)


def doubles_message(stamp: int, frame: str, numbers: Sequence[float]) -> bytes:
    """A ``PoseStamped`` or a ``WrenchStamped``."""
    message = _headed(stamp, frame)
    message.numbers("d", *numbers)
    return bytes(message.buffer)


def joints_message(
    stamp: int, positions: Mapping[str, float], efforts: Sequence[float] = ()
) -> bytes:
    """A ``JointState``."""
    message = _headed(stamp, names=list(positions))
    _add_lists(message, list(positions.values()), (), efforts)
    return bytes(message.buffer)


def value_message(part: Part, mechanism: Mechanism, stamp: int, numbers: Array) -> bytes:
    """In the type that `TYPE_NAMES` gives the coordinate."""
    quantity = quantity_of(part)
    if quantity is Quantity.JOINTS:
        return joints_message(stamp, dict(zip(part.signal.axes.names, numbers, strict=True)))
    if quantity is not Quantity.NUMBERS:
        return doubles_message(stamp, frame_of(part, mechanism), numbers.tolist())
    message = cdr.Builder()
    message.count(0, 0)
    _add_lists(message, numbers.tolist())
    return bytes(message.buffer)


def timed_message(path: PosePath | JointTrajectory) -> tuple[bytes, str]:
    """A path or a trajectory that starts at once, and the name of its type."""
    ends = [divmod(round(1e9 * time), 1_000_000_000) for time in path.times]
    if isinstance(path, JointTrajectory):
        message = _headed(0, names=path.names)
        message.count(len(ends))
        for point, end in zip(path.points.tolist(), ends, strict=True):
            _add_lists(message, *point, ())
            message.count(*end)
        return bytes(message.buffer), "trajectory_msgs/msg/JointTrajectory"
    poses = np.zeros((len(ends), 7))
    poses[:, :3] = 0.0 if path.positions is None else path.positions
    poses[:, 3:] = 0.0 if path.orientations is None else path.orientations
    message = _headed(0, path.frame, ())
    message.count(len(ends))
    for pose, end in zip(poses.tolist(), ends, strict=True):
        message.count(1)
        message.numbers("d", *pose)
        message.count(0, 0, *end)
    return bytes(message.buffer), "trajectory_msgs/msg/MultiDOFJointTrajectory"


def gripper_message(name: str, status: GripperStatus) -> bytes:
    """A ``DiagnosticStatus``, with the state as its message."""
    values = {"width": f"{status.width:.4f}", "stamp": str(status.stamp), "refusal": status.refusal}
    message = cdr.Builder()
    message.numbers("B", bool(status.refusal))
    for text in (name, status.state, ""):
        message.text(text.encode())
    message.count(len(values))
    for pair in values.items():
        for text in pair:
            message.text(text.encode())
    return bytes(message.buffer)
