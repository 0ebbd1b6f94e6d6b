import numpy as np
import pinocchio as pin
import pytest
from support import derivative

from gems_control import Controller, Robot, vmc
from gems_control.vmc.coordinates.base import COORDINATE_TYPES

GOAL = [0.3, -0.5, 0.8]
COORDINATES = {
    "joints": vmc.Joints(["l_wrist_*", "trunk_yaw"], goal=0.1),
    "left": vmc.FramePoint("l_hand", [0.01, 0.02, -0.06]),
    "right": vmc.FramePoint("r_hand"),
    "turn": vmc.FrameOrientation("l_hand", goal=GOAL),
    "centre": vmc.CenterOfMass(),
    "fixed": vmc.Reference(GOAL),
    "state": vmc.VirtualState(2, [0.1, 0.2]),
    "apart": vmc.Difference(["left", "right"]),
    "both": vmc.Sum(["left", "right"]),
    "middle": vmc.Midpoint(["left", "fixed"]),
    "stack": vmc.Stack(["left", "right"]),
    "some": vmc.Slice("stack", [5, 0]),
    "length": vmc.Norm("apart"),
    "along": vmc.Projection("left", GOAL),
    "rail": vmc.Rail("length", GOAL, [1, 2, 3]),
    "inside": vmc.InFrame("apart", "head"),
    "outside": vmc.FromFrame("apart", "head"),
    "plane": vmc.PlaneDistance("left", GOAL, [0.1, 0, 0]),
    "sphere": vmc.SphereDistance("left", GOAL, 0.9),
    "capsule": vmc.CapsuleDistance("left", [0, 0, -0.1], [0, 0.3, 0.1], 0.2),
    "box": vmc.BoxDistance("left", [0, 0.2, 0], [0.3, 0.25, 0.2]),
    "cylinder": vmc.CylinderDistance("left", [0, 0.3, 0], GOAL, 0.25, 0.15),
    "on_torso": vmc.FramePoint("l_hand", [0.01, 0.02, -0.06], "torso"),
    "turn_on_head": vmc.FrameOrientation("l_hand", "head", goal=GOAL),
}


def probe(robot, name, coordinates=COORDINATES):
    components = {
        "spring": vmc.LinearSpring(name, 3),
        "damper": vmc.LinearDamper(name, 2),
        "mass": vmc.Inertance("state", 1e9),
    }
    return Controller.from_dict(robot, {"coordinates": coordinates, "components": components})


def value(controller, name, q):
    controller.reset()
    controller.step(q, np.zeros(controller.robot.nv), 0.001)
    return controller.value(name)


def test_every_coordinate_has_a_case():
    elsewhere = {"TrajectoryError"}  # In test_tracking.py, as a reset moves its zero.
    elsewhere |= {"Time"}  # In test_library.py.
    assert {type(c).__name__ for c in COORDINATES.values()} | elsewhere == set(COORDINATE_TYPES)


@pytest.mark.parametrize("name", COORDINATES)
def test_the_jacobian_matches_finite_differences_and_carries_the_force(gems, name, random):
    controller = probe(gems, name)
    for q, v in random.uniform(-1, 1, (8, 2, 31)):
        jacobian, y = (
            derivative(lambda x: value(controller, name, x), q),
            value(controller, name, q),
        )
        assert controller.jacobian(name)[:, :31] == pytest.approx(jacobian, abs=1e-7)
        assert controller.step(q, v, 0.001) == pytest.approx(
            -jacobian.T @ (3 * y + 2 * jacobian @ v), abs=1e-6
        )


