"""The triangles of a description's meshes, within limits on their size."""

import re
import xml.etree.ElementTree as ET
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_description.errors import InputError
from gems_description.model import Array
from gems_description.packages import Packages

MAX_MESH_BYTES = 64 * 1024**2  # of one file: 1.3 million triangles in binary STL
MAX_TOTAL_BYTES = 256 * 1024**2  # of all that are read for one description, each use counted
_HEADER_BYTES = 64 * 1024


class Mesh(NamedTuple):
    vertices: Array  # a row each [m], scaled, in the frame of the <visual> or <collision>
    triangles: NDArray[np.int64]  # rows of three indices into `vertices`


class MeshTooLargeError(InputError):
    """A mesh, or a description's meshes together, are past the limit."""


class MeshReader:
    """Reads the ``<mesh>`` elements of one description, and counts their sizes.

    Args:
        packages: Where ``package://`` and relative addresses lead. By default, where ROS would look.
    """

    def __init__(self, packages: Packages | None = None) -> None:
        self._packages = packages or Packages()
        self._total = 0

    def check_sizes(self, meshes: Iterable[ET.Element]) -> None:
        """Raise `MeshTooLargeError` now, if reading all these would."""
        trial = MeshReader(self._packages)
        trial._total = self._total
        for mesh in meshes:
            try:
                trial.locate(mesh)
            except MeshTooLargeError:
                raise
            except InputError:  # `read` will say so.
                continue

    def locate(self, mesh: ET.Element) -> tuple[Path, Array]:
        """The file of a ``<mesh>``, which then counts as read, and its scale along each axis.

        Raises:
            MeshTooLargeError: If the file is past a limit.
            InputError: If it is not on this machine, or the scale is not three numbers.
        """
        uri = mesh.get("filename", "")
        path = self._packages.file_of(uri)
        if path is None:
            raise InputError(
                f"mesh {uri}: not found; name its package's folder in a robot file, under 'packages'"
            )
        size = path.stat().st_size
        if size > MAX_MESH_BYTES:
            raise MeshTooLargeError(
                f"mesh {path}: larger than the limit of {MAX_MESH_BYTES >> 20} MiB; use a coarser one"
            )
        if self._total + size > MAX_TOTAL_BYTES:
            raise MeshTooLargeError(
                f"mesh {path}: with this one, the description's meshes are larger than the limit of "
                f"{MAX_TOTAL_BYTES >> 20} MiB; use coarser ones"
            )
        try:
            scale = np.broadcast_to(np.array(mesh.get("scale", "1").split(), dtype=float), 3)
        except ValueError:
            scale = np.full(3, np.nan)
        if not np.isfinite(scale).all():
            raise InputError(f"mesh {uri}: its scale must be three numbers")
        self._total += size
        return path, scale

    def read(self, mesh: ET.Element) -> Mesh:
        """The triangles of a ``<mesh>``: STL, COLLADA, OBJ, or whatever else Assimp reads.

        Raises:
            InputError: As `locate` does, and if the file holds no mesh.
        """
        import coal  # Slow to import, and many descriptions have no mesh.

        path, scale = self.locate(mesh)
        try:
            loaded = coal.MeshLoader(coal.NODE_TYPE.BV_AABB).load(str(path))
            vertices = loaded.vertices() * scale * _metres_per_unit(path)
        except (ValueError, RuntimeError):
            raise InputError(f"mesh {path}: not a mesh that can be read") from None
        if not np.isfinite(vertices).all():
            raise InputError(f"mesh {path}: it has a vertex that is not finite")
        corners = (
            triangle[corner]
            for triangle in map(loaded.tri_indices, range(loaded.num_tris))
            for corner in range(3)
        )
        return Mesh(vertices, np.fromiter(corners, np.int64).reshape(-1, 3))


def _metres_per_unit(path: Path) -> float:
    """A COLLADA file names its unit, which ROS's tools apply and Coal drops."""
    if path.suffix.lower() != ".dae":
        return 1.0
    with path.open("rb") as stream:
        found = re.search(rb"""<unit\s[^>]*meter=["']([^"']+)""", stream.read(_HEADER_BYTES))
    return float(found[1]) if found else 1.0
