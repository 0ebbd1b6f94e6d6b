import inspect
import math

import numpy as np
import pint
import pytest

from gems_control import actuation

Q = pint.Quantity

# Arguments, and the result worked out by hand, in the unit that is returned.
CASES = {
    "alpha_power_gate_delay_stretch": (
        ("1 V", "750 mV", "0.5 V", 2),
        {"stretch_ratio": 3, "delay_expansion_percent": 200},
    ),
    "coasting_contact_peak_force": (("2 m/s", "1 kg", "4 N/m", "3 N"), "5 N"),
    "contact_force": (("25 N/mm", "2 mm"), "50 N"),
    "contact_yield_deadline": (("100 N", "10 N/mm", "50 cm/s"), "20 ms"),
    "inductive_voltage_droop": (("2 uH", "100 A/ms"), "0.2 V"),
    "inverted_pendulum_fall_time": (
        ("40 cm", "10 m/s^2", "1 deg", "4 deg"),
        f"{0.2 * math.log(8)} s",
    ),
    "kinetic_energy": (("2000 g", "3 m/s"), "9 J"),
    "passive_compliance_stiffness_bound": (
        ("130 N", "30 N", "1 m/s", "10 ms", "12.5 m/s^2"),
        ("2000 N/m", "50 mm"),
    ),
    "quasistatic_spill_acceleration": (("4 cm", "10 mm", "10 m/s^2"), "2.5 m/s^2"),
    "quintic_blend_duration": (("-8 N*m", "1000 N*m/s"), "15 ms"),
    "reduced_mass": (("3 kg", "6 kg"), "2 kg"),
    "reflected_inertia": ((12, "485 kg*mm^2"), "0.06984 kg*m^2"),
    "seam_acceleration_torque_jump": ((10, "0.001 kg*m^2", "50 rad/s^2"), "5 N*m"),
    "smoothstep_blend_window": (("-4 m/s^2", "750 cm/s^3"), "1 s"),
    "transient_contact_speed_limit": (("200 N", "2 kg", "10 N/mm", "2 kg"), "2 m/s"),
    "transient_impact_force": (("0.5 m/s", "8 kg", "10 N/mm", "8 kg"), "100 N"),
    "tripwire_contact_force_accumulation": (("30 N", "25 N/mm", "0.2 m/s", "4 ms"), "50 N"),
    "voltage_droop": (("80 A", "25 mohm"), "2 V"),
}
SIGNED = {"current", "current_slew_rate", "delta_torque", "change"}
ZERO_IS_PHYSICAL = SIGNED | {
    "contact_velocity",
    "approach_velocity",
    "penetration_velocity",
    "detection_speed",
    "velocity",
}
ZERO_IS_PHYSICAL |= {
    "loop_latency",
    "response_latency",
    "displacement",
    "preload_force",
    "tripwire_force",
    "delta_accel",
}


def call_of(name):
    function = getattr(actuation, f"calc_{name}")
    values = [Q(x) if isinstance(x, str) else x for x in CASES[name][0]]
    return function, dict(zip(inspect.signature(function).parameters, values, strict=True))


def parts(result):
    return list(
        result.values()
        if isinstance(result, dict)
        else result
        if isinstance(result, tuple)
        else [result]
    )


def assert_same(result, expected, *, in_unit_too=True):
    assert isinstance(result, dict) == isinstance(expected, dict)
    for ours, theirs in zip(parts(result), parts(expected), strict=True):
        ours, theirs = Q(ours), Q(theirs)
        assert ours.units == theirs.units or not in_unit_too
        assert ours.m_as(theirs.units) == pytest.approx(theirs.magnitude, rel=1e-12)


def test_all_eighteen_are_covered():
    assert sorted(actuation.__all__) == [f"calc_{name}" for name in CASES]
    assert len(CASES) == 18


@pytest.mark.parametrize("name", CASES)
def test_matches_the_value_derived_by_hand(name):
    function, arguments = call_of(name)
    assert_same(function(**arguments), CASES[name][1])


@pytest.mark.parametrize("name", CASES)
def test_matches_mlsysim_in_signature_and_result(name, random):
    theirs = getattr(pytest.importorskip("mlsysim.physics.robotics.actuation"), f"calc_{name}")
    ours, arguments = call_of(name)
    signatures = [
        [(p.name, p.default) for p in inspect.signature(f).parameters.values()]
        for f in (ours, theirs)
    ]
    assert signatures[0] == signatures[1]
    for _ in range(5):
        varied = {key: value * random.uniform(1, 1.2) for key, value in arguments.items()}
        required = {
            key: varied[key] for key, default in signatures[0] if default is inspect.Parameter.empty
        }
        for chosen in (varied, required):
            # mlsysim leaves a reflected inertia in the unit that it was given.
            assert_same(ours(**chosen), theirs(**chosen), in_unit_too=name != "reflected_inertia")


@pytest.mark.parametrize("name", CASES)
def test_an_array_gives_what_its_elements_give(name):
    function, arguments = call_of(name)
    for key, value in arguments.items():
        together = parts(function(**arguments | {key: value * np.array([1.0, 1.1])}))[0]
        alone = parts(function(**arguments | {key: value * 1.1}))[0]
        assert Q(together[1]).magnitude == pytest.approx(Q(alone).magnitude)


@pytest.mark.parametrize("name", CASES)
def test_a_bad_argument_is_named(name):
    function, arguments = call_of(name)
    for key, value in arguments.items():
        bad = [value * math.nan, value * math.inf]
        bad += [] if key == "change" else [value * Q(1, "K")]
        bad += [] if key in SIGNED else [-value, value * np.array([1, -1])]
        bad += [] if key in ZERO_IS_PHYSICAL else [0 * value]
        for wrong in bad:
            with pytest.raises(ValueError, match=f"^{key} "):
                function(**arguments | {key: wrong})


@pytest.mark.parametrize("name", CASES)
def test_zero_speed_current_and_latency_are_physical(name):
    function, arguments = call_of(name)
    still = {
        key: 0 * value if key in ZERO_IS_PHYSICAL else value for key, value in arguments.items()
    }
    assert not any(math.isnan(Q(part).magnitude) for part in parts(function(**still)))


def test_a_rail_above_nominal_is_faster():
    assert actuation.calc_alpha_power_gate_delay_stretch(Q("1 V"), Q("1.1 V"))["stretch_ratio"] < 1


def test_a_bare_number_is_refused_where_a_unit_is_needed():
    with pytest.raises(pint.DimensionalityError, match="mass must be a Pint quantity in kg"):
        actuation.calc_kinetic_energy(2.0, Q("1 m/s"))
