"""The keys of a mechanism's ``gait`` section. The gate's hold steps with their defaults."""

from gems_control.vmc.parameters import Form, Parameter


def _key(
    name: str, description: str, unit: str, default: float, lower: float, upper: float
) -> Parameter:
    return Parameter(name, description, unit, lower=lower, upper=upper, default=default)


STAMPED = Parameter(
    "stamped",
    "Whether cmd_vel is a TwistStamped, where its publishers do not tell",
    form=Form.FLAG,
    default=True,
)

BRAKING = 1.5
"""A walk slows by so many times its ``acceleration``."""

GAIT = (
    _key("swing_time", "Time for which a foot is in the air", "s", 0.4, 0.3, 0.5),
    _key("transfer_time", "Time on both feet between two swings", "s", 0.08, 0.04, 0.2),
    _key("extra_width", "Added to the feet's distance in the ready pose", "m", 0.03, 0.0, 0.1),
    _key("lift", "Height of a swinging sole", "m", 0.05, 0.02, 0.1),
    _key("forward_speed", "Fastest walk ahead", "m/s", 0.8, 0.0, 1.5),
    _key("backward_speed", "Fastest walk backward", "m/s", 0.3, 0.0, 1.0),
    _key("sideways_speed", "Fastest walk sideways", "m/s", 0.12, 0.0, 0.5),
    _key("turn_rate", "Fastest turn", "rad/s", 0.5, 0.0, 1.0),
    _key("acceleration", "Fastest change of speed", "m/s^2", 0.5, 0.05, 1.0),
    _key("timeout", "Silence after which a commanded velocity is zero", "s", 0.5, 0.05, 5.0),
    _key("capture_gain", "Shift of the pressure per error of the capture point", "", 2.5, 1.5, 4.0),
    _key("body_frequency", "Of the springs on the root's height and tilt", "1/s", 14.0, 8.0, 25.0),
    _key("foot_frequency", "Of the springs on a swinging foot", "1/s", 30.0, 15.0, 45.0),
    _key("damping_ratio", "Of the dampers beside those springs", "", 0.9, 0.6, 1.2),
)
