"""From an unknown robot to a measured one, in three stages that each move it a little more.

Every torque passes the gate, which is stopped at the end.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gems_control.dynamics import Robot
from gems_control.dynamics.elasticity import limb_frequency
from gems_control.identification import wiring
from gems_control.identification.drives import fit_drives, motor_torque
from gems_control.identification.excitation import Bounds, design
from gems_control.identification.fit import PASSES
from gems_control.identification.gears import fit_gears
from gems_control.identification.record import Record
from gems_control.identification.samples import PERIOD
from gems_control.identification.shaking import GROWTH, shakes
from gems_control.identification.tap import Tap
from gems_control.identification.tracking import PATH, limits_of, tracking, with_held_shapes
from gems_control.procedures.findings import Findings
from gems_control.procedures.stand import DriftError, follow, nudge, require_rest
from gems_control.reporting.progress import Progress
from gems_control.scripting import Session, StoppedError
from gems_description.errors import GemsError, InputError
from gems_description.model import Array

INTERRUPTED = "the run was interrupted"
SHORTEST_MOTION = 5.0
"""Seconds of motion that are worth a fit."""
_CAUTIOUS = Bounds(reach=0.5, speed=0.25)
_SETTLE = 0.5  # s
_MOST_FELT = 0.85  # of the tripwire's level, that a tremor may be expected to reach
_OVER_FRICTION = 1.5  # that a joint's weight must be, for its share of it to be measured
_GAIN = "tripwire.observer_gain"
_SLOW_GAIN = 40.0  # 1/s, as low as the gate itself goes for coarse encoders
_SPEED = "contact.speed_share"
_SLOWER = 0.75
_NAMED = ("wiring:", "effort:")  # causes of the gate that are a diagnosis already
_FELT = ("tripwire:", "contact:")  # and those that a wrong setting may pass for


@dataclass(frozen=True)
class Plan:
    """The last stage's motion, as for ``gems identify``."""

    seconds: float = 60.0
    bounds: Bounds = _CAUTIOUS
    seed: int = 0


def commission(session: Session, plan: Plan, agree: Callable[[str], bool]) -> Findings:
    """Check and measure a robot. A stop or an interrupt ends the run, with what it has by then.

    Args:
        session: Of a robot with a fixed root. Its gate may wait or run, and is reset for the first stage.
        plan: For the motion.
        agree: Is told what a stage will do before it moves anything, and may decline.

    Raises:
        InputError: If this robot cannot be commissioned as it runs. Nothing has moved then.
    """
    backend = session.backend
    robot = backend.mechanism.robot
    if robot.floating:
        raise InputError(
            "commissioning needs the root held still; use the mount 'gantry', or add --standing"
        )
    findings = Findings(limits_of(backend, robot))
    if carrying := [point.name for point in findings.limits.points if point.payload]:
        raise InputError(
            f"the safety file has a payload at {', '.join(carrying)}, which would be measured as "
            "part of the robot and then count twice; take it off, and declare none"
        )
    if robot.model.plant.friction_compensation:
        raise InputError(
            "the firmware's friction compensation would falsify the measurement; switch it off in "
            "the driver, and set plant.friction_compensation to 0 while you measure"
        )
    # A slower observer permits less speed, and a limb that sticks and slips rings when it is braked.
    speed = plan.bounds.speed * math.sqrt(_gain_for(robot) / _SLOW_GAIN)
    run = _Run(session, replace(plan, bounds=replace(plan.bounds, speed=speed)), findings)
    try:
        if session.gate.mode == "stopped":  # Whoever stopped it is to reset it.
            raise StoppedError(*session.gate)
        if session.gate.runs:  # A running gate takes no other observer.
            session.stop()
        with _slow_gate(session), tracking(backend, robot, session.stop, resume=False):
            for number, (announcement, stage) in enumerate(run.stages, 1):
                if not agree(f"Stage {number} of {len(run.stages)}, {announcement}"):
                    findings.cut_short = f"stage {number} was declined"
                    break
                began = session.time
                try:
                    stage()
                finally:
                    findings.seconds += session.time - began
                if findings.faults:
                    break
    except KeyboardInterrupt:
        findings.cut_short = INTERRUPTED
    except GemsError as error:
        run.explain(error)
    try:
        run.measure()
    except KeyboardInterrupt:
        findings.cut_short = INTERRUPTED
        findings.drives = None
    return findings


