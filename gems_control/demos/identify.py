"""A robot that is not as declared is identified from its own motion, and then weighs a payload."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from gems_control.bags.logs import joints_of, read_samples
from gems_control.bringup import Setup
from gems_control.demos.story import conclude, stage
from gems_control.dynamics import Robot
from gems_control.identification.excitation import Bounds, design, limb_of
from gems_control.identification.fit import fit_robot
from gems_control.identification.payload import fit_payload
from gems_control.identification.report import report
from gems_control.identification.samples import PERIOD, Samples
from gems_control.nodes.client.excitation import excite
from gems_control.reporting.plots import check_destination, new_figure, save
from gems_control.simulation.flaws import flawed
from gems_control.simulation.scene import load_scene
from gems_description.generate import generate_urdf
from gems_description.identification import identification_text
from gems_description.model import Array
from gems_description.paths import shipped

_SECONDS = 25.0
_WEIGHING = 6.0
_PAYLOAD = 2.0  # kg
_PLOTTED = ("trunk_pitch", "l_shoulder_roll", "r_hip_pitch")


def _record(robot: Robot, setup: Setup, bag: Path, seconds: float, bounds: Bounds) -> Samples:
    # Until the masses are known, the tripwire must allow for more error than it does by default.
    lenient = [] if setup.identification else ["-p", "tripwire.model_error:=0.4"]
    with stage(setup, lambda system: system.commands["safety"].extend(lenient)) as (
        _,
        client,
    ):
        excite(client, bag, seconds, bounds)
    return read_samples(bag, joints_of(robot.model))


def _torques(*robots: Robot) -> Array:
    """What each robot takes for a motion that is unlike the recorded one."""
    motion = design(robots[0], robots[0].ready_pose, 15.0, seed=1)
    states = [motion.at(time) for time in np.arange(0, 15.0, PERIOD)]
    return np.array([[r.inverse_dynamics(*s, friction=True) for s in states] for r in robots])


def _plot(path: Path, robot: Robot, torques: Array) -> None:
    figure, stack = new_figure(len(_PLOTTED))
    styles = (("declared", "tab:orange", 1.2), ("true", "0.8", 4), ("identified", "tab:blue", 1.2))
    for axes, name in zip(stack, _PLOTTED, strict=True):
        for torque, (label, colour, width) in zip(
            torques[..., robot.joint_index(name)], styles, strict=True
        ):
            axes.plot(PERIOD * np.arange(len(torque)), torque, colour, linewidth=width, label=label)
        axes.set_ylabel(f"{name} [N m]")
    stack[0].legend(ncols=3)
    stack[-1].set_xlabel("time of a motion that the fit never saw [s]")
    save(figure, path, "gems demo")


def tell(plot: Path, view_port: int = 0) -> bool:
    """Run the story, and say whether it happened."""
    check_destination(plot)
    declared = Robot.from_urdf_text(generate_urdf())
    hidden = shipped("config/hidden_scene.yaml")
    setup = Setup(
        scene=str(hidden), lockstep=True, speed=1.0 if view_port else 10.0, view_port=view_port
    )
    with tempfile.TemporaryDirectory(prefix="gems-") as name:
        folder = Path(name)
        file = folder / "identification.yaml"
        loaded = folder / "scene.yaml"
        print(
            "The simulator hides a robot whose links are each 25 % off, with other friction, and noise."
        )
        print(f"Moving it through the gate for {_SECONDS:g} s, and recording a bag.\n", flush=True)
        samples = _record(declared, setup, folder / "body", _SECONDS, Bounds())
        fit = fit_robot(declared, samples)
        print(*report(fit, samples), sep="\n")
        file.write_text(identification_text(fit.robot.model, fit.links))
        identified = declared.with_identification(file)

        print(f"\nStarting again with that file, and {_PAYLOAD:g} kg in the left hand.", flush=True)
        load = f"payloads: {{load: {{frame: l_hand, mass: {_PAYLOAD}, offset: [0, 0, -0.06]}}}}"
        loaded.write_text(f"{hidden.read_text()}{load}\n")
        setup = replace(setup, scene=str(loaded), identification=str(file))
        samples = _record(
            declared, setup, folder / "load", _WEIGHING, Bounds(limb_of(declared, "l_hand"))
        )
        mass = fit_payload(identified, samples, "l_hand").mass

    scene = load_scene(hidden)
    true = Robot(flawed(declared.model, scene, np.random.default_rng(scene.seed)))
    torques = _torques(declared, true, identified)
    _plot(plot, declared, torques)
    errors = {
        "torque error on held-out motion": fit.totals,
        "the same against the simulator's truth": np.sqrt(
            ((torques[::2] - torques[1]) ** 2).mean(axis=(1, 2))
        ),
    }
    checks = [
        (what, f"{before:.2f} to {after:.2f} N m", "a fifth or less", before >= 5 * after)
        for what, (before, after) in errors.items()
    ]
    checks.append(
        ("payload", f"{mass:.3f} kg", f"{_PAYLOAD:g} within 0.05", abs(mass - _PAYLOAD) <= 0.05)
    )
    return conclude(checks, plot)
