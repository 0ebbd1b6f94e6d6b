"""A robot that is not as declared: a reversed joint, more delay, another rate, other firmware."""

import numpy as np
import pytest
from support import ROOT, altered, public_urdf

from gems_control import InputError, simulate
from gems_control.bench.balance import lift_a_foot
from gems_control.bench.injection import FAULTS
from gems_control.bench.single_faults import Referee, going_about, try_fault
from gems_control.bench.standing import standing_rig
from gems_control.cli.main import main
from gems_control.safety import Gate
from gems_control.simulation.rig import FLAWS, STANDING_FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_control.vmc.stability import Stability

REACH = ROOT / "config/mechanisms/reach.yaml"


def reverse(rig, joint):
    signs = np.where(np.array(rig.truth.joint_names) == joint, -1.0, 1.0)
    rig.gate_end.on_command = lambda torque: rig.simulation.command(signs * torque)


@pytest.mark.parametrize(
    ("joint", "standing"),
    [(joint, False) for joint in ("l_knee", "r_elbow", "l_hip_yaw", "trunk_pitch", "l_wrist_roll")]
    + [(joint, True) for joint in ("l_knee", "l_ankle_pitch", "r_shoulder_pitch")],
)
def test_a_reversed_joint_is_named_and_left_to_the_drives_below_its_speed_limit(
    gems, limits, joint, standing
):
    rig = Rig.from_limits(limits, REACH, Scene(mass_error=0.05, **STANDING_FLAWS), standing)
    rig.gate.auto_start = False
    reverse(rig, joint)
    top_speeds, shares = [j.speed for j in gems.model.actuated], []
    rig.on_step = lambda: shares.append(abs(rig.v) / top_speeds)
    rig.run(2, lambda: abs(rig.v[gems.joint_index(joint)]) > 0.3)
    assert rig.run(0.2, lambda: rig.gate.handing_over) <= 0.05
    rig.run(1)
    assert f"wiring: {joint} moves against its torque" in rig.gate.state
    assert rig.simulation.holding
    assert np.max(shares) < 1
    assert not standing or rig.centre()[2] > 0.9
    with pytest.raises(InputError, match="reversed"):
        rig.gate.reset()


@pytest.mark.parametrize("link", ["head", "torso", "l_hand", "r_shank"])
def test_a_hard_push_is_not_taken_for_bad_wiring(in_situation, link):
    def trial(rig):
        random = np.random.default_rng(0)
        for _ in range(6):
            rig.simulation.push(link, [*random.normal(0, 100, 3), 0, 0, 0], 0.15)
            rig.run(0.3)
        return rig.gate.handing_over, rig.gate.state

    handing_over, state = in_situation("hanging", trial)
    assert (handing_over, state.startswith("stopped")) == (False, True), state


def delayed(limits):
    scene = Scene(mass_error=0.05, **STANDING_FLAWS | {"delay": 0.010})
    rig = Rig.from_limits(limits, REACH, scene, standing=True)
    rig.gate.auto_start = False
    rig.run(3)
    assert (rig.centre()[2] > 0.9, abs(rig.v).max() < 0.3) == (True, True)
    return rig


def test_undeclared_delay_is_measured_the_hold_stands_and_a_reset_is_refused(limits):
    rig = delayed(limits)
    assert rig.gate.state == "waiting"
    assert rig.gate.checks.estimator.timing.measured_delay == pytest.approx(0.010, abs=0.0015)
    with pytest.raises(InputError, match=r"unstable: as measured, components\..* ms of delay"):
        rig.gate.reset()


@pytest.mark.parametrize("near_the_bound", [False, True])
@pytest.mark.parametrize("gaps", [1, 2, 4])
def test_gaps_among_the_first_states_do_not_bar_the_start_for_good(limits, gaps, near_the_bound):
    rig = Rig.from_limits(limits, REACH, Scene(**FLAWS))
    if near_the_bound:
        path = "components.l_calm.damping"
        (bound,) = [b for b in Stability(rig.tuning.mechanism).bounds() if b.path == path]
        rig.tuning.set({path: 0.98 * bound.highest})
    for _ in range(gaps):  # As when the nodes start on a busy machine.
        rig.step()
        for _ in range(45):
            rig.simulation.step()
    rig.run(3)
    assert rig.gate.checks.estimator.timing.measured_delay == pytest.approx(
        FLAWS["delay"], rel=0.02
    )
    assert rig.gate.running, rig.gate.active_fault()


