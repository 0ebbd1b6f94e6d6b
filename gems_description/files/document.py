"""Typed access to the sections of a body, mechanism or safety file.

Every error names the file and the key.
"""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from gems_description.errors import InputError, unknown
from gems_description.files.quantities import in_unit, to_si
from gems_description.files.yaml_reader import MAX_DEPTH, read_yaml

FORMAT_VERSION = 1
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")


def to_flag(value: object) -> bool:
    """Read a boolean, or any of YAML's words for one."""
    flag = _FLAGS.get(str(value).lower())
    if flag is None:
        raise InputError(f"expected true or false, got {value!r:.60}")
    return flag


def to_choice(value: object, what: str, choices: Collection[str]) -> str:
    """Pick from `choices`, whatever the case and word separators: ``tanh_spring`` will do."""
    if isinstance(value, str) and value in choices:
        return value
    for choice in choices:
        if _folded(choice) == _folded(str(value)):
            return choice
    if value is None:
        raise InputError(f"is empty; give a {what}: {', '.join(choices)}")
    raise InputError(unknown(what, value, choices))


def _folded(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


class Section:
    """A mapping from a file, which knows where in that file it stands."""

    def __init__(self, data: object, source: str = "", path: str = "") -> None:
        self.source = source
        self.path = path
        self._layers: tuple[Section, Section] | None = None  # The top one, and the one below.
        self._levels = 0
        if data is not None and not isinstance(data, Mapping):
            raise self.error("", f"expected 'key: value' lines, got {data!r:.60}")
        self.data: dict[str, Any] = dict(data or {})

    def __contains__(self, key: str) -> bool:
        return key in self.data

    def laid_over(self, base: "Section", levels: int = MAX_DEPTH) -> "Section":
        """This document on top of `base`. An error about a key names the source that holds it.

        Args:
            base: Gives whatever this one leaves out.
            levels: How deep mappings are merged. Below that, an entry replaces the base's whole.

        Returns:
            A new section, whose own `source` is this one's.
        """
        merged = Section(base.data | self.data, self.source, self.path)
        merged._layers = (self, base)
        merged._levels = levels
        for key in self.data:
            if merged._merges(key):
                merged.data[key] = merged.section(key).data
        return merged

    def source_of(self, path: str) -> str:
        """The source that holds a key, or a dotted path of keys, of this section."""
        if self._layers is None:
            return self.source
        key, _, rest = (path, "", "") if path in self.data else path.partition(".")
        if key not in self.data:
            return self.source
        if self._merges(key):
            return self.section(key).source_of(rest)
        return self._holder(key).source_of(path)

    def error(self, key: str, cause: str) -> InputError:
        """An error about `key`, or about the section itself when `key` is empty."""
        return InputError(": ".join(filter(None, (self.source_of(key), self._path(key), cause))))

    @contextlib.contextmanager
    def at(self, key: str) -> Iterator[Any]:
        """Give the value of a required key, and put its place on any error in reading it."""
        if key not in self.data:
            raise self.error("", f"'{key}' is missing")
        try:
            yield self.data[key]
        except InputError as error:
            raise self.error(key, str(error)) from None

    def allow(self, *keys: str) -> "Section":
        """Refuse any key but these."""
        for key in self.data:
            if key not in keys:
                holder = Section({}, self.source_of(str(key)), self.path)
                raise holder.error("", unknown("key", key, keys))
        return self

    def section(self, key: str) -> "Section":
        """The section under `key`; empty if there is none."""
        if self._layers is None or key not in self.data:
            return Section(self.data.get(key), self.source, self._path(key))
        if self._merges(key):
            top, base = self._layers
            return top.section(key).laid_over(base.section(key), self._levels - 1)
        return self._holder(key).section(key)

    def named(self, key: str) -> dict[str, "Section"]:
        """The sections under `key`, whose names the user chose."""
        parent = self.section(key)
        for name in parent.data:
            # Such names become parts of topics and parameters.
            if not _NAME.fullmatch(str(name)):
                raise parent.error(
                    str(name), "a name is a letter, then letters, digits and single underscores"
                )
        return {name: parent.section(name) for name in parent.data}

    def text(self, key: str) -> str:
        with self.at(key) as value:
            if not isinstance(value, str):
                raise InputError(f"expected a name, got {value!r:.60}")
            return value

    def names(self, key: str) -> list[str]:
        """A list of texts; a single one needs no brackets."""
        with self.at(key) as value:
            values = list(value) if isinstance(value, list | tuple) else [value]
            if not values or not all(isinstance(item, str) for item in values):
                raise InputError(f"expected a list of names, got {value!r:.60}")
            return values

    def choice(self, key: str, what: str, choices: Collection[str]) -> str:
        with self.at(key) as value:
            return to_choice(value, what, choices)

    def flag(self, key: str, default: bool) -> bool:
        if key not in self.data:
            return default
        with self.at(key) as value:
            return to_flag(value)

    def number(self, key: str, unit: str) -> float:
        with self.at(key) as value:
            return to_si(value, unit)

    def positive(self, key: str, unit: str, *, or_zero: bool = False) -> float:
        number = self.number(key, unit)
        if number < 0 or (number == 0 and not or_zero):
            bound = "at least" if or_zero else "above"
            raise self.error(key, f"must be {bound} 0, got {number:g}{in_unit(unit)}")
        return number

    def vector(self, key: str, unit: str, length: int) -> tuple[float, ...]:
        with self.at(key) as value:
            if not isinstance(value, list | tuple) or len(value) != length:
                raise InputError(f"expected a list of {length} numbers, got {value!r:.60}")
            return tuple(to_si(item, unit) for item in value)

    def _holder(self, key: str) -> "Section":
        assert self._layers
        top, base = self._layers
        return top if key in top else base

    def _merges(self, key: str) -> bool:
        """Whether `key` has a mapping from each layer. An empty ``key:`` on top adds nothing."""
        assert self._layers
        top, base = self._layers
        return (
            self._levels > 1
            and key in top
            and isinstance(top.data[key], Mapping | None)
            and isinstance(base.data.get(key), Mapping)
        )

    def _path(self, key: str) -> str:
        return ".".join(filter(None, (self.path, key)))


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turn parameter names such as ``components.pull.stiffness`` into nested dictionaries."""
    tree: dict[str, Any] = {}
    for path, value in flatten(flat).items():
        *parents, leaf = path.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
            if not isinstance(branch, dict):
                raise InputError(f"'{path}' is given twice")
        if leaf in branch:
            raise InputError(f"'{path}' is given twice")
        branch[leaf] = value
    return tree


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The inverse of `nest`."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        branch = isinstance(value, Mapping) and value
        leaves = flatten(value, f"{prefix}{key}.") if branch else {f"{prefix}{key}": value}
        if twice := leaves.keys() & flat.keys():
            raise InputError(f"'{min(twice)}' is given twice")
        flat |= leaves
    return flat


# What a node declares beside the contents of its file, and so what a parameter dump adds.
NODE_PARAMETERS = (
    "use_sim_time",
    "start_type_description_service",
    "qos_overrides",
    "mechanism",
    "safety",
    "node",
)


def read_document(path: str | Path) -> Section:
    """Open a file, plain or wrapped as a ROS parameter file, and check its format version."""
    source = str(path)
    data = read_yaml(Path(path).expanduser())
    if data is None:
        raise InputError(f"{source}: the file is empty")
    inner = data
    while isinstance(inner, dict) and len(inner) == 1 and "ros__parameters" not in inner:
        (inner,) = inner.values()
    if isinstance(inner, dict) and "ros__parameters" in inner:
        wrapper = Section(inner, source).allow("ros__parameters")
        parameters = wrapper.section("ros__parameters").data
        with wrapper.at("ros__parameters"):
            data = {k: v for k, v in nest(parameters).items() if k not in NODE_PARAMETERS}
    document = Section(data, source)
    if "version" in document and document.number("version", "") != FORMAT_VERSION:
        raise document.error("version", f"this release reads format version {FORMAT_VERSION}")
    document.data.pop("version", None)
    return document
