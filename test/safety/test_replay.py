"""A black box holds every input, and is replayed through the gate's own cycle."""

import queue

import pytest

from gems_control.bags import writer
from gems_control.bags.reader import open_bag
from gems_control.bags.rerun import Rerun
from gems_control.bench.walking import shove
from gems_control.runtime.black_box import BlackBox


def fail_the_imu(rig):
    rig.on_sample = lambda sample: setattr(sample, "imu", None)


def tighten_and_push(rig):
    rig.set_limits({"tripwire.collision_force": 20})
    rig.run(0.05)
    rig.simulation.push("l_hand", [0, 26, 0, 0, 0, 0], 0.5)


@pytest.mark.parametrize(
    ("situation", "event", "cause"),
    [
        ("hanging", tighten_and_push, "tripwire"),
        ("squatting", lambda rig: rig.simulation.push("l_shank", [120, 0, 0, 0, 0, 0], 1), "trip"),
        ("standing", fail_the_imu, "sensors"),
        ("walking", lambda rig: shove(rig, 150j), ""),
        ("walking", lambda rig: setattr(rig, "law", None), "request: stale"),
    ],
)
def test_a_stop_replays_to_the_same_cause_at_the_same_state(
    in_situation, gems, urdf, tmp_path, situation, event, cause
):
    def trial(rig):
        told = queue.SimpleQueue()
        rig.gating.black_box = BlackBox(rig.gate, urdf, tmp_path, 1e9, told.put)
        start = rig.simulation.time
        rig.run(0.2)
        event(rig)
        rig.run(1, lambda: not rig.gate.running)
        seconds = rig.simulation.time - rig.simulation.period - start
        return seconds, rig.gate.cause, told.get(timeout=300)

    seconds, recorded, told = in_situation(situation, trial)
    assert recorded.startswith(cause)
    with open_bag(next(tmp_path.glob("stop_*"))) as bag:
        assert bag.count(writer.INPUTS) > 200, told
        assert next(Rerun(bag, gems).run()) == (pytest.approx(seconds, abs=1e-6), recorded)
