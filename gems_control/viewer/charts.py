"""Plots of the last minute: safety margins, energy and the loop's latency."""

import math
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

_COLOURS = ("#1c7ed6", "#f08c00", "#2f9e44", "#c92a2a", "#7048e8", "#495057")
_SECONDS, _POINTS = 60.0, 120
_STALE = 2.0  # s


class Chart:
    """Its lines are the names that `note` has been given lately."""

    def __init__(
        self, gui: Any, tab: Any, title: str, span: tuple[float, float] | None = None
    ) -> None:
        self._gui = gui
        self._scales = {
            "x": {"time": False, "range": (-_SECONDS, 0.0)},
            "y": {"range": span} if span else {},
        }
        with tab:
            self._folder = gui.add_folder(title)
        self._plot: Any = None
        self._names: list[str] = []
        self._latest: dict[str, tuple[float, float]] = {}
        self._rows: deque[tuple[float, dict[str, float]]] = deque(maxlen=_POINTS)

    def note(self, values: Mapping[str, float]) -> None:
        self._latest |= {name: (time.monotonic(), value) for name, value in values.items()}

    def redraw(self) -> None:
        now = time.monotonic()
        row = {
            n: v for n, (at, v) in self._latest.items() if now - at < _STALE and math.isfinite(v)
        }
        self._rows.append((now, row))
        # One NaN would blank the whole plot.
        names, whole = list(row), [(at, r) for at, r in self._rows if row.keys() <= r.keys()]
        data = (
            np.array([at - now for at, _ in whole]),
            *(np.array([r[name] for _, r in whole]) for name in names),
        )
        if names and names != self._names:
            self._names = names
            if self._plot:
                self._plot.remove()
            lines = [
                {"label": n, "stroke": _COLOURS[i % len(_COLOURS)], "width": 2}
                for i, n in enumerate(names)
            ]
            with self._folder:
                self._plot = self._gui.add_uplot(
                    data, ({"label": "s"}, *lines), scales=self._scales, height=130
                )
        elif names:
            self._plot.data = data
