"""A broken installation gets one line, and a simulation stays on its host."""

import os
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
from support import ROOT

from gems_control import GemsError
from gems_control.bringup import installation
from gems_control.bringup.locks import SIMULATOR, SYSTEM, lock_role
from gems_control.bringup.transport import keep_discovery_local

EXECUTABLES = re.findall(
    r'"(\w+) = gems_control.bringup.entry:\1"', (ROOT / "setup.py").read_text()
)


def start(executable, *arguments, hide=None, **environment):
    """Run an installed executable. With `hide`, Python finds no module of that name."""
    program = f"""
import sys
sys.modules[{hide!r}] = None
from gems_control.bringup.entry import {executable} as main
sys.exit(main())
"""
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 2, result.stderr
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("executable", EXECUTABLES)
def test_humble_is_named_by_every_executable(executable):
    assert "Humble is not supported: use Jazzy" in start(executable, "up", ROS_DISTRO="humble")


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("safety", "numba"),
        ("description", "pint"),
        ("gems demo", "numba"),
        ("gems check reach", "pinocchio"),
        ("vmc", "rclpy"),
    ],
)
def test_a_missing_dependency_is_named_with_its_remedy(command, missing):
    line = start(*command.split(), hide=missing, ROS_DISTRO="jazzy")
    assert line.startswith(f"{command.split()[0]}: {missing} ")
    assert ("rosdep install" if missing in ("pinocchio", "rclpy") else "ros.txt") in line


def test_a_dependency_that_fails_as_it_is_imported_is_named(tmp_path):
    (tmp_path / "numba.py").write_text("import os\nos.coverage")
    line = start("vmc", PYTHONPATH=f"{tmp_path}:{ROOT}", ROS_DISTRO="")
    assert re.match("vmc: Numba cannot be imported beside .* --upgrade 'coverage>=7.6.1'", line)


def test_ctrl_c_during_the_imports_ends_a_node_without_a_word(tmp_path):
    # Like some libraries, this one would turn the interrupt into an error of its own.
    (tmp_path / "yaml.py").write_text("""
import signal
try:
    signal.raise_signal(signal.SIGINT)
except BaseException:
    raise ImportError("initialization failed")
""")
    program = "from gems_control.bringup.entry import safety; safety()"
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{ROOT}"}
    result = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, timeout=120
    )
    assert (result.returncode, result.stderr) == (130, b"")


def test_a_fault_of_our_own_keeps_its_traceback():
    with pytest.raises(ImportError) as caught:
        from gems_control import no_such_name  # noqa: F401
    assert installation.explain(caught.value) is None


def test_an_old_dependency_is_named(monkeypatch):
    installation.check_installation()
    monkeypatch.setattr("pint.__version__", "0.19.2")
    with pytest.raises(GemsError, match=r"pint 0\.19\.2 is older than 0\.23"):
        installation.check_installation()


def test_numpy_2_is_refused_beside_the_pinocchio_of_apt(tmp_path):
    packages = tmp_path / "opt/ros/jazzy/lib"
    (packages / "numpy-2.1.dist-info").mkdir(parents=True)
    (packages / "numpy-2.1.dist-info/METADATA").write_text("Name: numpy\nVersion: 2.1\n")
    (packages / "pinocchio.py").touch()
    assert "-m pip uninstall numpy" in start("safety", PYTHONPATH=f"{packages}:{ROOT}")


def test_each_required_package_is_checked_and_comes_with_the_recipe():
    listed = re.search(r"(?s)install_requires=\[(.*?)\]", (ROOT / "setup.py").read_text())[1]
    required = dict(re.findall(r'"([\w-]+)>=([\d.]+)"', listed))
    modules = {"beautifulsoup4": "bs4", "pin": "pinocchio", "pyyaml": "yaml"}
    assert {modules.get(name, name): v for name, v in required.items()} == installation.REQUIRED
    keys = [element.text for element in ET.parse(ROOT / "package.xml").getroot()]
    from_pip = re.findall(r"(?m)^([\w-]+)>=", (ROOT / "requirements/ros.txt").read_text())
    assert installation.REQUIRED.keys() <= {key.removeprefix("python3-") for key in keys + from_pip}
    # Ubuntu 24.04 has no Numba, and rosdep refuses pip's keys there.
    assert not [key for key in keys if key.endswith(("-pip", "numba"))]


def test_what_a_launch_file_imports_needs_only_the_standard_library():
    source = (ROOT / "gems_control/nodes/launching.py").read_text()
    ours = re.findall(r"(?m)^from gems_\w+\.\S+ import .*", source)
    assert len(ours) > 3
    subprocess.run([sys.executable, "-S", "-c", "\n".join(ours)], cwd=ROOT, check=True)


def test_a_simulation_stays_on_its_host_whatever_was_exported():
    environment = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_STATIC_PEERS": "robot",
        "ROS_DISCOVERY_SERVER": "robot:11811",
        "GZ_IP": "192.0.2.1",
    }
    (warning,) = keep_discovery_local(environment)
    assert environment == {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "GZ_IP": "127.0.0.1"}
    assert "ignores ROS_DISCOVERY_SERVER and ROS_STATIC_PEERS; --network" in warning
    assert keep_discovery_local(environment) == []


def test_a_role_is_held_once_per_namespace_and_domain(monkeypatch, tmp_path):
    namespace = str(tmp_path)
    with lock_role(SYSTEM, namespace):
        with pytest.raises(GemsError, match="already running"):
            lock_role(SYSTEM, namespace)
        lock_role(SIMULATOR, namespace).close()
        lock_role(SYSTEM, f"{namespace}/other").close()
        with monkeypatch.context() as patch:
            patch.setenv("ROS_DOMAIN_ID", "7")
            lock_role(SYSTEM, namespace).close()
    lock_role(SYSTEM, namespace).close()
