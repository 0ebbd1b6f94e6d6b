import dataclasses

import numpy as np
import pytest
from support import GRIP, push_on, running_rig

from gems_control.bench import collisions, faults
from gems_control.dynamics.snapshot import Terms
from gems_control.safety import Gate
from gems_control.safety.command import Command, Constraints
from gems_control.safety.hazards.bus import delay_stretch, effective_floor
from gems_control.safety.hazards.impacts import Impact, peak_force
from gems_control.safety.limiters.solver import Solver
from gems_control.safety.regions import REGIONS
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.scene import Obstacle, Scene
from gems_description.urdf_reader import parse_urdf


@pytest.mark.parametrize("region", ["abdomen", "chest", "skull"])
def test_an_obstacle_has_its_regions_stiffness(region):
    assert collisions.obstacle_error(region) < 0.02


def test_two_shapes_in_one_spot_press_an_obstacle_no_harder_than_one():
    ball = '<visual><geometry><sphere radius="0.05"/></geometry></visual>'
    model = parse_urdf(
        f"""<robot name="ram"><link name="base"/><link name="tip"><inertial><mass value="3"/>
        <inertia ixx="1" iyy="1" izz="1"/></inertial>{2 * ball}</link><joint name="j" type="continuous">
        <parent link="base"/><child link="tip"/></joint></robot>"""
    )
    plant = MujocoPlant(model, [Obstacle("body", (0.09, 0.0, 0.0), (0.05,), 1e4)])
    plant.step(np.zeros(1))
    assert plant.contact_force == pytest.approx(1e4 * 0.01)


def test_collisions_stay_within_the_limits_only_with_the_gate(gems, limits, random):
    guarded, unguarded = [], []
    for index in range(len(REGIONS)):
        trial = collisions.draw_trial(gems, random, index)
        region = REGIONS[trial.region]
        for shares, checks in ((guarded, True), (unguarded, False)):
            outcome = collisions.collide(limits, trial, checks=checks)
            shares.append(
                max(outcome.peak / region.transient, outcome.lasting / region.quasi_static)
            )
    assert np.count_nonzero(guarded) >= 10
    assert max(guarded) < 1
    assert np.median(unguarded) > 1


def test_a_hurried_hand_is_slowed_to_most_of_the_permitted_speed(gems, limits, random):
    for index in (1, 5, 6):
        trial = dataclasses.replace(
            collisions.draw_trial(gems, random, index), force=300.0, speed=5.0
        )
        assert 0.7 < collisions.collide(limits, trial, checks=True, obstacle=False).speed_share < 1


def test_the_colliding_mass_is_the_worst_over_all_surface_normals(gems, limits, random):
    gate, q, v = Gate(limits), gems.ready_pose, random.normal(size=31)
    gate.checks.estimator.timing.declared_delay = 0.0
    gate.observe(0, q, v)
    gate.command()
    jacobian = gems.frame_jacobian(q, "l_hand", GRIP)[:3]
    mobility, velocity = jacobian @ np.linalg.solve(gems.mass_matrix(q), jacobian.T), jacobian @ v
    normals = random.normal(size=(20_000, 3))
    worst = (
        abs(normals @ velocity) * np.sqrt(25e3 / ((normals @ mobility) * normals).sum(axis=1))
    ).max()
    report = gate.checks.monitors["contact"].parts[0]
    assert np.linalg.norm(velocity) * np.sqrt(25e3 * report["mass"]) == pytest.approx(
        worst, rel=0.01
    )
    assert report["permitted_speed"] == pytest.approx(280 / np.sqrt(25e3 * report["mass"]))


@pytest.mark.parametrize(
    ("speed", "drive", "latency"),
    [(0.8, 0, 0.002), (0.5, 100, 0.002), (0.05, 150, 0.002), (0.05, 150, 0.02)],
)
def test_the_predicted_peak_bounds_an_integrated_contact(limits, speed, drive, latency):
    impact, mass, depth, v, since_trip, peak = Impact.of(limits), 6.0, 0.0, speed, 0.0, 0.0
    while v > 0:
        since_trip += 1e-5 * (peak > impact.tripwire)
        v += 1e-5 * (drive * (since_trip < impact.reaction + latency) - peak) / mass
        depth += 1e-5 * v
        peak = impact.stiffness * depth
    assert peak * 0.999 < peak_force(impact, speed, mass, drive, latency) < peak * 1.35


def test_speed_that_slowing_cannot_remove_stops_with_a_contact_cause(gems, limits):
    rig = running_rig(
        gems,
        "reach",
        limits.changed(
            {"tripwire.collision_force": 130, "tripwire.joint_torque": 1, "contact.region": "skull"}
        ),
    )
    push_on(rig, [0, 100, 0], 0.2)
    rig.run(0.2)
    assert rig.gate.state.startswith("stopped: contact: l_")


