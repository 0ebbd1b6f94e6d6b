"""The safety file that `gems init` writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.starter.anatomy import Limb
from gems_control.starter.gains import loop_delay
from gems_control.starter.page import GUESS, Page, metres, quantity
from gems_control.starter.vendors import Vendor
from gems_control.vmc.stability import sample_poses

_MODEL_ERROR = 0.15
_LEAST_HOLD = 0.2  # of peak torque
_TORQUE_RATE = 2000.0  # N m/s
_RAMP_TIME = 0.3  # s in which the strongest joint must be able to let go
_RATE_SHARE = 0.9  # of a vendor's limit, since messages do not arrive evenly


def safety_page(
    robot: Robot, watched: Sequence[Limb], vendor: Vendor | None = None, *, steps: bool = False
) -> Page:
    """Limits that watch the tool of each limb in `watched`, and let a robot that `steps` do so."""
    model = robot.model
    page = Page(
        f"Limits of the safety gate for {model.name}. What is left out has its default, and "
        "gems check --safety prints all that they permit. They are a start, not a risk assessment."
    )
    points: dict[str, Any] = {}
    for limb in watched:
        offset = {"offset": metres(*limb.offset)} if any(metres(*limb.offset)) else {}
        points[limb.name] = {"frame": limb.frame, **offset, "payload": "0 kg"}
    page.section(
        "points",
        points,
        "Where a contact's force is reported. Every link is guarded without them. Declare what a "
        "tool holds as its payload, and give it a shape, such as shape: {radius: 5 cm}.",
    )

    page.section("tripwire", {})
    page.entry("contact_force", "15 N", 1, "is reported")
    page.entry("collision_force", "30 N", 1, "stops the robot")
    page.entry("model_error", f"{100 * _MODEL_ERROR:g} %", 1, f"{GUESS}: how far masses may be off")

    page.section(
        "contact",
        {"region": "chest", "clamped": True},
        f"{GUESS}: the part of a person that the robot may meet, and whether it can recoil. This "
        "sets the speed of every link.",
    )

    page.section(
        "clearance",
        {"margin": "2 cm"},
        "Links keep this far from each other, and from what keep_out declares, such as a table: "
        "keep_out: {table: {plane: [0, 0, 1], position: [0, 0, 0]}}. If they may "
        "touch it, declare it under surfaces instead, and add its max_force.",
    )

    peak = np.array([joint.effort for joint in model.actuated])
    rate = max(_TORQUE_RATE, peak.max() / _RAMP_TIME)
    if vendor and vendor.torque_rate:
        rate = _RATE_SHARE * vendor.torque_rate
    page.section("joints", {})
    page.entry("torque", "100 %", 1, "of the description's limits")
    page.entry("speed", "50 %", 1)
    page.entry("torque_rate", quantity(rate, "N*m/s"), 1)

    weights = np.array([robot.gravity_torque(q) for q in sample_poses(robot, 40)])
    strength = np.clip(1.5 * _MODEL_ERROR * (abs(weights) / peak).max(), _LEAST_HOLD, 1.0)
    page.section("hold", {})
    page.entry("strength", quantity(100 * strength, "%"), 1, "of peak; pushed harder, it yields")

    if steps:
        page.section(
            "stepping",
            {"permitted": True, "speed": "0.3 m/s"},
            "On the floor it may walk, and the hold steps out of a push. No contact force is "
            "limited meanwhile: keep people away, or set permitted to false.",
        )

    period = model.plant.period
    stall = vendor.stall if vendor else 0.0
    page.section("timing", {})
    page.entry("state_timeout", quantity(1e3 * (max(0.05, 6 * period) + stall), "ms", 3), 1)
    page.entry("request_timeout", quantity(1e3 * max(0.015, 4 * period), "ms"), 1)
    delay = quantity(1e3 * min(loop_delay(model.plant), 0.05), "ms", 3)
    page.entry("plant_delay", delay, 1, f"{GUESS}: from sensor to torque, outside the nodes")
    return page
