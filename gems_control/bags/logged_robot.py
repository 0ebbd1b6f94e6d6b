"""A robot as far as a log shows it."""

import itertools
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gems_control.bags.logs import Log
from gems_description.errors import InputError
from gems_description.model import Model


def as_logged(model: Model, logged: Collection[str]) -> tuple[Model, list[str]]:
    """The model in which just the `logged` joints move, and a note on the driven ones that now do not.

    A gripper, or another limb, is taken as still at its ready position. A driven joint that carries
    a logged one is not, since every torque would depend on that guess.

    Raises:
        InputError: If such a joint is missing.
    """
    missing = [joint.name for joint in model.actuated if joint.name not in logged]
    if len(missing) == len(model.actuated):
        raise InputError(f"it has only passive joints, and none of {', '.join(missing)}")
    above = {joint.child: joint for joint in model.joints.values()}
    for name in logged:
        joint = model.joints[name]
        while joint.parent in above and not model.joints[name].passive:
            joint = above[joint.parent]
            carrier = joint.mimic.leader if joint.mimic else joint.name
            if carrier in missing:
                raise InputError(
                    f"it has no positions of {carrier}, which carries {name}. If that joint stood "
                    "still, leave it out of 'joints' in a robot file (--robot), and give its "
                    "position under 'ready'"
                )
    joints = dict(model.joints)
    for joint in model.moving:
        leader = model.joints[joint.mimic.leader] if joint.mimic else joint
        ready = leader.ready
        if joint.mimic:
            ready = joint.mimic.multiplier * ready + joint.mimic.offset
        joints[joint.name] = replace(joint, passive=leader.name not in logged, ready=ready)
    notes = (
        [f"Not logged with the other joints, and so taken as still: {', '.join(missing)}."]
        if missing
        else []
    )
    return replace(model, joints=joints), notes


def as_replayed(model: Model, log: Log) -> tuple[Model, list[str]]:
    """Like `as_logged`, but passive joints stay passive, at the position where the log first has them."""
    logged = log.logged([joint.name for joint in (*model.actuated, *model.passive)])
    passive = {j.name: j.kind == "prismatic" for j in model.passive if j.name in logged}
    joints = dict(model.joints)
    for _, rows in itertools.islice(log.stretches(passive, lambda _: None), 1 if passive else 0):
        for name, positions in zip(passive, rows[:, 0].T, strict=True):
            for position in positions[np.isfinite(positions)][:1]:
                joints[name] = replace(joints[name], ready=float(position))
    return as_logged(
        replace(model, joints=joints), [name for name in logged if name not in passive]
    )
