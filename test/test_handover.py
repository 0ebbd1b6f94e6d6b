"""Taking a running robot's joints and handing them back, as the manager's lists show it."""

import pytest

from gems_control import InputError
from gems_control.bringup.handover import HEARTBEAT_TIMEOUT, Controller, Handover, Switch

JOINTS = ["shoulder", "elbow"]
LATER = 2 * HEARTBEAT_TIMEOUT
CLAIMS = {
    "torque": ("shoulder/effort", "elbow/effort"),
    "trajectory": ("shoulder/position", "elbow/position"),
    "jog": ("shoulder/velocity", "elbow/velocity"),
    "compliance": ("trajectory/shoulder/position",),
    "gripper": ("elbow_finger/position",),
    "states": (),
}


def listing(*active):
    return [
        Controller(name, "active", claimed) if name in active else Controller(name, "inactive")
        for name, claimed in CLAIMS.items()
    ]


def after_reset(**options):
    handover = Handover(["torque"], JOINTS, **options)
    handover.note_gate("running")
    handover.note_beat(1, now=0.0)
    return handover


def test_the_holder_keeps_the_robot_until_a_live_gate_is_reset():
    handover = Handover(["torque"], JOINTS)
    handover.note_gate("waiting")
    handover.note_beat(1, now=0.0)
    assert not handover.should_take_over(0.0)
    assert not handover.should_hand_back(LATER)
    handover.note_gate("limited: joint speed")
    assert handover.should_take_over(0.0)
    assert not handover.should_take_over(LATER)


@pytest.mark.parametrize("holders", [("trajectory",), ("trajectory", "compliance"), ()])
def test_one_switch_displaces_the_holders_and_one_restores_them(holders):
    handover = after_reset()
    assert handover.take_over(listing(*holders, "gripper", "states")) == Switch(
        ("torque",), holders
    )
    assert not handover.should_take_over(0.0)
    assert not handover.should_hand_back(HEARTBEAT_TIMEOUT)
    assert handover.should_hand_back(LATER)
    assert handover.hand_back(listing("torque", "gripper", "states")) == Switch(
        holders, ("torque",)
    )


def test_a_stop_keeps_the_joints_but_a_gate_that_gives_up_loses_them_at_once():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    handover.note_gate("stopped: tripwire")
    assert not handover.should_hand_back(0.0)
    handover.note_beat(-1, now=0.0)
    assert handover.should_hand_back(0.0)
    handover.note_beat(2, now=0.0)
    assert handover.should_hand_back(0.0)
    handover.handed_back()
    handover.note_gate("running")
    handover.take_over(listing("trajectory"))
    assert not handover.should_hand_back(0.0)


def test_the_slow_heartbeat_of_a_slow_plant_is_no_silence():
    handover = after_reset(period=1 / 20)
    handover.take_over(listing("trajectory"))
    assert not handover.should_hand_back(2 / 20)
    assert handover.should_hand_back(4 / 20)


def test_handing_back_is_due_until_it_has_been_done_and_then_needs_a_new_reset():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    handover.hand_back(listing("torque"))
    assert handover.should_hand_back(LATER)
    handover.handed_back()
    handover.note_beat(2, now=LATER)
    handover.note_gate("limited: torque")
    assert not handover.should_take_over(LATER)
    handover.note_gate("stopped: asked for on safety/stop")
    handover.note_gate("running")
    assert handover.should_take_over(LATER)


def test_a_reset_while_in_command_switches_nothing_and_forgets_nothing():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    assert not handover.take_over(listing("torque"))
    assert handover.hand_back(listing("torque")).activate == ("trajectory",)


@pytest.mark.parametrize("found", [("jog",), ("torque",), ()])
def test_a_named_holding_controller_gets_the_robot_whoever_had_it(found):
    handover = after_reset(holding_controller="trajectory")
    handover.take_over(listing(*found))
    assert handover.hand_back(listing("torque")) == Switch(("trajectory",), ("torque",))


