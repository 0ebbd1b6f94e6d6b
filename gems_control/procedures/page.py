"""Commissioning's report as one HTML page, with its plots in it."""

import html
import io
import math
from typing import Any

import numpy as np

from gems_control.dynamics.robot import direction_of
from gems_control.identification.samples import PERIOD
from gems_control.procedures.findings import Findings
from gems_description.errors import GemsError, optional_module

_COLUMNS = 4
_MOST_DOTS = 400
_SHOWN = 8.0  # s of the motion


def page(findings: Findings, lines: list[str]) -> str:
    """The report's `lines`, and a plot for each stage that has one."""
    parts = [f"<pre>{html.escape(chr(10).join(lines))}</pre>"]
    try:
        for title, figure in _figures(findings):
            picture = io.StringIO()
            figure.savefig(picture, format="svg")
            parts += [f"<h2>{title}</h2>", "<svg" + picture.getvalue().partition("<svg")[2]]
    except GemsError as error:  # The words are worth keeping without Matplotlib too.
        parts.append(f"<p>{html.escape(str(error))}</p>")
    head = '<!doctype html>\n<meta charset="utf-8">\n<title>Commissioning</title>'
    return "\n".join([head, *parts, ""])


def _grid(titles: list[str], across: str, upward: str) -> tuple[Any, list[Any]]:
    columns = min(len(titles), _COLUMNS)
    rows = math.ceil(len(titles) / columns)
    width, height = 0.9 + 3.0 * columns, 0.6 + 2.2 * rows
    figure = optional_module("matplotlib.figure", "a plot").Figure(figsize=(width, height))
    figure.subplots_adjust(0.9 / width, 0.6 / height, 1 - 0.1 / width, 1 - 0.3 / height, 0.25, 0.45)
    plots = [figure.add_subplot(rows, columns, i + 1) for i in range(len(titles))]
    for axes, title in zip(plots, titles, strict=True):
        axes.set_title(title, size="medium", y=1.0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(across, size="medium")
    figure.supylabel(upward, size="medium")
    return figure, plots


def _figures(findings: Findings) -> list[tuple[str, Any]]:
    figures = []
    if echo := findings.echo:
        figure, (axes,) = _grid([""], "delay [ms]", "share explained")
        axes.plot(1e3 * echo.lags, echo.explained)
        axes.axvline(1e3 * findings.limits["timing.plant_delay"], color="grey", linestyle=":")
        figures.append(("The commands' echo, and the declared delay", figure))
    if not ((drives := findings.drives) and drives.losses and findings.robot):
        return figures

    figure, plots = _grid(list(drives.losses), "speed [rad/s]", "friction [N m]")
    for axes, (name, losses) in zip(plots, drives.losses.items(), strict=True):
        some = slice(None, None, 1 + len(losses.speeds) // _MOST_DOTS)
        axes.plot(losses.speeds[some], losses.friction[some], ".", markersize=2)
        drive = findings.robot.model.joints[name].drive
        v = np.linspace(losses.speeds.min(), losses.speeds.max(), 100)
        axes.plot(v, drive.coulomb_friction * direction_of(v) + drive.viscous_friction * v)
    figures.append(("Friction as measured, and as fitted without load", figure))

    samples = drives.samples
    rows = samples.split()[1][: round(_SHOWN / PERIOD)]
    times = PERIOD * np.arange(len(rows))
    figure, plots = _grid(list(samples.names), "time [s]", "torque error [N m]")
    for label, errors in zip(("declared", "measured"), drives.errors(rows), strict=True):
        for axes, error in zip(plots, errors.T, strict=True):
            axes.plot(times, error, linewidth=1, label=label)
    plots[0].legend(frameon=False)
    figures.append(("Each model's error in the motors' torque", figure))
    return figures
