"""The `gazebo_stepper` node: starts the controllers in a paused Gazebo, and steps it for the gate.

Left to itself Gazebo waits for nobody, so a standing robot would fall while the nodes compile, and
a busy machine would stop the gate.
"""

import importlib
import time

from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from gems_control.bringup.controllers import MANAGER_TIMEOUT
from gems_control.bringup.handover import Switch
from gems_control.nodes import topics
from gems_control.nodes.common.loop import Inbox, LoopNode, Waiter, run
from gems_control.nodes.controllers.manager import Manager
from gems_control.serialization import cdr
from gems_description.errors import GemsError
from gems_description.gazebo import STEP, WORLD_CONTROL
from gems_description.ros2_control import EFFORT_CONTROLLER

_PATIENCE = 0.3  # s after which an unanswered state is taken as lost
_STEP_WHILE_SWITCHING = 0.05  # s of wall time
_ANSWERS_FIRST = 3
_LANDING = 200_000_000  # ns


class GazeboStepper(LoopNode):
    """In lockstep it also publishes ``/clock``: each step's time as soon as the last state is out.

    The manager stamps a state with the newest time that it has received. Gazebo's own clock races
    the step through the bridge, so that stamps would repeat and skip.
    """

    def __init__(self) -> None:
        super().__init__("gazebo_stepper")
        self._controller = self.constant("controller", EFFORT_CONTROLLER, "The forward controller")
        self._broadcasters = self.constant(
            "broadcasters", [], "That of the joints, then any others"
        )
        self._file = self.constant("controllers_file", "", "File to load them all from")
        self._steps = round(self.number("steps_per_state", 1, "Physics steps to a joint state"))
        self._lockstep = self.flag("lockstep", "Wait for every command, not only for the first")
        self._manager = Manager(self)
        service = importlib.import_module("ros_gz_interfaces.srv").ControlWorld
        self._world = self.create_client(service, WORLD_CONTROL)
        self._request = service.Request()
        self._request.world_control.pause = True
        self._request.world_control.multi_step = self._steps
        self._clock_topic = self.create_publisher(Clock, "/clock", 1) if self._lockstep else None
        self._commands = Inbox(self, Float64MultiArray, f"{self._controller}/commands")
        self._states = Inbox(self, JointState, topics.STATES)
        self._waiter = Waiter(self, self._states, self._commands)
        self._period = round(1e9 * STEP) * self._steps  # ns
        self._time = 0  # ns that Gazebo has been told to reach
        self._announced = 0  # ns on /clock

    def run(self) -> None:
        try:
            self._start_controllers()
        except GemsError:
            if not self.closing:  # Otherwise Gazebo has ended first.
                raise
        self._claim_processor()
        while self._lockstep and not self.closing:
            self._step()
        if not self.closing:
            self._request.world_control.pause = False
            self._request.world_control.multi_step = 0
            self.wait_for("Gazebo to run", self._world.call_async(self._request).done)

    def _start_controllers(self) -> None:
        self._manager.wait_until_up(MANAGER_TIMEOUT)
        self._manager.configure([*self._broadcasters, self._controller], self._file)
        self.wait_for(WORLD_CONTROL, self._world.service_is_ready)
        requests = self.resolve_topic_name(topics.REQUESTS)
        self.wait_for("the controller", lambda: self.count_publishers(requests))
        self.wait_for("the gate", self._commands.subscription.get_publisher_count)
        self._switch_on(self._broadcasters[0])
        if sensors := self._broadcasters[1:]:
            self._let_land()
            self._switch_on(*sensors)
        # Active without a command, the joints would be limp. Until then the plugin holds them.
        for _ in range(_ANSWERS_FIRST):
            self.wait_for("the gate's commands", self._step)
        self._switch_on(self._controller)
        self.get_logger().info(f"{self._controller} is active after {1e-6 * self._time:g} ms")

    def _let_land(self) -> None:
        """In its first step the engine finds the legs still straight, and throws the robot up."""
        waiter = Waiter(self, self._states)
        while self._time < _LANDING and not self.closing:
            self._advance()
            waiter.wait(_PATIENCE)
            self._states.take()

    def _switch_on(self, *names: str) -> None:
        """The manager switches in one of its cycles, so the world must move meanwhile."""
        switch = Switch(activate=names)
        future = self._manager.begin_switch(switch)
        while not (future.done() or self.closing):
            self.executor_beside.spin_until_future_complete(future, _STEP_WHILE_SWITCHING)
            if not future.done():
                self._step()
        self._manager.finish_switch(switch, future)

    def _announce_next_step(self) -> None:
        if self._clock_topic and self._announced <= self._time:
            self._announced = self._time + self._period
            self._clock_topic.publish(Clock(clock=Time(nanoseconds=self._announced).to_msg()))

    def _advance(self) -> None:
        """Have Gazebo run to the next joint state."""
        self._announce_next_step()
        self._time += self._period
        # The state is the reply that counts.
        self._world.remove_pending_request(self._world.call_async(self._request))

    def _step(self) -> bool:
        """Advance, and say whether the gate answered the new state in time."""
        self._advance()
        deadline = time.monotonic() + _PATIENCE
        while (left := deadline - time.monotonic()) > 0:
            self._waiter.wait(left)
            if (state := self._states.take_plain()) and cdr.stamp_of(state) >= self._time:
                self._announce_next_step()
            if command := self._commands.take_plain():
                answered = cdr.read_command(command)[1]
                if answered is None or answered >= self._time or not self._lockstep:
                    return True
        return False


def main() -> int:
    return run("gazebo_stepper", GazeboStepper)