def test_without_an_effort_state_the_hold_still_stands_that_delay(limits):
    assert not delayed(altered(limits, effort="none")).gate.handing_over


def test_a_hold_that_rings_hands_over_and_blames_the_delay(limits):
    scene = Scene(mass_error=0.05, **FLAWS | {"delay": 0.025})
    rig = Rig.from_limits(altered(limits, effort="none"), REACH, scene)
    rig.gate.auto_start = False
    rig.run(0.1)
    rig.simulation.push("l_hand", [0, 20, 0, 0, 0, 0], 0.05)
    rig.run(2, lambda: rig.gate.handing_over)
    rig.run(0.5)
    assert "the delay is probably longer" in rig.gate.state
    assert (rig.simulation.holding, abs(rig.v).max() < 0.3) == (True, True)


@pytest.mark.parametrize("rate", [100, 250, 500, 2000])
def test_the_hold_works_at_any_rate_and_measures_one_that_is_not_declared(limits, rate):
    rig = Rig.from_limits(
        altered(limits, rate=rate),
        ROOT / "config/mechanisms/weightless.yaml",
        Scene(mass_error=0.05, **FLAWS),
    )
    rig.gate, start = Gate(limits), rig.q
    rig.run(1)
    rig.simulation.push("l_hand", [0, 20, 0, 0, 0, 0], 0.05)
    rig.run(2)
    assert rig.gate.state == "waiting"
    assert 1 / rig.gate.checks.estimator.timing.period == pytest.approx(rate, rel=0.01)
    assert (abs(rig.q - start).max() < 0.05, abs(rig.v).max() < 0.1) == (True, True)


@pytest.mark.parametrize("effort", ["motor", "link", "current", "none"])
def test_with_gravity_in_the_firmware_and_any_effort_state_it_holds_and_feels(limits, effort):
    rig = Rig.from_limits(
        altered(limits, adds_gravity=True, effort=effort, rate=500), REACH, Scene(**FLAWS)
    )
    start = rig.q
    rig.run(1)
    assert rig.gate.state == "running"
    assert abs(rig.q - start).max() < 0.01
    assert abs(rig.gate.output).max() < 3
    rig.simulation.push("l_hand", [0, 60, 0, 0, 0, 0], 0.1)
    rig.run(0.1)
    assert "tripwire" in rig.gate.cause


@pytest.mark.parametrize(
    ("real", "declared", "advice"),
    [
        ({"adds_gravity": True}, {}, "set plant.adds_gravity to true"),
        ({}, {"adds_gravity": True}, "set plant.adds_gravity to false"),
        ({"effort": "current"}, {}, "if it is in amperes"),
    ],
)
def test_a_wrong_plant_setting_is_named_before_the_first_reset(limits, real, declared, advice):
    rig = Rig.from_limits(altered(limits, **real), REACH, Scene(**FLAWS))
    rig.gate, start = Gate(altered(limits, **declared)), rig.q
    rig.run(1)
    with pytest.raises(InputError, match=advice):
        rig.gate.reset()
    assert abs(rig.q - start).max() < 0.1


def test_a_torque_limit_that_cannot_carry_the_stance_is_refused(in_situation):
    def trial(rig):
        weak_knees = {"joints.torque": {"default": 1, "*_knee": 0.15}}
        with pytest.raises(
            InputError, match=r"joints\.torque: l_knee cannot keep the robot standing"
        ):
            rig.set_limits(weak_knees)
        return rig.gate.limits["joints.torque"]

    assert in_situation("standing", trial) == 1


def test_a_torque_limit_is_also_judged_for_the_present_stance(in_situation):
    def trial(rig):
        limits = {"joints.torque": {"default": 1, "*_knee": 0.45}, "stepping.permitted": False}
        try:
            rig.set_limits(limits)
        except InputError as error:
            return str(error)
        return "accepted"

    assert in_situation("standing", trial) == "accepted"
    assert "l_knee needs" in in_situation("one foot", trial)


