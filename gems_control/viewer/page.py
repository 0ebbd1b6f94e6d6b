"""The page: what it shows, what it can ask for, and the loop that keeps it up to date."""

import math
import sys
import time
from collections.abc import Sequence
from typing import Any

from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.client.watch import Watch
from gems_control.viewer.body import Body
from gems_control.viewer.gains import Gains
from gems_control.viewer.goals import Goals
from gems_control.viewer.markers import MarkerScene
from gems_control.viewer.pushes import push, pushable
from gems_control.viewer.requests import Action, Guard, Requests
from gems_control.viewer.responses import respond
from gems_control.viewer.server import Reply, Server
from gems_control.viewer.status import SILENT, Status
from gems_description.errors import InputError

_FRAME = 1 / 25  # s
_SLOW_PERIOD = 0.5  # s
_OLDEST_VIEW = SILENT + 1.0  # s: by then the page has said that it is disconnected
_PAD_SPEEDS = (0.3, 0.1, 0.4)  # m/s lengthwise, m/s sideways, rad/s
_OTHER_VERSION = "this page is of another version; load it again"


class Page:
    """The `Panel` of a server, and its scene.

    Args:
        server: That serves it.
        watcher: Listens in the loop, which never waits for a node.
        operator: Makes the requests to the gate, so that Stop waits behind no other.
        tuner: Makes all other requests.
    """

    def __init__(self, server: Server, watcher: Client, operator: Client, tuner: Client) -> None:
        self._server = server
        self._watcher = watcher
        tuner.attend()
        self._to_gate = Requests(operator)
        self._to_others = Requests(tuner)
        self._status = Status()
        self._stale = {"vmc", "safety"}  # The nodes whose parameters must be read again.
        self._safety_mode = ""
        self._pushable: list[str] = []
        self._drag_refusal = ""
        self._viewed = -math.inf
        self._show_robot(watcher.description())

    def _show_robot(self, urdf: str) -> None:
        viser = self._server.viser
        self._urdf = urdf
        self._body = Body(viser.scene, urdf)
        self._body.aim(viser.initial_camera)
        self._markers = MarkerScene(self._body)
        self._goals = Goals(self._body, self._status, self._dragged)
        self._gains = Gains(self._body.robot.model)
        if faults := self._body.faults:
            print(f"gems: {len(faults)} mesh(es) cannot be shown: {faults[0]}", file=sys.stderr)

    # In the server's thread.

    def view(self) -> dict[str, Any]:
        """All that the panel shows."""
        self._viewed = time.monotonic()
        return {
            "time": self._viewed,
            "restarts": self._status.restarts,
            "robot": self._body.robot.model.name,
            "state": self._status.gate_state,
            "connected": self._status.hears("safety") and self._status.hears("vmc"),
            "safetyMode": self._safety_mode if self._status.hears("safety") else "",
            "mechanism": self._gains.mechanism if self._status.hears("vmc") else "",
            "goals": [target._asdict() for target in self._goals.targets.values()],
            "gains": self._gains.view(),
            "walks": self._gains.walks and self._status.hears("vmc"),
            "slowed": self._status.slowed,
            "pushable": self._pushable,
            "groups": self._markers.groups,
            "follows": self._body.follows if self._body.stands else None,
            "readings": self._status.readings(),
            "dragRefusal": self._drag_refusal,
        }

    def handle(self, request: dict[str, Any], reply: Reply) -> None:
        """Take what the user asked for. Its ``seen`` is the ``time`` of the view on the page."""
        self._drag_refusal = ""
        seen = request.get("seen")
        seen = seen if isinstance(seen, int | float) else -math.inf

        def queue(
            action: Action, key: str | None = None, nodes: Sequence[str] = ("safety", "vmc")
        ) -> None:
            self._to_others.add(action, reply, self._guard(seen, *nodes), key)

        match request:
            case {"do": "stop"}:
                self._stop(reply)
            case _ if "seen" not in request:
                reply({"refusal": _OTHER_VERSION})
            case {"do": "reset"}:
                guard = self._guard(seen, "safety")
                self._to_gate.add(lambda client: client.trigger("safety/reset"), reply, guard)
            case {"do": "area", "clear": bool(clear)}:
                guard = self._guard(seen, "safety")
                self._to_gate.add(lambda client: client.declare_clear(clear), reply, guard)
            case {"do": "goal", "name": str(name), "typed": dict(typed)}:
                queue(lambda client: self._goals.enter(client, name, typed))
            case {"do": "set", "path": str(path), "value": value}:
                queue(lambda client: self._gains.enter(client, path, value))
            case {"do": "slide", "path": str(path), "value": value}:
                queue(lambda client: self._gains.enter(client, path, value), key=path)
            case {"do": "restore", "path": str(path)}:
                queue(lambda client: self._gains.restore(client, path))
            case {"do": "respond", "name": str(name), "axis": str(axis)}:
                queue(lambda client: respond(client, name, axis))
            case {"do": "save"}:
                queue(lambda client: {"file": client.trigger(topics.DUMP)})
            case {"do": "push", "link": str(link), "force": [_, _, _] as force}:
                queue(lambda client: push(client, self._body, link, force), nodes=["safety"])
            case {"do": "walk", "way": [-1 | 0 | 1, -1 | 0 | 1, -1 | 0 | 1] as way}:
                queue(lambda client: self._walk(client, way), key="/walk")
            case {"do": "show", "group": str(group), "on": bool(on)}:
                self._markers.groups = self._markers.groups | {group: on}
                reply({})
            case {"do": "follow", "on": bool(on)}:
                self._body.follows = on
                reply({})
            case _:
                reply({"refusal": _OTHER_VERSION})

    def _guard(self, seen: float, *nodes: str) -> Guard:
        """Lets a request go only to the processes that the view of that time showed."""
        late = time.monotonic() - seen > _OLDEST_VIEW  # It was held up on its way here.

        def guard() -> None:
            if late:
                raise InputError("the page was disconnected, so nothing was sent")
            self._status.require(*nodes, since=seen)

        return guard

    def _stop(self, reply: Reply) -> None:
        asked = time.monotonic()

        def guard() -> None:  # A gate that is silent may still listen, so it is always tried.
            if time.monotonic() - asked > SILENT:
                self._status.require("safety", since=asked)

        for requests in (self._to_others, self._to_gate):  # Above all, an earlier Reset.
            requests.cancel("Stop came first")
        self._to_gate.add(lambda client: client.trigger("safety/stop"), reply, guard)

    def _dragged(self, name: str, place: list[float]) -> None:
        def note(outcome: dict[str, Any]) -> None:
            self._drag_refusal = outcome.get("refusal", "")

        guard = self._guard(self._viewed, "safety", "vmc")
        self._to_others.add(lambda client: self._goals.drag(client, name, place), note, guard, name)

    # In the threads of the requests.

    def _walk(self, client: Client, way: Sequence[int]) -> None:
        if not self._gains.walks:
            raise InputError("the mechanism has no gait")
        if any(way) and not self._status.gate_runs:
            raise InputError(f"the gate is {self._status.gate_state}")
        velocity = [share * speed for share, speed in zip(way, _PAD_SPEEDS, strict=True)]
        client.send_velocity(*velocity, stamped=self._gains.stamped)

    def _read_parameters(self, client: Client, node: str) -> None:
        if node == "vmc":
            self._gains.reload(client)
        else:
            self._safety_mode = client.parameters(node).get("mode", "")

    # In the loop.

    def run(self) -> None:
        """Serve until interrupted. With no browser open, it listens to nothing that costs the nodes time."""
        self._server.panel = self
        while True:
            while not self._server.open_pages:
                self._watcher.turn(0.1)
            self._stale |= {"vmc", "safety"}
            with Watch(self._watcher.node, self._body.robot.joint_names) as watch:
                urdf = self._follow(watch)
            # Anew, so that what the closed page started comes to rest.
            self._to_others.add(Client.attend, lambda _: None, None)
            if urdf != self._urdf:
                self._body.remove()
                self._show_robot(urdf)

    def _follow(self, watch: Watch) -> str:
        """Refresh until the last page closes or another robot is up, and return the description."""
        slow_due = 0.0
        while self._server.open_pages:
            now = time.monotonic()
            if (urdf := watch.description() or self._urdf) != self._urdf:
                return urdf
            self._listen(watch)
            with self._server.viser.atomic():
                self._draw(watch)
            if now > slow_due:
                slow_due = now + _SLOW_PERIOD
                self._refresh_slowly(watch)
            time.sleep(max(now + _FRAME - time.monotonic(), 0.0))
        return self._urdf

    def _listen(self, watch: Watch) -> None:
        ran = self._status.gate_runs
        for report in watch.reports():
            if self._status.is_restart(report):
                self._forget(report.node)
            elif not self._status.hears(report.node):
                self._stale.add(report.node)
            self._status.take_report(report)
        if state := watch.gate_state():
            self._status.take_gate_state(state)
        if self._status.gate_runs and not ran:
            self._drag_refusal = ""
        for node, redeclared, changes in watch.parameter_changes():
            if redeclared or "mechanism" in changes:
                self._stale.add(node)
            elif node == "vmc":
                self._gains.take(changes)
            else:
                self._safety_mode = changes.get("mode", self._safety_mode)

    def _forget(self, node: str) -> None:
        """Drop all that was known of a node's predecessor, or asked of it."""
        self._to_others.cancel("the robot was restarted")
        self._drag_refusal = ""
        self._stale.add(node)
        if node == "vmc":
            self._gains = Gains(self._body.robot.model)
            self._goals.take([])
        else:
            self._safety_mode = ""
            self._body.hang()

    def _draw(self, watch: Watch) -> None:
        if (q := watch.positions()) is not None:
            self._body.move(q, watch.by_name)
        if pose := watch.root_pose():
            self._body.place(pose)
        for marker in watch.markers():
            self._markers.show(marker)
        # Until vmc has reported, they may be those of its successor.
        if (targets := watch.targets()) is not None and self._status.hears("vmc"):
            self._goals.take(targets)

    def _refresh_slowly(self, watch: Watch) -> None:
        if energy := watch.energy():
            self._status.take_energy(energy)
        self._markers.forget_old()
        for name in [name for name in tuple(self._stale) if self._status.hears(name)]:
            self._ask_for_parameters(name)
        node = self._watcher.node
        simulated = node.count_subscribers(node.resolve_topic_name(topics.PUSH))
        self._pushable = pushable(self._body) if simulated else []

    def _ask_for_parameters(self, node: str) -> None:
        def retry_if_refused(outcome: dict[str, Any]) -> None:
            if "refusal" in outcome:
                self._stale.add(node)

        self._stale.discard(node)
        self._to_others.add(
            lambda client: self._read_parameters(client, node), retry_if_refused, None, f"/{node}"
        )
