"""The gate's checks, run over recorded joint states."""

from collections.abc import Callable, Iterator

import numpy as np

from gems_control.bags import writer
from gems_control.bags.reader import Bag
from gems_control.cdr import JointStateReader, read_battery
from gems_control.dynamics import Robot
from gems_control.safety import Limits
from gems_control.safety.checks import Checks
from gems_control.safety.inputs import StateStream
from gems_description.document import Section
from gems_description.errors import InputError
from gems_description.yaml_reader import parse_yaml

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
    """The measured effort stands in for the command. Where there is none, nothing can trip on force."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._checks = (
            limits,
            Checks(limits.changed({"tripwire.torque_source": "measured"})),
        )
        self._states = StateStream(limits.robot)
        self.count = self.without_effort = 0
        self.least_margins: dict[str, float] = {}

    def run(
        self, bag: Bag, progress: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[float, str]]:
        """Each cause for a stop, with the seconds into the bag at which it begins."""
        reader = JointStateReader(
            self._limits.robot.joint_names, self._states.incoming, optional=("effort",)
        )
        start, last_seen = None, dict[str, float]()
        for topic, time, data in bag.raw(writer.STATES, _BATTERY):
            start = time if start is None else start
            if topic == _BATTERY:
                if self._checks.droop:
                    voltage, current = read_battery(data)
                    self._checks.droop.measure(voltage, -current)
                continue
            self.count += 1
            progress(1)
            try:
                causes = self._judge(
                    reader.read(data) or time
                )  # Some drivers leave the stamp at 0.
            except InputError as error:
                causes = [f"joint state: {error}"]
            now = (time - start) * 1e-9
            for cause in filter(None, causes):
                kind = cause.partition(":")[0]
                if now - last_seen.get(kind, -np.inf) > _QUIET:
                    yield now, cause
                last_seen[kind] = now

    def _judge(self, stamp: int) -> list[str | None]:
        checks, first = self._checks, self._states.stamp is None
        usable, fault = self._states.accept(stamp, self._limits["timing.state_timeout"])
        if not usable:
            return [fault]
        (q, v, effort), dt = self._states.incoming, self._states.dt
        if first:
            checks.start(q, v)
        known = bool(np.isfinite(effort).all())
        self.without_effort += not known
        latency = self._limits["timing.plant_delay"]
        observed = checks.observe(q, v, effort, dt if known else 0.0, latency)
        checks.command.tau[:] = effort if known else checks.terms.bias
        foreseen = checks.foresee(dt or 0.001, dt, latency, limited=False)
        for name, figures in checks.margins().items():
            self.least_margins[name] = min(self.least_margins.get(name, np.inf), figures["margin"])
        return [fault, observed, foreseen]
