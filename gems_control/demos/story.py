"""What the demos share: the nodes, a narrator with the robot's clock, and the checks at the end."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from gems_control.bringup import Setup
from gems_control.bringup.processes import System
from gems_control.dynamics import Robot
from gems_control.nodes import topics
from gems_control.nodes.client.client import Client, JointLog
from gems_control.nodes.client.session import FIRST_START, private_session
from gems_control.reporting.scorecard import Scorecard
from gems_control.viewer.address import LOOPBACK, url
from gems_description.paths import shipped

_PATIENCE = 600.0  # s


@contextlib.contextmanager
def stage(
    setup: Setup, adjust: Callable[[System], None] | None = None
) -> Iterator[tuple[System, Client]]:
    """Start the nodes, and wait until the gate runs and any page has been opened."""
    with private_session(setup, adjust) as (system, client):
        client.wait_for_gate("running", timeout=FIRST_START)
        if setup.view_port:
            print(f"Open {url(LOOPBACK, setup.view_port)} to begin.", flush=True)
            markers = client.node.resolve_topic_name(topics.MARKERS)
            client.wait("a browser", lambda: client.node.count_subscribers(markers), _PATIENCE)
            time.sleep(2.0)  # For the page to draw itself.
        yield system, client


class Story:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.robot = Robot.from_urdf_text(client.description())
        self.log = JointLog(client, self.robot.joint_names)
        self.start = self.log.times[-1]
        self.events: list[tuple[float, str]] = []
        self.checks: list[tuple[str, str, str, object]] = []
        """What, measured, target, and whether it holds."""

    def say(self, text: str, label: str = "") -> None:
        """Narrate. With a label, the moment is marked in the plot."""
        now = self.log.times[-1] - self.start
        print(f"{now:6.2f} s  {text}", flush=True)
        if label:
            self.events.append((now, label))

    def mark_events(self, top: Any, *others: Any) -> None:
        for moment, label in self.events:
            for axes in (top, *others):
                axes.axvline(moment, color="0.75", linewidth=0.8, zorder=0)
            top.text(
                moment, 1.02, label, ha="center", fontsize=8, transform=top.get_xaxis_transform()
            )


def floor_stage(mechanism: str, view_port: int) -> AbstractContextManager[tuple[System, Client]]:
    """`stage`, for a flawed GEMs on its feet, in lockstep."""
    print("Starting the four nodes, with GEMs on the floor.", flush=True)
    setup = Setup(
        mount="floor",
        mechanism=mechanism,
        scene=str(shipped("config/flawed_scene.yaml")),
        lockstep=True,
        view_port=view_port,
    )
    return stage(setup)


def conclude(checks: Iterable[tuple[str, str, str, object]], plot: Path) -> bool:
    print("\nMeasured:")
    card = Scorecard()
    for check in checks:
        card.check(*check)
    print(f"\nPlot: {plot}" + ("" if card.passed else "\nThe story did not happen as told."))
    return card.passed
