"""The pace of a path's clock: 1 as it was sent, and less while the gate keeps the robot from that."""

_RESPONSE = 0.02  # s: time constant with which the pace drops
_RECOVERY = 0.25  # s: likewise, with which it rises
_STANDING = 0.05  # pace under which the robot counts as not coming along
_PATIENCE = 0.5  # s for which such a robot is waited for


class Pace:
    """Lets a setpoint wait for a robot that the gate slows, so that the robot keeps to the path.

    Attributes:
        value: Seconds of the path per second.
        change: Of that, per second.
    """

    def __init__(self) -> None:
        self.value = 1.0
        self.change = 0.0
        self._usual_lag = 0.0
        self._waited = 0.0

    def update(self, lag: float, limited: bool, dt: float) -> None:
        """Take how far the robot is behind along the path, in tolerances, and whether it is `limited`.

        The clock stands when the lag is one tolerance more than it was before the gate acted.
        Up to half of that it keeps time, as a gate that only trims a torque does not slow the robot.
        """
        wanted = 1.0
        if limited:
            wanted = min(max(2.0 * (1.0 - (lag - self._usual_lag)), 0.0), 1.0)
        else:
            self._usual_lag += min(dt / _RECOVERY, 1.0) * (max(lag, 0.0) - self._usual_lag)
        self._waited = self._waited + dt if wanted < _STANDING else 0.0
        if self._waited > _PATIENCE:  # It is blocked and not slowed, which others will find out.
            wanted = 1.0
        time = _RESPONSE if wanted < self.value else _RECOVERY
        self.change = (wanted - self.value) / max(time, dt)
        self.value += self.change * dt
