"""The robot file that `gems init` writes. Each section is guessed from the model so far."""

import copy
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gems_control.dynamics.robot import Robot
from gems_control.starter import biped, repairs
from gems_control.starter.anatomy import accessories, limbs_of
from gems_control.starter.grippers import grippers_section
from gems_control.starter.page import GUESS, Page, metres, position, quantity
from gems_control.starter.poses import bent_pose
from gems_control.starter.vendors import vendor_of
from gems_description.adaptation import SECTIONS, UNITS, adapt
from gems_description.files.document import Section
from gems_description.model import Model
from gems_description.packages import Packages
from gems_description.robot_file import RobotFile
from gems_description.rotors import (
    guessed_friction_uncertainty,
    guessed_inertia_uncertainty,
    guessed_rotor_inertia,
    has_placeholder_limits,
    lightest_rotor_inertia,
)
from gems_description.urdf_reader import parse_urdf, parse_xml, read_urdf_text
from gems_description.urdf_writer import to_text

_PLANT = {
    "rate": ("1000 Hz", "of the joint states"),
    "controller": (
        "effort_controller",
        "the name of the forward controller that takes our torques",
    ),
    "adds_gravity": (False, "whether the firmware carries the robot's weight"),
    "assumes_upright": (None, "whether it does so as if its base stood upright"),
    "friction_compensation": (None, "the share of the friction that the firmware makes up for"),
    "effort": ("motor", "what the effort state is: motor, link, current or none"),
    "command": (None, "the command interfaces that each joint needs at once"),
    "speed_scaling": (None, "is zero while the robot has stopped itself"),
    "heartbeat": (False, "whether the drives hold by themselves when the gate falls silent"),
}


