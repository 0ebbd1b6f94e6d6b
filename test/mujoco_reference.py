"""MuJoCo as a reference for dynamics. It reads the URDF with its own importer."""

import xml.etree.ElementTree as ET

import mujoco
import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

ROBOTS = ["gems", "panda.urdf", "ur10_robot.urdf", "solo12.urdf"]


class Reference:
    """MuJoCo's free joints, with the mimic coupling applied here by virtual work."""

    def __init__(self, urdf, floating=False):
        robot = ET.fromstring(urdf.replace('"world"', '"ground"'))
        for link in robot.findall("link"):
            for part in link.findall("visual") + link.findall("collision"):
                link.remove(part)
        ET.SubElement(ET.SubElement(robot, "mujoco"), "compiler", fusestatic="false")
        spec = mujoco.MjSpec.from_string(ET.tostring(robot, encoding="unicode"))
        if floating:
            spec.worldbody.first_body().add_freejoint()
        self.model, self.base = spec.compile(), 6 * floating
        self.data = mujoco.MjData(self.model)
        moving = [joint for joint in robot.findall("joint") if joint.get("type") != "fixed"]
        self.names = [joint.get("name") for joint in moving if joint.find("mimic") is None]
        self.coupling = np.zeros((len(moving), len(self.names)))
        for joint in moving:
            name, mimic = joint.get("name"), joint.find("mimic")
            row, leader = (
                self.model.joint(name).dofadr[0],
                name if mimic is None else mimic.get("joint"),
            )
            self.coupling[row - self.base, self.names.index(leader)] = 1
            rotor = f"ros2_control/joint[@name='{name}']/param[@name='reflected_inertia']"
            self.model.dof_armature[row] = float(robot.findtext(rotor, "0"))

    def terms(self, q, v):
        """Inertia and bias. MuJoCo's free joint is w-x-y-z, with its linear velocity in world axes."""
        self.spread, turning = self.coupling, np.zeros(self.model.nv)
        self.data.qpos[-len(self.coupling) :] = self.coupling @ q[-len(self.names) :]
        if self.base:
            rotation = Rotation.from_quat(q[3:7]).as_matrix()
            self.data.qpos[:7] = q[[0, 1, 2, 6, 3, 4, 5]]
            self.spread = block_diag(rotation, np.eye(3), self.coupling)
            turning[:3] = rotation @ np.cross(v[3:6], v[:3])
        self.data.qvel = self.spread @ v
        mujoco.mj_forward(self.model, self.data)
        inertia = np.zeros((self.model.nv, self.model.nv))
        for column, unit in zip(inertia, np.eye(self.model.nv), strict=True):
            mujoco.mj_mulM(self.model, self.data, column, unit)
        bias = self.data.qfrc_bias + inertia @ turning
        return self.spread.T @ inertia @ self.spread, self.spread.T @ bias

    def jacobian(self, link, point=None):
        """At the state of the last `terms`, for a point in the world or the link's origin."""
        body, jacobian = self.data.body(link), np.zeros((6, self.model.nv))
        point = body.xpos if point is None else point
        mujoco.mj_jac(self.model, self.data, jacobian[:3], jacobian[3:], point, body.id)
        return jacobian @ self.spread
