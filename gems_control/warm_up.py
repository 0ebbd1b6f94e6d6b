"""Compiles the kernels into the cache, so that no node has to at its first start."""

import argparse
import contextlib
import threading
from collections.abc import Iterator, Sequence

from gems_control.bringup import MOUNTS
from gems_control.dynamics import Robot
from gems_control.kernels.cache import marker
from gems_control.kernels.compiled import KERNELS, piece
from gems_control.reporting.progress import Progress
from gems_control.runtime.tuning import Tuning
from gems_control.safety import Gate, Limits
from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.coordinates.base import COORDINATE_TYPES
from gems_control.vmc.coordinates.frames import RelativePose
from gems_description.generate import generate_urdf
from gems_description.paths import shipped

_MECHANISMS = {"gantry": ("reach", "track"), "floor": ("stand", "walk")}


def _compile(mount: str) -> None:
    for component in COMPONENT_TYPES.values():
        component.compiled()
    for coordinate in COORDINATE_TYPES.values():
        coordinate.compiled()
    RelativePose.compiled()
    standing = mount == "floor"
    robot = Robot.from_urdf_text(generate_urdf())
    for name in _MECHANISMS[mount]:
        Tuning.from_file(Robot(robot.model, standing), shipped(f"config/mechanisms/{name}.yaml"))
    Gate(Limits.from_file(robot, shipped("config/safety.yaml")), standing=standing)


@contextlib.contextmanager
def _showing_progress(with_legs: bool) -> Iterator[None]:
    kernels = [k for k in KERNELS if with_legs or ".legs." not in k.py_func.__module__]
    total = len(kernels) + len(COMPONENT_TYPES) + len(COORDINATE_TYPES)
    finished = threading.Event()

    def follow() -> None:
        with Progress("compiling the control kernels, once", total) as progress:
            shown = 0
            while not finished.wait(0.5):
                count = piece.cache_info().currsize + sum(bool(k.signatures) for k in kernels)
                progress.advance(count - shown)
                shown = count
            progress.advance(total)

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()


def main(mounts: Sequence[str] = MOUNTS) -> None:
    """Compile what the nodes need on these mounts."""
    with _showing_progress(with_legs="floor" in mounts):
        for mount in mounts:
            _compile(mount)
            if done := marker(mount):
                with contextlib.suppress(OSError):  # The cache has said so already.
                    done.touch()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mount", choices=MOUNTS, help="only what this mount needs")
    chosen = parser.parse_args().mount
    main([chosen] if chosen else MOUNTS)
