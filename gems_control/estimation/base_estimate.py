"""Where a standing robot's root is, from its IMU, its joints and its feet."""

import math
from typing import NamedTuple

import numpy as np

from gems_control.dynamics.elasticity import rigid_band
from gems_control.dynamics.kinematics import Kinematics
from gems_control.dynamics.robot import GRAVITY, Robot
from gems_control.estimation import imu, root_state
from gems_control.estimation.floor import Floor
from gems_control.estimation.foot_contacts import FootContacts
from gems_control.estimation.imu import ImuFilter
from gems_control.estimation.link_side import LinkSide
from gems_control.kernels.compiled import bind, record, records
from gems_control.sensing.smoothing import smoothers
from gems_description.errors import InputError
from gems_description.feet import feet_of, imu_of
from gems_description.model import Array, rotation_about

_FINE_RESOLUTION = math.tau / 2**15  # rad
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
        self._memory["legs_alone"] = self._gravity_only = imu_of(robot.model).gravity_only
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
        state = root_state.State(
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
        self._orient = bind(root_state.orient, *common, kinematics.coupling, kinematics.v, floats=1)
        arrays = (self.contacts.on_ground, self._still, GRAVITY * robot.mass)
        self._find_still_feet = bind(root_state.find_still_feet, state, *arrays, floats=1)
        self._locate = bind(root_state.locate, state, kinematics.q)
        self._fuse_velocity = bind(root_state.fuse_velocity, *common, kinematics.v, floats=3)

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
        firm = float(self.contacts.load > self._firm_load)
        if self._fuse_velocity(use_imu, firm, dt) and not self._gravity_only:
            self._without_accelerometer_for = _IMU_PROBATION
        self._find_still_feet(firm)
        self._links.update(0.0 if starting else dt)
        if self._without_accelerometer_for > 0:
            self._without_accelerometer_for -= dt
            self._memory["legs_alone"] = self._without_accelerometer_for > 0
        if self._imu_fault and not flaw:
            self._probation = self._probation - dt if disagreement < _AGREEMENT else _IMU_PROBATION
            self._imu_fault = self._imu_fault if self._probation > 0 else None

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
