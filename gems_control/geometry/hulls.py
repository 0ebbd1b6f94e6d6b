"""The convex hull of a mesh file, thinned out, and kept on disk since large meshes are slow to read."""

import contextlib
import functools
import hashlib
import os
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np

from gems_description.meshes import MeshReader
from gems_description.model import Array, MeshShape

TOLERANCE = 0.001
"""How far [m] a mesh's vertex may lie outside a face of its thinned hull."""

_THINNEST = 1e-4  # m; a flat mesh is made this thick, so that it has a hull


def thinned_hull(points: Array) -> Array:
    """Few of `points`, whose convex hull holds all of them within `TOLERANCE`."""
    from scipy.spatial import ConvexHull  # Large, and not needed once the hulls are on disk.

    if np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[2:].sum() < _THINNEST:
        points = np.vstack([points, *(points + step for step in _THINNEST * np.eye(3))])
    outer = points[ConvexHull(points, qhull_options="QJ").vertices]
    axes = np.linalg.svd(outer - outer.mean(axis=0), full_matrices=False)[2]
    directions = np.vstack([axes, np.random.default_rng(0).normal(size=(12, 3))])
    heights = outer @ directions.T
    kept = {*heights.argmax(axis=0), *heights.argmin(axis=0)}
    while len(kept) >= 4:
        faces = ConvexHull(outer[sorted(kept)], qhull_options="QJ").equations
        beyond = outer @ faces[:, :3].T + faces[:, 3]
        missed = set(beyond.argmax(axis=0)[beyond.max(axis=0) > TOLERANCE]) - kept
        if not missed:
            return np.array(outer[sorted(kept)])
        kept |= missed
    return np.array(outer)


def hull_of(mesh: MeshShape, reader: MeshReader) -> Array:
    """The vertices [m] of a mesh's hull, scaled, in the frame of its element.

    Raises:
        InputError: If the file cannot be found or read, or is too large.
    """
    path, _ = reader.locate(_element(mesh.address, mesh.scale))
    status = path.stat()
    return _cached_hull(str(path), mesh.scale, status.st_size, status.st_mtime_ns)


def _element(address: str, scale: str) -> ET.Element:
    return ET.Element("mesh", filename=address, scale=scale)


@functools.lru_cache(maxsize=1024)
def _cached_hull(path: str, scale: str, size: int, modified: int) -> Array:
    key = hashlib.sha256(repr((path, scale, size, modified, TOLERANCE)).encode()).hexdigest()
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    file = Path(users_cache, "gems_control", "hulls", f"{key[:24]}.npy")
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(file), dtype=float).reshape(-1, 3)
    hull = thinned_hull(MeshReader().read(_element(path, scale)).vertices)
    with contextlib.suppress(OSError):  # Then the next start reads the mesh again.
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}.npy")
        np.save(draft, hull)
        draft.replace(file)
    return hull
