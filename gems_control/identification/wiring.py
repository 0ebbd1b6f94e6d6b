"""Whether a robot is wired as its robot file says: efforts, weight and delay, from small motions."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from gems_control.dynamics.robot import Robot
from gems_control.identification.efforts import without_drives
from gems_control.identification.record import Record, resampled
from gems_description.model import Array

_RIGID = 10.0  # Hz, below which gears and delays hardly show
_TELLING = 0.003  # of peak torque, by which a torque must vary to judge an effort by
_MOTOR_RATIO = 1.3  # within which a motor's effort passes for its command
_LINK_RATIO = 2.5  # likewise, a link's for the torque of the declared masses
_HEAVY = 0.03  # of peak torque, from which a joint's weight tells
_LONGEST_LAG = 0.05  # s
_LAG_STEP = 0.00025  # s
_ECHO_BAND = (12.0, 4.0)  # Hz
_CLEAR_ECHO = 0.5  # share of a command's variance that its echo must explain


class Gains(NamedTuple):
    """Per joint, the effort state per N m, and its standard deviation. NaN where nothing tells."""

    value: Array
    deviation: Array


def _rigid_torque(robot: Robot, record: Record, rows: slice) -> Array:
    v = record.filtered(record.v, _RIGID)
    states = zip(record.q[rows], v[rows], record.rate(v)[rows], strict=True)
    return np.array([robot.inverse_dynamics(*state) for state in states])


def effort_gains(record: Record, lag: float = 0.0) -> Gains:
    """How each effort follows the command or, behind the gear, the torque that the motion takes."""
    robot = record.robot
    rows = slice(None, None, max(round(1 / (4 * _RIGID * record.period)), 1))
    if robot.model.plant.effort == "link":
        torque = _rigid_torque(without_drives(robot), record, rows)
    else:
        torque = record.filtered(record.asked(lag), _RIGID)[rows]
    effort = record.filtered(record.effort, _RIGID)[rows]
    torque, effort = torque - torque.mean(axis=0), effort - effort.mean(axis=0)
    spread = torque.std(axis=0)
    spread[spread < _TELLING * peak_torques(robot)] = np.nan
    gain = (torque * effort).mean(axis=0) / spread**2
    independent = _RIGID * record.seconds
    return Gains(gain, (effort - gain * torque).std(axis=0) / spread / math.sqrt(independent))


def peak_torques(robot: Robot) -> Array:
    return np.array([joint.effort for joint in robot.model.actuated])


def declared_gains(robot: Robot) -> Array:
    """The effort state per N m by the robot file. NaN for a current without a torque constant."""
    if robot.model.plant.effort != "current":
        return np.ones(robot.nv)
    return 1 / np.array([joint.drive.torque_constant or np.nan for joint in robot.model.actuated])


def _effort_faults(robot: Robot, gains: Gains) -> list[str]:
    """Efforts that have the wrong sign or unit, beyond doubt."""
    names = np.array(robot.joint_names)
    kind = robot.model.plant.effort
    alike = _LINK_RATIO if kind == "link" else _MOTOR_RATIO
    ratio, doubt = gains.value / declared_gains(robot), 3 * gains.deviation / declared_gains(robot)
    faults = []
    if (mirrored := gains.value < -3 * gains.deviation).any():
        sign = -robot.model.actuated[int(mirrored.argmax())].drive.effort_sign
        faults.append(
            f"effort: the effort state's sign is reversed at {', '.join(names[mirrored])}; "
            f"set effort_sign to {sign:g} under 'drives' in the robot file"
        )
    if (scaled := (abs(ratio) - doubt > alike) | (abs(ratio) + doubt < 1 / alike)).any():
        advice = (
            "check the drives' torque_constant"
            if kind == "current"
            else "if it is in amperes, set plant.effort to current"
        )
        faults.append(
            f"effort: the effort state is {np.median(abs(ratio[scaled])):.2f} times the torque at "
            f"{', '.join(names[scaled])}; {advice} in the robot file"
        )
    return faults


def carried_share(robot: Robot, torque: Array, weight: Array) -> float:
    """The share of the `weight` that the `torque` for holding it is. NaN if no joint bears any."""
    heavy = abs(weight) > _HEAVY * peak_torques(robot)
    return (
        float(torque[heavy] @ weight[heavy] / (weight[heavy] ** 2).sum())
        if heavy.any()
        else math.nan
    )


def last_carried_share(record: Record) -> float:
    """`carried_share` at the end of a record, with inertia taken off and friction left in."""
    rows = slice(-round(1 / (_RIGID * record.period)), None)
    weight = record.weight[rows]
    holding = record.asked()[rows] - _rigid_torque(record.robot, record, rows) + weight
    return carried_share(record.robot, holding.mean(axis=0), weight.mean(axis=0))


def _weight_faults(robot: Robot, share: float) -> list[str]:
    """A firmware that adds the weight unknown to the robot file, or the other way round."""
    adds = robot.model.plant.adds_gravity
    if adds and share > 1.5:
        return [
            f"wiring: the commands carry {share - 1:.0%} of the weight; unless that is a payload, the "
            "firmware does not add gravity, so set plant.adds_gravity to false in the robot file"
        ]
    if not adds and share < 0.5:
        return [
            f"wiring: the robot gets its weight twice, as it rests on commands of {share:.0%} of it; "
            "the firmware probably adds gravity, so set plant.adds_gravity to true in the robot file"
        ]
    return []


def drift_faults(robot: Robot, pose: Array, drift: Array) -> list[str]:
    """What lifts a robot that should rest in `pose`, or lets it sink. Friction hides by how much."""
    weight = robot.gravity_torque(pose)
    lifted = (weight * (abs(weight) > _HEAVY * peak_torques(robot))) @ drift
    adds = robot.model.plant.adds_gravity
    if lifted > 0 and not adds:
        return [
            "wiring: the robot rises as if it gets its weight twice; the firmware probably adds "
            "gravity, so set plant.adds_gravity to true in the robot file"
        ]
    if lifted < 0 and adds:
        return [
            "wiring: the robot sinks; unless it has a payload, the firmware does not add gravity, "
            "so set plant.adds_gravity to false in the robot file"
        ]
    return []


def faults(robot: Robot, share: float, gains: Gains) -> list[str]:
    """What a `carried_share` and the efforts' gains show to be wrong, each with its remedy."""
    # Efforts are judged against the torque that was asked for, and that depends on the firmware.
    return _weight_faults(robot, share) or _effort_faults(robot, gains)


