"""Where a standing robot's root is, from its IMU, its joints and its feet."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.coupling import Coupling, expand_rates
from gems_control.dynamics.elasticity import rigid_band
from gems_control.dynamics.kinematics import Frames, Kinematics, frame_pose, twist
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.estimation import imu
from gems_control.estimation.floor import Floor
from gems_control.estimation.foot_contacts import FIRM, FootContacts
from gems_control.estimation.imu import ImuFilter, ImuState
from gems_control.estimation.link_side import LinkSide
from gems_control.estimation.observer import median_of_three
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, record, records
from gems_control.kernels.small_matrices import (
    ZERO,
    Triple,
    add,
    combine,
    cross,
    logarithm,
    norm,
    rotate,
    scale,
    store,
    subtract,
    triple,
    turn,
    unit,
    unrotate,
)
from gems_control.sensing.smoothing import smooth, smoothers, start_at
from gems_description.errors import InputError
from gems_description.feet import feet_of, imu_of
from gems_description.model import Array, rotation_about

# Faster changes of velocity come from the accelerometer, since feet roll and gears twist.
_LEGS_BANDWIDTH = 4.0  # 1/s
_RIGID_BANDWIDTH = 10.0  # 1/s, likewise, for rigid legs while landings jolt the accelerometer
_BIAS_BANDWIDTH = 1.2  # 1/s at which the accelerometer's bias is learned
_RIGID_BIAS_BANDWIDTH = 5.0
_FINE_RESOLUTION = math.tau / 2**15  # rad
_LARGEST_BIAS = 1.0  # m/s^2; more is a fault
_LARGEST_INNOVATION = 0.25  # m/s between the accelerometer's velocity and the legs', likewise
_ATTITUDE_MEMORY = 0.5  # s over which a planted foot's orientation is averaged
_FLAT = 0.01  # rad by which a foot may have turned and still count as lying as it lay
_TIPPED = 0.03  # rad, likewise, which is more than its gears give
_FIRMLY = 0.7  # share of the weight on the feet, below which they may be sliding
_IMU_PROBATION = 0.5  # s for which a failed IMU must agree with the legs before it is used again
_AGREEMENT = 0.02  # rad
_AT_ODDS = "the IMU's accelerometer does not match the legs"


class Readings(NamedTuple):
    """What the sensors last said."""

    imu: Array  # x-y-z-w orientation, angular velocity, specific force; the last two in its axes
    loads: Array  # N on each sole

    @classmethod
    def unknown(cls, feet: int) -> "Readings":
        return cls(np.full(10, np.nan), np.full(feet, np.nan))


class FloorPose(NamedTuple):
    """In the world: a `place`, as x + iy [m], and a `heading` [rad]."""

    place: complex
    heading: float


class _State(NamedTuple):
    memory: Record
    feet: Records
    contacts: Records
    innovations: Records  # per axis, the last two
    smoothed: Records
    corners: Array  # of each sole, in its link
    soles: Array  # centre of each, in the world
    rotation: Array  # root to world, column by column
    by_imu: Array  # the same, as the IMU alone has it
    pose: Array  # room for one frame's
    v_full: Array
    q: Array
    v: Array


@helper
def _point_motion(
    frames: Frames, index: int, point: Triple, v_full: Array
) -> tuple[Triple, Triple]:
    """Velocity of a point on a frame, and the frame's angular velocity, relative to the root."""
    linear = angular = ZERO
    for rate in frames.chain[index]:
        if rate < 0:
            break
        unit_linear, unit_angular = twist(frames, index, rate)
        linear = add(linear, scale(v_full[rate], unit_linear))
        angular = add(angular, scale(v_full[rate], unit_angular))
    return add(linear, cross(angular, point)), angular


@helper
def _angle_between(first: Array, second: Array) -> float:
    return norm(
        logarithm(
            unrotate(first, triple(second, 0)),
            unrotate(first, triple(second, 3)),
            unrotate(first, triple(second, 6)),
        )
    )


