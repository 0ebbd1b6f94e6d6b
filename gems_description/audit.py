"""The audit: eleven figures measured on the written XML, against the declaration."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gems_description.model import Model
from gems_description.urdf_reader import parse_urdf

_SIDES = {"l_": 1.0, "r_": -1.0}
_FORWARD, _OUTWARD, _UP = np.eye(3)

# Joint, the end of its left soft range that is the anatomical motion (1 is upper), the link that
# shows it, a point on that link, and where that point must go. All on the left side.
_MOTIONS = (
    ("shoulder_pitch", 0, "upper_arm", -_UP, _FORWARD),
    ("shoulder_roll", 1, "upper_arm", -_UP, _OUTWARD),
    ("shoulder_yaw", 1, "upper_arm", _FORWARD, _OUTWARD),
    ("elbow", 0, "forearm", -_UP, _FORWARD),
    ("wrist_yaw", 1, "hand", _FORWARD, _OUTWARD),
    ("wrist_pitch", 0, "hand", -_UP, _FORWARD),
    ("wrist_roll", 1, "hand", -_UP, _OUTWARD),
    ("hip_roll", 1, "thigh", -_UP, _OUTWARD),
    ("hip_pitch", 0, "thigh", -_UP, _FORWARD),
    ("hip_yaw", 1, "thigh", _FORWARD, _OUTWARD),
    ("knee", 1, "shank", -_UP, -_FORWARD),
    ("ankle_pitch", 1, "foot", _FORWARD, -_UP),
    ("ankle_roll", 1, "foot", -_UP, _OUTWARD),
)


@dataclass(frozen=True)
class Row:
    """One audited figure. `detail` names the parts at fault."""

    name: str
    measured: str
    expected: str
    ok: bool
    detail: str = ""

    def __str__(self) -> str:
        verdict = "ok" if self.ok else f"OFF {self.detail}".rstrip()
        return f"{self.name:<22}{self.measured:>8}   expected {self.expected:<6} {verdict}"


def audit(urdf: str, expected: dict[str, float]) -> list[Row]:
    """Measure a URDF text against the `expected` figures of its body file."""
    model = parse_urdf(urdf)
    spread = round(expected["trunk_segments"])

    def figure(name: str, measure: Callable[[Model], float], key: str, within: float) -> Row:
        try:
            value = measure(model)
        except (KeyError, ValueError) as missing:
            return Row(name, "none", f"{expected[key]:g}", False, f"(missing: {missing})")
        return Row(name, f"{value:.5g}", f"{expected[key]:g}", abs(value - expected[key]) <= within)

    def rule(name: str, find_faults: Callable[[Model], list[str]]) -> Row:
        try:
            faults = find_faults(model)
        except KeyError as missing:
            faults = [f"missing: {missing}"]
        return Row(name, str(not faults), "True", not faults, f"({', '.join(faults)})")

    return [
        figure("core DOF", lambda m: len(m.actuated), "actuated_joints", 0),
        rule(f"trunk spread {spread} segs", lambda m: _unspread_trunk_axes(m, spread)),
        rule("mech covers soft", _soft_beyond_travel),
        # Tolerances: the precision that the design gives these figures to.
        figure("total mass kg", lambda m: sum(x.mass for x in m.links.values()), "mass", 0.05),
        figure("reach m", _reach, "reach", 0.005),
        figure("standing height m", _standing_height, "height", 0.01),
        figure("drawn height m", _drawn_height, "height", 0.01),
        figure(
            "drawn segments", lambda m: sum(len(x.shapes) for x in m.links.values()), "segments", 0
        ),
        rule("torso above waist", _trunk_below_waist),
        rule("feet point forward", _feet_not_forward),
        rule("joints move as named", _misnamed_joints),
    ]


def _unspread_trunk_axes(model: Model, spread: int) -> list[str]:
    followers = Counter(
        mimic.leader
        for joint in model.moving
        if (mimic := joint.mimic)
        and (mimic.multiplier, mimic.offset, joint.axis) == (1, 0, model.joints[mimic.leader].axis)
    )
    axes = ("trunk_yaw", "trunk_pitch", "trunk_roll")
    return [name for name in axes if followers[name] != spread - 1]


def _soft_beyond_travel(model: Model) -> list[str]:
    return [j.name for j in model.moving if j.soft[0] < j.travel[0] or j.soft[1] > j.travel[1]]


def _far_end(model: Model, link: str) -> np.ndarray:
    """Where a segment ends, by joints and masses alone: twice as far as its centre of mass."""
    return (model.placements()[link] @ (*np.multiply(2, model.links[link].centre.xyz), 1))[:3]


def _reach(model: Model) -> float:
    placed = model.placements()
    reaches = [
        math.dist(placed[f"{side}upper_arm"][:3, 3], _far_end(model, f"{side}hand"))
        for side in _SIDES
    ]
    # Unequal arms must show, whichever of them is wrong.
    return max(reaches) if math.isclose(*reaches, abs_tol=1e-3) else math.nan


def _standing_height(model: Model) -> float:
    soles = min(_far_end(model, f"{side}foot")[2] for side in _SIDES)
    return float(_far_end(model, "head")[2] - soles)


def _drawn_height(model: Model) -> float:
    return float(np.ptp(np.vstack(list(model.drawn_corners().values()))[:, 2]))


def _trunk_below_waist(model: Model) -> list[str]:
    corners = model.drawn_corners()
    waist = corners["pelvis"][:, 2].max()
    trunk = ("spine_lumbar", "spine_thoracic", "torso", "head")
    return [name for name in trunk if corners[name][:, 2].min() < waist - 1e-6]


def _feet_not_forward(model: Model) -> list[str]:
    corners = model.drawn_corners()
    feet = [f"{side}foot" for side in _SIDES]
    return [foot for foot in feet if np.ptp(corners[foot], axis=0).argmax() != 0]


def _misnamed_joints(model: Model) -> list[str]:
    faults = []
    for side, sign in _SIDES.items():
        mirror = np.array([1.0, sign, 1.0])
        for name, end, link, point, direction in _MOTIONS:
            joint = model.joints[side + name]
            end = 1 - end if sign < 0 and not name.endswith(("pitch", "elbow", "knee")) else end
            limit = joint.soft[end]
            other = joint.soft[1 - end]
            # Halfway, since a limb turned by 180 degrees is neither forward nor outward.
            turned = model.placements({joint.name: limit / 2})[side + link][:3, :3] @ point
            if turned @ (direction * mirror) < 0.1 or abs(limit) < abs(other) - 1e-9:
                faults.append(joint.name)
    return faults
