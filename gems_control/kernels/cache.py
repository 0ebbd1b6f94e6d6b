"""Where compiled kernels are kept. Without a place for them they still run, and compile each time."""

import functools
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache

# Numba refreshes a cached function only when its own file changes. These files hold what kernels
# in other files call or read, so their contents name the cache folder.
_PACKAGE = Path(__file__).parents[1]
_SHARED_BY_KERNELS = (
    "actuation/formulas.py",
    "dynamics/bodies.py",
    "dynamics/coupling.py",
    "dynamics/kinematics.py",
    "dynamics/snapshot.py",
    "estimation/floor.py",
    "estimation/foot_contacts.py",
    "estimation/observer.py",
    "estimation/residual_changes.py",
    "geometry/distances.py",
    "geometry/manifold.py",
    "kernels/compiled.py",
    "kernels/record_arguments.py",
    "kernels/small_matrices.py",
    "legs/footholds.py",
    "legs/gait.py",
    "legs/soles.py",
    "safety/command.py",
    "safety/core/exit.py",
    "safety/hazards/barriers.py",
    "safety/hazards/impacts.py",
    "safety/limiters/joint_limits.py",
    "sensing/channels.py",
    "sensing/smoothing.py",
    "vmc/robot_rows.py",
)


class _TolerantCache(FunctionCache):
    """A full disk, or a file that one has cut short, only costs the time to compile."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            # Numba's own method first loads its whole compiler, which cached kernels do not need.
            return self._load_overload(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            _say_uncached(error)


_said: list[Exception] = []


def _say_uncached(error: Exception) -> None:
    if not _said:
        _said.append(error)
        print(
            f"compiled kernels cannot be kept ({error}), so each start compiles them; "
            "set NUMBA_CACHE_DIR to a folder with room",
            file=sys.stderr,
        )


@functools.cache
def _folder() -> Path | None:
    """The first writable one of: NUMBA_CACHE_DIR if set, else the package, then the user's cache."""
    contents = b"".join((_PACKAGE / name).read_bytes() for name in _SHARED_BY_KERNELS)
    name = f"numba-{hashlib.sha256(contents).hexdigest()[:12]}"
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = [_PACKAGE / "__pycache__", Path(users_cache) / "gems_control"]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        roots = [Path(chosen)]
    for root in roots:
        try:
            (root / name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root / name).close()
        except OSError as error:
            if root == roots[-1]:
                _say_uncached(error)
        else:
            return root / name
    return None


def marker(name: str) -> Path | None:
    """A file's path in the cache that changes with the sources, Python and Numba. None without a cache."""
    if (folder := _folder()) is None:
        return None
    stamps = sorted((str(path), path.stat().st_mtime) for path in _PACKAGE.rglob("*.py"))
    state = repr((stamps, sys.version_info[:2], numba.__version__))
    return folder / f"{name}-{hashlib.sha256(state.encode()).hexdigest()[:12]}"


def cache_for(function: Callable[..., Any]) -> Any:
    """Numba's cache object for one function."""
    if (folder := _folder()) is None:
        return NullCache()
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return _TolerantCache(function)
    except RuntimeError as error:  # Numba could not make its own folder within ours.
        _say_uncached(error)
        return NullCache()
    finally:
        numba.config.CACHE_DIR = previous
