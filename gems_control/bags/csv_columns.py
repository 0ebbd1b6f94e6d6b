"""What the headings of a CSV log mean: which joint, which field, and in which unit."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gems_control.bags.reader import listed
from gems_description.errors import InputError
from gems_description.files.quantities import to_si

FIELDS = (
    ("position", "positions", "pos", "q", "angle"),
    ("velocity", "velocities", "vel", "v", "dq", "qd", "speed"),
    ("effort", "efforts", "eff", "tau", "torque", "force"),
)
_TIME_KEY = (-1, 0)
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


def _places(headings: Sequence[str], joints: Sequence[str]) -> dict[tuple[int, int], int]:
    """The place of each heading that means something, by its field and joint."""
    meanings = dict.fromkeys(_TIME, _TIME_KEY)
    for index, joint in enumerate(joints):
        for field, words in enumerate(FIELDS):
            for word in words:
                meanings[_folded(f"{joint}_{word}")] = field, index
                meanings[_folded(f"{word}_{joint}")] = field, index
    places: dict[tuple[int, int], int] = {}
    for place, heading in enumerate(headings):
        key = meanings.get(_split(heading)[0])
        if key in places:
            raise InputError(f"the columns '{headings[places[key]]}' and '{heading}' mean the same")
        if key:
            places[key] = place
    return places


def _no_positions(missing: Sequence[str], headings: Sequence[str]) -> InputError:
    return InputError(
        f"no position column for {listed(missing)}. "
        f"Expected headings such as '{missing[0]}.position'; found {listed(headings, 6)}"
    )


def logged_joints(headings: Sequence[str], joints: Sequence[str]) -> list[str]:
    """Those of `joints` that have any column. Raises `InputError` if none has."""
    indices = {index for field, index in _places(headings, joints) if field >= 0}
    if not indices:
        raise _no_positions(joints, headings)
    return [joints[index] for index in sorted(indices)]


def find_columns(
    headings: Sequence[str], units: Sequence[str], joints: Mapping[str, bool], *, currents: bool
) -> tuple[Column, dict[tuple[int, int], Column]]:
    """The time's column, and the others by field and joint.

    Args:
        headings: The cells of the heading.
        units: The cells of a row of units below it, if there is one.
        joints: Each joint, and whether it slides. Each needs a position.
        currents: Whether efforts are in amperes.
    """
    places = _places(headings, list(joints))
    if missing := [joint for index, joint in enumerate(joints) if (0, index) not in places]:
        raise _no_positions(missing, headings)
    wanted = {_TIME_KEY: "s"}
    for index, sliding in enumerate(joints.values()):
        position, rate, effort = ("m", "m/s", "N") if sliding else ("rad", "rad/s", "N*m")
        wanted |= {(0, index): position, (1, index): rate, (2, index): "A" if currents else effort}
    columns = {}
    for key, place in places.items():
        heading = headings[place]
        unit = _split(heading)[1] or "".join(units[place : place + 1]).strip("[]() -")
        try:
            columns[key] = Column(place, heading, to_si(f"1 {unit}", wanted[key]))
        except InputError as error:
            hint = "; a robot file's plant.effort says if these are currents" * (key[0] == 2)
            raise InputError(f"column '{heading}': {error}{hint}") from None
    return columns.pop(_TIME_KEY), columns
