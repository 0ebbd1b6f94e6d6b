"""Pushes on a simulated robot."""

import math
from collections.abc import Sequence

from gems_control.nodes.client.client import Client
from gems_control.viewer.body import Body
from gems_description.errors import InputError, unknown
from gems_description.files.quantities import to_si

_HARDEST = 100.0  # N per kg of robot. In a push's 0.1 s, that would throw all of it at 10 m/s.


def pushable(body: Body) -> list[str]:
    """The links that a push can move, those beyond the most joints first."""
    model = body.robot.model
    below = model.joints_by_parent()
    depths = {model.root: 0}
    pending = [model.root]
    for parent in pending:
        for joint in below[parent]:
            depths[joint.child] = depths[parent] + (joint.kind != "fixed" and not joint.passive)
            pending.append(joint.child)
    least_mass = 1e-3 * body.robot.mass
    links = [name for name, link in model.links.items() if link.mass > least_mass]
    return sorted((name for name in links if depths[name] or body.stands), key=lambda n: -depths[n])


def push(client: Client, body: Body, link: str, typed: Sequence[object]) -> None:
    """Send a force that was typed, or raise `InputError`."""
    if link not in (links := pushable(body)):
        raise InputError(unknown("link", link, links))
    force = [to_si(component, "N") for component in typed]
    if (size := math.hypot(*force)) > (hardest := _HARDEST * body.robot.mass):
        raise InputError(
            f"a push of {size:.4g} N is too hard for this robot; the most is {hardest:.0f} N"
        )
    client.push(link, force)
