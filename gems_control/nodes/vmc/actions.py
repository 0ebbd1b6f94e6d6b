"""``vmc/<coordinate>/follow_joint_trajectory``, for MoveIt. Importing this needs ``control_msgs``."""

import functools
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.serialization import serialize_message
from rclpy.task import Future

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.nodes.vmc.feedback import StatusTopics
from gems_control.nodes.vmc.trajectories import from_bytes
from gems_control.runtime.control import ControlCycle
from gems_control.runtime.following import Code, Feedback, Following, Result, Tolerances
from gems_description.errors import InputError, unknown

_PERIOD = 0.02  # s between two checks of the tolerances, each with its feedback


def _nanoseconds(time: Any) -> int:
    return int(time.sec * 1_000_000_000 + time.nanosec)


def _tolerances(given: Any) -> Tolerances:
    return {each.name: (each.position, each.velocity) for each in given}


def _feedback(names: tuple[str, ...], feedback: Feedback) -> Any:
    message = FollowJointTrajectory.Feedback(joint_names=list(names))
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(feedback.stamp, 1_000_000_000)
    for point, state in (
        (message.desired, feedback.desired),
        (message.actual, feedback.actual),
        (message.error, feedback.desired - feedback.actual),
    ):
        point.positions, point.velocities = state.tolist()
    return message


class TrajectoryActions:
    """A server for each `TrajectoryError`. Every goal is accepted, so that a bad one gets its code."""

    def __init__(self, node: LoopNode, cycle: ControlCycle, statuses: StatusTopics) -> None:
        self._node = node
        self._cycle = cycle
        self._statuses = statuses
        self._servers: dict[str, Any] = {}
        self._running: list[tuple[Any, Following, Any]] = []
        self._timer = node.dormant_timer(_PERIOD, self._update)

    @property
    def busy(self) -> bool:
        """Whether a client is waiting for a result."""
        return bool(self._running)

    def expose(self) -> None:
        """Offer the actions of the mechanism that runs now. Older ones stay, to give their results."""
        for name in self._cycle.live.controller.trackers.keys() - self._servers.keys():
            self._servers[name] = ActionServer(
                self._node,
                FollowJointTrajectory,
                topics.trajectory_action(name),
                functools.partial(self._execute, name),
                callback_group=ReentrantCallbackGroup(),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )

    def _start(self, name: str, goal: Any) -> Following:
        trackers = self._cycle.live.controller.trackers
        if name not in trackers:
            raise InputError(unknown("TrajectoryError", name, trackers))
        if goal.multi_dof_trajectory.points:
            raise InputError("multi_dof_trajectory is not followed")
        if not (trajectory := from_bytes(serialize_message(goal.trajectory))):
            raise InputError("the trajectory has no points")
        stamp = _nanoseconds(goal.trajectory.header.stamp)
        return Following(
            self._cycle,
            self._statuses.progress,
            name,
            trajectory,
            stamp and 1e-9 * (stamp - self._node.now()),
            _tolerances(goal.path_tolerance),
            _tolerances(goal.goal_tolerance),
            1e-9 * _nanoseconds(goal.goal_time_tolerance),
        )

    async def _execute(self, name: str, handle: Any) -> Any:
        try:
            following = self._start(name, handle.request)
            self._statuses.watch()
            if following.result is None:
                ended = Future(executor=self._node.executor_beside)
                self._running.append((handle, following, ended))
                self._timer.reset()
                await ended
            result = following.result
        except InputError as error:
            result = Result(Code.INVALID_GOAL, str(error))
        assert result
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.code is Code.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
        return FollowJointTrajectory.Result(error_code=int(result.code), error_string=result.cause)

    def _update(self) -> None:
        for handle, following, ended in self._running:
            if handle.is_cancel_requested:
                following.cancel()
            if self._node.closing:
                following.abandon()
            handle.publish_feedback(_feedback(following.names, following.update()))
            if following.result:
                ended.set_result(None)
        self._running = [entry for entry in self._running if entry[1].result is None]
        self._statuses.watch()
        if not self._running:
            self._timer.cancel()
