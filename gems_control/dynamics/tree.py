"""Building Pinocchio's model of a robot, with every moving joint free."""

from dataclasses import replace
from typing import Any

import numpy as np
import pinocchio as pin

from gems_description.inertia import tensor
from gems_description.model import Joint, Link, Model, Origin


def link_inertia(link: Link) -> Any:
    """A link's ``pin.Inertia``, in the link's frame."""
    # The constructor refuses a moment that rounding has put a hair below zero.
    about_centre = pin.Inertia(link.mass, np.zeros(3), np.eye(3))
    about_centre.inertia = tensor(link.inertia)
    return pin.SE3(link.centre.matrix()).act(about_centre)


def with_inertia(link: Link, inertia: Any) -> Link:
    """A link with another ``pin.Inertia``, given in its frame."""
    moments = tuple(inertia.inertia[np.triu_indices(3)].tolist())
    centre = Origin(tuple(inertia.lever.tolist()))
    return replace(link, mass=inertia.mass, centre=centre, inertia=moments)


def _motion(joint: Joint) -> Any:
    # A continuous joint is a revolute one here, so that its position stays one number.
    sliding = joint.kind == "prismatic"
    for letter, axis in zip("XYZ", np.eye(3), strict=True):
        if np.array_equal(joint.axis, axis):
            return getattr(pin, f"JointModel{'P' if sliding else 'R'}{letter}")()
    kind = pin.JointModelPrismaticUnaligned if sliding else pin.JointModelRevoluteUnaligned
    return kind(np.array(joint.axis))


def build_tree(model: Model, floating: bool) -> Any:
    """The ``pin.Model``, with a body frame named after each link."""
    tree = pin.Model()
    tree.name = model.name
    below = model.joints_by_parent()

    def attach(link: str, carrier: int, placement: Any) -> None:
        tree.appendBodyToJoint(carrier, link_inertia(model.links[link]), placement)
        tree.addFrame(pin.Frame(link, carrier, 0, placement, pin.FrameType.BODY), False)
        for joint in below[link]:
            origin = placement * pin.SE3(joint.origin.matrix())
            if joint.kind == "fixed":
                attach(joint.child, carrier, origin)
            else:
                index = tree.addJoint(carrier, _motion(joint), origin, joint.name)
                attach(joint.child, index, pin.SE3.Identity())

    identity = pin.SE3.Identity()
    base = tree.addJoint(0, pin.JointModelFreeFlyer(), identity, "<base>") if floating else 0
    attach(model.root, base, identity)
    return tree
