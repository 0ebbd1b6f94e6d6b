"""The capture point of a standing robot, and the outline of the soles that can catch it.

It is xi = c + T dc/dt, for the centre of mass c and the time constant T of its pendulum.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gems_control.actuation import formulas
from gems_control.dynamics.kinematics import Frames, frame_pose
from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Snapshot
from gems_control.kernels.compiled import Record, Records, bind, kernel, record, records
from gems_control.kernels.small_matrices import (
    ZERO,
    add,
    dot,
    rotate,
    scale,
    store,
    subtract,
    triple,
)
from gems_description.feet import feet_of
from gems_description.model import Array

FALLEN = 0.5  # rad of lean that counts as the end of a fall
_EDGES = 16


class _Body(NamedTuple):
    centre: Array  # of mass
    centre_jacobian: Array
    v_full: Array
    corners: Array  # of each sole, in its link
    on_ground: NDArray[np.bool_]
    poses: Array


@kernel
def _update(state: Record, edges: Records, body: _Body, frames: Frames) -> tuple[float, float]:
    middle = ZERO
    count = 0
    for foot in range(body.on_ground.size):
        pose = body.poses[foot]
        frame_pose(frames, foot, pose)
        for index in range(body.corners.shape[1] if body.on_ground[foot] else 0):
            corner = add(rotate(pose, triple(body.corners[foot, index], 0)), triple(pose, 9))
            for number in range(_EDGES):
                edge = edges[number]
                if count == 0:  # The edges lie square to the first foot.
                    angle = math.atan2(pose[1], pose[0]) + math.tau * number / _EDGES
                    store(edge.outward, 0, (math.cos(angle), math.sin(angle), 0.0))
                    edge.reach = -math.inf
                edge.reach = max(edge.reach, dot(triple(edge.outward, 0), corner))
            middle = add(middle, corner)
            count += 1
    velocity = ZERO
    for rate in range(body.v_full.size):
        velocity = add(velocity, scale(body.v_full[rate], triple(body.centre_jacobian[rate], 0)))
    centre = triple(body.centre, 0)
    x, y, z = subtract(centre, scale(1.0 / count, middle))
    state.height = max(z, 0.05)
    state.time_constant = formulas.pendulum_time_constant(state.height, GRAVITY)
    point = add(centre, scale(state.time_constant, velocity))
    store(state.centre, 0, centre)
    store(state.velocity, 0, velocity)
    store(state.point, 0, point)
    margin = math.inf
    for number in range(_EDGES):
        margin = min(margin, edges[number].reach - dot(triple(edges[number].outward, 0), point))
    return margin, math.atan2(math.hypot(x, y), z)


class CapturePoint:
    """Positions are in the world, in metres.

    Attributes:
        margin: How far the capture point is inside the soles [m]; negative outside.
        lean: Of the centre of mass over the soles' middle [rad].
        state: The `centre` of mass, its `velocity` and `height`, the `time_constant`, and the `point`.
        edges: Of the outline: each one's `outward` direction, and its `reach` along that.
        poses: Of each foot, as `frame_pose` writes them.
    """

    def __init__(self, free: Snapshot, on_ground: NDArray[np.bool_]) -> None:
        kinematics = free.kinematics
        feet = feet_of(kinematics.robot.model)
        self.margin = math.inf
        self.lean = 0.0
        self.state = record(
            centre=(float, 3),
            velocity=(float, 3),
            height=float,
            time_constant=float,
            point=(float, 3),
        )
        self.edges = records(_EDGES, outward=(float, 3), reach=float)
        self.poses = np.zeros((len(feet), 12))
        body = _Body(
            centre=kinematics.data.com[0],
            centre_jacobian=kinematics.data.Jcom.T,
            v_full=free.v_full,
            corners=np.array([foot.corners() for foot in feet]),
            on_ground=on_ground,
            poses=self.poses,
        )
        frames = kinematics.frames([foot.link for foot in feet], [True] * len(feet))
        self._update = bind(_update, self.state, self.edges, body, frames)

    def update(self) -> None:
        """Take the state for which the snapshot was last computed."""
        self.margin, self.lean = self._update()

    @property
    def time_left(self) -> float:
        """Seconds to the end of a fall. Outside the soles, the point runs away as from a pendulum."""
        if self.margin >= 0:
            return math.inf
        angle = -self.margin / self.state["height"]
        return max(formulas.pendulum_fall_time(self.state["time_constant"], angle, FALLEN), 0.0)
