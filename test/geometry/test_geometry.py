import itertools

import coal
import numpy as np
import pinocchio as pin
import pytest
from scipy.spatial import ConvexHull
from support import public_urdf

from gems_control import Robot
from gems_control.geometry import hulls
from gems_control.geometry.distances import HalfSpace, OutsideSphere
from gems_control.geometry.pairs import Gaps, guarded_pairs
from gems_control.geometry.solids import geometry_of
from gems_control.simulation.mujoco_model import body_name
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import Obstacle
from gems_description.urdf_reader import parse_urdf


@pytest.fixture(scope="module")
def panda():
    return Robot.from_urdf(public_urdf("panda.urdf"))


def ram(parts):
    return parse_urdf(
        f"""<robot name="ram"><link name="base"/><link name="tip"><inertial><mass value="3"/>
        <origin xyz="0.1 0 0"/><inertia ixx="1" iyy="1" izz="1"/></inertial>{parts}</link>
        <joint name="j" type="continuous"><parent link="base"/><child link="tip"/></joint></robot>"""
    )


def pose_of(robot, random):
    return random.uniform(*np.clip([joint.soft for joint in robot.model.actuated], -3, 3).T)


def test_collision_shapes_come_before_visuals():
    visual = '<visual><geometry><sphere radius="0.1"/></geometry></visual>'
    collision = '<collision><geometry><sphere radius="0.2"/></geometry></collision>'
    assert [solid.radius for solid in geometry_of(ram(visual)).solids] == [0.1]
    assert [solid.radius for solid in geometry_of(ram(visual + collision)).solids] == [0.2]


@pytest.mark.parametrize("shape", ['<mesh filename="package://gone/a.stl"/>', '<box size="a"/>'])
def test_a_shape_that_cannot_be_read_gets_a_stand_in_and_a_warning(shape):
    model = ram(f"<collision><geometry>{shape}</geometry></collision>")
    (warning,) = geometry_of(model).warnings
    assert warning.startswith("link 'tip': mesh")
    assert "Capsules of 6.0 cm radius" in warning
    plant = MujocoPlant(model, [Obstacle("ball", (0.3, 0.0, 0.0), (0.05,), 1e4)])
    plant.step(np.zeros(1))
    assert plant.contact_force == pytest.approx(1e4 * 0.01, rel=1e-3)


def test_hulls_and_capsules_cover_the_meshes_that_pinocchio_reads(panda):
    urdf = public_urdf("panda.urdf")
    meshes = pin.buildGeomFromUrdf(
        pin.buildModelFromUrdf(urdf), urdf, pin.COLLISION, package_dirs=[str(urdf.parents[4])]
    )
    solids = {solid.link: solid for solid in geometry_of(panda.model).meshes}
    assert len(solids) == 9
    for link, solid in solids.items():
        vertices = meshes.geometryObjects[meshes.getGeometryId(f"{link}_0")].geometry.vertices()
        faces = ConvexHull(solid.vertices).equations
        assert (vertices @ faces[:, :3].T + faces[:, 3]).max() < 1.01 * hulls.TOLERANCE
        start, end, radius = solid.capsule
        axis = end - start
        along = ((solid.vertices - start) @ axis / max(axis @ axis, 1e-12)).clip(0, 1)
        reach = np.linalg.norm(solid.vertices - start - np.outer(along, axis), axis=1)
        assert reach.max() == pytest.approx(radius)


def test_a_hull_is_read_once_and_again_when_its_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    mesh = tmp_path / "plate.obj"
    model = ram(f'<collision><geometry><mesh filename="{mesh}"/></geometry></collision>')
    for width in (0.25, 0.5):
        mesh.write_text(f"v 0 0 0\nv {width} 0 0\nv 0 0.1 0\nf 1 2 3\n")
        assert geometry_of(model).solids[0].vertices.max() == pytest.approx(width, abs=1e-3)
    hulls._cached_hull.cache_clear()
    monkeypatch.delattr(hulls, "thinned_hull")
    assert geometry_of(model).solids[0].vertices.max() == pytest.approx(0.5, abs=1e-3)


def test_gaps_between_primitives_are_coals(gems, random):
    solids = geometry_of(gems.model).solids
    pairs = list(itertools.combinations(range(len(solids)), 2))
    gaps = Gaps(gems, solids, pairs)
    for q in (gems.ready_pose, *(pose_of(gems, random) for _ in range(20))):
        shapes = []
        for solid in solids:
            (shape,) = gems.model.links[solid.link].shapes
            pose = gems.frame_pose(q, solid.link) @ shape.origin.matrix()
            kind = coal.Box if shape.kind == "box" else coal.Cylinder
            shapes.append((kind(*shape.size), coal.Transform3s(pose[:3, :3], pose[:3, 3])))
        expected = [
            coal.distance(*shapes[a], *shapes[b], coal.DistanceRequest(), coal.DistanceResult())
            for a, b in pairs
        ]
        short = np.maximum(expected, 0) - gaps.at(q).clip(min=0)
        assert -1e-4 < short.min() <= short.max() < 0.0025  # A cylinder's prism is a little wider.
        assert (gaps.at(q, reach=0.05) <= gaps.at(q).clip(min=0) + 1e-4).all()


def test_gaps_between_meshes_are_the_simulators(panda, random):
    mujoco = pytest.importorskip("mujoco")
    solids = geometry_of(panda.model).meshes
    pairs = guarded_pairs(panda, solids, panda.ready_pose)
    gaps = Gaps(panda, solids, pairs)
    plant = MujocoPlant(panda.model)
    geoms = [plant.model.body(body_name(solid.link)).geomadr[0] for solid in solids]
    for q in (pose_of(panda, random) for _ in range(10)):
        plant.place(panda.full_positions(q))
        expected = [
            mujoco.mj_geomDistance(plant.model, plant.data, geoms[a], geoms[b], 2.0, None)
            for a, b in pairs
        ]
        assert gaps.at(q).clip(min=0) == pytest.approx(np.maximum(expected, 0), abs=1e-3)


def test_gaps_to_a_plane_and_to_the_inside_of_a_sphere():
    robot = Robot(ram('<collision><geometry><box size="0.2 0.4 0.4"/></geometry></collision>'))
    obstacles = [HalfSpace((0, 0, -1), (0, 0, 1)), OutsideSphere((0, 0, 0), 0.5)]
    gaps = Gaps(robot, geometry_of(robot.model).solids, [(0, 1), (0, 2)], obstacles)
    assert gaps.at(np.array([np.pi / 4])) == pytest.approx([1 - 0.2 * 2**0.5, 0.2])


def test_neighbours_and_fingers_may_touch_but_a_hand_and_the_head_may_not(gems, panda):
    named = set()
    for robot in (gems, panda):
        solids = geometry_of(robot.model).solids
        pairs = guarded_pairs(robot, solids, robot.ready_pose)
        named |= {frozenset((solids[a].link, solids[b].link)) for a, b in pairs}
    for pair in ("l_hand head", "l_forearm spine_lumbar", "panda_hand panda_link0"):
        assert frozenset(pair.split()) in named
    for pair in ("l_upper_arm torso", "r_thigh pelvis", "panda_leftfinger panda_rightfinger"):
        assert frozenset(pair.split()) not in named
