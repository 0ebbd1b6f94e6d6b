"""How the residuals have lately changed, and by how much they may have without any contact.

What the model gets wrong changes only as its load does, so a change is a finer sign of a contact
than the residual itself. Two bands are watched: a sudden one, and a gradual one. A channel is one of
a floating root's six rates, or a joint. On the floor, the wrenches that carry the robot are taken out
first, since their levers change as the legs bend.
"""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.memory import Memory
from gems_control.estimation.observer import SLOW_GAIN, MomentumObserver, Residuals
from gems_control.estimation.support import Support
from gems_control.kernels.compiled import Record, Records, bind, helper, kernel, records
from gems_description.model import Array

SUDDEN, GRADUAL = range(2)
BASELINE_GAIN = 0.3
"""The rate [1/s] at which a lasting residual becomes part of the model."""

_PEAK = (0.8, 0.9)  # of each band's answer to a step
_NOISE = (0.2, 0.04)  # what each leaves of the fast residual's noise
_RIPPLE_EXCESS = 2.5  # times as much that they leave of an encoder's ripple, which is not white
_SETTLED = (0.15, 0.8)  # s after a start, from which each is watched
_USUAL_GAIN = 150.0  # 1/s; a slower observer takes that much longer
_ROOT_FORCE = 0.01  # share of the weight, as a tilt of 0.6 degrees gives
_ROOT_MOMENT = 0.003  # m, times the weight
# Rattling gears shake the root, and the IMU is never quite as late as the joints that give way to it.
_ROOT_SHAKING = 0.15  # share of the rattle by which any joint's speed may then be off; assumed
_ROOT_NOISE = 1 / 3  # of a joint's, for the estimated velocity of the root


@helper
def _follow(channel: Record, band: int, residual: float, torque: float, share: float) -> None:
    """Note how far a residual, and the load on the model, have moved from their means."""
    channel.mean[band] += share * (residual - channel.mean[band])
    channel.torque[band] += share * (torque - channel.torque[band])
    change = residual - channel.mean[band]
    driven = torque - channel.torque[band]
    moved = max(abs(change + driven), abs(driven))
    channel.change[band] = change / _PEAK[band]
    channel.moved[band] = max(moved, (1.0 - share) * channel.moved[band])


@kernel
def _advance(
    channels: Records,
    r: Residuals,
    rates: Records,
    root_inertia: Array,
    terms: Terms,
    gain: float,
    dt: float,
    age: float,
    gradual: float,
) -> None:
    root = root_inertia.shape[0]
    size = r.fast.size
    fast = -math.expm1(-gain * dt) if dt else 1.0
    slow = -math.expm1(-SLOW_GAIN * dt) if age > _SETTLED[SUDDEN] else fast / 3 if dt else 1.0
    baseline = BASELINE_GAIN * dt if gradual and age > _SETTLED[GRADUAL] else 1.0
    for i in range(channels.size):
        channel = channels[i]
        torque = 0.0
        if i < root:
            needed = 0.0
            for k in range(root + size):
                needed += root_inertia[i, k] * rates[size + k if k < root else k - root].rate
            channel.fast += fast * (needed - channel.fast)
        else:
            ground = terms.bias[i - root] - terms.equilibrium[i - root]
            channel.ground += fast * (ground - channel.ground)
            channel.fast = r.fast[i - root] - channel.ground
            torque = -ground if terms.grounded[i - root] else r.expected[i - root]
        channel.smooth += fast * (channel.fast - channel.smooth)
        _follow(channel, SUDDEN, channel.smooth, torque, slow)
        _follow(channel, GRADUAL, channel.mean[SUDDEN], channel.torque[SUDDEN], baseline)


@kernel
def _weigh(
    channels: Records,
    joints: Records,
    weights: Array,
    signal: Array,
    bias_shares: Array,
    rattle: Array,
    model_error: float,
    which: float,
) -> None:
    band = int(which)
    root = channels.size - joints.size
    for i in range(channels.size):
        channel = channels[i]
        error = model_error
        if i >= root:
            # Friction changes by twice its size when a joint turns back.
            channel.floor = joints[i - root].floor + 2.0 * joints[i - root].unknown_friction
            channel.noise = joints[i - root].noise
            error += joints[i - root].load_friction
        bias = channel.floor + error * channel.moved[band]
        noise = _NOISE[band] * channel.noise * (_RIPPLE_EXCESS if channel.rippled else 1.0)
        noise = math.hypot(noise, _NOISE[band] * channel.per_rattle * rattle[0])
        weights[i] = 1.0 / math.sqrt(bias**2 + noise**2)
        signal[i] = channel.change[band] * weights[i]
        bias_shares[i] = bias * weights[i]


