"""Reading joint states from a CSV file as spreadsheets and loggers save it, a stretch at a time."""

import io
import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TextIO

import numpy as np

from gems_control.bags.csv_cells import DELIMITERS, cells_of, to_number
from gems_control.bags.csv_columns import Column, find_columns, logged_joints, names_time
from gems_control.bags.reader import STRETCH
from gems_description.errors import InputError
from gems_description.files.text import open_text
from gems_description.model import Array

TITLE_LINES = 100
_LONGEST_LINE = 1 << 20


def lines_of(stream: TextIO) -> Iterator[str]:
    """A file's lines. One without any line ends does not fill the memory."""
    return iter(lambda: stream.readline(_LONGEST_LINE), "")


def _seconds(cell: str) -> float:
    if ":" not in cell:
        return to_number(cell)
    moment = datetime.fromisoformat(cell.replace(",", ".").replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


class _Table:
    """The rows under a heading. Plain numbers go to NumPy's parser, and anything else line by line."""

    def __init__(self, headings: list[str], delimiter: str, columns: Sequence[Column]) -> None:
        self._headings = headings
        self._delimiter = delimiter
        self._columns = columns

    def parse(self, lines: list[str], first_number: int) -> Array:
        delimiter = self._delimiter
        text = "".join(lines)
        # NumPy would not notice the extra cells that unquoted decimal commas make.
        if text.count(delimiter) == len(lines) * (len(self._headings) - 1) and text.endswith("\n"):
            try:
                return np.loadtxt(
                    io.StringIO(text if delimiter == "," else text.replace(",", ".")),
                    delimiter=delimiter,
                    usecols=[column.place for column in self._columns],
                    quotechar='"',
                    comments=None,
                    ndmin=2,
                )
            except ValueError:
                pass
        rows = (self._row(line, number) for number, line in enumerate(lines, first_number))
        return np.reshape([row for row in rows if row], (-1, len(self._columns)))

    def _row(self, line: str, number: int) -> list[float] | None:
        cells = cells_of(line, self._delimiter)
        headings = self._headings
        cut_off = not line.endswith("\n") and len(cells) < len(headings)
        if cut_off or not any(cells) or line.lstrip().startswith("#") or cells == headings:
            return None
        if any(cells[len(headings) :]):
            raise InputError(
                f"line {number} has {len(cells)} cells, but the heading has {len(headings)}"
                + (
                    "; with decimal commas, separate the cells by semicolons"
                    * (self._delimiter == ",")
                )
            )
        cells += [""] * (len(headings) - len(cells))
        row: list[float] = []
        for column in self._columns:
            try:
                row.append((to_number if row else _seconds)(cells[column.place]))
            except ValueError:
                raise InputError(
                    f"line {number}, column '{column.heading}': expected a number, got {cells[column.place]!r:.40}"
                ) from None
        return row


def _find_heading(lines: Iterator[str], joints: Sequence[str]) -> tuple[int, list[str], str]:
    """The heading's line number, its cells, and the delimiter. A title may mention time too."""
    refusal = InputError(
        f"no heading in its first {TITLE_LINES} lines. Expected one such as "
        "'time,JOINT.position,JOINT.velocity,JOINT.effort'"
    )
    for number, line in enumerate(itertools.islice(lines, TITLE_LINES), 1):
        for delimiter in DELIMITERS:
            if names_time(cells := cells_of(line.lstrip("\ufeff#%"), delimiter)):
                try:
                    logged_joints(cells, joints)
                except InputError as error:
                    refusal = error
                    break
                return number, cells, delimiter
    raise refusal


class TableLog:
    """A table with a column per joint and field, as a `Log`. `currents` says that efforts are in A."""

    def __init__(self, path: Path, *, currents: bool = False) -> None:
        self._path = path
        self._currents = currents
        self.size = path.stat().st_size

    def logged(self, joints: Sequence[str]) -> list[str]:
        with open_text(self._path) as stream:
            _, headings, _ = _find_heading(lines_of(stream), joints)
        return logged_joints(headings, joints)

    def stretches(
        self, joints: Mapping[str, bool], progress: Callable[[int], None]
    ) -> Iterator[tuple[Array, Array]]:
        with open_text(self._path) as stream:
            lines = lines_of(stream)
            number, headings, delimiter = _find_heading(lines, list(joints))
            below = next(lines, "")
            units = [] if re.search(r"\d|^#", below) else cells_of(below, delimiter)
            if units:
                number += 1
            else:
                lines = itertools.chain([below], lines)
            time, columns = find_columns(headings, units, joints, currents=self._currents)
            table = _Table(headings, delimiter, [time, *columns.values()])
            fields, places = np.array(list(columns)).T
            scales = [column.scale for column in columns.values()]
            first = math.nan
            read = 0
            while batch := list(itertools.islice(lines, STRETCH)):
                values = table.parse(batch, number + 1)
                values = values[np.isfinite(values[:, 0])]
                number += len(batch)
                progress(stream.buffer.tell() - read)
                read = stream.buffer.tell()
                if len(values):
                    first = values[0, 0] if math.isnan(first) else first
                    rows = np.full((len(values), 3, len(joints)), np.nan)
                    rows[:, fields, places] = values[:, 1:] * scales
                    yield (values[:, 0] - first) * time.scale, rows
