"""Rigid-body kinematics and dynamics on Pinocchio, in a robot's actuated coordinates."""

from gems_control.dynamics.robot import Robot
from gems_control.dynamics.transmission import Transmission

__all__ = ["Robot", "Transmission"]
