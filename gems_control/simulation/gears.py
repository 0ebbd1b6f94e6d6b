"""Gears in MuJoCo: friction that sticks, and rotors behind a spring and backlash.

An elastic joint's rotor is a degree of freedom of its own, tied to the link by a soft constraint
on their difference: an equality, or with backlash a pair of limits. So MuJoCo solves the springs,
the friction and the contacts together, and needs no shorter step.

A soft constraint gives f = -(a + b v + k x) / R. With b = 1 / h for the step h, R = 1 / (h B) and
k = K R, that is f = -K x - B (v + h a): a spring K, and a damper B on the next step's velocity.
"""

import math
import xml.etree.ElementTree as ET
from typing import Any

import numpy as np

from gems_control.kernels.compiled import Records, bind, kernel, records
from gems_control.simulation.true_drives import TrueDrive
from gems_description.model import Array, Joint, Model
from gems_description.urdf_writer import add, numbers

# Of a rotor's inertia, for the gear's output. It keeps a gimbal's mass matrix regular.
_OUTPUT_SHARE = 0.01
_STRIBECK_SPEED = 0.02  # rad/s or m/s, at which stiction has faded to 1/e; assumed
_HARD = 0.9999  # MuJoCo's highest impedance. At its default, dry friction creeps.


def elastic_joints(model: Model) -> list[Joint]:
    """Those whose rotor moves apart from its link."""
    return [j for j in model.actuated if isinstance(j.drive, TrueDrive) and j.drive.stiffness]


def _rotor(joint: Joint) -> str:
    return f"rotor:{joint.name}"


def add_rotors(document: ET.Element, world: ET.Element, model: Model) -> None:
    """Add a rotor and its tie for each elastic joint. `Gears` gives them their figures."""
    for joint in elastic_joints(model):
        name = _rotor(joint)
        body = add(world, "body", name=name)
        add(body, "inertial", pos="0 0 0", mass="1e-9", diaginertia="1e-12 1e-12 1e-12")
        armature = (1 - _OUTPUT_SHARE) * joint.drive.reflected_inertia
        add(body, "joint", name=name, armature=numbers(armature))
        twist = add(add(document, "tendon"), "fixed", name=name)
        add(twist, "joint", joint=name, coef="1")
        add(twist, "joint", joint=joint.name, coef="-1")
        if play := joint.drive.backlash / 2:
            twist.attrib |= {"limited": "true", "range": numbers(-play, play)}
        else:
            add(add(document, "equality"), "tendon", name=name, tendon1=name)


@kernel
def _set_friction(drives: Records, torque: Array, velocity: Array, friction: Array) -> None:
    for j in range(len(drives)):
        drive = drives[j]
        at_rest = math.exp(-((velocity[drive.rate] / _STRIBECK_SPEED) ** 2))
        sliding = drive.coulomb + drive.load_share * abs(torque[j])
        friction[drive.rate] = sliding * (1 + (drive.stiction - 1) * at_rest)


class Gears:
    """Changes a compiled model, whose contacts stay as stiff as those of the rigid robot.

    Attributes:
        positions: For each moving joint, where its motor stands in ``qpos``.
        rates: Likewise, in ``qvel``.
    """

    def __init__(self, mujoco: Any, compiled: Any, data: Any, model: Model) -> None:
        elastic = elastic_joints(model)
        motors = [compiled.joint(_rotor(j) if j in elastic else j.name) for j in model.moving]
        self.positions = np.array([motor.qposadr[0] for motor in motors])
        self.rates = np.array([motor.dofadr[0] for motor in motors])
        self._qpos = data.qpos
        self._qvel = data.qvel
        drives = [TrueDrive.of(joint) for joint in model.moving]
        self._compliance = np.array([1 / (drive.stiffness or math.inf) for drive in drives])
        self._play = np.array([drive.backlash / 2 for drive in drives])
        self._elastic = np.array([joint in elastic for joint in model.moving])
        for joint, rate in zip(model.moving, self.rates, strict=True):
            data.joint(joint.name).qpos = joint.ready
            if isinstance(joint.drive, TrueDrive):
                compiled.dof_solimp[rate, :2] = _HARD
                compiled.dof_solref[rate] = 2 * compiled.opt.timestep, 1
        for joint in elastic:
            _move_to_rotor(compiled, joint)
        mujoco.mj_fwdPosition(compiled, data)
        for joint in elastic:
            _tie(compiled, joint, _twisting_inertia(mujoco, compiled, data, joint))
        table = records(len(drives), rate=np.intp, coulomb=float, load_share=float, stiction=float)
        table["rate"] = self.rates
        table["coulomb"] = [drive.coulomb_friction for drive in drives]
        table["load_share"] = [drive.load_friction for drive in drives]
        table["stiction"] = [drive.stiction for drive in drives]
        self._torque = np.zeros(len(drives))
        self._set_friction = bind(
            _set_friction, table, self._torque, data.qvel, compiled.dof_frictionloss
        )

    def set_friction(self, torque: Array) -> None:
        """Set the next step's dry friction, from the motors' speed and `torque`."""
        self._torque[:] = torque
        self._set_friction()

    def wind_up(self, q: Array, v: Array, load: Array) -> None:
        """Put each rotor where its spring passes the `load` to a link at `q` and `v`."""
        twist = self._compliance * load + self._play * np.sign(load)
        self._qpos[self.positions] = q + self._elastic * twist
        self._qvel[self.rates] = v
        self.set_friction(load)


def _move_to_rotor(compiled: Any, joint: Joint) -> None:
    link = compiled.joint(joint.name).dofadr[0]
    rotor = compiled.joint(_rotor(joint)).dofadr[0]
    compiled.dof_armature[link] -= compiled.dof_armature[rotor]
    compiled.dof_M0[link] -= compiled.dof_armature[rotor]
    for losses in (compiled.dof_damping, compiled.dof_frictionloss):
        losses[rotor] = losses[link]
        losses[link] = 0.0


def _twisting_inertia(mujoco: Any, compiled: Any, data: Any, joint: Joint) -> float:
    """What a torque between the rotor and the link accelerates, with all other joints free."""
    torque = np.zeros((1, compiled.nv))
    torque[0, compiled.joint(_rotor(joint)).dofadr[0]] = 1.0
    torque[0, compiled.joint(joint.name).dofadr[0]] = -1.0
    acceleration = np.zeros_like(torque)
    mujoco.mj_solveM(compiled, data, acceleration, torque)
    return 1 / float(torque[0] @ acceleration[0])


def _tie(compiled: Any, joint: Joint, inertia: float) -> None:
    drive = TrueDrive.of(joint)
    step = compiled.opt.timestep
    stiffness = drive.stiffness
    # A mode that is too fast for the step gets the damping of the implicit Euler method, h K,
    # with which teeth that meet gain no energy. That fades out for modes that the step resolves.
    fast = step**2 * stiffness / inertia
    damping = max(
        2 * drive.damping_ratio * math.sqrt(stiffness * inertia),
        step * stiffness * fast / (1 + fast),
    )
    tendon = compiled.tendon(_rotor(joint)).id
    compiled.tendon_invweight0[tendon] = softness = 1 / (step * damping)
    if drive.backlash:
        reference, impedance = (
            compiled.tendon_solref_lim[tendon],
            compiled.tendon_solimp_lim[tendon],
        )
    else:
        tie = compiled.equality(_rotor(joint))
        reference, impedance = tie.solref, tie.solimp
    # At an impedance of a half, R is the inverse weight, and k and b are twice these figures.
    impedance[:2] = 0.5
    reference[:] = -stiffness * softness / 2, -1 / step / 2
