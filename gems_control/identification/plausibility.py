"""Whether a log can be the declared robot's, judged only by what its motion determines.

A link's own mass is no such thing: a heavier link with a nearer centre gives the same torques. So
the measured torque is compared with the declared model's, and two simple explanations of the
difference are tried: one factor, as a wrong unit gives, and one more body at a limb's tip.
"""

from typing import NamedTuple

import numpy as np

from gems_control.identification.regression import DRIVE_TERMS, Equations, Regression
from gems_description.model import Array

LOAD_SPREAD = 10.0 * 0.2 ** np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])
"""Standard deviation of an unknown load's ten parameters: 10 kg, within 20 cm."""

_ODD_RATIO = 1.5  # of measured to declared torque; no error in a description is likely so large
_DISTINCT = 0.2  # share of the declared torque that must not look like a rotor's
_LEAST_COUNT = 10  # independent samples
_NEARLY = 5.0  # A load explains a limb if it leaves at most this times the fit's squared error...
_EXPLAINED = 0.8  # ...and removes this share of the declared model's.
_PAYLOAD_OF_TIP = 0.7  # of the tip's mass. A lighter load may be an error in that mass...
_PAYLOAD_OF_LIMB = 0.04  # ...or in the masses of the rest of the limb.
_NOTABLE = 0.3  # of the lightest load that counts as a payload
_NEXT_TO_NOTHING = 0.005  # of the declared torque of the most loaded joint
_DECLARED = 0
_MEASURED = 1
_TIP = slice(2, 12)


class _Ratio(NamedTuple):
    """Measured over declared torque, its standard deviation, and the RMS torque that it leaves."""

    value: float
    deviation: float
    residual: float

    @property
    def too_large(self) -> bool:
        return self.value - 3 * self.deviation > _ODD_RATIO

    @property
    def odd(self) -> bool:
        return self.too_large or self.value + 3 * self.deviation < 1 / _ODD_RATIO


