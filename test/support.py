"""What several test files need."""

import importlib.metadata
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gems_control import Controller, Robot
from gems_control.cli.main import main
from gems_control.runtime.control import ControlCycle
from gems_control.safety import Gate, Limits
from gems_control.simulation.rig import Rig
from gems_control.simulation.simulation import Simulation
from gems_control.vmc.live import LiveController
from gems_description.files.document import Section, nest

ROOT = Path(__file__).parents[1]
GRIP = (0.0, 0.0, -0.06)


def public_urdf(name):
    try:
        files = importlib.metadata.files("example-robot-data")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("needs example-robot-data")
    return Path(next(file for file in files if file.name == name).locate()).resolve()


def gems_command(*arguments, **options):
    command = [sys.executable, "-m", "gems_control.cli.main", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)


def sliders(count):
    """Independent prismatic joints of 1 kg each, across gravity."""
    parts = "".join(
        f"""<link name="m{i}"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
        <joint name="s{i}" type="prismatic"><parent link="base"/><child link="m{i}"/>
        <limit lower="-9" upper="9" effort="1e6" velocity="99"/></joint>"""
        for i in range(count)
    )
    return Robot.from_urdf_text(f'<robot name="sliders"><link name="base"/>{parts}</robot>')


def altered(limits, drive=None, **plant):
    """The same limits, for a robot with other drive data at every joint, or other plant settings."""
    model = limits.robot.model
    joints = {
        name: replace(joint, drive=replace(joint.drive, **drive or {}))
        for name, joint in model.joints.items()
    }
    model = replace(model, joints=joints, plant=replace(model.plant, **plant))
    return Limits(Robot(model), Section(nest(limits.parameters())))


def derivative(function, x, step=1e-6):
    """Central differences, with a column per entry of x."""
    columns = [
        np.subtract(function(x + d), function(x - d)) / (2 * step) for d in step * np.eye(len(x))
    ]
    return np.stack(columns, axis=-1)


def running_rig(robot, mechanism, limits=None, scene=None, true_robot=None, on_sample=None):
    """A mechanism on a simulated robot, through a running gate if there are limits."""
    read = Controller.from_dict if isinstance(mechanism, dict) else Controller.from_file
    if isinstance(mechanism, str):
        mechanism = ROOT / f"config/mechanisms/{mechanism}.yaml"
    cycle = ControlCycle(LiveController(read(robot, mechanism)))
    simulation = Simulation((true_robot or robot).model, scene)
    rig = Rig(simulation, cycle, limits and Gate(limits, auto_start=True))
    rig.on_sample = on_sample or rig.on_sample
    rig.run(0.4)
    return rig


def push_on(rig, force, seconds, link="l_hand", offset=GRIP):
    lever = rig.robot.frame_pose(rig.q, link)[:3, :3] @ offset
    rig.simulation.push(link, [*force, *np.cross(lever, force)], seconds)


def servo_g1(folder):
    """The robot file of a G1 as its own interface is: 500 Hz, servos with gains, no foot sensors."""
    given = folder / "given.yaml"
    given.write_text(f"""
urdf: {public_urdf("g1_29dof_rev_1_0.urdf")}
drives:
  "*": {{reflected_inertia: 0.02, servo_stiffness: 40, servo_damping: 1}}
  "*_hip_*": {{servo_stiffness: 300, servo_damping: 3}}
  "*_knee_*": {{servo_stiffness: 300, servo_damping: 3}}
  "*_ankle_*": {{servo_stiffness: 300, servo_damping: 3}}
  "waist_*": {{servo_stiffness: 300, servo_damping: 3}}
plant: {{rate: 500 Hz, heartbeat: false, command: [position, velocity, kp, kd, effort]}}
""")
    assert main(["init", "--robot", str(given), "-o", str(folder / "g1")]) == 0
    return folder / "g1/robot.yaml"


def servo_arm(folder):
    """The robot file of a Panda with drives like an OpenArm's: 100 Hz, and a servo in each."""
    given = folder / "given.yaml"
    given.write_text(f"""
urdf: {public_urdf("panda.urdf")}
drives: {{"*": {{reflected_inertia: 0.1, servo_stiffness: 70, servo_damping: 2.5}}}}
plant: {{rate: 100 Hz, heartbeat: false, command: [position, velocity, kp, kd, effort]}}
""")
    assert main(["init", "--robot", str(given), "-o", str(folder / "arm")]) == 0
    return folder / "arm/robot.yaml"
