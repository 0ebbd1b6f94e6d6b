"""Seeded trials of the hold, the tripwire, the watchdog and the droop check."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gems_control.bench.collisions import GRIP, start_gate
from gems_control.safety import Gate, Limits
from gems_control.simulation.rig import FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_control.simulation.simulation import Simulation
from gems_control.vmc import Controller
from gems_control.vmc.live import LiveController
from gems_description.files.document import Section, nest
from gems_description.model import Array
from gems_description.paths import shipped

HANDS = {"l_hand": 1, "r_hand": -1}
WEAK_PACK = 0.6  # ohm
FULL_PACK_CEILING = 49.5  # V, which leaves braking little room


def reaching(
    limits: Limits, seed: int, mass_error: float = 0.1, **scene: float
) -> tuple[Rig, LiveController]:
    """A flawed GEMs that runs the reach mechanism through the gate."""
    robot = limits.robot
    live = LiveController(Controller.from_file(robot, shipped("config/mechanisms/reach.yaml")))
    flaws: dict[str, Any] = FLAWS | scene
    simulation = Simulation(robot.model, Scene(mass_error=mass_error, seed=seed, **flaws))
    loop = Rig(simulation, live.step, Gate(limits))
    start_gate(loop)
    return loop, live


def _change(live: LiveController, values: dict[str, object]) -> None:
    live.change(live.mechanism.read_changes(values))


def _send_hands(live: LiveController, random: np.random.Generator, speed: float = 0.5) -> None:
    """To places in front of the body, from which no hand touches it or the other hand."""
    for hand, sign in HANDS.items():
        goal = random.uniform((0.28, 0.2, 0.0), (0.42, 0.5, 0.6)) * (1, sign, 1)
        _change(live, {f"coordinates.{hand}.goal": goal, f"coordinates.{hand}.goal_speed": speed})


def _hurry(live: LiveController, force: float) -> None:
    _change(live, {f"components.{hand[0]}_pull.max_force": force for hand in HANDS})


def _hands(loop: Rig) -> Array:
    return np.array([loop.simulation.truth.frame_position(loop.q, hand, GRIP) for hand in HANDS])


def hold_drift(limits: Limits, seed: int, seconds: float = 10.0) -> float:
    """The farthest [m] that a hand gets from where a stop found it, with 10 % mass error."""
    loop, live = reaching(limits, seed)
    _send_hands(live, np.random.default_rng(seed))
    loop.run(2.0)
    loop.gate.stop("asked for")
    start = _hands(loop)
    drift = 0.0
    for _ in range(round(seconds / 0.1)):
        loop.run(0.1)
        drift = max(drift, float(np.linalg.norm(_hands(loop) - start, axis=1).max()))
    return drift


def free_motion(
    limits: Limits, seed: int, seconds: float, progress: Callable[[float], None] = lambda _: None
) -> tuple[list[str], float]:
    """Causes of stops, and the largest felt force, while hands, trunk, neck and legs move about."""
    (loop, live) = reaching(limits, seed)
    random = np.random.default_rng(seed)
    stops = []
    felt = [0.0]
    gate = loop.gate
    robot = limits.robot
    assert gate
    _hurry(live, 120)
    swing = np.array(
        [
            0.08 if "trunk" in n else 0.5 if n.endswith(("neck_yaw", "hip_pitch", "knee")) else 0.0
            for n in robot.joint_names
        ]
    )
    passed = 0.0
    while passed < seconds:
        _send_hands(live, random, random.uniform(0.3, 2.5))
        _change(
            live,
            {
                "coordinates.posture.goal": robot.ready_pose
                + swing * random.uniform(-1, 1, robot.nv)
            },
        )
        took = loop.run(
            random.uniform(0.4, 2.0),
            lambda: felt.__setitem__(0, max(felt[0], gate.checks.estimate.forces.largest)),
        )
        passed += took
        progress(took)
        if not gate.running:
            stops.append(gate.cause)
            live.restart()
            if not gate.active_fault():
                gate.reset()
    return stops, felt[0]


def detection_time(limits: Limits, seed: int) -> float:
    """Seconds from a step of twice the collision force, at a hand, to the stop."""
    (loop, live) = reaching(limits, seed)
    random = np.random.default_rng(seed)
    gate = loop.gate
    assert gate
    _send_hands(live, random)
    loop.run(random.uniform(0.3, 1.5))
    direction = random.normal(size=3)
    force = 2 * limits["tripwire.collision_force"] * direction / np.linalg.norm(direction)
    lever = loop.simulation.truth.frame_pose(loop.q, "l_hand")[:3, :3] @ GRIP
    loop.simulation.push("l_hand", [*force, *np.cross(lever, force)], 0.1)
    time = loop.run(0.1, lambda: not gate.running)
    return time if "tripwire" in gate.cause else np.inf


def dead_controller_time(limits: Limits, seed: int) -> float:
    """Seconds from a controller's last request to the stop."""
    loop, _ = reaching(limits, seed)
    gate = loop.gate
    loop.law = None
    assert gate
    time = loop.run(0.1, lambda: not gate.running)
    return time if "request" in gate.cause else np.inf


def brown_out(limits: Limits, seed: int, *, checks: bool) -> tuple[float, float]:
    """Lowest true bus voltage, and the trunk's sag [rad], while the legs kick on a weak pack."""
    limits = unslowed(limits, {"droop.resistance": WEAK_PACK})
    loop, live = reaching(limits, seed, battery_resistance=WEAK_PACK)
    robot = limits.robot
    battery = loop.simulation.battery
    _send_hands(live, np.random.default_rng(seed))
    loop.run(1.5)
    kicking = np.array([n.endswith(("hip_pitch", "knee")) for n in robot.joint_names])
    trunk = np.array(["trunk" in name for name in robot.joint_names])
    start = loop.q
    lowest = np.inf
    sag = 0.0

    def kick(q: Array, v: Array, dt: float) -> Array:
        return live.step(q, v, dt) + 70 * kicking * np.sin(
            2 * np.pi * 1.5 * dt * (loop.simulation.steps - began)
        )

    loop.law = kick
    loop.gate = loop.gate if checks else None
    began = loop.simulation.steps
    for _ in range(3000):
        loop.step()
        lowest = min(lowest, battery.voltage)
        sag = max(sag, float(abs(loop.q - start)[trunk].max()))
    return lowest, sag


def unslowed(limits: Limits, values: dict[str, object]) -> Limits:
    """Limits with some `values` changed, under which no link's speed is limited for contact."""
    values = limits.parameters() | values | {"regions.all.region": "none"}
    return Limits(limits.robot, Section(nest(values)))


def overcharge(limits: Limits, seed: int, *, checks: bool) -> float:
    """Highest true bus voltage when legs that were being swung are braked, on a worn pack."""
    ceiling = FULL_PACK_CEILING if checks else 1e3
    limits = unslowed(limits, {"droop.resistance": WEAK_PACK / 2, "droop.ceiling": ceiling})
    loop, live = reaching(limits, seed, battery_resistance=WEAK_PACK / 2)
    hips = np.array([name.endswith("hip_pitch") for name in limits.robot.joint_names])
    weight = loop.gate.checks.estimate.terms.weight
    voltages = []
    for torque, seconds in ((-70, 0.3), (120, 0.12)):
        loop.law = lambda q, v, dt: np.where(hips, weight + torque, live.step(q, v, dt))  # noqa: B023
        loop.run(seconds, lambda: voltages.append(loop.simulation.battery.voltage))
    return max(voltages)
