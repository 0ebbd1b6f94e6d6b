"""`gems commission` on robots of which only the simulator knows the truth."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gems_control.bench.subjects import mesh_arm
from gems_control.bringup.setups import Setup
from gems_control.procedures.commission import INTERRUPTED, Plan, commission
from gems_control.procedures.findings import Findings
from gems_control.reporting.scorecard import Scorecard
from gems_control.scripting.simulated import rig_of, waiting_session
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import load_scene, varied
from gems_control.simulation.wire import Sample
from gems_control.starter.files import ROBOT
from gems_description.model import Array
from gems_description.paths import shipped

SCENES = {"Panda": "franka", "UR5": "ur", "GEMs": "gems"}
FAULTS = {
    "a reversed joint": "{joint} moves against its torque",
    "reversed efforts": "the effort state's sign is reversed",
    "gravity twice": "gets its weight twice",
    "amperes for N m": "if it is in amperes",
}
"""Each fault, and the words that name it."""
_TORQUE_CONSTANT = 4.0  # N m/A


def miswire(rig: Rig, fault: str, joint: int) -> None:
    """Give a rig one of the `FAULTS`, between its gate and its plant. `joint` is the reversed one."""
    simulation = rig.simulation
    signs = np.ones(len(rig.q))
    signs[joint] = -1.0 if fault == "a reversed joint" else 1.0
    efforts = {"reversed efforts": -1.0, "amperes for N m": 1 / _TORQUE_CONSTANT}.get(fault, 1.0)

    def command(torque: Array) -> None:
        weight = simulation.truth.gravity_torque(rig.q) if fault == "gravity twice" else 0.0
        simulation.command(signs * torque + weight)

    def report(sample: Sample) -> None:
        if sample.state is not None:  # A reversed drive believes that it does as it is told.
            sample.state[2] *= efforts * (1.0 if rig.truth.model.plant.effort == "link" else signs)

    rig.gate_end.on_command = command
    rig.on_sample = report


def unattended(rig: Rig, plan: Plan, agree: Callable[[str], bool] = lambda _: True) -> Findings:
    """Commission a rig whose gate waits."""
    with waiting_session(rig) as session:
        findings = commission(session, plan, agree)
    if findings.cut_short == INTERRUPTED:  # That is meant for the whole benchmark.
        raise KeyboardInterrupt
    return findings


def _judge(card: Scorecard, what: str, rig: Rig, findings: Findings) -> None:
    done = findings.robot and not findings.doubts and findings.seconds < 600
    card.check(f"{what}: run", f"{findings.seconds:.0f} s", "ends within 600 s", done)
    for doubt in findings.doubts:
        card.note("", doubt)
    if not findings.robot:
        return

    def errors(key: str, names: Sequence[str]) -> dict[str, float]:
        assert findings.robot
        models = findings.robot.model, rig.truth.model
        pairs = {n: [getattr(model.joints[n].drive, key) for model in models] for n in names}
        return {name: own / true - 1 if true else np.inf for name, (own, true) in pairs.items()}

    names = rig.truth.joint_names
    friction = errors("coulomb_friction", names)
    worst = max(friction, key=lambda name: abs(friction[name]))
    within = sum(abs(error) <= 0.15 for error in friction.values())
    measured = f"{within} of {len(names)}; {friction[worst]:+.0%} at {worst}"
    card.check("  dry friction", measured, "all within 15 %", within == len(names))
    rotors = np.abs(list(errors("reflected_inertia", names).values()))
    card.note("  rotors", f"{np.median(rotors):.0%} off in the median, {rotors.max():.0%} at most")
    gears = errors("stiffness", [name for name, gear in findings.gears.items() if not gear.doubt])
    card.note("  stiffness", ", ".join(f"{n} {e:+.0%}" for n, e in gears.items()) or "none shown")
    assert findings.echo
    card.note("  delay", f"{1e3 * findings.echo.delay:.1f} ms")


def run(seeds: range, seconds: float, parts: Sequence[str]) -> bool:
    card = Scorecard()
    with tempfile.TemporaryDirectory(prefix="gems-") as folder:
        setups = {"GEMs": Setup(robot=str(shipped("config/unmeasured_gems.yaml")))}
        for name in ("Panda", "UR5"):
            arm = mesh_arm(name, Path(folder), unmeasured=True)
            setups[name] = Setup(robot=str(arm.mechanism.with_name(ROBOT)))
        for seed in seeds:
            for name in (name for name in SCENES if not parts or name in parts):
                rig = rig_of(setups[name], varied(load_scene(SCENES[name]), seed), auto_start=False)
                findings = unattended(rig, Plan(seconds))
                _judge(card, f"{name}, seed {seed}", rig, findings)
            if not parts or "faults" in parts:
                _faults(card, setups["UR5"], seed)
    return card.passed


def _faults(card: Scorecard, setup: Setup, seed: int) -> None:
    """On a UR5 whose robot file has the default plant: torques as efforts, and no firmware."""
    file = Path(setup.robot).with_name("plain.yaml")
    text = Path(setup.robot).read_text().replace("adds_gravity: true", "adds_gravity: false")
    file.write_text(text.replace("effort: current", "effort: motor"))
    for fault, words in FAULTS.items():
        scene = varied(load_scene("ur"), seed)
        rig = rig_of(replace(setup, robot=str(file)), scene, auto_start=False)
        joint = seed % len(rig.q)
        miswire(rig, fault, joint)
        findings = unattended(rig, Plan(), lambda stage: "motion:" not in stage)
        words = words.format(joint=rig.truth.joint_names[joint])
        named = findings.faults and all(words in found for found in findings.faults)
        moved = np.degrees(abs(rig.q - rig.truth.ready_pose).max())
        measured = f"{findings.seconds:.1f} s, {moved:.0f} deg away"
        card.check(f"{fault}, seed {seed}", measured, "named, and nothing else", named)
        for doubt in () if named else findings.doubts:
            card.note("", doubt)
