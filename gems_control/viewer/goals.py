"""Goals that can be typed, and points that can be dragged."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from gems_control.dynamics.rotations import quaternion_of
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client
from gems_control.nodes.vmc.overview import Target
from gems_control.viewer.body import Body
from gems_control.viewer.reach import check_turn
from gems_control.viewer.requests import BoxError
from gems_control.viewer.status import Status
from gems_description.errors import InputError, unknown
from gems_description.files.quantities import to_si

_HANDLE_SIZE = 0.15  # m
_LEFT_ALONE = 1.0  # s after a drag, before the handle follows vmc's goal again


class _Handle:
    """The arrows that drag one point. `dragged` hears of each new place, in the goal's own frame."""

    def __init__(self, body: Body, target: Target, dragged: Callable[[list[float]], None]) -> None:
        self._touched = -math.inf
        self._arrows = body.scene.add_transform_controls(
            body.new_node(target.frame),
            _HANDLE_SIZE,
            disable_rotations=True,
            depth_test=False,
            position=target.values,
        )

        async def moved(event: Any) -> None:  # Viser runs a coroutine at once, and so in order.
            self._touched = time.monotonic() if event.phase == "end" else math.inf
            if event.phase == "update":
                dragged(self._arrows.position.tolist())

        self._arrows.on_update(moved)

    def follow(self, place: Sequence[float]) -> None:
        idle = time.monotonic() - self._touched > _LEFT_ALONE
        if idle and math.dist(place, self._arrows.position) > 5e-4:
            self._arrows.position = place

    def remove(self) -> None:
        self._arrows.remove()


class Goals:
    """vmc's goals, each in the frame of its own parameter.

    Args:
        body: The robot in the scene.
        status: Tells whether the gate would let the robot move.
        dragged: Hears a goal's name and place, when its handle is moved.
    """

    def __init__(
        self, body: Body, status: Status, dragged: Callable[[str, list[float]], None]
    ) -> None:
        self.targets: dict[str, Target] = {}
        self._body = body
        self._status = status
        self._dragged = dragged
        self._handles: dict[tuple[str, str], _Handle] = {}

    def take(self, targets: Sequence[Target]) -> None:
        """Show where vmc says that its goals are."""
        self.targets = {target.name: target for target in targets}
        points = {
            (target.name, target.frame): target
            for target in targets
            if target.kind == "point" and self._body.has_frame(target.frame)
        }
        for key in self._handles.keys() - points.keys():
            self._handles.pop(key).remove()
        for key, target in points.items():
            if key not in self._handles:
                self._handles[key] = self._new_handle(target)
            self._handles[key].follow(target.values)

    def _new_handle(self, target: Target) -> _Handle:
        return _Handle(self._body, target, lambda place: self._dragged(target.name, place))

    def drag(self, client: Client, name: str, place: list[float]) -> None:
        self._send(client, self._target(name), dict(enumerate(place)))

    def enter(self, client: Client, name: str, typed: Mapping[str, str]) -> None:
        """Send what was typed for some axes, all or nothing, and wait until vmc has it."""
        target = self._target(name)
        numbers = {}
        for axis, text in typed.items():
            if axis not in target.axes:
                raise InputError(unknown("axis", axis, target.axes))
            place = target.axes.index(axis)
            try:
                numbers[place] = to_si(text, target.units[place])
            except InputError as error:
                raise BoxError(axis, f"{name} {axis}: {error}") from None
        wanted = self._send(client, target, numbers)
        client.wait(f"vmc to take the goal of {name}", lambda: _agree(self._target(name), wanted))

    def _target(self, name: str) -> Target:
        if not (target := self.targets.get(name)):
            raise InputError(f"vmc has no goal '{name}' now")
        return target

    def _send(self, client: Client, target: Target, numbers: Mapping[int, float]) -> list[float]:
        # vmc would keep the goal, and a later reset would set the robot off toward it.
        if not self._status.gate_runs:
            mode = self._status.gate_state.partition(":")[0]
            raise InputError(f"the gate is {mode}; a goal needs it running")
        values = [numbers.get(place, value) for place, value in enumerate(target.values)]
        # If an axis cannot be judged alone, the one that changes most is taken to be the slip.
        for place in sorted(numbers, key=lambda i: -abs(values[i] - target.values[i])):
            try:
                self._judge(target, values, place)
            except InputError as error:
                axis = target.axes[place]
                raise BoxError(axis, f"{target.name} {axis}: {error}") from None
        message: Any = PoseStamped()
        if target.kind == "joints":
            names = [target.axes[place] for place in numbers]
            message = JointState(name=names, position=list(numbers.values()))
        elif target.kind == "point":
            for axis, value in zip("xyz", values, strict=True):
                setattr(message.pose.position, axis, float(value))
        else:
            quaternion = quaternion_of(pin.exp3(np.array(values))).tolist()
            for axis, value in zip("xyzw", quaternion, strict=True):
                setattr(message.pose.orientation, axis, value)
        client.publish(topics.GOALS + target.name, message)
        return values

    def _judge(self, target: Target, values: Sequence[float], place: int) -> None:
        body = self._body
        if target.kind == "joints":
            body.reach.check_joint(
                target.axes[place], values[place], target.values[place], relative=target.relative
            )
        elif target.kind == "orientation":
            check_turn(math.hypot(*values))
        else:
            frame, origin = target.frame, np.zeros(3)
            if frame not in body.robot.model.links:  # In odom, reach counts from where it stands.
                frame, origin = body.robot.model.root, body.root_position
            distances = (math.dist(goal, origin) for goal in (values, target.values))
            body.reach.check_point(frame, target.link, target.offset, *distances)


def _agree(target: Target, values: Sequence[float]) -> bool:
    if target.kind == "orientation":  # vmc keeps the shortest vector of a rotation.
        return np.allclose(pin.exp3(np.array(target.values)), pin.exp3(np.array(values)), atol=1e-6)
    return np.allclose(target.values, values, atol=1e-6)
