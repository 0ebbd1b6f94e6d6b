"""The `safety` node: the gate between any controller and the plant."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from gems_control.nodes.gate_loop import GateLoop
from gems_control.nodes.loop import LoopNode, run
from gems_control.nodes.markers import Markers
from gems_control.nodes.odometry import EstimatePublisher
from gems_control.nodes.parameters import (
    LiveParameters,
    Proposal,
    describe,
    document_with_overrides,
)
from gems_control.nodes.surveillance import CommandOrder, Rivals
from gems_control.reporting.figures import AMBER, BLUE, GREEN, RED, Figure, force_arrow
from gems_control.safety import Gate, Limits
from gems_control.safety.black_box import BlackBox
from gems_control.safety.budget import budget
from gems_control.safety.checks import Checks
from gems_control.safety.gate import LIMITED, RUNNING, STOPPED, WAITING
from gems_control.safety.limits import LIMITS
from gems_control.vmc.parameters import Form, gain
from gems_description.errors import GemsError, InputError
from gems_description.files.document import read_document
from gems_description.paths import shipped

_TIME_TO_REST = (0.3, 2.0)  # s: the least and the most that a shutdown holds
_LOOKS = {
    WAITING: (WARN, BLUE),
    RUNNING: (OK, GREEN),
    LIMITED: (WARN, AMBER),
    STOPPED: (ERROR, RED),
}
_PAYLOAD = gain("payload", "Mass held at this point", "kg", Form.SCALAR)


class SafetyNode(LoopNode):
    """It sends nothing until it knows the robot, the order of commands, and a joint state."""

    def __init__(self) -> None:
        super().__init__("safety")
        path = self.constant("safety", "", "Safety file; the one shipped for GEMs if empty")
        self._auto_start = self.flag(
            "node.auto_start", "Run without a first reset; for simulation only"
        )
        self._standing = self.stands()
        self._lockstep = self.flag("node.lockstep", "The plant waits for each command")
        self._witness = str(
            self.constant("node.witness", "", "File made at start; if it exists, this is a restart")
        )
        ros_home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
        self._recordings = (
            self.constant("node.black_box", "", "Folder for recordings of stops")
            or ros_home / "gems_black_box"
        )
        self._recordings_size = self.number(
            "node.black_box_megabytes", 300, "Older recordings are dropped past this"
        )
        self._document = document_with_overrides(
            self, read_document(path or shipped("config/safety.yaml"))
        )
        self._published = ""
        self._touching = False

    def prepare(self) -> None:
        urdf = self.wait_for_description()
        robot = Robot.from_urdf_text(urdf, source=topics.DESCRIPTION)
        limits = Limits(robot, self._document)
        self.get_logger().info("\n  ".join([f"limits from {limits.source}", *limits.describe()]))
        self._problems = budget(limits).problems
        for problem in self._problems:
            self.get_logger().warning(f"cannot be met: {problem}")
        self._gate = gate = Gate(limits, auto_start=self._auto_start, standing=self._standing)
        if gate.estimator:
            EstimatePublisher(self, robot.model.root, gate.estimator, gate.states)
        if self._witness and self._was_started_before():
            gate.stop("the gate was restarted")
        self._state = self.create_publisher(String, topics.GATE_STATE, topics.LATCHED)
        directory = Path(self._recordings).expanduser()
        self._black_box = BlackBox(
            gate, urdf, directory, 1e6 * self._recordings_size, self.get_logger().info
        )
        self._announce()
        self._order, self._rivals = CommandOrder(self, robot.joint_names), Rivals(self)
        self._diagnostics = Diagnostics(self, self._statuses)
        self._loop = GateLoop(
            self, gate, self._order.names, self._rivals, self._lockstep, self._answered
        )
        values = limits.parameters()
        declared = {
            p: LIMITS[p].parameter if p in LIMITS else _PAYLOAD if p.endswith(".payload") else None
            for p in values
        }
        LiveParameters(self, self._propose).declare(
            values, {p: describe(d, d.unit if d else "") for p, d in declared.items()}
        )
        self._offer("~/stop", lambda: gate.stop("asked for on safety/stop"))
        self._offer("~/reset", gate.reset)
        self._offer("~/tare", lambda: f"largest bias {gate.tare():.2f} N m")
        Markers(self, robot.model.root, self._draw)
        self.chores.append(self._survey)
        self.every(0.5, self._order.poll, only_while=lambda: not gate.running)

    def loop(self) -> None:
        while not self.closing:
            self._turn()
        gate, since = self._gate, time.monotonic()
        gate.stop("shutting down")
        gate.report("shutdown", "shutting down")
        self._announce()
        # The heartbeat ends with this process, so the drives take over a robot at rest.
        while (held := time.monotonic() - since) < _TIME_TO_REST[1] and not self._loop.states_lost:
            if held > _TIME_TO_REST[0] and gate.at_rest:
                break
            self._turn()

    def _turn(self) -> None:
        self._loop.turn()
        self.tend()
        self._announce()

    def _was_started_before(self) -> bool:
        try:
            Path(self._witness).touch(exist_ok=False)
        except FileExistsError:
            return True
        except OSError as error:
            raise InputError(f"node.witness: {self._witness}: {error.strerror}") from None
        return False

    def _answered(self, latency: float) -> None:
        self._black_box.record()
        self._diagnostics.note(latency)

    def _announce(self) -> None:
        if (state := self._gate.state) == self._published:
            return
        self._state.publish(String(data=state))
        self._black_box.note_state(state)
        was_running = self._published.startswith((RUNNING, LIMITED))
        self._published = state
        if self._gate.mode == STOPPED and not self.closing:
            self.get_logger().error(state)
            if was_running:
                self._black_box.save()
        elif not (was_running and self._gate.running):
            self.get_logger().info(state)

    def _offer(self, name: str, action: Callable[[], str | None]) -> None:
        def serve(_: Any, response: Any) -> Any:
            try:
                response.message = self.in_loop(lambda: action() or self._gate.state)
                response.success = True
            except GemsError as error:
                response.message = f"refused: {error}"
                self.get_logger().warning(f"{name[2:]} {response.message}")
            return response

        self.create_service(Trigger, name, serve)

    def _propose(self, raw: dict[str, Any]) -> Proposal:
        limits = self._gate.limits.changed(raw)
        values = {path: limits.parameters()[path] for path in raw}
        if limits.parameters() == self._gate.limits.parameters():
            return values, lambda: None
        problems = budget(limits).problems
        for problem in (p for p in problems if p not in self._problems):
            raise InputError(problem)
        checks = Checks(limits, self._gate.estimator)

        def apply() -> None:
            self.in_loop(lambda: self._gate.apply(checks))
            self._problems = problems
            self.get_logger().info(f"limits changed: {values}")

        return values, apply

    def _survey(self) -> None:
        gate, tripwire = self._gate, self._gate.checks.tripwire
        bypassed = self._rivals.of_commands() or self._order.fault
        self._loop.in_command = not bypassed
        gate.report("graph", bypassed or self._rivals.of_requests(gate.controller_alive))
        touching = gate.running and tripwire.force > tripwire.contact_level
        if touching and not self._touching:
            self.get_logger().warning(f"contact: {tripwire.strongest()}")
        self._touching = touching
        if gate.mode == WAITING and (cause := gate.hindrance()):
            self.get_logger().info(
                f"cannot run yet: {cause}", throttle_duration_sec=5.0, skip_first=True
            )

    def _statuses(self) -> Iterator[Status]:
        gate, tripwire = self._gate, self._gate.checks.tripwire
        yield "state", _LOOKS[gate.mode][0], gate.state, {"loop latency [ms]": 1e3 * gate.latency}
        for name, figures in gate.checks.margins().items():
            if name == "tripwire" and tripwire.force > tripwire.contact_level:
                yield (
                    name,
                    WARN if figures["margin"] > 0 else ERROR,
                    f"contact: {tripwire.strongest()}",
                    figures,
                )
            else:
                yield (
                    (name, OK, "ok", figures)
                    if figures["margin"] > 0
                    else (name, ERROR, "past its limit", figures)
                )

    def _draw(self) -> list[Figure]:
        gate, checks = self._gate, self._gate.checks
        figures = [
            Figure(
                "state",
                "text",
                [(0.0, 0.0, 0.9)],
                (0.0, 0.0, 0.06),
                _LOOKS[gate.mode][1],
                gate.state,
            )
        ]
        for point, force in zip(
            checks.terms.positions.tolist(), checks.tripwire.forces.tolist(), strict=True
        ):
            if sum(f * f for f in force) > (checks.tripwire.contact_level / 3) ** 2:
                figures += force_arrow("contacts", point, force, RED)
        return figures


def main() -> int:
    return run("safety", SafetyNode)


if __name__ == "__main__":
    main()
