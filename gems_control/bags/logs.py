"""A log of joint states, whether a bag or a CSV file, as samples to identify from."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from gems_control.bags import writer
from gems_control.bags.csv_log import csv_stretches
from gems_control.bags.reader import open_bag
from gems_control.identification.samples import Samples, smoothed
from gems_control.reporting.progress import Progress
from gems_description.errors import InputError
from gems_description.model import Model


def _is_bag(path: Path) -> bool:
    if not path.exists():
        raise InputError(f"{path}: no such bag or file")
    return path.is_dir() or path.suffix in (".mcap", ".db3", ".yaml")


def recorded_descriptions(path: Path, namespace: str = "") -> list[str]:
    """The URDFs in a log."""
    if not _is_bag(path):
        return []
    with open_bag(path, namespace) as bag:
        return [text for _, text in bag.texts(writer.DESCRIPTION)]


def joints_of(model: Model) -> dict[str, bool]:
    """Each actuated joint, and whether it slides."""
    return {joint.name: joint.kind == "prismatic" for joint in model.actuated}


def read_samples(path: Path, joints: Mapping[str, bool], namespace: str = "") -> Samples:
    with contextlib.ExitStack() as stack:
        if _is_bag(path):
            bag = stack.enter_context(open_bag(path, namespace))
            bag.require(writer.STATES)
            progress = stack.enter_context(Progress("reading", bag.count(writer.STATES)))
            stretches = bag.joint_stretches(writer.STATES, list(joints), progress.advance)
        else:
            progress = stack.enter_context(Progress("reading", path.stat().st_size))
            stretches = csv_stretches(path, joints, progress.advance)
        try:
            return smoothed(stretches, list(joints))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
