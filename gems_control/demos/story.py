"""What the demos share: a narrator with the robot's clock, and the checks at the end."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gems_control.dynamics import Robot
from gems_control.nodes.client import Client, JointLog
from gems_control.scorecard import Scorecard


class Story:
    def __init__(self, client: Client) -> None:
        self.client, self.robot = client, Robot.from_urdf_text(client.description())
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
        for time, label in self.events:
            for axes in (top, *others):
                axes.axvline(time, color="0.75", linewidth=0.8, zorder=0)
            top.text(
                time, 1.02, label, ha="center", fontsize=8, transform=top.get_xaxis_transform()
            )


def conclude(checks: Iterable[tuple[str, str, str, object]], plot: Path) -> bool:
    print("\nMeasured:")
    card = Scorecard()
    for check in checks:
        card.check(*check)
    print(f"\nPlot: {plot}" + ("" if card.passed else "\nThe story did not happen as told."))
    return card.passed
