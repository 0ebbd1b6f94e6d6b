"""The weight that a robot's firmware adds to each command, and so must be left out of it."""

import numpy as np
import pinocchio as pin

from gems_control.dynamics.kinematics import Kinematics
from gems_control.dynamics.robot import Robot
from gems_description.model import Array


def _stood_upright(robot: Robot) -> pin.Model:
    """The robot's tree, with each arm turned so that the link before its first joint is upright."""
    tree = robot.tree.copy()
    for index in range(1, tree.njoints):
        if tree.parents[index] == 0:
            base = tree.frames[tree.getFrameId(robot.model.joints[tree.names[index]].parent)]
            tree.jointPlacements[index] = base.placement.actInv(tree.jointPlacements[index])
    return tree


class FirmwareGravity:
    """That of the described robot, without the payloads that only the safety file knows about.

    Attributes:
        torque: For the last `update` [N m].
    """

    def __init__(self, robot: Robot) -> None:
        self.kinematics = Kinematics(robot)
        self._tree = _stood_upright(robot) if robot.model.plant.assumes_upright else robot.tree
        self._to_joints = robot.coupling_matrix.T.copy()
        self.torque = np.zeros(robot.nv)

    def update(self, q: Array) -> None:
        """Take the joints' positions."""
        kinematics = self.kinematics
        kinematics.q[:] = q
        kinematics.expand()
        full = pin.computeGeneralizedGravity(self._tree, kinematics.data, kinematics.q_full)
        np.dot(self._to_joints, full, out=self.torque)
