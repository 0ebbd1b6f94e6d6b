"""Seeded collisions of a fast hand with body regions, judged by the simulator's true force."""

import math
from dataclasses import dataclass

import numpy as np

from gems_control.dynamics import Robot
from gems_control.safety import Gate, Limits
from gems_control.safety.monitors.contact import ContactMonitor
from gems_control.safety.regions import REGIONS
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.rig import FLAWS, Rig
from gems_control.simulation.scene import Obstacle, Scene
from gems_control.simulation.simulation import Simulation
from gems_control.vmc import Controller
from gems_description.files.document import nest
from gems_description.model import Array
from gems_description.paths import shipped

GRIP = (0.0, 0.0, -0.06)
FAR_AWAY = np.array([5.0, 0.0, 0.0])
_RADIUS = 0.06  # m
_AFTER = 0.5  # s from first touch, after which the quasi-static limit applies


@dataclass(frozen=True)
class Trial:
    """A hand is driven along `direction` with `force`, toward `speed`, into an obstacle."""

    hand: str
    pose: Array
    direction: Array
    force: float
    speed: float
    payload: float
    region: str
    clamped: bool
    run_up: float
    sideways: Array  # The obstacle is off the path by this, so it is met at an angle.
    seed: int


@dataclass(frozen=True)
class Outcome:
    """True forces [N], and the highest share of the permitted speed before the touch."""

    peak: float
    lasting: float
    speed_share: float


def draw_trial(robot: Robot, random: np.random.Generator, index: int) -> Trial:
    side, sign = ("l_", 1) if index % 2 else ("r_", -1)
    pose = robot.ready_pose
    for name, low, high in (
        ("shoulder_pitch", -80, -10),
        ("shoulder_roll", 20, 60),
        ("shoulder_yaw", -10, 45),
        ("elbow", -115, -65),
    ):
        mirrored = sign if name.endswith(("roll", "yaw")) else 1
        pose[robot.joint_index(side + name)] = mirrored * math.radians(random.uniform(low, high))
    direction, sideways = random.normal(size=(2, 3))
    direction[:2] = abs(direction[0]), sign * (abs(direction[1]) - 0.4)  # Away from the body.
    direction /= np.linalg.norm(direction)
    return Trial(
        f"{side}hand",
        pose,
        direction,
        force=random.uniform(60, 300),
        speed=random.uniform(0.5, 3.0),
        payload=float(random.choice([0, 0, 1, 3, 5])),
        region=list(REGIONS)[index % len(REGIONS)],
        clamped=bool(random.random() < 0.7),
        run_up=random.uniform(0.02, 0.1),
        sideways=0.02 * np.cross(direction, sideways),
        seed=int(random.integers(2**31)),
    )


def start_gate(loop: Rig) -> None:
    """Run until the gate passes requests in full."""
    loop.run(0.02)
    loop.gate.reset()
    loop.run(loop.gate.limits["hold.resume_time"] + 0.02)


def _driver(robot: Robot, trial: Trial) -> Controller:
    mechanism = nest(
        Controller.from_file(robot, shipped("config/mechanisms/reach.yaml")).parameters()
    )
    side = trial.hand[0]
    # Keeps the hand on its line, so that it presses on rather than sliding off.
    guide = 5000 * (np.eye(3) - np.outer(trial.direction, trial.direction))
    mechanism["components"][f"{side}_pull"] = {
        "type": "LinearSpring",
        "coordinate": trial.hand,
        "stiffness": guide,
    }
    mechanism["components"][f"{side}_calm"]["damping"] = min(trial.force / trial.speed, 300)
    mechanism["components"]["drive"] = {"type": "ForceSource", "coordinate": trial.hand, "force": 0}
    return Controller.from_dict(robot, mechanism)


def _place_in_the_way(plant: MujocoPlant, start: Array, trial: Trial) -> None:
    """Slide the obstacle out along the path until it is clear of the arm, and then by the run-up."""
    for distance in np.arange(_RADIUS, 0.6, 0.01):
        plant.move_obstacle(0, start + trial.sideways + distance * trial.direction)
        if not plant.touches_obstacle(0):
            break
    plant.move_obstacle(0, start + trial.sideways + (distance + trial.run_up) * trial.direction)


def collide(limits: Limits, trial: Trial, *, checks: bool, obstacle: bool = True) -> Outcome:
    """Run one trial with 5 % mass error, noise and delay: through the gate, or without it."""
    region = REGIONS[trial.region]
    limits = limits.changed(
        {
            "contact.region": trial.region,
            "contact.clamped": trial.clamped,
            f"points.{trial.hand}.payload": trial.payload,
        }
    )
    robot = limits.loaded_robot()
    body = Obstacle(
        "body",
        tuple(FAR_AWAY),
        (_RADIUS,),
        region.stiffness,
        math.inf if trial.clamped else region.mass,
    )
    simulation = Simulation(robot.model, Scene((body,), mass_error=0.05, seed=trial.seed, **FLAWS))
    plant = simulation.plant
    driver = _driver(robot, trial)
    assert isinstance(plant, MujocoPlant)
    simulation.place(trial.pose)
    gate = Gate(limits) if checks else None
    loop = Rig(simulation, driver.step, gate)
    start_gate(loop) if gate else loop.run(0.29)
    if obstacle:
        _place_in_the_way(
            plant, plant.base()[0][:3] + robot.frame_position(loop.q, trial.hand, GRIP), trial
        )
        if plant.touches_obstacle(0):  # It was put inside another limb, which is no collision.
            return Outcome(0.0, 0.0, 0.0)
    driver.set("components.drive.force", trial.force * trial.direction)
    shares = [0.0]
    watched = [point.name for point in limits.points].index(trial.hand)

    def touching() -> bool:
        if gate:
            point = gate.checks[ContactMonitor].parts[watched]
            shares.append(point["speed"] / point["permitted_speed"])
        return plant.contact_force > 0

    loop.run(2.5 if obstacle else 0.4, touching)
    forces = [plant.contact_force]
    if forces[0]:
        loop.run(_AFTER + 0.2, lambda: forces.append(plant.contact_force))
    return Outcome(
        max(forces), max(forces[round(_AFTER / simulation.period) :], default=0.0), max(shares)
    )


def obstacle_error(region: str) -> float:
    """By what share a free 3 kg ball's true peak on this region differs from v sqrt(k m)."""
    robot = Robot.from_urdf_text(
        """<robot name="ram"><link name="base"/><link name="ball"><inertial><mass value="3"/>
        <inertia ixx="1" iyy="1" izz="1"/></inertial><visual><geometry><sphere radius="0.05"/>
        </geometry></visual></link><joint name="slide" type="prismatic"><parent link="base"/>
        <child link="ball"/><limit lower="-1" upper="1" effort="1" velocity="9"/></joint></robot>"""
    )
    stiffness = REGIONS[region].stiffness
    speed = 0.8
    plant = MujocoPlant(robot.model, [Obstacle("body", (0.12, 0.0, 0.0), (_RADIUS,), stiffness)])
    plant.place(np.zeros(1), speed)
    peak = 0.0
    for _ in range(100):
        plant.step(np.zeros(1))
        peak = max(peak, plant.contact_force)
    return abs(peak / (speed * math.sqrt(stiffness * 3)) - 1)
