"""Time and memory of ``gems identify`` on a long log, beside a tenth of it and a bare read."""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gems_control.bags import writer
from gems_control.bags.reader import open_bag
from gems_control.dynamics import Robot
from gems_control.identification.excitation import design
from gems_control.reporting.progress import Progress
from gems_control.reporting.scorecard import Scorecard
from gems_control.serialization.cdr import JointStateWriter
from gems_control.simulation.flaws import flawed
from gems_control.simulation.scene import load_scene
from gems_description.errors import GemsError
from gems_description.generate import generate_urdf
from gems_description.model import Array
from gems_description.paths import shipped


def _round_trip(robot: Robot) -> Array:
    """1 kHz states of a flawed robot, over a motion that ends where it began."""
    scene = load_scene(shipped("config/hidden_scene.yaml"))
    random = np.random.default_rng(0)
    true = Robot(flawed(robot.model, scene, random))
    motion = design(robot, robot.ready_pose, 30.0)
    states = np.array([motion.at(t) for t in np.arange(0, motion.duration, 0.001)])
    states[:, 2] = [true.inverse_dynamics(*state, friction=True) for state in states]
    noise = np.array([[scene.position_noise], [scene.velocity_noise], [scene.torque_noise]])
    return np.asarray(states + noise * random.standard_normal(states.shape))


def _steps(count: int) -> Iterator[int]:
    with Progress("writing the log", count) as progress:
        for step in range(count):
            yield step
            progress.advance()


def _write_bag(path: Path, names: list[str], states: Array, count: int) -> None:
    message = JointStateWriter(names)
    with writer.new_bag(path, writer.STATES) as write:
        for step in _steps(count):
            message.position[:], message.velocity[:], message.effort[:] = states[step % len(states)]
            write(writer.STATES, (step + 1) * 10**6, message.serialize((step + 1) * 10**6))


def _write_csv(path: Path, names: list[str], states: Array, count: int) -> None:
    np.savetxt(text := io.StringIO(), states.reshape(len(states), -1), "%.5f", ",")
    lines = text.getvalue().splitlines()
    headings = [f"{name}.{field}" for field in ("position", "velocity", "effort") for name in names]
    with path.open("w") as file:
        file.write(",".join(["time", *headings]) + "\n")
        file.writelines(f"{step / 1000:.3f},{lines[step % len(lines)]}\n" for step in _steps(count))


def _bare_read(path: Path) -> float:
    started = time.perf_counter()
    if path.is_dir():
        with open_bag(path) as bag:
            sum(1 for _ in bag.raw(writer.STATES))
    else:
        np.loadtxt(path, delimiter=",", skiprows=1)
    return time.perf_counter() - started


def _identify(log: Path) -> tuple[float, float]:
    """Seconds, and peak memory [MB], of the whole command."""
    command = ["-m", "gems_control.cli.main", "identify", str(log), "-o", f"{log}.yaml"]
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as process:
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise GemsError("gems identify failed on the benchmark's log")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def run(minutes: float, kind: str) -> bool:
    robot = Robot.from_urdf_text(generate_urdf())
    card = Scorecard()
    print(
        f"GEMs' 31 joints at 1 kHz, as a {kind}; about {90 * minutes:.0f} MB of temporary files",
        flush=True,
    )
    states = _round_trip(robot)
    results = list[float]()
    for length in (minutes / 10, minutes):
        with tempfile.TemporaryDirectory(prefix="gems-") as folder:
            log = Path(folder) / "log"
            write = _write_bag if kind == "bag" else _write_csv
            write(log, robot.joint_names, states, round(60_000 * length))
            seconds, memory = _identify(log)
            card.note(f"{length:g} minutes", f"{seconds:.1f} s, {memory:.0f} MB")
            if not results:
                card.note("  over only reading it", f"{seconds / _bare_read(log):.1f} times")
            results.append(seconds)
    ratio = results[1] / results[0]
    card.check("time for ten times the data", f"{ratio:.1f} times", "11 or less", ratio <= 11)
    card.check("peak memory", f"{memory:.0f} MB", "under 2000", memory < 2000)
    return card.passed
