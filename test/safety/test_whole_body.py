import dataclasses
import itertools

import numpy as np
import pytest
from support import GRIP, gems_command, public_urdf, push_on, running_rig

from gems_control import InputError
from gems_control.bench import faults, subjects, whole_body
from gems_control.bench.single_faults import in_a_copy
from gems_control.bench.standing import grip_of, upright
from gems_control.bench.subjects import place_of, plant_of, send_goal
from gems_control.commissioning.budget import budget
from gems_control.runtime.limit_changes import LimitChanges
from gems_control.safety import Gate, Limits, drawing
from gems_control.safety.monitors.clearance import ClearanceMonitor
from gems_control.safety.monitors.contact import ContactMonitor
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Obstacle, Scene, load_scene
from gems_description.files.document import Section, nest
from gems_description.paths import shipped

SQUEEZE = {"squeeze": {"points": {"l_hand": {"collision_force": 90, "payload": 1.5}}}}


def declaring(limits, **sections):
    return Limits(limits.robot, Section(nest(limits.parameters()) | sections))


@pytest.fixture(scope="module")
def hanging():
    ball = Obstacle("body", (5.0, 0.0, 0.0), (0.06,), 25e3)
    return subjects.subject_rig(subjects.gems(standing=False), 0, (ball,))


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    public_urdf("panda.urdf")
    return subjects.mesh_arm("Panda", tmp_path_factory.mktemp("arm"))


@pytest.mark.parametrize("link", ["l_foot", "r_shank", "head"])
def test_a_link_that_no_point_watches_hits_within_the_limits_only_with_the_gate(hanging, link):
    def blows(checks):
        trials = (
            in_a_copy(lambda s=s: whole_body.collide(hanging, link, s, checks)) for s in range(3)
        )
        return [blow for blow in (trial() for trial in trials) if blow]

    guarded = blows(True)
    assert guarded
    assert all(blow.peak < 280 and blow.lasting < 140 for blow in guarded)
    assert max(blow.peak for blow in blows(False)) > 280


def test_a_mesh_arm_hits_within_the_limits_and_touches_neither_itself_nor_a_zone(panda):
    for _, blow, _ in itertools.islice(whole_body.collisions(panda, 0), 4):
        assert 0 < blow.peak < 280
    runs = list(itertools.islice(whole_body.approaches(panda, 0), 5))
    assert min(runs).gap > 0
    assert any(run.limited for run in runs)


@pytest.mark.parametrize("seed", range(2))
def test_a_joint_rests_at_its_margin_though_its_sensor_cannot_feel_the_motors_error(
    panda, write, seed
):
    scene = load_scene(write(f'{{seed: {seed}, drives: {{"*_joint2": {{torque_error: 8 %}}}}}}'))
    body = Rig.from_limits(panda.limits, panda.mechanism, scene, False)
    body.run(0.4)
    send_goal(body, "tool", np.array([0.55, 0, -0.6]), 0.5)
    body.run(7)
    assert body.gate.running, body.gate.state
    assert body.q[1] == pytest.approx(1.7628 - panda.limits["joints.margin"], abs=0.004)


def test_slowing_a_swinging_upper_arm_takes_no_torque_at_the_wrist(tmp_path):
    public_urdf("ur5_robot.urdf")
    body = subjects.subject_rig(subjects.mesh_arm("UR5", tmp_path), 0)
    gate, home, random = body.gate, body.goal("tool"), np.random.default_rng(5)
    wrists, causes = [], set()

    def note():
        wrists.append(abs(gate.requests.torque - gate.output)[3:].max())
        causes.add(gate.cause.split(" to ")[0])

    for _ in range(6):
        send_goal(body, "tool", home + random.uniform(-0.25, 0.25, 3), 1.0)
        body.run(1.0, note)
    assert gate.running, gate.state
    assert "contact: slowing upper_arm_link" in causes
    assert max(wrists) < 2


def test_a_standing_robots_speeds_count_the_motion_of_its_base(in_situation):
    def trial(rig):
        rig.set(coordinates__centre__goal=rig.goal("centre") - (0, 0, 0.2))
        rig.set(coordinates__centre__goal_speed=0.3)
        heights = []
        rig.run(0.6, lambda: heights.append(rig.centre()[2]))
        return -np.diff(heights).min() / 0.001, rig.gate.state

    speed, state = in_situation("standing", trial)
    assert state.startswith("limited: contact: slowing")
    assert 0.6 < speed / (280 / np.sqrt(25e3 * 70)) < 1  # Above its knees, GEMs weighs 70 to 85 kg.


