"""Reading joint states, commands and texts from a ROS 2 bag, in MCAP or SQLite, or a ROS 1 bag."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.bags.writer import STATES
from gems_control.serialization.cdr import JointStateReader
from gems_description.errors import GemsError, InputError, optional_module
from gems_description.model import Array

STRETCH = 4096  # rows of a log that are in memory at once
_JOINT_STATE = "sensor_msgs/msg/JointState"


def fullest(companies: Iterable[Sequence[str]], joints: Sequence[str]) -> list[str]:
    """The most of `joints` that one message names, given the names in each message."""
    distinct = dict.fromkeys(map(tuple, companies))
    shares = ([joint for joint in joints if joint in names] for names in distinct)
    if best := max(shares, key=len, default=[]):
        return best
    found = list(dict.fromkeys(name for names in distinct for name in names))
    if not found:
        raise InputError("it has no joint state that can be read; use the file as it was recorded")
    raise InputError(
        f"it names none of the joints {listed(joints)}, but {listed(found)}; "
        "name its robot with --urdf or --robot"
    )


def listed(names: Sequence[str], most: int = 8) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


class Bag:
    """An open bag. A topic is found by the end of its name, so that namespaces do not matter."""

    def __init__(self, path: Path, reader: Any, ros2_types: Any, namespace: str = "") -> None:
        self.path = path
        self._reader = reader
        self._ros2_types = ros2_types
        self._namespace = namespace.rstrip("/")

    def _connections(self, topic: str) -> list[Any]:
        found = [
            c
            for c in self._reader.connections
            if f"/{c.topic.lstrip('/')}".endswith(self._namespace + topic)
        ]
        found = [c for c in found if c.topic == self._namespace + topic] or found
        if len(names := sorted({c.topic for c in found})) > 1:
            raise InputError(f"{self.path}: it has {' and '.join(names)}; choose with --namespace")
        return found

    def count(self, topic: str) -> int:
        return sum(connection.msgcount for connection in self._connections(topic))

    def kind(self, topic: str) -> str:
        """The name of a topic's type."""
        return str(self._connections(topic)[0].msgtype)

    def names_under(self, prefix: str) -> list[str]:
        """What follows a prefix, such as ``/vmc/value/``, in the topics that have messages."""
        found = (c.topic for c in self._reader.connections if c.msgcount)
        return sorted({topic.partition(prefix)[2] for topic in found if prefix in topic})

    def raw(self, *topics: str) -> Iterator[tuple[str, int, bytes]]:
        """Topic, time of recording [ns] and bytes, in order of time. Joint states are in CDR."""
        wanted = {c.id: (c, topic) for topic in topics for c in self._connections(topic)}
        for connection, time, data in (
            self._reader.messages([c for c, _ in wanted.values()]) if wanted else ()
        ):
            if not self._reader.is2 and connection.msgtype == _JOINT_STATE:
                data = self._ros2_types.ros1_to_cdr(data, _JOINT_STATE)
            yield wanted[connection.id][1], time, bytes(data)

    def decode(self, topic: str, data: bytes) -> Any:
        """The message in some bytes from `raw`."""
        kind = self.kind(topic)
        if kind == _JOINT_STATE:
            return self._ros2_types.deserialize_cdr(data, kind)
        return self._reader.deserialize(data, kind)

    def texts(self, topic: str) -> list[tuple[int, str]]:
        return [(time, self.decode(topic, data).data) for _, time, data in self.raw(topic)]

    def require(self, topic: str) -> None:
        if not self.count(topic):
            topics = ", ".join(sorted({c.topic for c in self._reader.connections})) or "none"
            raise InputError(
                f"{self.path}: no messages on {self._namespace}{topic}. Topics: {topics}"
            )

    @property
    def size(self) -> int:
        """How many joint states it has."""
        return self.count(STATES)

    def logged(self, joints: Sequence[str]) -> list[str]:
        """Those of `joints` that its first joint states name together."""
        first = itertools.islice(self.raw(STATES), STRETCH)
        # One publisher's messages repeat their names, so few need decoding.
        unlike = {(len(data), data[16:80]): data for _, _, data in first}
        return fullest((self.decode(STATES, data).name for data in unlike.values()), joints)

    def stretches(
        self, joints: Mapping[str, bool], progress: Callable[[int], None]
    ) -> Iterator[tuple[Array, Array]]:
        """Stamps [s from the first] and rows of position, velocity and effort, a few thousand at a time."""
        row = np.zeros((3, len(joints)))
        reader = JointStateReader(list(joints), row, optional=("velocity", "effort"))
        messages = self.raw(STATES)
        first = None
        refusal = None
        while batch := list(itertools.islice(messages, STRETCH)):
            times = np.zeros(len(batch))
            rows = np.zeros((len(batch), *row.shape))
            count = 0
            for _, recorded, data in batch:
                try:
                    stamp = reader.read(data) or recorded  # Some drivers leave the stamp at 0.
                except InputError as error:  # Such as a gripper's states, on the same topic.
                    refusal = error
                    continue
                first = stamp if first is None else first
                times[count] = 1e-9 * (stamp - first)
                rows[count] = row
                count = count + 1
            progress(len(batch))
            if count:
                yield times[:count], rows[:count]
        if first is None:
            raise InputError(f"no message on {STATES} can be used: {refusal}")

    def joint_table(
        self, topic: str, names: Sequence[str], fields: Sequence[str]
    ) -> tuple[Array, Array]:
        """Times of recording [s], and for each a row per field. An absent field is NaN."""
        row = np.zeros((len(fields), len(names)))
        times = []
        rows = []
        reader = JointStateReader(names, row, fields, optional=fields)
        for _, time, data in self.raw(topic):
            reader.read(data)
            times.append(time * 1e-9)
            rows.append(row.copy())
        return np.array(times), np.reshape(rows, (-1, *row.shape))


@contextlib.contextmanager
def open_bag(path: Path, namespace: str = "") -> Iterator[Bag]:
    """Open a bag's folder, or one of its files."""
    highlevel, typesys = (
        optional_module(f"rosbags.{name}", "reading a bag") for name in ("highlevel", "typesys")
    )
    if not path.exists():
        raise InputError(f"{path}: no such bag")
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise InputError(f"{path}: not a ROS 2 bag, as it has no metadata.yaml")
    folder = path.parent if path.name == "metadata.yaml" else path
    try:
        ros2_types = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
        with highlevel.AnyReader([folder], default_typestore=ros2_types) as reader:
            yield Bag(path, reader, ros2_types, namespace)
    except (GemsError, BrokenPipeError):
        raise
    except Exception as error:  # A damaged file fails anywhere in the storage code.
        raise InputError(f"{path}: not a readable bag: {error}") from None
