"""The mechanism that moves a robot while it is measured, and its loan to vmc."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import yaml

from gems_control.dynamics import Robot
from gems_control.hold.joints import JointGains
from gems_control.runtime.dumps import mechanism_text
from gems_control.safety import Limits
from gems_control.safety.declarations import with_shapes
from gems_description.errors import GemsError
from gems_description.files.document import NODE_PARAMETERS, Section, nest

PATH = "excitation"
"""The mechanism's `TrajectoryError`."""
_STRENGTH = 0.15  # of peak torque, at 0.05 rad of error


class Nodes(Protocol):
    """The parameters of ``vmc`` and ``safety``, wherever they run."""

    def parameters(self, node: str) -> dict[str, Any]: ...

    def set(self, node: str, values: Mapping[str, Any]) -> None: ...


def limits_of(nodes: Nodes, robot: Robot) -> Limits:
    """The running gate's limits, for `robot`."""
    values = nest(nodes.parameters("safety"))
    return Limits(robot, Section({k: v for k, v in values.items() if k not in NODE_PARAMETERS}))


def with_held_shapes(nodes: Nodes, robot: Robot) -> Robot:
    """The robot with the shapes that the gate has at its points, which the motion must keep clear."""
    return robot.with_model(with_shapes(robot.model, limits_of(nodes, robot).points))


def tracking_mechanism(robot: Robot, loop: dict[str, float]) -> dict[str, Any]:
    """A mechanism that follows trajectories, with gains that suit any robot."""
    peak = np.array([min(joint.effort, 1e4) for joint in robot.model.actuated])
    lag = loop["delay"] + 1 / loop["rate"]
    # No gear is known yet. Within its backlash, a damper has only the rotor to act on.
    rotors = np.array([joint.drive.reflected_inertia or np.inf for joint in robot.model.actuated])
    stiffness, damping = JointGains(robot, _STRENGTH * peak).at(lag, 0.5 * rotors / lag)
    return {
        "loop": loop,
        "coordinates": {PATH: {"type": "TrajectoryError"}},
        "components": {
            "weight": {"type": "GravityCompensation"},
            "ahead": {"type": "ComputedTorque", "coordinate": PATH},
            "stay": {"type": "LinearSpring", "coordinate": PATH, "stiffness": stiffness.tolist()},
            "settle": {"type": "LinearDamper", "coordinate": PATH, "damping": damping.tolist()},
        },
    }


@contextlib.contextmanager
def tracking(
    nodes: Nodes, robot: Robot, stop: Callable[[], object], *, resume: bool = True
) -> Iterator[None]:
    """Lend vmc a tracking mechanism, then give it back its own, as it was tuned.

    Args:
        nodes: With vmc running.
        robot: On a fixed base.
        stop: Stops the gate. That is done first, unless the block ends well and may `resume`.
        resume: Whether vmc's own mechanism then goes on, with its goals.
    """
    tuned = nodes.parameters("vmc")
    loop = {key: tuned[f"loop.{key}"] for key in ("rate", "delay")}
    goes_on = False
    with tempfile.NamedTemporaryFile("w", prefix="gems-identify-", suffix=".yaml") as file:
        yaml.safe_dump(tracking_mechanism(robot, loop), file)
        file.flush()
        try:
            nodes.set("vmc", {"mechanism": file.name})
            yield
            goes_on = resume
        finally:
            if not goes_on:  # From a pose along the way, no goal may be approached unasked.
                with contextlib.suppress(GemsError):
                    stop()
            _give_back(nodes, tuned, with_goals=goes_on)


def _give_back(nodes: Nodes, tuned: dict[str, Any], *, with_goals: bool) -> None:
    try:
        nodes.set("vmc", {"mechanism": tuned["mechanism"]})
        fresh = nodes.parameters("vmc")
        changes = {
            name: value
            for name, value in tuned.items()
            if fresh.get(name) != value and (with_goals or not name.endswith(".goal"))
        }
        if changes:
            nodes.set("vmc", changes)
    except GemsError as error:
        with tempfile.NamedTemporaryFile(
            "w", prefix="tuned-", suffix=".yaml", delete=False
        ) as file:
            file.write(mechanism_text(tuned))
        raise GemsError(
            f"vmc did not take its tuning back ({error}); load it with: gems param set mechanism {file.name}"
        ) from None