def test_regions_differ_by_link_and_by_height(gems, limits):
    regions = {
        "free": {"region": "none", "links": "r_*"},
        "low": {"region": "lower_leg", "below": -0.7},
    }
    v = np.array([0.3 * name.endswith("hip_pitch") for name in gems.joint_names])
    shares = []
    for chosen in (limits, declaring(limits, regions=regions)):
        gate = Gate(chosen)
        gate.observe(0, gems.ready_pose, v)
        gate.command()
        parts = gate.checks[ContactMonitor].parts["share"]
        shares.append(dict(zip(gate.checks.hazards.sites.names, parts, strict=True)))
    plain, varied = shares
    assert varied["r_foot"] == 0 < plain["r_foot"]
    assert varied["l_thigh"] == pytest.approx(plain["l_thigh"])
    assert varied["l_foot"] / plain["l_foot"] == pytest.approx(
        280 / 260 * (60 / 25) ** 0.5, rel=0.1
    )


def test_a_hand_that_is_sent_into_the_head_stays_a_margin_from_it(gems, limits):
    rig = running_rig(gems, "reach", limits)
    rig.impose("coordinates.l_hand.goal", [0.3, 0.15, 0.55])
    rig.run(1.2)
    rig.impose("coordinates.l_hand.goal", [0.0, 0.0, 0.55])
    contacts = rig.trace(1.2, lambda: rig.simulation.plant.data.ncon)
    assert not contacts.any()
    assert rig.gate.state.startswith("limited: self-collision: keeping")
    assert "l_" in rig.gate.cause
    assert rig.gate.checks.figures()["clearance"]["nearest pair [m]"] == pytest.approx(
        0.02, abs=0.004
    )


@pytest.mark.parametrize(
    "zone",
    [
        {"keep_out": {"wall": {"plane": [-1, 0, 0], "position": [0.35, 0, 0]}}},
        {"keep_out": {"wall": {"box": [0.2, 2, 2], "position": [0.45, 0, 0]}}},
        {"stay_in": {"box": [2.7, 3, 3], "position": [-1, 0, 0]}},
    ],
)
def test_a_hand_slides_along_a_zone_toward_its_goal(gems, limits, zone):
    fenced = declaring(limits, **zone)
    rig = running_rig(gems, "reach", fenced)
    rig.impose("coordinates.l_hand.goal", [0.5, 0.3, 0.3])
    rig.run(1.5)
    corners = gems.model.drawn_corners(dict(zip(gems.joint_names, rig.q, strict=True)))
    assert corners["l_hand"][:, 0].max() == pytest.approx(0.33, abs=0.004)
    assert grip_of(rig)[1:] == pytest.approx([0.3, 0.3], abs=0.02)
    assert rig.gate.state.startswith("limited: workspace: keeping l_hand from")
    assert [figure.shape for figure in drawing.zones(fenced, "")] == ["box"]


def test_a_tools_shape_is_kept_out_and_an_allowed_pair_is_not_guarded(limits):
    points = {"tool": {"frame": "l_hand", "shape": {"radius": 0.05, "position": [0, 0, -0.2]}}}
    ball = {"ball": {"radius": 0.1, "position": [0.5, 0.3, 0]}}
    changed = declaring(limits, points=points, keep_out=ball, allow=[["*_hand", "head"]])
    gate = Gate(changed)
    q = limits.robot.ready_pose
    gate.observe(0, q, 0 * q)
    clearance = gate.checks.hazards.clearances
    gaps = clearance.pairs["gap"][[pair == ("l_hand", "ball") for pair in clearance.names]]
    tip = limits.robot.frame_position(q, "l_hand", (0, 0, -0.2))
    assert gaps.min() == pytest.approx(np.linalg.norm(tip - (0.5, 0.3, 0)) - 0.15)
    assert ("head", "l_forearm") in clearance.names
    assert ("head", "l_hand") not in clearance.names
    assert changed.changed({}).parameters() == changed.parameters()