def test_values_agree_with_virtualmodelcontrol(gems, random):
    peer = pytest.importorskip("virtualmodelcontrol")
    from gems_control.bench.peer import PeerRobot

    robot = PeerRobot(gems)
    left, right = (
        peer.FramePoint(robot.model, "l_hand", offset=[0.01, 0.02, -0.06]),
        peer.FramePoint(robot.model, "r_hand"),
    )
    theirs = {
        "left": left,
        "turn": peer.OrientationError(robot.model, "l_hand", goal=GOAL),
        "apart": left - right,
        "both": peer.Sum(left, right),
        "stack": peer.Stack(left, right),
        "length": peer.Norm(left - right),
        "along": peer.Projection(left, GOAL),
        "inside": peer.InFrame(left - right, robot.model, "head"),
        "outside": peer.FromFrame(left - right, robot.model, "head"),
        "plane": peer.PlaneDistance(left, GOAL, [0.1, 0, 0]),
        "sphere": peer.SphereDistance(left, GOAL, 0.9),
        "capsule": peer.CapsuleDistance(left, [0, 0, -0.1], [0, 0.3, 0.1], 0.2),
        "box": peer.BoxDistance(left, [0, 0.2, 0], [0.3, 0.25, 0.2]),
        "cylinder": peer.CylinderDistance(left, [0, 0.3, 0], GOAL, 0.25, 0.15),
        "on_torso": peer.InFrame(
            left - peer.FramePoint(robot.model, "torso"), robot.model, "torso"
        ),
    }
    for name, coordinate in theirs.items():
        law = robot.compile(
            {
                "spring": peer.LinearSpring(coordinate, 3.0),
                "damper": peer.LinearDamper(coordinate, 2.0),
            }
        )
        ours = probe(gems, name)
        for q, v in random.uniform(-1, 1, (8, 2, 31)):
            expected = law.tau(q, v, np.zeros(0), law.live_values(), 0.0).full().ravel()
            assert ours.step(q, v, 0.001) == pytest.approx(expected, abs=1e-8), name


@pytest.mark.parametrize("angle", [0, 1e-9, 1e-3, 2.5, np.pi - 1e-6])
@pytest.mark.parametrize("axis", [(1, 0.2, 0.1), (0.1, -1, 0.3), (0.2, 0.1, 1)])
def test_orientation_is_exact_from_no_turn_to_half_a_turn(gems, axis, angle):
    error, q = angle * np.array(axis) / np.linalg.norm(axis), gems.ready_pose
    goal = pin.log3(gems.frame_pose(q, "l_hand")[:3, :3] @ pin.exp3(-error))
    controller = probe(
        gems, "turn", COORDINATES | {"turn": vmc.FrameOrientation("l_hand", goal=goal)}
    )
    assert value(controller, "turn", q) == pytest.approx(error, abs=1e-8)


def test_the_centre_of_mass_counts_the_fixed_root(gems):
    placed = gems.model.placements()
    moment = sum(
        link.mass * (placed[name] @ link.centre.matrix())[:3, 3]
        for name, link in gems.model.links.items()
    )
    assert value(probe(gems, "centre"), "centre", np.zeros(31)) == pytest.approx(
        moment / 96.221, abs=1e-9
    )


def test_on_a_floating_base_a_point_is_seen_from_the_root_unless_told_otherwise(gems, urdf, random):
    floating, (joints, rates) = (
        Robot.from_urdf_text(urdf, floating=True),
        random.uniform(-1, 1, (2, 31)),
    )
    q = np.concatenate([pin.SE3ToXYZQUAT(pin.exp6(random.normal(size=6))), joints])
    tau = probe(floating, "inside").step(q, np.concatenate([random.normal(size=6), rates]), 0.001)
    assert tau == pytest.approx(
        [0] * 6 + list(probe(gems, "inside").step(joints, rates, 0.001)), abs=1e-9
    )
    in_world = probe(
        floating, "left", COORDINATES | {"left": vmc.FramePoint("l_hand", reference="world")}
    )
    assert value(in_world, "left", q) == pytest.approx(floating.frame_position(q, "l_hand"))
    assert in_world.jacobian("left")[:, :37] == pytest.approx(
        floating.frame_jacobian(q, "l_hand")[:3], abs=1e-9
    )
