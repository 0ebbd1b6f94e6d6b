"""Loading the Python modules that hold a user's components."""

import functools
import importlib
import runpy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.coordinates.base import COORDINATE_TYPES
from gems_description.errors import InputError
from gems_description.files.document import Section

_REGISTRIES: tuple[dict[str, Any], ...] = (COMPONENT_TYPES, COORDINATE_TYPES)


class PluginPlaces:
    """Where the plugins of a live change may come from, since a plugin is code.

    Links and ``..`` are followed first, so only the file that would really run counts.

    Args:
        document: The mechanism at start. Its own plugins count.
        path: Its file, or empty. So do the files beside that, but not those in folders below.
        more: Files, modules, and folders with all that is below them.

    Raises:
        InputError: If one of `more` is none of these.
    """

    def __init__(self, document: Section, path: str, more: Iterable[str] = ()) -> None:
        self._named = set(_plugins_of(document))
        self._beside = Path(path).expanduser().resolve().parent if path else None
        self._trees = []
        for name in more:
            place = Path(name).expanduser().resolve()
            if place.is_dir():
                self._trees.append(place)
            elif name.endswith(".py") and place.is_file():
                self._named.add(str(place))
            elif not name.endswith(".py") and all(map(str.isidentifier, name.split("."))):
                self._named.add(name)
            else:
                raise InputError(f"plugins: {name} is no folder, Python file or name of a module")

    def check(self, document: Section) -> None:
        """Raise `InputError` if a mechanism has a plugin from anywhere else. None is run."""
        for name in _plugins_of(document):
            if name not in self._named and not self._holds(name):
                raise document.error(
                    "plugins",
                    f"{name} is not in a place that was named at start; "
                    "name it there with --plugins, or plugins:= for a launch file",
                )

    def _holds(self, name: str) -> bool:
        file = Path(name)
        inside = file.parent == self._beside or any(map(file.is_relative_to, self._trees))
        return inside and name.endswith(".py")


def _plugins_of(document: Section) -> list[str]:
    """The names of modules, and the real paths of files."""
    plugins = []
    for name in document.names("plugins") if "plugins" in document else ():
        if name.endswith(".py"):
            try:
                name = str((Path(document.source_of("plugins")).parent / name).resolve())
            except (OSError, RuntimeError, ValueError) as error:  # Such as a circle of links.
                raise document.error("plugins", f"{name}: {error}") from None
            if not name.endswith(".py"):
                raise document.error("plugins", f"a link leads to {name}, which is no Python file")
        plugins.append(name)
    return plugins


def load_plugins(document: Section) -> list[str]:
    """Import a mechanism file's ``plugins``, and return them with file paths made absolute."""
    plugins = _plugins_of(document)
    for name in plugins:
        try:
            if name.endswith(".py"):
                path = Path(name)
                defined = _types_in(path, (path.stat().st_mtime_ns, path.read_bytes()))
                for registry, types in zip(_REGISTRIES, defined, strict=True):
                    registry.update(types)
            else:
                importlib.import_module(name)
        except Exception as error:  # The user's code may raise anything.
            raise document.error("plugins", f"{name}: {type(error).__name__}: {error}") from None
    return plugins


@functools.cache
def _types_in(path: Path, version: object) -> list[dict[str, Any]]:
    """Run a file once per `version`, because Numba never frees what it has compiled."""
    before = [dict(registry) for registry in _REGISTRIES]
    runpy.run_path(str(path), run_name=path.stem)
    return [
        {name: kind for name, kind in registry.items() if kind is not earlier.get(name)}
        for registry, earlier in zip(_REGISTRIES, before, strict=True)
    ]