@kernel
def _orient(
    s: _State, sensed: ImuState, frames: Frames, coupling: Coupling, v: Array, use_imu: float
) -> float:
    """Find the root's rotation and angular velocity, then the feet as seen from it in world axes.

    Frames are the feet, then the IMU. Returns the angle [rad] between that rotation and the IMU's.
    """
    memory = s.memory
    expand_rates(coupling, v, s.v_full)
    frame_pose(frames, s.feet.size, s.pose)
    if not memory.started:
        ahead = rotate(sensed.rotation, unrotate(s.pose, unit(0)))
        memory.heading = math.atan2(ahead[1], ahead[0])
    for axis in range(3):
        column = rotate(sensed.rotation, unrotate(s.pose, unit(axis)))
        store(s.by_imu, 3 * axis, turn((0.0, 0.0, -memory.heading), column))
    if use_imu:
        for axis in range(3):
            store(s.rotation, 3 * axis, triple(s.by_imu, 3 * axis))
        relative = _point_motion(frames, s.feet.size, ZERO, s.v_full)[1]
        angular = subtract(rotate(s.pose, triple(sensed.angular_velocity, 0)), relative)
    else:  # A planted foot lies as it lay.
        frame_pose(frames, memory.firmest_foot, s.pose)
        attitude = s.feet[memory.firmest_foot].attitude
        for axis in range(3):
            store(s.rotation, 3 * axis, rotate(attitude, unrotate(s.pose, unit(axis))))
        angular = scale(-1.0, _point_motion(frames, memory.firmest_foot, ZERO, s.v_full)[1])
    store(s.v, 3, angular)
    for f in range(s.feet.size):
        foot = s.feet[f]
        frame_pose(frames, f, s.pose)
        sole = add(rotate(s.pose, triple(foot.centre, 0)), triple(s.pose, 9))
        store(foot.offset, 0, rotate(s.rotation, sole))
        for axis in range(3):
            store(foot.rotation, 3 * axis, rotate(s.rotation, triple(s.pose, 3 * axis)))
        lowest = math.inf
        for corner in range(s.corners.shape[1]):
            lever = subtract(triple(s.corners[f, corner], 0), triple(foot.centre, 0))
            lowest = min(lowest, rotate(foot.rotation, lever)[2])
        if memory.stepping and s.contacts[f].trust > 0.0:  # The lowest corner stays on the ground.
            foot.anchor[2] += foot.lowest_corner - lowest
        foot.lowest_corner = lowest
        pivot = sole
        if memory.stepping:  # A pitched foot turns about its toes or its heel.
            toward_toes = min(max(-foot.rotation[2] / _FLAT, -1.0), 1.0)
            half_length = s.corners[f, -1, 0] - foot.centre[0]
            pivot = add(sole, scale(toward_toes * half_length, triple(s.pose, 0)))
        moving = add(_point_motion(frames, f, pivot, s.v_full)[0], cross(angular, pivot))
        store(foot.velocity, 0, rotate(s.rotation, moving))
    return _angle_between(s.rotation, s.by_imu)


@kernel
def _locate(s: _State, q: Array) -> None:
    """Find the root's position from the trusted feet's anchors, then each foot's from the root."""
    position = ZERO
    total = 0.0
    for f in range(s.feet.size):
        foot = s.feet[f]
        trust = s.contacts[f].trust
        from_foot = subtract(triple(foot.anchor, 0), triple(foot.offset, 0))
        position = add(position, scale(trust, from_foot))
        total += trust
    position = scale(1.0 / total, position)
    for f in range(s.feet.size):
        foot = s.feet[f]
        store(s.soles[f], 0, add(position, triple(foot.offset, 0)))
        s.contacts[f].height = s.soles[f, 2] + foot.lowest_corner
        if s.contacts[f].trust == 0.0:
            store(foot.anchor, 0, triple(s.soles[f], 0))
    turned = logarithm(triple(s.rotation, 0), triple(s.rotation, 3), triple(s.rotation, 6))
    angle = norm(turned)
    store(s.q, 0, position)
    store(s.q, 3, scale(math.sin(0.5 * angle) / max(angle, 1e-300), turned))
    s.q[6] = math.cos(0.5 * angle)
    for j in range(q.size):
        s.q[7 + j] = q[j]


