"""Standing: the wrench that a mechanism wants on the root is asked of the ground, through the legs."""

import math
from typing import NamedTuple

import daqp
import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.coupling import Coupling
from gems_control.dynamics.kinematics import Frames, frame_pose, twist
from gems_control.dynamics.robot import GRAVITY
from gems_control.kernels.compiled import bind, helper, kernel
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    cross,
    dot,
    invert_positive,
    rotate,
    scale,
    subtract,
    triple,
)
from gems_control.vmc.controller import Controller
from gems_description.feet import Foot, feet_of
from gems_description.files.document import Section, read_document
from gems_description.model import Array
from gems_description.paths import shipped

# Cost of a miss in force, then in moment about the centre of mass. When the soles cannot give all,
# the weight comes first; the body may turn a little for the sake of a horizontal force.
_PRIORITIES = (1.0, 1.0, 10.0, 3.0, 3.0, 1.0)
_SPREAD = 0.03  # Cost of each force, which shares the load out among the corners.
_BEARING = 0.5  # of `stance.load`
_TORQUE_ERROR = 0.1
_NO_PUSH = 1e-6  # N; DAQP's tolerance


def with_balance(document: Section) -> Section:
    """A mechanism without a ``stance`` or ``gait`` section, laid over the shipped balance mechanism."""
    if "stance" in document or "gait" in document:
        return document
    return document.laid_over(read_document(shipped("config/balance.yaml")), levels=2)


class _Sharing(NamedTuple):
    edges: Array  # per foot and edge, the wrench of a unit push, in the foot's frame
    loads: Array
    on_ground: NDArray[np.bool_]
    centre: Array  # of mass
    matrix: Array  # weighted wrench of each push about the centre
    wanted: Array
    pushes: Array
    tau: Array
    pose: Array
    normal: Array
    inverse: Array
    dual: Array
    spread: Array  # of one number: the square of each force's present cost


@helper
def _about(point: Triple, pose: Array, wrench: Array) -> tuple[Triple, Triple]:
    """A wrench that is given in a frame, in world axes and about `point`."""
    force = rotate(pose, triple(wrench, 0))
    lever = subtract(triple(pose, 9), point)
    return force, add(rotate(pose, triple(wrench, 3)), cross(lever, force))


@helper
def _fit_spread(s: _Sharing, hardest: float) -> None:
    """Where the soles could not give all, keep the miss from pulling harder than `hardest` [N].

    Else the load would jump from foot to foot for a millimetre of lever, and the legs would ring.
    """
    squared_miss = 0.0
    for i in range(6):
        miss = s.wanted[i]
        for k in range(s.pushes.size):
            miss -= s.matrix[i, k] * s.pushes[k]
        squared_miss += miss**2
    bearing = 0
    for foot in range(s.loads.size):
        bearing += s.loads[foot] * s.on_ground[foot] > _BEARING
    shared = bearing > 1 and math.isfinite(squared_miss)
    s.spread[0] = max(_SPREAD**2, math.sqrt(squared_miss) / hardest if shared else 0.0)


@kernel
def _pose_problem(s: _Sharing, frames: Frames, hardest: float) -> None:
    _fit_spread(s, hardest)
    centre = triple(s.centre, 0)
    feet, edges, _ = s.edges.shape
    force, moment = _about(centre, frames.joint_poses[1], s.tau)
    for i, value in enumerate(force + moment):
        s.wanted[i] = _PRIORITIES[i] * value
    for foot in range(feet):
        frame_pose(frames, foot, s.pose)
        load = s.loads[foot] * s.on_ground[foot]
        for edge in range(edges):
            force, moment = _about(centre, s.pose, s.edges[foot, edge])
            for i, value in enumerate(force + moment):
                s.matrix[i, foot * edges + edge] = _PRIORITIES[i] * load * value


@kernel
def _update_pushes(s: _Sharing) -> bool:
    """Solve with the edges that pushed last time, and say whether that led to the optimum."""
    for _ in range(6):
        for i in range(6):
            for j in range(6):
                s.normal[i, j] = s.spread[0] * (i == j)
                for k in range(s.pushes.size):
                    s.normal[i, j] += s.matrix[i, k] * s.matrix[j, k] * (s.pushes[k] > 0.0)
        invert_positive(s.normal, s.inverse)
        for i in range(6):
            s.dual[i] = 0.0
            for j in range(6):
                s.dual[i] += s.inverse[i, j] * s.wanted[j]
        same = True
        for k in range(s.pushes.size):
            push = 0.0
            for i in range(6):
                push += s.matrix[i, k] * s.dual[i]
            same &= (push > 0.0) == (s.pushes[k] > 0.0)
            s.pushes[k] = max(push, 0.0)
        if same:
            return True
    return False


