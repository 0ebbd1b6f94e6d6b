"""Robot against MuJoCo, which reads the URDF with its own importer."""

import numpy as np
import pytest
from mujoco_reference import ROBOTS, Reference
from support import derivative, public_urdf

from gems_control import Controller, InputError, Robot
from gems_control.dynamics import Transmission
from gems_control.dynamics.snapshot import Snapshot
from gems_control.simulation.mujoco_plant import MujocoPlant

LIFT = """<robot name="lift"><link name="base"/>
<link name="car"><inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
<joint name="z" type="prismatic"><parent link="base"/><child link="car"/><axis xyz="0 0 1"/>
<limit lower="-9" upper="9" effort="99" velocity="99"/><dynamics friction="1" damping="0.5"/></joint>
<ros2_control><joint name="z"><param name="load_friction">0.2</param></joint></ros2_control></robot>"""


@pytest.mark.parametrize("name", ROBOTS)
def test_dynamics_and_kinematics_agree_with_mujoco(name, urdf, random):
    text = urdf if name == "gems" else public_urdf(name).read_text()
    robot, reference = Robot.from_urdf_text(text), Reference(text)
    assert robot.joint_names == reference.names
    link = robot.model.actuated[-1].child
    for q, v, a in random.uniform(-1, 1, (5, 3, robot.nv)):
        inertia, bias = reference.terms(q, v)
        tau = inertia @ a + bias
        assert abs(robot.inverse_dynamics(q, v, a) - tau).max() < 1e-6 * abs(tau).max()
        acceleration = np.linalg.solve(inertia, a - bias)
        assert (
            abs(robot.forward_dynamics(q, v, a) - acceleration).max()
            < 1e-6 * abs(acceleration).max()
        )
        assert robot.frame_position(q, link) == pytest.approx(
            reference.data.body(link).xpos, abs=1e-9
        )
        assert robot.frame_jacobian(q, link) == pytest.approx(reference.jacobian(link), abs=1e-9)


def test_the_loops_snapshot_equals_the_robots_own_terms(gems, random):
    snapshot = Snapshot(gems, [("l_hand", (0.01, 0.02, -0.06))])
    q, v = random.uniform(-1, 1, (2, 31))
    snapshot.update(q, v)
    terms = snapshot.terms
    assert terms.inverse @ gems.mass_matrix(q) == pytest.approx(np.eye(31), abs=1e-9)
    assert terms.bias + terms.friction == pytest.approx(
        gems.inverse_dynamics(q, v, 0 * v, friction=True)
    )
    assert terms.weight == pytest.approx(gems.gravity_torque(q), abs=1e-9)
    assert terms.jacobians[0] == pytest.approx(
        derivative(lambda x: gems.frame_position(x, "l_hand", (0.01, 0.02, -0.06)), q), abs=1e-8
    )


def test_friction_comes_only_on_request(gems):
    q, v = gems.ready_pose, np.full(31, 2.0)
    friction = gems.inverse_dynamics(q, v, v, friction=True) - gems.inverse_dynamics(q, v, v)
    assert friction[gems.joint_index("l_elbow")] == pytest.approx(0.005 * 50 + 0.05 * 2, rel=1e-3)


def test_a_free_floating_robot_falls_as_one_body(urdf):
    robot = Robot.from_urdf_text(urdf, floating=True)
    assert (len(robot.joint_names), robot.nq, robot.nv) == (31, 38, 37)
    acceleration = robot.forward_dynamics(robot.ready_pose, np.zeros(37), np.zeros(37))
    assert acceleration == pytest.approx([0, 0, -9.81] + [0] * 34, abs=1e-9)


def test_a_payload_weighs_what_a_force_of_its_weight_does(gems, random):
    q = random.uniform(-1, 1, 31)
    pulled = gems.inverse_dynamics(q, 0 * q, 0 * q, external={"l_hand": [0, 0, -2 * 9.81, 0, 0, 0]})
    assert gems.with_payload("l_hand", 2).gravity_torque(q) == pytest.approx(pulled, abs=1e-9)