@helper
def _remember_attitudes(s: _State, dt: float) -> bool:
    """Average each planted foot's orientation, and say whether the firmest one lies as it lay."""
    firmest = 0
    for f in range(s.feet.size):
        foot = s.feet[f]
        share = dt / _ATTITUDE_MEMORY if s.contacts[f].trust > 0.0 and s.memory.started else 1.0
        for i in range(9):
            foot.attitude[i] += share * (foot.rotation[i] - foot.attitude[i])
        if s.contacts[f].trust > s.contacts[firmest].trust:
            firmest = f
    s.memory.firmest_foot = firmest
    return _angle_between(s.feet[firmest].attitude, s.feet[firmest].rotation) < _FLAT


@helper
def _pass_on_attitude(s: _State) -> None:
    """Without the IMU, a foot that takes the load is taken to lie on the other's floor."""
    old = s.feet[s.memory.firmest_foot]
    for f in range(s.feet.size):
        if s.contacts[f].trust > s.contacts[s.memory.firmest_foot].trust:
            new = s.feet[f]
            heading = math.atan2(new.rotation[1], new.rotation[0])
            turned = (0.0, 0.0, heading - math.atan2(old.attitude[1], old.attitude[0]))
            for axis in range(0, 9, 3):
                store(new.attitude, axis, turn(turned, triple(old.attitude, axis)))
            s.memory.firmest_foot = f


@helper
def _innovation(s: _State, sample: Triple, dt: float) -> Triple:
    """Without a single bad rate, which would look like a blow, and without the gears' ringing."""
    for axis in range(3):
        median = median_of_three(s.innovations, axis, sample[axis])
        if s.memory.stepping and s.memory.rigid:
            start_at(s.smoothed[axis], median)
        smooth(s.smoothed[axis], median, 0.0, s.memory.band, dt)
    return s.smoothed[0].value, s.smoothed[1].value, s.smoothed[2].value


@kernel
def _fuse_velocity(
    s: _State, sensed: ImuState, frames: Frames, v: Array, use_imu: float, firm: float, dt: float
) -> bool:
    """Blend the legs' velocity with the accelerometer's. Returns whether the two are at odds."""
    memory = s.memory
    frame_pose(frames, s.feet.size, s.pose)
    at_imu = triple(s.pose, 9)
    angular = triple(s.v, 3)
    relative = add(_point_motion(frames, s.feet.size, at_imu, s.v_full)[0], cross(angular, at_imu))
    by_legs = ZERO
    total = 0.0
    for f in range(s.feet.size):
        by_legs = subtract(by_legs, scale(s.contacts[f].trust, triple(s.feet[f].velocity, 0)))
        total += s.contacts[f].trust
    by_legs = add(scale(1.0 / total, by_legs), rotate(s.rotation, relative))
    velocity = by_legs
    at_odds = False
    flat = _remember_attitudes(s, dt) if use_imu else False
    if memory.stepping and not use_imu:
        _pass_on_attitude(s)
    if use_imu and memory.started:
        force = rotate(s.rotation, rotate(s.pose, triple(sensed.specific_force, 0)))
        bias = triple(memory.bias, 0)
        acceleration = subtract(force, add(bias, (0.0, 0.0, GRAVITY)))
        velocity = add(triple(memory.velocity, 0), scale(dt, acceleration))
        innovation = _innovation(s, subtract(by_legs, velocity), dt)
        quick = memory.stepping and memory.rigid
        share = (_RIGID_BANDWIDTH if quick else _LEGS_BANDWIDTH) * dt / memory.coarseness
        learning = _RIGID_BIAS_BANDWIDTH if quick else _BIAS_BANDWIDTH
        velocity = by_legs if memory.legs_alone else add(velocity, scale(share, innovation))
        if not memory.legs_alone:
            correction = unrotate(s.rotation, innovation)
            store(memory.corrected, 0, combine(1.0, triple(memory.corrected, 0), share, correction))
        # A foot that tips or slides says nothing about the accelerometer.
        if flat and firm and not memory.legs_alone:
            store(memory.bias, 0, combine(1.0, bias, -share * learning, innovation))
            sudden = norm(innovation) > _LARGEST_INNOVATION * memory.coarseness
            at_odds = norm(bias) > _LARGEST_BIAS * memory.coarseness
            at_odds |= sudden and not memory.stepping
        elif (
            memory.legs_alone and not memory.stepping
        ):  # It is not trusted again while it is wrong.
            at_odds = norm(innovation) > _LARGEST_BIAS * memory.coarseness * dt
    if at_odds or not use_imu:
        store(memory.bias, 0, ZERO)
    memory.started = True
    store(memory.velocity, 0, velocity)
    store(s.v, 0, subtract(unrotate(s.rotation, velocity), relative))
    for j in range(v.size):
        s.v[6 + j] = v[j]
    return at_odds


