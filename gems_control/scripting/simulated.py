"""`simulate`: the nodes' own cycles and a simulated robot, in the script's process."""

import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gems_control.bringup.controllers import CONTROLLERS_FILE
from gems_control.bringup.descriptions import describe_robot
from gems_control.bringup.setups import MOUNTS, Setup, chosen_files, mount_of_mechanism
from gems_control.dynamics import Robot
from gems_control.runtime.tuning import Tuning
from gems_control.safety import Gate, Limits
from gems_control.scripting.errors import StoppedError
from gems_control.scripting.local import LocalBackend
from gems_control.scripting.session import Session
from gems_control.scripting.truth import Truth
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.plant import Engine
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Scene, load_scene
from gems_control.simulation.simulation import Simulation
from gems_description.errors import InputError
from gems_description.files.document import to_choice
from gems_description.model import Array
from gems_description.urdf_reader import parse_urdf

File = str | Path
_LONGEST_START = 3.0  # s in which the gate must run
_SETTLING = 0.5  # s more, in which it blends in the mechanism


class SimulatedSession(Session):
    """A `Session` that also knows what really happens.

    Attributes:
        truth: The simulator's own state.
    """

    def __init__(self, backend: LocalBackend, truth: Truth) -> None:
        super().__init__(backend)
        self.truth = truth
        self._local = backend

    def close(self) -> None:
        self.truth.close()
        super().close()

    def log(self, measure: Callable[[], Any]) -> list[Any]:
        """A list that gets the result of `measure` after each step of the simulation from now on."""
        results: list[Any] = []
        self._local.on_step.append(lambda: results.append(measure()))
        return results

    def drive(self, coordinate: str) -> Array:
        """The force [N or N m] that all components on a coordinate give together."""
        return self._local.force_on(self._coordinate(coordinate))


def simulate(
    mechanism: File = "",
    *,
    mount: str | None = None,
    safety: File = "",
    scene: File | Scene = "",
    robot: File = "",
    urdf: File = "",
    body: File = "",
    identification: File = "",
    seed: int | None = None,
    plant: Engine = MujocoPlant,
) -> SimulatedSession:
    """Run the controller, the gate and MuJoCo in this process, without ROS, as fast as they go.

    Time passes only while the script waits, and the same script gives the same numbers each time.
    The arguments are the options of ``gems up``, and `seed` replaces the scene's.
    `plant` makes the physics in place of MuJoCo, as ``plant(model, obstacles, floor)``.

    Raises:
        InputError: If a file cannot be used.
        StoppedError: If the gate does not start.
    """
    if urdf and body:
        raise InputError("give either a URDF or a body file, not both")
    setup = Setup(
        mechanism=str(mechanism),
        safety=str(safety),
        robot=str(robot),
        urdf=str(urdf),
        body=str(body),
        identification=str(identification),
    )
    mount = to_choice(mount or mount_of_mechanism(setup), "mount", MOUNTS)
    setup = dataclasses.replace(setup, mount=mount)
    if not isinstance(scene, Scene):
        scene = load_scene(scene) if scene else Scene()
    if seed is not None:
        scene = dataclasses.replace(scene, seed=seed)
    loop = rig_of(setup, scene, plant)
    gate = loop.gate
    truth = Truth(loop.simulation, lambda: loop.tuning.mechanism)
    backend = LocalBackend(loop, loop.tuning)
    loop.run(_LONGEST_START, lambda: gate.running)
    if gate.running:
        backend.advance(_SETTLING)
    if not gate.running:
        raise StoppedError(gate.mode, gate.cause or gate.active_fault() or "")
    return SimulatedSession(backend, truth)


def rig_of(setup: Setup, scene: Scene, plant: Engine = MujocoPlant, auto_start: bool = True) -> Rig:
    """What ``gems up`` would start, before its first step."""
    standing = setup.mount == "floor"
    with tempfile.TemporaryDirectory(prefix="gems-") as folder:
        controllers = Path(folder) / CONTROLLERS_FILE
        real = known = describe_robot(setup, controllers)
        if setup.identification:  # It changes what is known of a robot, not the robot.
            real = describe_robot(dataclasses.replace(setup, identification=""), controllers)
    fixed = Robot.from_urdf_text(known)
    files = chosen_files(setup, fixed.model)
    # Only the script itself can change this mechanism, so it may load any plugin.
    tuning = Tuning.from_file(Robot(fixed.model, standing), files["mechanism"], plugins=None)
    gate = Gate(Limits.from_file(fixed, files["safety"]), auto_start=auto_start, standing=standing)
    simulation = Simulation(gate.limits.with_tools(parse_urdf(real)), scene, plant, standing)
    rig = Rig(simulation, tuning.cycle, gate)
    rig.tuning = tuning
    rig.description = known
    return rig


def waiting_session(rig: Rig) -> Session:
    """A session on a rig from `rig_of` whose gate holds the robot until a reset, as on a real one."""
    backend = LocalBackend(rig, rig.tuning)
    while not backend.joint_state().size:
        backend.advance(0.0)
    return Session(backend)
