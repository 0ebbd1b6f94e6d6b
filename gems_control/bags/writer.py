"""Writing ROS 2 bags in MCAP. Run as a module, it takes a black box from the gate."""

import contextlib
import datetime
import json
import math
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import yaml

from gems_control.bags.transforms import floor_transform, link_transforms
from gems_control.serialization.cdr import RECORDED_FRAME, CommandWriter, JointStateWriter
from gems_description.errors import GemsError, InputError, optional_module
from gems_description.feet import standing_height
from gems_description.files.document import nest
from gems_description.floor import FLOOR_FRAME
from gems_description.urdf_reader import parse_urdf

STATES = "/joint_states"
REQUESTS = "/vmc/effort_request"
COMMANDS = "/effort_controller/commands"
COMMANDED = "/safety/commanded"
CHECKS = "/safety/checks"
INPUTS = "/safety/inputs"
CALLS = "/safety/calls"
BEGINNING = "/safety/beginning"
GATE_STATE = "/safety/state"
LIMITS = "/safety/limits"
DESCRIPTION = "/robot_description"
TRANSFORMS = "/tf"
STATIC_TRANSFORMS = "/tf_static"

# A controller or a node would act on these if the bag were played, so they are stored under a
# prefix. The reader finds a topic by the end of its name.
_DISARMED = (REQUESTS, COMMANDS, GATE_STATE)
_COMMANDING = re.compile(r"/vmc/(goal|pose|path|chunk|trajectory)/.*|/gripper/\w+/command")
_PREFIX = "/black_box"
_LATCHED = (DESCRIPTION, GATE_STATE, LIMITS, STATIC_TRANSFORMS)
_TRANSFORM_PERIOD = 20_000_000  # ns
_OURS = re.compile(r"\.?stop_\d{8}T\d{6}_\d{6}")
_TYPES = {
    STATES: "sensor_msgs/msg/JointState",
    REQUESTS: "sensor_msgs/msg/JointState",
    COMMANDS: "std_msgs/msg/Float64MultiArray",
    CHECKS: "sensor_msgs/msg/JointState",
    INPUTS: "sensor_msgs/msg/JointState",
    CALLS: "std_msgs/msg/String",
    BEGINNING: "std_msgs/msg/String",
    GATE_STATE: "std_msgs/msg/String",
    LIMITS: "std_msgs/msg/String",
    DESCRIPTION: "std_msgs/msg/String",
    TRANSFORMS: "tf2_msgs/msg/TFMessage",
    STATIC_TRANSFORMS: "tf2_msgs/msg/TFMessage",
}


def require_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path}: it exists, and a recording overwrites nothing")


@contextlib.contextmanager
def new_bag(path: Path, *topics: str) -> Iterator[Callable[..., None]]:
    """Gives ``write(topic, time [ns], data)``, for serialized messages or a text.

    For another topic than `topics`, a fourth argument names the type.
    """
    rosbag2 = optional_module("rosbags.rosbag2", "writing a bag")
    typesys = optional_module("rosbags.typesys", "writing a bag")
    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    bag = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
    bag.open()
    with contextlib.closing(bag):  # Its own `with` leaves an interrupted recording unreadable.
        connections = {}

        def connect(topic: str, kind: str) -> None:
            connections[topic] = bag.add_connection(
                _PREFIX + topic if topic in _DISARMED or _COMMANDING.fullmatch(topic) else topic,
                kind,
                typestore=store,
                offered_qos_profiles=[_offered_qos(latched=topic in _LATCHED)],
            )

        def write(topic: str, time: int, data: bytes | str, kind: str = "") -> None:
            if topic not in connections:
                connect(topic, kind)
            if isinstance(data, str):
                data = store.serialize_cdr(store.types[_TYPES[topic]](data), _TYPES[topic])
            bag.write(connections[topic], time, data)

        for topic in topics:
            connect(topic, _TYPES[topic])
        yield write


def _offered_qos(*, latched: bool) -> Any:
    """Without one, `ros2 bag play` offers a topic as volatile, and RViz gets no description."""
    qos = optional_module("rosbags.interfaces", "writing a bag")
    unset = qos.QosTime(0, 0)
    return qos.Qos(
        history=qos.QosHistory.KEEP_LAST,
        depth=1 if latched else 10,
        reliability=qos.QosReliability.RELIABLE,
        durability=qos.QosDurability.TRANSIENT_LOCAL if latched else qos.QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=qos.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )


def _transforms(
    notes: dict[str, Any], times: Any, joints: Any
) -> dict[int, list[tuple[str, bytes]]]:
    """The messages for RViz, by the row that they follow. The root is shown upright and still."""
    if not notes["urdf"]:
        return {}
    model = parse_urdf(notes["urdf"])
    rows = np.unique(times // _TRANSFORM_PERIOD, return_index=True)[1]
    positions = dict(zip(notes["joints"], joints[rows, 0].T, strict=True))
    moved = link_transforms(model, times[rows].tolist(), positions)
    messages = {row: [(TRANSFORMS, data)] for row, data in zip(rows.tolist(), moved, strict=True)}
    if FLOOR_FRAME not in model.links:
        height = standing_height(model) if notes["standing"] else model.gantry_height
        floor = floor_transform(model.root, height, int(times[0]))
        messages[0].append((STATIC_TRANSFORMS, floor))
    return messages


def write_bag(
    path: Path, notes: dict[str, Any], stamps: Any, joints: Any, checks: Any, inputs: Any
) -> None:
    """Write one recording. Named numbers are the efforts of a ``JointState``.

    All that belongs to one joint state has that state's time in the bag.
    """
    # Bag time runs forward even where the stamps did not.
    times = stamps[0, 0] + np.concatenate([[0], np.cumsum(np.diff(stamps[:, 0]).clip(min=1))])
    state = JointStateWriter(notes["joints"], frame=RECORDED_FRAME)
    command = CommandWriter(len(notes["joints"]))
    request = JointStateWriter(notes["joints"], effort_only=True)
    values = JointStateWriter(notes["checks"], effort_only=True)
    others = JointStateWriter(notes["inputs"], effort_only=True)
    before: dict[int, list[str]] = {}
    for row, *call in notes["calls"]:
        before.setdefault(row, []).append(json.dumps(call))
    after: dict[int, list[tuple[str, Any]]] = {**_transforms(notes, times, joints)}
    for row, text in notes["states"]:
        after.setdefault(row, []).append((GATE_STATE, text))
    with new_bag(path, *_TYPES) as write:
        write(DESCRIPTION, int(times[0]), notes["urdf"])
        write(LIMITS, int(times[0]), yaml.safe_dump(nest(notes["limits"]), sort_keys=False))
        write(BEGINNING, int(times[0]), json.dumps(notes["beginning"]))
        for row, time in enumerate(times.tolist()):
            stamp, asked = stamps[row].tolist()
            state.position[:], state.velocity[:], state.effort[:] = joints[row, :3]
            request.effort[:], command.data[:] = joints[row, 3:]
            values.effort[:] = checks[row]
            others.effort[:] = inputs[row]
            for call in before.get(row, ()):
                write(CALLS, time, call)
            write(STATES, time, state.serialize(stamp))
            write(INPUTS, time, others.serialize(stamp))
            if not math.isnan(inputs[row, 0]):  # Only a request that came has a claim.
                write(REQUESTS, time, request.serialize(asked))
            write(COMMANDS, time, command.serialize(stamp, asked))
            write(CHECKS, time, values.serialize(stamp))
            for topic, data in after.get(row, ()):
                write(topic, time, data)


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
    try:
        notes = json.loads(stream.readline())
        kinds = zip(notes["shapes"], (np.int64, float, float, float), strict=True)
        arrays = [
            np.frombuffer(stream.read(8 * math.prod(shape)), kind).reshape(shape)
            for shape, kind in kinds
        ]
    except ValueError:
        raise GemsError("the gate ended before it had sent all of it") from None
    return [notes, *arrays]


def main() -> None:
    with contextlib.suppress(OSError):  # Use only time that control leaves over.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    try:
        path = store(Path(sys.argv[1]), int(sys.argv[2]), *_receive(sys.stdin.buffer))
        outcome = f"black box: {path}"
    except (OSError, GemsError) as error:
        outcome = f"the black box could not be written: {error}"
    with contextlib.suppress(BrokenPipeError):  # The gate that reads this may have died.
        os.write(sys.stdout.fileno(), os.fsencode(f"{outcome}\n"))


if __name__ == "__main__":
    main()
