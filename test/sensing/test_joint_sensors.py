"""One joint that swings on a known sine, read by sensors that fail."""

import math

import numpy as np
import pytest

from gems_control.sensing.channels import RIDDEN_SAMPLES
from gems_control.sensing.joints import JointSensors
from gems_description.urdf_reader import parse_urdf

WHEEL = parse_urdf(
    """<robot name="wheel"><link name="base"/><link name="wheel"><inertial><mass value="1"/>
    <inertia ixx="1" iyy="1" izz="1"/></inertial></link><joint name="axle" type="continuous">
    <parent link="base"/><child link="wheel"/><limit effort="10" velocity="20"/></joint></robot>"""
)
TIMES = 0.001 * np.arange(800)
TRUTH = np.column_stack([np.sin(2 * TIMES), 2 * np.cos(2 * TIMES), -np.sin(2 * TIMES)])
AT = 400


def read(readings, reckon=False):
    """The cleaned rows, whether each was usable, and the causes by row."""
    sensors, rows, usable, causes = JointSensors(WHEEL, reckon=reckon), [], [], {}
    for row, reading in enumerate(readings):
        sensors.incoming[:, 0] = reading
        good, cause = sensors.accept(row * 10**6, 0.05)
        rows.append([sensors.q[0], sensors.v[0], sensors.effort[0]])
        usable.append(good)
        causes |= {row: cause} if cause else {}
    return np.array(rows), np.array(usable), causes


@pytest.fixture
def readings(random):
    return TRUTH + random.normal(size=TRUTH.shape) * (1e-4, 0.002, 0.05)


def test_sound_readings_pass_unchanged(readings):
    rows, usable, causes = read(readings)
    assert (rows == readings).all()
    assert (usable.all(), causes) == (True, {})


@pytest.mark.parametrize("error", [50.0, math.nan, math.inf])
@pytest.mark.parametrize(("column", "within"), [(0, 0.001), (1, 0.02)])
def test_one_bad_sample_is_replaced_by_nearly_the_truth(readings, column, within, error):
    readings[AT, column] += error
    rows, usable, causes = read(readings)
    assert rows[:, column] == pytest.approx(TRUTH[:, column], abs=within)
    assert (usable.all(), causes) == (True, {})


@pytest.mark.parametrize("wrapped", [lambda q: q % math.tau, lambda q: np.angle(np.exp(1j * q))])
def test_an_angle_is_unwrapped(wrapped):
    rows, _, causes = read([(wrapped(15 * time), 15, 0) for time in TIMES])
    assert (rows[:, 0], causes) == (pytest.approx(15 * TIMES), {})


def test_a_lasting_jump_is_named_and_taken_off(readings):
    readings[AT:, 0] += 0.5
    rows, _, causes = read(readings)
    assert next(iter(causes.items())) == (AT + RIDDEN_SAMPLES, "joint state: axle jumped")
    assert rows[:, 0] == pytest.approx(TRUTH[:, 0], abs=0.002)


@pytest.mark.parametrize("failed", [math.nan, 5.0])
def test_a_velocity_that_fails_is_named_and_estimated_from_the_position(readings, failed):
    readings[AT:, 1] = failed
    rows, usable, causes = read(readings)
    assert min(causes) < AT + 30
    assert "velocity" in causes[min(causes)]
    assert rows[AT + 60 :, 1] == pytest.approx(TRUTH[AT + 60 :, 1], abs=0.15)
    assert usable.all()


@pytest.mark.parametrize("reckon", [False, True])
def test_a_position_that_fails_is_reckoned_only_for_a_robot_that_would_fall(readings, reckon):
    readings[AT:, 0] = math.nan
    rows, usable, causes = read(readings, reckon)
    assert (min(causes), usable[-1]) == (AT + RIDDEN_SAMPLES, reckon)
    assert (abs(rows[-1, 0] - TRUTH[-1, 0]) < 0.005) == reckon


def test_a_position_that_freezes_in_motion_is_reckoned_within_ten_milliseconds(readings):
    readings[AT:, 0] = readings[AT, 0]
    rows, usable, causes = read(readings[:700], reckon=True)
    assert causes[min(causes)] == "joint state: the position of axle is frozen or not finite"
    assert (min(causes) <= AT + 10, usable.all()) == (True, True)
    assert rows[:, 0] == pytest.approx(TRUTH[:700, 0], abs=0.015)


def test_readings_that_repeat_are_frozen_only_if_they_were_noisy(readings):
    readings[AT:] = readings[AT]
    assert "frozen" in read(readings)[2][AT + 60]
    assert read(np.tile([0.3, 0, 1], (800, 1)))[2] == {}
