"""What the nodes last said of themselves. Whatever is old counts as unknown."""

import math
import time
from collections.abc import Mapping

from gems_control.nodes.watch import Report
from gems_control.vmc import Energy

DISCONNECTED = "disconnected: no word from the gate"
_SILENT = 2.0  # s without a report, after which a node counts as gone
_STALE = 1.2  # s after which a reading is no longer plotted
_CHARTS = ("margins", "energy", "latency")


class Status:
    """One thread feeds it, and any may read it."""

    def __init__(self) -> None:
        self._heard = dict.fromkeys(("vmc", "safety"), -math.inf)
        self._cycling = dict.fromkeys(self._heard, False)
        self._state = ""
        self._readings: dict[tuple[str, str], tuple[float, float]] = {}

    def hears(self, node: str) -> bool:
        return time.monotonic() - self._heard[node] < _SILENT

    @property
    def gate_state(self) -> str:
        return self._state if self._state and self.hears("safety") else DISCONNECTED

    def take_gate_state(self, state: str) -> None:
        self._state = state

    def take_report(self, report: Report) -> None:
        node = report.node
        if report.subject == "loop":
            if node == "safety" and not self.hears(node):
                self._state = ""  # It may be another gate now.
            self._heard[node] = time.monotonic()
            self._cycling[node] = report.figures["rate [Hz]"] > 0
            latencies = {
                f"{node} {k}": report.figures[f"{k} latency [ms]"] for k in ("mean", "max")
            }
            self._note(node, "latency", latencies)
        elif report.subject == "state":  # The topic is quicker, but tells only of changes.
            self._state = self._state or report.text
        elif "margin" in report.figures:
            self._note(node, "margins", {report.subject: report.figures["margin"]})

    def take_energy(self, energy: Energy) -> None:
        terms = ("stored", "dissipated", "source", "port")
        self._note("vmc", "energy", {term: getattr(energy, term) for term in terms})

    def _note(self, node: str, chart: str, values: Mapping[str, float]) -> None:
        """A node that gets no joint states goes on reporting its last figures, which mean nothing."""
        if self._cycling[node]:
            now = time.monotonic()
            self._readings = self._readings | {(chart, k): (now, v) for k, v in values.items()}

    def readings(self) -> dict[str, dict[str, float]]:
        """For each chart, the present value of each line."""
        charts: dict[str, dict[str, float]] = {chart: {} for chart in _CHARTS}
        for (chart, name), (when, value) in self._readings.items():
            if time.monotonic() - when < _STALE and math.isfinite(value):
                charts[chart][name] = value
        return charts
