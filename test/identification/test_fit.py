import dataclasses

import mujoco
import numpy as np
import pytest
from support import GRIP, public_urdf, running_rig

from gems_control import InputError, Robot
from gems_control.bench.learned import compare, load_arm
from gems_control.bringup import Setup, plan
from gems_control.identification.excitation import Bounds, design, limb_of
from gems_control.identification.fit import fit_robot
from gems_control.identification.payload import fit_payload
from gems_control.identification.samples import Samples, smoothed
from gems_control.simulation.flaws import flawed
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import Scene
from gems_description.identification import identification_text, identified

FLAWS = Scene(mass_error=0.25, friction_error=0.5, load_friction=0.05)


def exact(true, motion, noise, random):
    q, v, a = np.array([motion.at(t) for t in np.arange(0, motion.duration, 0.02)]).swapaxes(0, 1)
    tau = np.array([true.inverse_dynamics(*s, friction=True) for s in zip(q, v, a, strict=True)])
    return Samples(true.joint_names, q, v, a, tau + random.normal(0, noise, tau.shape), 0.0, 0)


@pytest.fixture(scope="module")
def motion(gems):
    return design(gems, gems.ready_pose, 30.0)


@pytest.fixture(scope="module")
def hidden(gems):
    return Robot(flawed(gems.model, FLAWS, np.random.default_rng(1)))


@pytest.fixture(scope="module")
def fit(gems, hidden, motion):
    return fit_robot(gems, exact(hidden, motion, 0.02, np.random.default_rng(2)))


def test_the_motion_stays_in_range_touches_nothing_in_mujoco_and_comes_back(gems, motion):
    plant, (lower, upper) = (
        MujocoPlant(gems.model),
        np.array([j.soft for j in gems.model.actuated]).T,
    )
    for time in np.arange(0, motion.duration, 0.02):
        q, v, _ = motion.at(time)
        assert (q >= lower).all() and (q <= upper).all()
        assert np.linalg.norm(gems.frame_jacobian(q, "l_hand", GRIP)[:3] @ v) < 0.75
        assert (
            abs(gems.gravity_torque(q)) < [j.drive.continuous_torque for j in gems.model.actuated]
        ).all()
        plant.data.qpos = gems.full_positions(q)
        mujoco.mj_fwdPosition(plant.model, plant.data)
        assert plant.data.ncon == 0
    assert motion.points[-1, 0] == pytest.approx(gems.ready_pose)
    assert np.ptp(motion.points[:, 0], axis=0).min() > 0.15


def test_the_fit_predicts_torque_at_states_far_from_the_data(gems, hidden, fit, random):
    errors = [
        [
            r.inverse_dynamics(*s, friction=True) - hidden.inverse_dynamics(*s, friction=True)
            for r in (gems, fit.robot)
        ]
        for s in random.uniform(-1, 1, (50, 3, 31))
    ]
    before, after = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    assert after < before / 20
    assert fit.doubts == []


@pytest.mark.parametrize(
    ("key", "within"),
    [
        ("coulomb_friction", 0.04),
        ("viscous_friction", 0.02),
        ("load_friction", 0.01),
        ("reflected_inertia", 0.02),
    ],
)
def test_the_fit_finds_friction_and_rotors(key, within, hidden, fit):
    for name in ("l_elbow", "r_knee", "l_shoulder_roll"):
        found, true = (getattr(r.model.joints[name].drive, key) for r in (fit.robot, hidden))
        assert found == pytest.approx(true, abs=within)


def test_a_mass_that_no_joint_can_feel_is_called_undetermined(fit):
    assert {"head", "l_thigh"} <= set(fit.undetermined["mass"])
    assert "l_elbow" not in fit.undetermined["coulomb_friction"]


def test_what_did_not_move_is_named_and_stays_near_the_declared(gems, hidden, random):
    arm = design(gems, gems.ready_pose, 8.0, Bounds(limb_of(gems, "l_hand")))
    result = fit_robot(gems, exact(hidden, arm, 0.02, random))
    assert set(gems.joint_names) - set(result.still) == {
        n for n in gems.joint_names if n.startswith(("l_sh", "l_el", "l_wr"))
    }
    assert "r_knee" in result.undetermined["coulomb_friction"]
    assert result.robot.model.joints["r_knee"].drive.coulomb_friction == pytest.approx(
        0.85, rel=0.1
    )


