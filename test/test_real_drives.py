"""The flaws of a simulated robot's drives and sensors, each against a closed form."""

import dataclasses
import math

import mujoco
import numpy as np
import pinocchio as pin
import pytest

from gems_control import InputError
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Scene, load_scene, shipped_scenes, varied
from gems_control.simulation.simulation import Simulation
from gems_description.robot_file import adapted_urdf
from gems_description.urdf_reader import parse_urdf

STEP = 0.001


def wheel(inertia=1.0, lever=0.0, control=""):
    """A link of 1 kg, which is level at zero, with this inertia about its joint."""
    own = inertia - lever**2
    return f"""<robot name="wheel"><link name="base"/><link name="wheel"><inertial>
    <origin xyz="{lever} 0 0"/><mass value="1"/><inertia ixx="{own}" iyy="{own}" izz="{own}"/>
    </inertial></link><joint name="j" type="continuous"><parent link="base"/><child link="wheel"/>
    <axis xyz="0 -1 0"/><limit effort="100" velocity="9"/></joint>{control}</robot>"""


@pytest.fixture
def rig(write):
    def make(drive="", scene="", robot="plant: {}", seed=0, **link):
        model = parse_urdf(adapted_urdf(write(robot, "robot.yaml"), text=wheel(**link)))
        text = f"seed: {seed}\n{scene}\n" + (f"drives: {{'*': {{{drive}}}}}" if drive else "")
        return Simulation(model, load_scene(write(text)))

    return make


def run(simulation, torque, seconds):
    """Rows of the link's position and velocity, the motor's, and the three published states."""
    rows = []
    plant = simulation.plant
    for _ in range(round(seconds / STEP)):
        if torque is not None:
            simulation.command(np.array([float(torque)]))
        simulation.step()
        rows.append([plant.q, plant.v, plant.motor_q, plant.motor_v, *simulation.measure()])
    return np.array(rows)[:, :, 0].T


@pytest.mark.parametrize("gear", ["", "stiffness: 1e4"])
def test_friction_holds_up_to_breakaway_and_then_falls_to_its_sliding_value(rig, gear):
    drive = f"coulomb_friction: 2 N*m, stiction: 1.5, reflected_inertia: 0.5, {gear}"
    assert abs(run(rig(drive), 2.95, 0.5)[2]).max() < 1e-6
    speed = run(rig(drive), 3.05, 1.0)[1]
    assert (speed[-1] - speed[-501]) / 0.5 == pytest.approx((3.05 - 2) / 1.5, rel=0.01)


def test_viscous_and_load_friction_set_the_top_speed(rig):
    drive = "viscous_friction: 2, load_friction: 10 %, reflected_inertia: 0.05, stiffness: 1e4"
    assert run(rig(drive, inertia=0.05), 10, 0.5)[1, -1] == pytest.approx(9 / 2, rel=0.001)


@pytest.mark.parametrize("declared", [False, True])
def test_an_elastic_joint_rings_and_decays_as_two_masses_on_a_spring(rig, declared):
    drive = "reflected_inertia: 0.5, stiffness: 2000 N*m/rad"
    simulation = rig(robot=f"drives: {{j: {{{drive}}}}}") if declared else rig(drive)
    link, _, motor, *_ = run(simulation, 3, 0.3)
    natural = math.sqrt(2000 * (1 / 0.5 + 1))
    time = STEP * (np.arange(300) + 1.5)  # The steps' positions lead by half a step.
    phase = natural * math.sqrt(1 - 0.05**2) * time
    swing = np.exp(-0.05 * natural * time) * (np.cos(phase) + 0.05 * np.sin(phase))
    mean = 3 * (1 / 1.5) / 2000
    assert motor - link == pytest.approx(mean * (1 - swing), abs=0.05 * mean)


@pytest.mark.parametrize("side", ["motor", "link"])
def test_a_loaded_joint_starts_at_rest_and_its_encoder_sees_the_twist_or_not(rig, side):
    drive = f"reflected_inertia: 0.1, stiffness: 1000, backlash: 0.02, encoder: {side}"
    link, *_, position, _, _ = run(rig(f"{drive}, torque_error: 10 %", lever=0.5), None, 0.2)
    assert abs(link).max() < 1e-6
    assert position == pytest.approx((side == "motor") * (4.905 / 1000 + 0.01), abs=1e-6)


def test_a_rotor_crosses_its_backlash_alone(rig):
    link, _, motor, *_ = run(rig("reflected_inertia: 0.5, backlash: 2 deg"), 1, 0.2)
    crossing = math.sqrt(2 * math.radians(1) * 0.5)
    assert STEP * np.flatnonzero(link)[0] == pytest.approx(crossing, abs=2 * STEP)
    assert (motor - link).max() == pytest.approx(math.radians(1), rel=0.05)


