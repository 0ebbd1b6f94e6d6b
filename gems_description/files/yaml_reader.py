"""Strict, bounded reading of YAML into dictionaries, lists and text.

Scalars stay text. YAML's own typing would read ``1e3`` as a word and ``010`` as eight.
"""

import itertools
import re
from pathlib import Path
from typing import Any

import yaml

from gems_description.errors import InputError
from gems_description.files.text import read_text

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 50_000


def read_yaml(path: Path) -> Any:
    """Read one YAML document, refusing duplicate keys, decimal commas and oversized input."""
    return parse_yaml(read_text(path, MAX_BYTES), str(path))


def parse_yaml(text: str, source: str) -> Any:
    """Like `read_yaml`, for a text that came from `source`."""
    text = text.replace("\u00a0", " ")
    try:
        root = yaml.compose(text, Loader=_ShallowLoader)
        return None if root is None else _convert(root, 0, itertools.count())
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        hint = "; indent with spaces, not tabs" if r"'\t'" in problem else ""
        raise InputError(f"{source}:{line} {problem}{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not a text file: {str(error).splitlines()[0]}") from None


def _refuse(place: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


class _ShallowLoader(yaml.BaseLoader):
    """Refuses deep nesting as it reads, before the recursion could overflow."""

    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self._depth >= MAX_DEPTH and self.check_event(yaml.CollectionStartEvent):
            raise _refuse(self.peek_event(), f"nested deeper than the limit of {MAX_DEPTH} levels")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _convert(node: yaml.Node, depth: int, count: "itertools.count[int]") -> Any:
    # Aliases can multiply a small file, or make it endless.
    if next(count) > MAX_VALUES or depth > MAX_DEPTH:
        raise _refuse(node, f"expands past the limit of {MAX_VALUES} values, {MAX_DEPTH} levels")
    if isinstance(node, yaml.ScalarNode):
        return None if node.style is None and node.value in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        pairs = list(itertools.pairwise(node.value))
        # [0,0,1] is three numbers; [0,35, 0,2] is two with decimal commas.
        if any(_gap(*pair) > 1 for pair in pairs):
            _check_commas(pairs)
        return [_convert(item, depth + 1, count) for item in node.value]
    _check_commas([(first[1], second[0]) for first, second in itertools.pairwise(node.value)])
    result: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _refuse(key, "a key must be a name")
        if key.value in result:
            raise _refuse(key, f"duplicate key '{key.value}'")
        converted = _convert(value, depth + 1, count)
        if key.value == "<<" and isinstance(converted, dict):
            merged |= converted
        else:
            result[key.value] = converted
    return merged | result


def _gap(left: Any, right: Any) -> int:
    return int(right.start_mark.index - left.end_mark.index)


def _check_commas(neighbours: list[tuple[yaml.Node, yaml.Node]]) -> None:
    for left, right in neighbours:
        scalars = isinstance(left, yaml.ScalarNode) and isinstance(right, yaml.ScalarNode)
        if not scalars or _gap(left, right) != 1:
            continue
        if re.fullmatch(r"[+-]?\d+", left.value) and re.fullmatch(r"\d[^.]*", right.value):
            typed = f"{left.value},{right.value}"
            raise _refuse(left, f"'{typed}' looks like a decimal comma; write a point")
