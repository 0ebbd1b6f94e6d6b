"""From cleaned readings and the last command to an `Estimate`."""

import math

import numpy as np
from numpy.typing import NDArray

from gems_control.dynamics.elasticity import limb_frequency, rigid_band
from gems_control.dynamics.snapshot import Terms
from gems_control.estimation.base_estimate import BaseEstimator
from gems_control.estimation.delay import DelayMeter
from gems_control.estimation.deviation import deviations, follow_deviation
from gems_control.estimation.estimate import Estimate, read_only
from gems_control.estimation.feet import Feet
from gems_control.estimation.floor import SCUFFING
from gems_control.estimation.forces import Forces
from gems_control.estimation.memory import Memory
from gems_control.estimation.observer import MomentumObserver, Residuals
from gems_control.estimation.settings import Settings
from gems_control.estimation.support import Gantry, Support
from gems_control.estimation.timing import Timing
from gems_control.kernels.compiled import Records, bind, kernel
from gems_control.sensing.joints import JointSensors
from gems_description.errors import InputError
from gems_description.feet import feet_of, joints_above, leg_joints
from gems_description.model import Array

_PERIOD_DIGITS = 5  # to 10 microseconds, so that jitter does not make the delay flicker
_SHORT_STEP = 0.003  # s by which the dynamics may lag the state


@kernel
def _calm_rates(calm: Array, terms: Terms, each_leg: NDArray[np.bool_], memory: float) -> None:
    """A swinging leg's rates keep that share of their last values. Others are as they are."""
    for j in range(calm.size):
        swinging = False
        for leg in range(len(each_leg)):
            swinging |= each_leg[leg, j] and not terms.grounded[j]
        calm[j] = terms.v[j] + (memory * (calm[j] - terms.v[j]) if swinging else 0.0)


@kernel
def _forget_the_ground(
    r: Residuals, terms: Terms, each_leg: NDArray[np.bool_], floor: Records
) -> None:
    """A leg that lifts, or scuffs an edge, would carry the ground's force along in its residuals."""
    for leg in range(floor.size):
        for j in range(r.slow.size):
            if each_leg[leg, j]:
                r.slow[j] = 0.0
                if terms.grounded[j] or floor[leg].clearance < SCUFFING:
                    r.fast[j] = r.smooth[j] = 0.0


def support_for(settings: Settings, base: BaseEstimator | None, memory: Memory) -> Support:
    """The feet, for a robot whose `base` is estimated. Otherwise its root is held still."""
    if base:
        return Feet(settings.robot, settings.points, base, memory)
    return Gantry(settings.robot, settings.points)


