import os
import tempfile

import numpy as np
import pytest

# Before anything starts ROS or Gazebo: no test may meet a real robot, or leave this machine.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
os.environ["GZ_IP"] = "127.0.0.1"
os.environ.pop("ROS_STATIC_PEERS", None)
# Otherwise a message takes an int for a float. Some builds of ROS then abort, and others send garbage.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
_HOME = tempfile.TemporaryDirectory(prefix="gems-test-")
os.environ["ROS_HOME"] = _HOME.name

from gems_control import Robot  # noqa: E402
from gems_control.bench.single_faults import going_about, in_a_copy  # noqa: E402
from gems_control.safety import Limits  # noqa: E402
from gems_description.generate import generate_urdf  # noqa: E402
from gems_description.paths import shipped  # noqa: E402


@pytest.fixture(scope="session")
def urdf():
    return generate_urdf()


@pytest.fixture(scope="session")
def gems(urdf):
    return Robot.from_urdf_text(urdf)


@pytest.fixture(scope="session")
def limits(gems):
    return Limits.from_file(gems, shipped("config/safety.yaml"))


@pytest.fixture(scope="session")
def in_situation(limits):
    """Run a trial on a copy of a robot that is hanging, standing, squatting or on one foot."""
    rigs = {}

    def run(situation, trial):
        if situation not in rigs:
            moments = going_about(limits, situation, seed=1)
            rigs[situation] = [next(moments) for _ in range(5)][-1]
        return in_a_copy(lambda: trial(rigs[situation]))()

    return run


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