@pytest.mark.parametrize("backlash", [0, 0.002])
@pytest.mark.parametrize("inertia", [1e-5, 1e-2, 3.0])
@pytest.mark.parametrize("stiffness", [1e3, 1e5, 1e8])
def test_no_gear_gains_energy_or_loses_momentum(rig, stiffness, inertia, backlash):
    drive = f"reflected_inertia: 0.02, stiffness: {stiffness}, backlash: {backlash}"
    simulation = rig(drive, inertia=inertia)
    run(simulation, 10, STEP)
    _, link, _, motor, *_ = run(simulation, 0, 0.5)
    masses = np.array([inertia + 0.0002, 0.0198])  # The gear's output has 1 % of the rotor.
    assert masses @ [link, motor] == pytest.approx(10 * STEP, rel=1e-4)
    energy = masses @ np.square([link, motor]) / 2
    assert energy.max() <= 1.001 * (10 * STEP) ** 2 / 0.0198 / 2
    assert energy[-100:].max() <= 1.001 * energy[:100].max()


@pytest.mark.parametrize("stiffness", [1e3, 1e5, 1e7])
def test_a_stiff_gear_on_a_light_link_has_its_stiffness(rig, stiffness):
    drive = f"reflected_inertia: 0.02, stiffness: {stiffness}, coulomb_friction: 50"
    simulation = rig(drive, inertia=1e-4)
    simulation.push("wheel", [0, 0, 0, 0, -5, 0], 1.0)
    link, _, motor, *_ = run(simulation, 0, 0.2)[:, -1]
    assert link - motor == pytest.approx(5 / stiffness, rel=0.001)


def test_torque_lags_by_its_bandwidth(rig):
    _, speed, *_, effort = run(rig("bandwidth: 10 Hz"), 2, 0.2)
    lag = 1 / (math.tau * 10)
    assert effort == pytest.approx(2 * (1 - np.exp(-STEP * np.arange(1, 201) / lag)))
    assert speed[-1] == pytest.approx(2 * (0.2 - lag), abs=2 * STEP)


def test_a_torque_error_has_either_sign_and_only_a_sensor_in_the_link_sees_it(rig):
    ends = [run(rig("torque_error: 10 %", seed=seed), 2, 0.01)[:, -1] for seed in range(6)]
    assert {round(end[1] / 0.01, 6) for end in ends} == {1.8, 2.2}
    assert {end[-1] for end in ends} == {2}
    drive = "torque_error: 10 %, reflected_inertia: 1, stiffness: 1e6, coulomb_friction: 0.5"
    sensed = run(rig(drive, robot="plant: {effort: link}"), 2, 0.1)[-1, -1]
    assert sensed == pytest.approx((ends[0][1] / 0.01 - 0.5) / 2, rel=0.011)


def test_ripple_follows_the_motors_position(rig):
    position, speed, *_ = run(rig("ripple: 5 %, ripple_period: 0.1 rad"), 2, 0.5)
    expected = 2 * 0.05 * np.sin(math.tau * position[:-1] / 0.1)
    ripple = np.diff(speed) / STEP - 2
    assert ripple == pytest.approx(np.sign(ripple @ expected) * expected, abs=1e-9)


def test_sensors_are_off_by_their_bias(rig):
    link, *_, position, _, effort = run(rig("effort_bias: 0.5, encoder_offset: 1 deg"), 2, 0.05)
    assert abs(position - link) == pytest.approx(math.radians(1))
    assert abs(effort - 2) == pytest.approx(0.5)


def test_jitter_varies_the_delay_and_keeps_the_order(rig):
    simulation = rig(scene="delay: 3 ms\njitter: 1 ms")
    applied = np.array([run(simulation, step / 1000, STEP)[-1, 0] for step in range(3000)])
    ages = np.arange(3000)[5:] - np.round(applied[5:] * 1000).astype(int)
    assert np.diff(applied[5:]).min() >= 0
    # A quarter come early. A quarter come late, unless an early one has overtaken them.
    assert np.bincount(ages) / len(ages) == pytest.approx([0, 0, 1 / 4, 9 / 16, 3 / 16], abs=0.03)


def test_lost_samples_never_reach_the_controller(rig):
    seen = []
    loop = Rig(rig(scene="lost_samples: 20 %"), lambda q, v, dt: seen.append(q) or 0 * q)
    loop.run(2.0)
    assert len(seen) == pytest.approx(1600, abs=3 * math.sqrt(2000 * 0.2 * 0.8))


