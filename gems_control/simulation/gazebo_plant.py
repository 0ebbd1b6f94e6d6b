"""The Gazebo plant: a server process that takes one step for each torque it is sent."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pinocchio as pin

from gems_control.bringup.processes import die_with_parent
from gems_control.dynamics import Robot
from gems_control.simulation.scene import Obstacle
from gems_description.errors import GemsError, InputError
from gems_description.feet import standing_height
from gems_description.model import Array, Model
from gems_description.paths import shipped
from gems_description.urdf_reader import parse_xml
from gems_description.urdf_writer import add, numbers, to_text


def gazebo_python() -> Path:
    """A Python that has Gazebo Harmonic's bindings."""
    if given := os.environ.get("GEMS_GAZEBO_PYTHON"):
        if not Path(given).is_file():
            raise InputError(f"GEMS_GAZEBO_PYTHON: {given}: no such file")
        return Path(given)
    if (local := shipped("package.xml").parent / ".gazebo/bin/python").is_file():
        return local
    if importlib.util.find_spec("gz") and importlib.util.find_spec("gz.sim8"):
        return Path(sys.executable)
    raise GemsError(
        "Gazebo Harmonic is not installed: run `make gazebo`, or set GEMS_GAZEBO_PYTHON to its Python"
    )


def _environment(python: Path) -> dict[str, str]:
    environment = {"GZ_IP": "127.0.0.1", **os.environ, "GZ_PARTITION": f"gems_{os.getpid()}"}
    prefix = python.parent.parent
    if (prefix / "conda-meta").is_dir():
        # What activating that environment would do, without the libraries of ours.
        for name in ("LD_LIBRARY_PATH", "PYTHONPATH"):
            environment.pop(name, None)
        environment |= {
            "CONDA_PREFIX": str(prefix),
            "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        }
    return environment


class GazeboPlant:
    """A `Plant` for a description from `for_gazebo`, in the world that the launch file loads too."""

    contact_force = 0.0

    def __init__(
        self,
        urdf: str,
        model: Model,
        obstacles: Sequence[Obstacle] = (),
        floor: float | None = None,
    ) -> None:
        if obstacles or floor:
            raise InputError("obstacles and slopes are simulated in MuJoCo only")
        python = gazebo_python()
        self._height = model.gantry_height if floor is None else standing_height(model)
        # Until its joints are set, straight legs would stick in the floor, which throws them up.
        self._first_height = model.gantry_height if floor is None else 2 * self._height
        self._pushable = {model.root, *(joint.child for joint in model.moving)}
        self._pushes: dict[str, list[float]] = {}
        robot = Robot(model)
        weight = dict(
            zip(robot.joint_names, robot.gravity_torque(robot.ready_pose).tolist(), strict=True)
        )
        reading, writing = os.pipe()
        self._answers = os.fdopen(reading, "rb")
        self._size = 2 * len(model.moving) + (0 if floor is None else 13)
        self._joints = len(model.moving)
        self._server = subprocess.Popen(
            [python, "-I", Path(__file__).with_name("gazebo_server.py"), str(writing)],
            stdin=subprocess.PIPE,
            pass_fds=[writing],
            bufsize=0,
            env=_environment(python),
            preexec_fn=die_with_parent(hard=True),
        )
        os.close(writing)
        with tempfile.TemporaryDirectory(prefix="gems-") as folder:
            self._exchange(
                {
                    "world": self._write_world(Path(folder), urdf),
                    "root": None if floor is None else model.root,
                    "height": self._height,
                    "pose": {joint.name: joint.ready for joint in model.moving},
                    "weight": {joint.name: weight.get(joint.name, 0.0) for joint in model.moving},
                }
            )

    def _write_world(self, folder: Path, urdf: str) -> str:
        robot = parse_xml(urdf)
        for link in robot.iterfind("link"):
            for part in link.findall("*/geometry/mesh/../.."):
                link.remove(part)  # As in MuJoCo; a mesh may not be there to find.
        (folder / "robot.urdf").write_text(to_text(robot))
        document = ET.parse(shipped("config/gazebo_world.sdf"))
        world = document.getroot()[0]
        for pace in world.iterfind("physics/real_time_factor"):
            pace.text = "0"  # The simulator node sets the pace.
        for plugin in world.findall("plugin")[1:]:
            world.remove(plugin)  # They serve a GUI.
        include = add(world, "include")
        add(include, "uri", str(folder / "robot.urdf"))
        add(include, "name", "robot")
        add(include, "pose", numbers(0, 0, self._first_height, 0, 0, 0))
        document.write(folder / "world.sdf")
        return str(folder / "world.sdf")

    def _exchange(self, message: object) -> None:
        assert self._server.stdin
        try:
            self._server.stdin.write(json.dumps(message).encode() + b"\n")
            answer = self._answers.read(8 * self._size)
        except BrokenPipeError:
            answer = b""
        if len(answer) != 8 * self._size:
            raise GemsError(f"Gazebo ended, with exit code {self._server.wait()}")
        self.q, self.v, self._base = np.split(
            np.frombuffer(answer), [self._joints, 2 * self._joints]
        )

    def step(self, torque: Array) -> None:
        self._exchange([torque.tolist(), self._pushes])

    def push(self, link: str, wrench: Array) -> None:
        if link not in self._pushable:
            raise InputError(f"Gazebo merges '{link}' into its parent; push that link")
        self._pushes[link] = wrench.tolist()
        if not wrench.any():
            del self._pushes[link]

    def base(self) -> tuple[Array, Array]:
        if not len(self._base):
            return np.array([0, 0, self._height, 0, 0, 0, 1.0]), np.zeros(6)
        rotation = pin.Quaternion(self._base[3:7].copy()).matrix()
        return self._base[:7], (self._base[7:].reshape(2, 3) @ rotation).ravel()

    def foot_loads(self) -> None:
        """Gazebo's Python interface gives no contact forces."""

    def close(self) -> None:
        self._server.kill()  # Gazebo can hang in an orderly shutdown, and has nothing to save.
        self._server.wait()
        self._answers.close()
