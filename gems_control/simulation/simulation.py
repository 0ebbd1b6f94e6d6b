"""A simulated robot as ros2_control presents one: drives, sensors and a battery around a plant."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.safety.droop import copper_loss
from gems_control.safety.hold import joint_gains
from gems_control.simulation.battery import Battery
from gems_control.simulation.body_sensors import BodySensors
from gems_control.simulation.flaws import flawed
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.plant import PERIOD, Plant
from gems_control.simulation.scene import Obstacle, Scene
from gems_description.errors import InputError, unknown
from gems_description.feet import feet_of
from gems_description.model import Array, Model

HEARTBEAT_TIMEOUT = 0.1  # s


def _with_soles_on(model: Model, slope: float) -> Model:
    """A model that starts with the last pitch joint of each leg turned to lay its sole on the slope."""
    joints, joint_to = dict(model.joints), {joint.child: joint for joint in model.joints.values()}
    for foot in feet_of(model) if slope else ():
        joint = joint_to[foot.link]
        while joint.axis != (0, 1, 0) and joint.parent in joint_to:
            joint = joint_to[joint.parent]
        joints[joint.name] = dataclasses.replace(joint, ready=joint.ready - slope)
    return dataclasses.replace(model, joints=joints)


class Simulation:
    """Repeats the last command for ever, as the forward controller does.

    The drives hold position until the first command, and while a heartbeat that once beat is still.
    """

    def __init__(
        self,
        model: Model,
        scene: Scene | None = None,
        engine: Callable[[Model, Sequence[Obstacle], float | None], Plant] = MujocoPlant,
        standing: bool = False,
    ) -> None:
        self.scene = scene = scene or Scene()
        self._random = np.random.default_rng(scene.seed)
        model = flawed(model, scene, self._random)
        model = _with_soles_on(model, scene.slope) if standing else model
        self.truth = Robot(model)
        """The robot as it really is, the scene's flaws included."""
        self.plant = engine(model, scene.obstacles, scene.slope if standing else None)
        self.sensors = BodySensors(model, scene, self._random) if standing else None
        if self.sensors:
            self.sensors.read(self.plant)
        self.battery = Battery(scene)
        self.joint_names = [joint.name for joint in model.moving]
        self.actuated = np.array([self.joint_names.index(name) for name in self.truth.joint_names])
        self.steps = 0
        self._peak = np.array([joint.effort for joint in model.actuated])
        self._copper = copper_loss(model)
        self._hold_gains = joint_gains(self.truth, np.minimum(self._peak, 1e4), PERIOD / 2)
        self._held_at: Array | None = None
        self._commands: deque[Array | None] = deque([None] * (round(scene.delay / PERIOD) + 1))
        self._latest: Array | None = None
        self._heartbeat, self._heartbeat_step = math.nan, math.inf
        self._pushes: dict[str, int] = {}
        self._noise = np.array(
            [[scene.position_noise], [scene.velocity_noise], [scene.torque_noise]]
        )
        self._effort = np.zeros(len(self.joint_names))
        self._effort[self.actuated] = self.truth.gravity_torque(self.plant.q[self.actuated])

    @property
    def holding(self) -> bool:
        return self._held_at is not None

    def place(self, q: Array) -> None:
        """Put a MuJoCo plant's actuated joints at rest at `q`."""
        assert isinstance(self.plant, MujocoPlant)
        full = self.truth.full_positions(q)
        self.plant.place(full[[self.truth.row_of(name) for name in self.joint_names]])
        self._effort[self.actuated], self._held_at = self.truth.gravity_torque(q), None

    def command(self, torque: Array) -> None:
        """Take a torque per actuated joint. One that is not finite is dropped, and the last stays."""
        if math.isfinite(torque @ torque):
            self._latest = np.minimum(np.maximum(torque, -self._peak), self._peak)

    def heartbeat(self, counter: float) -> None:
        if counter != self._heartbeat:
            self._heartbeat, self._heartbeat_step = counter, self.steps

    def push(self, link: str, wrench: Sequence[float], duration: float) -> None:
        """Apply a force and torque, in world axes, at a link's origin."""
        if link not in self.truth.model.links:
            raise InputError(unknown("link", link, self.truth.model.links))
        if not np.isfinite(wrench).all():
            raise InputError(f"the push on {link} is not finite")
        self.plant.push(link, np.array(wrench, dtype=float))
        self._pushes[link] = self.steps + max(round(duration / PERIOD), 1)

    def step(self) -> None:
        """Advance by one period."""
        self._commands.popleft()
        self._commands.append(self._latest)
        torque = self._commands[0]
        v = self.plant.v[self.actuated]
        if torque is None or (self.steps - self._heartbeat_step) * PERIOD > HEARTBEAT_TIMEOUT:
            torque = self._hold(self.plant.q[self.actuated], v)
        else:
            self._held_at = None
        self._effort[self.actuated] = torque
        self.plant.step(self._effort)
        if self.sensors:
            self.sensors.read(self.plant)
        self.battery.draw(float(torque @ (v + self._copper * torque)))
        self.steps += 1
        for link in [link for link, end in self._pushes.items() if end <= self.steps]:
            self.plant.push(link, np.zeros(6))
            del self._pushes[link]

    def _hold(self, q: Array, v: Array) -> Array:
        if self._held_at is None:
            self._held_at = q
        stiffness, damping = self._hold_gains
        torque = self.truth.gravity_torque(q) - stiffness * (q - self._held_at) - damping * v
        return np.clip(torque, -self._peak, self._peak)

    def measure(self) -> Array:
        """Position, velocity and motor torque of each moving joint, as sensors report them."""
        state = np.array([self.plant.q, self.plant.v, self._effort])
        if self._noise.any():
            state += self._noise * self._random.standard_normal(state.shape)
        return state
