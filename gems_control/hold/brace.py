"""What a standing hold adds after a touch, so that the legs back away from it.

The hold drives the legs as if the ground bore all their load. If a thigh rests on something, its
foot is unloaded and slides, and the body sinks onto that thing. Springs on the joints prevent this.
"""

import numpy as np

from gems_description.feet import ankle_joints, leg_joints
from gems_description.model import Array, Model

_MEMORY = 0.2  # s by which the pose to go back to lags the robot
_DAMPING = 0.9  # of a hanging leg's; the hold has the rest already


class Brace:
    """Remembers where the body was a moment ago. While `active`, it pulls the legs back there.

    Args:
        model: Of a robot with feet.
        strength: Per joint, the torque [N m] past which its spring yields.

    Attributes:
        centre: Where the centre of mass was a moment before it engaged, in the world [m].
    """

    def __init__(self, model: Model, strength: Array) -> None:
        self.active = False
        self.centre = np.zeros(3)
        # Springs on the ankles would make a sole rattle.
        self._joints = leg_joints(model) & ~ankle_joints(model)
        self._strength = strength
        self._pose = np.zeros(len(strength))
        self._stiffness = np.zeros(len(strength))
        self._damping = np.zeros(len(strength))
        self._earlier_pose = np.zeros(len(strength))
        self._earlier_centre = np.zeros(3)
        self._remembered_for = 0.0

    def fit(self, stiffness: Array, damping: Array) -> None:
        """Take the gains with which a hanging robot's joints would be held."""
        self._stiffness = self._joints * stiffness
        self._damping = self._joints * damping * _DAMPING

    def remember(self, q: Array, centre: Array, dt: float) -> None:
        """Follow the joints and the centre of mass, `dt` seconds after the last call."""
        self._remembered_for = min(self._remembered_for + dt, _MEMORY)
        share = dt / self._remembered_for
        self._earlier_pose += share * (q - self._earlier_pose)
        self._earlier_centre += share * (centre - self._earlier_centre)

    def engage(self) -> None:
        """Become `active`, and pull toward what is remembered now."""
        self.active = True
        self._pose[:] = self._earlier_pose
        self.centre[:] = self._earlier_centre

    def torque(self, q: Array, v: Array) -> Array:
        """Of its springs and dampers [N m]."""
        pull = self._stiffness * (self._pose - q)
        return self._strength * np.tanh(pull / self._strength) - self._damping * v
