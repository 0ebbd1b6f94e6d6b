"""Guesses for what keeps a description from loading: missing limits and impossible inertias."""

import math
import xml.etree.ElementTree as ET
from typing import Any

import numpy as np

from gems_control.dynamics.robot import GRAVITY
from gems_control.starter.anatomy import chains
from gems_control.starter.page import metres, quantity, rounded
from gems_description.inertia import is_possible, tensor
from gems_description.model import Model
from gems_description.urdf_reader import read_inertial, read_limits

_STRENGTH = 2.0  # times the worst load of a joint's own weight
_LEAST_EFFORT = 1.0  # N m or N


def undrivable(robot: ET.Element) -> set[str]:
    """Floating and planar joints, and followers whose leader is missing."""
    moving = {j.get("name", ""): j for j in robot.iterfind("joint") if j.get("type") != "fixed"}
    return {
        name
        for name, joint in moving.items()
        if joint.get("type") in ("floating", "planar")
        or any(mimic.get("joint") not in moving for mimic in joint.iterfind("mimic"))
    }


def mended_links(robot: ET.Element) -> dict[str, Any]:
    """A ``links`` section that gives each impossible body equal moments of about its size."""
    links = {}
    for element in robot.iterfind("link"):
        link = read_inertial(element)
        if link.mass < 0 or not is_possible(link.inertia):
            moment = rounded(abs(np.diag(tensor(link.inertia))).mean())
            links[link.name] = {
                "mass": quantity(abs(link.mass), "kg", 6),
                "centre": metres(*link.centre.xyz),
                "inertia": [moment, 0, 0, moment, 0, moment],
            }
    return links


def missing_limits(robot: ET.Element, model: Model | None = None) -> dict[str, Any]:
    """A ``limits`` section for what joints lack.

    With a `model`, it is for the driven joints alone, and an effort follows from what the joint
    carries. Without one, it only serves to load a first model.
    """
    driven = {joint.name for joint in model.actuated} if model else None
    limits = {}
    for element in robot.iterfind("joint"):
        name = element.get("name", "")
        kind = element.get("type")
        if kind not in ("revolute", "continuous", "prismatic") or (driven and name not in driven):
            continue
        (lower, upper), effort, speed = read_limits(element)
        slides = kind == "prismatic"
        entry: dict[str, Any] = {}
        if lower >= upper:
            entry["range"] = ["-0.1 m", "0.1 m"] if slides else ["-180 deg", "180 deg"]
        if not 0 < effort < math.inf:
            needed = _STRENGTH * _worst_load(model, name) if model else 0.0
            entry["effort"] = quantity(max(needed, _LEAST_EFFORT), "N" if slides else "N*m")
        if not 0 < speed < math.inf:
            entry["velocity"] = "0.5 m/s" if slides else "2 rad/s"
        if entry:
            limits[name] = entry
    return limits


def _worst_load(model: Model, name: str) -> float:
    """The force or torque of all that a joint carries, held out level."""
    joint = model.joints[name]
    placed = model.placements()
    load = 0.0
    for link, chain in chains(model).items():
        if joint in chain:
            body = model.links[link]
            centre = (placed[link] @ (*body.centre.xyz, 1.0))[:3]
            lever = float(np.linalg.norm(centre - placed[joint.child][:3, 3]))
            load += GRAVITY * body.mass * (1.0 if joint.kind == "prismatic" else lever)
    return load
