"""The loop's messages in their serialized form (little-endian CDR), read and written in place.

Building a Python message for each state would cost more than all the control code together.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gems_description.errors import InputError
from gems_description.model import Array

RECORDED_FRAME = "black_box"
"""The ``frame_id`` of a black box's joint states. If the bag is played, no node acts on them."""

_HEADER = b"\x00\x01\x00\x00"
_STAMP = struct.Struct("<iI")
_COUNT = struct.Struct("<I")
_LABEL = b"state %019d request %019d"
_LABEL_START = 12
_LABEL_END = _LABEL_START + len(_LABEL % (0, 0))


def _padding(offset: int, alignment: int) -> int:
    return -(offset - len(_HEADER)) % alignment


class Builder:
    """A message, written field by field."""

    def __init__(self) -> None:
        self.buffer = bytearray(_HEADER)

    def count(self, *values: int) -> None:
        self.numbers("I", *values)

    def text(self, value: bytes) -> None:
        self.count(len(value) + 1)
        self.buffer += value + b"\0"

    def numbers(self, kind: str, *values: float) -> None:
        """Append values of one of `struct`'s kinds."""
        if values:
            self.buffer += bytes(_padding(len(self.buffer), struct.calcsize(kind)))
            self.buffer += struct.pack(f"<{len(values)}{kind}", *values)

    def doubles(self, size: int) -> int:
        """Leave room for an array, and return where it starts."""
        self.count(size)
        self.buffer += bytes((_padding(len(self.buffer), 8) if size else 0) + 8 * size)
        return len(self.buffer) - 8 * size


class JointStateWriter:
    """A ``JointState`` with fixed names. Fill its arrays, then `serialize`."""

    def __init__(self, names: Sequence[str], *, effort_only: bool = False, frame: str = "") -> None:
        builder = Builder()
        builder.count(0, 0)
        builder.text(frame.encode())
        builder.count(len(names))
        for name in names:
            builder.text(name.encode())
        sizes = (0, 0, len(names)) if effort_only else (len(names),) * 3
        starts = [builder.doubles(size) for size in sizes]
        self._buffer = builder.buffer
        self.position, self.velocity, self.effort = (
            np.frombuffer(self._buffer, float, size, start)
            for size, start in zip(sizes, starts, strict=True)
        )

    def serialize(self, stamp: int) -> bytes:
        _STAMP.pack_into(self._buffer, 4, *divmod(stamp, 1_000_000_000))
        return bytes(self._buffer)


class DoublesWriter:
    """A message of a header and then only doubles, such as ``Imu`` or ``WrenchStamped``."""

    def __init__(self, frame: str, size: int) -> None:
        builder = Builder()
        builder.count(0, 0)
        builder.text(frame.encode())
        self._buffer = builder.buffer + bytes(_padding(len(builder.buffer), 8) + 8 * size)
        self.data: Array = np.frombuffer(self._buffer, float, size, len(self._buffer) - 8 * size)

    def serialize(self, stamp: int) -> bytes:
        _STAMP.pack_into(self._buffer, 4, *divmod(stamp, 1_000_000_000))
        return bytes(self._buffer)


class CommandWriter:
    """A ``Float64MultiArray`` whose label holds the stamps of the state and request behind it.

    ros2_control ignores the layout. The label lets a simulator or a recording pair them up.
    """

    def __init__(self, size: int) -> None:
        builder = Builder()
        builder.count(1)
        builder.text(_LABEL % (0, 0))
        builder.count(size, size, 0)
        start = builder.doubles(size)
        self._buffer = builder.buffer
        self._label = memoryview(self._buffer)[_LABEL_START:_LABEL_END]
        self.data: Array = np.frombuffer(self._buffer, float, size, start)

    def serialize(self, state_stamp: int = 0, request_stamp: int = 0) -> bytes:
        self._label[:] = _LABEL % (state_stamp, request_stamp)
        return bytes(self._buffer)


def is_plain(data: bytes) -> bool:
    """Whether a message has the encoding that this module reads."""
    return data[:2] == _HEADER[:2]


def stamp_of(data: bytes) -> int:
    """Nanoseconds, of any message that starts with a header."""
    seconds, nanoseconds = _STAMP.unpack_from(data, 4)
    return int(seconds * 1_000_000_000 + nanoseconds)