@pytest.mark.parametrize("may_step", [True, False])
def test_the_hold_sets_a_foot_down_when_one_leg_is_too_weak_for_the_pose(limits, may_step):
    rig = standing_rig(limits.changed({"stepping.permitted": may_step}), 1)
    lift_a_foot(rig)
    referee = Referee(rig)
    rig.set(coordinates__pelvis__goal=[0.15, 0, 0])
    outcome = referee.watch(2.5)
    assert "l_hip_roll" in outcome.state
    assert not outcome.fell
    assert outcome.speed_share < 1
    assert rig.soles()[:, 2].max() < 0.005


@pytest.mark.parametrize("offset", [(-0.04, -0.01, -0.07), (0.044, -0.004, -0.1), (0, 0, -0.25)])
def test_a_squat_on_one_foot_is_stopped_while_the_knee_can_still_hold(in_situation, offset):
    def trial(rig):
        referee = Referee(rig)
        rig.set(coordinates__centre__goal=rig.goal("centre") + offset)
        return referee.watch(2.5), rig.soles()[1, 2]

    outcome, raised_foot = in_situation("one foot", trial)
    assert "sinking further on one foot" in outcome.state
    assert "l_knee" in outcome.state
    assert not outcome.fell
    assert raised_foot > 0.03


def test_an_ankle_that_has_stood_under_its_torque_is_not_taken_for_reversed(limits):
    moments = going_about(limits, "one foot", seed=0)
    rig = [next(moments) for _ in range(5)][-1]
    offset = np.random.default_rng(4).uniform((-0.05, -0.03, -0.25), (0.05, 0.02, -0.06))
    rig.set(coordinates__centre__goal=rig.goal("centre") + offset)
    rig.run(0.8)
    assert rig.gate.running, rig.gate.state


@pytest.mark.parametrize("gain", ["centre_damper.damping", "pelvis_damper.damping"])
@pytest.mark.parametrize("situation", ["standing", "one foot"])
def test_the_largest_gain_that_is_accepted_does_not_shake_a_standing_robot(
    in_situation, situation, gain
):
    def trial(rig):
        path = f"components.{gain}"
        bounds = Stability(rig.tuning.mechanism).bounds(most=4)
        (bound,) = (bound for bound in bounds if bound.path == path)
        highest = bound.highest / bound.value * np.array(rig.controller.parameters()[path])
        with pytest.raises(InputError, match="unstable"):
            rig.tuning.set({path: (1.1 * highest).tolist()})
        rig.tuning.set({path: (0.95 * highest).tolist()})
        rig.run(1)
        return rig.gate.state, highest

    state, value = in_situation(situation, trial)
    assert state == "running", value


def test_the_drives_hold_knows_no_gravity(limits):
    robot = standing_rig(limits)
    assert not robot.simulation.holding
    robot.gate_end.on_heartbeat = lambda counter: None
    robot.run(0.2, lambda: robot.simulation.holding)
    assert abs(robot.simulation.measure()[2]).max() < 5
    robot.run(3)
    assert robot.centre()[2] > 0.9


def test_the_hold_settles_after_a_wild_controller_has_flung_the_arms_in_a_squat(limits):
    moments = going_about(limits, "squatting", seed=378566771)
    rig = [next(moments) for _ in range(7)][-1]
    noise = next(fault for fault in FAULTS if fault.name == "controller: noise")
    outcome = try_fault(rig, noise, np.random.default_rng(285166493))
    assert (outcome.stopped, outcome.fell) == (True, False)
    assert outcome.speed_share < 1


def test_a_wrong_model_is_not_taken_for_a_delay_where_no_effort_is_measured(write, tmp_path):
    given = write(f"urdf: {public_urdf('panda.urdf')}\nplant: {{effort: none, adds_gravity: true}}")
    assert main(["init", "--robot", str(given), "-o", str(tmp_path / "arm")]) == 0
    scene = write(
        'delay: 2 ms\ndrives: {"*_joint?": {reflected_inertia: 0.2, viscous_friction: 2, coulomb_friction: 0}}'
    )
    with simulate(robot=tmp_path / "arm/robot.yaml", scene=scene) as robot:
        timing = robot.backend._loop.gate.checks.estimator.timing
        delays = robot.log(lambda: timing.measured_delay or 0.0)
        for way in ([0, 0, 0.03], [0.05, 0.05, 0], [-0.1, 0, 0]):
            robot.move_by("tool", way)
            robot.sleep(0.5)
    assert max(delays) < 0.004
