"""The starter files for a description, each read back and checked as a user's would be."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

from gems_control.commissioning.budget import budget, problems_of, usual_speed
from gems_control.dynamics.robot import Robot
from gems_control.legs.build import build_of
from gems_control.safety import Limits
from gems_control.safety.bluntness import bluntness
from gems_control.starter import biped
from gems_control.starter.anatomy import Limb, limbs_of
from gems_control.starter.joint_pages import joint_pages
from gems_control.starter.mechanism_page import mechanism_page
from gems_control.starter.moveit_page import moveit_files
from gems_control.starter.page import Page
from gems_control.starter.robot_page import RobotPage
from gems_control.starter.safety_page import safety_page
from gems_control.starter.vendors import vendor_of
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.stability import Stability
from gems_description.errors import InputError
from gems_description.identification import identified
from gems_description.model import Model
from gems_description.robot_file import RobotFile, adapted_urdf

ROBOT = "robot.yaml"
MECHANISM = "mechanism.yaml"
HANGING = "hanging.yaml"
WALKING = "walking.yaml"
SAFETY = "safety.yaml"


@dataclass
class Starter:
    """What `gems init` has made.

    Attributes:
        robot: The robot that the files describe, with a fixed root.
        tools: The limbs whose tools the mechanism moves.
        stands: Whether the mechanism is for the floor. The one for a gantry is then `HANGING`.
        files: The text of each file, by name.
        notes: What the user should know, one sentence each.
    """

    robot: Robot
    tools: list[Limb]
    stands: bool
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _can_step(model: Model) -> bool:
    try:
        build_of(model)
    except InputError:
        return False
    return True


def _overwhelming_friction(model: Model) -> list[str]:
    """Some descriptions carry a friction that was made up to calm a simulator."""
    stuck = [j.name for j in model.actuated if j.drive.coulomb_friction > j.effort / 2]
    note = (
        f"The friction of {', '.join(stuck[:3])}{' and others' * (len(stuck) > 3)} is over half of "
        "the effort limit, so the gate cannot brake them and will stop. Correct it under 'drives'."
    )
    return [note] if stuck else []


def starter_files(
    given: RobotFile,
    folder: Path,
    *,
    complete: bool = True,
    identification: str | Path = "",
    unmeasured: bool = False,
) -> Starter:
    """Make the files for a robot. Nothing is written.

    Args:
        given: The description, and whatever else the user has said about the robot.
        folder: Where the files will lie.
        complete: Whether to write a robot file that adds guesses to `given`.
        identification: A file of measured values, for which gains and limits are then chosen.
        unmeasured: Whether the robot file allows for all the friction that such drives may have.

    Raises:
        InputError: If the description has a fault that no guess can mend.
    """
    files: dict[str, str] = {}
    notes: list[str] = []
    if complete and given.urdf:
        draft = RobotPage(given.urdf, given, folder, unmeasured)
        files[ROBOT] = draft.page.text
        notes += draft.notes
        given = dataclasses.replace(given, document=draft.page.document(ROBOT))
    urdf = identified(adapted_urdf(given), identification)
    robot = Robot.from_urdf_text(urdf, source=str(given.urdf))
    model = robot.model
    limbs = limbs_of(model)
    try:
        legs = biped.legs_of(model, limbs)
    except biped.CannotStandError as error:
        notes += [] if str(error) in notes else [str(error)]
        legs = []
    if not (biped.has_feet(model, legs) and any(s.kind == "imu" for s in model.sensors)):
        legs = []
    arms = [limb for limb in limbs if limb not in (leg.limb for leg in legs)]

    def gate_for(steps: bool) -> tuple[Page, Limits]:
        page = safety_page(robot, arms or limbs, vendor_of(urdf), steps=steps)
        return page, Limits(robot, page.document(SAFETY))

    speed = usual_speed(gate_for(False)[1])
    for name, used_legs in ((MECHANISM, legs), (HANGING, [])) if legs else ((MECHANISM, []),):
        page = mechanism_page(model, limbs, used_legs, speed=speed)
        Stability(Mechanism(Robot(model, bool(used_legs)), page.document(name))).check()
        files[name] = page.text

    for name, page in joint_pages(model).items():
        Stability(Mechanism(robot, page.document(name))).check()
        files[name] = page.text

    walks = bool(legs) and _can_step(model)
    if walks and (unfit := [p for p in problems_of(gate_for(True)[1], True) if "to step" in p]):
        walks = False
        cause = unfit[0].partition(": ")[2].partition(", and")[0]
        notes.append(f"These files do not make the robot walk: {cause}.")
    if walks:
        page = mechanism_page(model, limbs, legs, walks=True)
        Stability(Mechanism(Robot(model, floating=True), page.document(WALKING))).check()
        files[WALKING] = page.text
        notes.append(f"{SAFETY} permits stepping, during which no contact force is limited.")

    page, limits = gate_for(walks)
    problems = dict.fromkeys(
        [*budget(limits).problems, *(problems_of(limits, True) if legs else ())]
    )
    notes += [f"{SAFETY}: {problem}." for problem in problems]
    notes += [*_overwhelming_friction(model), *bluntness(limits)]
    files[SAFETY] = page.text
    files |= moveit_files(limits) if "trajectory.yaml" in files and not legs else {}
    return Starter(robot, arms, bool(legs), files, notes)