def test_a_request_passes_unchanged_while_nothing_is_near(gems, limits):
    rig = running_rig(gems, "reach", limits)
    rig.impose("coordinates.l_hand.goal_speed", 0.1)
    rig.impose("coordinates.l_hand.goal", [0.3, 0.3, 0.1])
    assert not rig.trace(0.5, lambda: rig.gate.output - rig.gate.requests.torque).any()


def test_the_gate_stops_when_no_torque_meets_all_limits(gems, limits):
    rig = running_rig(gems, "reach", limits)
    joints = rig.gate.checks.limiters["joints"]
    joints.prepare = lambda: None
    joints.constraints.lower[gems.joint_index("trunk_pitch")] = 1e3
    joints.constraints.upper[gems.joint_index("trunk_pitch")] = 2e3
    rig.gate.exit.rate[:] = 1.0  # So that nothing moves meanwhile.
    assert rig.run(0.1, lambda: not rig.gate.running) == pytest.approx(0.05, abs=0.003)
    assert rig.gate.cause.endswith("no torque meets that and all other limits")


@pytest.mark.parametrize("link", ["torso", "head", "l_forearm", "r_thigh", "l_foot"])
def test_a_push_across_a_link_is_felt_within_twenty_milliseconds_on_its_limb(hanging, link):
    time, right_limb = in_a_copy(lambda: whole_body.push(hanging, link, 1))()
    assert time <= 0.02
    assert right_limb


def test_a_standing_leg_feels_a_push_and_the_robot_stays_up(in_situation):
    def trial(rig):
        rig.run(1.0)
        rig.simulation.push("l_shank", [100, 0, 0, 0, 0, 0], 0.1)  # At the knee.
        rig.run(1.0)
        return rig.gate.cause, upright(rig)

    cause, stands = in_situation("standing", trial)
    assert cause.startswith("tripwire")
    assert cause.endswith(("on l_thigh", "on l_shank"))
    assert stands


@pytest.mark.parametrize(
    ("speed", "cause"), [(0.04, "or more on a standing leg"), (0.06, "N on l_thigh")]
)
def test_a_slow_squat_that_presses_a_shin_on_someone_stops_under_the_lasting_limit(
    limits, speed, cause
):
    ball = Obstacle("body", (5.0, 0.0, 0.0), (0.06,), limits.region.stiffness)
    body = subjects.subject_rig(subjects.gems(standing=True), 0, (ball,))
    body.run(1.0)
    before_the_shin = place_of(body, "l_shank", np.array([0.13, 0, -0.08]))
    plant_of(body).move_obstacle(0, before_the_shin)
    send_goal(body, "centre", body.goal("centre") - (0, 0, 0.15), speed)
    forces = []
    body.run(3.0, lambda: forces.append(plant_of(body).contact_force))
    assert body.gate.cause.endswith(cause)
    assert 50 < max(forces) < limits.region.quasi_static


def test_a_squat_that_sets_a_thigh_on_someone_backs_off_and_its_foot_stays(limits):
    ball = Obstacle("body", (5.0, 0.0, 0.0), (0.06,), limits.region.stiffness)
    body = subjects.subject_rig(subjects.gems(standing=True), 0, (ball,))
    send_goal(body, "centre", body.goal("centre") - (0.02, 0.03, 0.1), 0.15)
    body.run(1.5)
    send_goal(body, "centre", body.goal("centre") - (0.02, 0.04, 0.1), 0.15)
    body.run(0.2)
    soles = body.soles().copy()
    plant_of(body).move_obstacle(0, place_of(body, "l_thigh", np.array([-0.119, 0, -0.25])))
    body.run(0.5)
    forces = []
    body.run(0.7, lambda: forces.append(plant_of(body).contact_force))
    assert body.gate.cause.startswith("tripwire")
    assert max(forces) < 0.5 * limits.region.quasi_static
    assert abs(body.soles() - soles).max() < 0.003


def test_gems_check_prints_each_links_threshold():
    lines = gems_command("check", "--safety", shipped("config/safety.yaml")).stdout.splitlines()
    assert ["torso", "30", "N"] in [line.split() for line in lines]


