"""A session's calls, on the nodes' own cycles and a simulated robot in the script's process."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.bags import writer
from gems_control.bringup.setups import find_file
from gems_control.identification.tap import Tap
from gems_control.runtime import goals, messages, steering
from gems_control.runtime.contacts import ContactWrenches, Touch
from gems_control.runtime.dumps import mechanism_text
from gems_control.runtime.grippers import Aim, Grip, GripperStatus, ModeSwitch
from gems_control.runtime.limit_changes import LimitChanges
from gems_control.runtime.progress import GoalStatus, Progress
from gems_control.runtime.tuning import Tuning
from gems_control.runtime.values import FEEDBACK_PERIOD, Values
from gems_control.scripting.errors import StoppedError
from gems_control.scripting.observing import GateState
from gems_control.scripting.recording import JOINT_STATE, POSE, Recording
from gems_control.simulation.rig import Rig
from gems_control.simulation.wire import Sample
from gems_control.vmc import JointTrajectory
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_description.errors import GemsError, InputError, unknown
from gems_description.model import Array


class LocalBackend:
    """A `Backend` whose time passes only in `advance`.

    Attributes:
        on_step: Called after each step of the simulation.
    """

    def __init__(self, loop: Rig, tuning: Tuning) -> None:
        self.on_step: list[Callable[[], object]] = []
        self._loop = loop
        self._gate = loop.gate
        self._tuning = tuning
        self._cycle = tuning.cycle
        self._progress = Progress(self._cycle)
        self._wrenches = ContactWrenches(self._gate.limits)
        self._limit_changes: LimitChanges | None = None
        self._steps_per_report = max(round(FEEDBACK_PERIOD / loop.simulation.period), 1)
        self._state = np.zeros(0)
        self._grips = {g.name: Grip(g) for g in self._gate.limits.robot.model.grippers}
        self._modes = ModeSwitch(list(self._grips.values()), self._switch_mode)
        self._recording: Recording | None = None
        self._alter = loop.on_sample
        loop.on_sample = self._keep

    def _keep(self, sample: Sample) -> None:
        self._alter(sample)
        if sample.state is not None:
            self._state = sample.state

    @property
    def mechanism(self) -> Mechanism:
        return self._tuning.mechanism

    def time(self) -> float:
        return self._loop.simulation.time

    def advance(self, seconds: float) -> None:
        simulation = self._loop.simulation
        for _ in range(max(round(seconds / simulation.period), 1)):
            self._loop.step()
            if self._recording:
                self._recording.note_step()
            if simulation.steps % self._steps_per_report == 0:
                self._report()
            for callback in self.on_step:
                callback()

    def _report(self) -> None:
        """Stand for the topics that go from the gate to vmc, and for vmc's timer."""
        self._progress.update()
        self._turn_grippers(self._steps_per_report * self._loop.simulation.period)
        if self._recording:
            self._recording.note_feedback(self._wrenches, self._grips)
        for name in self._cycle.live.controller.force_loops:
            point = self.mechanism.structure.get(f"components.{name}.point")
            if point and (touch := Touch.of(self._gate)):
                force = self._wrenches.at(point, touch)[:3]
                goals.send_force(self._cycle, name, self._wrenches.frame, force)

    def _turn_grippers(self, dt: float) -> None:
        simulation = self._loop.simulation
        for name, grip in self._grips.items():
            gripper = simulation.grippers[name]
            grip.update(simulation.plant.q[gripper.places].tolist(), dt)
            grip.follow_gate(self._gate.running)
            gripper.servo.aim = grip.aim
        self._modes.update()

    def _switch_mode(self, mode: str) -> None:
        self.set("safety", {"mode": mode})

    def gripper_status(self, name: str) -> GripperStatus:
        self._turn_grippers(0.0)
        return self._grips[name].status

    def send_gripper(self, name: str, aim: Aim, stamp: int) -> None:
        if self._recording:
            data = messages.joints_message(stamp, {name: aim.width}, [aim.force])
            self._recording.add(f"/gripper/{name}/command", data, JOINT_STATE)
        self._grips[name].command(*aim, stamp)

    @contextlib.contextmanager
    def record(self, path: Path) -> Iterator[None]:
        with writer.new_bag(path, writer.DESCRIPTION) as write:
            self._recording = Recording(self._loop, write)
            try:
                yield
            finally:
                self._recording = None

    def _note_timed(
        self, family: str, part: Part, path: goals.PosePath | JointTrajectory | None
    ) -> None:
        if self._recording and path:
            self._recording.add(f"/vmc/{family}/{part.name}", *messages.timed_message(path))

    def gate_states(self) -> Sequence[str]:
        return self._loop.gate_end.states

    def joint_state(self) -> Array:
        return self._state

    @contextlib.contextmanager
    def tap(self) -> Iterator[Tap]:
        tap = Tap()
        end = self._loop.gate_end
        send = end.on_command

        def overhear(torque: Array) -> None:
            tap.commands.append((end.sample.stamp, torque.copy()))
            send(torque)

        def keep() -> None:
            if end.sample.state is not None:
                tap.states.append((end.sample.stamp, end.sample.state))
            if (margin := self._gate.checks.monitors["tripwire"].margin()) is not None:
                tap.margins.append(margin)

        end.on_command = overhear
        self.on_step.append(keep)
        try:
            yield tap
        finally:
            end.on_command = send
            self.on_step.remove(keep)

    def root_pose(self) -> Array:
        state = self._loop.gating.root_state()
        assert state
        return state[1]

    def _values(self) -> Values:
        if not self._cycle.live.has_started:
            self.advance(0.0)
        if not (values := Values.of(self._cycle)):
            raise GemsError(f"vmc cannot run: {self._cycle.fault}")
        return values

    def value(self, part: Part) -> Array:
        return self._values().value(part)

    def force_on(self, part: Part) -> Array:
        """Of all components on a coordinate."""
        controller = self._cycle.live.controller
        acting = (p for p in controller.mechanism.components.values() if p.sources == [part])
        return sum((controller.force(p.name) for p in acting), np.zeros(part.signal.axes.size))

    def setpoint(self, part: Part) -> Array:
        return self._values().setpoint(part)

    def wrench(self, point: str) -> Array:
        if not (touch := Touch.of(self._gate)):
            raise StoppedError(*GateState.of(self._gate.state))
        return self._wrenches.at(point, touch)

    def status(self, part: Part) -> GoalStatus:
        return self._progress.statuses.get(part.name, GoalStatus())

    def send_pose(
        self, part: Part, frame: str, position: Array | None, orientation: Array | None, stamp: int
    ) -> None:
        if self._recording:
            family = "goal" if position is None or orientation is None else "pose"
            halves = ((position, (0.0, 0.0, 0.0)), (orientation, (0.0, 0.0, 0.0, 1.0)))
            pose = [x for half, absent in halves for x in (absent if half is None else half)]
            data = messages.doubles_message(stamp, frame, pose)
            self._recording.add(f"/vmc/{family}/{part.name}", data, POSE)
        with self._progress.receiving(part.name, stamp) as moved:
            moved += goals.send_pose(self._cycle, part, frame, position, orientation)

    def send_joints(self, part: Part, positions: Mapping[str, float], stamp: int) -> None:
        if self._recording:
            data = messages.joints_message(stamp, positions)
            self._recording.add(f"/vmc/goal/{part.name}", data, JOINT_STATE)
        with self._progress.receiving(part.name, stamp) as moved:
            moved += goals.send_joints(self._cycle, part, list(positions), list(positions.values()))

    def send_path(self, part: Part, path: goals.PosePath | None) -> None:
        self._note_timed("path", part, path)
        with self._progress.receiving(part.name) as moved:
            moved += goals.send_path(self._cycle, part, path)

    def send_chunk(self, part: Part, chunk: goals.PosePath | JointTrajectory) -> None:
        self._note_timed("chunk", part, chunk)
        with self._progress.receiving(part.name) as moved:
            moved += goals.send_chunk(self._cycle, part, chunk)

    def send_trajectory(self, part: Part, trajectory: JointTrajectory | None) -> None:
        self._note_timed("trajectory", part, trajectory)
        with self._progress.receiving(part.name) as moved:
            moved += goals.send_trajectory(self._cycle, part.name, trajectory)

    def walks(self) -> bool:
        return self.mechanism.walks

    def gait_status(self) -> GoalStatus:
        return self._progress.statuses.get(steering.GAIT, GoalStatus())

    def send_velocity(self, forward: float, left: float, turn_rate: float) -> None:
        steering.send_velocity(self._cycle, forward, left, turn_rate)

    def send_destination(self, frame: str, position: Array, orientation: Array) -> None:
        with self._progress.receiving(steering.GAIT):
            steering.send_destination(self._cycle, frame, position.tolist(), orientation.tolist())

    def parameters(self, node: str) -> dict[str, Any]:
        if _is_gate(node):
            return self._gate.limits.parameters()
        return self.mechanism.parameters() | {"mechanism": self._tuning.path}

    def tuned(self) -> str:
        return mechanism_text(self._tuning.configured())

    def set(self, node: str, values: Mapping[str, Any]) -> None:
        if _is_gate(node):
            self._limit_changes = self._limit_changes or LimitChanges(self._loop.gating)
            self._limit_changes.set(values)
            return
        self._tuning.propose_parameters(values, lambda name: find_file(name, "mechanism"))[1]()
        if not self._cycle.live.has_started:
            self.advance(0.0)

    def trigger(self, service: str) -> None:
        gating = self._loop.gating
        actions: dict[str, Callable[[], object]] = {
            "stop": lambda: self._gate.stop("asked for on safety/stop"),
            "reset": gating.reset,
            "tare": self._gate.tare,
        }
        actions[service]()
        gating.announce(self._loop.gate_end)

    def close(self) -> None:
        self._loop.simulation.plant.close()


def _is_gate(node: str) -> bool:
    if node not in ("vmc", "safety"):
        raise InputError(unknown("node", node, ("vmc", "safety")))
    return node == "safety"
