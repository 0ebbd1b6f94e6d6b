"""What the nodes last said of themselves. Whatever is old counts as unknown."""

import math
import time
from collections.abc import Mapping

from gems_control.nodes.client.watch import Report
from gems_control.vmc import Energy
from gems_description.errors import InputError

DISCONNECTED = "disconnected: no word from the gate"
SILENT = 2.0
"""Seconds without a report, after which a node counts as gone."""

_STALE = 1.2  # s after which a reading is no longer plotted
_KEPT = 6  # readings of each line, so that a page that looks late misses none
_CHARTS = ("margins", "energy", "latency")
_SLOWING = ("people", "stepping")
_NAMES = {"vmc": "vmc", "safety": "the gate"}

Readings = list[tuple[float, float]]
"""Times and values, the newest last."""


class Status:
    """One thread feeds it, and any may read it. Times are of `time.monotonic`.

    Attributes:
        restarts: How often one of the nodes has been found to be another process than before.
    """

    def __init__(self) -> None:
        self.restarts = 0
        self._heard = dict.fromkeys(_NAMES, -math.inf)
        self._heard_since = dict.fromkeys(_NAMES, math.inf)
        self._started: dict[str, float | None] = {}
        self._cycling = dict.fromkeys(_NAMES, False)
        self._state = ""
        self._slowed: dict[str, str] = {}
        self._readings: dict[tuple[str, str], Readings] = {}

    def hears(self, node: str) -> bool:
        return time.monotonic() - self._heard[node] < SILENT

    def require(self, *nodes: str, since: float) -> None:
        """Raise `InputError` unless the same processes have been heard all the time `since`."""
        for node in nodes:
            if not self.hears(node) or self._heard_since[node] > since:
                raise InputError(f"{_NAMES[node]} was disconnected, so nothing was sent")

    @property
    def gate_state(self) -> str:
        return self._state if self._state and self.hears("safety") else DISCONNECTED

    @property
    def gate_runs(self) -> bool:
        return self.gate_state.startswith(("running", "limited"))

    @property
    def slowed(self) -> str:
        """Why the gate permits no full speed, or empty."""
        texts = self._slowed.values() if self.hears("safety") else ()
        return "; ".join(text for text in texts if text != "ok")

    def take_gate_state(self, state: str) -> None:
        self._state = state

    def is_restart(self, report: Report) -> bool:
        """Whether a report is the first of a node's successor."""
        started = report.figures.get("started [s]")
        return report.subject == "loop" and started != self._started.get(report.node, started)

    def take_report(self, report: Report) -> None:
        node = report.node
        if report.subject == "loop":
            restarted = self.is_restart(report)
            if restarted or not self.hears(node):
                self._heard_since[node] = time.monotonic()
                if node == "safety":
                    self._state = ""
            self.restarts += restarted
            self._started[node] = report.figures.get("started [s]")
            self._heard[node] = time.monotonic()
            self._cycling[node] = report.figures["rate [Hz]"] > 0
            latencies = {
                f"{node} {k}": report.figures[f"{k} latency [ms]"] for k in ("mean", "max")
            }
            self._note(node, "latency", latencies)
        elif report.subject == "state":  # The topic is quicker, but tells only of changes.
            self._state = self._state or report.text
        elif report.subject in _SLOWING and node == "safety":
            self._slowed = self._slowed | {report.subject: report.text}
        if "margin" in report.figures:
            # A hard blow goes many times past the limit, which would flatten the rest of the plot.
            self._note(node, "margins", {report.subject: max(report.figures["margin"], 0.0)})

    def take_energy(self, energy: Energy) -> None:
        terms = ("stored", "dissipated", "source", "port")
        self._note("vmc", "energy", {term: getattr(energy, term) for term in terms})

    def _note(self, node: str, chart: str, values: Mapping[str, float]) -> None:
        """A node that gets no joint states goes on reporting its last figures, which mean nothing."""
        if self._cycling[node]:
            now = time.monotonic()
            self._readings = self._readings | {
                (chart, name): [*self._readings.get((chart, name), ()), (now, value)][-_KEPT:]
                for name, value in values.items()
                if math.isfinite(value)
            }

    def readings(self) -> dict[str, dict[str, Readings]]:
        """For each chart, the last readings of each line that goes on."""
        charts: dict[str, dict[str, Readings]] = {chart: {} for chart in _CHARTS}
        for (chart, name), readings in self._readings.items():
            if time.monotonic() - readings[-1][0] < _STALE:
                charts[chart][name] = readings
        return charts