def test_a_mode_permits_a_force_while_running_and_nothing_else_does(gems, limits):
    press = {"press": {"points": {"l_hand": {"collision_force": 90}}}}
    rig = running_rig(gems, "reach", declaring(limits, modes=press))
    changes = LimitChanges(rig.gating)
    for loosening in (
        {"tripwire.collision_force": 90},
        {"modes.press.points.l_hand.collision_force": 99},
    ):
        with pytest.raises(InputError, match="cannot be loosened"):
            changes.set(loosening)
    with pytest.raises(InputError, match="did you mean 'press'"):
        changes.set({"mode": "pres"})
    changes.set({"mode": "press"})
    rig.impose("components.l_pull.max_force", 200)
    rig.run(0.3)
    for force in np.linspace(2, 70, 35):
        push_on(rig, [0, force, 0], 0.02)
        rig.run(0.02)
    assert rig.gate.running
    assert rig.gate.checks.estimate.forces.largest == pytest.approx(70, abs=7)
    push_on(rig, [0, 70, 0], 0.1)
    changes.set({"mode": "default"})
    rig.run(0.02)
    assert "N at l_hand, over 30 N" in rig.gate.cause


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        (
            {"modes": {"m": {"points": {"l_hand": {"collision_force": 141}}}}},
            "140 N that the chest",
        ),
        ({"modes": {"m": {"points": {"l_hnd": {"payload": 1}}}}}, "did you mean 'l_hand'"),
        ({"modes": {"m": {"joints": {"speed": 1}}}}, "modes.m: unknown key 'joints'"),
        ({"allow": ["l_hand", "r_hand"]}, "allow: expected pairs of links"),
        ({"allow": [["l_hand", "r_hnd"]]}, "did you mean 'r_hand'"),
        ({"keep_out": {"z": {"plane": [0, 0, 0]}}}, "keep_out.z.plane: give the normal"),
        ({"keep_out": {"z": {"box": [1, 1, 1], "radius": 1}}}, "keep_out.z: give 'box'"),
        ({"stay_in": {"box": [1, 0, 1]}}, "every side must be above 0"),
        ({"regions": {"r": {"region": "face", "above": 1, "below": 0}}}, "no height"),
    ],
)
def test_a_bad_declaration_is_refused_by_its_key(limits, sections, cause):
    with pytest.raises(InputError, match=cause):
        declaring(limits, **sections)


def test_a_mode_that_cannot_be_met_is_flagged_at_start_and_refused(gems, limits):
    heavy = declaring(limits, modes={"anvil": {"points": {"l_hand": {"payload": 60}}}})
    assert budget(heavy).problems[0].startswith("modes.anvil: joints.torque")
    with pytest.raises(InputError, match=r"modes\.anvil"):
        LimitChanges(running_rig(gems, "reach", heavy).gating).set({"mode": "anvil"})


@pytest.mark.parametrize(("mechanism", "own"), [("weightless", 0), ("carry", 0), ("carry", 3)])
def test_a_payload_in_the_safety_file_is_carried_once(gems, limits, mechanism, own):
    loaded = limits.changed({"points.l_hand.payload": 1.5, "points.r_hand.payload": 1.5})
    rig = running_rig(gems, mechanism, loaded, true_robot=loaded.loaded_robot())
    if own:
        rig.impose("components.load.mass", own)
    rig.run(1.5)
    assert rig.gate.running
    assert grip_of(rig) == pytest.approx(
        gems.frame_position(gems.ready_pose, "l_hand", GRIP), abs=0.003
    )


def test_a_modes_payload_reaches_the_mechanism(gems, limits):
    declared = declaring(limits, modes=SQUEEZE)
    holding = declared.changed({"mode": "squeeze"}).loaded_robot()
    rig = running_rig(gems, "reach", declared, true_robot=holding)
    rig.run(0.6)
    sagged = grip_of(rig)[2]
    LimitChanges(rig.gating).set({"mode": "squeeze"})
    torques = rig.trace(0.8, lambda: rig.gate.requests.torque)
    assert grip_of(rig)[2] - sagged == pytest.approx(1.5 * 9.81 / 2500, abs=0.002)
    assert abs(np.diff(torques, axis=0)).max() < 0.5


