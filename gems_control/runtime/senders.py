"""Which sender set what going, so that it can be brought to rest when that sender is gone."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gems_control.runtime.goals import send_trajectory
from gems_control.runtime.progress import CANCELLED, Progress
from gems_control.runtime.steering import GAIT
from gems_control.runtime.tuning import Tuning
from gems_control.vmc.components.regulators import ForceRegulator, SpeedRegulator

SENDER_GONE = "its sender is gone"
_DRIVES = {ForceRegulator: "force", SpeedRegulator: "speed"}


class Senders:
    """A sender has a name. What comes with an empty one is nobody's, and stays valid.

    Call all methods from one thread, beside the cycle.
    """

    def __init__(self, tuning: Tuning, progress: Progress) -> None:
        self._tuning = tuning
        self._cycle = tuning.cycle
        self._progress = progress
        self._motions: dict[str, tuple[str, int | None]] = {}  # sender and number, by coordinate
        self._switched_on: dict[str, tuple[str, Any]] = {}  # sender and value before, by path

    @property
    def idle_values(self) -> dict[str, Any]:
        """By path, the settings that switch off the regulators that senders have switched on."""
        return {path: value for path, (_, value) in self._switched_on.items()}

    def note_motion(self, sender: str, coordinates: Iterable[str]) -> None:
        """A message has been taken that moves these coordinates, or `GAIT`."""
        for name in coordinates:
            self._motions[name] = sender, self._progress.taken.get(name)

    def switches(self) -> dict[str, Any]:
        """By path, the settings that keep a regulator from pressing or driving while they are zero."""
        return {
            part.settings[key].path: part.settings[key].value
            for part in self._tuning.mechanism.components.values()
            for kind, drive in _DRIVES.items()
            if issubclass(part.type, kind)
            for key in ("enabled", drive)
        }

    def note_change(self, sender: str, paths: Iterable[str], before: Mapping[str, Any]) -> None:
        """Parameters have been set. `before` is what `switches` gave until then."""
        now = self.switches()
        for path in now.keys() & before.keys() & set(paths):
            _, idle = self._switched_on.pop(path, ("", before[path]))
            if sender and np.any(now[path]) and not np.any(idle):
                self._switched_on[path] = sender, idle

    def note_new_file(self) -> None:
        """Another mechanism file runs, whose settings no sender has made."""
        self._switched_on.clear()

    def release(self, sender: str) -> set[str]:
        """Brake what `sender` set moving, and switch off what it switched on.

        Returns:
            The paths of the settings that this may have changed.
        """
        goals = set()
        for name, (owner, number) in list(self._motions.items()):
            if owner == sender:
                del self._motions[name]
                # An action's goal takes a coordinate over without `note_motion`.
                if number == self._progress.taken.get(name):
                    self._brake(name)
                    goals.add(f"coordinates.{name}.goal")
        own = [path for path, (owner, _) in self._switched_on.items() if owner == sender]
        idle = {path: self._switched_on.pop(path)[1] for path in own}
        if idle:
            self._tuning.impose(idle)
        return goals | idle.keys()

    def _brake(self, name: str) -> None:
        cycle = self._cycle
        part = self._tuning.mechanism.coordinates.get(name)
        self._progress.update()  # What has ended by itself keeps its own fate.
        if name == GAIT and (walking := cycle.walking):
            command = walking.command
            # A velocity that has taken the destination's place is someone else's, and times out.
            cycle.commands.call(lambda: command.cancel() if command.destination else None)
        elif tracker := cycle.live.controller.trackers.get(name):
            if cycle.commands.call(lambda: tracker.reference.busy):
                send_trajectory(cycle, name, None)
        elif part and (goal := part.settings.get("goal")):
            cycle.commands.call(lambda: cycle.brake([goal]))
        self._progress.conclude(name, CANCELLED, SENDER_GONE)
