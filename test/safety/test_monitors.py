"""Monitors alone, on one slider of 1 kg whose states are given in closed form."""

import math

import numpy as np
import pytest

from gems_control import Robot
from gems_control.safety import Gate, Limits
from gems_control.safety.core.faults import Fault
from gems_description.files.document import Section, nest

SLIDER = """<robot name="slider"><link name="base"/><link name="car"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1"/></inertial></link><joint name="rail" type="prismatic">
<parent link="base"/><child link="car"/><limit lower="-9" upper="9" effort="200" velocity="9"/>
</joint></robot>"""
DT = 0.001


def first_fault(name, motion, seconds, **values):
    """When that monitor first finds a fault, and which. `motion(t)` is q, v and the motor's force."""
    document = {"points.car.frame": "car"} | {k.replace("__", "."): v for k, v in values.items()}
    gate = Gate(Limits(Robot.from_urdf_text(SLIDER), Section(nest(document))))
    gate.checks.begin(without=gate.checks.monitors)
    monitor = gate.checks.monitors[name]
    for step in range(round(seconds / DT)):
        q, v, force = motion(step * DT)
        gate.states.incoming[:, 0] = q, v, force
        gate.states.accept(step * 10**6, 0.05)
        gate.exit.last[:] = force
        gate.checks.estimate_state(DT)
        gate.checks.assume(gate.exit.last)
        if fault := monitor.judge():
            return step * DT, fault
    return math.inf, None


@pytest.mark.parametrize("force", [25, 40, 90])
def test_the_tripwire_finds_a_blocked_force_when_its_filter_reaches_the_level(force):
    def blocked(t):
        return 0.0, 0.0, force * (t > 0.1)

    time, _ = first_fault(
        "tripwire", blocked, 0.3, tripwire__model_error=0, tripwire__joint_torque=1
    )
    expected = 0.102 - math.log(1 - 30 / force) / 150 if force > 30 else math.inf
    assert time == pytest.approx(expected, abs=0.002)


def test_a_force_that_accelerates_the_mass_is_no_contact():
    def free(t):
        return -np.sin(10 * t), -10 * np.cos(10 * t), 100 * np.sin(10 * t)

    assert first_fault("tripwire", free, 1.0)[1] is None


@pytest.mark.parametrize(
    ("hertz", "decay", "found"), [(20, 0, Fault.HOLD_RINGS), (20, 8, None), (2, 0, None)]
)
def test_only_a_fast_swing_that_lasts_is_ringing(hertz, decay, found):
    def swing(t):
        z = np.exp((math.tau * hertz * 1j - decay) * t)
        return (z / (math.tau * hertz * 1j - decay)).real, z.real, 0.0

    assert first_fault("ringing", swing, 1.5)[1] is found


@pytest.mark.parametrize(("sign", "found"), [(-1, Fault.RUNAWAY), (1, None)])
def test_a_mass_that_moves_against_a_growing_force_runs_away(sign, found):
    def growing(t):
        force = 0.1 * math.exp(30 * t)
        return sign * force / 30**2, sign * force / 30, force

    assert first_fault("runaway", growing, 0.22)[1] is found


@pytest.mark.parametrize(("share", "found"), [(0.95, None), (1.05, Fault.IMPACT)])
def test_a_coasting_mass_is_too_fast_from_the_speed_of_the_closed_form(share, found):
    speed = share * 280 / math.sqrt(25e3 * 1.0)
    assert first_fault("contact", lambda t: (speed * t, speed, 0.0), 0.05)[1] is found
