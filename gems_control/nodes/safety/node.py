"""The `safety` node: the gate between any controller and the plant."""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from gems_control.bringup.stop_line import StopLine
from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.common.contacts import ContactTopics
from gems_control.nodes.common.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from gems_control.nodes.common.endpoints import PolledService, Waiter
from gems_control.nodes.common.loop import LoopNode, run
from gems_control.nodes.common.markers import Markers
from gems_control.nodes.common.odometry import EstimatePublisher
from gems_control.nodes.common.parameters import LiveParameters, describe, document_with_overrides
from gems_control.nodes.safety.link import RosGateLink
from gems_control.nodes.safety.surveillance import CommandOrder, Cover, Rivals
from gems_control.reporting.figures import AMBER, BLUE, GREEN, RED, Figure, force_arrow
from gems_control.runtime.black_box import BlackBox
from gems_control.runtime.gating import WAKE, GateCycle
from gems_control.runtime.heat_memory import HeatMemory, heat_file
from gems_control.runtime.limit_changes import LimitChanges
from gems_control.runtime.tuning import Proposal
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_control.safety import Gate, Limits, drawing
from gems_control.safety.bluntness import bluntness
from gems_control.safety.core.faults import Fault
from gems_control.safety.gate import LIMITED, RUNNING, STOPPED, WAITING
from gems_control.safety.keys import LIMITS
from gems_control.safety.parameters import choice
from gems_control.safety.separation import Separation
from gems_control.vmc.parameters import Form, gain
from gems_description.errors import GemsError, InputError
from gems_description.files.document import read_document
from gems_description.paths import shipped

_LOOKS = {
    WAITING: (WARN, BLUE),
    RUNNING: (OK, GREEN),
    LIMITED: (WARN, AMBER),
    STOPPED: (ERROR, RED),
}
_PAYLOAD = gain("payload", "Mass held at this point", "kg", Form.SCALAR)
_MODE = choice("One of the safety file's modes, or default", "default").parameter


