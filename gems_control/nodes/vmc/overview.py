"""What vmc tells a viewer beyond its parameters: where its goals are, and what its file said."""

import json
import math
from typing import Any, NamedTuple

from std_msgs.msg import String
from std_srvs.srv import Trigger

from gems_control.nodes import topics
from gems_control.nodes.common.loop import LoopNode
from gems_control.runtime.goals import streamed_goals
from gems_control.runtime.tuning import Tuning
from gems_control.runtime.values import frame_of, has_setpoint
from gems_control.vmc import FrameOrientation, FramePoint, TrajectoryError
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parameters import START
from gems_control.vmc.parts import Part

_PERIOD = 0.2  # s


class Target(NamedTuple):
    """Where a goal is going: its parameter's value, with ``start`` as numbers."""

    name: str
    kind: str  # point, orientation (a rotation vector) or joints
    frame: str  # a link, or odom
    axes: list[str]
    units: list[str]
    values: list[float]
    link: str = ""  # that carries a point, if one link does
    offset: float = 0.0  # m from its link to a point; the most, for one that is made of several
    relative: bool = False  # whether joints' goals are added to a trajectory, or to other goals


def read_targets(message: Any) -> list[Target]:
    return [Target(**fields) for fields in json.loads(message.data)]


def _target(part: Part, mechanism: Mechanism, values: list[float]) -> Target:
    model = mechanism.robot.model
    made_of = [part]
    for each in made_of:
        made_of += [source for source in dict.fromkeys(each.sources) if source not in made_of]
    if joints := list(part.signal.axes.names):
        units = ["m" if model.joints[name].kind == "prismatic" else "rad" for name in joints]
        relative = part.type is TrajectoryError or any(map(has_setpoint, made_of[1:]))
        return Target(part.name, "joints", "", joints, units, values, relative=relative)
    kind = "orientation" if part.type is FrameOrientation else "point"
    units = [part.signal.axes.unit] * 3
    link = mechanism.structure.get(f"coordinates.{part.name}.frame", "")
    points = [each for each in made_of if each.type is FramePoint]
    offsets = [math.hypot(*point.values()["offset"][0]) for point in points]
    frame = frame_of(part, mechanism)
    return Target(part.name, kind, frame, list("xyz"), units, values, link, max(offsets, default=0))


class Overview:
    """Publishes the targets while someone listens, and serves the mechanism as it was loaded."""

    def __init__(self, node: LoopNode, tuning: Tuning) -> None:
        self._tuning = tuning
        self._publisher = node.create_publisher(String, topics.TARGETS, 1)
        node.every(_PERIOD, self._publish, only_while=self._publisher.get_subscription_count)
        node.create_service(Trigger, topics.AS_LOADED, self._as_loaded)

    def _as_loaded(self, _: Any, response: Any) -> Any:
        response.success = True
        response.message = json.dumps(self._tuning.as_loaded)
        return response

    def _publish(self) -> None:
        live = self._tuning.cycle.live
        parts = streamed_goals(live.mechanism)

        def destination(part: Part) -> list[float]:
            goal = part.settings["goal"]
            numbers = live.destination(goal) if goal.value == START else goal.numbers(goal.value)[0]
            return list(numbers.tolist())

        if live.has_started:
            places = self._tuning.cycle.commands.call(lambda: list(map(destination, parts)))
            targets = [
                _target(part, live.mechanism, values)._asdict()
                for part, values in zip(parts, places, strict=True)
            ]
            self._publisher.publish(String(data=json.dumps(targets)))
