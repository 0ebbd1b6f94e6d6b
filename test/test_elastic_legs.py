"""Standing and walking on legs with elastic gears, backlash and sensors that read wrong."""

import math

import numpy as np
import pytest
from scipy import signal

from gems_control import InputError, Robot
from gems_control.bench.specimens import Specimen
from gems_control.bench.walking import Velocity, comes_to_stand, failure_of, walk_for, walking_rig
from gems_control.cli.main import main
from gems_control.sensing.smoothing import smooth, smoothers
from gems_control.simulation.flaws import flawed
from gems_control.simulation.scene import load_scene
from gems_control.simulation.true_drives import DriveEntry
from gems_description.feet import imu_of
from gems_description.identification import DRIVE_KEYS, identification_text, identified


def filtered(samples, expected, band, dt):
    (memory,) = smoothers(1).view(np.recarray)
    return np.array(
        [smooth(memory, *pair, band, dt) for pair in zip(samples, expected, strict=True)]
    )


def test_the_filter_is_a_butterworth_that_keeps_up_with_what_it_expects():
    times = np.arange(0, 0.2, 1e-4)
    _, step = signal.step(signal.butter(3, 95, analog=True), T=times)
    assert filtered(1 + 0 * times, 0 * times, 95, 1e-4) == pytest.approx(step, abs=0.01)
    wave = np.sin(300 * times)
    assert filtered(wave, np.diff(wave, prepend=0), 95, 1e-4) == pytest.approx(wave)


def centre_error(rig):
    """Of the gate's estimate of the centre of mass over the soles [m]."""
    feet = rig.gate.checks.estimate.feet
    estimated = feet.capture.state["centre"] - feet.estimator.soles.mean(axis=0)
    return math.dist(estimated[:2], (rig.centre() - rig.soles().mean(axis=0))[:2])


# In the second, the thighs seem to be within their margin.
@pytest.mark.parametrize("seed", [3, 8])
def test_it_stands_still_from_the_shipped_files(tmp_path, seed):
    rig = Specimen("GEMs standing", seed, tmp_path).rig()
    rig.run(1)
    torques = rig.trace(0.3, rig.gate.output.copy)
    assert rig.gate.state == "running"
    assert signal.detrend(torques, axis=0).std(axis=0).max() < 2
    assert rig.slip() < 0.001


def test_with_its_offsets_measured_it_knows_its_centre_and_walks(gems, tmp_path, capsys):
    specimen = Specimen("GEMs standing", 0, tmp_path)
    scene = tmp_path / "scene.yaml"
    scene.write_text("{based_on: gems, seed: 4}")
    specimen.scene = load_scene(scene)
    true = flawed(gems.model, specimen.scene, np.random.default_rng(0))
    file = specimen.options["identification"] = tmp_path / "identification.yaml"
    file.write_text(identification_text(true, (), ["As typed"], keys=(*DRIVE_KEYS, "stiffness")))
    before = centre_error(specimen.rig())
    for _ in range(2):  # The second adds to the first.
        assert main(["commission", "--standing", "--scene", str(scene), "-o", str(file)]) == 0
    assert "from where it seemed" in capsys.readouterr().out
    assert file.read_text().startswith("# As typed")
    rig = specimen.rig(walks=True)
    assert centre_error(rig) < 0.008 < before / 2
    assert walk_for(rig, 3.5, Velocity(0.5)), rig.gate.state
    assert rig.place().real > 1
    rig.gate.stop("asked for")
    assert comes_to_stand(rig)


def test_an_offset_turns_its_joint_back_and_the_imu_gets_a_frame(gems, urdf, write, random):
    file = write("offsets: {encoders: {l_knee: 2 deg, r_hip_roll: -0.01}, imu: [1 deg, 0, 0]}")
    q = random.uniform(-0.5, 0.5, gems.nv)
    read = q.copy()
    read[[gems.joint_index("l_knee"), gems.joint_index("r_hip_roll")]] += math.radians(2), -0.01
    for known in (Robot.from_urdf_text(identified(urdf, file)), gems.with_identification(file)):
        for foot in ("l_foot", "r_foot"):
            assert known.frame_pose(read, foot) == pytest.approx(gems.frame_pose(q, foot), abs=1e-6)
        mounted, link = (robot.frame_pose(q, imu_of(robot.model).link) for robot in (known, gems))
        assert (link[:3, :3].T @ mounted[:3, :3])[2, 1] == pytest.approx(math.sin(math.radians(1)))


def test_an_offset_in_bare_degrees_is_refused(urdf, write):
    with pytest.raises(InputError, match="bare numbers are radians"):
        identified(urdf, write("offsets: {encoders: {l_knee: 0.4}}"))


def test_legs_that_are_too_far_off_take_no_step_and_say_why(limits):
    ankle = DriveEntry("l_ankle_pitch", {"encoder_offset": math.radians(6)})
    rig = walking_rig(limits, drives=(ankle,))
    assert walk_for(rig, 1.5, Velocity(0.5))
    assert rig.footfalls == 0
    assert "gems commission --standing" in rig.gating.status().warnings["stepping"]


def test_a_foot_in_the_air_is_not_planted_by_its_sensors_bias(limits):
    rig = walking_rig(limits, seed=2, foot_bias=80.0)
    feet = rig.gate.estimator.contacts.feet
    walk_for(rig, 2.5, Velocity(0.3))
    assert failure_of(rig) == ""
    assert abs(feet["zero"]) == pytest.approx([80, 80], abs=3)
    assert rig.footfalls >= 3
