"""The transforms of a recorded motion, so that RViz needs nothing but the bag to show it."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from gems_control.serialization.cdr import Builder
from gems_description.floor import FLOOR_FRAME
from gems_description.model import Array, Joint, Mimic, Model


def link_transforms(
    model: Model, stamps: Sequence[int], positions: Mapping[str, Array]
) -> list[bytes]:
    """A serialized ``TFMessage`` with every joint for each stamp [ns].

    Args:
        model: The robot.
        stamps: The times.
        positions: For each recorded joint, its position at each time. Others are at ``ready``.
    """
    frames = [(joint.parent, joint.child) for joint in model.joints.values()]
    poses = []
    for joint in model.joints.values():
        mimic = joint.mimic or Mimic(joint.name)
        ready = np.full(len(stamps), model.joints[mimic.leader].ready)
        leader = positions.get(mimic.leader, ready)
        leader = np.where(np.isfinite(leader), leader, ready)  # A NaN may be why the gate stopped.
        poses.append(_poses(joint, mimic.multiplier * leader + mimic.offset))
    by_time = np.stack(poses, axis=1).tolist()
    return [_serialized(stamp, frames, row) for stamp, row in zip(stamps, by_time, strict=True)]


def floor_transform(root: str, height: float, stamp: int) -> bytes:
    """A serialized ``TFMessage`` that puts the floor `height` [m] below the link `root`."""
    return _serialized(stamp, [(root, FLOOR_FRAME)], [[0.0, 0.0, -height, 0.0, 0.0, 0.0, 1.0]])


def _poses(joint: Joint, positions: Array) -> Array:
    """For each position, the child's translation and quaternion (x, y, z, w) in its parent."""
    origin = Rotation.from_euler("xyz", joint.origin.rpy)
    motion = np.outer(positions, joint.axis)
    slide = motion * (joint.kind == "prismatic")
    turn = motion * (joint.kind in ("revolute", "continuous"))
    rotations = origin * Rotation.from_rotvec(turn)
    return np.hstack([joint.origin.xyz + origin.apply(slide), rotations.as_quat()])


def _serialized(
    stamp: int, frames: Sequence[tuple[str, str]], poses: Sequence[Sequence[float]]
) -> bytes:
    message = Builder()
    message.count(len(frames))
    for (parent, child), pose in zip(frames, poses, strict=True):
        message.count(*divmod(stamp, 1_000_000_000))
        message.text(parent.encode())
        message.text(child.encode())
        message.numbers("d", *pose)
    return bytes(message.buffer)
