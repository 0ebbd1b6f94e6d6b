"""The `vmc` node: answers every joint state with a torque request."""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import importlib.util
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from std_srvs.srv import Trigger

from gems_control.bringup import find_file
from gems_control.dynamics import Robot
from gems_control.legs.drawing import gait_figures
from gems_control.nodes import topics
from gems_control.nodes.common.contacts import ForceTopics
from gems_control.nodes.common.diagnostics import Diagnostics
from gems_control.nodes.common.endpoints import Waiter, parameter_overrides
from gems_control.nodes.common.loop import LoopNode, run
from gems_control.nodes.common.markers import RATE, Markers
from gems_control.nodes.common.parameters import (
    LiveParameters,
    describe,
    document_with_overrides,
)
from gems_control.nodes.common.presence import PresenceWatch
from gems_control.nodes.vmc.feedback import StatusTopics, ValueTopics
from gems_control.nodes.vmc.goals import GoalTopics
from gems_control.nodes.vmc.link import RosControlLink
from gems_control.nodes.vmc.overview import Overview
from gems_control.nodes.vmc.steering import SteeringTopics
from gems_control.nodes.vmc.trajectories import TrajectoryTopics
from gems_control.reporting.figures import Figure
from gems_control.runtime.dumps import mechanism_text
from gems_control.runtime.senders import Senders
from gems_control.runtime.tuning import Proposal, Tuning, read_mechanism
from gems_control.runtime.values import ESTIMATED_WORLD
from gems_control.vmc import Energy
from gems_control.vmc.drawing import Drawing
from gems_description.errors import GemsError

_TIME_FOR_RESULTS = 0.5  # s at the end, in which an action's clients are told
_WAKE = 0.01  # s after which commands are served although no state has come
_SENSORS_START = 5.0  # s before which a state that cannot be used is worth no error
_FILE = ParameterDescriptor(
    description="Mechanism file; another one is blended in", dynamic_typing=True
)


