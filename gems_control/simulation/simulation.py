"""A simulated robot as ros2_control presents one: drives, sensors and a battery around a plant."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from gems_control.dynamics.robot import Robot
from gems_control.estimation.contact_dynamics import standing_torque
from gems_control.safety.hazards.bus import copper_loss
from gems_control.simulation.battery import Battery
from gems_control.simulation.body_sensors import BodySensors
from gems_control.simulation.bus import Bus
from gems_control.simulation.drives import Drives, DriveServo, Encoders
from gems_control.simulation.flaws import flawed, stream
from gems_control.simulation.grippers import SimulatedGripper
from gems_control.simulation.motors import Motors
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.plant import PERIOD, Engine, GearedPlant, Plant
from gems_control.simulation.scene import Scene
from gems_control.simulation.true_drives import TrueDrive
from gems_description.errors import InputError, unknown
from gems_description.feet import feet_of
from gems_description.model import Array, Model

HEARTBEAT_TIMEOUT = 0.1  # s


def _with_soles_on(model: Model, slope: float) -> Model:
    """A model that starts with the last pitch joint of each leg turned to lay its sole on the slope."""
    joints = dict(model.joints)
    joint_to = {joint.child: joint for joint in model.joints.values()}
    for foot in feet_of(model) if slope else ():
        joint = joint_to[foot.link]
        while joint.axis != (0, 1, 0) and joint.parent in joint_to:
            joint = joint_to[joint.parent]
        joints[joint.name] = dataclasses.replace(joint, ready=joint.ready - slope)
    return dataclasses.replace(model, joints=joints)


def _check_plant(plant: object, model: Model) -> None:
    if not isinstance(plant, Plant):
        members = [*Plant.__annotations__, *(name for name in vars(Plant) if name[0] != "_")]
        missing = [name for name in members if not hasattr(plant, name)]
        raise InputError(f"the plant {type(plant).__name__} lacks {', '.join(missing)}")
    if not np.shape(plant.q) == np.shape(plant.v) == (len(model.moving),):
        raise InputError(
            f"the plant's q and v must each have one number for each of the {len(model.moving)} "
            f"moving joints, but their shapes are {np.shape(plant.q)} and {np.shape(plant.v)}"
        )


class Simulation:
    """Repeats the last command for ever, as the forward controller does.

    The drives hold position until the first command, and while a heartbeat that once beat is still
    or asks them to. The model's `plant` says how the robot behaves: its rate, its firmware, its
    effort state, and whether it heeds a heartbeat.

    Args:
        model: The robot as it is declared.
        scene: Its flaws and surroundings.
        engine: Makes the plant, from the true model, the obstacles, and the floor's slope if any.
        standing: Whether the robot is on its feet. If not, its root is held still.

    Attributes:
        truth: The robot as it really is, the scene's flaws included.
        period: Time between two states [s].
        steps: How many such periods have passed.
        sample_lost: Whether the present joint state fails to arrive.
        joint_names: Of all moving joints, which is the order of `measure`.
        actuated: Where the joints that take a command stand among those.
        passive: Likewise, the model's passive joints.
        grippers: By name.
        stopped: Set it for a protective stop: the drives hold, and commands are dropped.
        unsensed: The feet that have no sensor.
    """

    def __init__(
        self,
        model: Model,
        scene: Scene | None = None,
        engine: Engine = MujocoPlant,
        standing: bool = False,
    ) -> None:
        self.scene = scene = scene or Scene()
        self._random = np.random.default_rng(scene.seed)
        declared = model
        model = flawed(model, scene, self._random)
        model = _with_soles_on(model, scene.slope) if standing else model
        self.truth = Robot(model)
        self.root = model.root
        self.plant = engine(model, scene.obstacles, scene.slope if standing else None)
        _check_plant(self.plant, model)
        real = any(isinstance(joint.drive, TrueDrive) for joint in model.actuated)
        self._geared = self.plant if isinstance(self.plant, GearedPlant) else None
        if isinstance(self.plant, MujocoPlant) and not real:
            self._geared = None  # Its motors are its links.
        self._tick: float = getattr(self.plant, "period", PERIOD)
        self._ticks_per_step = max(round(model.plant.period / self._tick), 1)
        self.period = self._tick * self._ticks_per_step
        self.steps = 0
        self.sensors = BodySensors(model, scene, self._random) if standing else None
        if self.sensors:
            self.sensors.read(self.plant)
        self.battery = Battery(scene)
        self.joint_names = [joint.name for joint in model.moving]
        self.actuated = np.array([self.joint_names.index(name) for name in self.truth.joint_names])
        self.passive = [self.joint_names.index(joint.name) for joint in model.passive]
        self.grippers = {g.name: SimulatedGripper(model, g, self._tick) for g in model.grippers}
        self._copper = copper_loss(model)
        self._drives = Drives(declared, self.truth, self._tick)
        self._encoders = Encoders(model)
        self._motors = Motors(model, self._tick) if real else None
        self._bus = Bus(scene, self._tick, stream(scene, "bus"))
        self._servo = DriveServo(declared, Bus(scene, self._tick, stream(scene, "servo")))
        self.stopped = False
        self.unsensed = [foot.sensor.estimated for foot in feet_of(model)] if standing else []
        self.sample_lost = False
        self._latest: Array | None = None
        self._heartbeat = math.nan
        self._heartbeat_time = math.inf
        self._pushes: dict[str, int] = {}
        self._noise = np.array(
            [[scene.position_noise], [scene.velocity_noise], [scene.torque_noise]]
        )
        self._noisy = bool(self._noise.any())
        self._effort = np.zeros(len(self.joint_names))
        self._settle(self.plant.q[self.actuated])

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return self.steps * self.period

    @property
    def holding(self) -> bool:
        """Whether the drives hold position, and ignore commands."""
        return self._drives.held_at is not None

    def _settle(self, q: Array) -> None:
        truth = self.truth
        load = standing_torque(truth.model, q) if self.sensors else truth.gravity_torque(q)
        self._effort[self.actuated] = load
        if self._geared:
            self._geared.wind_up(self._effort)
            q = self._geared.motor_q[self.actuated]
        if self._motors:
            load = self._motors.believed[:] = load / self._motors.gain
        self._drives.settle(q, load)
        self._encoders.forget()

    def place(self, q: Array) -> None:
        """Put a MuJoCo plant's actuated joints at rest at `q`."""
        assert isinstance(self.plant, MujocoPlant)
        full = self.truth.full_positions(q)
        self.plant.place(full[[self.truth.row_of(name) for name in self.joint_names]])
        self._settle(np.array(q, dtype=float))

    def command(self, torque: Array) -> None:
        """Take a torque per actuated joint. One that is not finite is dropped, and the last stays."""
        if math.isfinite(torque @ torque):
            self._latest = torque.copy()

    def command_servo(self, interface: str, values: Array) -> None:
        """Take a number per actuated joint, for another interface of ``plant.command``."""
        self._servo.command(interface, values)

    def heartbeat(self, counter: float) -> None:
        """Take the heartbeat's counter. A negative one asks the drives to hold at once."""
        if counter != self._heartbeat and self.truth.model.plant.heartbeat:
            self._heartbeat = counter
            self._heartbeat_time = -math.inf if counter < 0 else self.time

    def push(self, link: str, wrench: Sequence[float], duration: float) -> None:
        """Apply a force [N] and torque [N m], in world axes, at a link's origin for `duration` [s]."""
        if link not in self.truth.model.links:
            raise InputError(unknown("link", link, self.truth.model.links))
        if not np.isfinite(wrench).all():
            raise InputError(f"the push on {link} is not finite")
        self.plant.push(link, np.array(wrench, dtype=float))
        self._pushes[link] = self.steps + max(round(duration / self.period), 1)

    def people(self) -> list[list[float]]:
        """Where the scene's people are now, in the root's frame [m]."""
        if not self.scene.people:
            return []
        root = pin.XYZQUATToSE3(self.plant.base()[0])
        places = (np.add(p.position, self.time * np.array(p.velocity)) for p in self.scene.people)
        return [root.actInv(place).tolist() for place in places]

    def step(self) -> None:
        """Advance by one period."""
        deserted = self.stopped or self.time - self._heartbeat_time > HEARTBEAT_TIMEOUT
        for _ in range(self._ticks_per_step):
            command = self._bus.carry(self._latest)
            geared = self._geared
            q = (geared.motor_q if geared else self.plant.q)[self.actuated]
            v = (geared.motor_v if geared else self.plant.v)[self.actuated]
            if command is not None and self._servo.present:
                command = command + self._servo.torque(q, v)
            torque = self._drives.torque(None if deserted else command, q, v)
            if self._motors:  # A drive's own hold runs inside the loop that makes commands lag.
                torque = self._motors.produce(torque, q, at_once=self.holding)
            self._effort[self.actuated] = torque
            for gripper in self.grippers.values():
                gripper.drive(self.plant, self._effort)
            self.plant.step(self._effort)
            self.battery.draw(float(torque @ (v + self._copper * torque)), self._tick)
        if self.sensors:
            self.sensors.read(self.plant)
        self.steps += 1
        self.sample_lost = self._bus.loses_sample()
        for link in [link for link, end in self._pushes.items() if end <= self.steps]:
            self.plant.push(link, np.zeros(6))
            del self._pushes[link]

    def measure(self) -> Array:
        """Rows of position, velocity and effort of each moving joint, as the plant publishes them."""
        state = np.array([self.plant.q, self.plant.v, self._effort])
        if isinstance(self.plant, MujocoPlant) and self.plant.drive_losses is not None:
            state[2] -= self.plant.drive_losses
        elif self._motors:
            state[2, self.actuated] = self._motors.believed
        if self._geared:
            np.copyto(state[0], self._geared.motor_q, where=self._encoders.on_motor)
            np.copyto(state[1], self._geared.motor_v, where=self._encoders.on_motor)
        if self._noisy:
            state += self._noise * self._random.standard_normal(state.shape)
        return self._encoders.report(state)