class Plausibility:
    """The comparison of a log with the declared robot.

    Args:
        regression: Of the declared robot.
        equations: The log's.
        noise: The RMS torque that the whole fit leaves at each joint.

    Attributes:
        doubts: Signs of a wrong unit, a wrong sign or an undeclared payload, in words.
        loads: For each limb's tip that carries more or less than declared, that mass [kg].
    """

    def __init__(self, regression: Regression, equations: Equations, noise: Array) -> None:
        self._regression = regression
        self._equations = equations
        self._noise = noise
        tips = regression.tips
        tip_of = {joint: tip for tip, limb in tips.items() for joint in limb}
        self._grams = np.array(
            [self._gram(joint, tip_of.get(joint)) for joint in range(len(noise))]
        )
        self.doubts: list[str] = []
        self.loads: dict[str, float] = {}
        self._check_units()
        for tip, limb in tips.items():
            self._check_for_a_load(tip, limb)

    def _gram(self, joint: int, tip: int | None) -> Array:
        """Products of a joint's declared torque, its measured one, and the regressor of a tip.

        What friction and a bias can explain is taken out of each. So is what an undeclared rotor
        can, unless the joint's torque is all inertia.
        """
        columns = self._equations.columns[joint]
        drive = len(DRIVE_TERMS)
        pick = np.zeros((len(columns) + 1, _TIP.stop + drive))
        pick[:-1, _DECLARED] = self._regression.declared[columns]
        pick[-1, _MEASURED] = 1.0
        if tip is not None:
            pick[:-1, _TIP] = columns[:, None] == 10 * tip + np.arange(10)
        pick[-1 - drive : -1, -drive:] = np.eye(drive)
        gram = pick.T @ self._equations.grams[joint] @ pick
        rotor_fixed = _without(gram, free=drive - 1)[:-1, :-1]
        rotor_free = _without(gram, free=drive)
        distinct = rotor_free[_DECLARED, _DECLARED] / _DISTINCT**2
        return rotor_free if distinct > rotor_fixed[_DECLARED, _DECLARED] else rotor_fixed

    def _ratio(self, joints: list[int]) -> _Ratio:
        (declared, product), (_, measured) = self._grams[joints, :2, :2].sum(axis=0)
        independent = self._equations.independent_counts[joints].sum()
        if declared <= 1e-9 * abs(measured) or independent < _LEAST_COUNT:
            return _Ratio(1.0, np.inf, np.inf)
        left = max(measured - product**2 / declared, 0.0)
        return _Ratio(
            value=product / declared,
            deviation=np.sqrt(left / declared / independent),
            residual=np.sqrt(left / self._equations.counts[joints].sum()),
        )

    def _check_units(self) -> None:
        names = self._regression.robot.joint_names
        ratios = [self._ratio([joint]) for joint in range(len(names))]
        # Beside next to nothing, any payload is a huge factor.
        declared = self._grams[:, _DECLARED, _DECLARED] / np.maximum(self._equations.counts, 1)
        loaded = declared > _NEXT_TO_NOTHING**2 * declared.max()
        overall = self._ratio(list(range(len(names))))
        # Where a bare factor explains a joint far better than any body can, it is the sensor's.
        suspects = [
            (name, ratio)
            for name, ratio, noise, judged in zip(names, ratios, self._noise, loaded, strict=True)
            if judged and ratio.odd and noise > 2 * ratio.residual
        ]
        alike = all(abs(ratio.value - overall.value) < abs(overall.value) for _, ratio in suspects)
        if overall.odd and alike:
            self.doubts.append(
                f"the torques are {overall.value:.3g} times the declared model's; check the efforts' "
                "unit and sign (plant.effort and effort_sign in the robot file), and for a payload"
            )
            return
        self.doubts += [
            f"the torque of {name} is {ratio.value:.3g} times the declared model's, which no body "
            "explains; check that effort's unit and sign (effort_sign in the robot file)"
            for name, ratio in suspects
        ]

    def _check_for_a_load(self, tip: int, limb: list[int]) -> None:
        count = self._equations.counts[limb].sum()
        independent = self._equations.independent_counts[limb].sum()
        if independent < _LEAST_COUNT:
            return
        gram = self._grams[limb].sum(axis=0)
        difference = np.zeros(len(gram))
        difference[[_DECLARED, _MEASURED]] = -1.0, 1.0
        error = difference @ gram @ difference
        noise = self._equations.counts[limb] @ self._noise[limb] ** 2
        weight = independent / noise
        covariance = np.linalg.inv(weight * gram[_TIP, _TIP] + np.diag(LOAD_SPREAD**-2.0))
        load = covariance @ (weight * gram[_TIP] @ difference)
        difference[_TIP] = -load
        left = difference @ gram @ difference
        deviation = np.sqrt(covariance[0, 0] * max(left / noise, 1.0))
        mass = float(load[0])
        explained = left < min(_NEARLY * noise, (1 - _EXPLAINED) * error)
        overloaded = mass > 0 and any(self._ratio([joint]).too_large for joint in limb)
        beats_a_factor = left < count * self._ratio(limb).residual ** 2
        payload = self._least_payload(tip, limb)
        notable = abs(mass) > max(3 * deviation, _NOTABLE * payload)
        if not (notable and beats_a_factor and (explained or overloaded)):
            return
        robot = self._regression.robot
        link = robot.model.joints[robot.tree.names[tip + 1]].child
        self.loads[link] = mass
        if mass > payload:
            self.doubts.append(
                f"{link} seems to carry a payload of about {mass:.2g} kg that is not declared; "
                "take it off, or if it is to stay, add its mass under 'links' in the robot file"
            )

    def _least_payload(self, tip: int, limb: list[int]) -> float:
        masses = self._regression.declared[: self._regression.body_size : 10]
        carried = self._regression.bodies_carried_by(np.isin(np.arange(len(self._noise)), limb))
        return float(max(_PAYLOAD_OF_TIP * masses[tip], _PAYLOAD_OF_LIMB * masses[carried].sum()))


def _without(gram: Array, free: int) -> Array:
    """The Gram matrix of the other columns, less what the last `free` ones explain of them."""
    across = gram[:-free, -free:]
    explained = across @ np.linalg.pinv(gram[-free:, -free:], 1e-10) @ across.T
    return np.asarray(gram[:-free, :-free] - explained)
