"""Goals that can be dragged, or typed."""

import math
import time
from typing import Any

from gems_control.nodes.client import Client
from gems_control.viewer.body import ROOT
from gems_control.viewer.requests import Requests
from gems_description.errors import InputError

_LEFT_ALONE = 1.0  # s after a user's touch, before the controls follow the goal again


class Goal:
    """A handle in the scene and three numbers in the panel, both in the root's frame."""

    def __init__(
        self, server: Any, client: Client, requests: Requests, name: str, root: str, at: Any
    ) -> None:
        self._client, self._name, self._root, self._before = client, name, root, at
        self._touched, self._held, self.seen = 0.0, False, time.monotonic()
        self._handle = server.scene.add_transform_controls(
            f"{ROOT}/goal{id(self)}", 0.18, disable_rotations=True, depth_test=False, position=at
        )
        self._numbers = server.gui.add_vector3(name, at, step=0.01, hint=f"Goal in {root} [m]")
        requests.on_change(self._numbers, f"goal {name}", self._send)

        async def dragged(event: Any) -> None:
            self._held, place = event.phase != "end", tuple(self._handle.position)
            requests.add(f"goal {name}", lambda: self._send(place))

        self._handle.on_update(dragged)

    def _send(self, place: Any) -> None:
        self._touched = time.monotonic()
        # vmc would keep the goal, and a later reset would set the robot off toward it.
        if self._client.gate_state.startswith(("waiting", "stopped")):
            raise InputError("the gate holds the robot; reset it first")
        self._client.send_goal(self._name, place, self._root)
        self._show(place)

    def _show(self, place: Any) -> None:
        if not self._held:
            self._handle.position = place
        self._numbers.value = tuple(round(float(x), 3) for x in place)

    def follow(self, place: Any) -> None:
        """Take where vmc says the goal is. One that is still travelling is not followed."""
        settled, self._before, self.seen = (
            math.dist(place, self._before) < 1e-3,
            place,
            time.monotonic(),
        )
        idle = not self._held and self.seen - self._touched > _LEFT_ALONE
        if (
            settled
            and idle
            and math.dist(place, self._handle.position) + math.dist(place, self._numbers.value)
            > 2e-3
        ):
            self._show(place)

    def remove(self) -> None:
        self._handle.remove()
        self._numbers.remove()
