"""Loading the Python modules that hold a user's components."""

import importlib
import runpy
from pathlib import Path

from gems_description.files.document import Section


def load_plugins(document: Section) -> list[str]:
    """Import a mechanism file's ``plugins``, and return them with file paths made absolute."""
    loaded = []
    for name in document.names("plugins") if "plugins" in document else ():
        try:
            if name.endswith(".py"):
                name = str((Path(document.source_of("plugins")).parent / name).resolve())
                runpy.run_path(name, run_name=Path(name).stem)
            else:
                importlib.import_module(name)
        except Exception as error:  # The user's code may raise anything.
            raise document.error("plugins", f"{name}: {type(error).__name__}: {error}") from None
        loaded.append(name)
    return loaded
