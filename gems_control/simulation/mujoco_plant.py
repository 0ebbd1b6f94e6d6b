"""The MuJoCo plant."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from gems_control.dynamics.coupling import Indices
from gems_control.kernels.compiled import kernel
from gems_control.simulation.gears import Gears
from gems_control.simulation.mujoco_model import body_name, compile_model
from gems_control.simulation.objects import Solids
from gems_control.simulation.plant import physics_period
from gems_control.simulation.scene import Obstacle
from gems_control.simulation.true_drives import TrueDrive
from gems_description.errors import GemsError, optional_module
from gems_description.feet import feet_of
from gems_description.model import Array, Model

_FASTEST_SURFACE = 50.0  # m/s


@kernel
def _find_losses(
    losses: Array,
    rates: Indices,
    velocity: Array,
    inertia_per_step: Array,
    damping: Array,
    before: Array,
    rubbing: Indices,
    friction: Array,
) -> None:
    for j, rate in enumerate(rates):
        losses[j] = inertia_per_step[rate] * (velocity[rate] - before[j])
        losses[j] += damping[rate] * velocity[rate]
        for row in range(rubbing.size):
            losses[j] -= friction[row] * (rubbing[row] == rate)


class MujocoPlant:
    """A `GearedPlant`. An elastic obstacle is a linear spring, which the shapes that overlap it compress."""

    def __init__(
        self, model: Model, obstacles: Sequence[Obstacle] = (), floor: float | None = None
    ) -> None:
        self._mujoco = optional_module("mujoco", "the simulator")
        self.model = compile_model(model, obstacles, floor)
        self.period = self.model.opt.timestep = physics_period(model)
        self.data = self._mujoco.MjData(self.model)
        feet = [] if floor is None else [self.data.body(body_name(f.link)) for f in feet_of(model)]
        # Views are kept, since looking one up takes longer than the arithmetic on it.
        self._feet = [(foot.cfrc_ext[3:], foot.xmat[2::3]) for foot in feet]  # force, and normal
        root = self.data.body(body_name(model.root))
        self._root_position = root.xpos
        self._root_rotation = root.xmat.reshape(3, 3)
        self._root_quaternion = root.xquat
        mass = self.model.body(body_name(model.root)).subtreemass[0]
        self._loads = np.full(len(feet), -self.model.opt.gravity[2] * mass / max(len(feet), 1))
        joints = [self.model.joint(joint.name) for joint in model.moving]
        self._positions = np.array([joint.qposadr[0] for joint in joints])
        self._rates = np.array([joint.dofadr[0] for joint in joints])
        self._gears = None
        if any(isinstance(joint.drive, TrueDrive) for joint in model.moving):
            self._gears = Gears(self._mujoco, self.model, self.data, model)
        self._motor_rates = self._gears.rates if self._gears else self._rates
        self._qpos = self.data.qpos
        self._qvel = self.data.qvel
        self._applied = self.data.qfrc_applied
        self.obstacles = [obstacle for obstacle in obstacles if not obstacle.solid]
        """The elastic ones."""
        self.solids = Solids(self._mujoco, self.model, self.data, obstacles)
        self._obstacle_geoms = [self.model.geom(obstacle.name).id for obstacle in self.obstacles]
        self._obstacle_geoms += self.solids.geoms
        self._robot_geoms = np.setdiff1d(
            np.flatnonzero(self.model.geom_bodyid), self._obstacle_geoms
        )
        self._clear_for = [0.0] * len(obstacles)  # s for which nothing can reach each obstacle
        self._obstacle_velocities = np.zeros((len(obstacles), 3))
        self._pushes: dict[int, Array] = {}
        self._nearest_points = np.zeros(6)
        self._no_torque = np.zeros(3)
        self._coulomb = self.model.dof_frictionloss[self._rates]
        shares = np.array([joint.drive.load_friction for joint in model.moving])
        self._load_friction = shares if shares.any() else None
        losses = np.zeros(len(joints))
        rotors = (self.model.dof_armature / self.period, self.model.dof_damping)
        self._find_losses = functools.partial(
            _find_losses, losses, self._motor_rates, self._qvel, *rotors
        )
        self.drive_losses = losses if model.plant.effort == "link" else None
        """What each rotor and its friction took in the last step [N m], where sensors sit behind them."""
        self.contact_force = 0.0
        self.place(np.array([joint.ready for joint in model.moving]))

    def place(self, q: Array, v: Array | float = 0.0) -> None:
        """Put the joints in a state."""
        self._qpos[self._positions] = q
        self._qvel[self._rates] = v
        self._clear_for = [0.0] * len(self._clear_for)
        self.wind_up(np.zeros(len(self._rates)))

    def wind_up(self, load: Array) -> None:
        """Twist each elastic gear so that it carries a `load` [N m], without moving its link."""
        if self._gears:
            self._gears.wind_up(self._qpos[self._positions], self._qvel[self._rates], load)
        self._sense()

    def move_obstacle(self, index: int, position: Array) -> None:
        """Put an obstacle at rest at a position in the world."""
        self.data.mocap_pos[index] = position
        self._obstacle_velocities[index] = 0.0
        self._clear_for[index] = 0.0
        self._sense()

    def put_back(self, random: np.random.Generator) -> None:
        """As `Solids.put_back`."""
        self.solids.put_back(random)
        self._sense()

    def _sense(self) -> None:
        self._mujoco.mj_step1(self.model, self.data)
        self.q: Array = self._qpos[self._positions]
        self.v: Array = self._qvel[self._rates]
        self.motor_q: Array = self._qpos[self._gears.positions] if self._gears else self.q
        self.motor_v: Array = self._qvel[self._motor_rates] if self._gears else self.v

    def step(self, torque: Array) -> None:
        self._applied[:] = 0.0
        self._applied[self._motor_rates] = torque
        for body, wrench in self._pushes.items():
            self._apply(body, self.data.xpos[body], wrench[:3], wrench[3:])
        self.contact_force = 0.0
        for index in range(len(self.obstacles)):
            self.contact_force = max(self.contact_force, self._press(index))
        self._mujoco.mj_step2(self.model, self.data)
        if self.solids.geoms:
            self.contact_force = max(self.contact_force, self.solids.measure())
        if self.drive_losses is not None:
            self._find_drive_losses()
        if self._feet:
            self._mujoco.mj_rnePostConstraint(self.model, self.data)
            self._loads = np.array([force.dot(normal) for force, normal in self._feet])
        if self._gears:
            self._gears.set_friction(torque)
        elif self._load_friction is not None:
            friction = self._coulomb + self._load_friction * abs(torque)
            self.model.dof_frictionloss[self._rates] = friction
        self._sense()
        if not math.isfinite(self._qvel @ self._qvel):
            raise GemsError(
                "the simulation diverged; do the URDF's light links have rotor inertia?"
            )

    def _find_drive_losses(self) -> None:
        data = self.data
        dry = slice(data.ne, data.ne + data.nf)  # MuJoCo's rows of friction follow its equalities.
        self._find_losses(self.motor_v, data.efc_id[dry], data.efc_force[dry])

    def _apply(self, body: int, point: Array, force: Array, torque: Array) -> None:
        self._mujoco.mj_applyFT(self.model, self.data, force, torque, point, body, self._applied)

    def _overlaps(self, index: int) -> Iterator[tuple[int, Array, Array]]:
        """For each shape in an obstacle: its body, its deepest point, and the way out from there."""
        own = self._obstacle_geoms[index]
        centres = self.data.geom_xpos
        radii = self.model.geom_rbound
        apart = centres[self._robot_geoms] - centres[own]
        gaps = np.sqrt((apart * apart).sum(axis=1)) - radii[self._robot_geoms] - radii[own]
        self._clear_for[index] = gaps.min(initial=math.inf) / _FASTEST_SURFACE - self.period
        for geom in self._robot_geoms[gaps < 0]:
            if (
                self._mujoco.mj_geomDistance(
                    self.model, self.data, geom, own, 0.0, self._nearest_points
                )
                < 0
            ):
                yield (
                    self.model.geom_bodyid[geom],
                    self._nearest_points[:3].copy(),
                    self._nearest_points[3:] - self._nearest_points[:3],
                )

    def touches_obstacle(self, index: int) -> bool:
        return any(self._overlaps(index))

    def _press(self, index: int) -> float:
        """Apply one obstacle's forces, and return the size of their sum."""
        obstacle = self.obstacles[index]
        if self._clear_for[index] > 0 and obstacle.mass == math.inf:
            self._clear_for[index] -= self.period
            return 0.0
        total = np.zeros(3)
        overlaps = list(self._overlaps(index))
        stiffness = obstacle.stiffness
        if len(overlaps) > 1:  # Shapes that meet at a joint press one spring, not one each.
            depths = np.array([depth for _, _, depth in overlaps])
            deepest = np.linalg.norm(depths, axis=1).max()
            stiffness *= deepest / max(np.linalg.norm(depths.sum(axis=0)), deepest)
        for body, point, depth in overlaps:
            self._apply(body, point, stiffness * depth, self._no_torque)
            total += stiffness * depth
        if obstacle.mass < math.inf:
            self._obstacle_velocities[index] -= total * self.period / obstacle.mass
            self.data.mocap_pos[index] += self._obstacle_velocities[index] * self.period
        return math.hypot(*total)

    def push(self, link: str, wrench: Array) -> None:
        body = self.model.body(body_name(link)).id
        self._pushes[body] = np.array(wrench, dtype=float)
        if not self._pushes[body].any():
            del self._pushes[body]

    def base(self) -> tuple[Array, Array]:
        twist = np.zeros(6)
        if self._feet:  # MuJoCo's free joint has its linear velocity in world axes.
            twist[:3] = self._qvel[:3] @ self._root_rotation
            twist[3:] = self._qvel[3:6]
        w, x, y, z = self._root_quaternion.tolist()
        return np.array([*self._root_position.tolist(), x, y, z, w]), twist

    def foot_loads(self) -> Array:
        return self._loads

    def close(self) -> None:
        """Nothing outlives this object."""
