"""The page: its controls, and the loop that keeps it up to date."""

import threading
import time
from typing import Any

from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.client import Client
from gems_control.nodes.watch import Watch
from gems_control.viewer.body import Body
from gems_control.viewer.charts import Chart
from gems_control.viewer.gains import Gains
from gems_control.viewer.goals import Goal
from gems_control.viewer.markers import MarkerScene, xyz
from gems_control.viewer.requests import Requests, paragraph

_FRAME, _CHART_PERIOD = 1 / 25, 0.5  # s
_SILENT = 2.0  # s without diagnostics, after which a node counts as gone
_COLOURS = {"running": "#2f9e44", "limited": "#e67700", "stopped": "#c92a2a"}


class Page:
    """`stopper` is a second client, so that Stop never waits behind another request."""

    def __init__(self, server: Any, client: Client, stopper: Client, robot: Robot) -> None:
        self._server, self._client, self._robot, gui = server, client, robot, server.gui
        self._stopper, self._stopping = stopper, threading.Lock()
        self._frame_the_scene()
        self._body, self._markers = Body(server.scene, robot), MarkerScene(server.scene)
        panel = gui.add_panel()  # Of its own, so that Stop is never scrolled away.
        with panel.add_tab("Gate"):
            self._state = gui.add_html("")
            gui.add_button("Stop", color="red").on_click(self._stop)
            reset = gui.add_button("Reset", color="gray")
            self._requests = requests = Requests(gui.add_html(""))
        panel.float(x=12, y=-12, width=260)
        reset.on_click(lambda _: requests.add("reset", lambda: client.trigger("safety/reset")))
        tabs = gui.add_tab_group()
        move, tune, watch = (tabs.add_tab(name) for name in ("Move", "Tune", "Watch"))
        with move:
            self._goal_folder, self._push_folder = gui.add_folder("Goals"), self._add_push()
        self._goals: dict[str, Goal] = {}
        self._gains = Gains(gui, tune, client, requests)
        self._margins = Chart(gui, watch, "Safety margins: at 0 the gate stops", span=(0.0, 1.15))
        self._energy = Chart(gui, watch, "Energy [J]")
        self._latency = Chart(gui, watch, "Latency in each node [ms]")
        self._heard = dict.fromkeys(("vmc", "safety"), -_SILENT)
        self._charts_due = 0.0

    def _frame_the_scene(self) -> None:
        server, height = self._server, max(self._robot.model.gantry_height, 0.6)
        server.gui.configure_theme(
            control_layout="fixed", control_width="large", show_logo=False, show_share_button=False
        )
        server.scene.add_grid(
            "/floor",
            6,
            6,
            cell_size=0.25,
            cell_color=(225, 225, 225),
            section_color=(190, 190, 190),
        )
        server.initial_camera.position = (1.1 * height + 0.3, 0.55 * height + 0.2, height + 0.4)
        server.initial_camera.look_at = (0.1, 0.0, 0.9 * height)

    def _add_push(self) -> Any:
        gui, links = self._server.gui, self._robot.model.links
        with gui.add_folder("Push the simulated robot", visible=False) as folder:
            link = gui.add_dropdown(
                "link", [name for name in links if links[name].mass > 1e-3 * self._robot.mass]
            )
            force = gui.add_vector3("force [N]", (20.0, 0.0, 0.0), step=1.0, hint="In world axes")
            gui.add_button("Push").on_click(
                lambda _: self._requests.add(
                    "push", lambda: self._client.push(link.value, force.value)
                )
            )
        return folder

    def _stop(self, _: Any) -> None:
        self._requests.drop()  # Above all, an earlier Reset.
        with self._stopping:
            self._requests.attempt(lambda: self._stopper.trigger("safety/stop"))

    def run(self) -> None:
        """Serve until interrupted. With no browser open, it listens to nothing that costs the nodes time."""
        while True:
            while not self._server.open_pages:
                self._client.turn(0.1)
            self._requests.drop()
            self._heard["vmc"] = -_SILENT  # Its parameters may have changed meanwhile.
            with Watch(self._client.node, self._robot.joint_names) as watch:
                while self._server.open_pages:
                    due = time.monotonic() + _FRAME
                    self._client.turn()
                    self._requests.carry_out()
                    self._refresh(watch)
                    time.sleep(max(due - time.monotonic(), 0.0))

    def _refresh(self, watch: Watch) -> None:
        now = time.monotonic()
        with self._server.atomic():
            if (q := watch.positions()) is not None:
                self._body.move(q)
            if pose := watch.root_pose():
                self._body.place(pose)
            for marker in watch.markers():
                self._markers.show(marker)
                if marker.ns == "vmc/goals" and marker.text and marker.action == marker.ADD:
                    self._show_goal(marker.text, xyz(marker.pose.position))
        redeclared, changes = watch.parameter_changes()
        for name, value in changes.items():
            self._gains.take(name, value)
        for node, topic, figures in watch.diagnostics():
            redeclared |= node == "vmc" and now - self._heard[node] > _SILENT
            self._heard[node] = now
            if "margin" in figures:
                self._margins.note({topic: figures["margin"]})
            elif topic == "loop":
                self._latency.note(
                    {f"{node} {k}": figures[f"{k} latency [ms]"] for k in ("mean", "max")}
                )
        if redeclared:
            self._requests.add("reload", self._gains.reload)
        self._show_state(now)
        if now > self._charts_due:
            self._charts_due = now + _CHART_PERIOD
            self._refresh_slowly(watch, now)

    def _refresh_slowly(self, watch: Watch, now: float) -> None:
        if energy := watch.energy():
            self._energy.note(
                {k: getattr(energy, k) for k in ("stored", "dissipated", "source", "port")}
            )
        for chart in (self._margins, self._energy, self._latency):
            chart.redraw()
        self._markers.forget_old()
        for name in [name for name, goal in self._goals.items() if now - goal.seen > _SILENT]:
            self._goals.pop(name).remove()
        node = self._client.node
        self._push_folder.visible = bool(
            node.count_subscribers(node.resolve_topic_name(topics.PUSH))
        )

    def _show_goal(self, name: str, place: tuple[float, float, float]) -> None:
        if name not in self._goals:
            with self._goal_folder:
                root = self._robot.model.root
                self._goals[name] = Goal(
                    self._server, self._client, self._requests, name, root, place
                )
        self._goals[name].follow(place)

    def _show_state(self, now: float) -> None:
        state = (
            self._client.gate_state
            if now - self._heard["safety"] < _SILENT
            else "no word from the gate"
        )
        colour = _COLOURS.get(state.partition(":")[0], "#495057")
        self._state.content = paragraph(
            state,
            f"margin: 0.3em 0.7em 0.6em; min-height: 3.4em; border-radius: 4px; color: white; background: {colour}",
        )
