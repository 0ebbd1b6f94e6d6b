"""The project's exceptions, and the wording they share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class GemsError(Exception):
    """Root of every error raised on purpose. Its message is one line, meant for the user."""


class InputError(GemsError, ValueError):
    """A file, argument or message holds something that cannot be used."""


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `what`, with the nearest valid name and the choices."""
    choices = list(valid)
    folded = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), folded, n=1, cutoff=0.4)
    hint = f"; did you mean '{folded[nearest[0]]}'?" if nearest else "."
    listed = ", ".join(choices[:40]) + (", ..." if len(choices) > 40 else "")
    return f"unknown {what} {str(name)[:60]!r}{hint} Valid: {listed or 'none'}"


def optional_module(name: str, purpose: str, package: str | None = None) -> ModuleType:
    """Import an optional dependency, or raise with the command that installs it."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        package = package or name.partition(".")[0]
        raise GemsError(f"{purpose} needs {package}: pip install {package} ({error})") from None
