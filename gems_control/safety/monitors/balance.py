"""Keeps a request from toppling a standing robot, while the hold can still act.

A request is unfit if a foot would tip or slip, if the body would drop or jump, or if it drives the
capture point to the edge of the soles while it could be holding it back. Once a step is granted,
one foot may leave the ground.
"""

from gems_control.dynamics.robot import GRAVITY
from gems_control.kernels.compiled import Record, Records, bind, kernel
from gems_control.kernels.small_matrices import add, dot, scale, subtract, triple
from gems_control.safety.check import Context, Monitor, Stage
from gems_control.safety.core.faults import Fault
from gems_control.safety.profile import Stature
from gems_description.model import Array

_FIT, _TIPS, _DROPS, _JUMPS, _TOPPLES = range(5)
_CAUSES = {
    _TIPS: "balance: the request would make a foot tip or slip",
    _DROPS: "balance: the request would drop the body",
    _JUMPS: "balance: the request would throw the body up",
    _TOPPLES: "balance: the request drives the capture point out of the soles",
}

# In half lengths of a sole:
_RESERVE = 0.12  # of margin that the capture point must keep
_AT_EDGE = 0.24  # from the edge, within which the centre of pressure is doing what it can
# In time constants of the body's pendulum:
_LOOK_AHEAD = 0.48  # about what a stop needs to move the centre of pressure across the soles
_VERTICAL_SPEED = 0.2  # of free fall, which give the speed at which the body may rise or sink


@kernel
def _screen(
    centre_acceleration: Array,
    tipping: Array,
    capture: Record,
    edges: Records,
    stature: Stature,
    may_lift: float,
) -> int:
    look_ahead = _LOOK_AHEAD * stature.time_constant
    acceleration = triple(centre_acceleration, 0)
    rising = capture.velocity[2] + look_ahead * acceleration[2]
    if (
        abs(rising) > _VERTICAL_SPEED * GRAVITY * stature.time_constant
        and rising * acceleration[2] > 0.0
    ):
        return _JUMPS if rising > 0.0 else _DROPS
    let_go = 0
    for foot in range(tipping.size):
        let_go += tipping[foot] > 1.0
    if let_go > may_lift:
        return _TIPS
    # The capture point runs away from the centroidal moment pivot, at their distance over T.
    point = triple(capture.point, 0)
    pivot = subtract(triple(capture.centre, 0), scale(capture.time_constant**2, acceleration))
    ahead = add(point, scale(look_ahead / capture.time_constant, subtract(point, pivot)))
    for number in range(edges.size):
        edge = edges[number]
        outward = triple(edge.outward, 0)
        leaving = dot(outward, ahead) > max(
            edge.reach - _RESERVE * stature.sole, dot(outward, point)
        )
        if leaving and dot(outward, pivot) < edge.reach - _AT_EDGE * stature.sole:
            return _TOPPLES
    return _FIT


class BalanceMonitor(Monitor):
    name = "balance"
    stage = Stage.REQUEST

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        capture = context.feet.capture
        reaction = context.hazards.reaction
        assert reaction
        arrays = (reaction.acceleration, reaction.tipping, capture.state, capture.edges)
        self._screen = bind(_screen, *arrays, context.profile.stature, floats=1)
        self._verdict = _TIPS

    def judge(self) -> Fault | None:
        if (verdict := self._screen(self.context.situation.step_granted)) == _FIT:
            return None
        self._verdict = verdict
        return Fault.UNFIT_REQUEST

    def describe(self) -> str:
        return _CAUSES[self._verdict]
