"""A standing robot's IMU and foot sensors, on the topics of ros2_control's broadcasters."""

from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Imu

from gems_control.estimation.base_estimate import Readings
from gems_control.nodes import topics
from gems_control.nodes.common.endpoints import Inbox
from gems_control.nodes.common.loop import LoopNode
from gems_control.serialization import cdr
from gems_description.feet import feet_of, imu_of
from gems_description.model import Model
from gems_description.ros2_control import broadcaster_name

_IMU_SIZE = 37  # Three vectors, each followed by its covariance.
_IMU_FIELDS = [0, 1, 2, 3, 13, 14, 15, 25, 26, 27]
_ORIENTATION_COVARIANCE = 4
_WRENCH_SIZE = 6
_NORMAL_FORCE = 2


def _topics(model: Model) -> list[tuple[Any, str, str]]:
    """Type, topic and frame: the IMU, then each foot."""
    imu = imu_of(model)
    feet = [
        (WrenchStamped, f"{broadcaster_name(foot.sensor)}/wrench", foot.link)
        for foot in feet_of(model)
    ]
    return [(Imu, f"{broadcaster_name(imu)}/imu", imu.link), *feet]


class SensorInput:
    """The nodes' side."""

    def __init__(self, node: LoopNode, model: Model) -> None:
        self._imu, *self._feet = (Inbox(node, kind, topic) for kind, topic, _ in _topics(model))

    def read(self, out: Readings) -> list[bool]:
        """Write new readings, and say for the IMU and then each foot whether one came."""
        if data := self._imu.take_plain():
            numbers = cdr.read_doubles(data, _IMU_SIZE)
            out.imu[:] = numbers[_IMU_FIELDS]
            if numbers[_ORIENTATION_COVARIANCE] == -1:  # ROS's way to say that there is none.
                out.imu[:4] = 0.0
        fresh = [bool(data)]
        for foot, inbox in enumerate(self._feet):
            if data := inbox.take_plain():
                # Sensors differ in whether they give the force on the foot or on the ground.
                out.loads[foot] = abs(cdr.read_doubles(data, _WRENCH_SIZE)[_NORMAL_FORCE])
            fresh.append(bool(data))
        return fresh


class SensorOutput:
    """The simulator's side. A foot reports the force along its sole's normal only."""

    def __init__(self, node: LoopNode, model: Model) -> None:
        self._publishers = [
            node.create_publisher(kind, topic, topics.OFFERED) for kind, topic, _ in _topics(model)
        ]
        self._writers = [
            cdr.DoublesWriter(frame, _IMU_SIZE if kind is Imu else _WRENCH_SIZE)
            for kind, _, frame in _topics(model)
        ]

    def publish(self, readings: Readings, stamp: int) -> None:
        self._writers[0].data[_IMU_FIELDS] = readings.imu
        for writer, load in zip(self._writers[1:], readings.loads, strict=True):
            writer.data[_NORMAL_FORCE] = load
        for publisher, writer in zip(self._publishers, self._writers, strict=True):
            publisher.publish(writer.serialize(stamp))
