"""A standing robot's IMU and foot sensors, on the topics of ros2_control's broadcasters."""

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


def _imu_topic(model: Model) -> str:
    return imu_of(model).topic or f"{broadcaster_name(imu_of(model))}/imu"


def _foot_topics(model: Model) -> dict[int, str]:
    """By the number of each foot that has a sensor."""
    return {
        number: foot.sensor.topic or f"{broadcaster_name(foot.sensor)}/wrench"
        for number, foot in enumerate(feet_of(model))
        if not foot.sensor.estimated
    }


class SensorInput:
    """The nodes' side."""

    def __init__(self, node: LoopNode, model: Model) -> None:
        self._imu = Inbox(node, Imu, _imu_topic(model))
        self._feet = {
            n: Inbox(node, WrenchStamped, name) for n, name in _foot_topics(model).items()
        }

    def read(self, out: Readings) -> list[bool]:
        """Write new readings, and say for the IMU and then each foot whether one came."""
        if data := self._imu.take_plain():
            numbers = cdr.read_doubles(data, _IMU_SIZE)
            out.imu[:] = numbers[_IMU_FIELDS]
            if numbers[_ORIENTATION_COVARIANCE] == -1:  # ROS's way to say that there is none.
                out.imu[:4] = 0.0
        fresh = [bool(data)] + [False] * len(out.loads)
        for foot, inbox in self._feet.items():
            if data := inbox.take_plain():
                # Sensors differ in whether they give the force on the foot or on the ground.
                out.loads[foot] = abs(cdr.read_doubles(data, _WRENCH_SIZE)[_NORMAL_FORCE])
                fresh[1 + foot] = True
        return fresh


class SensorOutput:
    """The simulator's side. A foot reports the force along its sole's normal only."""

    def __init__(self, node: LoopNode, model: Model) -> None:
        self._imu = node.create_publisher(Imu, _imu_topic(model), topics.OFFERED)
        self._imu_writer = cdr.DoublesWriter(imu_of(model).link, _IMU_SIZE)
        self._feet = {
            number: (
                node.create_publisher(WrenchStamped, topic, topics.OFFERED),
                cdr.DoublesWriter(feet_of(model)[number].link, _WRENCH_SIZE),
            )
            for number, topic in _foot_topics(model).items()
        }

    def publish(self, readings: Readings, stamp: int) -> None:
        self._imu_writer.data[_IMU_FIELDS] = readings.imu
        self._imu.publish(self._imu_writer.serialize(stamp))
        for number, (publisher, writer) in self._feet.items():
            writer.data[_NORMAL_FORCE] = readings.loads[number]
            publisher.publish(writer.serialize(stamp))
