"""Names and qualities of service. All names are relative, so that a namespace works."""

import re

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, LivelinessPolicy, QoSProfile, ReliabilityPolicy

DESCRIPTION = "robot_description"
STATES = "joint_states"
REQUESTS = "vmc/effort_request"
COMMANDS = "effort_controller/commands"
HEARTBEAT = "heartbeat_controller/commands"
COVER = "handover/objection"
BATTERY = "battery_state"
GOALS = "vmc/goal/"
TRAJECTORIES = "vmc/trajectory/"
POSES = "vmc/pose/"
PATHS = "vmc/path/"
CHUNKS = "vmc/chunk/"
VELOCITY = "cmd_vel"
DESTINATION = "vmc/destination"
SENDERS = "vmc/sender/"
VALUES = "vmc/value/"
SETPOINTS = "vmc/setpoint/"
STATUS = "vmc/status/"
DUMP = "vmc/dump"
ENERGY = "vmc/energy"
TARGETS = "vmc/targets"
AS_LOADED = "vmc/as_loaded"
MARKERS = "vmc/markers"
GATE_STATUS = "safety/status"
CONTACTS = "safety/contact/"
GATE_STATE = "safety/state"
GATE_ESTIMATES = "safety/estimates"
PEOPLE = "safety/people"
AREA_CLEAR = "safety/area_clear"
ESTIMATE = "odometry"
DIAGNOSTICS = "diagnostics"
PUSH = "simulator/push"
ODOMETRY = "simulator/odometry"
CONTACT_FORCE = "simulator/contact_force"
LATENCY = "simulator/latency"
OWN_STOP = "simulator/own_stop"

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For reading the loop's topics: matches any publisher, and never serves an old message."""
EVERY = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Likewise, for a topic on which one sender's message must not replace another's."""
OFFERED = QoSProfile(depth=1)
"""For writing them: reliable, so that it matches a reader of either kind."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATCHED_HISTORY = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For reading a latched topic without missing a quick succession of values."""
LIVELY = QoSProfile(
    depth=1, liveliness=LivelinessPolicy.AUTOMATIC, liveliness_lease_duration=Duration(seconds=0.15)
)
"""For both ends of a topic that only tells that its publisher is there."""
MOTIONS = (GOALS, POSES, PATHS, CHUNKS, TRAJECTORIES, DESTINATION)
"""The starts of the names of the topics whose messages a sender may sign."""


def commands_of(controller: str) -> str:
    """The topic of a forward controller. `COMMANDS` is that of the default one."""
    return f"{controller}/commands"


def gripper_command(gripper: str) -> str:
    return f"gripper/{gripper}/command"


def gripper_status(gripper: str) -> str:
    return f"gripper/{gripper}/status"


def simulated_gripper(gripper: str) -> str:
    """Where a simulated gripper's own firmware takes a width and a force."""
    return f"simulator/gripper/{gripper}"


def trajectory_action(coordinate: str) -> str:
    """The name of a `TrajectoryError`'s action, in the form that MoveIt gives a controller's."""
    return f"vmc/{coordinate}/follow_joint_trajectory"


def is_name(word: str) -> bool:
    """Whether a word can be the last part of a topic's name. A link's name need not be."""
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", word))
