"""The safety gate, without ROS: checks, limiters, the hold, and their supervisor."""

from gems_control.safety.gate import Gate
from gems_control.safety.limits import Limits

__all__ = ["Gate", "Limits"]
