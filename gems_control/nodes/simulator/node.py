"""The `simulator` node: a simulated robot behind ros2_control's topics."""

if __name__ == "__main__":  # Before the imports, which take seconds.
    from gems_description.signals import end_at_once

    end_at_once()

import functools
import itertools
import math
import time
from typing import Any

import pinocchio as pin
from geometry_msgs.msg import Point, Pose, PoseArray, WrenchStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import SetBool

from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.common.body_sensors import SensorOutput
from gems_control.nodes.common.endpoints import Inbox, Waiter, parameter_overrides
from gems_control.nodes.common.loop import LoopNode, run
from gems_control.nodes.common.markers import Markers
from gems_control.nodes.common.odometry import odometry
from gems_control.nodes.common.parameters import LiveParameters, describe
from gems_control.nodes.common.rivals import (
    claim_plant,
    confine_simulator,
    end_if_manager_appears,
    refuse_manager,
)
from gems_control.reporting.figures import Figure, solid
from gems_control.runtime.tuning import Proposal
from gems_control.safety import Limits
from gems_control.serialization import cdr
from gems_control.simulation.gazebo_plant import GazeboPlant
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import Scene, load_scene
from gems_control.simulation.simulation import Simulation
from gems_control.vmc.parameters import Axes, extent
from gems_description.errors import InputError
from gems_description.files.document import to_choice
from gems_description.robot_file import adapted_urdf
from gems_description.urdf_reader import parse_urdf

_SLOW_JOB_EVERY = 0.01 / 6  # s; so each of the six slower topics has 100 Hz
_PEOPLE_EVERY = 50_000_000  # ns
_LATENCIES_EVERY = 500_000_000  # ns
_RESEND = 0.3  # s after which, in lockstep, an unanswered state is sent again
_CATCH_UP = 0.93  # share to which a late simulator shortens its periods
_MOST_BEHIND = 0.1  # s; it forgets older debts
_PACE_OVER = 5.0  # s over which the pace is measured
_PUSH_DURATION = extent("push_duration", "Simulated time for which a push lasts", "s", default=0.1)