class RobotPage:
    """Drafts the robot file of a description.

    Args:
        urdf: The URDF or xacro file.
        given: What the user has said already. Its sections are kept, and not guessed.
        folder: Where the file will lie.
        unmeasured: Whether to guess how uncertain the drives are, though that blunts the tripwire.

    Attributes:
        page: The file.
        notes: What the user should know, one sentence each.
    """

    def __init__(self, urdf: Path, given: RobotFile, folder: Path, unmeasured: bool) -> None:
        self._unmeasured = unmeasured
        self._source = str(urdf)
        self._given = given.document
        self._packages = Packages(given.packages, urdf)
        text = read_urdf_text(urdf, given.xacro, self._packages)
        self._element = parse_xml(text, self._source)
        self._vendor = vendor_of(to_text(copy.deepcopy(self._element)))
        self._guesses: dict[str, Any] = {}
        self._comments: dict[str, str] = {}
        self.notes = [self._vendor.warning] if self._vendor and self._vendor.warning else []

        self._guess_joints()
        self._offer(
            "grippers",
            grippers_section(self._model(), self._vendor),
            f"{GUESS}: how each gripper opens. On a real robot it also needs its action, or the "
            "topic of its position controller, or a controller of its efforts.",
        )
        self._guess_drives()
        legs = self._guess_feet()
        self._guess_ready(legs)

        self.page = Page(
            f"What is particular to {self._element.get('name', 'this robot')}, laid over its "
            f"unedited description. Check each {GUESS} before the real robot moves."
        )
        self.page.section(
            "urdf",
            _path_from(folder, urdf),
            "Without this key, attaching takes the running robot's own /robot_description.",
        )
        if given.xacro:
            self.page.entry("xacro", given.xacro)
        if given.packages:
            self.page.entry("packages", [_path_from(folder, path) for path in given.packages])
        for key in SECTIONS:
            if key in self._given:
                self.page.section(key, self._given.data[key])
            elif key in self._guesses:
                self.page.section(key, self._guesses[key], self._comments[key])
        if "plant" not in self._given:
            self._add_plant()

    def _offer(self, key: str, value: Any, comment: str = "") -> None:
        self._guesses.pop(key, None)
        if value:
            self._guesses[key] = value
            self._comments[key] = comment

    def _model(self) -> Model:
        element = copy.deepcopy(self._element)
        plant = {"plant": self._vendor.plant} if self._vendor else {}
        adapt(element, Section(plant | self._guesses | self._given.data, self._given.source))
        return parse_urdf(to_text(element), self._source)

    def _guess_joints(self) -> None:
        element = self._element
        undrivable = repairs.undrivable(element)
        free = [
            joint.get("name")
            for joint in element.iterfind("joint")
            if joint.get("type") != "fixed" and joint.find("mimic") is None
        ]
        self._offer("joints", [name for name in free if name not in undrivable])
        self._offer("limits", repairs.missing_limits(element))
        self._offer(
            "links",
            repairs.mended_links(element),
            f"{GUESS}: no body has the inertia that the description gives these links.",
        )
        model = self._model()
        if "joints" not in self._given:
            model = model.with_passive(accessories(model))
        comment = "The joints that we drive. Any other is passive: read if published, else still."
        if passive := [joint.name for joint in model.passive]:
            listed = ", ".join(passive[:4]) + (" and more" if len(passive) > 4 else "")
            comment += f" {GUESS}: {listed} should be passive."
        self._offer("joints", [joint.name for joint in model.actuated], comment)
        self._offer(
            "limits",
            repairs.missing_limits(element, model),
            f"{GUESS}: the description lacks these limits, and the gate enforces them. An effort "
            "is twice what the joint's load can take.",
        )

    def _guess_drives(self) -> None:
        model = self._model()
        vendor = self._vendor
        published = vendor if vendor and len(vendor.rotors) == len(model.actuated) else None
        uncertain = self._unmeasured
        rotor = guessed_rotor_inertia
        if has_placeholder_limits(model):
            rotor = lightest_rotor_inertia
            self.notes.append(
                "Every joint has the same round effort and speed, which look like placeholders. "
                "The gate enforces them, so give the true ones under 'limits'. The rotors are guessed low."
            )
        drives = {}
        for index, joint in enumerate(model.actuated):
            guess = {}
            if not joint.drive.reflected_inertia and published:
                guess["reflected_inertia"] = published.rotors[index]
            elif not joint.drive.reflected_inertia:
                guess["reflected_inertia"] = rotor(model, joint)
                if uncertain:
                    guess["inertia_uncertainty"] = guessed_inertia_uncertainty(model, joint)
            if published and not joint.drive.coulomb_friction:
                friction = published.friction[index]
                guess |= {"coulomb_friction": friction, "friction_uncertainty": friction}
            elif uncertain and not joint.drive.friction_uncertainty:
                guess["friction_uncertainty"] = guessed_friction_uncertainty(model, joint)
            if vendor and vendor.servo and len(model.actuated) % len(vendor.servo) == 0:
                gains = vendor.servo[index % len(vendor.servo)]
                guess |= zip(("servo_stiffness", "servo_damping"), gains, strict=True)
            if guess:
                slides = joint.kind == "prismatic"
                drives[joint.name] = {k: quantity(x, UNITS[k][slides], 3) for k, x in guess.items()}
        if not (uncertain or published):
            self.notes.append(
                "Friction that is not declared may stop it falsely. To measure that with gems "
                "commission, write the files with --unmeasured."
            )
        basis = f"as published for {published.name}" if published else "from the joint's limits"
        self._offer(
            "drives",
            drives,
            f"{GUESS}: each rotor's inertia times its gear ratio squared, and its friction, {basis}. "
            "The stable gains depend on the rotor. An uncertainty says how much more there may be: "
            "it blunts the gate's sense of force, and slows the robot. An identification replaces "
            "these.",
        )

    def _guess_feet(self) -> list[biped.Leg]:
        model = self._model()
        try:
            legs = biped.legs_of(model, limbs_of(model))
            feet: dict[str, Any] = {}
            for leg in legs if not ("feet" in self._given or biped.has_feet(model, legs)) else ():
                size, centre = biped.sole_of(self._element, model, leg.foot, self._packages)
                feet[leg.foot] = {"size": metres(*size), "centre": metres(*centre)}
                for sensor in model.sensors:
                    if (sensor.kind, sensor.link) == ("force_torque", leg.foot):
                        feet[leg.foot]["sensor"] = sensor.name
                if "sensor" not in feet[leg.foot] and len(leg.limb.joints) >= 6:
                    feet[leg.foot]["load"] = "estimated"
        except biped.CannotStandError as error:
            self.notes.append(str(error))
            return []
        self._offer(
            "feet",
            feet,
            f"{GUESS}: each sole's length, width and centre in metres, in its link's frame. "
            "An estimated load comes from the leg's torques. A sensor is better: for one, write its "
            "WrenchStamped topic in place of that, as topic: NAME.",
        )
        if legs and not any(sensor.kind == "imu" for sensor in model.sensors):
            self._offer(
                "imu",
                {"link": biped.imu_link(model)},
                f"{GUESS}: the link whose motion imu_sensor_broadcaster/imu reports.",
            )
        return legs

    def _guess_ready(self, legs: list[biped.Leg]) -> None:
        robot = Robot(self._model())
        joints = robot.model.joints
        limbs = [
            limb
            for limb in limbs_of(robot.model)
            if limb.name not in {leg.limb.name for leg in legs}
        ]
        usual = [math.radians(angle) for angle in self._vendor.ready] if self._vendor else []
        if len(usual) == robot.nv and all(
            joint.soft[0] < angle < joint.soft[1]
            for joint, angle in zip(robot.model.actuated, usual, strict=True)
        ):
            pose = dict(zip(robot.joint_names, usual, strict=True))
        else:
            pose = bent_pose(robot, limbs)
        if legs:
            pose |= biped.crouch(robot, legs, pose)
        self._offer(
            "ready",
            {
                name: position(joints[name], pose[name])
                for name in robot.joint_names
                if name in pose and (pose[name] or joints[name].ready)
            },
            f"{GUESS}: a pose with bent limbs, not checked for collisions. A simulation starts in "
            "it, and gains are judged there.",
        )

    def _add_plant(self) -> None:
        known: Mapping[str, Any] = self._vendor.plant if self._vendor else {}
        if self._unmeasured and "friction_compensation" in known:
            known = {**known, "friction_compensation": "0 %"}
            self.notes.append("To commission it, switch its firmware's friction compensation off.")
        basis = f"as for {self._vendor.name}" if self._vendor and known else "the usual values"
        self.page.section(
            "plant",
            {},
            f"{GUESS}: how the drives and their ros2_control plugin behave; {basis}. A wrong "
            "adds_gravity makes the robot rise or sink.",
        )
        beats = self._element.find("ros2_control/gpio[@name='heartbeat']") is not None
        for key, (default, meaning) in _PLANT.items():
            value = beats if key == "heartbeat" else known.get(key, default)
            if value is not None:
                self.page.entry(key, value, depth=1, note=meaning)
        if known.get("effort") == "current":
            self.page.comment("Currents are of use only with a torque_constant under 'drives'.", 1)


def _path_from(folder: Path, path: Path) -> str:
    """Relative if it lies in `folder` or beside it, so that a project can be moved as a whole."""
    folder = folder.resolve()
    path = path.resolve()
    if path.is_relative_to(folder):
        return str(path.relative_to(folder))
    if path.is_relative_to(folder.parent) and len(folder.parent.parts) > 2:
        return str(".." / path.relative_to(folder.parent))
    return str(path)
