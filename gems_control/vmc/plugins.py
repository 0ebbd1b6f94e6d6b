"""Loading the Python modules that hold a user's components."""

import functools
import importlib
import runpy
from pathlib import Path
from typing import Any

from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.coordinates.base import COORDINATE_TYPES
from gems_description.files.document import Section

_REGISTRIES: tuple[dict[str, Any], ...] = (COMPONENT_TYPES, COORDINATE_TYPES)


def load_plugins(document: Section) -> list[str]:
    """Import a mechanism file's ``plugins``, and return them with file paths made absolute."""
    loaded = []
    for name in document.names("plugins") if "plugins" in document else ():
        try:
            if name.endswith(".py"):
                path = (Path(document.source_of("plugins")).parent / name).resolve()
                name = str(path)
                defined = _types_in(path, (path.stat().st_mtime_ns, path.read_bytes()))
                for registry, types in zip(_REGISTRIES, defined, strict=True):
                    registry.update(types)
            else:
                importlib.import_module(name)
        except Exception as error:  # The user's code may raise anything.
            raise document.error("plugins", f"{name}: {type(error).__name__}: {error}") from None
        loaded.append(name)
    return loaded


@functools.cache
def _types_in(path: Path, version: object) -> list[dict[str, Any]]:
    """Run a file once per `version`, because Numba never frees what it has compiled."""
    before = [dict(registry) for registry in _REGISTRIES]
    runpy.run_path(str(path), run_name=path.stem)
    return [
        {name: kind for name, kind in registry.items() if kind is not earlier.get(name)}
        for registry, earlier in zip(_REGISTRIES, before, strict=True)
    ]
