"""What the headings of a CSV log mean: which joint, which field, and in which unit."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gems_description.errors import InputError
from gems_description.files.quantities import to_si

FIELDS = (
    ("position", "positions", "pos", "q", "angle"),
    ("velocity", "velocities", "vel", "v", "dq", "qd", "speed"),
    ("effort", "efforts", "eff", "tau", "torque", "force"),
)
_TIME = ("time", "t", "timestamp", "time_stamp", "stamp", "seconds", "secs", "sec")
_TIME_UNITS = ("s", "ms", "us", "ns")
_UNIT = re.compile(r"\s*[\[(]([^\])]*)[\])]\s*$")
_WRAPPER = re.compile(r"^.*joint_states_")


class Column(NamedTuple):
    place: int
    heading: str
    scale: float  # to SI


def _folded(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _split(heading: str) -> tuple[str, str]:
    """A heading's folded name, and its unit."""
    found = _UNIT.search(heading)
    name, unit = (heading[: found.start()], found[1]) if found else (heading, "")
    name = _WRAPPER.sub("", _folded(name))
    stem, _, last = name.rpartition("_")
    return (stem, last) if stem in _TIME and last in _TIME_UNITS else (name, unit.strip())


def names_time(headings: Sequence[str]) -> bool:
    return len(headings) > 2 and any(_split(heading)[0] in _TIME for heading in headings)


def find_columns(
    headings: Sequence[str], units: Sequence[str], joints: Mapping[str, bool]
) -> tuple[Column, dict[tuple[int, int], Column]]:
    """The time's column, and the others by field and joint. `joints` says which ones slide."""
    meanings: dict[str, tuple[tuple[int, int], str]] = dict.fromkeys(_TIME, ((-1, 0), "s"))
    for index, (joint, sliding) in enumerate(joints.items()):
        wanted = ("m", "m/s", "N") if sliding else ("rad", "rad/s", "N*m")
        for field, words in enumerate(FIELDS):
            for word in words:
                for name in (f"{joint}_{word}", f"{word}_{joint}"):
                    meanings[_folded(name)] = (field, index), wanted[field]
    columns: dict[tuple[int, int], Column] = {}
    for place, heading in enumerate(headings):
        name, unit = _split(heading)
        if name not in meanings:
            continue
        (key, si), unit = meanings[name], unit or "".join(units[place : place + 1]).strip("[]() -")
        if key in columns:
            raise InputError(f"the columns '{columns[key].heading}' and '{heading}' mean the same")
        try:
            columns[key] = Column(place, heading, to_si(f"1 {unit}", si))
        except InputError as error:
            raise InputError(f"column '{heading}': {error}") from None
    missing = [joint for index, joint in enumerate(joints) if (0, index) not in columns]
    if missing:
        raise InputError(
            f"no position column for {', '.join(missing[:8])}{', ...' * (len(missing) > 8)}. "
            f"Expected headings such as '{missing[0]}.position'; found {', '.join(headings[:6])}"
        )
    return columns.pop((-1, 0)), columns