def _channels(support: Support) -> Records:
    robot = support.robot
    channels = records(
        robot.nv,
        floor=float,  # error at no load
        noise=float,
        per_rattle=float,  # further noise, for each rad/s of a standing leg's motors
        rippled=bool,  # whether coarse encoders make most of that
        ground=float,  # what the ground's reference wrenches add to the residual
        fast=float,
        smooth=float,
        mean=(float, 2),  # per band, what its change is counted from
        torque=(float, 2),  # the same for the command
        change=(float, 2),
        moved=(float, 2),  # how far the model's load has lately changed
    )
    floors = robot.mass * GRAVITY * np.repeat([_ROOT_FORCE, _ROOT_MOMENT], 3)
    channels["floor"][: robot.base_size] = floors[: robot.base_size]
    return channels


@dataclass(slots=True)
class _Start:
    age: float = 0.0  # s since the filters began
    stance: int = -1  # a hash of the feet that were down then


class ResidualChanges:
    """Filters the observer's residuals, and those of a floating root.

    Args:
        support: Gives the dynamics.
        observer: Gives the residuals.
        joints: For each, the `floor`, `noise`, `load_friction` and `unknown_friction` of its residual.
        model_error: The share by which masses may be off.
        memory: Where the filters are kept.

    Attributes:
        sudden: Each channel's change in that band [N m or N].
        weigh: ``weigh(band)`` fills the next three.
        weights: One over how far each channel's change may be off.
        signal: The changes, weighted.
        bias_shares: The share of each error that is not noise.
    """

    def __init__(
        self,
        support: Support,
        observer: MomentumObserver,
        joints: Records,
        model_error: float,
        memory: Memory,
    ) -> None:
        robot = support.robot
        self._channels = channels = memory.keep("changes", lambda: _channels(support))
        self._start = memory.keep("changes began", _Start)
        self.sudden = channels["change"][:, SUDDEN]
        self.weights, self.signal, self.bias_shares = np.zeros((3, robot.nv))
        self._root_inertia = support.free_terms.inertia[: robot.base_size]
        self._gain = 0.0
        self._planted = support.bodies.planted
        self._advance = bind(
            _advance,
            channels,
            observer.residuals,
            observer.velocities,
            self._root_inertia,
            support.terms,
            floats=4,
        )
        weighed = (self.weights, self.signal, self.bias_shares)
        self.weigh = bind(_weigh, channels, joints, *weighed, support.rattle, model_error, floats=1)

    @property
    def settled(self) -> bool:
        """Until it has, the observer's residuals change without any force."""
        return self._start.age > _SETTLED[SUDDEN]

    def set_noise(self, gain: float, acceleration_noise: Array, rippled: bool) -> None:
        """Take the observer's gain [1/s], and the noise of each joint's acceleration at that gain."""
        self._gain = gain
        self._channels["rippled"] = rippled
        root = len(self._root_inertia)
        noise = np.append(np.full(root, _ROOT_NOISE * acceleration_noise.max()), acceleration_noise)
        self._channels["noise"][:root] = np.linalg.norm(self._root_inertia * noise, axis=1)
        shaken = np.linalg.norm(self._root_inertia[:, root:], axis=1)
        self._channels["per_rattle"][:root] = gain * _ROOT_SHAKING * shaken

    def update(self, dt: float, gradual: bool) -> None:
        """Take the observer's residuals, `dt` seconds after the last. With 0, start anew.

        While the `gradual` band is not watched, it takes whatever is there for normal.
        """
        start = self._start
        stance = zlib.crc32(self._planted.data)
        dt = dt if stance == start.stance else 0.0
        start.stance = stance
        start.age = start.age + dt * min(self._gain / _USUAL_GAIN, 1.0) if dt else 0.0
        self._advance(self._gain, dt, start.age, gradual)