def _gain_for(robot: Robot) -> float:
    """Of the observer [1/s]. A heavy limb on light rotors needs a lower one."""
    return min(_SLOW_GAIN, limb_frequency(robot, np.ones(robot.nv, dtype=bool)) / 2)


@contextlib.contextmanager
def _slow_gate(session: Session) -> Iterator[None]:
    """Keep the tripwire from taking the jolts of unknown gears for blows.

    A rotor that sticks or crosses its backlash changes speed at once, and the observer multiplies
    that by its gain and the whole limb's inertia. A slower observer reacts later, so the links are
    slowed too. The gate counts that delay in the peak force that it predicts.
    """
    usual = {key: session.get(key, "safety") for key in (_GAIN, _SPEED)}
    slow = _gain_for(session.backend.mechanism.robot)
    try:
        session.set({_GAIN: min(usual[_GAIN], slow), _SPEED: _SLOWER * usual[_SPEED]}, "safety")
        yield
    finally:
        session.set(usual, "safety")


class _Run:
    def __init__(self, session: Session, plan: Plan, findings: Findings) -> None:
        self._session = session
        self._plan = plan
        self._findings = findings
        self._robot = findings.limits.robot
        self._shaped = with_held_shapes(session.backend, self._robot)
        self._tap = Tap()
        self._shaken: Record | None = None
        self._moved: Tap | None = None
        self.stages = [
            ("wiring: each joint in turn moves by a few degrees, and back.", self._check_signs),
            (
                "response: all joints glide up to 18 deg and back, up to four times, and hum.",
                self._check_response,
            ),
            (
                f"motion: all joints move over up to {plan.bounds.reach:.0%} of their ranges for "
                f"{plan.seconds:g} s, at up to {plan.bounds.speed:.2g} m/s, and return.",
                self._move,
            ),
        ]

    def _check_signs(self) -> None:
        session = self._session
        findings = self._findings
        robot = self._robot
        with session.backend.tap() as self._tap, Progress("wiring", robot.nv) as progress:
            session.sleep(_SETTLE)
            rest = session.backend.joint_state()[0].copy()
            session.reset()
            for _ in session.ticks(_SETTLE):
                require_rest(session, rest)
            for index, name in enumerate(robot.joint_names):
                findings.nudges[name] = result = nudge(session, self._tap, index)
                progress.advance()
                if result.sign < 0:
                    findings.faults.append(
                        f"wiring: {name} moves against its torque; the sign of its torque or of "
                        "its position is reversed"
                    )
                    return
        _, holding, friction, weight = np.array(list(findings.nudges.values())).T
        telling = abs(weight) > _OVER_FRICTION * friction
        findings.carried = wiring.carried_share(robot, holding, np.where(telling, weight, 0.0))
        findings.gains = wiring.effort_gains(Record(robot, self._tap))
        findings.faults += wiring.faults(robot, findings.carried, findings.gains)
        stuck = [name for name, result in findings.nudges.items() if not result.sign]
        if stuck and not findings.faults:  # A gate that is misled by those may hold a joint back.
            findings.faults.append(
                f"wiring: {', '.join(stuck)} did not move; check brakes, drives and encoders, and "
                "whether the gate's state was 'limited'"
            )

    def _start(self) -> Array:
        soft = np.array([joint.soft for joint in self._robot.model.actuated])
        return np.asarray(self._session.setpoint(PATH).clip(*soft.T))

    def _check_response(self) -> None:
        findings = self._findings
        rates = findings.limits.per_joint("joints.torque_rate")
        plan = self._plan
        for motion in shakes(self._shaped, self._start(), plan.bounds, rates, plan.seed):
            with self._session.backend.tap() as self._tap:
                follow(self._session, motion, "response")
            # The tripwire takes a gear's twist for a force, and must bear the next tremor too.
            if GROWTH * (1 - min(self._tap.margins, default=0.0)) > _MOST_FELT:
                break
        self._shaken = Record(self._robot, self._tap)
        findings.echo = wiring.find_echo(self._shaken)
        findings.gains = wiring.effort_gains(self._shaken, self._lag)
        findings.faults += wiring.faults(self._robot, findings.carried, findings.gains)

    @property
    def _lag(self) -> float:
        """From a state to the mean time of its torque [s]."""
        echo = self._findings.echo
        measured = echo.delay if echo else math.nan
        delay = self._findings.limits["timing.plant_delay"] if math.isnan(measured) else measured
        return float(delay + self._robot.model.plant.period / 2)

    def _move(self) -> None:
        plan = self._plan
        with Progress("designing the motion", plan.seconds) as progress:
            motion = design(
                self._shaped, self._start(), plan.seconds, plan.bounds, plan.seed, progress.advance
            )
        with self._session.backend.tap() as self._tap:
            self._moved = self._tap
            follow(self._session, motion, "motion")

    def explain(self, error: GemsError) -> None:
        """Note why the run ended, and name the setting if a wrong one passed for a collision."""
        findings = self._findings
        cause = error.cause if isinstance(error, StoppedError) else str(error)
        if cause.startswith(_NAMED):
            findings.faults.append(cause)
            return
        findings.cut_short = str(error)
        if isinstance(error, DriftError):
            with contextlib.suppress(
                GemsError
            ):  # A gate that wrong efforts mislead moves joints too.
                gains = wiring.effort_gains(Record(self._robot, self._tap))
                findings.faults += wiring.faults(self._robot, math.nan, gains)
            if not findings.faults:
                findings.faults += wiring.drift_faults(self._robot, error.pose, error.drift)
        if cause.startswith(_FELT):
            findings.cut_short += (
                "; if nothing touched it, raise the drives' friction_uncertainty, or lower --speed"
            )
        if cause.startswith(_FELT) and not self._shaken:
            with contextlib.suppress(GemsError):  # Too little may have been heard.
                record = Record(self._robot, self._tap)
                share = wiring.last_carried_share(record)
                findings.faults += wiring.faults(self._robot, share, wiring.effort_gains(record))

    def measure(self) -> None:
        """Fit whatever was recorded of the last stage."""
        findings = self._findings
        shaken = self._shaken
        heard = len(self._moved.states) * self._robot.model.plant.period if self._moved else 0.0
        if not (self._moved and shaken and findings.gains):
            return
        if findings.doubts and heard < SHORTEST_MOTION:
            return
        declared = wiring.declared_gains(self._robot)
        gains = np.where(np.isnan(declared), findings.gains.value, declared)
        try:
            record = Record(self._robot, self._moved)
            with Progress("fitting", PASSES * 0.75 * heard / PERIOD) as progress:
                motor = motor_torque(record, gains, self._lag)
                findings.drives = drives = fit_drives(record, motor, progress.advance)
        except GemsError as error:
            findings.cut_short = findings.cut_short or str(error)
            return
        gears = fit_gears(shaken, drives, motor_torque(shaken, gains, self._lag))
        findings.gears = dict(zip(self._robot.joint_names, gears, strict=True))
        findings.robot = self._measured(drives.robot)

    def _measured(self, robot: Robot) -> Robot:
        """The fitted robot, with its gears, and with what is left unknown of its friction."""
        findings = self._findings
        assert findings.drives
        joints = dict(self._robot.model.joints)
        for name, losses in findings.drives.losses.items():
            drive = robot.model.joints[name].drive
            loose = findings.nudges[name]
            at_rest = loose.breakaway - drive.load_friction * abs(loose.holding)
            most = np.fmax(at_rest, drive.coulomb_friction + 2 * losses.friction_deviation)
            most += findings.drives.fit.link_friction[robot.joint_index(name)]  # Past the sensor.
            drive = replace(
                drive,
                friction_uncertainty=float(most - drive.coulomb_friction),
                inertia_uncertainty=float(2 * losses.rotor_deviation),
            )
            if not (gear := findings.gears[name]).doubt:
                drive = replace(drive, stiffness=gear.stiffness)
            joints[name] = replace(joints[name], drive=drive)
        return Robot(replace(robot.model, joints=joints))