class _Cursor:
    """Walks a message, and notes which bytes give it its layout. Padding may hold anything."""

    def __init__(self, data: bytes, offset: int) -> None:
        self.data = data
        self.offset = offset
        self.layout: list[slice] = [slice(0, 2)]

    def take(self, size: int, alignment: int) -> slice:
        start = self.offset + _padding(self.offset, alignment)
        self.offset = start + size
        if self.offset > len(self.data):
            raise InputError("the message is cut short")
        return slice(start, self.offset)

    def count(self) -> int:
        self.layout.append(self.take(4, 4))
        return int.from_bytes(self.data[self.layout[-1]], "little")

    def text(self) -> str:
        self.layout.append(self.take(self.count(), 1))
        return self.data[self.layout[-1]][:-1].decode(errors="replace")

    def doubles(self) -> tuple[int, int]:
        """Start and length of an array."""
        size = self.count()
        return self.take(8 * size, 8 if size else 1).start, size


def frame_of(data: bytes) -> str:
    """The ``frame_id`` of any message that starts with a header."""
    return _Cursor(data, 12).text()


def read_command(data: bytes) -> tuple[Array, int | None, int | None]:
    """A ``Float64MultiArray``'s numbers, and the two stamps of its label if the gate wrote it."""
    cursor = _Cursor(data, 4)
    stamps = []
    for _ in range(cursor.count()):
        stamps = cursor.text().split()
        cursor.count(), cursor.count()
    cursor.count()
    start, size = cursor.doubles()
    numbers = np.frombuffer(data, float, size, start)
    if (
        stamps[::2] == ["state", "request"]
        and "".join(stamps[1::2]).isdecimal()
        and len(stamps) == 4
    ):
        return numbers, int(stamps[1]), int(stamps[3])
    return numbers, None, None


def read_doubles(data: bytes, size: int) -> Array:
    """What a `DoublesWriter` writes."""
    start = 16 + _COUNT.unpack_from(data, 12)[0]
    return np.frombuffer(data, float, size, start + _padding(start, 8))


def read_battery(data: bytes) -> tuple[float, float]:
    """A ``BatteryState``'s voltage and current."""
    cursor = _Cursor(data, 12)
    cursor.text()
    voltage, _, current = struct.unpack("<3f", data[cursor.take(12, 4)])
    return voltage, current


def read_positions(data: bytes) -> dict[str, float]:
    """A ``JointState``'s positions by name; NaN for a joint that has none."""
    cursor = _Cursor(data, 12)
    cursor.text()
    names = [cursor.text() for _ in range(cursor.count())]
    start, size = cursor.doubles()
    positions = np.frombuffer(data, float, size, start).tolist()
    return dict.fromkeys(names, np.nan) | dict(zip(names, positions, strict=False))


def read_trajectory(
    data: bytes, check_size: Callable[[int, int], None]
) -> tuple[list[str], Array, list[Any]]:
    """A ``JointTrajectory``, point by point, so that other threads get their turns meanwhile.

    Args:
        data: The message.
        check_size: Is given the numbers of points and joints, before anything is allocated.

    Returns:
        The joints' names, the times [s], and the tables of positions, velocities and accelerations.
        One that no point has is None.
    """
    cursor = _Cursor(data, 12)
    cursor.text()
    names = [cursor.text() for _ in range(cursor.count())]
    count = cursor.count()
    check_size(count, len(names))
    times = np.zeros(count)
    tables: list[Any] = [np.zeros((count, len(names))), None, None]
    for point in range(count):
        for index, field in enumerate(("positions", "velocities", "accelerations")):
            start, size = cursor.doubles()
            if size and not point and tables[index] is None:
                tables[index] = np.zeros((count, len(names)))
            if size != (0 if tables[index] is None else len(names)):
                raise InputError(
                    f"point {point} has {size} {field}; give one for each of the {len(names)} "
                    "joints, in every point"
                )
            if size:
                tables[index][point] = np.frombuffer(data, float, size, start)
        cursor.doubles()
        seconds, nanoseconds = _STAMP.unpack(data[cursor.take(8, 4)])
        times[point] = seconds + 1e-9 * nanoseconds
        cursor.layout.clear()
    return names, times, tables


