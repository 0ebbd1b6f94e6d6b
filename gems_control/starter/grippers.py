"""Finding grippers among the passive joints, by how their links move against each other."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gems_control.starter.anatomy import Limb, chains, limbs_of
from gems_control.starter.page import position, quantity
from gems_control.starter.vendors import Vendor
from gems_description.gripper import Gripper
from gems_description.model import Array, Joint, Model

_NARROWEST = 0.005  # m
_STRONGEST = 70.0  # N; a description's effort limit is seldom the fingers' rating


def grippers_section(model: Model, vendor: Vendor | None) -> dict[str, Any]:
    """For each limb that ends in one or two passive joints, and their followers."""
    limbs = limbs_of(model)
    section: dict[str, Any] = {}
    for limb in limbs:
        for gripper in _gripper_on(model, limb, "hand" if len(limbs) == 1 else limb.name):
            joints = [model.joints[name] for name in gripper.joints]
            forces = [
                j.effort / abs(lever) for j, lever in zip(joints, gripper.levers, strict=True)
            ]
            section[gripper.name] = {
                **{
                    end: {j.name: position(j, q) for j, q in zip(joints, positions, strict=True)}
                    for end, positions in (("open", gripper.open), ("closed", gripper.closed))
                },
                "width": quantity(gripper.width, "m", 3),
                "max_force": quantity(min(*filter(None, forces), _STRONGEST, math.inf), "N"),
                "speed": quantity(gripper.speed, "m/s"),
                **(vendor.gripper if vendor and len(limbs) == 1 else {}),
            }
    return section


def _gripper_on(model: Model, limb: Limb, name: str) -> Iterator[Gripper]:
    chain_to = chains(model)
    fingers = [j for j in model.moving if j.passive and limb.joints[-1] in chain_to[j.parent]]
    leaders = [joint for joint in fingers if joint.mimic is None]
    if not 0 < len(leaders) <= 2 or not all(-math.inf < j.travel[0] < j.travel[1] for j in leaders):
        return
    corners = list(itertools.product(*(sorted(joint.travel, key=abs) for joint in leaders)))
    centres = np.array([_centres(model, fingers, leaders, corner) for corner in corners])
    if len(fingers) == 1:  # A single jaw is taken to be closed at the end that is nearer to zero.
        centres = np.concatenate([centres, np.repeat(centres[:1], 2, axis=0)], axis=1)
    apart = np.linalg.norm(centres[:, :, None] - centres[:, None], axis=3).reshape(len(corners), -1)
    distances = apart[:, np.ptp(apart, axis=0).argmax()]
    wide, shut = corners[distances.argmax()], corners[distances.argmin()]
    if np.ptp(distances) > _NARROWEST and np.not_equal(wide, shut).all():
        names = tuple(joint.name for joint in leaders)
        yield Gripper(name, names, wide, shut, float(np.ptp(distances)), _STRONGEST)


def _centres(
    model: Model, fingers: list[Joint], leaders: list[Joint], positions: tuple[float, ...]
) -> list[Array]:
    placed = model.placements({joint.name: q for joint, q in zip(leaders, positions, strict=True)})
    return [(placed[j.child] @ (*model.links[j.child].centre.xyz, 1.0))[:3] for j in fingers]
