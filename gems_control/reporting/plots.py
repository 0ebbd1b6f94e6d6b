"""Plots to files, on Matplotlib, without a display."""

import io
from pathlib import Path
from typing import Any

from gems_control.reporting.outputs import write_output
from gems_description.errors import InputError, optional_module

_FORMATS = (".png", ".svg", ".pdf")


def check_destination(path: Path) -> None:
    """Raise now what saving a plot would raise after a long run."""
    optional_module("matplotlib", "a plot")
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: no such folder")


def new_figure(rows: int) -> tuple[Any, Any]:
    """A figure, and its stacked axes, which share the horizontal one."""
    figure = optional_module("matplotlib.figure", "a plot").Figure(
        figsize=(9, 0.5 + 2.2 * rows), layout="constrained"
    )
    stack = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for axes in stack:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, stack


def save(figure: Any, path: Path, command: str) -> None:
    """Write a figure as the output of `command`, in the format that the name ends in."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=110)
    write_output(path, picture.getvalue(), command)
