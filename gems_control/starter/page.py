"""Writing a YAML file that is meant to be read and edited: commented, one entry to a line."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

from gems_description.files.document import FORMAT_VERSION, Section
from gems_description.files.yaml_reader import parse_yaml
from gems_description.model import Joint

GUESS = "GUESS"
_WIDTH = 100


def rounded(value: float, digits: int = 2) -> float:
    """`value` to some significant digits, as an int if it is whole."""
    number = float(f"{value:.{digits}g}")
    return int(number) if number.is_integer() else number


def quantity(value: float, unit: str, digits: int = 2) -> str:
    """A rounded number with its unit, such as ``1500 N/m``."""
    return f"{rounded(value, digits)} {unit}"


def metres(*values: float) -> list[float]:
    """Lengths to a tenth of a millimetre."""
    return [rounded(round(float(value), 4), 6) for value in values]


def position(joint: Joint, value: float) -> str:
    """A joint's position, in degrees or metres."""
    if joint.kind == "prismatic":
        return quantity(value, "m", 4)
    return quantity(round(math.degrees(value), 2), "deg", 6)


class Page:
    """A file in the making. `heading` is its opening comment."""

    def __init__(self, heading: str) -> None:
        self._lines: list[str] = []
        self.comment(heading)
        self.entry("version", FORMAT_VERSION)

    @property
    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def document(self, source: str) -> Section:
        """The file as a reader will see it."""
        data = parse_yaml(self.text, source)
        del data["version"]
        return Section(data, source)

    def comment(self, text: str, depth: int = 0) -> None:
        """Add a comment, wrapped to the page's width."""
        margin = "  " * depth + "# "
        self._lines += textwrap.wrap(
            text,
            _WIDTH,
            initial_indent=margin,
            subsequent_indent=margin,
            break_long_words=False,
            break_on_hyphens=False,
        )

    def section(self, key: str, value: Any, comment: str = "") -> None:
        """Add a paragraph with a top-level key. Each entry of a mapping gets its own line."""
        self._lines.append("")
        self.comment(comment)
        if isinstance(value, Mapping):
            self._block(key, value, 0)
        else:
            self.entry(key, value)

    def entry(self, key: str, value: Any, depth: int = 0, note: str = "") -> None:
        """Add ``key: value``, on several lines if it is too long for one."""
        line = f"{'  ' * depth}{_flow(key)}: {_flow(value)}"
        if len(line) > _WIDTH and isinstance(value, Mapping | list):
            self._block(key, value, depth)
        else:
            self._lines.append(f"{line}  # {note}" if note else line)

    def _block(self, key: str, value: Mapping[str, Any] | list[Any], depth: int) -> None:
        self._lines.append(f"{'  ' * depth}{_flow(key)}:")
        if isinstance(value, list):
            self._lines += [f"{'  ' * (depth + 1)}- {_flow(item)}" for item in value]
            return
        for name, item in value.items():
            self.entry(name, item, depth + 1)


def _flow(value: Any) -> str:
    """`value` on one line, quoted where YAML needs it."""
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return text.strip()[1:-1]
