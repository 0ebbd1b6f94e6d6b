"""A force that goes on pushing a standing robot, as the offset d by which it shifts the pressure.

With it the capture point xi runs away from the centre of pressure z as d xi/dt = omega (xi - z + d).
Points of the floor are complex numbers.
"""

import numpy as np

from gems_description.model import Array

# In frequencies of the body's pendulum:
_SLOW = 3.5  # a quicker estimate would act as a damper, and ring on elastic legs
_QUICK = 14.0
_SLACK = 0.2  # half lengths of a sole, by which the quick estimate may fall short
_ZEROING = 1.2  # s at the start, in which an offset is taken for the model's error
_LARGEST_ERROR = 0.35  # half lengths of a sole


def _within(value: complex, most: float) -> complex:
    return value if abs(value) <= most else value * most / abs(value)


class LastingForce:
    """The estimate rises slowly, and falls at once when the force ends. So it cannot keep up a ringing.

    Args:
        sole: Half its length [m].
        state: From `new_state`, if that is kept elsewhere.
    """

    def __init__(self, sole: float, state: Array | None = None) -> None:
        self._sole = sole
        self._state = (self.new_state() if state is None else state).view(complex)

    @staticmethod
    def new_state() -> Array:
        return np.zeros(12)

    @property
    def offset(self) -> complex:
        """d, in the world [m]."""
        return complex(self._state[3])

    def forget(self, point: complex) -> None:
        """Start anew, with the capture point there. The model's error stays known."""
        self._state[:4] = point, 0, 0, 0

    def update(
        self, point: complex, pressure: complex, frequency: float, dt: float, sure: bool = True
    ) -> None:
        """Take the capture `point`, after `dt` seconds with that centre of `pressure`.

        Unless it is `sure` that this pressure has acted, the estimate can only fall.
        """
        last, quick, rough, slow, error, age = self._state.tolist()
        sole = self._sole
        sample = (point - last) / (frequency * dt) - point + pressure - error
        quick += min(_QUICK * frequency * dt, 1.0) * (sample - quick)
        share = min(_SLOW * frequency * dt, 1.0)
        if age.real < _ZEROING:
            error = _within(error + share * quick, _LARGEST_ERROR * sole)
        elif sure:
            rough += _within(share * (quick - rough), sole * frequency * dt)  # Quicker is a blow.
            rough = _within(rough, 2 * sole)
            slow += share * (rough - slow)
        if size := abs(slow):
            left = max((quick / slow).real + _SLACK * sole / size, 0.0)
            if left < 1:
                rough = slow = left * slow
        self._state[:] = point, quick, rough, slow, error, age + dt
