"""Trajectories that arrive on ``vmc/trajectory/<coordinate>``."""

import functools
from collections.abc import Iterator
from typing import Any

from rclpy.duration import Duration
from trajectory_msgs import msg

from gems_control.nodes import topics
from gems_control.nodes.common.diagnostics import OK, WARN, Status
from gems_control.nodes.common.endpoints import plain
from gems_control.nodes.common.loop import LoopNode
from gems_control.nodes.common.presence import split_signature
from gems_control.nodes.vmc.feedback import StatusTopics
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.goals import send_trajectory
from gems_control.serialization import cdr
from gems_control.vmc import JointTrajectory
from gems_control.vmc.tracking.trajectory import check_size
from gems_description.errors import InputError


def from_bytes(data: bytes) -> JointTrajectory | None:
    """None for a message without points, which asks for a stop."""
    names, times, tables = cdr.read_trajectory(data, check_size)
    return JointTrajectory(names, times, *tables) if len(times) else None


def to_message(trajectory: JointTrajectory) -> Any:
    points = [
        msg.JointTrajectoryPoint(
            positions=q,
            velocities=v,
            accelerations=a,
            time_from_start=Duration(seconds=time).to_msg(),
        )
        for time, (q, v, a) in zip(
            trajectory.times.tolist(), trajectory.points.tolist(), strict=True
        )
    ]
    return msg.JointTrajectory(joint_names=list(trajectory.names), points=points)


class TrajectoryTopics:
    """Subscribes for each `TrajectoryError` of the running mechanism.

    Messages are taken serialized: rclpy would keep the interpreter from the loop while it decodes.
    """

    def __init__(self, node: LoopNode, cycle: ControlCycle, statuses: StatusTopics) -> None:
        self._status_topics = statuses
        self._node = node
        self._cycle = cycle
        self._controller = cycle.live.controller
        self._refusals: dict[str, str] = {}
        self._subscriptions = [
            node.create_subscription(
                msg.JointTrajectory,
                topics.TRAJECTORIES + name,
                functools.partial(self._receive, name),
                10,
                raw=True,
            )
            for name in self._controller.trackers
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def statuses(self) -> list[Status]:
        return self._cycle.commands.call(lambda: list(self._statuses()))

    def _statuses(self) -> Iterator[Status]:
        for name, tracker in self._controller.trackers.items():
            text = self._refusals.get(name) or tracker.reference.status
            figures = {"largest error": float(abs(self._controller.value(name)).max())}
            figures |= {f"{key} [kg]": e.estimate[0] for key, e in tracker.estimators.items()}
            yield f"trajectory {name}", WARN if ":" in text else OK, text, figures

    def _receive(self, name: str, data: bytes) -> None:
        try:
            data = plain(data, msg.JointTrajectory)
            stamp = cdr.stamp_of(data)
            _, sender = split_signature(cdr.frame_of(data))
            with self._status_topics.receiving(name, stamp, sender) as moved:
                trajectory = from_bytes(data)
                delay = stamp and 1e-9 * (stamp - self._node.now())
                moved += send_trajectory(self._cycle, name, trajectory, delay)
            self._refusals.pop(name, None)
        except InputError as error:
            self._refusals[name] = f"refused: {error}"
            self._node.get_logger().error(
                f"ignored a trajectory on {topics.TRAJECTORIES}{name}: {error}",
                throttle_duration_sec=1.0,
            )
