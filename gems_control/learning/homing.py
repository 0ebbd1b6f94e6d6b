"""Bringing a robot back to where its joints once were."""

import contextlib

import numpy as np
from scipy.spatial.transform import Rotation

from gems_control.dynamics import Robot
from gems_control.learning.actor import Actor
from gems_control.learning.posture import restore_posture
from gems_control.runtime.values import frame_of, orientation_of
from gems_control.scripting import BlockedError
from gems_control.vmc.live import goal_speed
from gems_control.vmc.spaces import nearest_turn

_POINTS = 30
_SPEED_SHARE = 0.85  # of the goal's; a spline through the points is a little faster
_SHORTEST = 0.3  # s


class Home:
    """Where an actor's robot is now."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._target = actor.target.copy()
        self._q = actor.session.backend.joint_state()[0].copy()

    def go(self) -> None:
        """Move there through the gate, and raise as a motion does."""
        actor = self._actor
        session = actor.session
        home = self._target
        if actor.action == "joints":
            session.move_joints(actor.coordinate, dict(zip(actor.names, home, strict=False)))
            return
        if actor.action == "pose":
            self._unwind()
        pose = home[:3], home[3:] if len(home) > 3 else None
        with contextlib.suppress(BlockedError):  # The posture may be what blocks it.
            session.move_to(actor.coordinate, *pose)
        restore_posture(session, dict(zip(session.joints(), self._q, strict=True)))
        session.move_to(actor.coordinate, *pose)

    def _unwind(self) -> None:
        """Lead the tool as the joints' straight way home would. Its shortest turn may end at a limit."""
        session = self._actor.session
        mechanism = session.backend.mechanism
        point = mechanism.coordinates[self._actor.coordinate]
        turning = orientation_of(point, mechanism)
        robot = Robot(mechanism.robot.model)
        if not turning or frame_of(point, mechanism) != robot.model.root:
            return
        link = mechanism.structure[f"coordinates.{point.name}.frame"]
        shares = np.linspace(0, 1, _POINTS)
        start = session.backend.joint_state()[0]
        way = start + np.outer(shares**2 * (3 - 2 * shares), self._q - start)
        poses = np.array([robot.frame_pose(q, link) for q in way])
        positions = poses[:, :3] @ (*point.values()["offset"][0], 1.0)
        turns = Rotation.from_matrix(poses[:, :3, :3])
        rotations = [turns[0].as_rotvec()]
        for turn in turns[1:].as_rotvec():
            rotations.append(nearest_turn(turn, rotations[-1]))
        slowest = max(
            np.linalg.norm(np.diff(table, axis=0), axis=1).max() / goal_speed(part)
            for table, part in ((positions, point), (rotations, turning))
        )
        seconds = max((_POINTS - 1) * slowest / _SPEED_SHARE, _SHORTEST)
        session.follow(point.name, seconds * shares, positions, turns.as_quat(), wait=False)
        with contextlib.suppress(BlockedError):  # The last move judges that.
            session.wait(point.name)
