"""The mechanisms of `gems init` that work on joints: impedance, trajectories and hand guiding."""

from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.starter.gains import Impedance, fit_to_robot, loop_delay
from gems_control.starter.page import Page, quantity, rounded
from gems_control.vmc.stability import sample_poses
from gems_description.model import Model

_POSES = 12
_FREQUENCY = 20.0  # rad/s that is aimed for
_EFFORT_SHARE = 0.3  # of a joint's peak, which its spring may take
_GUIDED_DECAY = 4.0  # 1/s; damping per inertia of a joint that is led by hand
_MASS_ERROR = 0.05  # that must not move a guided robot


def joint_pages(model: Model) -> dict[str, Page]:
    """By their files' names. They are for a fixed root."""
    robot = Robot(model)
    poses = sample_poses(robot, _POSES)
    inertias = np.array([robot.mass_matrix(q) for q in poses])
    joints = [
        Impedance.swinging(np.tile(row, (_POSES, 1, 1)), row @ inertias[0] @ row, _FREQUENCY)
        for row in np.eye(robot.nv)
    ]
    fit_to_robot(joints, robot, inertias)
    peak = np.array([joint.effort for joint in model.actuated])
    weight = np.max([abs(robot.gravity_torque(q)) for q in poses], axis=0)
    damping = np.array([joint.damping for joint in joints])
    light = np.minimum(_GUIDED_DECAY * np.diag(inertias[0]), damping / 2)

    def each(values: Any) -> dict[str, float]:
        return dict(zip(robot.joint_names, map(rounded, values), strict=True))

    spring = {"type": "TanhSpring", "stiffness": each(joint.stiffness for joint in joints)}
    firm = {
        "spring": spring | {"max_force": each(_EFFORT_SHARE * peak)},
        "damper": {"type": "LinearDamper", "damping": each(damping)},
    }
    rubbing = np.maximum(_MASS_ERROR * weight, 1e-3 * peak)
    return {
        "joints.yaml": _page(
            model,
            "A spring and a damper on each joint. Send goals to the coordinate 'joints'.",
            {"joints": {"type": "Joints", "goal": "start"}},
            firm | {"friction": {"type": "FrictionCompensation"}},
        ),
        "trajectory.yaml": _page(
            model,
            "The joints follow the trajectories that the coordinate 'path' is sent.",
            {"path": {"type": "TrajectoryError"}},
            firm | {"ahead": {"type": "ComputedTorque"}},
        ),
        "guiding.yaml": _page(
            model,
            "The robot floats, and a hand can lead it. 'stay' keeps wrong masses from moving it.",
            {"joints": {"type": "Joints"}},
            {
                "damper": {"type": "LinearDamper", "damping": each(light)},
                "stay": {
                    "type": "TanhDamper",
                    "damping": each(damping - light),
                    "max_force": each(rubbing),
                },
            },
        ),
    }


def _page(
    model: Model, purpose: str, coordinate: dict[str, Any], components: dict[str, Any]
) -> Page:
    page = Page(f"For {model.name}, with its root fixed. {purpose} Gains are in SI units.")
    page.section("loop", {"delay": quantity(1e3 * loop_delay(model.plant), "ms", 3)})
    page.section("coordinates", coordinate)
    (name,) = coordinate
    acting = {
        key: {"type": entry["type"], "coordinate": name} | entry
        for key, entry in components.items()
    }
    page.section("components", {"weight": {"type": "GravityCompensation"}} | acting)
    return page
