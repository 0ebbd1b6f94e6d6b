"""Sliders for the running mechanism, made from its parameters' descriptors."""

import functools
import math
from typing import Any

from gems_control.nodes.client import Client
from gems_control.nodes.parameters import FIXED, mechanism_text, plain
from gems_control.viewer.requests import Requests

_HEADROOM = 5.0  # A slider reaches this many times its first value.


def _size(value: Any) -> float:
    """What a slider shows: a number, or the largest of a list, which is scaled as a whole."""
    return float(max(value, key=abs)) if isinstance(value, list) else float(value)


class Gains:
    """One folder per component. A refused change puts its control back."""

    def __init__(self, gui: Any, tab: Any, client: Client, requests: Requests) -> None:
        self._gui, self._tab, self._client, self._requests = gui, tab, client, requests
        self._folders: dict[str, Any] = {}
        self._controls: dict[str, Any] = {}
        self._values: dict[str, Any] = {}
        self._shapes: dict[str, list[float]] = {}
        with tab:
            gui.add_button("Save the mechanism").on_click(
                lambda event: requests.add("save", lambda: self._save(event.client))
            )

    def _save(self, browser: Any) -> None:
        text = mechanism_text(self._client.parameters("vmc"))
        browser.send_file_download("tuned.yaml", text.encode(), save_immediately=True)

    def reload(self) -> None:
        values = self._client.parameters("vmc")
        descriptors = self._client.descriptors(
            "vmc", [n for n in values if n.startswith("components.")]
        )
        for folder in self._folders.values():
            folder.remove()
        self._folders, self._controls = {}, {}
        for name, descriptor in descriptors.items():
            value, (_, component, label) = plain(values[name]), name.split(".", 2)
            if descriptor.additional_constraints in ("", FIXED):
                continue
            if component not in self._folders:
                # Folded away, as a stray click there would drop the robot's weight.
                weight = values[f"components.{component}.type"] == "GravityCompensation"
                with self._tab:
                    self._folders[component] = self._gui.add_folder(
                        component, expand_by_default=not weight
                    )
            with self._folders[component]:
                self._controls[name] = control = self._control(label, value, descriptor)
            self.take(name, value)
            self._requests.on_change(control, name, functools.partial(self._set, name))

    def _control(self, label: str, value: Any, descriptor: Any) -> Any:
        if isinstance(value, bool):
            return self._gui.add_checkbox(label, value, hint=descriptor.description)
        (allowed,), size = descriptor.floating_point_range, _size(value)
        reach = _HEADROOM * (abs(size) or 1.0)
        low, high = max(allowed.from_value, -reach), min(allowed.to_value, reach)
        hint = (
            descriptor.description
            + ". The largest entry; the others keep in proportion" * isinstance(value, list)
        )
        label += "".join(
            descriptor.description.rpartition(" [")[1:]
        ) * descriptor.description.endswith("]")
        step = 10.0 ** (math.floor(math.log10(high - low)) - 3)
        return self._gui.add_slider(label, low, high, step, size, marks=(), hint=hint)

    def take(self, name: str, value: Any) -> None:
        """Show a parameter's value, whoever set it."""
        if control := self._controls.get(name):
            self._values[name] = value = plain(value)
            if not isinstance(value, list):
                self._shapes.pop(name, None)
            elif any(value):
                self._shapes[name] = [entry / _size(value) for entry in value]
            if isinstance(value, bool):
                control.value = value
            else:
                control.max, control.value = max(control.max, _size(value)), _size(value)

    def _set(self, name: str, wanted: Any) -> None:
        value = [wanted * share for share in self._shapes[name]] if name in self._shapes else wanted
        try:
            self._client.set("vmc", {name: value})
        except Exception:
            self.take(name, self._values[name])
            raise
