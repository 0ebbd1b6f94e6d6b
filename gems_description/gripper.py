"""A gripper: joints that open and close together, and are no part of the arm's torque."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gems_description.files.document import Section
from gems_description.plant import read_topic

DRIVERS = ("controller", "topic", "action")
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Gripper:
    """An entry of a robot file's ``grippers``. The gap is taken as linear in the joints.

    Attributes:
        name: Fit for a topic.
        joints: Those that mimic no other.
        open: Their positions when it is open [rad or m].
        closed: And when it is closed.
        width: The gap between the open fingers [m].
        max_force: With which each finger may press [N].
        speed: At which the gap changes [m/s].
        controller: A forward controller of these joints' efforts, through which we drive it.
        topic: Or that of a forward controller of their positions.
        action: Or its own ``GripperCommand`` or ``ParallelGripperCommand``.
        states: The topic on which its driver publishes its joints, if not that of the arm's.
        mode: The safety file's mode that is in force while it holds something.
    """

    name: str
    joints: tuple[str, ...]
    open: tuple[float, ...]
    closed: tuple[float, ...]
    width: float
    max_force: float
    speed: float = 0.1
    controller: str = ""
    topic: str = ""
    action: str = ""
    states: str = ""
    mode: str = ""

    @property
    def usual_force(self) -> float:
        """That of a command which names none [N]."""
        return self.max_force / 3

    def gaps(self, positions: Sequence[float]) -> list[float]:
        """The gap [m] that each joint's position stands for."""
        ends = zip(positions, self.open, self.closed, strict=True)
        return [self.width * (q - shut) / (wide - shut) for q, wide, shut in ends]

    def positions(self, gap: float) -> list[float]:
        """Of the joints, for a `gap` [m]."""
        ends = zip(self.open, self.closed, strict=True)
        return [shut + gap / self.width * (wide - shut) for wide, shut in ends]

    @property
    def levers(self) -> list[float]:
        """Each joint's effort per newton that parts the fingers, by virtual work."""
        ends = zip(self.open, self.closed, strict=True)
        return [self.width / len(self.joints) / (wide - shut) for wide, shut in ends]


def read_gripper(name: str, entry: Section, units: Mapping[str, str]) -> Gripper:
    """`units` has the unit of position of each joint that a gripper may have."""
    entry.allow("open", "closed", "width", "max_force", "speed", "states", "mode", *DRIVERS)
    if not _WORD.fullmatch(name):
        raise entry.error("", "a gripper's name has letters, digits and single underscores")
    wide = entry.section("open").allow(*units)
    if not wide.data:
        raise entry.error("open", "give the position of each joint, as in {finger_joint: 4 cm}")
    shut = entry.section("closed").allow(*wide.data)
    ends = [tuple(each.number(joint, units[joint]) for joint in wide.data) for each in (wide, shut)]
    for joint, first, second in zip(wide.data, *ends, strict=True):
        if first == second:
            raise shut.error(joint, "must differ from the open position")
    drivers = {key: read_topic(entry, key) for key in DRIVERS if key in entry}
    if len(drivers) > 1:
        raise entry.error("", f"give one of {', '.join(DRIVERS)}, not several")
    drivers |= {"states": read_topic(entry, "states")} if "states" in entry else {}
    return Gripper(
        name,
        tuple(wide.data),
        ends[0],
        ends[1],
        entry.positive("width", "m"),
        entry.positive("max_force", "N"),
        entry.positive("speed", "m/s") if "speed" in entry else Gripper.speed,
        mode=entry.text("mode") if "mode" in entry else "",
        **drivers,
    )
