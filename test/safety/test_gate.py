import numpy as np
import pytest
from support import ROOT, gems_command, push_on, running_rig

from gems_control import InputError
from gems_control.bench import faults
from gems_control.safety import Gate, Limits
from gems_control.safety.core.faults import Fault
from gems_control.simulation.scene import Scene
from gems_control.simulation.wire import Request

SAFETY = (ROOT / "config/safety.yaml").read_text()


def test_the_first_command_carries_the_full_weight_and_nothing_of_the_request(gems, limits):
    gate, q = Gate(limits), gems.ready_pose
    gate.observe(1, q, 0 * q)
    gate.request(1, np.full(31, 10.0))
    assert gate.command() == pytest.approx(gems.gravity_torque(q))
    assert gate.state == "waiting"


def test_a_dead_controller_is_noticed_within_twenty_milliseconds(limits):
    assert 0.005 < faults.dead_controller_time(limits, 0) <= 0.020


def test_a_gap_of_a_few_requests_is_ridden_through(gems, limits):
    rig = running_rig(gems, "reach", limits)
    rig.law = None
    rig.run(0.008)
    rig.law = rig.cycle
    rig.run(0.05)
    assert rig.gate.state == "running"


@pytest.mark.parametrize("offset", [-30_000_000, 10**12], ids=["late", "from the future"])
def test_requests_that_answer_no_recent_state_stop_it(gems, limits, offset):
    rig = running_rig(gems, "reach", limits)
    rig.on_request = lambda request: Request(request.stamp + offset, request.torque)
    rig.run(0.02)
    assert rig.gate.state.startswith("stopped: request: stale")


@pytest.mark.parametrize("seed", range(2))
def test_in_the_hold_hands_drift_little_despite_mass_errors(limits, seed):
    assert faults.hold_drift(limits, seed, seconds=4) < 0.05


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_request_stops_and_never_reaches_the_command(gems, limits, bad):
    rig = running_rig(gems, "reach", limits)
    start, rig.law = rig.q, lambda q, v, dt: np.where(np.arange(31) == 8, bad, 0.0)
    assert np.isfinite(rig.trace(0.5, lambda: rig.gate.checks.command.tau)).all()
    assert rig.gate.state.startswith("stopped: request: non-finite torque")
    assert "l_elbow" in rig.gate.cause
    assert rig.q == pytest.approx(start, abs=0.01)


def test_a_stop_stays_after_its_cause_has_gone_and_a_reset_resumes_smoothly(gems, limits):
    rig = running_rig(gems, "reach", limits)
    rig.gate.report("test", Fault.RIVAL, "a fault")
    rig.gate.report("test", Fault.RIVAL, None)
    rig.impose("coordinates.l_hand.goal", [0.4, 0.3, 0.3])
    rig.run(1)
    assert rig.gate.state == "stopped: a fault"
    before = rig.gate.checks.command.tau.copy()
    rig.gate.reset()
    assert abs(rig.trace(0.01, lambda: rig.gate.checks.command.tau) - before).max() < 0.1


def test_tightening_applies_at_once_and_loosening_waits_for_a_stop(gems, limits):
    rig = running_rig(gems, "reach", limits)
    push_on(rig, [0, 20, 0], 0.5)
    rig.run(0.1)
    with pytest.raises(
        InputError, match=r"tripwire\.collision_force: .* cannot be loosened while running"
    ):
        rig.gate.apply(rig.gate.prepare(limits.changed({"tripwire.collision_force": 50})))
    rig.gate.apply(rig.gate.prepare(limits.changed({"tripwire.collision_force": "12 N"})))
    rig.step()
    assert rig.gate.state.startswith("stopped: tripwire")
    rig.gate.apply(rig.gate.prepare(limits))
    assert rig.gate.limits["tripwire.collision_force"] == 30


@pytest.mark.parametrize(
    ("change", "looser"),
    [
        ({"contact.region": "face"}, False),
        ({"contact.region": "back"}, True),
        ({"contact.clamped": False}, True),
        ({"droop.floor": 42}, False),
        ({"joints.torque_rate": 1000}, False),
        ({"joints.torque_rate": 2500}, True),
        ({"points.l_hand.payload": 1}, True),
        ({"timing.state_timeout": "1 s"}, True),
    ],
)
def test_which_changes_loosen(limits, change, looser):
    assert limits.changed(change).loosened_from(limits) == (list(change) if looser else [])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("collision_force", "colision_force", "tripwire: .*did you mean 'collision_force'"),
        ("30 N ", "30 m ", "tripwire.collision_force: the unit 'm'"),
        ("region: chest", "region: chess", "contact.region: .*did you mean 'chest'"),
        ("floor: 40 V", "floor: 50 V", "droop.floor: must be below droop.voltage"),
        ("speed: 50 %", "speed: 50", "joints.speed: must be from 0 to 1"),
        ("frame: l_hand", "frame: lhand", "points.l_hand.frame: .*did you mean 'l_hand'"),
        ("*_knee", "*_knees", "joints.torque_rate: unknown actuated joint"),
    ],
)
def test_a_mistake_in_the_safety_file_is_named(gems, write, old, new, message):
    with pytest.raises(InputError, match=f"file.yaml: {message}"):
        Limits.from_file(gems, write(SAFETY.replace(old, new)))


def test_the_budget_passes_the_shipped_limits_and_flags_impossible_ones(write):
    good = gems_command("check", "--safety", ROOT / "config/safety.yaml")
    assert good.returncode == 0
    assert all(word in good.stdout for word in ("lower_leg", "deadline", "stiffness bound", "Bus"))
    text = (
        SAFETY.replace("30 N ", "139 N ")
        .replace("25 mohm", "2 ohm")
        .replace("torque: 100 %", "torque: 10 %")
    )
    bad = gems_command("check", "--safety", write(text))
    assert bad.returncode == 1
    assert all(key in bad.stderr for key in ("tripwire.collision_force", "joints.torque", "droop:"))


def test_a_gate_that_has_missed_states_does_not_resume_by_itself(gems, limits):
    rig = running_rig(gems, "reach", limits)
    rig.simulation.steps += 2000
    rig.run(0.1)
    assert rig.gate.state == "stopped: joint state: stale, none was seen for 2001 ms"


def test_new_limits_carry_on_in_the_middle_of_a_step(gems, limits):
    rig = running_rig(gems, "reach", limits, Scene(battery_voltage=43))
    before = rig.gate.command().copy()
    rig.gate.apply(rig.gate.prepare(limits.changed({"tripwire.collision_force": 25})))
    assert rig.gate.command() == pytest.approx(before)
    assert rig.gate.state == "running"
    assert rig.gate.checks.hazards.supply.voltage == pytest.approx(
        rig.simulation.battery.voltage, abs=0.01
    )
