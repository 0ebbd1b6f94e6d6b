"""The `vmc` node: answers every joint state with a torque request."""

import time
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String
from std_srvs.srv import Trigger

from gems_control.bringup import find_file
from gems_control.dynamics import Robot
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.legs.stance import with_balance
from gems_control.legs.standing import StandingController
from gems_control.nodes import topics
from gems_control.nodes.body_sensors import SensorInput
from gems_control.nodes.diagnostics import Diagnostics
from gems_control.nodes.goals import GoalTopics
from gems_control.nodes.loop import Inbox, LoopNode, Waiter, run
from gems_control.nodes.markers import RATE, Markers
from gems_control.nodes.parameters import (
    LiveParameters,
    Proposal,
    describe,
    document_with_overrides,
)
from gems_control.nodes.trajectories import TrajectoryTopics
from gems_control.serialization.cdr import JointStateReader, JointStateWriter
from gems_control.vmc import Controller, Energy
from gems_control.vmc.drawing import Drawing
from gems_control.vmc.live import LiveController
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parameters import START
from gems_control.vmc.stability import Stability
from gems_description.errors import GemsError, InputError
from gems_description.files.document import Section, read_document

_FIRST_STEP, _LONGEST_STEP = 0.001, 0.01  # s
_SENSORS_START = 5.0  # s after which a first state that cannot be used is worth an error
_FILE = ParameterDescriptor(
    description="Mechanism file; another one is blended in", dynamic_typing=True
)


