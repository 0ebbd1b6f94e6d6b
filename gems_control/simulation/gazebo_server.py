"""Gazebo, stepped over a pair of pipes.

This is a script for the Python that Gazebo's bindings were built for, so it imports nothing of the
project. It gets a line of JSON per step, and answers with doubles: positions, rates, and a free
root's pose and world velocity.
"""

import json
import os
import struct
import sys
from typing import Any


class Bridge:
    """Each physics step waits here for its torques."""

    def __init__(self, incoming: Any, outgoing: Any) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self.setup = json.loads(incoming.readline())
        self._joints: list[Any] = []

    def pre_update(self, _: Any, entities: Any) -> None:
        # Gazebo would print an exception and step on without torque.
        try:
            if self._joints:
                self._exchange(entities)
            else:
                self._find_joints(entities)
        except BrokenPipeError:
            os._exit(0)
        except Exception as error:
            print(f"Gazebo: {error!r}", file=sys.stderr, flush=True)
            os._exit(1)

    def _find_joints(self, entities: Any) -> None:
        from gz.math7 import Pose3d
        from gz.sim8 import Joint, Link, Model, World, world_entity

        self._model = Model(World(world_entity(entities)).model_by_name(entities, "robot"))
        self._root = self.setup["root"] and Link(
            self._model.link_by_name(entities, self.setup["root"])
        )
        if self._root:
            self._root.enable_velocity_checks(entities, True)
            self._model.set_world_pose_cmd(entities, Pose3d(0, 0, self.setup["height"], 0, 0, 0))
        for name, position in self.setup["pose"].items():
            joint = Joint(self._model.joint_by_name(entities, name))
            if not joint.valid(entities):
                raise LookupError(f"joint '{name}' did not load")
            joint.enable_position_check(entities, True)
            joint.enable_velocity_check(entities, True)
            joint.reset_position(entities, [position])
            joint.set_force(entities, [self.setup["weight"][name]])
            self._joints.append(joint)

    def _exchange(self, entities: Any) -> None:
        from gz.math7 import Vector3d
        from gz.sim8 import Link

        state = [j.position(entities)[0] for j in self._joints] + [
            j.velocity(entities)[0] for j in self._joints
        ]
        if root := self._root:
            pose = root.world_pose(entities)
            place = pose.pos()
            turn = pose.rot()
            state += [place.x(), place.y(), place.z(), turn.x(), turn.y(), turn.z(), turn.w()]
            for vector in (
                root.world_linear_velocity(entities),
                root.world_angular_velocity(entities),
            ):
                state += [vector.x(), vector.y(), vector.z()]
        self._outgoing.write(struct.pack(f"{len(state)}d", *state))
        if not (line := self._incoming.readline()):
            os._exit(0)
        torques, pushes = json.loads(line)
        for joint, torque in zip(self._joints, torques, strict=True):
            joint.set_force(entities, [torque])
        for name, wrench in pushes.items():
            link = Link(self._model.link_by_name(entities, name))
            link.enable_velocity_checks(entities, True)  # Also keeps the pose that a wrench needs.
            link.add_world_wrench(entities, Vector3d(*wrench[:3]), Vector3d(*wrench[3:]))


def main() -> None:
    import gz.math7  # noqa: F401  The other bindings need its types registered.
    from gz.sim8 import TestFixture

    with open(int(sys.argv[1]), "wb", buffering=0) as outgoing:
        bridge = Bridge(sys.stdin.buffer, outgoing)
        fixture = TestFixture(bridge.setup["world"])
        fixture.on_pre_update(bridge.pre_update)
        fixture.finalize()
        fixture.server().run(True, 0, False)


if __name__ == "__main__":
    main()
