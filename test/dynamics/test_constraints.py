"""Constrained, mixed and impact dynamics, against their own definitions and MuJoCo's terms."""

import mujoco
import numpy as np
import pytest
from mujoco_reference import ROBOTS, Reference
from scipy.optimize import fsolve
from scipy.spatial.transform import Rotation
from support import GRIP, public_urdf

from gems_control import InputError, Robot
from gems_control.dynamics import (
    Constraint,
    constrained_dynamics,
    impact,
    joint_reactions,
    mixed_dynamics,
    probe_dynamics,
    tool_deflection,
)

CASES = {
    "both hands on one object": [Constraint("l_hand", GRIP, to="r_hand", rigid=True)],
    "hand and foot pinned": [Constraint("l_hand", GRIP), Constraint("r_foot", rigid=True)],
    "hand sliding on the thigh": [Constraint("l_hand", GRIP, to="r_thigh", normal=(1, 2, 0))],
}


def violation(robot, constraint, q, start):
    """How far a constraint that held at `start` is broken at `q`, from poses alone."""

    def relative(q):
        other = robot.frame_pose(q, constraint.to) if constraint.to else np.eye(4)
        return np.linalg.solve(other, robot.frame_pose(q, constraint.frame))

    now, before = relative(q), relative(start)
    moved = ((now - before) @ [*constraint.offset, 1])[:3]
    turned = Rotation.from_matrix(now[:3, :3] @ before[:3, :3].T).as_rotvec()
    moved = [moved @ constraint.normal] if constraint.normal else moved
    return np.concatenate([moved, turned if constraint.rigid else []])


def generalised(robot, reference, q, constraints, wrenches):
    total = np.zeros(robot.nv)
    for constraint, wrench in zip(constraints, wrenches, strict=True):
        point = robot.frame_position(q, constraint.frame, constraint.offset)
        total += reference.jacobian(constraint.frame, point).T @ wrench
        total -= reference.jacobian(constraint.to, point).T @ wrench if constraint.to else 0
    return total


@pytest.mark.parametrize("constraints", CASES.values(), ids=CASES)
def test_constrained_motion_keeps_its_constraints_and_obeys_newton(constraints, gems, urdf, random):
    q, before, tau = random.uniform(-1, 1, (3, 31))
    v, impulses = impact(gems, q, before, constraints)
    a, wrenches = constrained_dynamics(gems, q, v, tau, constraints)
    reference = Reference(urdf)
    inertia, bias = reference.terms(q, v)
    assert inertia @ (v - before) == pytest.approx(
        generalised(gems, reference, q, constraints, impulses), abs=1e-8
    )
    assert inertia @ a + bias - tau == pytest.approx(
        generalised(gems, reference, q, constraints, wrenches), abs=1e-7
    )
    for constraint in constraints:
        ahead, behind = (
            violation(gems, constraint, q + v * t + a * t**2 / 2, q) for t in (1e-4, -1e-4)
        )
        assert abs(ahead - behind).max() / 2e-4 < 1e-5
        assert abs(ahead + behind).max() / 1e-8 < 1e-4


@pytest.mark.parametrize("restitution", [0.0, 0.5, 1.0])
def test_a_clap_in_free_fall_keeps_momentum_and_adds_no_energy(restitution, urdf, random):
    robot, reference = Robot.from_urdf_text(urdf, floating=True), Reference(urdf, floating=True)
    q, before = robot.ready_pose, random.uniform(-1, 1, 37)
    after, _ = impact(robot, q, before, [Constraint("l_hand", GRIP, to="r_hand")], restitution)
    inertia, _ = reference.terms(q, before)
    assert (inertia @ after)[:6] == pytest.approx((inertia @ before)[:6], abs=1e-9)
    point = robot.frame_position(q, "l_hand", GRIP)
    closing = (reference.jacobian("l_hand", point) - reference.jacobian("r_hand", point))[:3]
    assert closing @ after == pytest.approx(-restitution * closing @ before, abs=1e-9)
    lost = (before @ inertia @ before - after @ inertia @ after) / 2
    assert lost == pytest.approx(0, abs=1e-9) if restitution == 1 else lost > 1e-3


def test_a_parallelogram_swings_as_one_pendulum():
    def bar(name, parent, at, centre):
        return f"""<link name="{name}"><inertial><origin xyz="{centre}"/><mass value="1"/>
        <inertia ixx="0.1" iyy="0.1" izz="0.1"/></inertial></link>
        <joint name="{name}" type="continuous"><parent link="{parent}"/><child link="{name}"/>
        <origin xyz="{at}"/><axis xyz="0 1 0"/></joint>"""

    bars = (
        bar("left", "base", "0 0 0", "0 0 -0.5")
        + bar("right", "base", "2 0 0", "0 0 -0.5")
        + bar("beam", "left", "0 0 -1", "1 0 0")
    )
    robot = Robot.from_urdf_text(f'<robot name="linkage"><link name="base"/>{bars}</robot>')
    along = np.array([1, 1, -1])
    a, _ = constrained_dynamics(
        robot, 0.4 * along, 2 * along, [0, 0, 0], [Constraint("beam", (2, 0, 0), to="right")]
    )
    assert a == pytest.approx(-2 * 9.81 * np.sin(0.4) / (2 * 0.35 + 1) * along)


