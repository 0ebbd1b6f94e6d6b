"""Robots with drives as bad as hardware's. Each seed is another robot of the same make."""

import dataclasses
import math
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from gems_control.bench import subjects
from gems_control.bench.commissioning import unattended
from gems_control.bringup.setups import Setup
from gems_control.procedures.commission import Plan
from gems_control.procedures.files import write_files
from gems_control.procedures.floor import commission_standing
from gems_control.safety import Gate
from gems_control.scripting import RefusedError
from gems_control.scripting.simulated import SimulatedSession, rig_of, simulate, waiting_session
from gems_control.simulation.rig import Rig
from gems_control.simulation.scene import load_scene, varied
from gems_control.starter.files import ROBOT, WALKING
from gems_description.model import Array
from gems_description.paths import shipped

ROBOTS = {
    "Panda": "franka",
    "UR5": "ur",
    "GEMs hanging": "gems",
    "GEMs standing": "gems",
    "G1 standing": "g1",
}
"""Each with its shipped scene."""
STANDING = ("GEMs standing", "G1 standing")


class Specimen:
    """One robot of a make, with its unedited generated or shipped files.

    Args:
        name: Among `ROBOTS`.
        seed: Draws its flaws.
        folder: For its files.
        kept: A folder in which identification files stay from run to run.
    """

    def __init__(self, name: str, seed: int, folder: Path, kept: Path | None = None) -> None:
        self.name = name
        self.folder = folder
        self.scene = varied(load_scene(ROBOTS[name]), seed)
        self.random = np.random.default_rng([seed, 1])
        self.standing = name in STANDING
        self._make = name.split()[0]
        self._identification = (kept or folder) / f"{self._make}_{seed}.yaml"
        self.options: dict[str, Any] = {"mount": "floor" if self.standing else "gantry"}
        if self._make == "GEMs":
            self.subject = subjects.gems(self.standing)
        else:
            self.generate("guessed")

    def generate(self, name: str, identification: Path | str = "") -> None:
        """Write the files of `gems init` into a new subfolder, and use them."""
        folder = self.folder / name
        folder.mkdir()
        arm = subjects.mesh_arm(self._make, folder, identification, unmeasured=True)
        self.subject = dataclasses.replace(arm, standing=self.standing)
        self.options |= {"robot": arm.mechanism.with_name(ROBOT), "identification": identification}

    def commission(self) -> None:
        """Run `gems commission` with the root fixed, and then standing, and use the file that it writes.

        Raises:
            RefusedError: If that has doubts.
        """
        file = self._identification
        if not file.exists():
            robot = self.options.get("robot", shipped("config/unmeasured_gems.yaml"))
            rig = rig_of(Setup(robot=str(robot)), self.scene, auto_start=False)
            findings = unattended(rig, Plan())
            if findings.doubts:
                raise RefusedError(f"commissioning: {findings.doubts[0]}")
            shutil.move(write_files(findings, [], self.folder / "measured.yaml")[0], file)
        self.options["identification"] = file
        if self._make != "GEMs":
            self.generate("identified", file)
        if self.standing:
            copy = self.options["identification"] = self.folder / f"standing_{file.name}"
            shutil.copy(file, copy)
            with waiting_session(rig_of(self._setup(), self.scene, auto_start=False)) as session:
                commission_standing(session, copy)

    def _setup(self, **more: str) -> Setup:
        fields: dict[str, Any] = {key: str(value) for key, value in self.options.items()}
        fields |= more
        return Setup(**fields)

    def start(self) -> SimulatedSession:
        return simulate(scene=self.scene, **self.options)

    def rig(self, walks: bool = False, limits: dict[str, Any] | None = None, **scene: Any) -> Rig:
        """Running, with these changes to its `limits` and `scene`. On feet it counts its footfalls."""
        robot = self.options.get("robot")
        walking = str(robot.with_name(WALKING)) if robot else "walk"
        rig = rig_of(
            self._setup(mechanism=walking if walks else ""),
            dataclasses.replace(self.scene, **scene),
        )
        if limits:
            rig.gate = Gate(
                rig.gate.limits.changed(limits), auto_start=True, standing=self.standing
            )
        if self.standing:
            rig.settle(1.5)
            rig.on_step = rig.count_footfalls
        else:
            rig.run(0.5)
        return rig

    def goal_near(self, home: Array) -> Array:
        """Within 15 cm along each axis. A hand of GEMs has it before the body, on its own side."""
        side = (1, math.copysign(1, home[1]), 1)
        if self._make == "GEMs":
            return self.random.uniform((0.25, 0.2, 0.05), (0.4, 0.4, 0.4)) * side
        if self.standing:
            return home + self.random.uniform(0, 0.1, 3) * side
        return home + self.random.uniform(-0.15, 0.15, 3)
