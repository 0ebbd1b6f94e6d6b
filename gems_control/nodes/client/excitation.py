"""Moving a running robot along a trajectory, through vmc and the gate, and recording it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from gems_control.bags import writer
from gems_control.dynamics import Robot
from gems_control.identification.excitation import Bounds, design
from gems_control.identification.tracking import PATH, tracking, with_held_shapes
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.common.loop import Inbox
from gems_control.nodes.vmc.trajectories import to_message
from gems_control.reporting.progress import Progress
from gems_control.serialization.cdr import JointStateReader, stamp_of
from gems_control.vmc import JointTrajectory
from gems_description.errors import GemsError, InputError

_SETTLE = 1.0  # s of the robot's time, after a change of mechanism
_MOVED = 0.1  # rad


class _Recorder:
    def __init__(self, client: Client, robot: Robot) -> None:
        qos = QoSProfile(depth=5000, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._client = client
        self._inbox = Inbox(client.node, JointState, topics.STATES, qos)
        self.q = np.zeros((1, robot.nq))
        self._reader = JointStateReader(robot.joint_names, self.q, ("position",))
        self._states_before = len(client.gate_states)

    def _check_the_gate(self) -> None:
        """A stop ends the run, even if a reset has followed it."""
        for state in self._client.gate_states[self._states_before :]:
            if state.startswith("stopped"):
                hint = ". If the model is far off, raise tripwire.model_error while you identify"
                raise GemsError(f"the gate {state}" + hint * ("tripwire" in state))

    def states(self, seconds: float) -> Iterator[tuple[float, bytes]]:
        """Each state from now on, with its time, for `seconds` of the robot's own."""
        client = self._client
        first = None
        elapsed = 0.0
        client.turn()
        while self._inbox.take():
            pass
        while elapsed < seconds:
            data = client.wait(topics.STATES, self._inbox.take_plain)
            self._check_the_gate()
            try:
                stamp = self._reader.read(data)
            except InputError:  # Such as a gripper's states. The gate stops for want of the others.
                continue
            first = stamp if first is None else first
            elapsed = 1e-9 * (stamp - first)
            yield elapsed, data

    def let_pass(self, seconds: float) -> None:
        for _ in self.states(seconds):
            pass

    def record(self, trajectory: JointTrajectory, urdf: str, bag: Path) -> None:
        client = self._client
        shown = 0.0
        reports = client.collect(DiagnosticArray, topics.DIAGNOSTICS)
        with (
            writer.new_bag(bag, writer.DESCRIPTION, writer.STATES) as write,
            Progress("moving", trajectory.duration) as progress,
        ):
            client.publish(topics.TRAJECTORIES + PATH, to_message(trajectory))
            for count, (elapsed, data) in enumerate(self.states(trajectory.duration + _SETTLE)):
                if not count:
                    write(writer.DESCRIPTION, stamp_of(data), urdf)
                write(writer.STATES, stamp_of(data), data)
                if count % 100 == 0:
                    client.turn()
                    progress.advance(elapsed - shown)
                    shown = elapsed
                while reports:
                    for status in reports.pop().status:
                        if status.name.endswith(f"trajectory {PATH}") and ":" in status.message:
                            raise GemsError(f"vmc {status.message}")


def excite(
    client: Client, bag: Path, seconds: float, bounds: Bounds, seed: int = 0, urdf: str = ""
) -> None:
    """Design a motion from where the robot is, run it, and record its joint states in `bag`.

    `urdf` stands in for the robot's own description, as when a robot file was laid over that.
    """
    urdf = urdf or client.description()
    robot = Robot.from_urdf_text(urdf)
    if client.parameters("vmc", ["node.mount"])["node.mount"] != "gantry":
        raise GemsError("identification needs the root held still; use the mount 'gantry'")
    if client.wait("the gate's state", lambda: client.gate_state).startswith(
        ("waiting", "stopped")
    ):
        raise GemsError(f"the gate is {client.gate_state}; reset it first")
    robot = with_held_shapes(client, robot)
    recorder = _Recorder(client, robot)
    with tracking(client, robot, lambda: client.trigger("safety/stop")):
        recorder.let_pass(_SETTLE)
        with Progress("designing the motion", seconds) as progress:
            trajectory = design(robot, recorder.q[0], seconds, bounds, seed, progress.advance)
        recorder.let_pass(0.1)
        if abs(recorder.q[0] - trajectory.points[0, 0]).max() > _MOVED:
            raise GemsError(
                "the robot moved while its motion was designed, or is outside its soft limits"
            )
        client.attend()
        try:
            recorder.record(trajectory, urdf, bag)
        finally:
            client.leave()  # The tuning that it gives back is not its own.
