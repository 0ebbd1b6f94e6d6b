"""What a robot can reach. It catches a slip of the keyboard, such as centimetres typed as metres."""

import math

from gems_description.errors import InputError
from gems_description.model import Joint, Model, working_range

_PAST_REACH = 1.25  # A spring presses on something by a goal that lies behind it.
_ROUNDING = 5e-4  # m or rad, of a number in a box
_ENDLESS = 3 * math.tau  # rad of range, from which a joint counts as turning freely


class Reach:
    """Its checks raise `InputError`.

    Attributes:
        span: No two links are ever farther apart than this [m].
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._to_root: dict[str, dict[str, float]] = {model.root: {}}
        below = model.joints_by_parent()
        pending = [model.root]
        for parent in pending:
            for joint in below[parent]:
                length = math.hypot(*joint.origin.xyz) + self._stroke(joint)
                self._to_root[joint.child] = self._to_root[parent] | {joint.name: length}
                pending.append(joint.child)
        # A tree's longest chain starts at the link that is farthest from any other.
        self.span = self.length(max(model.links, key=lambda link: self.length(model.root, link)))

    def _stroke(self, joint: Joint) -> float:
        if joint.kind != "prismatic":
            return 0.0
        ends = joint.travel
        if mimic := joint.mimic:  # Its own limits are often left out.
            ends = self._model.joints[mimic.leader].travel if mimic.multiplier else (0.0,)
            ends = tuple(mimic.multiplier * end + mimic.offset for end in ends)
        return max(map(abs, ends))

    def length(self, start: str, end: str = "") -> float:
        """Of the stretched chain [m] between two links, or to the farthest if `end` is empty."""
        if not end:
            return max(self.length(start, link) for link in self._to_root)
        first, second = self._to_root[start], self._to_root[end]
        lengths = first | second
        return sum(lengths[joint] for joint in first.keys() ^ second.keys())

    def check_point(
        self, frame: str, link: str, offset: float, distance: float, present: float
    ) -> None:
        """Judge a goal at a `distance` [m] from `frame`, for a point `offset` [m] from `link`.

        A goal that is out of reach at `present` may always come nearer.
        """
        reach = self.length(frame, link) + offset
        if distance > max(_PAST_REACH * reach, present):
            raise InputError(
                f"it reaches {reach:.3g} m from {frame}, and that is {distance:.3g} m away; "
                "bare numbers are metres"
            )

    def check_joint(self, name: str, goal: float, present: float, *, relative: bool) -> None:
        """Judge a `goal` that replaces the `present` one. A `relative` one is added to another."""
        joint = self._model.joints[name]
        low, high = working_range(joint.travel, joint.soft)
        if relative:
            low, high = low - high, high - low
        slides = joint.kind == "prismatic"
        unit = "m" if slides else "rad"
        hint = "bare numbers are metres" if slides else "for degrees, type '30 deg'"
        if not low - _ROUNDING <= goal <= high + _ROUNDING:
            raise InputError(
                f"{goal:.4g} {unit} is outside its range of {low:.4g} to {high:.4g} {unit}; {hint}"
            )
        if not slides and high - low > _ENDLESS:
            check_turn(abs(goal - present))


def check_turn(angle: float) -> None:
    """Refuse more than a whole turn [rad]."""
    if angle > math.tau + _ROUNDING:
        raise InputError(f"that is a turn of {angle:.3g} rad; for degrees, type '30 deg'")
