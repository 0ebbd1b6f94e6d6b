"""Rigid-body kinematics and dynamics on Pinocchio, in a robot's actuated coordinates."""

from gems_control.dynamics.constraints import Constraint, constrained_dynamics, impact
from gems_control.dynamics.loads import joint_reactions, tool_deflection
from gems_control.dynamics.mixed import mixed_dynamics
from gems_control.dynamics.probing import ProbedDynamics, probe_dynamics
from gems_control.dynamics.robot import Robot
from gems_control.dynamics.transmission import Transmission

__all__ = [
    "Constraint",
    "ProbedDynamics",
    "Robot",
    "Transmission",
    "constrained_dynamics",
    "impact",
    "joint_reactions",
    "mixed_dynamics",
    "probe_dynamics",
    "tool_deflection",
]
