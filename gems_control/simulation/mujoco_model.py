"""MuJoCo's model of a robot: the URDF's links and joints, plus what URDF cannot say."""

import itertools
import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from typing import Any

import numpy as np

from gems_control.geometry.solids import geometry_of, rigid_bodies
from gems_control.simulation.gears import add_rotors
from gems_control.simulation.objects import SLIDING, add_obstacles, part_names
from gems_control.simulation.plant import PERIOD
from gems_control.simulation.scene import Obstacle
from gems_description.errors import InputError, optional_module
from gems_description.feet import feet_of, standing_height
from gems_description.model import Joint, Link, Model, Origin, Shape
from gems_description.rotors import finger_inertia
from gems_description.urdf_writer import add, numbers

# As rigid as the time step allows.
_RIGID = {"solref": numbers(2 * PERIOD, 1), "solimp": "0.9999 0.9999 0.001"}
_GROUND = {"solref": numbers(6 * PERIOD, 1), "solimp": "0.99 0.99 0.001"}
# A contact is as stiff as its lighter body is heavy, so fingers would sink into what they squeeze.
_GRIPPING = _GROUND | {"condim": "4"}
# A constraint is stiff in proportion to the inertia behind it, and a finger has next to none.
_LOCKED_INERTIA = 100.0  # kg m^2 or kg
_PAD_RADIUS = 0.005  # m at which a finger's friction resists a twist


def compile_model(model: Model, obstacles: Sequence[Obstacle], floor: float | None = None) -> Any:
    """The ``MjModel``. Links that touch in the zero or ready pose never collide with each other."""
    mujoco = optional_module("mujoco", "the simulator")
    document = _document(model, obstacles, floor)
    try:
        compiled = mujoco.MjModel.from_xml_string(ET.tostring(document, encoding="unicode"))
        contact = add(document, "contact")
        for pair in sorted(_touching(mujoco, compiled, model) | _neighbours(model)):
            add(contact, "exclude", body1=body_name(pair[0]), body2=body_name(pair[1]))
        return mujoco.MjModel.from_xml_string(ET.tostring(document, encoding="unicode"))
    except ValueError as error:
        raise InputError(f"MuJoCo cannot load the robot: {' '.join(str(error).split())}") from None


def body_name(link: str) -> str:
    """MuJoCo keeps the name ``world`` for itself."""
    return f"link:{link}"


def _is_locked(model: Model, joint: Joint) -> bool:
    return joint.passive and not model.gripper_of(joint)


def _rotor_inertia(model: Model, joint: Joint) -> float:
    if gripper := model.gripper_of(joint):
        return finger_inertia(gripper, model.joints[gripper.joints[0]])
    return _LOCKED_INERTIA if joint.passive else joint.drive.reflected_inertia


def _placed(origin: Origin) -> dict[str, str]:
    axes = origin.matrix()[:3, :2].T.ravel()
    return {"pos": numbers(*origin.xyz), "xyaxes": numbers(*axes)}


def _document(model: Model, obstacles: Sequence[Obstacle], floor: float | None) -> ET.Element:
    document = ET.Element("mujoco", model=model.name)
    add(
        document,
        "compiler",
        angle="radian",
        balanceinertia="true",
        inertiafromgeom="false",
        boundinertia="1e-12",
        boundmass="1e-9",
    )
    option = add(document, "option", timestep=numbers(PERIOD), integrator="implicitfast")
    add(option, "flag", autoreset="disable")
    world = add(document, "worldbody")
    height = model.gantry_height
    if floor is not None:
        height = standing_height(model)
        # Elliptic cones, stiff across the normal, keep a planted foot from creeping.
        option.attrib |= {"cone": "elliptic", "impratio": "20"}
        ground = _GROUND | {"friction": "0.8", "priority": "1"}
        add(
            world,
            "geom",
            type="plane",
            size="0 0 1",
            **ground,
            **_placed(Origin(rpy=(0.0, -floor, 0.0))),
        )
    root = add(world, "body", name=body_name(model.root), pos=numbers(0, 0, height))
    if floor is not None:
        add(root, "freejoint")
    _add_link(root, model, model.links[model.root])
    _add_meshes(document, model)
    add_obstacles(document, obstacles, height)
    _pair_with_solids(obstacles, document, model, standing=floor is not None)
    add_rotors(document, world, model)
    equality = add(document, "equality")
    for joint in model.moving:
        if _is_locked(model, joint):
            add(
                equality,
                "joint",
                joint1=joint.name,
                polycoef=numbers(joint.ready, 0, 0, 0, 0),
                **_RIGID,
            )
        elif mimic := joint.mimic:
            polynomial = numbers(mimic.offset, mimic.multiplier, 0, 0, 0)
            add(
                equality,
                "joint",
                joint1=joint.name,
                joint2=mimic.leader,
                polycoef=polynomial,
                **_RIGID,
            )
    return document


