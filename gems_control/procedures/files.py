"""Writing what commissioning found: an identification file, and the report beside it."""

import time
from pathlib import Path

from gems_control.procedures.findings import Findings
from gems_control.procedures.page import page
from gems_control.reporting.outputs import write_output, write_whole
from gems_description.identification import FILE_KEYS, identification_text

COMMAND = "gems commission"


def report_beside(output: Path) -> Path:
    return output.with_suffix(".html")


def write_files(findings: Findings, lines: list[str], output: Path) -> list[Path]:
    """Write the file, if anything is known, and the report of these `lines`. Returns their paths.

    What is in doubt gets a name of its own, so that no robot starts with it unawares.
    """
    if findings.doubts:
        output = output.with_stem(output.stem + time.strftime("_unfinished_%Y%m%dT%H%M%S"))
    drives = findings.drives
    checked = [name for name, nudge in findings.nudges.items() if nudge.sign > 0]
    written = []
    if checked:
        model = (findings.robot or findings.limits.robot).model
        links, measured = (drives.fit.links, list(drives.losses)) if drives else ([], [])
        write_whole(output, identification_text(model, links, lines, measured, FILE_KEYS, checked))
        written.append(output)
    write_output(report_beside(output), page(findings, lines), COMMAND)
    return [*written, report_beside(output)]
