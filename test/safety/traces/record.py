"""Records what the gate gets and sends in three runs. Run it after a change that is meant to show.

Inputs are rounded before the gate sees them, so that the files are small and still exact.
"""

import sys
from pathlib import Path

import numpy as np

from gems_control import Robot
from gems_control.runtime.steering import send_velocity
from gems_control.safety import Limits
from gems_control.simulation.rig import FLAWS, STANDING_FLAWS, Rig
from gems_control.simulation.scene import Scene
from gems_description.generate import generate_urdf
from gems_description.paths import shipped

FOLDER = Path(__file__).parent


def rounded(values, bits):
    return np.round(np.multiply(values, 2.0**bits)) / 2.0**bits


def hanging(rig):
    rig.run(0.4)
    rig.set(components__l_pull__max_force=200, coordinates__l_hand__goal_speed=3.0)
    rig.set(coordinates__l_hand__goal=[0.1, 0.05, 0.55])
    rig.run(1.0)
    rig.simulation.push("r_hand", [0, -60, 0, 0, 0, 0], 0.05)
    rig.run(0.3)


def standing(rig):
    rig.run(0.5)
    rig.set(coordinates__centre__goal=rig.goal("centre") - (0, 0, 0.15))
    rig.set(coordinates__centre__goal_speed=0.3)
    rig.run(0.6)
    rig.simulation.push("l_shank", [120, 0, 0, 0, 0, 0], 0.1)
    rig.run(0.5)


def walking(rig):
    rig.run(0.6)
    for _ in range(30):
        send_velocity(rig.tuning.cycle, 0.5, 0, 0)
        rig.run(0.05)
    rig.law = None
    rig.run(0.6)


def record(story, mechanism, on_feet):
    limits = Limits.from_file(Robot.from_urdf_text(generate_urdf()), shipped("config/safety.yaml"))
    scene = Scene(mass_error=0.05, seed=1, **(STANDING_FLAWS if on_feet else FLAWS))
    rig = Rig.from_limits(limits, shipped(f"config/mechanisms/{mechanism}.yaml"), scene, on_feet)
    rows = []

    def take_sample(sample):
        sample.state = rounded(sample.state, np.array([[15], [10], [4]]))
        sample.imu = rounded(sample.imu, 16) if on_feet else None
        sample.loads = rounded(sample.loads, 4).tolist()
        sample.battery = tuple(rounded(sample.battery, 8).tolist())
        rows.append({"state": sample.state, "loads": sample.loads, "battery": sample.battery})
        rows[-1]["imu"] = sample.imu if on_feet else []

    def take_request(request):
        if request:
            request.torque = rounded(request.torque, 4)
        rows[-1]["request"] = request.torque if request else np.full(len(rig.q), np.nan)
        rows[-1]["claim"] = bool(request and request.stepping)
        return request

    rig.on_sample = take_sample
    rig.on_request = take_request
    rig.on_step = lambda: rows[-1].update(command=rounded(rig.gate.output, 4), gate=rig.gate.state)
    story(rig)
    print(*rig.gate_end.states, sep="\n")
    tables = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    tables = {k: t.astype(np.float32) if t.dtype == float else t for k, t in tables.items()}
    np.savez_compressed(FOLDER / story.__name__, **tables)


if __name__ == "__main__":
    stories = {"hanging": "reach", "standing": "stand", "walking": "walk"}
    for name in sys.argv[1:] or stories:
        record(globals()[name], stories[name], on_feet=name != "hanging")