def _pair_with_solids(
    obstacles: Sequence[Obstacle], document: ET.Element, model: Model, standing: bool
) -> None:
    """Give the contacts that need it other properties than the solid's own."""
    contact = add(document, "contact")
    feet = {body_name(foot.link) for foot in feet_of(model)} if standing else set()
    fingers = {body_name(joint.child) for joint in model.moving if model.gripper_of(joint)}
    numbers_left = itertools.count()

    def pair_below(body: ET.Element, moves: bool, grips: bool) -> None:
        moves |= body.find("joint") is not None
        grips |= body.get("name") in fingers
        for geom, each in itertools.product(body.findall("geom"), obstacles):
            fixed = each.solid and each.mass == math.inf
            if fixed and body.get("name") in feet:
                kind = _GROUND  # Its usual contact would be a trampoline.
            elif fixed and moves:
                kind = SLIDING
            elif each.loose and grips:
                kind = _GRIPPING
            else:
                continue
            name = geom.attrib.setdefault("name", f"shape:{next(numbers_left)}")
            friction = numbers(each.friction, each.friction, _PAD_RADIUS * each.friction, 0, 0)
            kind = {"condim": "3"} | kind | ({} if each.friction else {"condim": "1"})
            for part in part_names(each):
                add(contact, "pair", geom1=name, geom2=part, friction=friction, **kind)
        for child in body.findall("body"):
            pair_below(child, moves, grips)

    root = next(body for body in document.iter("body") if body.get("name") == body_name(model.root))
    pair_below(root, standing, False)


def _add_link(body: ET.Element, model: Model, link: Link) -> None:
    if link.mass > 0:
        xx, xy, xz, yy, yz, zz = link.inertia
        moments, axes = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        axes = link.centre.matrix()[:3, :3] @ axes
        add(
            body,
            "inertial",
            mass=numbers(link.mass),
            pos=numbers(*link.centre.xyz),
            xyaxes=numbers(*axes[:, :2].T.ravel()),
            diaginertia=numbers(*moments.clip(min=1e-12)),
        )
    for shape in (solid for solid in link.solids if isinstance(solid, Shape)):
        halves = [s if i == 0 and shape.kind != "box" else s / 2 for i, s in enumerate(shape.size)]
        if min(halves) > 0:
            add(
                body,
                "geom",
                type=shape.kind,
                size=numbers(*halves),
                rgba=numbers(*shape.colour, 1),
                **_placed(shape.origin),
            )
    for joint in (j for j in model.joints.values() if j.parent == link.name):
        child = add(body, "body", name=body_name(joint.child), **_placed(joint.origin))
        if joint.kind != "fixed":
            element = add(
                child,
                "joint",
                name=joint.name,
                type="slide" if joint.kind == "prismatic" else "hinge",
                axis=numbers(*joint.axis),
                armature=numbers(_rotor_inertia(model, joint)),
                damping=numbers(joint.drive.viscous_friction),
                frictionloss=numbers(joint.drive.coulomb_friction),
                solreflimit=numbers(4 * PERIOD, 1),
            )
            if not _is_locked(model, joint) and -math.inf < joint.travel[0] < joint.travel[1]:
                element.set("range", numbers(*joint.travel))
        _add_link(child, model, model.links[joint.child])


def _add_meshes(document: ET.Element, model: Model) -> None:
    """Each mesh collides as its convex hull, and one that is missing as its stand-in."""
    bodies = {body.get("name"): body for body in document.iter("body")}
    assets = add(document, "asset")
    for index, solid in enumerate(geometry_of(model).meshes):
        body = bodies[body_name(solid.link)]
        if not solid.radius:
            add(assets, "mesh", name=f"hull{index}", vertex=numbers(*solid.vertices.ravel()))
            add(body, "geom", type="mesh", mesh=f"hull{index}")
        elif math.dist(*solid.vertices) > 1e-6:
            ends = numbers(*solid.vertices.ravel())
            add(body, "geom", type="capsule", fromto=ends, size=numbers(solid.radius))
        else:
            add(body, "geom", type="sphere", size=numbers(solid.radius))


def _touching(mujoco: Any, compiled: Any, model: Model) -> set[tuple[str, ...]]:
    data = mujoco.MjData(compiled)
    pairs = set()
    links = {compiled.body(body_name(name)).id: name for name in model.links}
    for share in (0.0, 1.0):
        for joint in model.moving:
            data.joint(joint.name).qpos = joint.ready if joint.passive else share * joint.ready
        mujoco.mj_fwdPosition(compiled, data)
        for geoms in data.contact.geom:
            bodies = compiled.geom_bodyid[geoms]
            if all(body in links for body in bodies):  # Not the floor, nor an obstacle.
                pairs.add(tuple(sorted(links[body] for body in bodies)))
    return pairs


def _neighbours(model: Model) -> set[tuple[str, ...]]:
    """Links of shaped rigid bodies with only shapeless ones between them. They overlap as they turn."""
    parents = {joint.child: joint.parent for joint in model.joints.values()}
    bodies = rigid_bodies(model)
    shaped: dict[str, list[str]] = {}
    for name in (name for name, link in model.links.items() if link.solids):
        shaped.setdefault(bodies[name], []).append(name)
    pairs: set[tuple[str, ...]] = set()
    for body, links in shaped.items():
        above = bodies.get(parents.get(body, ""))
        while above and above not in shaped:
            above = bodies.get(parents.get(above, ""))
        neighbours = itertools.product(links, shaped[above] if above else ())
        pairs |= {tuple(sorted(pair)) for pair in neighbours}
    return pairs