def test_through_a_transmission_the_motors_give_the_same_joint_torque(gems, random):
    matrix, joints = np.array([[1, 1], [2, -2]]), ["l_wrist_pitch", "l_wrist_roll"]
    geared, places = (
        gems.with_transmission(Transmission(joints, ["a", "b"], matrix)),
        [gems.joint_index(j) for j in joints],
    )
    b = np.eye(31)
    b[np.ix_(places, places)] = matrix
    q, v = random.uniform(-1, 1, (2, 31))
    mechanism = {
        "coordinates": {"turn": {"type": "FrameOrientation", "frame": "l_hand"}},
        "components": {
            "aim": {"type": "LinearSpring", "coordinate": "turn", "stiffness": 5},
            "weight": {"type": "GravityCompensation"},
        },
    }
    motors = Controller.from_dict(geared, mechanism).step(b.T @ q, b.T @ v, 0.001)
    assert b @ motors == pytest.approx(
        Controller.from_dict(gems, mechanism).step(q, v, 0.001), abs=1e-9
    )
    assert [geared.joint_names[place] for place in places] == ["a", "b"]
    assert gems.joint_names[places[0]] == "l_wrist_pitch"


@pytest.mark.parametrize(
    ("q", "cause"),
    [(np.zeros(37), r"shape \(31,\)"), ([np.nan] * 31, r"q\[0\] is nan"), ("x", "31 numbers")],
)
def test_a_bad_state_is_refused(gems, q, cause):
    with pytest.raises(InputError, match=cause):
        gems.gravity_torque(q)


@pytest.mark.parametrize("name", ROBOTS)
def test_a_floating_base_with_external_forces_agrees_with_mujoco(name, urdf, random):
    text = urdf if name == "gems" else public_urdf(name).read_text()
    robot, reference = Robot.from_urdf_text(text, floating=True), Reference(text, floating=True)
    link = robot.model.actuated[-1].child
    for _ in range(3):
        q, (v, tau), wrench = (
            random.uniform(-1, 1, robot.nq),
            random.uniform(-1, 1, (2, robot.nv)),
            random.uniform(-9, 9, 6),
        )
        q[3:7] /= np.linalg.norm(q[3:7])
        inertia, bias = reference.terms(q, v)
        a = np.linalg.solve(inertia, tau - bias + reference.jacobian(link).T @ wrench)
        ours = robot.forward_dynamics(q, v, tau, external={link: wrench})
        assert abs(ours - a).max() < 1e-6 * abs(a).max()
        assert robot.inverse_dynamics(q, v, a, external={link: wrench}) == pytest.approx(
            tau, abs=1e-6
        )


def test_load_friction_costs_more_torque_to_lift_than_it_saves_to_lower():
    lift = Robot.from_urdf_text(LIFT)
    up, down = (lift.inverse_dynamics([0], [v], [0], friction=True)[0] for v in (9.0, -9.0))
    assert up == pytest.approx((2 * 9.81 + 1 + 0.5 * 9) / 0.8, rel=1e-5)
    assert down == pytest.approx((2 * 9.81 - 1 - 0.5 * 9) / 1.2, rel=1e-5)


@pytest.mark.parametrize(("v", "force"), [(2.0, 40.0), (-2.0, 10.0), (2.0, -5.0)])
def test_friction_of_all_three_kinds_agrees_with_the_simulator(v, force):
    lift = Robot.from_urdf_text(LIFT)
    plant, tau = MujocoPlant(lift.model), np.array([force])
    plant.place(np.zeros(1), np.array([v]))
    plant.step(tau)
    before = plant.v
    plant.step(tau)
    a = lift.forward_dynamics(plant.q, plant.v, tau, friction=True)
    assert a == pytest.approx((plant.v - before) / 0.001, rel=1e-3)
    assert lift.inverse_dynamics(plant.q, plant.v, a, friction=True) == pytest.approx(tau)