@pytest.mark.parametrize("scale", [-1.0, 0.3])
def test_wrong_efforts_still_give_bodies_that_can_exist_and_a_warning(
    scale, gems, motion, random, write
):
    samples = exact(gems, motion, 0.5, random)
    result = fit_robot(gems, dataclasses.replace(samples, tau=scale * samples.tau))
    assert result.doubts
    loaded = gems.with_identification(write(identification_text(result.robot.model, result.links)))
    assert np.linalg.eigvalsh(loaded.mass_matrix(gems.ready_pose)).min() > 0


def test_the_file_reaches_the_description_but_not_the_simulated_robot(
    gems, fit, write, tmp_path, random
):
    file = write(identification_text(fit.robot.model, fit.links, ["a report", "", "of two lines"]))
    nodes = {
        n.executable: n.parameters for n in plan(Setup(identification=str(file)), tmp_path).nodes
    }
    state = random.uniform(-1, 1, (3, 31))
    for node, robot in (("description", fit.robot), ("simulator", gems)):
        torque = Robot.from_urdf(nodes[node]["urdf"]).inverse_dynamics(*state, friction=True)
        assert torque == pytest.approx(robot.inverse_dynamics(*state, friction=True), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("links: {l_hnd: {mass: 1}}", "did you mean 'l_hand'"),
        (
            "links: {head: {mass: 1, centre: [0, 0, 0], inertia: [1, 0, 0, 1, 0, 3]}}",
            "no body has these",
        ),
        ("drives: {l_elbow: {coulomb_friction: -1}}", "at least 0"),
        ("drives: {l_elbow: {load_friction: 1}}", "at most 0.9"),
        ("version: 2\nlinks: {}", "format version 1"),
    ],
)
def test_a_bad_file_is_refused(text, cause, urdf, write):
    with pytest.raises(InputError, match=cause):
        identified(urdf, write(text))


def test_measured_friction_replaces_the_declared_uncertainty(urdf, write):
    unsure = "{friction_uncertainty: 2 N*m, stiffness: 9000}"
    urdf = identified(urdf, write(f"drives: {{l_elbow: {unsure}, r_elbow: {unsure}}}"))
    measured = "drives: {l_elbow: {coulomb_friction: 1}, r_elbow: {viscous_friction: 1}}"
    joints = Robot.from_urdf_text(identified(urdf, write(measured))).model.joints
    drives = [joints[name].drive for name in ("l_elbow", "r_elbow")]
    assert [(d.friction_uncertainty, d.stiffness) for d in drives] == [(0, 9000), (2, 9000)]


def test_a_payload_is_weighed_and_located_in_the_simulator(gems):
    rig = running_rig(
        gems,
        "track",
        scene=Scene(torque_noise=0.1),
        true_robot=gems.with_payload("r_hand", 0.7, (0.02, 0, -0.08)),
    )
    motion = design(gems, gems.ready_pose, 5.0, Bounds(limb_of(gems, "r_hand")))
    rig.controller.follow("path", motion)
    rows = rig.trace(5.0, lambda: rig.simulation.measure()[:, rig.simulation.actuated])
    found = fit_payload(
        gems, smoothed([(np.arange(5000) / 1000, rows)], gems.joint_names), "r_hand"
    )
    assert found.mass == pytest.approx(0.7, abs=0.02)
    assert found.centre == pytest.approx([0.02, 0, -0.08], abs=0.005)


def test_efforts_of_the_wrong_sign_give_no_payload(gems, motion, random):
    samples = exact(gems.with_payload("l_hand", 1.0), motion, 0.1, random)
    with pytest.raises(InputError, match="unit and sign"):
        fit_payload(gems, dataclasses.replace(samples, tau=-samples.tau), "l_hand")


@pytest.mark.parametrize("file", ["panda.urdf", "ur10_robot.urdf", "solo12.urdf"])
def test_a_public_robot_with_fixed_links_and_meshes_is_identified(file, random):
    robot = Robot.from_urdf(public_urdf(file))
    true = Robot(flawed(robot.model, Scene(mass_error=0.25), random))
    result = fit_robot(robot, exact(true, design(robot, robot.ready_pose, 15.0), 1e-3, random))
    declared, own = result.totals
    assert own < declared / 5


def test_probed_models_beat_the_declared_one_at_forward_dynamics():
    pytest.importorskip("sklearn")
    declared, identified, torque_process, _ = compare(load_arm("ur10_robot.urdf"), 200, 10).values()
    assert identified < declared / 20
    assert torque_process < declared / 2