class VmcNode(LoopNode):
    """Runs a `ControlCycle` in its loop, and that cycle's `Tuning` beside it."""

    def __init__(self) -> None:
        super().__init__("vmc")
        self._standing = self.stands()
        self._robot_file = self.robot_file()
        kept = self.constant("node.tuning_file", "", "Where live tuning is kept for a restart")
        self._tuning_file = Path(kept) if kept else None
        given = str(
            parameter_overrides(self).get("mechanism") or self.file_beside_robot("mechanism")
        )
        places = self.constant("node.plugins", "", "More places whose plugins may be loaded live")
        listed = places if isinstance(places, list) else str(places).split(",")
        self._plugins = [name for place in listed if (name := str(place).strip())]
        self._path = str(find_file(given or ("stand" if self._standing else "reach"), "mechanism"))
        self._document = document_with_overrides(self, read_mechanism(self._path, self._standing))
        self._unrecorded: set[str] = set()
        self._subscribed: list[GoalTopics | TrajectoryTopics | ForceTopics] = []
        self._exposed: object = None
        self._switches: dict[str, Any] = {}

    def prepare(self) -> None:
        urdf = self.wait_for_description(self._robot_file)
        robot = Robot.from_urdf_text(urdf, self._standing, topics.DESCRIPTION)
        self._tuning = Tuning(robot, self._document, self._path, self._plugins)
        self._restore_tuning()
        self._cycle = cycle = self._tuning.cycle
        self._recording = self.dormant_timer(0.1, self._record)
        self._judging = self.dormant_timer(0.001, self._judge_timing)
        cycle.on_override = lambda paths: self.defer(lambda: self._record_soon(paths))
        cycle.on_new_lag = lambda: self.defer(self._judging.reset)
        self._live_parameters = LiveParameters(self, self._propose, selector="mechanism")
        self._statuses = StatusTopics(self, cycle)
        self._senders = Senders(self._tuning, self._statuses.progress)
        self._presences = PresenceWatch(self, self._release)
        self._statuses.on_motion = self._note_motion
        self._outputs: list[Any] = [ValueTopics(self, cycle), self._statuses]
        self._actions = None
        if importlib.util.find_spec("control_msgs"):
            from gems_control.nodes.vmc.actions import TrajectoryActions

            self._actions = TrajectoryActions(self, cycle, self._statuses)
            self._outputs.append(self._actions)
        self._steering = SteeringTopics(self, cycle, self._statuses)
        self._after_change()
        self._live_parameters.on_change = self._note_change
        self.create_service(Trigger, "~/reload", self._reload)
        self.create_service(Trigger, topics.DUMP, self._dump)
        self._energy = self.create_publisher(Float64MultiArray, topics.ENERGY, 5)
        self.every(1 / RATE, self._publish_energy, only_while=self._energy.get_subscription_count)
        self._diagnostics = Diagnostics(
            self,
            robot.model.plant.period,
            lambda: (*self._trajectories.statuses(), *self._steering.statuses()),
        )
        Markers(self, robot.model.root, self._draw)
        Overview(self, self._tuning)
        self._since = time.monotonic()
        self.chores.append(self._log_fault)
        self._link = RosControlLink(self, robot.model, self._standing)
        count = len(self._tuning.mechanism.components)
        self.get_logger().info(f"{count} components from {self._tuning.path}")

    def loop(self) -> None:
        waiter = Waiter(self, self._link.states)
        while not self.closing:
            self._turn(waiter)
        if self._actions and self._actions.busy:
            until = time.monotonic() + _TIME_FOR_RESULTS
            while time.monotonic() < until:
                self._turn(waiter)

    def _turn(self, waiter: Waiter) -> None:
        waiter.wait(_WAKE)
        started = time.perf_counter()
        if self._cycle.turn(self._link):
            self._diagnostics.note(time.perf_counter() - started)

    def _restore_tuning(self) -> None:
        try:
            if self._tuning_file and self._tuning.restore(self._tuning_file):
                self.get_logger().info("took back the live tuning from before the restart")
        except (GemsError, OSError) as error:
            self.get_logger().warning(f"the live tuning from before the restart is lost: {error}")

    def _log_fault(self) -> None:
        if not self._cycle.held and (unheard := self._forces.unheard()):
            self.get_logger().warning(
                f"nobody publishes {unheard[0]}, so its ForceRegulator corrects nothing",
                throttle_duration_sec=10.0,
                skip_first=True,
            )
        if (fault := self._cycle.fault) and time.monotonic() - self._since > _SENSORS_START:
            self.get_logger().error(
                f"no torque for this joint state: {fault}", throttle_duration_sec=1.0
            )

    def _judge_timing(self) -> None:
        self._judging.cancel()
        self._tuning.judge_timing()
        if objection := self._cycle.objection:
            self.get_logger().warning(objection, throttle_duration_sec=5.0)

    def _propose(self, raw: dict[str, Any]) -> Proposal:
        self._switches = self._senders.switches()
        return self._tuning.propose_parameters(raw, lambda name: find_file(name, "mechanism"))

    def _note_change(self, names: Collection[str], sender: str) -> None:
        if "mechanism" in names:
            self._senders.note_new_file()
        else:
            self._senders.note_change(sender, names, self._switches)
            self._presences.add(sender)
        self._after_change()

    def _note_motion(self, sender: str, coordinates: Collection[str]) -> None:
        self._senders.note_motion(sender, coordinates)
        self._presences.add(sender)

    def _release(self, sender: str) -> None:
        self._record_soon(self._senders.release(sender))
        self._statuses.watch()

    def _dump(self, _: Any, response: Any) -> Any:
        response.success = True
        response.message = mechanism_text(self._tuning.configured())
        return response

    def _reload(self, _: Any, response: Any) -> Any:
        try:
            self._tuning.reload()
        except GemsError as error:
            response.message = str(error)
            return response
        self._note_change(["mechanism"], "")
        response.success = True
        response.message = f"blending into {self._tuning.path}"
        return response

    def _after_change(self) -> None:
        if self._exposed is not self._cycle.live:
            if self._exposed:
                self.get_logger().info(f"blending into {self._tuning.path}")
            self._exposed = self._cycle.live
            self._expose()
        self._steering.expose()
        self._record_soon(set())

    def _expose(self) -> None:
        """Declare the present mechanism's parameters and topics."""
        mechanism = self._tuning.mechanism
        values = mechanism.parameters() | {"mechanism": self._tuning.path}
        descriptors = dict.fromkeys(mechanism.structure, describe(None)) | {"mechanism": _FILE}
        for path, setting in mechanism.settings.items():
            descriptors[path] = describe(setting.parameter, setting.parameter.unit_on(setting.axes))
        self._live_parameters.declare(values, descriptors)
        self._drawing = Drawing(self._cycle.live.controller)
        for old in self._subscribed:
            old.close()
        for output in self._outputs:
            output.expose()
        self._trajectories = TrajectoryTopics(self, self._cycle, self._statuses)
        self._forces = ForceTopics(self, self._cycle)
        goals = GoalTopics(self, self._cycle, self._statuses, self._record_soon)
        self._subscribed = [self._trajectories, self._forces, goals]

    def _record_soon(self, paths: set[str]) -> None:
        """Goals may stream in faster than it is worth setting their parameters."""
        self._unrecorded.update(paths)
        if self._recording.is_canceled():
            self._recording.reset()

    def _record(self) -> None:
        self._recording.cancel()
        paths = [self._unrecorded.pop() for _ in range(len(self._unrecorded))]
        values = self._cycle.commands.call(self._tuning.mechanism.parameters) if paths else {}
        self._live_parameters.record({path: values[path] for path in paths if path in values})
        try:
            if self._tuning_file:
                # A restarted node would not know whose regulators these are.
                self._tuning.save(self._tuning_file, instead=self._senders.idle_values)
        except OSError as error:
            self.get_logger().warning(f"live tuning will not outlast a restart: {error}", once=True)

    def _draw(self) -> list[Figure]:
        moment, steps = self._cycle.commands.call(lambda: (self._drawing.moment(), self._steps()))
        return self._drawing(moment) + steps

    def _steps(self) -> list[Figure]:
        walking = self._cycle.walking
        if not walking or not walking.has_started or self._cycle.held:
            return []
        return gait_figures(walking.walker, ESTIMATED_WORLD)

    def _publish_energy(self) -> None:
        size = len(Energy._fields)
        energy = self._cycle.commands.call(lambda: self._cycle.live.controller.energy)
        message = Float64MultiArray(data=energy)
        message.layout.dim = [
            MultiArrayDimension(label=" ".join(Energy._fields), size=size, stride=size)
        ]
        self._energy.publish(message)


def main() -> int:
    return run("vmc", VmcNode)


if __name__ == "__main__":
    main()
