"""What is known of some vendors' robots and their ROS 2 drivers. It is offered as guesses."""

import re
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Vendor:
    """A family of robots.

    Attributes:
        name: The family, for comments.
        signature: A regular expression that is found in each of its descriptions.
        plant: Keys of a robot file's ``plant`` section.
        ready: A well-bent pose [deg] for an arm with as many joints.
        torque_rate: The fastest change of torque that it accepts [N m/s], if it has a limit.
        rotors: Each joint's reflected inertia [kg m^2], where it is published.
        friction: Likewise, its dry friction [N m].
        gripper: Keys of a robot file's entry for its own gripper.
        servo: Each joint's stiffness [N m/rad] and damping [N m s/rad] in the drives' own loop.
        stall: For how long its driver sends no state while it changes its mode [s].
        warning: What the user must know of its driver.
    """

    name: str
    signature: str
    plant: dict[str, Any] = field(default_factory=dict)
    ready: tuple[float, ...] = ()
    torque_rate: float | None = None
    rotors: tuple[float, ...] = ()
    friction: tuple[float, ...] = ()
    gripper: dict[str, str] = field(default_factory=dict)
    servo: tuple[tuple[float, float], ...] = ()
    stall: float = 0.0
    warning: str = ""


VENDORS = (
    Vendor(
        "a Franka arm",
        r'<joint name="\w*(fr3|fr3v2|fer|fp3|panda)_joint7"',
        {"rate": "1000 Hz", "adds_gravity": True, "assumes_upright": True, "effort": "link"},
        ready=(0, -45, 0, -135, 0, 90, 45),
        torque_rate=1000.0,
        stall=0.05,
        # Both are the FR3's: from the README of Drake's Franka model, and from franky-sim's model.
        rotors=(0.606, 0.606, 0.462, 0.462, 0.206, 0.206, 0.206),
        friction=(1.14, 1.14, 1.14, 1.14, 0.76, 0.44, 0.25),
        gripper={
            "max_force": "70 N",
            "action": "franka_gripper/gripper_action",
            "states": "franka_gripper/joint_states",
        },
    ),
    Vendor(
        "a Universal Robots arm",
        r'(?s)<joint name="\w*shoulder_pan_joint".*<joint name="\w*wrist_3_joint"',
        {
            "rate": "500 Hz",
            "adds_gravity": True,
            "friction_compensation": "80 %",
            "effort": "current",
            "speed_scaling": "speed_scaling_state_broadcaster/speed_scaling",
        },
        ready=(0, -90, 90, -90, -90, 0),
    ),
    Vendor(
        "a Kinova Gen3",
        r"kortex_description|kortex_driver",
        ready=(0, 15, 0, 90, 0, 60, 0),
        warning="Kinova's ros2_kortex driver lists effort commands but does not switch to them, so "
        "the real arm needs another driver.",
    ),
    Vendor(
        "a KUKA LBR",
        r"lbr_description|lbr_ros2_control",
        {"adds_gravity": True, "effort": "link", "command": ["position", "effort"]},
        warning="KUKA's lbr_fri_ros2_stack adds a spring to each torque. Give the stiffness that is "
        "set on the pendant as servo_stiffness, under 'drives'.",
    ),
    Vendor(
        "an OpenArm",
        r'<joint name="openarm_\w*joint7"',
        {"rate": "100 Hz", "command": ["position", "velocity", "effort"]},
        # The defaults of openarm_hardware.
        servo=((70, 2.75), (70, 2.5), (70, 2.0), (60, 2.0), (10, 0.7), (10, 0.6), (10, 0.5)),
    ),
)


def vendor_of(urdf: str) -> Vendor | None:
    """The family that a URDF text seems to belong to."""
    return next((vendor for vendor in VENDORS if re.search(vendor.signature, urdf)), None)
