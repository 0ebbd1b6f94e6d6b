"""A standing robot's IMU and foot sensors, on the topics of ros2_control's broadcasters."""

import math
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Imu

from gems_control.legs.base_estimate import Readings
from gems_control.nodes import topics
from gems_control.nodes.loop import Inbox, LoopNode
from gems_control.serialization import cdr
from gems_description.feet import feet_of, imu_of
from gems_description.model import Model
from gems_description.ros2_control import broadcaster_name

_IMU_SIZE = 37  # Three vectors, each followed by its covariance.
_IMU_FIELDS = [0, 1, 2, 3, 13, 14, 15, 25, 26, 27]
_WRENCH_SIZE, _NORMAL_FORCE = 6, 2


def _topics(model: Model) -> list[tuple[Any, str, str]]:
    """Type, topic and frame: the IMU, then each foot."""
    imu = imu_of(model)
    feet = [
        (WrenchStamped, f"{broadcaster_name(foot.sensor)}/wrench", foot.link)
        for foot in feet_of(model)
    ]
    return [(Imu, f"{broadcaster_name(imu)}/imu", imu.link), *feet]


class SensorInput:
    """Keeps `readings` fresh. Those of a sensor that has fallen silent turn to NaN."""

    def __init__(self, node: LoopNode, model: Model, readings: Readings) -> None:
        self._inboxes = [Inbox(node, kind, topic) for kind, topic, _ in _topics(model)]
        self._readings, self._missed = readings, [0] * len(self._inboxes)

    def poll(self, patience: int = 50) -> None:
        """Call for each joint state. A sensor may miss `patience` of them."""
        imu, loads = self._readings
        for index, inbox in enumerate(self._inboxes):
            data = inbox.take_plain()
            self._missed[index] = 0 if data else self._missed[index] + 1
            if data and index == 0:
                imu[:] = cdr.read_doubles(data, _IMU_SIZE)[_IMU_FIELDS]
            elif data:
                # Sensors differ in whether they give the force on the foot or on the ground.
                loads[index - 1] = abs(cdr.read_doubles(data, _WRENCH_SIZE)[_NORMAL_FORCE])
            elif self._missed[index] > patience:
                (loads[index - 1 : index] if index else imu)[:] = math.nan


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
