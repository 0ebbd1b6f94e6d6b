import numpy as np
import pytest
from support import push_on, running_rig

from gems_control import InputError
from gems_control.bench import faults
from gems_control.bench.standing import grip_of
from gems_control.simulation.scene import Scene


@pytest.mark.parametrize("source", ["measured", "commanded"])
@pytest.mark.parametrize(
    ("point", "link", "offset"), [(0, "l_hand", (0, 0, -0.06)), (3, "r_upper_arm", (0, 0, -0.3))]
)
def test_a_light_contact_is_located_and_does_not_stop(gems, limits, source, point, link, offset):
    rig = running_rig(
        gems, "reach", limits.changed({"tripwire.torque_source": source}), Scene(delay=0.002)
    )
    force = np.array([14.0, 10.0, 0.0] if point else [12.0, 8.0, -12.0])
    push_on(rig, force, 0.1, link, offset)
    rig.run(0.06)
    forces = rig.gate.checks.estimate.forces.at_points.copy()
    assert forces[point] == pytest.approx(force, abs=3)
    assert abs(np.delete(forces, point, axis=0)).max() < 3
    assert rig.gate.running


def test_the_observer_follows_a_step_as_the_closed_form_says(gems, limits):
    rig = running_rig(gems, "reach", limits)
    rig.simulation.push("l_forearm", [0, 0, 0, 0, 3, 0], 0.1)
    residual = rig.trace(
        0.02, lambda: rig.gate.checks.estimate.residuals.fast[gems.joint_index("l_elbow")]
    )
    since_felt = 0.001 * np.arange(-1, 19).clip(0)  # Its median filter costs one sample.
    assert residual == pytest.approx(3 * (1 - np.exp(-150 * since_felt)), abs=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_twice_the_collision_force_is_detected_within_ten_milliseconds(limits, seed):
    assert faults.detection_time(limits, seed) <= 0.010


def test_thirty_five_newtons_at_a_hand_stop_and_are_named(gems, limits, random):
    for direction in random.normal(size=(6, 3)):
        rig = running_rig(gems, "reach", limits)
        push_on(rig, 35 * direction / np.linalg.norm(direction), 0.1)
        rig.run(0.1)
        assert rig.gate.state.startswith("stopped: tripwire: 3")
        assert "N at l_hand" in rig.gate.cause


@pytest.mark.parametrize(
    ("link", "named"), [("torso", "on torso"), ("l_foot", "on l_"), ("head", "on torso")]
)
def test_a_push_away_from_every_point_is_felt_on_its_link(gems, limits, link, named):
    rig = running_rig(gems, "reach", limits)
    push_on(rig, [150, 0, 0], 0.1, link, (0, 0, 0))  # Where it joins its parent.
    rig.run(0.1)
    assert rig.gate.state.startswith("stopped: tripwire")
    assert named in rig.gate.cause


def test_a_reset_is_refused_until_the_push_ends_and_the_limb_yields_meanwhile(gems, limits):
    rig = running_rig(gems, "reach", limits)
    start = grip_of(rig)
    push_on(rig, [0, 45, 0], 0.3)
    rig.run(0.25)
    with pytest.raises(InputError, match="tripwire"):
        rig.gate.reset()
    rig.run(0.5)
    assert grip_of(rig)[1] > start[1] + 0.05
    assert rig.gate.mode == "stopped"
    rig.gate.reset()
    assert rig.gate.state == "running"


def test_a_payload_trips_unless_it_is_declared(gems, limits):
    declared = limits.changed({"points.l_hand.payload": "4 kg"})
    blind, told = (
        running_rig(gems, "reach", chosen, true_robot=declared.loaded_robot())
        for chosen in (limits, declared)
    )
    assert "tripwire" in blind.gate.active_fault()
    assert told.gate.checks.estimate.forces.largest < 3


def test_a_tare_removes_sensor_bias_but_not_a_large_one(gems, limits):
    rig, bias = running_rig(gems, "reach", limits), np.zeros((3, 37))
    measure = rig.simulation.measure
    rig.simulation.measure = lambda: measure() + bias
    with pytest.raises(InputError, match="waiting or stopped"):
        rig.gate.tare()
    rig.gate.stop("asked for")
    bias[2, rig.simulation.joint_names.index("l_hip_yaw")] = 5.5
    rig.run(1)
    assert "l_hip_yaw" in rig.gate.active_fault()
    assert rig.gate.tare() == pytest.approx(5.5, abs=0.4)
    rig.run(0.1)
    assert rig.gate.active_fault() is None
    bias *= 3
    rig.run(1)
    with pytest.raises(InputError, match="l_hip_yaw is off by"):
        rig.gate.tare()


def test_free_motion_with_flaws_never_stops(limits):
    stops, felt = faults.free_motion(limits, seed=1, seconds=15)
    assert stops == []
    assert felt > 3
