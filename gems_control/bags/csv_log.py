"""Reading joint states from a CSV file as spreadsheets and loggers save it, a stretch at a time."""

import codecs
import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from gems_control.bags.csv_columns import Column, find_columns, names_time
from gems_control.bags.reader import STRETCH
from gems_description.errors import InputError
from gems_description.model import Array

_DELIMITERS = (";", "\t", ",", "|", " ")
_TITLE_LINES = 100
_LONGEST_LINE = 1 << 20
_ABSENT = {"", "na", "n/a", "#n/a", "null", "none", "-"}


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip("\r\n ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _number(cell: str) -> float:
    if cell.lower() in _ABSENT:
        return math.nan
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _seconds(cell: str) -> float:
    if ":" not in cell:
        return _number(cell)
    moment = datetime.fromisoformat(cell.replace(",", ".").replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


class _Table:
    """The rows under a heading. Plain numbers go to NumPy's parser, and anything else line by line."""

    def __init__(self, headings: list[str], delimiter: str, columns: Sequence[Column]) -> None:
        self._headings, self._delimiter, self._columns = headings, delimiter, columns

    def parse(self, lines: list[str], first_number: int) -> Array:
        delimiter, text = self._delimiter, "".join(lines)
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
        cells, headings = _cells(line, self._delimiter), self._headings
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
                row.append((_number if row else _seconds)(cells[column.place]))
            except ValueError:
                raise InputError(
                    f"line {number}, column '{column.heading}': expected a number, got {cells[column.place]!r:.40}"
                ) from None
        return row


def _find_heading(lines: Iterator[str], joints: Mapping[str, bool]) -> tuple[int, list[str], str]:
    """The heading's line number, its cells, and the delimiter. A title may mention time too."""
    refusal = InputError(
        f"no heading in its first {_TITLE_LINES} lines. Expected one such as "
        "'time,JOINT.position,JOINT.velocity,JOINT.effort'"
    )
    for number, line in enumerate(itertools.islice(lines, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            if names_time(cells := _cells(line.lstrip("#%"), delimiter)):
                try:
                    find_columns(cells, (), joints)
                except InputError as error:
                    refusal = error
                    break
                return number, cells, delimiter
    raise refusal


def csv_stretches(
    path: Path, joints: Mapping[str, bool], progress: Callable[[int], None]
) -> Iterator[tuple[Array, Array]]:
    """Times [s from the first] and rows of position, velocity and effort. `progress` counts bytes."""
    with path.open("rb") as raw:
        wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        stream = io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", errors="replace")
        lines: Iterator[str] = iter(lambda: stream.readline(_LONGEST_LINE), "")
        number, headings, delimiter = _find_heading(lines, joints)
        below = next(lines, "")
        units = [] if re.search(r"\d", below) or below.startswith("#") else _cells(below, delimiter)
        lines, number = (lines, number + 1) if units else (itertools.chain([below], lines), number)
        time, columns = find_columns(headings, units, joints)
        table = _Table(headings, delimiter, [time, *columns.values()])
        fields, places = np.array(list(columns)).T
        scales, first, read = [column.scale for column in columns.values()], math.nan, 0
        while batch := list(itertools.islice(lines, STRETCH)):
            values = table.parse(batch, number + 1)
            values = values[np.isfinite(values[:, 0])]
            number += len(batch)
            progress(raw.tell() - read)
            read = raw.tell()
            if len(values):
                first = values[0, 0] if math.isnan(first) else first
                rows = np.full((len(values), 3, len(joints)), np.nan)
                rows[:, fields, places] = values[:, 1:] * scales
                yield (values[:, 0] - first) * time.scale, rows
