"""Telling a robot's limbs, tools and grippers from the shape of its tree and the names in it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from gems_description.model import Joint, Model, Vector

_ACCESSORY = re.compile(
    r"finger|gripper|knuckle|thumb|wheel|caster|suspension"
    r"|\b(jaw|index|middle|ring|pinky|little|rotor|propeller)\b"
)
_ACCESSORY_LINK = re.compile(r"finger|wheel")
_ACCESSORY_SHARE = 0.2  # of the robot's mass; a joint that carries more is none
_FINGER_SHARE = 0.03
_HEAD = re.compile(r"head|neck|\beye")
_NO_TOOL = re.compile(r"camera|optical|imu|acceler|sensor|lidar|range|fingertip|\bft\b")
# The likeliest name for a tool's frame comes first.
_TOOLS = (
    r"\btcp\b",
    "tool",
    r"effector|\be?ee\b|\beef\b",
    "grasp",
    r"\btip\b",
    "flange",
    "gripper|hand|palm",
    "foot|sole",
)
_AT_THE_JOINT = 0.005  # m


@dataclass(frozen=True)
class Limb:
    """The driven joints that move one tool and no other, from the root outwards.

    The tool is the point at `offset` [m] in the link `frame`. `name` is fit for a coordinate.
    """

    name: str
    joints: tuple[Joint, ...]
    frame: str
    offset: Vector

    @property
    def can_aim(self) -> bool:
        """Whether it has joints enough to set the tool's orientation as well as its position."""
        return len(self.joints) >= 6


def words(name: str) -> str:
    """A name as lower-case words: ``LAnkle_roll2`` gives ``l ankle roll``."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def chains(model: Model) -> dict[str, tuple[Joint, ...]]:
    """For each link, the moving joints between the root and it."""
    below = model.joints_by_parent()
    found: dict[str, tuple[Joint, ...]] = {model.root: ()}
    pending = list(found)
    for link in pending:
        for joint in below[link]:
            found[joint.child] = found[link] + ((joint,) if joint.kind != "fixed" else ())
            pending.append(joint.child)
    return found


def rigid_with(model: Model, link: str) -> list[str]:
    """`link`, and the links that are fixed below it."""
    below = model.joints_by_parent()
    links = [link]
    for name in links:
        links += [joint.child for joint in below[name] if joint.kind == "fixed"]
    return links


def accessories(model: Model) -> set[str]:
    """The joints of grippers, wheels and the like. A robot that is nothing else has none."""
    chain_to = chains(model)
    found = {
        joint.name
        for joint in model.actuated
        if _ACCESSORY.search(words(joint.name)) or _ACCESSORY_LINK.search(words(joint.child))
    }
    if len(found) == len(model.actuated):
        return set()
    inner = {up.name for joint in model.actuated for up in chain_to[joint.parent]}
    for follower in model.moving:
        # The fingers of a gripper follow one another side by side, and a spine's joints in a row.
        leader = follower.mimic and model.joints[follower.mimic.leader]
        if leader and leader not in chain_to[follower.child] and leader.name not in inner:
            found.add(leader.name)
    carried: dict[str, float] = defaultdict(float)
    for link, chain in chain_to.items():
        for joint in chain:
            carried[joint.name] += model.links[link].mass
    mass = sum(link.mass for link in model.links.values())
    siblings: dict[tuple[Joint, ...], list[Joint]] = defaultdict(list)
    for joint in model.actuated:
        siblings[chain_to[joint.parent]].append(joint)
    for above, joints in siblings.items():
        # Whatever their names, light branches side by side at the end of a limb are fingers.
        light = all(carried[joint.name] <= _FINGER_SHARE * mass for joint in joints)
        if len(above) >= 3 and len(joints) > 1 and light:
            found.update(joint.name for joint in joints)
    found = {name for name in found if carried[name] <= _ACCESSORY_SHARE * mass}
    found = {j.name for j in model.actuated if found & {up.name for up in chain_to[j.child]}}
    return found if len(found) < len(model.actuated) else set()


def limbs_of(model: Model) -> list[Limb]:
    """The arms and legs. A head is none, and nor is a stub beside longer limbs, nor a driven finger."""
    model = model.with_passive(accessories(model))
    chain_to = chains(model)
    driven = {j.name: [up for up in chain_to[j.child] if not up.passive] for j in model.moving}
    inner = {up.name for chain in driven.values() for up in chain[:-1]}
    ends = [driven[j.name] for j in model.moving if not j.passive and j.name not in inner]
    shared_by = Counter(joint.name for chain in ends for joint in chain)
    branches = [
        (chain[-1], tuple(j for j in chain if shared_by[j.name] == 1 and j.mimic is None))
        for chain in ends
    ]
    branches = [(last, joints) for last, joints in branches if joints]
    branches = [
        (last, joints)
        for last, joints in branches
        if len(joints) >= 3 and not _HEAD.search(words(f"{last.name} {last.child}"))
    ] or branches
    limbs: list[Limb] = []
    for last, joints in branches:
        frame, offset = _tool(model, last)
        name = "tool" if len(branches) == 1 else _coordinate_name(frame, limbs)
        limbs.append(Limb(name, joints, frame, offset))
    return limbs


def _tool(model: Model, last: Joint) -> tuple[str, Vector]:
    """A link that is named like a tool, else the farthest one, else the centre of mass."""
    placed = model.placements()
    links = [name for name in rigid_with(model, last.child) if not _NO_TOOL.search(words(name))]

    def distance(link: str) -> float:
        return float(np.linalg.norm(placed[link][:3, 3] - placed[last.child][:3, 3]))

    links.sort(key=distance)
    for pattern in _TOOLS:
        for link in links:
            if link != last.child and re.search(pattern, words(link)):
                return link, (0.0, 0.0, 0.0)
    if links and distance(links[-1]) > _AT_THE_JOINT:
        return links[-1], (0.0, 0.0, 0.0)
    return last.child, model.links[last.child].centre.xyz


def _coordinate_name(frame: str, others: list[Limb]) -> str:
    parts = [part for part in re.findall(r"[A-Za-z0-9]+", frame) if part.lower() != "link"]
    name = "_".join(parts)
    if not name[:1].isalpha() or name in (limb.name for limb in others):
        return f"tool_{len(others) + 1}"
    return name
