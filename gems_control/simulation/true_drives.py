"""A scene's ``drives``: what each drive really is, in place of what was declared."""

import dataclasses
import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gems_description.adaptation import UNITS
from gems_description.errors import InputError, unknown
from gems_description.files.document import Section
from gems_description.model import MAX_LOAD_FRICTION, Drive, Joint, Model
from gems_description.rotors import guessed_rotor_inertia

MECHANICAL = (
    "coulomb_friction",
    "viscous_friction",
    "load_friction",
    "reflected_inertia",
    "stiffness",
    "backlash",
)
"""The keys that a robot file has too."""
HIGHEST = {"load_friction": MAX_LOAD_FRICTION, "torque_error": 0.9, "ripple": 0.9}

# For a joint that turns, and for one that slides.
_UNITS = {key: UNITS[key] for key in MECHANICAL} | {
    "stiction": ("", ""),
    "damping_ratio": ("", ""),
    "bandwidth": ("Hz", "Hz"),
    "torque_error": ("", ""),
    "ripple": ("", ""),
    "ripple_period": UNITS["position"],
    "effort_bias": UNITS["effort"],
    "encoder_offset": UNITS["position"],
}
_SIGNED = ("torque_error", "ripple", "effort_bias", "encoder_offset")
_TEETH_GIVE = 0.001  # rad or m at peak torque, for a gear with backlash but no stiffness; assumed


@dataclass(frozen=True)
class TrueDrive(Drive):
    """A drive with the flaws that no robot file declares. Its errors have their signs.

    Attributes:
        stiction: Dry friction at rest, over that while sliding.
        damping_ratio: Of the rotor's and the link's vibration against each other.
        bandwidth: With which the torque follows its command [Hz]; 0 for at once.
        torque_error: The share by which the motor is stronger than it believes.
        ripple: The share of the torque that varies with the motor's position.
        ripple_period: The travel in which it repeats [rad or m].
        effort_bias: Added to the effort state [N m or N].
        encoder_offset: Added to the position state [rad or m].
        encoder: ``motor`` or ``link``: the side of the gear that the state comes from.
    """

    stiction: float = 1.0
    damping_ratio: float = 0.05
    bandwidth: float = 0.0
    torque_error: float = 0.0
    ripple: float = 0.0
    ripple_period: float = np.pi / 100  # A strain wave gear of 100:1 ripples twice per motor turn.
    effort_bias: float = 0.0
    encoder_offset: float = 0.0
    encoder: str = "motor"

    @classmethod
    def of(cls, joint: Joint) -> "TrueDrive":
        """A joint's drive, which has none of these flaws if it is only a declared one."""
        return cls(**vars(joint.drive))


@dataclass(frozen=True)
class DriveEntry:
    """Fields of `TrueDrive`, in SI, for the joints that a name or pattern stands for.

    Attributes:
        slides: Whether its units are those of a sliding joint; None if they fit either kind.
        source: Its file, for messages.
    """

    pattern: str
    values: Mapping[str, Any] = field(hash=False)
    slides: bool | None = None
    source: str = ""


def read_drives(section: Section) -> tuple[DriveEntry, ...]:
    """The entries of a scene's ``drives``."""
    return tuple(_entry(key, section.section(key)) for key in section.data)


def _entry(pattern: str, entry: Section) -> DriveEntry:
    entry.allow(*_UNITS, "encoder")
    readings = {}
    errors = []
    for slides in (False, True):
        try:
            readings[slides] = {
                key: entry.positive(key, units[slides], or_zero=key != "ripple_period")
                for key, units in _UNITS.items()
                if key in entry
            }
        except InputError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    slides = next(iter(readings))
    values: dict[str, Any] = readings[slides]
    for key, highest in HIGHEST.items():
        if values.get(key, 0) > highest:
            raise entry.error(key, f"it is a share, of at most {highest:g}")
    if values.get("stiction", 1) < 1:
        raise entry.error("stiction", "it is friction at rest over sliding friction, so at least 1")
    if "encoder" in entry:
        values["encoder"] = entry.choice("encoder", "side", ("motor", "link"))
    return DriveEntry(str(pattern), values, slides if errors else None, entry.source)


def _joints_of(entry: DriveEntry, model: Model) -> list[str]:
    place = f"{entry.source or 'the scene'}: drives"
    named = [
        joint
        for joint in model.actuated
        if joint.name == entry.pattern or fnmatch.fnmatchcase(joint.name, entry.pattern)
    ]
    if not named:
        names = [joint.name for joint in model.actuated]
        raise InputError(f"{place}: {unknown('driven joint', entry.pattern, names)}")
    fitting = [j.name for j in named if entry.slides in (None, j.kind == "prismatic")]
    if not fitting:
        moves = "turns" if entry.slides else "slides"
        raise InputError(f"{place}.{entry.pattern}: its units do not fit a joint that {moves}")
    return fitting


def with_true_drives(
    model: Model, entries: Sequence[DriveEntry], random: np.random.Generator
) -> Model:
    """`model` with a `TrueDrive` in each actuated joint that has an entry, or an elastic gear.

    Later entries win, and whole names win over patterns.
    """
    given: dict[str, dict[str, Any]] = {}
    for entry in sorted(entries, key=lambda entry: entry.pattern in model.joints):
        for name in _joints_of(entry, model):
            given.setdefault(name, {}).update(entry.values)
    joints = dict(model.joints)
    for joint in model.actuated:
        signs = dict(zip(_SIGNED, random.choice([-1.0, 1.0], len(_SIGNED)), strict=True))
        if joint.name not in given and not (joint.drive.stiffness or joint.drive.backlash):
            continue
        values = given.get(joint.name, {})
        values |= {key: float(signs[key] * values[key]) for key in _SIGNED if key in values}
        drive = dataclasses.replace(TrueDrive.of(joint), **values)
        if drive.backlash and not drive.stiffness:
            drive = dataclasses.replace(drive, stiffness=min(joint.effort, 1e4) / _TEETH_GIVE)
        if drive.stiffness and not drive.reflected_inertia:  # A spring needs a mass at each end.
            rotor = guessed_rotor_inertia(model, joint)
            drive = dataclasses.replace(drive, reflected_inertia=rotor)
        joints[joint.name] = dataclasses.replace(joint, drive=drive)
    return dataclasses.replace(model, joints=joints)
