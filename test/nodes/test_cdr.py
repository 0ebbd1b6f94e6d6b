"""The in-place codec against rclpy's own serializer."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from visualization_msgs.msg import Marker, MarkerArray

from gems_control import InputError
from gems_control.nodes.common.markers import serialized
from gems_control.reporting.figures import RED, Figure, capsule, solid
from gems_control.serialization import cdr


def state(names, table, frame=""):
    message = JointState(name=names, position=table[0], velocity=table[1], effort=table[2])
    message.header.frame_id, message.header.stamp.sec, message.header.stamp.nanosec = frame, 7, 11
    return serialize_message(message)


def test_joints_are_found_by_name_in_any_layout(random):
    wanted, out = ["a", "joint_b", "c" * 30], np.zeros((3, 3))
    reader = cdr.JointStateReader(wanted, out, optional=("effort",))
    for _ in range(200):
        names = random.permutation(
            wanted + ["x" * n for n in range(1, random.integers(1, 6))]
        ).tolist()
        frame, has_effort = "f" * random.integers(9), random.random() < 0.7
        for table in random.normal(size=(2, 3, len(names))):
            rows = [*table[:2].tolist(), table[2].tolist() if has_effort else []]
            assert reader.read(state(names, rows, frame)) == 7_000_000_011
            table[2] = table[2] if has_effort else np.nan
            np.testing.assert_array_equal(out, table[:, [names.index(name) for name in wanted]])


def test_names_swapped_within_one_layout_are_noticed_and_padding_is_not():
    out = np.zeros((1, 2))
    reader = cdr.JointStateReader(["a", "b"], out, ("position",))
    reader.read(state(["a", "b"], [[1.0, 2.0], [], []]))
    swapped = bytearray(state(["b", "a"], [[1.0, 2.0], [], []]))
    swapped[17:20] = b"\xff\xfe\xfd"  # Padding after the empty frame_id.
    reader.read(bytes(swapped))
    assert out.tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (state(["b"], [[1.0]] * 3), "joint 'a' is missing"),
        (state(["a", "a"], [[1.0, 2.0]] * 3), "named twice"),
        (state(["a"], [[1.0], [], []]), "1 names but 0 velocity"),
        (state(["a"], [[1.0]] * 3)[:40], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_and_changes_nothing(data, cause):
    out = np.full((3, 1), 9.0)
    with pytest.raises(InputError, match=cause):
        cdr.JointStateReader(["a"], out).read(data)
    assert (out == 9).all()


@pytest.mark.parametrize("names", [["a"], ["abc", "d"], ["abcd", "efgh", "i"]])
def test_what_is_written_decodes(names):
    writer, command = cdr.JointStateWriter(names, effort_only=True), cdr.CommandWriter(len(names))
    writer.effort[:] = command.data[:] = values = [0.5 + i for i in range(len(names))]
    request = deserialize_message(writer.serialize(3_000_000_004), JointState)
    assert (request.name, list(request.effort), list(request.position)) == (names, values, [])
    assert (request.header.stamp.sec, request.header.stamp.nanosec) == (3, 4)
    assert list(deserialize_message(command.serialize(5, 6), Float64MultiArray).data) == values
    assert cdr.read_command(command.serialize(5, 6))[1:] == (5, 6)


def test_other_publishers_commands_and_batteries_are_read():
    message = Float64MultiArray(data=[1.0, 2.0])
    for labels in ([], ["joints"], ["state x request y", "z"]):
        message.layout.dim = [MultiArrayDimension(label=label) for label in labels]
        numbers, *stamps = cdr.read_command(serialize_message(message))
        assert (numbers.tolist(), stamps) == ([1, 2], [None, None])
    battery = BatteryState(voltage=47.5, current=-3.0)
    battery.header.frame_id = "pack_1"
    assert cdr.read_battery(serialize_message(battery)) == (47.5, -3)


@pytest.mark.parametrize("length", range(8))
def test_markers_are_read_by_rclpy_whatever_their_alignment(length):
    name = "é" + "n" * length
    figures = {
        (name, 0): Figure("", "arrow", [(1, 2, 3), (4, 5, 6)], (0.1, 0.2, 0.0), RED, name),
        (name, 1): None,
        ("b", 2): solid("", (7, 8, 9), (0.5,)),
    }
    arrow, gone, ball = deserialize_message(serialized(name, figures), MarkerArray).markers
    assert (arrow.header.frame_id, arrow.ns, arrow.text, arrow.type) == (
        name,
        name,
        name,
        Marker.ARROW,
    )
    assert (arrow.points[1].y, arrow.scale.y, arrow.color.r) == (5, 0.2, pytest.approx(RED[0]))
    assert (gone.id, gone.action, ball.action) == (1, Marker.DELETE, Marker.ADD)
    assert (
        ball.pose.position.z,
        ball.pose.orientation.w,
        ball.lifetime.sec,
        ball.frame_locked,
    ) == (9, 1, 1, True)


@pytest.mark.parametrize("end", [(1.5, 0, 4), (1, 2, 2), (1, 2, 5), (0, 2, 3)])
def test_a_capsule_is_a_cylinder_from_one_sphere_to_another_in_its_own_frame(end):
    figures = dict(enumerate(capsule("", [(1, 2, 3), end], 0.1, frame="hand")))
    data = serialized("root", {("", index): figure for index, figure in figures.items()})
    first, shaft, last = deserialize_message(data, MarkerArray).markers
    low, middle, high = (
        np.array([getattr(m.pose.position, axis) for axis in "xyz"]) for m in (first, shaft, last)
    )
    turn = Rotation.from_quat([getattr(shaft.pose.orientation, axis) for axis in "xyzw"])
    half = turn.apply([0, 0, shaft.scale.z / 2])
    assert {tuple(low), tuple(high)} == {(1, 2, 3), end}
    assert np.array([middle - half, middle + half]) == pytest.approx(np.array([low, high]))
    assert (shaft.type, shaft.scale.x, shaft.header.frame_id) == (Marker.CYLINDER, 0.2, "hand")
