"""The text of a URDF file, with xacro expanded."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path

from gems_description.errors import InputError, optional_module
from gems_description.files.text import read_text
from gems_description.packages import Packages

MAX_URDF_BYTES = 16 * 1024 * 1024
_MISSPELT = 0.75  # likeness of two names, as difflib measures it


def read_urdf_text(
    path: str | Path, arguments: Mapping[str, str] | None = None, packages: Packages | None = None
) -> str:
    """The URDF in a file, expanded first if it is xacro.

    Args:
        path: The URDF or xacro file.
        arguments: Values for ``$(arg)``.
        packages: Where ``$(find)`` looks. By default, where ROS would and around the file.
    """
    path = Path(path).expanduser()
    text = read_text(path, MAX_URDF_BYTES)
    if path.suffix != ".xacro" and "<xacro:" not in re.sub(r"(?s)<!--.*?-->", "", text):
        return text
    known = _Arguments(arguments or {})
    text = _expand(path, known, packages or Packages(description=path))
    # An argument for another version of the description is harmless, but a misspelt one is not.
    left_out = known.asked_for - set(arguments or ())
    for name in sorted(known.keys() - known.asked_for):
        for meant in difflib.get_close_matches(name, left_out, n=1, cutoff=_MISSPELT):
            raise InputError(f"{path}: xacro: it has no argument '{name}'; did you mean '{meant}'?")
    return text


class _Arguments(dict[str, str]):
    """Notes which names xacro declares or reads."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked_for: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked_for.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked_for.add(name)
        return super().__getitem__(name)


def _expand(path: Path, arguments: dict[str, str], packages: Packages) -> str:
    from unittest import mock  # Slow to load, and the nodes never expand xacro.

    xacro = optional_module("xacro", f"reading {path.name}")
    substitutions = optional_module("xacro.substitution_args", f"reading {path.name}")

    def find(name: str) -> str:
        if folder := packages.find(name):
            return str(folder)
        raise InputError(
            f"the package '{name}' was not found; source its workspace, or give its folder in a "
            "robot file (--robot) as 'packages: [FOLDER]'"
        )

    try:
        # xacro has no hook for $(find), and its own lookup needs ROS.
        with (
            mock.patch.object(substitutions, "_eval_find", find),
            mock.patch.dict(substitutions._eval_dict, find=find),
        ):
            return str(xacro.process_file(str(path), mappings=arguments).toxml())
    except Exception as error:  # xacro passes on whatever a macro's expression raised.
        cause: BaseException = error
        while wrapped := getattr(cause, "exc", None):
            cause = wrapped
        if isinstance(cause, InputError):
            problem = str(cause)
        elif isinstance(cause, substitutions.ArgException):
            problem = f"the argument '{cause}' has no value; {_how_to_give(str(cause))}"
        else:
            problem = " ".join(str(error).split())
            # xacro has added the defaults to `arguments`. A missing file often comes from one.
            if isinstance(cause, FileNotFoundError) and arguments:
                used = [n for n, value in arguments.items() if value and value in cause.filename]
                empty = [name for name, value in arguments.items() if not value]
                problem = (
                    f"{cause.filename} is missing. If that comes from an argument "
                    f"({', '.join([*used, *empty][:8]) or 'see the file'}), {_how_to_give('NAME')}"
                )
        raise InputError(f"{path}: xacro: {problem}") from None


def _how_to_give(argument: str) -> str:
    return (
        f"give it in a robot file (--robot) as 'xacro: {{{argument}: VALUE}}', "
        f"or to gems init as {argument}:=VALUE"
    )
