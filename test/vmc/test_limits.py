"""The limits on a mechanism's and a trajectory's size."""

import numpy as np
import pytest
from scipy.interpolate import BPoly

from gems_control import InputError
from gems_control.vmc import JointTrajectory
from gems_control.vmc.components.base import COMPONENT_TYPES
from gems_control.vmc.limits import Total
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.tracking.spline import CHUNK
from gems_description.files.document import Section

WEIGHT = {"weight": {"type": "GravityCompensation"}}
WIDE = {"wide": {"type": "Reference", "value": [0] * 64}}


def numbered(count, **entry):
    return {f"n{index}": entry for index in range(count)}


def on_wide(count, kind, **gain):
    return {
        "coordinates": WIDE,
        "components": numbered(count, type=kind, coordinate="wide", **gain),
    }


def coordinates(entries):
    return {"coordinates": entries, "components": WEIGHT}


# For each total, a mechanism of some entries, and how many of them reach the limit.
FILLED = {
    Total.COORDINATE_AXES: (lambda n: coordinates(numbered(n, **WIDE["wide"])), 128),
    Total.INPUT_AXES: (
        lambda n: coordinates(WIDE | numbered(n, type="Norm", coordinate="wide")),
        512,
    ),
    Total.COMPONENT_AXES: (lambda n: on_wide(n, "LinearSpring", stiffness=1), 128),
    Total.INERTANCE_AXES: (lambda n: on_wide(n, "Inertance", inertance=1), 8),
    Total.VIRTUAL_AXES: (lambda n: coordinates(numbered(n, type="VirtualState", size=64)), 2),
    Total.TRAJECTORIES: (lambda n: coordinates(numbered(n, type="TrajectoryError")), 64),
}


@pytest.mark.parametrize("total", Total, ids=lambda total: total.name)
def test_a_total_may_reach_its_limit_but_not_pass_it(total, gems):
    make, count = FILLED[total]
    Mechanism(gems, Section(make(count)))
    with pytest.raises(InputError, match=rf"\.n{count}: .*{total.counted}.* {total.limit}$"):
        Mechanism(gems, Section(make(count + 1)))


@pytest.mark.parametrize("order", [1, -1], ids=["inputs first", "inputs last"])
def test_a_chain_of_coordinates_is_limited_in_any_order(order, gems):
    def chain(length):
        links = [(f"c{i}", {"type": "Norm", "coordinate": f"c{i - 1}"}) for i in range(1, length)]
        return Section(coordinates(dict([("c0", {"type": "Joints"}), *links][::order])))

    Mechanism(gems, chain(32))
    with pytest.raises(InputError, match="nest deeper than 32"):
        Mechanism(gems, chain(33))


@pytest.mark.parametrize(("points", "joints"), [(100_001, 1), (50_000, 81)])
def test_a_trajectory_past_a_limit_is_refused_before_its_points_are_read(points, joints):
    with pytest.raises(InputError, match="past the limit of 100000 points"):
        JointTrajectory([f"j{i}" for i in range(joints)], range(points), None)


def test_a_trajectory_of_several_chunks_is_scipys_quintic(random):
    times = np.cumsum(random.uniform(0.1, 0.2, 2 * CHUNK + 2))
    points = random.normal(size=(len(times), 3, 2))
    trajectory = JointTrajectory(["a", "b"], times.tolist(), *points.swapaxes(0, 1).tolist())
    quintic = BPoly.from_derivatives(times, points)
    dense = np.interp(np.arange(8 * len(times) - 7) / 8, np.arange(len(times)), times)
    assert np.array([trajectory.at(t)[0] for t in dense]) == pytest.approx(quintic(dense))
    least, greatest = trajectory.extremes()
    assert least[0] == pytest.approx(quintic(dense).min(axis=0))
    assert greatest[1] == pytest.approx(quintic(dense, 1).max(axis=0))


def test_a_plugin_is_run_again_only_when_it_has_changed(gems, write, request):
    request.addfinalizer(lambda: COMPONENT_TYPES.pop("Own"))

    def loaded(name):
        document = {
            "plugins": name,
            "coordinates": WIDE,
            "components": {"own": {"type": "Own", "coordinate": "wide"}},
        }
        return Mechanism(gems, Section(document, str(first))).components["own"].type

    source = "from gems_control.vmc.components.base import Component, Kind\nclass Own(Component):\n"
    source += "    kind = Kind.STORAGE\n    law = staticmethod(lambda y, rate, p, f: {})\n"
    first = write(source.format(1.0), "first.py")
    write(source.format(2.0), "second.py")
    original = loaded("first.py")
    assert loaded("second.py").law(*[None] * 4) == 2.0
    assert loaded("first.py") is original
    write(source.format(3.0), "first.py")
    assert loaded("first.py").law(*[None] * 4) == 3.0
