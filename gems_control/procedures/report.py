"""Commissioning's findings in words: what was measured, how well, and what the tripwire can feel."""

import math
import textwrap
from dataclasses import replace

import numpy as np

from gems_control.commissioning.budget import pushes_felt
from gems_control.identification import report as fitted
from gems_control.procedures.findings import Findings
from gems_control.safety import Limits
from gems_control.safety.bluntness import hidden_force
from gems_description.files.document import Section, nest
from gems_description.identification import DRIVE_KEYS


def report(findings: Findings) -> list[str]:
    """The lines of the report. It has a part for each stage that got anywhere."""
    robot = findings.limits.robot
    lines = [f"{robot.model.name}, commissioned in {findings.seconds:.0f} s of its own time."]
    for part in (_wiring, _response, _drives, _gears, _masses, _tripwire):
        if more := part(findings):
            lines += ["", *more]
    verdicts = [f"Do not use this yet: {doubt}." for doubt in findings.doubts]
    return [*lines, "", *(verdicts or ["No fault was found."])]


def _wrapped(*sentences: str) -> list[str]:
    return textwrap.wrap(" ".join(sentences), 100)


def _number(value: float, deviation: float = math.nan) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.3g}" + ("" if math.isnan(deviation) else f" ± {2 * deviation:.2g}")


def _wiring(findings: Findings) -> list[str]:
    if not findings.nudges:
        return []
    robot = findings.limits.robot
    unit = "A" if robot.model.plant.effort == "current" else "N m"
    gains = findings.gains or np.full((2, robot.nv), math.nan)
    lines = [
        "Wiring. Torques are in N m, or N for a sliding joint, and ± is two standard deviations.",
        f"  {'':<24}{'sign':>10}{'comes loose at':>16}{f'effort [{unit}/N m]':>20}",
    ]
    for (name, nudge), *gain in zip(findings.nudges.items(), *gains, strict=False):
        sign = ("reversed", "stuck", "right")[nudge.sign + 1]
        lines.append(f"  {name:<24}{sign:>10}{_number(nudge.breakaway):>16}{_number(*gain):>20}")
    if math.isnan(findings.carried):
        lines.append("Gravity was not checked: that takes a pose in which some joint bears weight.")
    else:
        lines.append(f"Holding the robot takes {findings.carried:.0%} of its declared weight.")
    if unit == "A" and not all(joint.drive.torque_constant for joint in robot.model.actuated):
        lines += _wrapped(
            "The gate goes by its commands where a drive has no torque_constant.",
            "To have it use the currents, give one over the last column in the robot file.",
        )
    return lines


def _response(findings: Findings) -> list[str]:
    if not (echo := findings.echo):
        return []
    if math.isnan(echo.delay):
        return ["The delay could not be measured: the commands had no clear echo within 50 ms."]
    declared = findings.limits["timing.plant_delay"]
    late = echo.delay > declared + findings.limits.robot.model.plant.period / 2
    return _wrapped(
        f"A command takes effect after {1e3 * echo.delay:.1f} ms, with the nodes' latency and the",
        f"drives' own lag. The safety file's timing.plant_delay is {1e3 * declared:g} ms.",
        late
        * "Raise that and the mechanism's loop.delay, so that gains are judged for this delay.",
    )


def _drives(findings: Findings) -> list[str]:
    if not (findings.drives and findings.robot):
        return []
    lines = [
        "Drives, in SI. At rest, friction may be higher by the unknown part.",
        f"  {'':<24}{'dry friction':>16}{'unknown':>9}{'viscous':>9}{'by load':>9}{'rotor':>18}",
    ]
    for joint in findings.robot.model.actuated:
        if not (losses := findings.drives.losses.get(joint.name)):
            lines.append(f"  {joint.name:<24}slid too little, and stays as declared")
            continue
        drive = joint.drive
        lines.append(
            f"  {joint.name:<24}{_number(drive.coulomb_friction, losses.friction_deviation):>16}"
            f"{drive.friction_uncertainty:>9.2f}{drive.viscous_friction:>9.2f}"
            f"{drive.load_friction:>9.1%}"
            f"{_number(drive.reflected_inertia, losses.rotor_deviation):>18}"
        )
    return [*lines, "A motor that is stronger than it believes shows as that much less of each."]


def _gears(findings: Findings) -> list[str]:
    if not findings.gears:
        return []
    lines = [
        "Gears. A stiffness with a remark is not stored.",
        f"  {'':<24}{'stiffness':>10}{'resonance [Hz]':>16}",
    ]
    for name, (stiffness, resonance, doubt) in findings.gears.items():
        numbers = ["-"] * 2 if math.isnan(stiffness) else [f"{stiffness:.0f}", f"{resonance:.0f}"]
        lines.append(f"  {name:<24}{numbers[0]:>10}{numbers[1]:>16}  {doubt}".rstrip())
    return lines


def _masses(findings: Findings) -> list[str]:
    if not (drives := findings.drives):
        return []
    fit = drives.fit  # What it says of the drives is superseded by their own table.
    of_links = {term: names for term, names in fit.undetermined.items() if term not in DRIVE_KEYS}
    fit = replace(fit, undetermined=of_links, link_friction=0 * fit.link_friction)
    return ["Masses and sensor biases.", *fitted.figures(fit)]


def _tripwire(findings: Findings) -> list[str]:
    if not findings.robot:
        return []
    both = findings.limits, Limits(findings.robot, Section(nest(findings.limits.parameters())))
    lines = [
        "What the tripwire can feel, with the present safety file.",
        f"  {'':<48}{'before':>10}{'now':>10}",
    ]

    def row(what: str, forces: list[float]) -> str:
        cells = (f"{force:.0f} N" if force < math.inf else "not felt" for force in forces)
        return f"  {what:<48}" + "".join(f"{cell:>10}" for cell in cells)

    for point in findings.limits.points:
        hidden = [hidden_force(limits, point.frame, point.offset) for limits in both]
        lines.append(row(f"unknown friction may hide, at {point.name}", hidden))
    before, now = map(pushes_felt, both)
    lines += [row(f"a sudden push stops, on {link}", [before[link], now[link]]) for link in now]
    return [*lines, "Pushes are across a link's far end, at rest in the ready pose."]
