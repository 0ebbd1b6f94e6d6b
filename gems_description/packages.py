"""Finding the folder of a ROS package, for ``$(find)`` and ``package://``, with or without ROS."""

import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from gems_description.files.text import read_text

_SEARCH_DEPTH = 3  # Enough for workspace/src/repository/package.
_MAX_MANIFEST_BYTES = 1024 * 1024


class Packages:
    """Looks for packages in `folders`, then where ROS would, then around a description's file.

    Args:
        folders: Packages, or folders that hold packages up to three levels down.
        description: The URDF or xacro file. Its own package is found, and those beside it.
    """

    def __init__(self, folders: Sequence[Path] = (), description: Path | None = None) -> None:
        self._folders = list(folders)
        self._around = list(description.absolute().parents) if description else []
        self._found: dict[str, Path | None] = {}

    def find(self, name: str) -> Path | None:
        """The folder of the package `name`, if there is one."""
        if name not in self._found:
            self._found[name] = next(self._candidates(name), None)
        return self._found[name]

    def file_of(self, uri: str) -> Path | None:
        """The file that a mesh's ``filename`` stands for, if it is on this machine."""
        if match := re.fullmatch(r"package://([^/]+)/+(.*)", uri):
            package = self.find(match[1])
            path = package / match[2] if package else None
        else:
            path = Path(*self._around[:1], uri.removeprefix("file://"))
        if (
            path and not path.is_file()
        ):  # A proper address has %20 for a space; people's often do not.
            path = Path(unquote(str(path)))
        return path.resolve() if path and path.is_file() else None

    def _candidates(self, name: str) -> Iterator[Path]:
        yield from _search(self._folders, name)
        yield from _installed(name)
        yield from _search(_environment("ROS_PACKAGE_PATH"), name)
        for folder in self._around:
            if _is_package(folder, name):
                yield folder
            elif (folder / name / "package.xml").is_file():
                yield folder / name


def locate_meshes(robot: ET.Element, packages: Packages, *, installed_too: bool = False) -> None:
    """Give meshes ``file://`` addresses, since a description on a topic has no folder.

    A ``package://`` address that ROS itself resolves is kept, as it also works on other machines,
    unless `installed_too`. So is that of a mesh which cannot be found.
    """
    for mesh in robot.iter("mesh"):
        uri = mesh.get("filename", "")
        path = packages.file_of(uri)
        if path is None or uri.startswith("file://"):
            continue
        name = uri.removeprefix("package://").partition("/")[0]
        known_to_ros = uri.startswith("package://") and packages.find(name) in _installed(name)
        if installed_too or not known_to_ros:
            mesh.set("filename", path.as_uri())


def _environment(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _installed(name: str) -> list[Path]:
    shares = (prefix / "share" / name for prefix in _environment("AMENT_PREFIX_PATH"))
    return [share for share in shares if share.is_dir()]


def _search(folders: Sequence[Path], name: str) -> Iterator[Path]:
    for folder in folders:
        if _is_package(folder, name):
            yield folder
        if (folder / name).is_dir():
            yield folder / name
        for depth in range(1, _SEARCH_DEPTH + 1):
            for manifest in sorted(folder.glob("*/" * depth + "package.xml")):
                if _is_package(manifest.parent, name):
                    yield manifest.parent


def _is_package(folder: Path, name: str) -> bool:
    """A download is often in a folder of another name, such as ``ur_description-2.4``."""
    manifest = folder / "package.xml"
    if not manifest.is_file():
        return folder.name == name
    text = read_text(manifest, _MAX_MANIFEST_BYTES)
    return re.search(rf"<name>\s*{re.escape(name)}\s*</name>", text) is not None