class SafetyNode(LoopNode):
    """It sends nothing until it knows the robot, the order of commands, and a joint state."""

    def __init__(self) -> None:
        super().__init__("safety")
        path = self.constant("safety", "", "Safety file; the one shipped for GEMs if empty")
        self._auto_start = self.flag(
            "node.auto_start", "Run without a first reset; for simulation only"
        )
        self._deserted = self.flag(
            "node.deserted", "Nobody can be near; for a simulator that reports no people"
        )
        self._standing = self.stands()
        self._robot_file = self.robot_file()
        path = path or self.file_beside_robot("safety")
        self._lockstep = self.flag("node.lockstep", "The plant waits for each command")
        self._patience = self.number(
            "node.patience", 0.0, "Time for which a simulator waits for a late command", "s"
        )
        self._attached = self.flag("node.attached", "Another controller holds until a reset")
        covered = self.flag("node.needs_handover", "Run only while the handover node is ready")
        self._cover = Cover(self) if covered else None
        self._without_odom = self.flag(
            "node.no_odom_transform", "Leave the transform from odom to another node"
        )
        marker = self.constant(
            "node.restart_marker", "", "File made at start; if it exists, this is a restart"
        )
        self._restart_marker = str(marker)
        ros_home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
        recordings = self.constant("node.black_box", "", "Folder for recordings of stops")
        self._recordings = Path(recordings or ros_home / "gems_black_box").expanduser()
        heat = self.constant("node.heat_folder", "", "Folder in which the motors' heat is kept")
        # A gate that starts by itself has a simulated robot, whose heat must not reach a real one.
        heat = heat or (None if self._auto_start else ros_home / "gems_heat")
        self._heat_folder = heat and Path(heat).expanduser()
        self._recordings_size = self.number(
            "node.black_box_megabytes", 300, "Older recordings are dropped past this"
        )
        self._document = document_with_overrides(
            self, read_document(path or shipped("config/safety.yaml"))
        )
        self._published = ""
        self._logged_mode = ""
        self._touching = False

    def prepare(self) -> None:
        urdf = self.wait_for_description(self._robot_file)
        robot = Robot.from_urdf_text(urdf, source=topics.DESCRIPTION)
        model = robot.model
        limits = Limits(robot, self._document)
        self.get_logger().info("\n  ".join([f"limits from {limits.source}", *limits.describe()]))
        for warning in (*limits.geometry.warnings, *bluntness(limits)):
            self.get_logger().warning(warning)
        self._gate = gate = Gate(limits, auto_start=self._auto_start, standing=self._standing)
        gate.people.deserted = self._deserted
        self._cycle = cycle = GateCycle(
            gate, lockstep=self._lockstep, attached=self._attached, patience=self._patience
        )
        self._limit_changes = LimitChanges(cycle)
        for problem in self._limit_changes.problems:
            self.get_logger().warning(f"cannot be met: {problem}")
        if self._restart_marker and self._was_started_before():
            gate.stop("the gate was restarted")
            self._restore_limits()
        self._heat = None
        if self._heat_folder:
            file = heat_file(self._heat_folder, model, self.get_namespace())
            self._heat = HeatMemory(cycle, file, self.get_logger().warning)
            self._heat.start()
        cycle.black_box = BlackBox(
            gate, urdf, self._recordings, 1e6 * self._recordings_size, self.get_logger().info
        )
        # A stop comes last, so that a reset that waited beside it cannot undo it.
        self._polled: list[PolledService | StopLine] = [
            self._offer("~/tare", lambda: f"largest bias {gate.tare():.2f} N m"),
            self._offer("~/reset", cycle.reset),
            PolledService(self, SetBool, topics.AREA_CLEAR, self._declare_clear),
            self._offer("~/stop", self._stop),
        ]
        try:
            self._polled.append(StopLine(self.get_namespace(), self._stop))
        except GemsError as error:  # The gates then stop each other, as rivals.
            self.get_logger().warning(str(error))
        # Only now, or a client that acts on the state would send its call to a killed predecessor.
        self._state = self.create_publisher(String, topics.GATE_STATE, topics.LATCHED)
        self._status = self.create_publisher(DiagnosticStatus, topics.GATE_STATUS, topics.LATCHED)
        self._announce(gate.state, gate.support)
        self._order = CommandOrder(self, robot.joint_names, model.plant.controller)
        self._rivals = Rivals(self, model.plant.controller)
        self._link = RosGateLink(
            self, model, self._standing, self._order.names, self._rivals, self._announce
        )
        cycle.on_answer = Diagnostics(self, model.plant.period, self._statuses).note
        cycle.on_error = lambda error: self.defer(lambda: self.log_error(error))
        self._declare_limits(gate.limits)
        if self._standing:
            EstimatePublisher(self, model.root, cycle, in_odom=not self._without_odom)
        Markers(self, model.root, self._draw)
        Markers(self, model.root, self._draw_geometry, rate=2)
        ContactTopics(self, cycle)
        self.chores.append(self._survey)
        self.every(0.5, self._order.poll, only_while=lambda: not gate.running)

    def loop(self) -> None:
        link = self._link
        waiter = Waiter(self, link.states, link.requests)
        if self._cover:
            self._gate.report("cover", Fault.UNCOVERED, self._cover.fault())
        # With no state taken yet, a reset that has waited for the loop is refused, not granted late.
        for service in self._polled:
            while service.serve():
                pass
        while not (self.closing and self._cycle.close(link)):
            waiter.wait(WAKE)
            self._cycle.turn(link)
            if not self._cycle.answer_due:
                for service in self._polled:
                    service.serve()
        if self._heat:
            self._heat.keep(at_once=True)

    def _stop(self) -> str:
        self._gate.stop("asked for on safety/stop")
        return self._gate.state

    def _restore_limits(self) -> None:
        try:
            if changes := self._limit_changes.restore(Path(self._restart_marker)):
                self.get_logger().info(f"limits as they were before the restart: {changes}")
        except InputError as error:
            self.get_logger().error(
                f"the limits that were changed before the restart are lost: {error}"
            )

    def _save_limits(self) -> None:
        try:
            self._limit_changes.save(Path(self._restart_marker))
        except OSError as error:
            self.get_logger().warning(f"a restart would forget this change of limits: {error}")

    def _was_started_before(self) -> bool:
        try:
            Path(self._restart_marker).touch(exist_ok=False)
        except FileExistsError:
            return True
        except OSError as error:
            cause = f"{self._restart_marker}: {error.strerror}"
            raise InputError(f"node.restart_marker: {cause}") from None
        return False

    def _announce(self, state: str, support: str) -> None:
        self.defer(lambda: self._publish_status(state, support))
        if state != self._published:
            self._published = state
            self._state.publish(String(data=state))
            self.defer(lambda: self._log_state(state))

    def _publish_status(self, state: str, support: str) -> None:
        mode, _, cause = state.partition(": ")
        values = [KeyValue(key="cause", value=cause), KeyValue(key="support", value=support)]
        level = _LOOKS[mode][0]
        self._status.publish(
            DiagnosticStatus(level=level, name="gate", message=mode, values=values)
        )

    def _log_state(self, state: str) -> None:
        mode = state.partition(":")[0]
        if mode == STOPPED and not self.closing:
            self.get_logger().error(state)
        elif not {mode, self._logged_mode} <= {RUNNING, LIMITED}:
            self.get_logger().info(state)
        self._logged_mode = mode

    def _offer(self, name: str, action: Callable[[], str | None]) -> PolledService:
        def answer(_: Any) -> Any:
            try:
                message = action() or self._gate.state
            except GemsError as error:
                refusal = f"refused: {error}"
                self.defer(lambda: self.get_logger().warning(f"{name[2:]} {refusal}"))
                return Trigger.Response(success=False, message=refusal)
            self._cycle.announce(self._link)
            return Trigger.Response(success=True, message=message)

        return PolledService(self, Trigger, name, answer)

    def _declare_clear(self, request: Any) -> Any:
        self._gate.declare_clear(request.data)
        message = "clear, until the next stop" if request.data else "not clear"
        self.defer(lambda: self.get_logger().info(f"the area is declared {message}"))
        return SetBool.Response(success=True, message=message)

    def _declare_limits(self, limits: Limits) -> None:
        values = limits.parameters()
        descriptors = {}
        for path in values:
            declared = _PAYLOAD if path.endswith(".payload") else None
            declared = _MODE if path == "mode" else declared
            declared = LIMITS[path].parameter if path in LIMITS else declared
            descriptors[path] = describe(declared, declared.unit if declared else "")
        LiveParameters(self, self._propose).declare(values, descriptors)

    def _propose(self, raw: dict[str, Any]) -> Proposal:
        values, apply = self._limit_changes.propose(raw)

        def apply_and_log() -> None:
            before = self._gate.limits
            apply()
            if self._gate.limits is not before:
                self.get_logger().info(f"limits changed: {values}")
                if self._restart_marker:
                    self._save_limits()

        return values, apply_and_log

    def _survey(self) -> None:
        bypassed = self._rivals.of_commands() or self._order.fault
        rival = self._rivals.of_requests(self._gate.controller_alive)
        found = (bypassed, rival, self._cover.fault() if self._cover else None)
        touch, fault = self._cycle.commands.call(lambda: self._cycle.survey(*found))
        if touch and not self._touching:
            self.get_logger().warning(touch)
        self._touching = bool(touch)
        if fault:
            self.get_logger().info(
                f"cannot run yet: {fault}", throttle_duration_sec=5.0, skip_first=True
            )

    def _statuses(self) -> Iterator[Status]:
        status = self._cycle.commands.call(self._cycle.status)
        latency = {"loop latency [ms]": 1e3 * status.latency}
        yield "state", _LOOKS[status.mode][0], status.state, latency
        for name, figures in status.figures.items():
            within = figures.get("margin", 1.0) > 0
            if warning := status.warnings.get(name):
                yield name, WARN if within else ERROR, warning, figures
            else:
                yield name, OK if within else ERROR, "ok" if within else "past its limit", figures

    def _draw(self) -> list[Figure]:
        state, contacts = self._cycle.commands.call(self._cycle.contacts)
        colour = _LOOKS[state.partition(":")[0]][1]
        figures = [Figure("state", "text", [(0.0, 0.0, 0.9)], (0.0, 0.0, 0.06), colour, state)]
        for point, force in contacts:
            figures += force_arrow("contacts", point, force, RED)
        if state.startswith(("limited: self-collision", "limited: workspace")):
            pair = self._cycle.commands.call(self._cycle.braked_pair)
            figures += drawing.capsules(self._gate.limits, "limiting", pair, (*AMBER[:3], 0.5))
        if self._standing and self._gate.limits["stepping.permitted"]:
            figures += self._cycle.commands.call(self._people)()
        return figures

    def _people(self) -> Callable[[], list[Figure]]:
        """In the loop: what draws the people as they are now."""
        checks = self._gate.checks
        assert checks.estimate.feet
        separation = Separation.of(checks.limits, checks.profile.stature)
        arguments = (self._gate.people.places, checks.estimate.feet.place, separation)
        return functools.partial(drawing.people, *arguments, ESTIMATED_WORLD)

    def _draw_geometry(self) -> list[Figure]:
        limits = self._gate.limits
        frame = ESTIMATED_WORLD if self._standing else ""
        return drawing.capsules(limits, "capsules") + drawing.zones(limits, frame)


def main() -> int:
    return run("safety", SafetyNode)


if __name__ == "__main__":
    main()