class VmcNode(LoopNode):
    """While the gate holds the robot, this node keeps its goals at the present pose."""

    def __init__(self) -> None:
        super().__init__("vmc")
        self._standing = self.stands()
        given = self._parameter_overrides.get("mechanism")
        self._path = str(
            find_file(
                str(given.value if given else "") or ("stand" if self._standing else "reach"),
                "mechanism",
            )
        )
        self._document = document_with_overrides(self, self._read(self._path))
        self._gate_mode = ""
        self._from_topics: set[str] = set()
        self._unrecorded: set[str] = set()
        self._subscribed: list[GoalTopics | TrajectoryTopics] = []
        self._redeclare = False

    def prepare(self) -> None:
        self._robot = Robot.from_urdf_text(
            self.wait_for_description(), self._standing, topics.DESCRIPTION
        )
        self._estimator = BaseEstimator(self._robot) if self._standing else None
        self._live, self._stability = self._build(self._document)
        self._live_parameters = LiveParameters(self, self._propose)
        self._expose()
        self._energy = self.create_publisher(Float64MultiArray, topics.ENERGY, 5)
        self.add_post_set_parameters_callback(self._after_set)
        self.create_subscription(
            String, topics.GATE_STATE, self._follow_gate, topics.LATCHED_HISTORY
        )
        self.create_service(Trigger, "~/reload", self._reload)
        self._diagnostics = Diagnostics(self, lambda: self._trajectories.statuses())
        Markers(self, self._robot.model.root, lambda: self._drawing())
        self.every(1 / RATE, self._publish_energy, only_while=self._energy.get_subscription_count)
        self._recording = self.dormant_timer(0.1, self._record_goals)
        self.get_logger().info(
            f"{len(self._live.mechanism.components)} components from {self._path}"
        )

    def loop(self) -> None:
        names = self._robot.joint_names
        inbox = Inbox(self, JointState, topics.STATES)
        waiter, publish = (
            Waiter(self, inbox),
            self.create_publisher(JointState, topics.REQUESTS, topics.OFFERED).publish,
        )
        q, v = state = np.zeros((2, len(names)))
        reader = JointStateReader(names, state, ("position", "velocity"), recode=inbox.recode)
        request, answered = JointStateWriter(names, effort_only=True), None
        sensors = self._estimator and SensorInput(self, self._robot.model, self._estimator.readings)
        since = time.perf_counter()
        while not self.closing:
            self.tend()
            waiter.wait(0.05)
            if not (taken := inbox.take()):
                continue
            started = time.perf_counter()
            try:
                stamp = reader.read(taken[0])
                if stamp != answered:
                    if sensors:
                        sensors.poll()
                    dt = 0.0 if answered is None else (stamp - answered) * 1e-9
                    if dt <= 0 or self._held():
                        self._live.restart()
                    request.effort[:] = self._live.step(
                        q, v, min(dt, _LONGEST_STEP) if dt > 0 else _FIRST_STEP
                    )
                    answered = stamp
            except GemsError as error:
                # No request follows, so the gate takes over.
                if answered is not None or started - since > _SENSORS_START:
                    self.get_logger().error(
                        f"no torque for this joint state: {error}", throttle_duration_sec=1.0
                    )
                continue
            publish(request.serialize(stamp))
            self._diagnostics.note(time.perf_counter() - started)

    def _read(self, path: str) -> Section:
        return with_balance(read_document(path)) if self._standing else read_document(path)

    def _build(self, document: Section) -> tuple[LiveController, Stability]:
        mechanism = Mechanism(self._robot, document)
        controller, stability = Controller(mechanism), Stability(mechanism)
        live = (
            StandingController(controller, self._estimator)
            if self._estimator
            else LiveController(controller)
        )
        try:
            stability.check()
        except InputError as error:
            raise document.error("", str(error)) from None
        return live, stability

    def _expose(self) -> None:
        """Declare the present mechanism's parameters and topics."""
        mechanism = self._live.mechanism
        values = mechanism.parameters() | {"mechanism": self._path}
        descriptors = dict.fromkeys(mechanism.structure, describe(None)) | {"mechanism": _FILE}
        for path, setting in mechanism.settings.items():
            descriptors[path] = describe(setting.parameter, setting.parameter.unit_on(setting.axes))
        self._live_parameters.declare(values, descriptors)
        self._drawing = Drawing(self._live.controller)
        for old in self._subscribed:
            old.close()
        self._trajectories = TrajectoryTopics(self, self._live.controller, self._held)
        self._subscribed = [
            self._trajectories,
            GoalTopics(self, self._live.controller, self._take_goal),
        ]

    def _held(self) -> str:
        return self._gate_mode if self._gate_mode in ("waiting", "stopped") else ""

    def _propose(self, raw: dict[str, Any]) -> Proposal:
        # The same path changes nothing, so that loading a parameter dump does not undo itself.
        if (path := raw.pop("mechanism", self._path)) != self._path:
            if raw or not isinstance(path, str):
                raise InputError(
                    "mechanism: expected a file's path, set apart from other parameters"
                )
            path = str(find_file(path, "mechanism"))
            built = self._build(self._read(path))
            return {"mechanism": path}, lambda: self._swap(path, *built)
        changes = self._live.mechanism.read_changes(raw)
        self._stability.check(changes)

        def apply() -> None:
            self._from_topics -= changes.keys()
            self._live.change(changes)

        known = self._live.mechanism.parameters()
        return {name: changes.get(name, known[name]) for name in raw}, apply

    def _swap(self, path: str, live: LiveController, stability: Stability) -> None:
        live.take_over_from(self._live)
        self._path, self._live, self._stability, self._redeclare = path, live, stability, True
        self._from_topics, self._unrecorded = set(), set()
        self.get_logger().info(f"blending into {path}")

    def _after_set(self, _: Any = None) -> None:
        if self._redeclare:
            self._redeclare = False
            self._expose()

    def _reload(self, _: Any, response: Any) -> Any:
        try:
            self._swap(self._path, *self._build(self._read(self._path)))
        except GemsError as error:
            response.message = str(error)
            return response
        self._after_set()
        response.success, response.message = True, f"blending into {self._path}"
        return response

    def _take_goal(self, path: str, goal: list[float]) -> None:
        self._live.change(self._live.mechanism.read_changes({path: goal}))
        self._from_topics.add(path)
        self._record_soon({path})

    def _follow_gate(self, message: String) -> None:
        mode = message.data.partition(":")[0]
        if mode == "stopped" and self._gate_mode in ("running", "limited"):
            # A stop cancels the motion that was commanded. Where obstacles are stays true.
            cancelled = self._from_topics & {
                part.settings["goal"].path for part in self._live.pulled
            }
            self._live.restart()
            self._live.change(dict.fromkeys(cancelled, START))
            self._from_topics -= cancelled
            self._record_soon(cancelled)
        self._gate_mode = mode

    def _record_soon(self, paths: set[str]) -> None:
        """Goals may stream in faster than it is worth setting their parameters."""
        self._unrecorded |= paths
        if self._recording.is_canceled():
            self._recording.reset()

    def _record_goals(self) -> None:
        self._recording.cancel()
        settings, paths, self._unrecorded = self._live.mechanism.settings, self._unrecorded, set()
        self._live_parameters.record({path: settings[path].value for path in paths})

    def _publish_energy(self) -> None:
        size = len(Energy._fields)
        message = Float64MultiArray(data=self._live.controller.energy)
        message.layout.dim = [
            MultiArrayDimension(label=" ".join(Energy._fields), size=size, stride=size)
        ]
        self._energy.publish(message)


def main() -> int:
    return run("vmc", VmcNode)


if __name__ == "__main__":
    main()
