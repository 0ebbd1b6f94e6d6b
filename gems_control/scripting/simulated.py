"""`simulate`: the nodes' own cycles and a simulated robot, in the script's process."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.bringup.controllers import CONTROLLERS_FILE
from gems_control.bringup.descriptions import describe_robot
from gems_control.bringup.setups import MOUNTS, Setup, chosen_files, find_file, mount_of_mechanism
from gems_control.dynamics import Robot
from gems_control.identification.tap import Tap
from gems_control.runtime import goals, steering
from gems_control.runtime.contacts import ContactWrenches, Touch
from gems_control.runtime.limit_changes import LimitChanges
from gems_control.runtime.progress import GoalStatus, Progress
from gems_control.runtime.tuning import Tuning
from gems_control.runtime.values import FEEDBACK_PERIOD, Values
from gems_control.safety import Gate, Limits
from gems_control.scripting.errors import StoppedError
from gems_control.scripting.observing import GateState
from gems_control.scripting.session import Session
from gems_control.scripting.truth import Truth
from gems_control.simulation.mujoco_plant import MujocoPlant
from gems_control.simulation.plant import Engine
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import Scene, load_scene
from gems_control.simulation.simulation import Simulation
from gems_control.simulation.wire import Sample
from gems_control.vmc import JointTrajectory
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parts import Part
from gems_description.errors import GemsError, InputError, unknown
from gems_description.files.document import to_choice
from gems_description.model import Array
from gems_description.urdf_reader import parse_urdf

File = str | Path
_LONGEST_START = 3.0  # s in which the gate must run
_SETTLING = 0.5  # s more, in which it blends in the mechanism


class LocalBackend:
    """A `Backend` whose time passes only in `advance`.

    Attributes:
        on_step: Called after each step of the simulation.
    """

    def __init__(self, loop: Rig, tuning: Tuning) -> None:
        self.on_step: list[Callable[[], object]] = []
        self._loop = loop
        self._gate = loop.gate
        self._tuning = tuning
        self._cycle = tuning.cycle
        self._progress = Progress(self._cycle)
        self._wrenches = ContactWrenches(self._gate.limits)
        self._limit_changes: LimitChanges | None = None
        self._steps_per_report = max(round(FEEDBACK_PERIOD / loop.simulation.period), 1)
        self._state = np.zeros(0)
        self._alter = loop.on_sample
        loop.on_sample = self._keep

    def _keep(self, sample: Sample) -> None:
        self._alter(sample)
        if sample.state is not None:
            self._state = sample.state

    @property
    def mechanism(self) -> Mechanism:
        return self._tuning.mechanism

    def time(self) -> float:
        return self._loop.simulation.time

    def advance(self, seconds: float) -> None:
        simulation = self._loop.simulation
        for _ in range(max(round(seconds / simulation.period), 1)):
            self._loop.step()
            if simulation.steps % self._steps_per_report == 0:
                self._report()
            for callback in self.on_step:
                callback()

    def _report(self) -> None:
        """Stand for the topics that go from the gate to vmc, and for vmc's timer."""
        self._progress.update()
        for name in self._cycle.live.controller.force_loops:
            point = self.mechanism.structure.get(f"components.{name}.point")
            if point and (touch := Touch.of(self._gate)):
                force = self._wrenches.at(point, touch)[:3]
                goals.send_force(self._cycle, name, self._wrenches.frame, force)

    def gate_states(self) -> Sequence[str]:
        return self._loop.gate_end.states

    def joint_state(self) -> Array:
        return self._state

    @contextlib.contextmanager
    def tap(self) -> Iterator[Tap]:
        tap = Tap()
        end = self._loop.gate_end
        send = end.on_command

        def overhear(torque: Array) -> None:
            tap.commands.append((end.sample.stamp, torque.copy()))
            send(torque)

        def keep() -> None:
            if end.sample.state is not None:
                tap.states.append((end.sample.stamp, end.sample.state))
            if (margin := self._gate.checks.monitors["tripwire"].margin()) is not None:
                tap.margins.append(margin)

        end.on_command = overhear
        self.on_step.append(keep)
        try:
            yield tap
        finally:
            end.on_command = send
            self.on_step.remove(keep)

    def root_pose(self) -> Array:
        state = self._loop.gating.root_state()
        assert state
        return state[1]

    def _values(self) -> Values:
        if not self._cycle.live.has_started:
            self.advance(0.0)
        if not (values := Values.of(self._cycle)):
            raise GemsError(f"vmc cannot run: {self._cycle.fault}")
        return values

    def value(self, part: Part) -> Array:
        return self._values().value(part)

    def setpoint(self, part: Part) -> Array:
        return self._values().setpoint(part)

    def wrench(self, point: str) -> Array:
        if not (touch := Touch.of(self._gate)):
            raise StoppedError(*GateState.of(self._gate.state))
        return self._wrenches.at(point, touch)

    def status(self, part: Part) -> GoalStatus:
        return self._progress.statuses.get(part.name, GoalStatus())

    def send_pose(
        self, part: Part, frame: str, position: Array | None, orientation: Array | None, stamp: int
    ) -> None:
        with self._progress.receiving(part.name, stamp) as moved:
            moved += goals.send_pose(self._cycle, part, frame, position, orientation)

    def send_joints(self, part: Part, positions: Mapping[str, float], stamp: int) -> None:
        with self._progress.receiving(part.name, stamp) as moved:
            moved += goals.send_joints(self._cycle, part, list(positions), list(positions.values()))

    def send_path(self, part: Part, path: goals.PosePath | None) -> None:
        with self._progress.receiving(part.name) as moved:
            moved += goals.send_path(self._cycle, part, path)

    def send_trajectory(self, part: Part, trajectory: JointTrajectory | None) -> None:
        with self._progress.receiving(part.name) as moved:
            moved += goals.send_trajectory(self._cycle, part.name, trajectory)

    def walks(self) -> bool:
        return self.mechanism.walks

    def gait_status(self) -> GoalStatus:
        return self._progress.statuses.get(steering.GAIT, GoalStatus())

    def send_velocity(self, forward: float, left: float, turn_rate: float) -> None:
        steering.send_velocity(self._cycle, forward, left, turn_rate)

    def send_destination(self, frame: str, position: Array, orientation: Array) -> None:
        with self._progress.receiving(steering.GAIT):
            steering.send_destination(self._cycle, frame, position.tolist(), orientation.tolist())

    def parameters(self, node: str) -> dict[str, Any]:
        if _is_gate(node):
            return self._gate.limits.parameters()
        return self.mechanism.parameters() | {"mechanism": self._tuning.path}

    def set(self, node: str, values: Mapping[str, Any]) -> None:
        if _is_gate(node):
            self._limit_changes = self._limit_changes or LimitChanges(self._loop.gating)
            self._limit_changes.set(values)
            return
        self._tuning.propose_parameters(values, lambda name: find_file(name, "mechanism"))[1]()
        if not self._cycle.live.has_started:
            self.advance(0.0)

    def trigger(self, service: str) -> None:
        gating = self._loop.gating
        actions: dict[str, Callable[[], object]] = {
            "stop": lambda: self._gate.stop("asked for on safety/stop"),
            "reset": gating.reset,
            "tare": self._gate.tare,
        }
        actions[service]()
        gating.announce(self._loop.gate_end)

    def close(self) -> None:
        self._loop.simulation.plant.close()


def _is_gate(node: str) -> bool:
    if node not in ("vmc", "safety"):
        raise InputError(unknown("node", node, ("vmc", "safety")))
    return node == "safety"


class SimulatedSession(Session):
    """A `Session` that also knows what really happens.

    Attributes:
        truth: The simulator's own state.
    """

    def __init__(self, backend: LocalBackend, truth: Truth) -> None:
        super().__init__(backend)
        self.truth = truth
        self._on_step = backend.on_step

    def log(self, measure: Callable[[], Any]) -> list[Any]:
        """A list that gets the result of `measure` after each step of the simulation from now on."""
        results: list[Any] = []
        self._on_step.append(lambda: results.append(measure()))
        return results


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
    return rig


def waiting_session(rig: Rig) -> Session:
    """A session on a rig from `rig_of` whose gate holds the robot until a reset, as on a real one."""
    backend = LocalBackend(rig, rig.tuning)
    while not backend.joint_state().size:
        backend.advance(0.0)
    return Session(backend)
