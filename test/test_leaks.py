"""What runs in every period must not leak in native code, where Python's own tools see nothing."""

import ctypes

import numpy as np
import pinocchio as pin
import pytest

from gems_control.dynamics.rotations import quaternion_of

CALLS = 2000


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_size_t * 7),
        ("in_use", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


def bytes_kept_per_call(work):
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    before = mallinfo().in_use
    for _ in range(CALLS):
        work()
    return (mallinfo().in_use - before) / CALLS


def test_a_quaternion_is_right_and_leaks_nothing_for_any_layout_of_the_matrix():
    pose = np.eye(4)
    pose[:3, :3] = pin.exp3(np.array([0, 0, 1.0]))
    rotation = pose[:3, :3]
    assert quaternion_of(rotation) == pytest.approx([0, 0, np.sin(0.5), np.cos(0.5)])
    assert bytes_kept_per_call(lambda: quaternion_of(rotation)) < 16


def test_the_simulator_vmc_and_the_gate_leak_nothing_while_standing(in_situation):
    assert in_situation("standing", lambda rig: bytes_kept_per_call(rig.step)) < 16
