"""The page: what it shows, what it can ask for, and the loop that keeps it up to date."""

import sys
import time
from collections.abc import Sequence
from typing import Any

from gems_control.nodes import topics
from gems_control.nodes.client import Client
from gems_control.nodes.watch import Watch
from gems_control.viewer.body import Body
from gems_control.viewer.gains import Gains
from gems_control.viewer.goals import Goals
from gems_control.viewer.markers import MarkerScene
from gems_control.viewer.requests import Action, Requests
from gems_control.viewer.server import Reply, Server
from gems_control.viewer.status import DISCONNECTED, Status
from gems_description.errors import InputError
from gems_description.files.quantities import to_si

_FRAME = 1 / 25  # s
_SLOW_PERIOD = 0.5  # s
_PAD_SPEEDS = (0.3, 0.1, 0.4)  # m/s lengthwise, m/s sideways, rad/s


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
        return {
            "robot": self._body.robot.model.name,
            "state": self._status.gate_state,
            "safetyMode": self._safety_mode if self._status.hears("safety") else "",
            "mechanism": self._gains.mechanism if self._status.hears("vmc") else "",
            "goals": [target._asdict() for target in self._goals.targets.values()],
            "gains": self._gains.view(),
            "walks": self._gains.walks and self._status.hears("vmc"),
            "pushable": self._pushable,
            "groups": self._markers.groups,
            "follows": self._body.follows if self._body.stands else None,
            "readings": self._status.readings(),
            "dragRefusal": self._drag_refusal,
        }

    def handle(self, request: dict[str, Any], reply: Reply) -> None:
        """Take what the user asked for."""
        self._drag_refusal = ""

        def queue(action: Action, key: str | None = None) -> None:
            self._to_others.add(action, reply, key)

        match request:
            case {"do": "stop"}:
                self._to_others.cancel()
                self._to_gate.cancel()  # Above all, an earlier Reset.
                self._to_gate.add(lambda client: client.trigger("safety/stop"), reply)
            case {"do": "reset"}:
                self._to_gate.add(self._reset, reply)
            case {"do": "goal", "name": str(name), "typed": dict(typed)}:
                queue(lambda client: self._goals.enter(client, name, typed))
            case {"do": "set", "path": str(path), "value": value}:
                queue(lambda client: self._gains.enter(client, path, value))
            case {"do": "slide", "path": str(path), "value": value}:
                queue(lambda client: self._gains.enter(client, path, value), key=path)
            case {"do": "restore", "path": str(path)}:
                queue(lambda client: self._gains.restore(client, path))
            case {"do": "save"}:
                queue(lambda client: {"file": client.trigger(topics.DUMP)})
            case {"do": "push", "link": str(link), "force": [_, _, _] as force}:
                queue(lambda client: _push(client, link, force))
            case {"do": "walk", "way": [-1 | 0 | 1, -1 | 0 | 1, -1 | 0 | 1] as way}:
                queue(lambda client: self._walk(client, way), key="/walk")
            case {"do": "show", "group": str(group), "on": bool(on)}:
                self._markers.groups = self._markers.groups | {group: on}
                reply({})
            case {"do": "follow", "on": bool(on)}:
                self._body.follows = on
                reply({})
            case _:
                reply({"refusal": "this page is of another version; load it again"})

    def _dragged(self, name: str, place: list[float]) -> None:
        def note(outcome: dict[str, Any]) -> None:
            self._drag_refusal = outcome.get("refusal", "")

        self._to_others.add(lambda client: self._goals.drag(client, name, place), note, key=name)

    # In the threads of the requests.

    def _reset(self, client: Client) -> None:
        if self._status.gate_state == DISCONNECTED:  # It would wait, and start whichever gate came.
            raise InputError("no gate is there to reset")
        client.trigger("safety/reset")

    def _walk(self, client: Client, way: Sequence[int]) -> None:
        if not self._gains.walks:
            raise InputError("the mechanism has no gait")
        if any(way) and not self._status.gate_state.startswith(("running", "limited")):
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
            self._to_others.add(Client.attend, lambda _: None)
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
        for report in watch.reports():
            if not self._status.hears(report.node):
                self._stale.add(report.node)
            self._status.take_report(report)
        if state := watch.gate_state():
            self._status.take_gate_state(state)
        for node, redeclared, changes in watch.parameter_changes():
            if redeclared:
                self._stale.add(node)
            elif node == "vmc":
                self._gains.take(changes)
            else:
                self._safety_mode = changes.get("mode", self._safety_mode)

    def _draw(self, watch: Watch) -> None:
        if (q := watch.positions()) is not None:
            self._body.move(q)
        if pose := watch.root_pose():
            self._body.place(pose)
        for marker in watch.markers():
            self._markers.show(marker)
        if (targets := watch.targets()) is not None:
            self._goals.take(targets)

    def _refresh_slowly(self, watch: Watch) -> None:
        if energy := watch.energy():
            self._status.take_energy(energy)
        self._markers.forget_old()
        for name in [name for name in tuple(self._stale) if self._status.hears(name)]:
            self._ask_for_parameters(name)
        node = self._watcher.node
        simulated = node.count_subscribers(node.resolve_topic_name(topics.PUSH))
        self._pushable = _pushable(self._body) if simulated else []

    def _ask_for_parameters(self, node: str) -> None:
        def retry_if_refused(outcome: dict[str, Any]) -> None:
            if "refusal" in outcome:
                self._stale.add(node)

        self._stale.discard(node)
        self._to_others.add(
            lambda client: self._read_parameters(client, node), retry_if_refused, key=f"/{node}"
        )


def _pushable(body: Body) -> list[str]:
    """The links that a push can move, those beyond the most joints first."""
    model = body.robot.model
    below = model.joints_by_parent()
    depths = {model.root: 0}
    pending = [model.root]
    for parent in pending:
        for joint in below[parent]:
            depths[joint.child] = depths[parent] + (joint.kind != "fixed" and not joint.passive)
            pending.append(joint.child)
    least_mass = 1e-3 * body.robot.mass
    links = [name for name, link in model.links.items() if link.mass > least_mass]
    return sorted((name for name in links if depths[name] or body.stands), key=lambda n: -depths[n])


def _push(client: Client, link: str, force: Sequence[object]) -> None:
    client.push(link, [to_si(component, "N") for component in force])
