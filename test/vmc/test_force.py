"""The force regulator, on a mass of 1 kg before a wall."""

import numpy as np
import pytest
from support import sliders

from gems_control import Controller, InputError, vmc


def regulated(**keys):
    component = vmc.ForceRegulator("y", [0, 2, 0], 15, **keys)
    mechanism = {"coordinates": {"y": vmc.Joints(goal=0)}, "components": {"press": component}}
    return Controller.from_dict(sliders(3), mechanism)


def press(wall=0.0, drag=5.0, measures=lambda step: step % 8 == 0, **keys):
    """Rows of position, velocity and the wall's force. An unknown force `drag` pulls back."""
    controller = regulated(point="tool", **keys)
    q, v = np.zeros((2, 3))
    rows = []
    for step in range(1500):
        force = 2e4 * max(q[1] - wall, 0)
        if measures(step):
            controller.measure_force("press", [0, -force, 0])
        v += 1e-3 * (controller.step(q, v, 1e-3) - [0, force + drag, 0])
        q += 1e-3 * v
        rows.append((q[1], v[1], force))
    return np.array(rows)


@pytest.mark.parametrize(
    ("keys", "force"), [({}, 15), ({"gain": 0}, 10), ({"max_correction": 2}, 12), ({"bias": 1}, 16)]
)
def test_it_corrects_the_force_as_far_as_it_may(keys, force):
    assert press(**keys)[-1, 2] == pytest.approx(force, abs=0.01)


def test_without_contact_it_goes_no_faster_than_force_over_damping_and_no_further_than_its_travel():
    position, speed, _ = press(wall=9, drag=0).T
    assert speed.max() < 15 / 100
    assert position.max() == pytest.approx(0.04, abs=1e-3)


def test_a_sensor_that_falls_silent_leaves_the_plain_force():
    forces = press(measures=lambda step: step < 600)[:, 2]
    assert (forces[599], forces[-1]) == pytest.approx((15, 10), abs=0.05)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "give either"),
        ({"point": "a", "sensor": "b"}, "give either"),
        ({"sensor": "a b"}, "use"),
    ],
)
def test_it_needs_one_measurement(keys, cause):
    with pytest.raises(InputError, match=cause):
        regulated(**keys)
