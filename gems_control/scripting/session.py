"""A script's handle on a robot. The same sequences run on the nodes and in one process."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gems_control.bags.writer import require_new
from gems_control.bringup import find_file
from gems_control.reporting.outputs import check_output, write_output
from gems_control.scripting.gripping import Gripping
from gems_control.scripting.observing import ANSWER_TIME, refusals
from gems_control.scripting.touching import Touching
from gems_control.scripting.walking import Walking

Self = TypeVar("Self", bound="Session")

_RESUME_TIME = 0.3  # s in which the gate blends from its hold to the mechanism


class Session(Touching, Gripping, Walking):
    """Drives one robot, from one thread. All is in SI, and all times are the robot's own.

    A motion raises `RefusedError` if it is not accepted, `StoppedError` if the gate holds the robot,
    `BlockedError` if the robot stays short of its goal, `CancelledError` if something else takes its
    place, and `TimedOutError`, after braking, if its `timeout` passes. With ``wait=False`` it returns
    once it is accepted, and `wait` raises the rest. Leaving a ``with`` block brakes what still moves.
    """

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Brake the motions that were not waited for to their end, and let go of the robot."""
        try:
            self._brake_all()
        finally:
            self._backend.close()

    def set(self, values: Mapping[str, Any], node: str = "vmc") -> None:
        """Change parameters of ``vmc`` or ``safety`` together. Values may be texts with units."""
        with refusals():
            self._backend.set(node, {name: _plain(value) for name, value in values.items()})

    def load(self, mechanism: str | Path) -> None:
        """Blend into another mechanism: a file, or the name of a shipped one."""
        with refusals():
            self.set({"mechanism": str(find_file(str(mechanism), "mechanism"))})
        self.sleep(self._backend.mechanism.option("tuning.blend_time"))

    def save(self, path: str | Path) -> None:
        """Write the mechanism as it is tuned now. Only an unedited file of its own is replaced."""
        with refusals():
            check_output(Path(path), "a script", force=False)
            write_output(Path(path), self._backend.tuned(), "a script")

    def set_safety_mode(self, mode: str) -> None:
        """Switch to a mode that the safety file declares, or back to ``default``."""
        self.set({"mode": mode}, "safety")

    def stop(self) -> None:
        """Have the gate hold the robot, which cancels every motion."""
        self._trigger("stop", runs=False)

    def reset(self) -> None:
        """Let a waiting or stopped robot run. Raises `RefusedError` while the cause holds."""
        self._trigger("reset", runs=True)
        self.sleep(_RESUME_TIME)

    def tare(self) -> None:
        """Take what a stopped robot at rest feels as the bias of its sensors."""
        with refusals():
            self._backend.trigger("tare")

    def record(self, path: str | Path) -> AbstractContextManager[None]:
        """Write a new bag as `gems record` does, for as long as the ``with`` block lasts."""
        with refusals():
            require_new(Path(path))
        return self._backend.record(Path(path))

    def _trigger(self, service: str, runs: bool) -> None:
        backend = self._backend
        known = len(backend.gate_states())
        changes = self.gate.mode != "stopped" if not runs else not self.gate.runs
        with refusals():
            backend.trigger(service)
        deadline = self.time + ANSWER_TIME
        while changes and len(backend.gate_states()) == known and self.time < deadline:
            backend.advance(0.0)
        while not runs and self.gate.runs and self.time < deadline:
            backend.advance(0.0)
        self._states_seen = known + changes if runs else len(backend.gate_states())


def _plain(value: Any) -> Any:
    """A value in types that a ROS parameter can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else value
