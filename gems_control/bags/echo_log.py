"""Joint states as ``rostopic echo -p`` and ``ros2 topic echo --csv`` print them: a message to a line.

Each line names its own joints, so lines of other publishers may stand between those of the robot.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gems_control.bags.csv_cells import DELIMITERS, cells_of, is_number, to_number
from gems_control.bags.csv_columns import names_time
from gems_control.bags.csv_log import lines_of
from gems_control.bags.reader import STRETCH, fullest
from gems_control.serialization.cdr import JointStateReader
from gems_description.errors import InputError
from gems_description.files.text import open_text
from gems_description.model import Array

_FIELDS = JointStateReader.FIELDS
_ROS1_STAMP = "field.header.stamp"
_ROS1_FRAME = "field.header.frame_id"
_ROS1_FIRST_NAME = "field.name0"
_FIRST_NAME = 3  # among a line's cells, after two for the time and one for the frame


class Message(NamedTuple):
    stamp: int  # ns
    names: tuple[str, ...]
    values: Array  # rows of position, velocity and effort; NaN where a field is empty


class Echo:
    """The layout of one export.

    Attributes:
        delimiter: What separates the cells.
        headings: Those of ROS 1. ROS 2 prints none.
    """

    def __init__(self, delimiter: str, headings: Sequence[str] = ()) -> None:
        self.delimiter = delimiter
        self.headings = list(headings)
        self._order = _as_exported(headings)
        self._headed = [row for row, field in enumerate(_FIELDS) if f"field.{field}0" in headings]

    @classmethod
    def recognise(cls, lines: Iterable[str]) -> "Echo | None":
        """The layout, if a file's first `lines` hold ROS 1's heading or one of ROS 2's messages."""
        table_widths = set()
        for line, delimiter in itertools.product(lines, DELIMITERS):
            cells = cells_of(line, delimiter)
            headings = [cell.lower() for cell in cells]
            if {_ROS1_STAMP, _ROS1_FIRST_NAME} <= set(headings):
                return cls(delimiter, headings)
            if names_time(cells):
                table_widths.add((delimiter, len(cells)))
            if len(cells) <= _FIRST_NAME + 1 or (delimiter, len(cells)) in table_widths:
                continue
            stamped = cells[0].isdecimal() and cells[1].isdecimal()
            if stamped and _is_name(cells[_FIRST_NAME]) and any(map(is_number, cells[4:])):
                return cls(delimiter)
        return None

    def messages(self, lines: Iterator[str]) -> Iterator[Message]:
        """The messages among a file's lines. Warnings, and a last line that is cut off, are skipped."""
        for number, line in enumerate(lines, 1):
            cells = cells_of(line, self.delimiter)
            if self.headings:
                own = [cells[place] if place < len(cells) else "" for place in self._order]
                cells = own + cells[len(self.headings) :]
            if not any(cells[_FIRST_NAME:]) or not is_number(cells[0]):
                continue
            try:
                yield self._message(cells)
            except ValueError as error:
                if line.endswith("\n"):
                    raise InputError(f"line {number}: {error}") from None

    def _message(self, cells: list[str]) -> Message:
        if "..." in cells:
            raise InputError("its lists were cut short; export it again with --full-length")
        names = tuple(itertools.takewhile(_is_name, cells[_FIRST_NAME:]))
        rest = cells[_FIRST_NAME + len(names) :]
        values = np.full((len(_FIELDS), len(names)), math.nan)
        if self.headings:
            stamp = _nanoseconds(cells[0]) or _nanoseconds(cells[1])
            self._fill_ros1(values, [to_number(cell) for cell in rest if cell])
        else:
            stamp = int(cells[0]) * 10**9 + int(cells[1])
            _fill_ros2(values, rest)
        return Message(stamp, names, values)

    def _fill_ros1(self, values: Array, numbers: list[float]) -> None:
        """An empty list leaves no trace, and the heading only tells those of the first message."""
        size = values.shape[1]
        for fields in (self._headed, [0, 1, 2], [0], [0, 1]):
            if len(numbers) == len(fields) * size:
                values[fields] = np.reshape(numbers, (len(fields), size))
                return
        raise InputError(f"it has {size} names but {len(numbers)} values")


class EchoLog:
    """An exported topic, as a `Log`."""

    def __init__(self, path: Path, echo: Echo) -> None:
        self._path = path
        self._echo = echo
        self.size = path.stat().st_size

    def logged(self, joints: Sequence[str]) -> list[str]:
        with open_text(self._path) as stream:
            first = itertools.islice(self._echo.messages(lines_of(stream)), STRETCH)
            return fullest((message.names for message in first), joints)

    def stretches(
        self, joints: Mapping[str, bool], progress: Callable[[int], None]
    ) -> Iterator[tuple[Array, Array]]:
        start = None
        read = 0
        with open_text(self._path) as stream:
            messages = self._echo.messages(lines_of(stream))
            own = (message for message in messages if joints.keys() <= set(message.names))
            while batch := list(itertools.islice(own, STRETCH)):
                if not batch[-1].stamp:
                    raise InputError("its stamps are all 0; record a bag, which notes each arrival")
                start = batch[0].stamp if start is None else start
                times = [1e-9 * (message.stamp - start) for message in batch]
                rows = [m.values[:, [m.names.index(joint) for joint in joints]] for m in batch]
                progress(stream.buffer.tell() - read)
                read = stream.buffer.tell()
                yield np.array(times), np.array(rows)
        if start is None:
            raise InputError(f"no line names all of {', '.join(joints)}")


def _as_exported(headings: Sequence[str]) -> list[int]:
    """The places of ROS 1's stamp, time of arrival, frame and lists, however they were moved about."""
    places = {heading.lstrip("%"): place for place, heading in enumerate(headings)}
    stamp = places.get(_ROS1_STAMP, 0)
    lists = [
        places[heading]
        for field in ("name", *_FIELDS)
        for index in range(len(headings))
        if (heading := f"field.{field}{index}") in places
    ]
    unnamed = [place for place, heading in enumerate(headings) if not heading]  # of longer lines
    return [stamp, places.get("time", stamp), places.get(_ROS1_FRAME, stamp), *lists, *unnamed]


def _fill_ros2(values: Array, cells: list[str]) -> None:
    """An empty list leaves one empty cell."""
    start = 0
    for row, field in zip(values, _FIELDS, strict=True):
        own = cells[start : start + len(row)]
        if not own or not own[0]:
            start += 1
        elif len(own) < len(row) or not all(own):
            raise InputError(f"it has {len(row)} names but fewer {field} values")
        else:
            row[:] = [to_number(cell) for cell in own]
            start += len(row)


def _is_name(cell: str) -> bool:
    return bool(cell) and not is_number(cell)


def _nanoseconds(cell: str) -> int:
    if not cell.isdecimal():
        raise InputError(
            f"the stamp {cell!r:.40} has lost digits, as a spreadsheet rounds them; "
            "use the file as it was exported"
        )
    return int(cell)
