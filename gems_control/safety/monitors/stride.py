"""Keeps a request from felling a robot in mid-stride, while a step can still catch it.

The capture point leaves the soles at every step, so it says little here. But no walk drops or
throws the body, tips the foot that carries it, or flings a joint.
"""

from typing import NamedTuple

from gems_control.dynamics.robot import GRAVITY
from gems_control.dynamics.snapshot import Terms
from gems_control.kernels.compiled import bind, kernel
from gems_control.safety.check import Context, Monitor, Stage
from gems_control.safety.core.faults import Fault
from gems_description.model import Array

_FIT, _DROPS, _JUMPS, _TIPS = range(-4, 0)  # From 0, the joint that is flung.
_CAUSES = {
    _DROPS: "drop the body",
    _JUMPS: "throw the body up",
    _TIPS: "make the standing foot tip or slip",
}
_JOLT = 2.5  # factor by which the ground's force may differ from the weight, for a moment
# A joint that would gain its whole top speed this soon is flung. Any slower one, its limiter can brake.
_FLUNG_WITHIN = 0.06  # time constants of the body's pendulum


class _Tables(NamedTuple):
    surplus: Array
    acceleration: Array
    loads: Array
    tipping: Array
    top_speed: Array


@kernel
def _screen(t: _Tables, terms: Terms, flung_within: float) -> int:
    support = 1.0 + t.acceleration[2] / GRAVITY
    if not 1.0 / _JOLT < support < _JOLT:
        return _JUMPS if support > 1.0 else _DROPS
    standing = 0
    for foot in range(t.loads.size):
        standing = foot if t.loads[foot] > t.loads[standing] else standing
    if t.tipping[standing] > 1.0:
        return _TIPS
    for i in range(t.surplus.size):
        acceleration = 0.0
        for j in range(t.surplus.size):
            acceleration += terms.inverse[i, j] * t.surplus[j]
        if abs(acceleration) * flung_within > t.top_speed[i]:
            return i
    return _FIT


class StrideMonitor(Monitor):
    name = "stride"
    stage = Stage.REQUEST

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        reaction = context.hazards.reaction
        assert reaction
        tables = _Tables(
            surplus=reaction.surplus,
            acceleration=reaction.acceleration,
            loads=reaction.loads,
            tipping=reaction.tipping,
            top_speed=context.profile.top_speed,
        )
        flung_within = _FLUNG_WITHIN * context.profile.stature.time_constant
        self._screen = bind(_screen, tables, self.estimate.terms, flung_within)
        self._verdict = _TIPS

    def judge(self) -> Fault | None:
        if (verdict := self._screen()) == _FIT:
            return None
        self._verdict = verdict
        return Fault.UNFIT_REQUEST

    def describe(self) -> str:
        flung = f"fling {self.estimate.robot.joint_names[max(self._verdict, 0)]}"
        return f"stepping: the request would {_CAUSES.get(self._verdict, flung)}"
