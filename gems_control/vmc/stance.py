"""Standing: the wrench that a mechanism wants on the root is asked of the ground, through the legs."""

import numpy as np
import pinocchio as pin
from scipy.optimize import nnls

from gems_control.vmc.controller import Controller
from gems_description.document import Section, read_document
from gems_description.feet import feet_of
from gems_description.model import Array
from gems_description.paths import shipped

# Cost of a miss in force, then in moment about the centre of mass. When the soles cannot give all,
# the weight comes first; the body may turn a little for the sake of a horizontal force.
_PRIORITIES = np.array([1.0, 1.0, 10.0, 3.0, 3.0, 1.0])
_SPREAD = 0.03  # Cost of each force, which shares the load out among the corners.


def with_balance(document: Section) -> Section:
    """A mechanism without a ``stance`` section, laid over the shipped balance mechanism."""
    if "stance" in document:
        return document
    data = read_document(shipped("config/balance.yaml")).data | {
        key: value
        for key, value in document.data.items()
        if key not in ("coordinates", "components")
    }
    for key in ("coordinates", "components"):
        data[key] = data[key] | document.section(key).data
    return Section(data, document.source)


class Stance:
    """Shares a wrench among the corners of the soles, by non-negative least squares.

    Each corner pushes along the four edges of a friction pyramid. So no foot pulls or slips, and
    its centre of pressure stays `stance.margin` inside its sole.
    """

    def __init__(self, controller: Controller) -> None:
        robot, mechanism = controller.robot, controller.mechanism
        self._tree, self._data = robot.tree, controller.program.kinematics.data
        self._spread, self.feet = robot.coupling_matrix, feet_of(robot.model)
        self._frames = [robot.frame_id(foot.link) for foot in self.feet]
        load = mechanism.settings["stance.load"]
        self.loads = controller.program.numbers[load.start : load.start + load.size]
        side = mechanism.option("stance.friction")
        edges = np.array([(side, 0, 1), (-side, 0, 1), (0, side, 1), (0, -side, 1)])
        self._edges = np.array(
            [
                [
                    (*edge, *np.cross(corner, edge))
                    for corner in foot.corners(mechanism.option("stance.margin"))
                    for edge in edges
                ]
                for foot in self.feet
            ]
        )
        """Per foot and edge, the wrench of a unit push, in the foot's frame."""
        count = self._edges.shape[0] * self._edges.shape[1]
        self._matrix = np.vstack([np.zeros((6, count)), _SPREAD * np.eye(count)])
        self._wanted = np.zeros(6 + count)
        self._pushes = np.zeros(count)

    def joint_torques(self, tau: Array) -> Array:
        """From the floating robot's `tau`, for the state of the controller's last step."""
        tree, data = self._tree, self._data
        jacobians = np.array(
            [pin.getFrameJacobian(tree, data, frame, pin.LOCAL) for frame in self._frames]
        )
        effects = ((self._edges * self.loads[:, None, None]) @ jacobians).reshape(
            len(self._pushes), -1
        )
        root = data.oMi[1]
        weighting = (
            _PRIORITIES[:, None] * pin.SE3(root.rotation, root.translation - data.com[0]).dualAction
        )
        self._matrix[:6], self._wanted[:6] = weighting @ effects[:, :6].T, weighting @ tau[:6]
        self._pushes = nnls(self._matrix, self._wanted, maxiter=1000)[0]
        return (tau - self._pushes @ effects @ self._spread)[6:]

    def wrenches(self) -> Array:
        """The force and torque last asked of the ground, for each foot in its own frame."""
        pushes = self._pushes.reshape(len(self.feet), 1, -1) * self.loads[:, None, None]
        return (pushes @ self._edges)[:, 0]
