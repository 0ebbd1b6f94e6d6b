"""Every number, flag and choice of the safety file."""

import math

from gems_control.safety.parameters import HIGHER, LOWER, NEITHER, Limit, choice, limit
from gems_control.safety.regions import REGIONS

LIMITS: dict[str, Limit] = {
    "joints.torque": limit(
        "Share of the URDF's effort limit", 1.0, "", LOWER, upper=1, per_joint=True
    ),
    "joints.torque_rate": limit(
        "Fastest change of a command", 2000.0, "N*m/s", LOWER, per_joint=True
    ),
    "joints.speed": limit(
        "Share of the URDF's speed limit", 0.5, "", LOWER, upper=1, per_joint=True
    ),
    "joints.margin": limit(
        "Distance kept from soft limits; at most 5 % of the range",
        math.radians(2),
        "rad",
        HIGHER,
        or_zero=True,
    ),
    "fall.overshoot": limit("How far the capture point may leave the soles", 0.1, "m", LOWER),
    "fall.max_lean": limit(
        "Lean of the body over its soles that counts as a fall", math.radians(15), "rad", LOWER
    ),
    "stepping.permitted": limit(
        "Whether the robot may step; no contact force is limited while it does",
        False,
        "",
        LOWER,
    ),
    "stepping.speed": limit("Fastest walk", 0.8, "m/s", LOWER, upper=1.5, or_zero=True),
    "stepping.joint_speed": limit(
        "Share of the URDF's speed limit, for stepping legs", 0.95, "", LOWER, upper=1
    ),
    "stepping.torque_rate": limit(
        "Fastest change of a stepping leg's command, or the hold's", 12000.0, "N*m/s", LOWER
    ),
    "people.speed": limit("With which a person may come nearer", 1.6, "m/s", HIGHER, upper=10),
    "people.timeout": limit("Oldest report of a tracker that is used", 0.3, "s", LOWER, upper=2),
    "people.reach": limit("From a person's position to the fingers", 0.85, "m", HIGHER),
    "people.uncertainty": limit("Of a tracked position", 0.2, "m", HIGHER, or_zero=True),
    "tripwire.contact_force": limit("Force at a point that is reported", 15.0, "N", LOWER),
    "tripwire.collision_force": limit(
        "Force at a point, or on a link, that stops", 30.0, "N", LOWER
    ),
    "tripwire.joint_torque": limit(
        "Torque that no point explains and that stops, as a share of peak",
        0.05,
        "",
        LOWER,
        upper=1,
        per_joint=True,
    ),
    "tripwire.model_error": limit(
        "Share by which masses may be off", 0.15, "", LOWER, upper=1, or_zero=True
    ),
    "tripwire.velocity_noise": limit(
        "Standard deviation of measured speeds", 0.002, "rad/s", LOWER, or_zero=True
    ),
    "tripwire.observer_gain": limit(
        "Bandwidth of the momentum observer", 150.0, "1/s", NEITHER, upper=1000
    ),
    "tripwire.max_tare": limit(
        "Largest sensor bias that a tare accepts, as a share of peak", 0.1, "", LOWER, upper=1
    ),
    "tripwire.torque_source": choice(
        "Where the observer gets motor torque", "measured", "commanded"
    ),
    "clearance.margin": limit(
        "Distance that links keep from each other and from zones", 0.02, "m", HIGHER, upper=1
    ),
    "clearance.self_collision": limit("Whether links are kept apart", True, "", HIGHER),
    "contact.region": choice(
        "Body region that may be hit", "chest", *(name for name in REGIONS if name != "chest")
    ),
    "contact.clamped": limit("Whether that region cannot recoil", True, "", HIGHER),
    "contact.speed_share": limit(
        "Share of the permitted speed to which links are slowed", 0.8, "", LOWER, upper=0.95
    ),
    "droop.voltage": limit("Pack voltage without load, until a battery reports", None, "V", LOWER),
    "droop.floor": limit("Bus voltage at which drives brown out", None, "V", HIGHER),
    "droop.ceiling": limit(
        "Bus voltage that stops; 0 for 125 % of the pack's", 0.0, "V", LOWER, or_zero=True
    ),
    "droop.margin": limit("Motion is scaled back this far from both", 1.0, "V", HIGHER),
    "droop.resistance": limit("Resistance of pack and harness", None, "ohm", HIGHER),
    "droop.inductance": limit("Inductance of the harness", 0.0, "H", HIGHER, or_zero=True),
    "droop.base_load": limit("Power of all but the drives", 0.0, "W", HIGHER, or_zero=True),
    "droop.rail_voltage": limit("Nominal voltage of the logic rail", 0.85, "V", NEITHER),
    "droop.rail_threshold": limit("Threshold voltage of its transistors", 0.42, "V", HIGHER),
    "droop.rail_coupling": limit(
        "Volts that the rail loses per volt of bus droop",
        0.0,
        "",
        HIGHER,
        upper=1,
        or_zero=True,
    ),
    "droop.max_delay_stretch": limit("Share by which its gates may slow down", 0.1, "", LOWER),
    "heating.time_constant": limit(
        "Thermal time constant of a motor", 60.0, "s", LOWER, per_joint=True
    ),
    "hold.strength": limit(
        "Share of peak torque past which the hold yields", 0.2, "", NEITHER, upper=1, per_joint=True
    ),
    "hold.settle_time": limit(
        "Time for which a stop only damps, before it anchors",
        0.2,
        "s",
        NEITHER,
        upper=2,
        or_zero=True,
    ),
    "hold.resume_time": limit(
        "Shortest blend from the hold to the request", 0.25, "s", HIGHER, upper=10
    ),
    "timing.state_timeout": limit("Longest wait for a new joint state", 0.05, "s", LOWER, upper=10),
    "timing.request_timeout": limit(
        "Oldest request that is still used", 0.015, "s", LOWER, upper=10
    ),
    "timing.battery_timeout": limit(
        "Longest silence of a battery that has reported", 2.0, "s", LOWER
    ),
    "timing.plant_delay": limit(
        "Delay outside the nodes, from sensor to torque; a longer one is measured",
        0.002,
        "s",
        HIGHER,
        upper=0.05,
        or_zero=True,
    ),
}