class BaseEstimator:
    """Orientation comes from the IMU, and position from the planted feet, which must not slip.

    If the IMU fails, the orientation is that of a planted foot, carried up through its leg. The
    world starts on the ground between the soles, with x along the root's heading and z up.

    Attributes:
        readings: Fill them before each `update`.
        q: The floating robot's positions, as `Robot` orders them.
        v: Its velocities. In both, a standing leg's are those of its links.
        by_encoders: The same two, with every joint as its encoder has it.
        elastic: Whether the legs are declared to be. If not, they count as rigid while they step.
        rattle: As in `LinkSide`.
        soles: The centre of each sole in the world [m].
        contacts: The feet's contact states.
        floor: As they have found it.
        memory: The arrays that carry it from one state to the next, by name.
    """

    def __init__(self, robot: Robot, readings: Readings | None = None) -> None:
        feet = feet_of(robot.model)
        links = [foot.link for foot in feet]
        fixed = Robot(robot.model)
        self.readings = readings or Readings.unknown(len(feet))
        self.contacts = FootContacts(links, self.readings.loads, GRAVITY * robot.mass)
        self.kinematics = kinematics = Kinematics(fixed)
        q = np.array([0, 0, 0, 0, 0, 0, 1.0, *fixed.ready_pose])
        v = np.zeros(6 + fixed.nv)
        self.by_encoders = (q, v)
        self._still = np.ones(len(feet), dtype=bool)
        self._links = LinkSide(kinematics, q, v, self._still)
        self.q = self._links.q
        self.v = self._links.v
        self.rattle = self._links.rattle
        self.soles = np.zeros((len(feet), 3))
        self.started = False
        self._imu = ImuFilter(self.readings.imu)
        self._imu_fault: str | None = imu.FAULTS[imu.ABSENT]
        self._probation = 0.0
        self._without_accelerometer_for = 0.0
        self._firm_load = _FIRMLY * GRAVITY * robot.mass
        self._still_load = FIRM * GRAVITY * robot.mass
        self._memory = record(
            started=bool,
            heading=float,  # of the world's x in the IMU's own world
            velocity=(float, 3),  # of the IMU, in the world
            bias=(float, 3),
            corrected=(
                float,
                3,
            ),  # all that the legs have added to the velocity, in the root's axes
            firmest_foot=int,
            legs_alone=bool,  # whether the accelerometer is left out
            stepping=bool,
            rigid=bool,  # whether the legs count as that while they step
            band=float,  # 1/s, up to which the legs are rigid
            coarseness=float,  # factor by which coarse encoders make the legs count less
        )
        resolution = max(joint.drive.encoder_resolution for joint in robot.model.actuated)
        self._memory["coarseness"] = math.sqrt(max(resolution / _FINE_RESOLUTION, 1.0))
        self.elastic = self._links.elastic
        self._memory["rigid"] = not self.elastic
        self._memory["band"] = rigid_band(robot.model)
        self._feet = records(
            len(feet),
            centre=(float, 3),  # of the sole, in its link
            anchor=(float, 3),  # where that was planted, in the world
            offset=(float, 3),  # from the root to it, in world axes
            velocity=(float, 3),  # relative to the root's origin, in world axes
            rotation=(float, 9),  # link to world
            attitude=(float, 9),  # the same, averaged while planted
            lowest_corner=float,  # height over the sole's centre
        )
        self._feet["centre"] = [foot.centre for foot in feet]
        self._corners = np.array([foot.corners() for foot in feet])
        state = _State(
            memory=self._memory,
            feet=self._feet,
            contacts=self.contacts.feet,
            innovations=records(3, last=float, before_last=float),
            smoothed=smoothers(3),
            corners=self._corners,
            soles=self.soles,
            rotation=np.zeros(9),
            by_imu=np.zeros(9),
            pose=np.zeros(12),
            v_full=np.zeros(fixed.tree.nv),
            q=q,
            v=v,
        )
        self.floor = Floor(self.contacts, self._feet, self.soles, GRAVITY * robot.mass)
        self.memory = self._imu.memory | self.contacts.memory | self._links.memory
        self.memory |= self.floor.memory
        self.memory |= {"base": self._memory, "feet": self._feet, "innovations": state.innovations}
        self.memory["smoothed innovations"] = state.smoothed
        frames = kinematics.frames([*links, imu_of(robot.model).link], [True] * (len(feet) + 1))
        common = (state, self._imu.state, frames)
        self._orient = bind(_orient, *common, kinematics.coupling, kinematics.v, floats=1)
        self._locate = bind(_locate, state, kinematics.q)
        self._fuse_velocity = bind(_fuse_velocity, *common, kinematics.v, floats=3)

    @property
    def spikes(self) -> int:
        """How many isolated bad samples of the IMU and the foot sensors were ridden through."""
        return self._imu.spikes + self.contacts.spikes

    @property
    def corrected(self) -> Array:
        """The part of the root's linear velocity that no acceleration has given it [m/s]."""
        return np.asarray(self._memory["corrected"])

    def expect_steps(self, stepping: bool) -> None:
        """While the robot steps, a foot may roll over an edge, and the accelerometer counts more."""
        self._memory["stepping"] = stepping

    def fault(self) -> str | None:
        """Why a sensor is not in use, if so. Once started, the estimate goes on without it."""
        at_odds = _AT_ODDS if self._without_accelerometer_for > 0 else None
        return self._imu_fault or at_odds or self.contacts.fault

    def update(self, q: Array, v: Array, dt: float) -> None:
        """Take the joints' state, with the present `readings`, `dt` seconds after the last.

        Raises:
            InputError: If the state is not finite, or the IMU has yet to give a usable reading.
        """
        kinematics = self.kinematics
        kinematics.q[:] = q
        kinematics.v[:] = v
        if not kinematics.expand():
            raise InputError("a joint's state is not finite")
        kinematics.update()
        if flaw := self._imu.update(dt):
            self._distrust_imu(imu.FAULTS[flaw])
        if starting := not self.started:
            if flaw:
                raise InputError(imu.FAULTS[flaw])
            self._start(dt)
        use_imu = float(self._imu_fault is None)
        disagreement = self._orient(use_imu)
        self._locate()
        if self.contacts.fault and self._memory["stepping"]:  # No load tells where the ground is.
            self.contacts.feet["ground"] = self.contacts.feet["height"].min()
        self.floor.update(float(self._memory["stepping"]), 0.0 if starting else dt)
        self.contacts.update(dt)
        if self._fuse_velocity(use_imu, float(self.contacts.load > self._firm_load), dt):
            self._without_accelerometer_for = _IMU_PROBATION
        self._find_still_feet()
        self._links.update(0.0 if starting else dt)
        if self._without_accelerometer_for > 0:
            self._without_accelerometer_for -= dt
            self._memory["legs_alone"] = self._without_accelerometer_for > 0
        if self._imu_fault and not flaw:
            self._probation = self._probation - dt if disagreement < _AGREEMENT else _IMU_PROBATION
            self._imu_fault = self._imu_fault if self._probation > 0 else None

    def _find_still_feet(self) -> None:
        """In a step feet roll and slide, so the filter would only delay a rigid leg's state."""
        feet = self.contacts.feet
        if self._memory["stepping"]:
            self._still[:] = feet["planted"] & self.elastic
        elif self.elastic and self.contacts.load > self._firm_load:
            self._still[:] = self.contacts.on_ground
        else:  # A foot that bears little, or has tipped, may be moving too.
            flat = abs(self._feet["rotation"] - self._feet["attitude"]).max(axis=1) < _TIPPED
            self._still[:] = feet["planted"] & (feet["load"] > self._still_load) & flat

    def _distrust_imu(self, cause: str) -> None:
        self._imu_fault = (self.started and self._imu_fault) or cause
        self._probation = _IMU_PROBATION

    def _start(self, dt: float) -> None:
        self.started = True
        self._imu_fault = None
        self._orient(1.0)
        offsets = self._feet["offset"]
        heights = offsets[:, 2] + self._feet["lowest_corner"]
        self.contacts.feet["height"] = heights
        self.contacts.start(dt)
        origin = offsets.mean(axis=0)
        origin[2] = offsets[self.contacts.on_ground, 2].mean()
        self._feet["anchor"] = offsets - origin
        self.contacts.feet["ground"] -= origin[2]

    def mismatch(self) -> float:
        """By how much the soles' corners are apart [m], across the plane that fits them best."""
        rotations = self._feet["rotation"].reshape(-1, 3, 3)
        corners = self.soles[:, None] + (self._corners - self._feet["centre"][:, None]) @ rotations
        return float(np.ptp(corners @ rotations[:, 2].mean(axis=0)))

    def floor_pose(self) -> FloorPose:
        """Between the soles, with their mean heading. It does not sway as the root does."""
        x, y, _ = self.soles.mean(axis=0).tolist()
        ahead_x, ahead_y = self._feet["rotation"][:, :2].sum(axis=0).tolist()
        return FloorPose(complex(x, y), math.atan2(ahead_y, ahead_x))

    def world(self) -> Array:
        """What fixes this estimate's world: its heading [rad], then each sole's anchor [m]."""
        return np.concatenate([[self._memory["heading"]], self._feet["anchor"].ravel()])

    def adopt_world(self, world: Array) -> None:
        """Move into the `world` of another estimator of the same robot."""
        turned = rotation_about((0.0, 0.0, 1.0), self._memory["heading"] - world[0])
        firmest = int(self.contacts.feet["trust"].argmax())
        anchors = self._feet["anchor"] @ turned.T
        shift = world[1:].reshape(-1, 3)[firmest] - anchors[firmest]
        self._memory["heading"] = world[0]
        self._memory["velocity"] = turned @ self._memory["velocity"]
        self._feet["anchor"] = anchors + shift
        self._feet["attitude"] = (self._feet["attitude"].reshape(-1, 3) @ turned.T).reshape(-1, 9)
        self.contacts.feet["ground"] += shift[2]
        self._feet["rotation"] = (self._feet["rotation"].reshape(-1, 3) @ turned.T).reshape(-1, 9)
        self.floor.update(0.0, 0.0)
