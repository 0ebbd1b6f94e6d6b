"""The bound on where links can be, against their kinematics."""

import numpy as np
import pytest
from support import public_urdf

from gems_control import Robot
from gems_control.geometry.reach import reach_of
from gems_control.geometry.solids import geometry_of


@pytest.mark.parametrize("name", ["panda.urdf", "GEMs"])
def test_no_pose_takes_a_link_out_of_its_reach(gems, random, name):
    robot = gems if name == "GEMs" else Robot.from_urdf(public_urdf(name))
    solids = geometry_of(robot.model).solids
    balls = reach_of(robot.model, solids, standing=False)
    shares = []
    for _ in range(30):
        q = random.uniform(*np.transpose([joint.travel for joint in robot.model.actuated]))
        for solid in (solid for solid in solids if solid.link in balls):
            pose, ball = robot.frame_pose(q, solid.link), balls[solid.link]
            apart = solid.vertices @ pose[:3, :3].T + pose[:3, 3] - ball.centre
            shares.append((np.linalg.norm(apart, axis=1).max() + solid.radius) / ball.radius)
    assert 0.9 < max(shares) <= 1 + 1e-9