def test_nothing_is_taken_over_if_the_named_holding_controller_is_missing():
    handover = after_reset(holding_controller="trajectroy")
    with pytest.raises(InputError, match="did you mean 'trajectory'"):
        handover.take_over(listing("trajectory"))
    assert not handover.in_command


def test_a_controller_that_its_owner_activated_needs_a_holder_and_is_never_left_limp():
    handover = after_reset()
    with pytest.raises(InputError, match=r"name a plant\.holding_controller"):
        handover.take_over(listing("torque"))
    assert not handover.should_hand_back(LATER)


def test_a_controller_that_someone_else_started_is_left_in_charge():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    assert not handover.was_displaced(listing("torque"))
    assert handover.was_displaced(listing("jog"))
    assert not handover.hand_back(listing("jog"))
    assert handover.hand_back(listing()) == Switch(("trajectory",))


def test_a_successor_hands_back_to_what_its_predecessor_displaced(tmp_path):
    memory = tmp_path / "memory"
    after_reset(memory=memory).take_over(listing("trajectory"))
    successor = Handover(["torque"], JOINTS, memory=memory)
    assert successor.should_hand_back(0.0)
    assert successor.hand_back(listing("torque")) == Switch(("trajectory",), ("torque",))
    successor.handed_back()
    assert not Handover(["torque"], JOINTS, memory=memory).in_command


def test_a_driver_that_has_lost_its_holder_is_not_taken_over_until_that_is_back():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    handover.handed_back()
    with pytest.raises(InputError, match="trajectory was to hold the robot"):
        handover.check([c for c in listing() if c.name != "trajectory"])
    handover.take_over(listing())
    assert handover.hand_back(listing("torque")) == Switch(("trajectory",), ("torque",))


def test_a_resting_controller_is_ours_to_stop_and_holds_nothing():
    handover = after_reset(resting=["jog"])
    assert handover.take_over(listing("trajectory")) == Switch(("torque",), ("trajectory",))
    assert handover.hand_back(listing("jog")) == Switch(("trajectory",), ("jog",))


def test_a_holder_that_is_unloaded_is_noticed_and_our_torque_still_ends():
    handover = after_reset()
    handover.take_over(listing("trajectory", "compliance"))
    handover.check(listing("torque"))
    without = [c for c in listing("torque") if c.name != "compliance"]
    with pytest.raises(InputError, match="compliance was to hold the robot"):
        handover.check(without)
    with pytest.raises(InputError, match="compliance was to hold the robot"):
        handover.take_over(without)
    ways = handover.ways_back(without)
    assert [way.activate for way in ways] == [("trajectory", "compliance"), ("trajectory",), ()]
    assert all(way.deactivate == ("torque",) for way in ways)


def test_nothing_is_switched_while_the_robot_has_stopped_itself():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    handover.robot_stopped = True
    handover.note_beat(-1, now=0.0)
    assert not handover.should_hand_back(LATER) and not handover.was_displaced(listing())
    handover.robot_stopped = False
    assert handover.should_hand_back(0.0)


def test_the_time_that_a_switch_takes_is_not_the_gates_silence():
    handover = after_reset()
    handover.take_over(listing("trajectory"))
    handover.note_switch(LATER)
    assert not handover.should_hand_back(LATER + HEARTBEAT_TIMEOUT / 2)
    assert handover.should_hand_back(2 * LATER)


def test_a_successor_knows_what_to_unload_and_to_restore(tmp_path):
    handover = after_reset(memory=tmp_path / "memory")
    handover.loaded, handover.adjusted = ["torque"], ["trajectory"]
    handover.take_over(listing("trajectory"))
    handover.handed_back()
    successor = Handover(["torque"], JOINTS, memory=tmp_path / "memory")
    assert (successor.loaded, successor.adjusted) == (["torque"], ["trajectory"])
    assert not successor.in_command
