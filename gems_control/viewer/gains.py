"""The running mechanism's live parameters, with ranges from its file and the stability bound."""

import json
import math
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.common.parameters import FIXED
from gems_control.runtime.dumps import plain
from gems_control.viewer.reach import Reach
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.stability import Bound, Stability
from gems_description.errors import InputError
from gems_description.files.document import Section, nest
from gems_description.files.quantities import to_si
from gems_description.model import Model

_HEADROOM = 5.0  # A slider reaches this many times the file's value, if that is stable.
_MOST_BOUNDS = 200
_TUNED = ("components.", "gait.")


def _size(value: Any) -> Any:
    """What a control shows: a flag, a number, or the largest of a list, which is scaled as a whole."""
    return max(value, key=abs) if isinstance(value, list) else value


@dataclass
class _Gain:
    """One parameter. `shape` is its last value that was not zero."""

    description: str
    unit: str
    allowed: tuple[float, float]
    sensible: float  # the largest length or angle that makes sense on this robot
    in_file: Any
    value: Any
    shape: Any
    span: tuple[float, float] | None = None  # of its slider, once the bounds are known

    @property
    def most(self) -> float:
        return float(max(self.sensible, _HEADROOM * abs(_size(self.in_file))))

    def take(self, value: Any) -> None:
        self.value = value
        if _size(value):
            self.shape = value

    def choose_span(self, bound: Bound | None) -> None:
        low, high = self.allowed
        if bound:
            low = max(low, bound.lowest)
            high = min(high, bound.highest)
        # Of a gain that the file leaves at zero, only the bound tells the scale.
        scale = abs(_size(self.in_file)) or (high if bound and bound.highest < math.inf else 1.0)
        end = min(_HEADROOM * scale, self.most)
        self.span = max(low, -end), min(high, end)


class Gains:
    """Its methods that take a client wait for vmc, and raise `GemsError` if that refuses."""

    def __init__(self, model: Model) -> None:
        self.mechanism = ""
        self._model = model
        self._sensible = {"m": Reach(model).span, "rad": math.tau}
        self._gains: dict[str, _Gain] = {}
        self._weights: set[str] = set()

    @property
    def walks(self) -> bool:
        """Whether the mechanism has a gait."""
        return "gait.stamped" in self._gains

    @property
    def stamped(self) -> bool:
        """Whether that takes its velocities with a stamp."""
        return self.walks and bool(self._gains["gait.stamped"].value)

    def reload(self, client: Client) -> None:
        in_file = json.loads(client.trigger(topics.AS_LOADED))
        values = client.parameters("vmc")
        paths = [path for path in in_file if path.startswith(_TUNED) and path in values]
        gains = {}
        for path, descriptor in client.descriptors("vmc", paths).items():
            if descriptor.additional_constraints not in ("", FIXED):
                found = re.search(r"\[(.*)\]$", descriptor.description)
                unit = found[1] if found else ""
                ranges = [(r.from_value, r.to_value) for r in descriptor.floating_point_range]
                gains[path] = _Gain(
                    description=descriptor.description,
                    unit=unit,
                    allowed=ranges[0] if ranges else (-math.inf, math.inf),
                    sensible=self._sensible.get(unit, math.inf),
                    in_file=in_file[path],
                    value=in_file[path],
                    shape=in_file[path],
                )
                gains[path].take(plain(values[path]))
        self._weights = {
            path.split(".")[1] for path, kind in in_file.items() if kind == "GravityCompensation"
        }
        self._gains = gains
        self.mechanism = values["mechanism"]
        threading.Thread(target=self._find_spans, args=(gains, in_file), daemon=True).start()

    def _find_spans(self, gains: Mapping[str, _Gain], in_file: Mapping[str, Any]) -> None:
        """Here, since the bounds would cost vmc's process a second."""
        # A plugin is code, which a name that came over the network must not run.
        document = nest({path: value for path, value in in_file.items() if path != "plugins"})
        try:
            robot = Robot(self._model, floating="stance" in document or "gait" in document)
            bounds = Stability(Mechanism(robot, Section(document))).bounds(most=_MOST_BOUNDS)
        except InputError:
            bounds = []
        by_path = {bound.path: bound for bound in bounds}
        for path, gain in gains.items():
            gain.choose_span(by_path.get(path))

    def take(self, changes: Mapping[str, Any]) -> None:
        """Show parameters' values, whoever set them."""
        for path, value in changes.items():
            if gain := self._gains.get(path):
                gain.take(plain(value))

    def view(self) -> list[dict[str, Any]]:
        return [
            {
                "path": path,
                "unit": gain.unit,
                "description": gain.description,
                "value": _size(gain.value),
                "isList": isinstance(gain.shape, list),
                "inFile": _size(gain.in_file),
                "tuned": gain.value != gain.in_file,
                "span": gain.span,
                "folded": path.split(".")[1]
                in self._weights,  # A stray click would drop the robot.
            }
            for path, gain in self._gains.items()
        ]

    def enter(self, client: Client, path: str, typed: object) -> None:
        """Set a flag, or a number with or without a unit."""
        gain = self._gain(path)
        if isinstance(gain.in_file, bool):
            self._set(client, path, typed)
            return
        try:
            size = to_si(typed, gain.unit)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if abs(size) > gain.most:
            unit = gain.unit
            raise InputError(
                f"{path}: {size:.4g} {unit} is over the {gain.most:.3g} {unit} that make sense on "
                f"this robot; bare numbers are {'metres' if unit == 'm' else 'radians'}"
            )
        if isinstance(gain.shape, list) and (largest := _size(gain.shape)):
            self._set(client, path, [size * (entry / largest) for entry in gain.shape])
        else:
            self._set(client, path, size)

    def restore(self, client: Client, path: str) -> None:
        """Go back to the file's value."""
        self._set(client, path, self._gain(path).in_file)

    def _gain(self, path: str) -> _Gain:
        if not (gain := self._gains.get(path)):
            raise InputError(f"vmc has no parameter '{path}' now")
        return gain

    def _set(self, client: Client, path: str, value: object) -> None:
        client.set("vmc", {path: value})
        self.take({path: value})