def read_pose_path(data: bytes, check_size: Callable[[int, int], None]) -> tuple[str, Array, Array]:
    """A ``MultiDOFJointTrajectory`` of one transform per point, as `read_trajectory` reads.

    Returns:
        Its frame, the times [s], and a row for each: a position, then an x-y-z-w quaternion.
    """
    cursor = _Cursor(data, 12)
    frame = cursor.text()
    for _ in range(cursor.count()):
        cursor.text()
    count = cursor.count()
    check_size(count, 7)
    times = np.zeros(count)
    poses = np.zeros((count, 7))
    for point in range(count):
        if (transforms := cursor.count()) != 1:
            raise InputError(f"point {point} has {transforms} transforms; give one")
        poses[point] = np.frombuffer(data, float, 7, cursor.take(56, 8).start)
        for _ in ("velocities", "accelerations"):
            twists = cursor.count()
            cursor.take(48 * twists, 8 if twists else 1)
        seconds, nanoseconds = _STAMP.unpack(data[cursor.take(8, 4)])
        times[point] = seconds + 1e-9 * nanoseconds
        cursor.layout.clear()
    return frame, times, poses


def read_odometry_pose(data: bytes) -> Array:
    """An ``Odometry``'s position, then its x-y-z-w quaternion."""
    cursor = _Cursor(data, 12)
    cursor.text()
    cursor.text()
    return np.frombuffer(data, float, 7, cursor.take(56, 8).start)


class JointStateReader:
    """Picks named joints out of ``JointState`` messages, in whatever order and company they come.

    `out` has a row for each of `fields`. An optional field that a message lacks reads as NaN.
    `recode` turns a message of another encoding into the plain one.
    """

    FIELDS = ("position", "velocity", "effort")

    def __init__(
        self,
        names: Sequence[str],
        out: Array,
        fields: Sequence[str] = FIELDS,
        optional: Sequence[str] = (),
        recode: Callable[[bytes], bytes] | None = None,
    ) -> None:
        self.frame = ""
        """The ``frame_id`` of the last message."""
        self._names = list(names)
        self._out = out
        self._fields = fields
        self._optional = optional
        self._recode = recode
        self._size = -1
        self._mask = np.zeros(0, np.uint64)
        self._expected = b""

    def read(self, data: bytes) -> int:
        """Fill `out` and return the stamp, or raise `InputError` and leave `out` as it was."""
        if len(data) != self._size or not self._load(data):
            if not is_plain(data):
                if self._recode is None:
                    raise InputError("the message is not in little-endian CDR")
                data = self._recode(data)
            self._learn(data)
            self._load(data)
        self._doubles.take(self._places, None, self._out, "clip")
        return stamp_of(data)

    def _load(self, data: bytes) -> bool:
        self._bytes[:] = data
        return (self._words & self._mask).tobytes() == self._expected

    def _learn(self, data: bytes) -> None:
        cursor = _Cursor(data, 12)
        frame = cursor.text()
        names = [cursor.text() for _ in range(cursor.count())]
        arrays = {field: cursor.doubles() for field in self.FIELDS}
        for name in self._names:
            if names.count(name) != 1:
                raise InputError(
                    f"joint '{name}' is {'named twice' if name in names else 'missing'}"
                )
        # Four bytes in front align the doubles, and a NaN behind stands for an absent field.
        words = np.zeros((len(data) + 11) // 8 + 1, np.uint64)
        words.view(float)[-1] = np.nan
        indices = np.array([names.index(name) for name in self._names])
        places = []
        for field in self._fields:
            start, size = arrays[field]
            if size != len(names) and (size or field not in self._optional):
                raise InputError(f"it has {len(names)} names but {size} {field} values")
            places.append(
                (start + 4) // 8 + indices if size else np.full_like(indices, len(words) - 1)
            )
        self.frame = frame
        self._words = words
        self._doubles = words.view(float)
        self._places = np.reshape(places, self._out.shape)
        self._bytes = words.view(np.uint8).data[4 : 4 + len(data)]
        self._bytes[:] = data
        self._size = len(data)
        self._mask = np.zeros_like(words)
        for span in cursor.layout:
            self._mask.view(np.uint8)[4:][span] = 0xFF
        self._expected = (words & self._mask).tobytes()