class SimulatorNode(LoopNode):
    """It waits for the answer to each state: in lockstep for ever, else for ``node.patience``.

    It starts to do so with the first command, and for a standing robot in lockstep at once.
    """

    def __init__(self) -> None:
        super().__init__("simulator")
        scene = self.constant("scene", "", "Scene file with obstacles, battery and noise")
        self._scene = load_scene(scene) if scene else Scene()
        engine = self.constant("engine", "mujoco", "mujoco or gazebo")
        self._engine = to_choice(engine, "engine", ("mujoco", "gazebo"))
        self._urdf = self.constant("urdf", "", "URDF to simulate; the published one if empty")
        self._safety = self.constant("safety", "", "Safety file whose points' shapes collide too")
        self._standing = self.stands()
        self._robot_file = self.robot_file()
        self._lockstep = self.flag("node.lockstep", "Wait for the command that answers each state")
        self._checked = self.flag("node.checked", "No other robot is here, so do not listen first")
        self._patience = self.number(
            "node.patience", 0.0, "Time for which a late command is waited for", "s"
        )
        self._speed = self.number("node.speed", 1.0, "Most simulated seconds per real second")
        if self._speed <= 0:
            raise InputError(f"node.speed must be above 0, got {self._speed:g}")
        given = parameter_overrides(self).get("push_duration", _PUSH_DURATION.default)
        self._propose({"push_duration": given})[1]()
        descriptors = {"push_duration": describe(_PUSH_DURATION, "s")}
        LiveParameters(self, self._propose).declare(
            {"push_duration": self._push_duration}, descriptors
        )
        self._own_clock = bool(self.get_parameter("use_sim_time").value)
        self._commanded = False
        self._slow_jobs = itertools.cycle(
            (
                self._take_push,
                self._publish_battery,
                self._publish_clock,
                self._publish_truth,
                self._publish_latencies,
                self._publish_people,
            )
        )
        self._slow_debt = 0.0
        self._latencies_due = 0
        self._people_due = 0
        self._sent_at: dict[int, float] = {}
        self._latencies: list[float] = []
        self._peak_force = 0.0

    def _propose(self, raw: dict[str, Any]) -> Proposal:
        try:
            duration = _PUSH_DURATION.read(raw["push_duration"], Axes(1, ""))
        except InputError as error:
            raise InputError(f"push_duration: {error}") from None
        return {"push_duration": duration}, lambda: setattr(self, "_push_duration", duration)

    _push_duration: float

    def prepare(self) -> None:
        self._lock = claim_plant(self, self._checked)
        end_if_manager_appears(self)
        if self._urdf:
            urdf = adapted_urdf(self._robot_file, urdf=self._urdf)
        else:
            urdf = self.wait_for_description(self._robot_file, lambda: refuse_manager(self))
        model = parse_urdf(urdf, self._urdf or topics.DESCRIPTION)
        if self._safety:
            model = Limits.from_file(Robot(model), self._safety).with_tools(model)
        engine: Any = MujocoPlant
        if self._engine == "gazebo":
            for key in ("mass_error", "friction_error", "load_friction", "payloads", "drives"):
                if getattr(self._scene, key):
                    raise InputError(f"{key} is simulated in MuJoCo only")
            engine = functools.partial(GazeboPlant, urdf)
        self._simulation = simulation = Simulation(model, self._scene, engine, self._standing)
        self._period_ns = round(simulation.period * 1e9)
        self._sensors = SensorOutput(self, model) if self._standing else None
        self._controller = Node(
            model.plant.controller, namespace=self.get_namespace(), use_global_arguments=False
        )
        self._controller.declare_parameter(
            "joints", simulation.truth.joint_names, ParameterDescriptor(read_only=True)
        )
        self.executor_beside.add_node(self._controller)
        self._commands = Inbox(self, Float64MultiArray, topics.commands_of(model.plant.controller))
        self._heartbeats = Inbox(self, Float64MultiArray, topics.HEARTBEAT)
        self._servo = {
            interface: Inbox(self, Float64MultiArray, topics.commands_of(controller))
            for interface, controller in model.plant.servo.items()
        }
        scaling = model.plant.speed_scaling
        self._scaling = self.create_publisher(Float64, scaling, 1) if scaling else None
        self.create_service(SetBool, topics.OWN_STOP, self._stop_itself)
        self._grips = {
            gripper: Inbox(
                self,
                Float64MultiArray,
                topics.commands_of(gripper.controller)
                if gripper.controller
                else topics.simulated_gripper(gripper.name),
            )
            for gripper in model.grippers
        }
        self._pushes = Inbox(self, WrenchStamped, topics.PUSH, 10)
        self._states = self.create_publisher(JointState, topics.STATES, topics.OFFERED)
        self._battery = self.create_publisher(BatteryState, topics.BATTERY, 10)
        self._odometry = self.create_publisher(Odometry, topics.ODOMETRY, 10)
        self._contact_force = self.create_publisher(Float64, topics.CONTACT_FORCE, 100)
        self._latency = self.create_publisher(Float64MultiArray, topics.LATENCY, 100)
        self._people = self.create_publisher(PoseArray, topics.PEOPLE, topics.OFFERED)
        self._clock_topic = self.create_publisher(Clock, "/clock", 1) if self._own_clock else None
        self._battery_state = BatteryState(
            present=True,
            temperature=math.nan,
            charge=math.nan,
            capacity=math.nan,
            design_capacity=math.nan,
        )
        Markers(self, model.root, self._draw, rate=10.0)
        self._paced_from = (math.nan, 0.0)
        self.chores.append(self._tell_if_slow)

    def _stop_itself(self, request: Any, response: Any) -> Any:
        self._simulation.stopped = request.data
        response.success = True
        return response

    def _tell_if_slow(self) -> None:
        now = time.monotonic()
        then, simulated = self._paced_from
        if now - then < _PACE_OVER:
            return
        self._paced_from = (now, self._simulation.time)
        pace = (self._simulation.time - simulated) / (now - then)
        if pace < 0.95 * min(self._speed, 1.0) and not self._lockstep:
            self.get_logger().warning(
                f"this host simulates at {pace:.0%} of real time", throttle_duration_sec=60.0
            )

    def _draw(self) -> list[Figure]:
        """The obstacles, seen from the root. A step may be under way, which a picture forgives."""
        plant = self._simulation.plant
        if not isinstance(plant, MujocoPlant):
            return []
        root = pin.XYZQUATToSE3(plant.base()[0])
        figures = []
        for obstacle in self._scene.obstacles:
            shape = plant.data.geom(obstacle.name)
            pose = pin.SE3ToXYZQUAT(root.actInv(pin.SE3(shape.xmat.reshape(3, 3), shape.xpos)))
            figure = solid("obstacles", pose[:3].tolist(), obstacle.size, (0.6, 0.6, 0.6, 0.8))
            figures.append(figure._replace(orientation=tuple(pose[3:].tolist())))
        return figures

    def loop(self) -> None:
        simulation = self._simulation
        waiter = Waiter(self, self._commands)
        writer = cdr.JointStateWriter(simulation.joint_names)
        stamp = self._period_ns if self._own_clock else time.time_ns()
        period = simulation.period / self._speed
        lead = 0.0
        due = until = time.perf_counter()
        try:
            while not self.closing:
                writer.position[:], writer.velocity[:], writer.effort[:] = simulation.measure()
                state = writer.serialize(stamp)
                self._publish_sensors(stamp)
                sent = time.perf_counter()
                if not simulation.sample_lost:
                    self._sent_at[stamp] = sent
                    self._states.publish(state)
                due = max(due, sent - _MOST_BEHIND) + period
                # Waking and stepping take time, so the wait ends that much before the state is due.
                lead += 0.02 * (min(sent - until, period / 2) - lead)
                until = max(due, sent + _CATCH_UP * period) - lead
                # A robot that stands on its drives' hold sags, so its start must not depend on the gate's.
                waiting = self._lockstep and self._standing
                waiting |= self._commanded and (self._lockstep or self._patience > 0)
                waiting &= not simulation.sample_lost
                give_up = math.inf if self._lockstep else sent + self._patience
                while not self.closing and ((left := until - time.perf_counter()) > 0 or waiting):
                    waiter.wait(left if left > 0 else 0.05)
                    waiting &= not self._take_command(stamp)
                    if waiting and time.perf_counter() > give_up:
                        waiting = self._commanded = False
                    if waiting and time.perf_counter() - sent > _RESEND:
                        sent = time.perf_counter()
                        self._publish_sensors(stamp)
                        self._states.publish(state)
                self._take_command(stamp)
                self._between_states(stamp)
                simulation.step()
                self._peak_force = max(self._peak_force, simulation.plant.contact_force)
                stamp += self._period_ns
        finally:
            simulation.plant.close()

    def _publish_sensors(self, stamp: int) -> None:
        if self._sensors and self._simulation.sensors:
            self._sensors.publish(self._simulation.sensors.readings, stamp)

    def _take_command(self, stamp: int) -> bool:
        """Apply a command if one came, and say whether it answers the state of `stamp`."""
        if not (data := self._commands.take_plain()):
            return False
        now = time.perf_counter()
        torque, state, request = cdr.read_command(data)
        if request in self._sent_at:
            self._latencies.append(now - self._sent_at.pop(request))
        if len(torque) == len(self._simulation.actuated):
            self._simulation.command(torque)
            self._commanded = True
        elif len(torque):
            expected = len(self._simulation.actuated)
            self.get_logger().error(
                f"ignored a command of {len(torque)} torques for {expected} joints",
                throttle_duration_sec=1.0,
            )
        return state in (None, stamp)

    def _between_states(self, stamp: int) -> None:
        """The slower topics, spread over the steps so that none is long."""
        if beat := self._heartbeats.take_plain():
            for counter in cdr.read_command(beat)[0][:1]:
                self._simulation.heartbeat(counter)
        for interface, inbox in self._servo.items():
            if data := inbox.take_plain():
                self._simulation.command_servo(interface, cdr.read_command(data)[0])
        for gripper, inbox in self._grips.items():
            if data := inbox.take_plain():
                self._simulation.grippers[gripper.name].take(cdr.read_command(data)[0].tolist())
        self._slow_debt += self._simulation.period
        while self._slow_debt >= _SLOW_JOB_EVERY:
            self._slow_debt -= _SLOW_JOB_EVERY
            next(self._slow_jobs)(stamp)

    def _take_push(self, _: int) -> None:
        if push := self._pushes.take_decoded():
            parts = (push.wrench.force, push.wrench.torque)
            wrench = [getattr(part, axis) for part in parts for axis in "xyz"]
            try:
                self._simulation.push(push.header.frame_id, wrench, self._push_duration)
            except InputError as error:
                self.get_logger().error(f"ignored a push: {error}")

    def _publish_battery(self, stamp: int) -> None:
        battery = self._simulation.battery
        message = self._battery_state
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 1_000_000_000)
        message.voltage = battery.voltage
        message.current = -battery.current
        message.percentage = battery.charge
        self._battery.publish(message)

    def _publish_clock(self, stamp: int) -> None:
        if self._clock_topic:
            self._clock_topic.publish(Clock(clock=Time(nanoseconds=stamp).to_msg()))

    def _publish_truth(self, stamp: int) -> None:
        simulation = self._simulation
        if self._scaling:
            self._scaling.publish(Float64(data=0.0 if simulation.stopped else 100.0))
        if self._contact_force.get_subscription_count():
            self._contact_force.publish(Float64(data=self._peak_force))
        self._peak_force = 0.0
        if self._odometry.get_subscription_count():
            root = simulation.truth.model.root
            self._odometry.publish(odometry("world", root, stamp, *simulation.plant.base()))

    def _publish_people(self, stamp: int) -> None:
        if stamp < self._people_due or not self._standing:
            return
        self._people_due = stamp + _PEOPLE_EVERY
        places = self._simulation.people()
        message = PoseArray(poses=[Pose(position=Point(x=x, y=y, z=z)) for x, y, z in places])
        message.header.frame_id = self._simulation.truth.model.root
        message.header.stamp = Time(nanoseconds=stamp).to_msg()
        self._people.publish(message)

    def _publish_latencies(self, stamp: int) -> None:
        if stamp < self._latencies_due:
            return
        self._latencies_due = stamp + _LATENCIES_EVERY
        for old in [sent for sent in self._sent_at if sent < stamp - 50 * self._period_ns]:
            del self._sent_at[old]
            self._latencies.append(math.inf)
        if self._latency.get_subscription_count():
            self._latency.publish(Float64MultiArray(data=self._latencies))
        self._latencies = []


def main() -> int:
    confine_simulator()
    return run("simulator", SimulatorNode)


if __name__ == "__main__":
    main()