class Estimator:
    """Call `begin` once. For each state call `update`, and when its command is out, `catch_up`.

    Building one writes nothing that another uses, so it can be done beside the loop.

    Args:
        settings: What it is told.
        support: From `support_for`. Estimators with the same dynamics may share one.
        memory: Where it keeps what it has learned.
    """

    def __init__(self, settings: Settings, support: Support, memory: Memory) -> None:
        robot = settings.robot
        plant = robot.model.plant
        terms = support.terms
        self.settings = settings
        self.support = support
        self.timing = memory.keep("timing", lambda: Timing(plant.period, settings.plant_delay))
        self._feet = support if isinstance(support, Feet) else None
        self._legs = leg_joints(robot.model) if self._feet else None
        self._sent = memory.keep("sent", lambda: np.zeros(robot.nv))
        self._calm = memory.keep("calm rates", lambda: np.zeros(robot.nv))
        self._band = rigid_band(robot.model) if self._feet else math.inf
        self._ripple = memory.keep("ripple", lambda: np.zeros(robot.nv))
        felt = terms._replace(base_velocity=support.felt_velocity)
        self._observer = observer = MomentumObserver(
            robot, felt, self._sent, memory, bool(self._feet)
        )
        links = [foot.link for foot in feet_of(robot.model)] if self._feet else []
        each_leg = np.array([joints_above(robot.model, [link]) for link in links], dtype=bool)
        each_leg = each_leg.reshape(len(links), robot.nv)
        self._calm_rates = bind(_calm_rates, self._calm, terms, each_leg, floats=1)
        if self._feet:
            arrays = (observer.residuals, terms, each_leg, self._feet.estimator.floor.feet)
            self._forget_the_ground = bind(_forget_the_ground, *arrays)
        self._delay_meter = DelayMeter(observer, terms, self._sent, memory)
        self._delay_basis = (0, 0.0, 0.0)
        self._forces = Forces(settings, support, observer, memory)
        self._gain = settings.observer_gain
        # A swinging leg stays behind its motors, which a quicker observer would take for a force.
        self._stepping_gain = (
            math.inf if self._legs is None else limb_frequency(robot, self._legs) / 2
        )
        self._links_due: tuple[float, bool] | None = None
        deviating = memory.keep("deviations", lambda: deviations(robot.nv))
        firmware = float(plant.adds_gravity)
        self._follow_deviation = bind(
            follow_deviation, deviating, terms, observer.residuals, firmware, floats=1
        )
        self.estimate = Estimate(
            robot=support.robot,
            terms=read_only(terms),
            calm_terms=read_only(terms._replace(v=self._calm)),
            bodies=read_only(support.bodies),
            residuals=read_only(observer.residuals),
            deviations=read_only(deviating),
            forces=self._forces,
            feet=self._feet,
            effort=read_only(observer.effort),
            sent=read_only(self._sent),
            ripple=read_only(self._ripple),
            dt=self.timing.period,
            continues=False,
            latency=self.timing.latency,
        )

    def begin(self, states: JointSensors) -> None:
        """Take up the work, at the sensors' last state."""
        self.timing.declared_delay = self.settings.plant_delay
        self.estimate.latency = self.timing.latency
        self.estimate.continues = states.dt > 0
        self.support.load(states.q, states.v)
        self.support.catch_up()
        self._forces.touches.update()
        self._calm[:] = self.support.terms.v
        self._gain = self._forces.fit_to_ripple(self._ripple)
        self._forces.update()

    def assume_carried(self) -> None:
        """Whatever held the robot before the first command carried its weight."""
        self._observer.residuals.expected[:] = self.support.terms.weight

    def update(
        self, states: JointSensors, sent: Array, dt: float, following: bool, commanding: bool = True
    ) -> bool:
        """Take the sensors' state.

        Args:
            states: With a usable state.
            sent: The last command [N m].
            dt: The time that this state counts for [s].
            following: Whether a controller's requests are being followed.
            commanding: Whether the commands drive the robot, so that their delay can be measured.

        Returns:
            Whether the dynamics were computed for it, as those of the last state are too old.
        """
        estimate = self.estimate
        estimate.dt = dt
        estimate.continues = states.dt > 0
        self.support.load(states.q, states.v)
        if renewed := not 0 < states.dt < _SHORT_STEP:
            self.catch_up()
        self._sent[:] = sent
        shaking = self._feet and self._feet.stepping and self._feet.estimator.elastic
        self._calm_rates(math.exp(-self._band * dt) if shaking else 0.0)
        self._observe(states)
        if commanding:
            self._measure_delay()
        estimate.latency = self.timing.latency
        self._follow_deviation(states.dt)
        stepping = False
        if feet := self._feet:
            feet.follow_trend(dt)
            feet.feel_lasting_force(sent, dt * estimate.continues)
            if stepping := feet.stepping:
                self._forget_the_ground()
        self._forces.update()
        # Each landing shakes every link, so no change of the residuals says anything then.
        self._links_due = (dt if estimate.continues and not stepping else 0.0, following)
        if max(self._forces.point_share, self._forces.joint_share) >= 1:
            self._update_links()  # Now, so that a stop can name the link.
        return renewed

    def _observe(self, states: JointSensors) -> None:
        timing = self.timing
        timing.period = states.clock.period
        if abs(states.velocity_lag - timing.velocity_lag) > 0.1 * timing.period:
            timing.velocity_lag = states.velocity_lag
            self._ripple[:] = states.velocity_ripple
            self._gain = self._forces.fit_to_ripple(self._ripple)
        if self.settings.measured_torque:
            self._observer.effort[:] = states.effort
        gain = self._gain
        if self._feet and self._feet.stepping:
            gain = min(gain, self._stepping_gain)
        self._observer.update(gain, states.dt, timing.command_lag, timing.velocity_lag)
        if self._forces.allow:
            self._forces.allow(gain, states.dt)

    def _measure_delay(self) -> None:
        timing = self.timing
        if lag := self._delay_meter.update():
            # The lag counts states, so the delay follows a period that is still settling.
            basis = (lag, round(timing.period, _PERIOD_DIGITS), timing.velocity_lag)
            if basis != self._delay_basis:
                self._delay_basis = basis
                timing.measured_delay = self._delay_meter.delay(*basis)

    def forget_delay(self) -> None:
        """A robot that ignores its commands gives no echo, and chance would pass for one."""
        self._delay_meter.forget()
        self._delay_basis = (0, 0.0, 0.0)
        self.timing.measured_delay = None

    def catch_up(self) -> bool:
        """Do the slow work that is left for the last state. Says whether that gave new dynamics."""
        if behind := self.support.behind:
            self.support.catch_up()
            self._forces.find_noise()
            if self.settings.surfaces:
                self._forces.touches.update()
        self._update_links()
        return behind

    def _update_links(self) -> None:
        if self._links_due:
            self._forces.links.update(*self._links_due)
            self._links_due = None

    def tare(self, most: float) -> float:
        """Take the slow residual as the effort sensors' bias, and return the largest [N m].

        Raises:
            InputError: If one would be over the share `most` of its joint's peak torque.
        """
        residuals = self._observer.residuals
        joints = self.settings.robot.model.actuated
        felt = np.isfinite(self._observer.effort) & ~self.support.terms.grounded
        offset = np.where(felt, residuals.slow, 0.0)
        share = abs(residuals.tare - offset) / [joint.effort for joint in joints]
        if share.max() > most:
            raise InputError(
                f"{joints[int(share.argmax())].name} is off by {share.max():.0%} of its peak "
                "torque, more than tripwire.max_tare"
            )
        for residual in (residuals.tare, residuals.fast, residuals.smooth, residuals.slow):
            residual -= offset
        return float(abs(residuals.tare).max())