class Echo(NamedTuple):
    """How late a command shows.

    Attributes:
        delay: From a state to its torque [s], beyond the period of any sampled loop. It includes
            the lag of the drives' own torque loop. NaN if no echo was found.
        lags: That were tried [s], in the same terms.
        explained: For each, the share of the commands' variance that the echo explains.
    """

    delay: float
    lags: Array
    explained: Array


def find_echo(record: Record) -> Echo:
    """The lag at which the commands of a shaken robot best match its efforts, or else its motion."""
    robot = record.robot
    effort = np.nan_to_num(record.effort)
    if robot.model.plant.effort in ("motor", "current") and effort.any():
        signals = [effort]
        sampling = record.period  # An effort is that of the period before its state.
    else:  # Rotors take what the links do not, and their inertia is not known yet.
        a = record.rate(record.v)
        links = a @ without_drives(robot).mass_matrix(record.q.mean(axis=0))
        signals = [np.where(effort.any(axis=0), effort, links), a]
        sampling = record.period / 2
    sliding = is_sliding(record)
    echoes = np.stack([record.filtered(signal, *_ECHO_BAND) for signal in signals], axis=2)
    bases = [np.linalg.qr(echoes[rows, j])[0] for j, rows in enumerate(sliding.T) if rows.any()]
    asked = record.filtered(record.asked(), *_ECHO_BAND)[:, sliding.any(axis=0)]
    sliding = sliding[:, sliding.any(axis=0)]
    lags = np.arange(0.0, _LONGEST_LAG, _LAG_STEP)
    explained = np.zeros(len(lags))
    for index, lag in enumerate(lags if bases else ()):
        earlier = resampled(record.times - lag - sampling, record.times, asked)
        commands = (column[rows] for column, rows in zip(earlier.T, sliding.T, strict=True))
        explained[index] = np.mean(
            [np.sum((c @ basis) ** 2) / (c @ c) for c, basis in zip(commands, bases, strict=True)]
        )
    # Half a cycle later the echo matches again, mirrored, but less well.
    clear = explained.max() > _CLEAR_ECHO and explained.argmax() < len(lags) - 1
    return Echo(float(lags[explained.argmax()]) if clear else math.nan, lags, explained)


def is_sliding(record: Record) -> NDArray[np.bool_]:
    """Where each joint keeps going one way, so that its dry friction is a constant."""
    speed = abs(record.filtered(record.v, _RIGID / 5))
    steady = speed > 0.5 * np.percentile(speed, 75, axis=0).clip(min=0.04)
    margin = round(2 / (_RIGID * record.period))
    return np.asarray(minimum_filter1d(steady, 2 * margin + 1, axis=0, mode="constant"))
