"""Bringing spare joints home, which a tool's goal leaves wherever friction has kept them."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from gems_control.runtime.values import Quantity, quantity_of
from gems_control.scripting import RefusedError, Session
from gems_control.vmc import LinearDamper, LinearSpring
from gems_control.vmc.live import goal_speed
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part

_MOST_RATE = 20.0  # 1/s of stiffness over damping; a stable loop's lag is many times shorter
_LOOKS = 4.0  # per second
_LONGEST = 10.0  # s
_AT_REST = 0.04  # rad/s or m/s
_NEAR = 0.05  # rad or m


def _postures(mechanism: Mechanism) -> Iterator[tuple[Part, Part, Part]]:
    """Each goal for joints with its spring and its damper, unless one of those is a matrix."""
    for part in mechanism.coordinates.values():
        acting = {c.type: c for c in mechanism.components.values() if part in c.sources}
        aimed = quantity_of(part) is Quantity.JOINTS and "goal" in part.settings
        if aimed and {LinearSpring, LinearDamper} <= acting.keys():
            spring, damper = acting[LinearSpring], acting[LinearDamper]
            gains = spring.settings["stiffness"], damper.settings["damping"]
            if all(np.asarray(gain.value).size <= part.signal.axes.size for gain in gains):
                yield part, spring, damper


def restore_posture(session: Session, home: Mapping[str, float]) -> None:
    """Stiffen the springs on the joints until these are near `home`, or come no nearer."""
    for part, spring, damper in _postures(session.backend.mechanism):
        goals = {name: home[name] for name in part.signal.axes.names}
        if _error(session, part, goals) > _NEAR:
            session.stream(part.name, goals)
            path = spring.settings["stiffness"].path
            usual = session.get(path)
            damping = session.get(damper.settings["damping"].path)
            damping = np.greater(usual, 0) * damping  # A leg that balances has no spring.
            try:
                for rate in _rates(session, part, goals):
                    session.set({path: np.maximum(usual, rate * damping)})
            except RefusedError:
                pass  # A slow loop bears no stiffer spring.
            finally:
                session.set({path: usual})


def _error(session: Session, part: Part, goals: Mapping[str, float]) -> float:
    return float(abs(session.value(part.name) - list(goals.values())).max())


def _rates(session: Session, part: Part, goals: Mapping[str, float]) -> Iterator[float]:
    """Ratios of stiffness to damping, as time passes. They rise for as long as the joints stick."""
    rate, last = 0.0, np.array(math.inf)
    for _ in session.ticks(_LONGEST, _LOOKS):
        error = _error(session, part, goals)
        rests = abs(last - (last := session.value(part.name))).max() < _AT_REST / _LOOKS
        if rests and (error < _NEAR or rate == _MOST_RATE):
            return
        # Against its damper alone, the farthest joint would move at the goal's speed.
        wanted = max(goal_speed(part) / max(error, _NEAR), 2 * rate if rests else rate)
        rate = min(wanted, _MOST_RATE)
        yield rate
