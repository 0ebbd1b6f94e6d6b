"""Trajectories that arrive on ``vmc/trajectory/<coordinate>``."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.duration import Duration
from trajectory_msgs import msg

from gems_control.nodes import topics
from gems_control.nodes.diagnostics import OK, WARN, Status
from gems_control.nodes.loop import LoopNode
from gems_control.vmc import Controller, JointTrajectory
from gems_description.errors import InputError


def from_message(message: Any) -> JointTrajectory | None:
    """None for a message without points, which asks for a stop."""
    if not message.points:
        return None
    times = [p.time_from_start.sec + 1e-9 * p.time_from_start.nanosec for p in message.points]
    tables = (
        [getattr(point, field) for point in message.points]
        for field in ("positions", "velocities", "accelerations")
    )
    positions, *derivatives = tables
    given = (table if any(map(len, table)) else None for table in derivatives)
    return JointTrajectory(message.joint_names, times, positions, *given)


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
    """Subscribes for each `TrajectoryError`. `held` gives the gate's mode while it holds the robot."""

    def __init__(self, node: LoopNode, controller: Controller, held: Callable[[], str]) -> None:
        self._node, self._controller, self._held = node, controller, held
        self._refusals: dict[str, str] = {}
        self._subscriptions = [
            node.create_subscription(
                msg.JointTrajectory,
                topics.TRAJECTORIES + name,
                functools.partial(self._receive, name),
                10,
            )
            for name in controller.trackers
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def statuses(self) -> Iterator[Status]:
        for name, tracker in self._controller.trackers.items():
            text = self._refusals.get(name) or tracker.reference.status
            figures = {"largest error": float(abs(self._controller.value(name)).max())}
            figures |= {f"{key} [kg]": e.estimate[0] for key, e in tracker.estimators.items()}
            yield f"trajectory {name}", WARN if ":" in text else OK, text, figures

    def _receive(self, name: str, message: Any) -> None:
        stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        try:
            if message.points and (mode := self._held()):
                raise InputError(f"the gate is {mode}")
            trajectory = from_message(message)
            self._controller.follow(name, trajectory, stamp and 1e-9 * (stamp - self._node.now()))
            self._refusals.pop(name, None)
        except InputError as error:
            self._refusals[name] = f"refused: {error}"
            self._node.get_logger().error(
                f"ignored a trajectory on {topics.TRAJECTORIES}{name}: {error}",
                throttle_duration_sec=1.0,
            )