@pytest.mark.parametrize("seed", range(4))
def test_no_request_drives_a_joint_into_its_stop_or_past_a_torque_limit(gems, limits, seed):
    # Only the limiters are on trial: nothing is there to hit, and no check may end the run early.
    lenient = limits.changed(
        {"contact.region": "back", "tripwire.collision_force": 1e3, "tripwire.joint_torque": 1}
    )
    rig, random = (
        running_rig(gems, "weightless", lenient, Scene(delay=0.002, mass_error=0.1, seed=seed)),
        np.random.default_rng(seed),
    )
    rig.simulation.plant.model.geom_contype[:] = 0
    rig.gate.supervisor.stop = lambda cause: None
    joints, peak, rows = gems.model.actuated, limits.peak_torque, []
    for seconds in (2.5, 0.15, 0.15, 2.5):
        request = 1e3 * peak * random.choice([-1, 1], 31)
        rig.law = lambda q, v, dt, request=request: request
        rows += list(rig.trace(seconds, lambda: [rig.q, rig.v, rig.gate.checks.command.tau]))
    q, v, tau = np.transpose(rows, (1, 0, 2))
    lower, upper = np.array([joint.soft for joint in joints]).T
    clearance = np.minimum(q - lower, upper - q).min(axis=0)
    assert clearance.min() > 0
    assert np.median(clearance) < 0.1
    assert (abs(v) < [joint.speed for joint in joints]).all()
    assert (abs(tau) <= peak).all()
    assert (
        abs(np.diff(tau, axis=0)) <= 0.001 * limits.per_joint("joints.torque_rate") + 1e-9
    ).all()


def test_a_joint_that_starts_on_its_soft_limit_is_not_thrown(gems, limits):
    gate, q = Gate(limits, auto_start=True), np.zeros(31)
    weight = gems.gravity_torque(q)
    for stamp in range(0, 600_000_000, 1_000_000):
        gate.observe(stamp, q, q, weight)
        gate.request(stamp, weight)
        assert gate.command() == pytest.approx(weight, abs=1e-6)
    assert gate.state == "running"


def test_a_weak_pack_stays_above_its_floor_and_the_weight_is_held(limits):
    (lowest, sag), (unguarded, _) = (faults.brown_out(limits, 0, checks=on) for on in (True, False))
    assert unguarded < 40 < lowest
    assert sag < np.radians(1)


def test_the_predicted_bus_voltage_is_the_simulated_batterys(gems, limits):
    rig = running_rig(
        gems, "whole_body", limits.changed({"droop.resistance": 0.2}), Scene(battery_resistance=0.2)
    )
    predicted, true = rig.trace(
        1.5, lambda: [rig.gate.checks.hazards.supply.voltage, rig.simulation.battery.voltage]
    ).T
    assert np.ptp(true) > 0.1
    assert predicted == pytest.approx(true, abs=0.01)


def test_a_sagging_battery_stops_with_a_droop_cause_and_the_weight_is_still_carried(gems, limits):
    rig = running_rig(gems, "reach", limits)
    start, rig.simulation.battery._scene = rig.q, Scene(battery_voltage=39)
    rig.run(1)
    assert rig.gate.state.startswith("stopped: droop: the battery reads 38.9 V")
    assert "droop" in rig.gate.active_fault()
    assert rig.q == pytest.approx(start, abs=0.01)


def test_a_sensitive_logic_rail_raises_the_floor(limits):
    sensitive = limits.changed({"droop.rail_coupling": "20 mV/V"})
    floor = effective_floor(sensitive)
    rail = 0.85 - 0.02 * (48 - floor)
    assert effective_floor(limits) == 40 < floor
    assert rail / 0.85 * (0.43 / (rail - 0.42)) ** 1.3 == pytest.approx(1.1)
    assert delay_stretch(sensitive, 50) < 0


def test_a_stalled_motor_is_derated_to_its_continuous_torque(gems, limits):
    gate, q, knee = (
        Gate(
            limits.changed({"heating.time_constant": 1, "tripwire.joint_torque": 1}),
            auto_start=True,
        ),
        gems.ready_pose,
        gems.joint_index("l_knee"),
    )
    request = gems.gravity_torque(q) + 150 * np.eye(31)[knee]
    for name in ("joints", "contact", "clearance"):  # The joint is blocked, so it cannot speed up.
        gate.checks.limiters[name].constrain = lambda attempt: False
    for name in ("contact", "response"):  # Nor does its effort state show the torque.
        gate.checks.monitors[name].judge = lambda: None
    torques = []
    for stamp in range(0, 3_000_000_000, 1_000_000):
        gate.observe(stamp, q, 0 * q, gems.gravity_torque(q))
        gate.request(stamp, request)
        torques.append(gate.command()[knee])
    assert max(torques) > 140
    assert torques[-1] == pytest.approx(110, rel=0.02)
    assert gate.state == "limited: heating: derating l_knee"


def test_the_quick_solve_gives_the_same_command_as_daqp(gems, random):
    terms = Terms.zeros(31, 0)
    terms.inverse[:] = np.linalg.inv(gems.mass_matrix(gems.ready_pose))
    solved_quickly = 0
    for _ in range(40):
        block = Constraints(
            random.normal(size=(4, 31)), *random.uniform([[-40], [-5]], [[-5], [40]], (2, 4))
        )
        commands = []
        for quick in (True, False):
            command = Command.zeros(31)
            command.lowest[:], command.highest[:], command.peak[:] = -100, 100, 100
            solver = Solver(command, terms, [block])
            if not quick:
                solver._solve_unbounded = lambda *_: False
            solver.begin()
            solver.solve(0.05, [0])
            solved_quickly += bool(solver._problem.multipliers.any())
            commands.append(command.tau)
        assert commands[0] == pytest.approx(commands[1], abs=1e-5)
    assert solved_quickly > 10
