"""Virtual model control: springs, dampers and masses on coordinates of a robot."""

from gems_control.vmc.components.corrections import (
    FrictionCompensation,
    GoalFeedforward,
    SteadyCorrection,
)
from gems_control.vmc.components.custom import from_energy, from_force
from gems_control.vmc.components.dampers import (
    ContactDamper,
    ContactFriction,
    DiodeDamper,
    LinearDamper,
    TanhDamper,
)
from gems_control.vmc.components.inertances import Inertance, PointMass, RotationalInertia
from gems_control.vmc.components.regulators import ForceRegulator, SpeedRegulator
from gems_control.vmc.components.sources import ForceSource, Gravity, GravityCompensation
from gems_control.vmc.components.springs import (
    ContactSpring,
    GaussianSpring,
    LimitSpring,
    LinearSpring,
    PhaseSpring,
    PolynomialSpring,
    SigmoidSpring,
    TanhSpring,
)
from gems_control.vmc.components.tracking import AdaptivePayload, ComputedTorque
from gems_control.vmc.controller import Controller
from gems_control.vmc.coordinates.algebra import (
    Difference,
    Midpoint,
    Norm,
    Projection,
    Rail,
    Slice,
    Stack,
    Sum,
)
from gems_control.vmc.coordinates.distances import (
    BoxDistance,
    CapsuleDistance,
    CylinderDistance,
    PlaneDistance,
    SphereDistance,
)
from gems_control.vmc.coordinates.frames import (
    CenterOfMass,
    FrameOrientation,
    FramePoint,
    FromFrame,
    InFrame,
)
from gems_control.vmc.coordinates.states import (
    Joints,
    Reference,
    Time,
    TrajectoryError,
    VirtualState,
)
from gems_control.vmc.energy import Energy
from gems_control.vmc.tracking.trajectory import JointTrajectory

__all__ = [
    "AdaptivePayload",
    "BoxDistance",
    "CapsuleDistance",
    "CenterOfMass",
    "ComputedTorque",
    "ContactDamper",
    "ContactFriction",
    "ContactSpring",
    "Controller",
    "CylinderDistance",
    "Difference",
    "DiodeDamper",
    "Energy",
    "ForceRegulator",
    "ForceSource",
    "FrameOrientation",
    "FramePoint",
    "FrictionCompensation",
    "FromFrame",
    "GaussianSpring",
    "GoalFeedforward",
    "Gravity",
    "GravityCompensation",
    "InFrame",
    "Inertance",
    "JointTrajectory",
    "Joints",
    "LimitSpring",
    "LinearDamper",
    "LinearSpring",
    "Midpoint",
    "Norm",
    "PhaseSpring",
    "PlaneDistance",
    "PointMass",
    "PolynomialSpring",
    "Projection",
    "Rail",
    "Reference",
    "RotationalInertia",
    "SigmoidSpring",
    "Slice",
    "SpeedRegulator",
    "SphereDistance",
    "Stack",
    "SteadyCorrection",
    "Sum",
    "TanhDamper",
    "TanhSpring",
    "Time",
    "TrajectoryError",
    "VirtualState",
    "from_energy",
    "from_force",
]
