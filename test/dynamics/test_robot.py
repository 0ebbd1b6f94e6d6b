"""Robot against MuJoCo, which reads the URDF with its own importer."""

import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
from support import derivative, public_urdf

from gems_control import Controller, InputError, Robot
from gems_control.dynamics import Transmission
from gems_control.dynamics.snapshot import Snapshot


class Reference:
    """MuJoCo's free joints, with the mimic coupling applied here by virtual work."""

    def __init__(self, urdf):
        robot = ET.fromstring(urdf)
        for link in robot.findall("link"):
            for part in link.findall("visual") + link.findall("collision"):
                link.remove(part)
        ET.SubElement(ET.SubElement(robot, "mujoco"), "compiler", fusestatic="false")
        self.model = mujoco.MjModel.from_xml_string(ET.tostring(robot, encoding="unicode"))
        self.data = mujoco.MjData(self.model)
        moving = [joint for joint in robot.findall("joint") if joint.get("type") != "fixed"]
        self.names = [joint.get("name") for joint in moving if joint.find("mimic") is None]
        self.spread = np.zeros((self.model.nv, len(self.names)))
        for joint in moving:
            mimic, row = joint.find("mimic"), self.model.joint(joint.get("name")).dofadr[0]
            self.spread[
                row, self.names.index(joint.get("name") if mimic is None else mimic.get("joint"))
            ] = 1
            rotor = (
                f"ros2_control/joint[@name='{joint.get('name')}']/param[@name='reflected_inertia']"
            )
            self.model.dof_armature[row] = float(robot.findtext(rotor, "0"))

    def terms(self, q, v):
        self.data.qpos, self.data.qvel = self.spread @ q, self.spread @ v
        mujoco.mj_forward(self.model, self.data)
        inertia = np.zeros((self.model.nv, self.model.nv))
        for column, unit in zip(inertia, np.eye(self.model.nv), strict=True):
            mujoco.mj_mulM(self.model, self.data, column, unit)
        return self.spread.T @ inertia @ self.spread, self.spread.T @ self.data.qfrc_bias


@pytest.mark.parametrize("name", ["gems", "panda.urdf", "ur10_robot.urdf", "solo12.urdf"])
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
        body, jacobian = reference.data.body(link), np.zeros((6, reference.model.nv))
        mujoco.mj_jacBody(reference.model, reference.data, jacobian[:3], jacobian[3:], body.id)
        assert robot.frame_position(q, link) == pytest.approx(body.xpos, abs=1e-9)
        assert robot.frame_jacobian(q, link) == pytest.approx(jacobian @ reference.spread, abs=1e-9)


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
