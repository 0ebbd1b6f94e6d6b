"""The gate's checks, run over recorded joint states."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from gems_control.bags import writer
from gems_control.bags.judge import Judge
from gems_control.bags.logs import Log, joints_of
from gems_control.bags.reader import Bag
from gems_control.dynamics import Robot
from gems_control.identification.cleaning import SLOWEST, check_step, in_order
from gems_control.identification.fit import check_ranges
from gems_control.safety import Limits
from gems_control.serialization.cdr import JointStateReader
from gems_description.errors import InputError
from gems_description.files.document import Section
from gems_description.files.yaml_reader import parse_yaml

_BATTERY = "/battery_state"
_TIMEOUT = "timing.state_timeout"
_QUIET = 0.25  # s without a cause, after which it counts as a new one
_MISSED_ROWS = 3  # of a slow log, after which its states count as stale

Verdict = tuple[float, list[str]]
"""Seconds into the log, and the causes for a stop at that state."""


def recorded_limits(bag: Bag, robot: Robot) -> Limits | None:
    """The limits that were in force, if the bag is a black box."""
    source = f"{bag.path}: {writer.LIMITS}"
    return next(
        (
            Limits(robot, Section(parse_yaml(text, source), source))
            for _, text in bag.texts(writer.LIMITS)
        ),
        None,
    )


class Replay:
    """Feeds a log's joint states, and a bag's battery readings, to a `Judge`.

    Attributes:
        count: How many states have been fed.
        notes: What a reader of the result should know.
    """

    def __init__(self, limits: Limits, log: Log) -> None:
        self._log = log
        self._joints = joints_of(limits.robot.model)
        self.count = 0
        self.notes: list[str] = []
        self.judge = Judge(self._suited_to_the_log(limits))

    def _suited_to_the_log(self, limits: Limits) -> Limits:
        """A logger that keeps only some of the plant's states does not make them stale."""
        times, rows = next(self._log.stretches(self._joints, lambda _: None), (np.zeros(0), None))
        if rows is not None and not isinstance(self._log, Bag):  # A table may be in degrees.
            check_ranges(limits.robot, rows[:, 0])
        steps = np.diff(times)
        step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
        check_step(step, max(SLOWEST, limits[_TIMEOUT]))
        timeout = _MISSED_ROWS * step
        if step < 1.5 * limits.robot.model.plant.period or timeout <= limits[_TIMEOUT]:
            return limits
        self.notes.append(
            f"The log has {1 / step:.3g} states a second, fewer than the plant, "
            f"so only a gap of over {1e3 * timeout:.0f} ms counts as stale."
        )
        return limits.changed({_TIMEOUT: timeout})

    def run(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[tuple[float, str]]:
        """Each cause for a stop, with the seconds into the log at which it begins.

        Raises:
            InputError: If no state could be judged.
        """
        log = self._log
        verdicts = self._messages(log, progress) if isinstance(log, Bag) else self._rows(progress)
        last_seen: dict[str, float] = {}
        untold: list[tuple[float, str]] = []
        for now, causes in verdicts:
            self.count += 1
            for cause in causes:
                kind = cause.partition(":")[0]
                if now - last_seen.get(kind, -math.inf) > _QUIET:
                    untold.append((now, cause))
                last_seen[kind] = now
            if self.judge.least_margins:  # Until then, the log itself may be at fault.
                yield from untold
                untold.clear()
        if not self.judge.least_margins:
            reason = untold[0][1] if untold else "it has none"
            raise InputError(f"no state could be judged: {reason}")

    def _rows(self, progress: Callable[[int], None]) -> Iterator[Verdict]:
        for times, rows in in_order(self._log.stretches(self._joints, progress)):
            for time, row in zip(times.tolist(), rows, strict=True):
                self.judge.incoming[:] = row
                yield time, self.judge.judge(round(1e9 * time))

    def _messages(self, bag: Bag, progress: Callable[[int], None]) -> Iterator[Verdict]:
        """A bag holds just what the gate would have received, so its flaws are causes too."""
        reader = JointStateReader(
            list(self._joints), self.judge.incoming, optional=("velocity", "effort")
        )
        start = None
        for topic, time, data in bag.raw(writer.STATES, _BATTERY):
            start = time if start is None else start
            if topic == _BATTERY:
                battery = bag.decode(topic, data)
                self.judge.measure_battery(battery.voltage, -battery.current)
                continue
            progress(1)
            try:
                stamp = reader.read(data) or time  # Some drivers leave the stamp at 0.
            except InputError as error:
                if not self._joints.keys().isdisjoint(bag.decode(topic, data).name):
                    yield (time - start) * 1e-9, [f"joint state: {error}"]
                continue  # Otherwise it is another publisher's, such as a gripper's.
            yield (time - start) * 1e-9, self.judge.judge(stamp)
