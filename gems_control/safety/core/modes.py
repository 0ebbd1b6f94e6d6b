"""The gate's modes, and what each of them watches and limits."""

import functools
from enum import Enum
from typing import NamedTuple


class Authority(Enum):
    """Whose torque drives the robot."""

    WAITING = "waiting"  # the hold's, before the first reset
    FOLLOWING = "following"  # the controller's
    HOLDING = "holding"  # the hold's, after a stop
    LOWERING = "lowering"  # the hold's, which lets a falling robot down
    HANDED_OVER = "handed over"  # that of the drives, or of another controller


class Support(Enum):
    """What carries the robot."""

    FIXED = "fixed"
    STANDING = "standing"
    STEPPING = "stepping"


class Mode(NamedTuple):
    authority: Authority
    support: Support


def _modes(authorities: tuple[Authority, ...], supports: tuple[Support, ...]) -> frozenset[Mode]:
    return frozenset(Mode(authority, support) for authority in authorities for support in supports)


_ALWAYS = tuple(Authority)
_FOLLOWING = (Authority.FOLLOWING,)
_IN_THE_HOLD = (Authority.WAITING, Authority.HOLDING)
_IN_CONTROL = (*_FOLLOWING, *_IN_THE_HOLD)
_AFTER_THE_START = (*_FOLLOWING, Authority.HOLDING, Authority.LOWERING)

_ANY = tuple(Support)
_STANDING = (Support.STANDING,)
_STEPPING = (Support.STEPPING,)
_ON_FEET = (*_STANDING, *_STEPPING)
_IN_PLACE = (Support.FIXED, *_STANDING)

MONITORS = {
    "runaway": _modes(_IN_CONTROL, _IN_PLACE),
    "weight": _modes(_IN_CONTROL, _IN_PLACE),
    # The drives cannot finish a step, so a hold that steps is not handed over for ringing.
    "ringing": _modes(_IN_THE_HOLD, _IN_PLACE) | _modes(_FOLLOWING, _ON_FEET),
    "effort": _modes(_ALWAYS, _IN_PLACE),
    "response": _modes(_FOLLOWING, (Support.FIXED,)),
    "fall": _modes(_ALWAYS, _ON_FEET),
    "collapse": _modes(_ALWAYS, _ON_FEET),
    "sensors": _modes(_ALWAYS, _ANY),
    "stepping": _modes(_FOLLOWING, _STEPPING),
    "people": _modes(_FOLLOWING, _STEPPING),
    "tripwire": _modes(_ALWAYS, _IN_PLACE),
    "links": _modes(_FOLLOWING, _IN_PLACE),
    "strike": _modes(_ALWAYS, _STEPPING),
    "clearance": _modes(_FOLLOWING, _ANY),
    "overload": _modes(_ALWAYS, _STANDING),
    "heating": _modes(_ALWAYS, _ANY),
    "balance": _modes(_ALWAYS, _STANDING),
    "stride": _modes(_FOLLOWING, _STEPPING),
    "bounce": _modes(_FOLLOWING, _STEPPING),
    "zones": _modes(_FOLLOWING, _STEPPING),
    "contact": _modes(_ALWAYS, _IN_PLACE),
    "droop": _modes(_ALWAYS, _ANY),
}
"""The modes in which each monitor judges. Of two causes at one state, the earlier is named."""

LIMITERS = {
    "clearance": _modes(_AFTER_THE_START, _ANY),
    # The hold brakes anyway, and on the floor it may need speed to keep its balance.
    "contact": _modes(_FOLLOWING, _IN_PLACE),
    "surfaces": _modes(_FOLLOWING, _IN_PLACE),
    "joints": _modes(_AFTER_THE_START, _ANY),
    "droop": _modes(_FOLLOWING, _ANY),
    "heating": _modes(_FOLLOWING, _ANY),
}
"""The modes in which each limiter acts. The exit acts in all."""

WIDENED = {
    "legs' speed and torque rate": _modes(_ALWAYS, _STEPPING),
    # The hold's upper body must keep up with its legs, or a hard shove backward is a fall.
    "every joint's torque rate": _modes((*_IN_THE_HOLD, Authority.LOWERING), _STEPPING),
}
"""The modes in which limits are those of the safety file's ``stepping`` section."""


class Rules(NamedTuple):
    """One mode's share of the tables above."""

    monitors: tuple[str, ...]
    limiters: tuple[str, ...]
    quick_legs: bool
    quick_body: bool


@functools.cache
def rules_of(mode: Mode) -> Rules:
    return Rules(
        tuple(name for name, modes in MONITORS.items() if mode in modes),
        tuple(name for name, modes in LIMITERS.items() if mode in modes),
        *(mode in modes for modes in WIDENED.values()),
    )