def test_feet_and_imu_are_off_as_the_scene_says(gems, write):
    scene = load_scene(write("foot_sensors: {bias: 20 N, gain_error: 10 %}\nimu_tilt: 2 deg"))
    true, off = (Simulation(gems.model, s, standing=True).sensors.readings for s in (None, scene))
    for load, read in zip(true.loads, off.loads, strict=True):
        assert min(abs(abs(read - gain * load) - 20) for gain in (0.9, 1.1)) < 1e-9
    up = off.imu[7:] / 9.81
    assert up @ true.imu[7:] / 9.81 == pytest.approx(math.cos(math.radians(2)))
    assert pin.Quaternion(off.imu[:4]).matrix() @ up == pytest.approx([0, 0, 1])


def test_a_scene_overrides_the_declared_gear_and_a_drivers_gain_is_not_taken_for_it(rig):
    control = (
        '<ros2_control><joint name="j"><param name="stiffness">5</param></joint></ros2_control>'
    )
    robot = "drives: {j: {stiffness: 1000, backlash: 1 deg}}"
    assert rig(control=control).truth.model.joints["j"].drive.stiffness == 0
    drive = rig("stiffness: 50", robot=robot, control=control).truth.model.joints["j"].drive
    assert (drive.stiffness, drive.backlash) == pytest.approx((50, math.radians(1)))


def test_a_variation_draws_each_flaw_between_half_and_one_and_a_half(write):
    scene = load_scene(
        write("delay: 2 ms\ndrives: {j: {stiction: 1.4, backlash: 2, encoder: link}}")
    )
    drawn = [varied(scene, seed) for seed in range(200)]
    drives = [other.drives[0].values for other in drawn]
    shares = np.array(
        [
            [other.delay / 0.002, (drive["stiction"] - 1) / 0.4, drive["backlash"] / 2]
            for other, drive in zip(drawn, drives, strict=True)
        ]
    )
    assert shares.min(axis=0) == pytest.approx(0.525, abs=0.025)
    assert shares.max(axis=0) == pytest.approx(1.475, abs=0.025)
    assert abs(np.corrcoef(shares.T) - np.eye(3)).max() < 0.25
    assert drawn[7] == varied(scene, 7)
    assert (drawn[7].seed, drives[7]["encoder"]) == (7, "link")


def test_a_scene_adds_to_the_shipped_one_that_it_is_based_on(write):
    assert all(load_scene(name).drives for name in shipped_scenes())
    own = load_scene(write("based_on: franka\ndelay: 5 ms"))
    assert own == dataclasses.replace(load_scene("franka"), delay=0.005)


def test_gems_stands_on_the_hold_of_its_real_drives(gems):
    simulation = Simulation(gems.model, load_scene("gems"), standing=True)
    start = simulation.plant.base()[0]
    for _ in range(500):
        simulation.step()
    assert simulation.plant.base()[0] == pytest.approx(start, abs=0.01)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ("drives: {k: {backlash: 1 deg}}", "file.yaml: drives: unknown driven joint 'k'"),
        ("drives: {j: {backlash: 1 mm}}", "drives.j: its units do not fit a joint that turns"),
        ("drives: {j: {backlash: 1 s}}", "drives.j.backlash: the unit 's'"),
        ("drives: {j: {stiction: 0.5}}", "stiction: .* at least 1"),
        ("drives: {j: {torque_error: 5}}", "torque_error: it is a share"),
        ("drives: {j: {encoder: rotor}}", "unknown side 'rotor'"),
        ("foot_sensors: {gain_error: 10}", "foot_sensors.gain_error: must be at most"),
        ("lost_samples: 1", "lost_samples: must be at most"),
        ("based_on: frank", "franka"),
    ],
)
def test_a_mistaken_flaw_is_named(rig, scene, cause):
    with pytest.raises(InputError, match=cause):
        rig(scene=scene)


def test_a_plant_that_lacks_a_member_is_refused():
    class Bare:
        q = v = np.zeros(1)

    with pytest.raises(InputError, match="Bare lacks contact_force, step, push"):
        Simulation(parse_urdf(wheel()), Scene(), lambda model, obstacles, floor: Bare())


def test_a_fall_onto_the_floor_gains_no_energy_with_stiff_gears_everywhere(gems, write):
    scene = load_scene(write("drives: {'*': {stiffness: 1e6, backlash: 0.1 deg}}"))
    simulation = Simulation(gems.model, scene, standing=True)
    model, data = simulation.plant.model, simulation.plant.data
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_ENERGY
    simulation.command(np.zeros(len(simulation.actuated)))
    energy = []
    for _ in range(2000):
        simulation.step()
        energy.append(data.energy.copy())
    total = np.sum(energy, axis=1)
    assert total.max() <= total[0] * 1.001
    assert energy[-1][1] < 0.01 * (total[0] - total[-1])