def test_a_robot_at_rest_on_its_feet_puts_its_weight_on_them(urdf):
    robot = Robot.from_urdf_text(urdf, floating=True)
    q, feet = robot.ready_pose, [Constraint(f"{side}_foot", rigid=True) for side in "lr"]
    jacobian = np.vstack([robot.frame_jacobian(q, foot.frame) for foot in feet])
    tau = robot.gravity_torque(q)
    tau -= jacobian.T @ np.linalg.lstsq(jacobian.T[:6], tau[:6], rcond=None)[0]
    a, wrenches = constrained_dynamics(robot, q, np.zeros(37), tau, feet)
    assert abs(a).max() < 1e-8
    assert wrenches[:, 2].sum() == pytest.approx(96.221 * 9.81)


@pytest.mark.parametrize("name", ROBOTS)
def test_mixed_dynamics_and_joint_reactions_agree_with_mujoco(name, urdf, random):
    text = urdf if name == "gems" else public_urdf(name).read_text()
    robot, reference = Robot.from_urdf_text(text), Reference(text)
    q, v, given, wanted = random.uniform(-1, 1, (4, robot.nv))
    link, wrench = robot.model.actuated[-1].child, random.uniform(-9, 9, 6)
    prescribed = dict(zip(robot.joint_names[::2], wanted[::2], strict=True))
    a, tau = mixed_dynamics(robot, q, v, given, prescribed, external={link: wrench})
    inertia, bias = reference.terms(q, v)
    assert (a[::2], tau[1::2]) == (pytest.approx(wanted[::2]), pytest.approx(given[1::2]))
    assert tau == pytest.approx(inertia @ a + bias - reference.jacobian(link).T @ wrench, abs=1e-6)

    model, data, body = reference.model, reference.data, reference.data.body(link)
    data.qacc, data.nefc, data.ne = reference.spread @ a, 0, 0
    body.xfrc_applied = [*wrench[:3], *wrench[3:] + np.cross(body.xpos - body.xipos, wrench[:3])]
    mujoco.mj_rnePostConstraint(model, data)
    for joint, ours in joint_reactions(robot, q, v, a, {link: wrench}).items():
        child = data.body(robot.model.joints[joint].child)
        torque, force = np.split(child.cfrc_int, 2)
        torque = torque + np.cross(
            data.subtree_com[model.body_rootid[child.id]] - child.xpos, force
        )
        assert ours == pytest.approx(
            (np.array([force, torque]) @ child.xmat.reshape(3, 3)).ravel(), rel=1e-6, abs=1e-6
        )


def test_deflection_is_where_elastic_joints_come_to_rest(gems, random):
    q, wrench, stiffness = (
        random.uniform(-1, 1, 31),
        [20, -30, -50, 1, 2, 0],
        random.uniform(5e4, 9e4, 31),
    )

    def unbalanced(x):
        return stiffness * (q - x) - gems.inverse_dynamics(
            x, 0 * x, 0 * x, external={"l_hand": wrench}
        )

    rest, before = gems.frame_pose(fsolve(unbalanced, q), "l_hand"), gems.frame_pose(q, "l_hand")
    moved = [
        *(rest - before)[:3, 3],
        *Rotation.from_matrix(rest[:3, :3] @ before[:3, :3].T).as_rotvec(),
    ]
    ours = tool_deflection(gems, q, "l_hand", wrench, stiffness, own_weight=True)
    assert abs(ours - moved).max() < 0.01 * abs(ours).max()


def test_probing_an_inverse_model_gives_mujocos_terms(gems, urdf, random):
    q, v, tau = random.uniform(-1, 1, (3, 31))
    probed, reference = probe_dynamics(gems.inverse_dynamics, q, v), Reference(urdf)
    inertia, bias = reference.terms(q, v)
    assert probed.inertia == pytest.approx(inertia, abs=1e-7)
    assert probed.gravity == pytest.approx(reference.terms(q, 0 * v)[1], abs=1e-7)
    assert probed.acceleration(tau) == pytest.approx(np.linalg.solve(inertia, tau - bias), abs=1e-5)


def test_a_model_with_negative_inertia_gives_no_acceleration_unless_it_is_bounded():
    with pytest.raises(InputError, match="eigenvalue of -2"):
        probe_dynamics(lambda q, v, a: -2 * a, [0], [0]).acceleration([1])
    assert probe_dynamics(lambda q, v, a: -2 * a, [0], [0], least_inertia=0.5).acceleration(
        [1]
    ) == pytest.approx([2])
