"""Naming what is wrong with an installation, in one line that says what to do."""

import importlib
import importlib.metadata
import importlib.util
import os
import re
import sys
import traceback

from gems_description.errors import GemsError

REQUIRED = {
    # Module, and its oldest version that works. Each comes after those that it imports.
    "numpy": "1.26",
    "scipy": "1.11",
    "yaml": "6",
    "bs4": "4.10",
    "daqp": "0.7",
    "pint": "0.23",
    "tqdm": "4.66",
    "numba": "0.58",
    "pinocchio": "4.1",
}
_DISTRIBUTIONS = {"bs4": "beautifulsoup4", "pinocchio": "pin", "yaml": "pyyaml"}
_OLDEST_ROS = "jazzy"  # Releases are named in alphabetical order.
_ROS_MODULE = re.compile(r"rclpy|\w+_(msgs|srvs|interfaces)")
_RECIPE = (
    "in the workspace, run .venv/bin/pip install -r src/gems_control/requirements/ros.txt "
    "and .venv/bin/python -m colcon build, as the README says"
)


def check_ros_release() -> None:
    """Raise `GemsError` if the sourced ROS 2 lacks the parameter callbacks that the nodes need."""
    release = os.environ.get("ROS_DISTRO") or _OLDEST_ROS
    if release < _OLDEST_ROS:
        raise GemsError(
            f"ROS 2 {release.title()} is not supported: use Jazzy or newer, "
            "or run `make demo` in a terminal where ROS is not sourced"
        )


def check_numpy_fits_ros() -> None:
    """Raise `GemsError` if apt's Pinocchio would meet NumPy 2, which can crash it without a word."""
    pinocchio = importlib.util.find_spec("pinocchio")
    from_apt = pinocchio and re.search(r"/opt/ros/(jazzy|kilted)/", pinocchio.origin or "")
    if from_apt and importlib.util.find_spec("numpy"):
        version = importlib.metadata.version("numpy")
        if _numbers(version) >= (2,):
            raise GemsError(
                f"NumPy {version} hides the system's, for which ROS's Pinocchio is built: "
                f"run {sys.executable} -m pip uninstall numpy"
            )


def check_installation() -> None:
    """Import all that the nodes need, and raise `GemsError` for the first thing that is amiss."""
    check_ros_release()
    check_numpy_fits_ros()
    for name, oldest in REQUIRED.items():
        try:
            module = importlib.import_module(name)
        except Exception as error:  # A clash fails in whatever way the package happens to.
            raise GemsError(_cannot_import(name, error)) from None
        version = getattr(module, "__version__", None) or importlib.metadata.version(name)
        if _numbers(version) < _numbers(oldest):
            raise GemsError(f"{name} {version} is older than {oldest}: {_remedy(name)}")


def explain(error: Exception) -> str | None:
    """One line if `error` comes from importing a missing or clashing dependency, else None."""
    importing = [
        frame.f_globals["__name__"]
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>"
    ]
    if isinstance(error, ImportError) and error.name:
        importing.append(error.name)
    for module in importing:
        package = module.partition(".")[0]
        if package in REQUIRED or _ROS_MODULE.fullmatch(package):
            return _cannot_import(package, error)
    return None


def _cannot_import(name: str, error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == name:
        return f"{name} is not installed for {sys.executable}: {_remedy(name)}"
    cause = " ".join(str(error).split())[:160]
    if name == "numba" and "coverage" in cause:
        return f"Numba cannot be imported beside this version of coverage ({cause}): " + _remedy(
            "'coverage>=7.6.1'"
        )
    return f"{name} cannot be imported ({cause}): {_remedy(name)}"


def _remedy(name: str) -> str:
    is_ros = _ROS_MODULE.fullmatch(name)
    if not os.environ.get("ROS_DISTRO"):
        if is_ros:
            return 'source ROS 2, or where there is none, pip install ".[standalone]"'
        distribution = _DISTRIBUTIONS.get(name, name)
        return f"run {sys.executable} -m pip install --upgrade {distribution}"
    if is_ros or name in ("bs4", "pinocchio", "scipy", "tqdm", "yaml"):
        return "update ROS with apt, and run rosdep install --from-paths src --ignore-src"
    return _RECIPE


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
