"""The identification file: measured masses, inertias and friction, laid over a declared model."""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from gems_description.adaptation import UNITS
from gems_description.errors import unknown
from gems_description.extension import set_drive
from gems_description.files.document import FORMAT_VERSION, Section, read_document
from gems_description.model import MAX_LOAD_FRICTION, Joint, Link, Model, Origin
from gems_description.offsets import Offsets
from gems_description.urdf_reader import parse_urdf, parse_xml
from gems_description.urdf_writer import add_inertial, to_text

DRIVE_KEYS = ("reflected_inertia", "coulomb_friction", "viscous_friction", "load_friction")
"""The terms of a drive that a fit finds."""
FILE_KEYS = (*DRIVE_KEYS, "friction_uncertainty", "inertia_uncertainty", "stiffness")


def identification_text(
    model: Model,
    links: Collection[str],
    report: Sequence[str] = (),
    drives: Collection[str] | None = None,
    keys: Sequence[str] = DRIVE_KEYS,
    signs_checked: Sequence[str] = (),
) -> str:
    """The file that holds `links` of `model`, and `keys` of its `drives` (by default all).

    `keys` are among `FILE_KEYS`. The file starts with `report`, as a comment.
    """

    def rounded(*values: float) -> list[float]:
        return [float(f"{value:.9g}") for value in values]

    contents = {
        "version": FORMAT_VERSION,
        "links": {
            link.name: {
                "mass": rounded(link.mass)[0],
                "centre": rounded(*link.centre.xyz),
                "inertia": rounded(*link.inertia),
            }
            for link in model.links.values()
            if link.name in links
        },
        "drives": {
            joint.name: {key: rounded(getattr(joint.drive, key))[0] for key in keys}
            for joint in model.actuated
            if drives is None or joint.name in drives
        },
    }
    if signs_checked:
        contents["signs_checked"] = list(signs_checked)
    legend = "SI units. inertia is xx, xy, xz, yy, yz, zz, about the centre and in the link's axes."
    comment = textwrap.indent("\n".join([*report, "", legend]), "# ", lambda _: True)
    body = yaml.safe_dump(contents, sort_keys=False, default_flow_style=None, width=250)
    return "\n".join(line.rstrip() for line in comment.splitlines()) + "\n" + body


def _document(path: str | Path) -> Section:
    return read_document(path).allow("links", "drives", "signs_checked", "offsets")


def read_offsets(path: str | Path, model: Model) -> Offsets:
    return Offsets.read(_document(path).section("offsets"), model)


def with_offsets(text: str, offsets: Offsets) -> str:
    """A file's text with these `offsets` in place of any that it has. All else stays as typed."""
    encoders = {name: round(offset, 6) for name, offset in offsets.encoders.items()}
    section = {"encoders": encoders, "imu": [round(angle, 6) for angle in offsets.imu]}
    rest = re.sub(r"(?m)^offsets:.*\n?([ \t].*\n?)*", "", text).rstrip("\n")
    return rest + "\n" + yaml.safe_dump({"offsets": section}, sort_keys=False)


def _checked_signs(document: Section, model: Model) -> list[str]:
    names = document.data.get("signs_checked", [])
    if not isinstance(names, list):
        raise document.error("signs_checked", "expected a list of joints")
    known = [joint.name for joint in (*model.actuated, *model.passive)]
    for name in (name for name in names if name not in known):
        raise document.error("signs_checked", unknown("joint", str(name), known))
    return names


def unchecked_signs(path: str | Path, model: Model) -> list[str]:
    """The actuated joints that a file does not list as `signs_checked`; with no file, all."""
    checked = _checked_signs(_document(path), model) if path else []
    return [joint.name for joint in model.actuated if joint.name not in checked]


def read_identification(path: str | Path, model: Model) -> Model:
    """`model` with the file's values. What the file leaves out stays as declared."""
    document = _document(path)
    links = document.section("links").allow(*model.links)
    drives = document.section("drives").allow(*(j.name for j in (*model.actuated, *model.passive)))
    if not (_checked_signs(document, model) or links.data or drives.data or "offsets" in document):
        raise document.error("", "it has neither 'links' nor 'drives'")
    model = replace(
        model,
        links=model.links | {n: _link(model.links[n], links.section(n)) for n in links.data},
        joints=model.joints | {n: _joint(model.joints[n], drives.section(n)) for n in drives.data},
    )
    return Offsets.read(document.section("offsets"), model).laid_over(model)


def _link(link: Link, entry: Section) -> Link:
    entry.allow("mass", "centre", "inertia")
    mass = entry.positive("mass", "kg")
    centre = entry.vector("centre", "m", 3)
    xx, xy, xz, yy, yz, zz = inertia = entry.vector("inertia", "kg*m^2", 6)
    least, middle, most = np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    if least + middle < most - 1e-6 * abs(most):
        raise entry.error(
            "inertia", "no body has these moments: the largest exceeds the sum of the other two"
        )
    return replace(link, mass=mass, centre=Origin(centre), inertia=inertia)


def _joint(joint: Joint, entry: Section) -> Joint:
    units = {key: UNITS[key][joint.kind == "prismatic"] for key in FILE_KEYS}
    values = {k: entry.positive(k, units[k], or_zero=True) for k in entry.allow(*units).data}
    if values.get("load_friction", 0.0) > MAX_LOAD_FRICTION:
        raise entry.error("load_friction", f"it is a share, of at most {MAX_LOAD_FRICTION:g}")
    if "coulomb_friction" in values:  # The declared uncertainty was that of the value replaced.
        values.setdefault("friction_uncertainty", 0.0)
    if "reflected_inertia" in values:
        values.setdefault("inertia_uncertainty", 0.0)
    return replace(joint, drive=replace(joint.drive, **values))


def identified(urdf: str, path: str | Path) -> str:
    """A URDF with a file's values. An empty path changes nothing."""
    if not path:
        return urdf
    declared = parse_urdf(urdf)
    robot = parse_xml(urdf)
    model = read_identification(path, declared)
    for element in robot.iterfind("link"):
        name = element.attrib["name"]
        if model.links[name] != declared.links[name]:
            for old in element.findall("inertial"):
                element.remove(old)
            add_inertial(element, model.links[name])
    for joint in (*model.actuated, *model.passive):
        if joint.drive != declared.joints[joint.name].drive:
            set_drive(robot, joint.name, {key: getattr(joint.drive, key) for key in FILE_KEYS})
    read_offsets(path, declared).write(robot, model)
    return to_text(robot)