@kernel
def _stand_on(s: _Sharing, frames: Frames, coupling: Coupling) -> None:
    """Take what the ground's pushes give off `tau`."""
    feet, edges, _ = s.edges.shape
    for foot in range(feet):
        frame_pose(frames, foot, s.pose)
        force = moment = ZERO
        for edge in range(edges):
            push = s.loads[foot] * s.pushes[foot * edges + edge]
            unit_force, unit_moment = _about(ZERO, s.pose, s.edges[foot, edge])
            force = add(force, scale(push, unit_force))
            moment = add(moment, scale(push, unit_moment))
        for rate in frames.chain[foot]:
            if rate < 0:
                break
            linear, angular = twist(frames, foot, rate)
            for k in range(coupling.source.shape[1]):
                s.tau[coupling.source[rate, k]] -= coupling.gain[rate, k] * (
                    dot(linear, force) + dot(angular, moment)
                )


def _corners(foot: Foot, margin: float, real: bool) -> Array:
    """Real drives may give more torque than is asked. A sole that then tips onto its edge rattles."""
    reach = np.append(foot.half_sizes * (1 - real * _TORQUE_ERROR), 0.0)
    return np.asarray(foot.centre + np.clip(foot.corners(margin) - foot.centre, -reach, reach))


class Stance:
    """Shares a wrench among the corners of the soles, by non-negative least squares.

    Each corner pushes along the four edges of a friction pyramid. So no foot pulls or slips, and
    its centre of pressure stays `stance.margin` inside its sole.

    Args:
        controller: Of a floating robot, with a ``stance`` section.
        on_ground: Per foot, whether it can be pushed on; read at each step. All can by default.
    """

    def __init__(self, controller: Controller, on_ground: NDArray[np.bool_] | None = None) -> None:
        robot = controller.robot
        mechanism = controller.mechanism
        kinematics = controller.program.kinematics
        self.feet = feet_of(robot.model)
        load = mechanism.settings["stance.load"]
        self.loads = controller.program.numbers[load.start : load.start + load.size]
        real = any(joint.drive.friction_uncertainty for joint in robot.model.actuated)
        side = mechanism.option("stance.friction")
        edges = np.array([(side, 0, 1), (-side, 0, 1), (0, side, 1), (0, -side, 1)])
        wrenches = np.array(
            [
                [
                    (*edge, *np.cross(corner, edge))
                    for corner in _corners(foot, mechanism.option("stance.margin"), real)
                    for edge in edges
                ]
                for foot in self.feet
            ]
        )
        count = wrenches.shape[0] * wrenches.shape[1]
        self._sharing = sharing = _Sharing(
            edges=wrenches,
            loads=self.loads,
            on_ground=np.ones(len(self.feet), dtype=bool) if on_ground is None else on_ground,
            centre=kinematics.data.com[0],
            matrix=np.zeros((6, count)),
            wanted=np.zeros(6),
            pushes=np.zeros(count),
            tau=np.zeros(robot.nv),
            pose=np.zeros(12),
            normal=np.zeros((6, 6)),
            inverse=np.zeros((6, 6)),
            dual=np.zeros(6),
            spread=np.zeros(1),
        )
        frames = kinematics.frames([foot.link for foot in self.feet], [True] * len(self.feet))
        # The pull that takes the whole weight to the side of one sole.
        lever = _PRIORITIES[3] * min(foot.half_sizes.min() for foot in self.feet)
        hardest = GRAVITY * robot.mass / wrenches.shape[1] / float(lever)
        # It costs some recovery from a sideways push, so legs that cannot ring go without.
        elastic = real or any(joint.drive.stiffness for joint in robot.model.actuated)
        hardest = hardest if elastic else math.inf
        self._pose_problem = bind(_pose_problem, sharing, frames, hardest)
        self._update_pushes = bind(_update_pushes, sharing)
        self._stand_on = bind(_stand_on, sharing, frames, kinematics.coupling)

    def joint_torques(self, tau: Array) -> Array:
        """From the floating robot's `tau`, for the state of the controller's last step."""
        sharing = self._sharing
        sharing.tau[:] = tau
        self._pose_problem()
        if not self._update_pushes():
            self._solve_afresh()
        self._stand_on()
        return sharing.tau[6:].copy()

    def _solve_afresh(self) -> None:
        """DAQP needs no guess at which edges push, but takes ten times as long."""
        sharing = self._sharing
        count = sharing.pushes.size
        pushes, _, outcome, _ = daqp.solve(
            sharing.matrix.T @ sharing.matrix + sharing.spread * np.eye(count),
            -sharing.wanted @ sharing.matrix,
            np.zeros((0, count)),
            np.full(count, 1e30),
            np.zeros(count),
        )
        if outcome > 0:  # Otherwise the last guess stands, in which no edge pulls either.
            sharing.pushes[:] = np.where(pushes > _NO_PUSH, pushes, 0.0)

    def shortfall(self) -> complex:
        """Of the level force that was last wanted, what the soles could not give [N], as x + iy."""
        sharing = self._sharing
        return complex(*(sharing.wanted[:2] - sharing.matrix[:2] @ sharing.pushes).tolist())

    def wrenches(self) -> Array:
        """The force and torque last asked of the ground, for each foot in its own frame."""
        pushes = self._sharing.pushes.reshape(len(self.feet), 1, -1) * self.loads[:, None, None]
        return (pushes @ self._sharing.edges)[:, 0]
