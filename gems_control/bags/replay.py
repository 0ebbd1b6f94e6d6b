"""The gate's checks, run over recorded joint states."""

from collections.abc import Callable, Iterator

import numpy as np

from gems_control.bags import writer
from gems_control.bags.reader import Bag
from gems_control.dynamics import Robot
from gems_control.safety import Limits
from gems_control.safety.replay import Judge
from gems_control.serialization.cdr import JointStateReader, read_battery
from gems_description.errors import InputError
from gems_description.files.document import Section
from gems_description.files.yaml_reader import parse_yaml

_BATTERY = "/battery_state"
_QUIET = 0.25  # s without a cause, after which it counts as a new one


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
    """Feeds a bag's joint states and battery readings to a `Judge`."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.judge = Judge(limits)
        self.count = 0

    def run(
        self, bag: Bag, progress: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[float, str]]:
        """Each cause for a stop, with the seconds into the bag at which it begins."""
        reader = JointStateReader(
            self._limits.robot.joint_names, self.judge.incoming, optional=("effort",)
        )
        start, last_seen = None, dict[str, float]()
        for topic, time, data in bag.raw(writer.STATES, _BATTERY):
            start = time if start is None else start
            if topic == _BATTERY:
                voltage, current = read_battery(data)
                self.judge.measure_battery(voltage, -current)
                continue
            self.count += 1
            progress(1)
            try:
                causes = self.judge.judge(
                    reader.read(data) or time
                )  # Some drivers leave the stamp at 0.
            except InputError as error:
                causes = [f"joint state: {error}"]
            now = (time - start) * 1e-9
            for cause in causes:
                kind = cause.partition(":")[0]
                if now - last_seen.get(kind, -np.inf) > _QUIET:
                    yield now, cause
                last_seen[kind] = now
