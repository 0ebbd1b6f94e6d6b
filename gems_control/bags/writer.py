"""Writing ROS 2 bags in MCAP. Run as a module, it takes a black box from the gate."""

import contextlib
import datetime
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import yaml

from gems_control.serialization.cdr import CommandWriter, JointStateWriter
from gems_description.errors import GemsError, optional_module
from gems_description.files.document import nest

STATES, REQUESTS, COMMANDS = "/joint_states", "/vmc/effort_request", "/effort_controller/commands"
CHECKS, GATE_STATE, LIMITS, DESCRIPTION = (
    "/safety/checks",
    "/safety/state",
    "/safety/limits",
    "/robot_description",
)
_OURS = re.compile(r"\.?stop_\d{8}T\d{6}_\d{6}")
_TYPES = {
    STATES: "sensor_msgs/msg/JointState",
    REQUESTS: "sensor_msgs/msg/JointState",
    COMMANDS: "std_msgs/msg/Float64MultiArray",
    CHECKS: "sensor_msgs/msg/JointState",
    GATE_STATE: "std_msgs/msg/String",
    LIMITS: "std_msgs/msg/String",
    DESCRIPTION: "std_msgs/msg/String",
}


@contextlib.contextmanager
def new_bag(path: Path, *topics: str) -> Iterator[Callable[[str, int, bytes | str], None]]:
    """Gives ``write(topic, time [ns], data)``, for serialized messages or a text."""
    rosbag2 = optional_module("rosbags.rosbag2", "writing a bag")
    typesys = optional_module("rosbags.typesys", "writing a bag")
    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    bag = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
    bag.open()
    with contextlib.closing(bag):  # Its own `with` leaves an interrupted recording unreadable.
        connections = {t: bag.add_connection(t, _TYPES[t], typestore=store) for t in topics}

        def write(topic: str, time: int, data: bytes | str) -> None:
            if isinstance(data, str):
                data = store.serialize_cdr(store.types[_TYPES[topic]](data), _TYPES[topic])
            bag.write(connections[topic], time, data)

        yield write


def write_bag(path: Path, notes: dict[str, Any], stamps: Any, joints: Any, checks: Any) -> None:
    """Write one recording. Check values are the efforts of a ``JointState``, which names them."""
    # Bag time runs forward even where the stamps did not.
    times = stamps[0, 0] + np.concatenate([[0], np.cumsum(np.diff(stamps[:, 0]).clip(min=1))])
    first = int(np.searchsorted(times, times[-1] - notes["seconds"] * 1e9))
    state, command = JointStateWriter(notes["joints"]), CommandWriter(len(notes["joints"]))
    request = JointStateWriter(notes["joints"], effort_only=True)
    values = JointStateWriter(notes["checks"], effort_only=True)
    gate_states: dict[int, list[str]] = {first: []}
    for stamp, text in notes["states"]:
        rows = np.flatnonzero(stamps[first:, 0] == stamp)
        if len(rows):
            gate_states.setdefault(first + int(rows[-1]), []).append(text)
        else:
            gate_states[first][:] = [text]
    with new_bag(path, *_TYPES) as write:
        write(DESCRIPTION, int(times[first]), notes["urdf"])
        write(LIMITS, int(times[first]), yaml.safe_dump(nest(notes["limits"]), sort_keys=False))
        for row in range(first, len(times)):
            time, (stamp, asked) = int(times[row]), stamps[row].tolist()
            (
                state.position[:],
                state.velocity[:],
                state.effort[:],
                request.effort[:],
                command.data[:],
            ) = joints[row]
            values.effort[:] = checks[row]
            write(STATES, time, state.serialize(stamp))
            if row == first or asked != stamps[row - 1, 1] or not np.isfinite(request.effort).all():
                write(REQUESTS, time, request.serialize(asked))
            write(COMMANDS, time, command.serialize(stamp, asked))
            write(CHECKS, time, values.serialize(stamp))
            for text in gate_states.get(row, ()):
                write(GATE_STATE, time, text)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def store(directory: Path, max_bytes: int, *recording: Any) -> Path:
    """Add a bag to `directory`, whole or not at all, then drop the oldest ones over `max_bytes`."""
    name = f"stop_{datetime.datetime.now(datetime.timezone.utc):%Y%m%dT%H%M%S_%f}"
    draft = directory / f".{name}"
    try:
        draft.mkdir(parents=True)
        write_bag(draft / name, *recording)
        for file in (draft / name).iterdir():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        (draft / name).rename(directory / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    older = sorted(
        (p for p in directory.iterdir() if _OURS.fullmatch(p.name) and p.name != name),
        key=lambda p: p.name.lstrip("."),
    )
    while older and _size(directory / name) + sum(map(_size, older)) > max_bytes:
        shutil.rmtree(older.pop(0), ignore_errors=True)
    return directory / name


def _receive(stream: IO[bytes]) -> list[Any]:
    notes = json.loads(stream.readline())
    kinds = zip(notes["shapes"], (np.int64, float, float), strict=True)
    return [
        notes,
        *(
            np.frombuffer(stream.read(8 * int(np.prod(shape))), kind).reshape(shape)
            for shape, kind in kinds
        ),
    ]


def main() -> None:
    with contextlib.suppress(OSError):  # Use only time that control leaves over.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    try:
        print(
            f"black box: {store(Path(sys.argv[1]), int(sys.argv[2]), *_receive(sys.stdin.buffer))}"
        )
    except (OSError, GemsError) as error:
        print(f"the black box could not be written: {error}")


if __name__ == "__main__":
    main()
