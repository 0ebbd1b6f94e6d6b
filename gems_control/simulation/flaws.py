"""The robot as it really is: the declared one, with a scene's drives, errors and payloads."""

import zlib
from dataclasses import replace

import numpy as np

from gems_control.dynamics.robot import Robot
from gems_control.simulation.scene import Scene
from gems_control.simulation.true_drives import with_true_drives
from gems_description.model import Model


def stream(scene: Scene, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose, so that adding a flaw to a scene changes no other."""
    return np.random.default_rng([scene.seed, zlib.crc32(purpose.encode())])


def flawed(model: Model, scene: Scene, random: np.random.Generator) -> Model:
    """Each error is added or taken away by the toss of a coin."""
    model = with_true_drives(model, scene.drives, stream(scene, "drives"))
    scales = 1 + scene.mass_error * random.choice([-1, 1], len(model.links))
    links = {
        name: replace(link, mass=link.mass * scale, inertia=tuple(scale * i for i in link.inertia))
        for (name, link), scale in zip(model.links.items(), scales, strict=True)
    }
    joints = dict(model.joints)
    for joint in model.actuated if scene.friction_error or scene.load_friction else ():
        coulomb, viscous, rotor = 1 + scene.friction_error * random.choice([-1, 1], 3)
        drive = replace(
            joint.drive,
            coulomb_friction=coulomb * joint.drive.coulomb_friction,
            viscous_friction=viscous * joint.drive.viscous_friction,
            reflected_inertia=rotor * joint.drive.reflected_inertia,
            load_friction=joint.drive.load_friction + scene.load_friction,
        )
        joints[joint.name] = replace(joint, drive=drive)
    model = replace(model, links=links, joints=joints)
    for payload in scene.payloads:
        model = Robot(model).with_payload(payload.frame, payload.mass, payload.offset).model
        if payload.shape:
            link = model.links[payload.frame]
            link = replace(link, collisions=(*link.solids, payload.shape))
            model = replace(model, links=model.links | {link.name: link})
    return model
