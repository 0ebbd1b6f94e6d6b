"""Reading joint states, commands and texts from a ROS 2 bag, in MCAP or SQLite."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.serialization.cdr import JointStateReader
from gems_description.errors import GemsError, InputError, optional_module
from gems_description.model import Array

STRETCH = 4096  # rows of a log that are in memory at once


class Bag:
    """An open bag. A topic is found by the end of its name, so that namespaces do not matter."""

    def __init__(self, path: Path, reader: Any, namespace: str = "") -> None:
        self.path, self._reader, self._namespace = path, reader, namespace.rstrip("/")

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

    def raw(self, *topics: str) -> Iterator[tuple[str, int, bytes]]:
        """Topic, time of recording [ns] and bytes, in order of time."""
        wanted = {c.id: (c, topic) for topic in topics for c in self._connections(topic)}
        for connection, time, data in (
            self._reader.messages([c for c, _ in wanted.values()]) if wanted else ()
        ):
            yield wanted[connection.id][1], time, bytes(data)

    def texts(self, topic: str) -> list[tuple[int, str]]:
        return [
            (time, self._reader.deserialize(data, "std_msgs/msg/String").data)
            for _, time, data in self.raw(topic)
        ]

    def require(self, topic: str) -> None:
        if not self.count(topic):
            listed = ", ".join(sorted({c.topic for c in self._reader.connections})) or "none"
            raise InputError(
                f"{self.path}: no messages on {self._namespace}{topic}. Topics: {listed}"
            )

    def joint_stretches(
        self, topic: str, names: Sequence[str], progress: Callable[[int], None]
    ) -> Iterator[tuple[Array, Array]]:
        """Stamps [s from the first] and rows of position, velocity and effort, a few thousand at a time."""
        row = np.zeros((3, len(names)))
        reader, messages = (
            JointStateReader(names, row, optional=("velocity", "effort")),
            self.raw(topic),
        )
        first, refusal = None, None
        while batch := list(itertools.islice(messages, STRETCH)):
            times, rows, count = np.zeros(len(batch)), np.zeros((len(batch), *row.shape)), 0
            for _, recorded, data in batch:
                try:
                    stamp = reader.read(data) or recorded  # Some drivers leave the stamp at 0.
                except InputError as error:  # Such as a gripper's states, on the same topic.
                    refusal = error
                    continue
                first = stamp if first is None else first
                times[count], rows[count], count = 1e-9 * (stamp - first), row, count + 1
            progress(len(batch))
            if count:
                yield times[:count], rows[:count]
        if first is None:
            raise InputError(f"no message on {topic} can be used: {refusal}")

    def joint_table(
        self, topic: str, names: Sequence[str], fields: Sequence[str]
    ) -> tuple[Array, Array]:
        """Times of recording [s], and for each a row per field. An absent field is NaN."""
        row, times, rows = np.zeros((len(fields), len(names))), [], []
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
        with highlevel.AnyReader(
            [folder], default_typestore=typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
        ) as reader:
            yield Bag(path, reader, namespace)
    except (GemsError, BrokenPipeError):
        raise
    except Exception as error:  # A damaged file fails anywhere in the storage code.
        raise InputError(f"{path}: not a readable ROS 2 bag: {error}") from None