def test_a_bus_that_reads_high_warns_then_stops(gems, limits):
    rig = running_rig(gems, "reach", limits)
    battery = rig.simulation.battery
    battery._scene = Scene(battery_voltage=59.5)
    rig.run(0.1)
    assert rig.gate.running
    assert "its ceiling is 60.0 V" in rig.gating.status().warnings["droop"]
    battery._scene = dataclasses.replace(battery._scene, battery_voltage=75)
    rig.run(0.1)
    assert rig.gate.state == "stopped: droop: the battery reads 75.0 V, over the 60.0 V ceiling"


def test_motion_is_held_back_so_that_braking_does_not_overcharge_the_bus(limits):
    guarded, unguarded = (faults.overcharge(limits, 0, checks=on) for on in (True, False))
    assert guarded < faults.FULL_PACK_CEILING < unguarded


def test_a_link_that_wedges_something_beside_its_axis_stops_within_the_lasting_limit(panda):
    ball = Obstacle("body", (5.0, 0.0, 0.0), (0.06,), 25e3)
    blow = whole_body.collide(
        subjects.subject_rig(panda, 0, (ball,)), "panda_link1", 3, checks=True
    )
    assert "panda_link1 presses on something" in blow.state
    assert 0 < blow.lasting < 140


def test_a_standing_robot_keeps_its_margin_from_a_zone_that_its_hand_is_pulled_into(limits):
    wall = {"wall": {"box": [0.2, 2, 2], "position": [0.5, 0, 1]}}
    subject = subjects.gems(standing=True)
    body = subjects.subject_rig(
        dataclasses.replace(subject, limits=declaring(limits, keep_out=wall)), 0
    )
    send_goal(body, "l_hand", np.array([0.6, 0.25, 0.2]), 1.0)
    body.run(3.0)
    solid = next(solid for solid in limits.geometry.solids if solid.link == "l_hand")
    foremost = max(place_of(body, "l_hand", corner)[0] for corner in solid.vertices)
    assert body.gate.state.startswith("limited: workspace: keeping l_hand from wall")
    assert 0.4 - (foremost - body.soles()[:, 0].mean()) == pytest.approx(0.02, abs=0.006)


def test_a_push_just_after_a_switch_to_a_mode_is_still_felt_on_its_link(limits):
    press = {"press": {"points": {"l_hand": {"collision_force": 90}}}}
    subject = dataclasses.replace(subjects.gems(False), limits=declaring(limits, modes=press))
    body = subjects.subject_rig(subject, 0)
    LimitChanges(body.gating).set({"mode": "press"})
    time, right_limb = whole_body.push(body, "torso", 1)
    assert time <= 0.02
    assert right_limb


def test_a_link_that_starts_inside_a_zone_does_not_hide_another_touch(gems, limits):
    q = gems.ready_pose
    left = gems.frame_position(q, "l_hand", GRIP).tolist()
    zones = {
        "around": {"radius": 0.1, "position": left, "links": "l_hand"},
        "wall": {"plane": [-1, 0, 0], "position": [0.25, 0, 0], "links": "r_foot"},
    }
    gate = Gate(declaring(limits, keep_out=zones))
    for step, angle in enumerate([*np.zeros(5), *np.linspace(0, -0.3, 300)]):
        gate.observe(step * 10**6, q + angle * (np.array(gems.joint_names) == "r_hip_pitch"), 0 * q)
        if step == 4:
            gate.checks.hazards.clearances.accept_pose()
        if step > 4 and gate.checks[ClearanceMonitor].judge():
            break
    assert angle > -0.3
    assert gate.checks[ClearanceMonitor].describe() == "workspace: r_foot has reached wall"


def test_a_zone_that_guards_no_moving_shape_is_refused(limits):
    ball = {"ball": {"radius": 0.1, "position": [0.5, 0, 0], "links": "pelvis"}}
    with pytest.raises(InputError, match="'ball' guards nothing"):
        Gate(declaring(limits, keep_out=ball))


def test_when_the_solver_fails_the_last_command_stays_and_the_gate_stops(gems, limits, monkeypatch):
    rig = running_rig(gems, "reach", limits)
    monkeypatch.setattr(rig.gate.checks.limiting.solver, "solve", lambda *_, **__: np.nan)
    rig.on_request = lambda request: dataclasses.replace(request, torque=request.torque + 30)
    before = rig.gate.output.copy()
    assert abs(rig.trace(0.04, lambda: rig.gate.output - before)).max() < 1
    rig.run(0.03)
    assert "no torque meets" in rig.gate.cause
