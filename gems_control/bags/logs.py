"""A log of joint states in any form: a ROS 1 or ROS 2 bag, a table in CSV, or an echoed topic."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from gems_control.bags import writer
from gems_control.bags.csv_log import TITLE_LINES, TableLog, lines_of
from gems_control.bags.echo_log import Echo, EchoLog
from gems_control.bags.reader import Bag, open_bag
from gems_control.identification.cleaning import Stretch
from gems_control.identification.samples import Samples, smoothed
from gems_control.reporting.progress import Progress
from gems_description.errors import InputError
from gems_description.files.text import open_text
from gems_description.model import Model

_BAG_SUFFIXES = (".mcap", ".db3", ".yaml", ".bag")


class Log(Protocol):
    """What every form of log offers."""

    @property
    def size(self) -> int:
        """What the `progress` of `stretches` adds up to."""

    def logged(self, joints: Sequence[str]) -> list[str]:
        """Those of `joints` whose positions it has together. Raises `InputError` if there are none."""

    def stretches(
        self, joints: Mapping[str, bool], progress: Callable[[int], None]
    ) -> Iterator[Stretch]:
        """Its rows in SI, from time zero, a few thousand at a time. `joints` says which ones slide."""


@contextlib.contextmanager
def open_log(path: Path, namespace: str = "", *, currents: bool = False) -> Iterator[Log]:
    """Open a log. An `InputError` that arises in the block is given the log's path.

    Args:
        path: A bag's folder or file, or a text file.
        namespace: Whose topics to read, if a bag has several robots.
        currents: Whether the efforts are in amperes.
    """
    if not path.exists():
        raise InputError(f"{path}: no such bag or file")
    try:
        if is_bag(path):
            with open_bag(path, namespace) as bag:
                bag.require(writer.STATES)
                yield bag
        else:
            with open_text(path) as stream:
                echo = Echo.recognise(itertools.islice(lines_of(stream), TITLE_LINES))
            yield EchoLog(path, echo) if echo else TableLog(path, currents=currents)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _BAG_SUFFIXES


def recorded_descriptions(path: Path, namespace: str = "") -> list[str]:
    """The URDFs in a log."""
    with open_log(path, namespace) as log:
        return [text for _, text in log.texts(writer.DESCRIPTION)] if isinstance(log, Bag) else []


def joints_of(model: Model) -> dict[str, bool]:
    """Each actuated joint, and whether it slides."""
    return {joint.name: joint.kind == "prismatic" for joint in model.actuated}


def read_samples(
    path: Path, joints: Mapping[str, bool], namespace: str = "", *, currents: bool = False
) -> Samples:
    """Read and smooth `joints`, each with whether it slides. The rest is as for `open_log`."""
    with (
        open_log(path, namespace, currents=currents) as log,
        Progress("reading", log.size) as progress,
    ):
        turning = [not sliding for sliding in joints.values()]
        return smoothed(log.stretches(joints, progress.advance), list(joints), turning)
