"""Changing a running mechanism. The slow work is done here, beside the cycle, in one thread."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import yaml

from gems_control.dynamics.robot import Robot
from gems_control.legs.base_estimate import BaseEstimator
from gems_control.legs.stance import with_balance
from gems_control.legs.standing import StandingController
from gems_control.legs.walking import WalkingController
from gems_control.runtime.control import ControlCycle
from gems_control.vmc.controller import Controller
from gems_control.vmc.live import LiveController
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parameters import START
from gems_control.vmc.plugins import PluginPlaces
from gems_control.vmc.stability import Stability
from gems_description.errors import InputError
from gems_description.files.document import Section, nest, read_document

Proposal = tuple[Mapping[str, Any], Callable[[], None]]
"""Checked values, and what puts them into effect. That may still refuse."""


def read_mechanism(path: str | Path, standing: bool) -> Section:
    """A mechanism file; for a `standing` robot, laid over the balance mechanism if it has none."""
    return with_balance(read_document(path)) if standing else read_document(path)


def _check(stability: Stability, mechanism: Mechanism) -> None:
    try:
        stability.check()
    except InputError as error:
        source = mechanism.source_of(str(error).partition(":")[0])
        raise InputError(f"{source}: {error}" if source else str(error)) from None


def _own(mechanism: Mechanism, values: Mapping[str, Any]) -> dict[str, Any]:
    """Without what only repeats the robot's description, and would be wrong for another."""
    return {path: value for path, value in values.items() if value != mechanism.derived.get(path)}


def _rewired(mechanism: Mechanism, raw: Mapping[str, object]) -> set[str]:
    """The paths of the references that `raw` changes."""
    structure = mechanism.structure
    references = (path for path in raw if path.endswith(".reference") and path in structure)
    return {path for path in references if raw[path] != structure[path]}


def _read_changes(mechanism: Mechanism, raw: Mapping[str, object]) -> dict[str, Any]:
    """`Mechanism.read_changes`, and references too. Goals in their old frames start from the pose."""
    rewired = _rewired(mechanism, raw)
    moved = {path.split(".")[1] for path in rewired}
    changes: dict[str, Any] = {}
    for name, part in mechanism.coordinates.items():
        if name in moved or any(source.name in moved for source in part.sources):
            moved.add(name)
            changes |= {part.settings["goal"].path: START} if "goal" in part.settings else {}
    changes |= mechanism.read_changes({p: raw[p] for p in raw if p not in rewired})
    return changes | {path: raw[path] for path in rewired}


class Tuning:
    """Builds a control cycle, and checks each change before it hands it over.

    Args:
        robot: With a floating base if it stands.
        document: The mechanism to start with.
        path: Its file, for a reload.
        plugins: More `PluginPlaces` for the mechanisms that follow. With None, any plugin is loaded.

    Attributes:
        cycle: To be turned by the thread that made this.
        as_loaded: The running mechanism's parameters by path, before any live change.

    Raises:
        InputError: From any method, if a mechanism or a value cannot be used. Nothing changes then.
    """

    def __init__(
        self, robot: Robot, document: Section, path: str = "", plugins: Iterable[str] | None = ()
    ) -> None:
        self.path = path
        self._places = None if plugins is None else PluginPlaces(document, path, plugins)
        self._robot = robot
        self._estimator = BaseEstimator(robot) if robot.floating else None
        live, self._declared = self._build(document)
        self._measured = self._declared
        self.as_loaded = live.mechanism.parameters()
        self._configured = dict(self.as_loaded)
        self._saved = ""
        self.cycle = ControlCycle(live)
        self.cycle.on_new_lag = self.judge_timing

    @classmethod
    def from_file(
        cls, robot: Robot, path: str | Path, plugins: Iterable[str] | None = ()
    ) -> "Tuning":
        return cls(robot, read_mechanism(path, robot.floating), str(path), plugins)

    @property
    def mechanism(self) -> Mechanism:
        return self.cycle.live.mechanism

    def _read(self, document: Section) -> Mechanism:
        """The only way from a document to a mechanism, and so to a plugin's code."""
        if self._places:
            self._places.check(document)
        return Mechanism(self._robot, document)

    def _build(self, document: Section) -> tuple[LiveController, Stability]:
        mechanism = self._read(document)
        controller = Controller(mechanism)
        stability = Stability(mechanism)
        _check(stability, mechanism)
        if self._estimator and mechanism.walks:
            return WalkingController(controller, self._estimator), stability
        if self._estimator:
            return StandingController(controller, self._estimator), stability
        return LiveController(controller), stability

    def propose(self, raw: Mapping[str, object]) -> Proposal:
        """Check new values for settings, by path."""
        cycle = self.cycle
        if _rewired(self.mechanism, raw):
            return self._propose_references(raw)
        changes = self.mechanism.read_changes(raw)
        # While the measured delay bars a reset, gains may be lowered one at a time.
        (self._declared if cycle.objection else self._measured).check(changes)

        def apply() -> None:
            self.impose(changes)
            if cycle.objection:
                self.judge_timing()

        known = self.mechanism.parameters()
        return {path: changes.get(path, known[path]) for path in raw}, apply

    def _propose_references(self, raw: Mapping[str, object]) -> Proposal:
        """Build the mechanism anew."""
        cycle = self.cycle
        changes = _read_changes(self.mechanism, raw)
        stops = cycle.stops
        present, from_topics = cycle.commands.call(
            lambda: (self.mechanism.parameters(), set(cycle.from_topics))
        )
        live, swap = self._propose_document(Section(nest(_own(self.mechanism, present | changes))))
        values = live.mechanism.parameters()

        def apply() -> None:
            if cycle.stops != stops:  # The goals that it cancelled must not come back.
                raise InputError("the gate stopped meanwhile")
            swap(from_topics - changes.keys())
            self._configured |= {path: values[path] for path in changes}

        return {path: values[path] for path in raw}, apply

    def propose_parameters(
        self, raw: Mapping[str, object], find: Callable[[str], Path]
    ) -> Proposal:
        """`propose`, where ``mechanism`` is another file, whose name `find` turns into its path.

        The other values are then that file's, and it is blended in with them.
        """
        raw = dict(raw)
        # The same path changes nothing, so that loading a parameter dump does not undo itself.
        if (name := raw.pop("mechanism", self.path)) == self.path:
            return self.propose(raw)
        if not isinstance(name, str):
            raise InputError("mechanism: expected a file's path")
        path = str(find(name))
        values, apply = self._propose_file(path, raw)
        return {"mechanism": path, **values}, apply

    def configured(self) -> dict[str, Any]:
        """The file with its live changes, by path. Goals that came by topic are as they were before."""
        return _own(self.mechanism, self._configured)

    def set(self, raw: Mapping[str, object]) -> None:
        """`propose`, and put into effect."""
        self.propose(raw)[1]()

    def impose(self, checked: Mapping[str, Any]) -> None:
        """Put values of live settings into effect without judging them, as when a source must end."""
        self.cycle.commands.call(functools.partial(self.cycle.change, checked))
        self._configured |= checked

    def propose_file(self, path: str) -> Callable[[], None]:
        """Read and check another mechanism file, and return what blends it in."""
        return self._propose_file(path, {})[1]

    def _propose_file(self, path: str, raw: Mapping[str, object]) -> Proposal:
        """With `raw` laid over it first, so that the file's own gains and goals never act."""
        document = read_mechanism(path, self._robot.floating)
        in_file = self._read(document) if raw else None
        if in_file:
            changed = in_file.parameters() | _read_changes(in_file, raw)
            document = Section(nest(_own(in_file, changed)))
        live, swap = self._propose_document(document)
        values = live.mechanism.parameters()

        def apply() -> None:
            swap(set())
            self.as_loaded = in_file.parameters() if in_file else values
            self._configured = dict(values)
            self.path = path

        return {name: values[name] for name in raw if name in values}, apply

    def _propose_document(
        self, document: Section
    ) -> tuple[LiveController, Callable[[Set[str]], None]]:
        """Another mechanism, and what blends it in, given those of its goals that came by topic."""
        cycle = self.cycle
        live, declared = self._build(document)
        measured = declared
        if self._measured is not self._declared:
            measured = Stability(live.mechanism, *cycle.commands.call(cycle.timing))
            _check(measured, live.mechanism)

        def swap(from_topics: Set[str]) -> None:
            cycle.commands.call(functools.partial(cycle.swap, live, from_topics))
            self._declared = declared
            self._measured = measured
            self.judge_timing()

        return live, swap

    def reload(self) -> None:
        """Blend in the running file, as it is now."""
        self.propose_file(self.path)()

    def judge_timing(self) -> None:
        """Judge the mechanism at the loop's real rate and delay, and bar a reset if it is unstable."""
        cycle = self.cycle
        rate, delay = cycle.commands.call(cycle.timing)
        lag = delay + 0.5 / rate
        worse = lag > 1.05 * cycle.declared_lag
        self._measured = Stability(self.mechanism, rate, delay) if worse else self._declared
        objection = None
        try:
            self._measured.check()
        except InputError as error:
            objection = f"unstable: as measured, {error}"

        def conclude() -> None:
            cycle.judged_lag = lag
            cycle.objection = objection

        cycle.commands.call(conclude)

    def save(self, file: Path, instead: Mapping[str, Any] | None = None) -> None:
        """Keep the running file's path and its live changes, without goals that a stop cancels.

        The values of `instead` take the place of those in effect.
        """
        values = self.mechanism.parameters() | dict(instead or {})
        values |= dict.fromkeys(self.cycle.commands.call(self.cycle.cancellable), START)
        changes = {path: value for path, value in values.items() if value != self.as_loaded[path]}
        text = yaml.safe_dump({"mechanism": self.path, "changes": changes})
        if text != self._saved:
            draft = file.with_name(f".{file.name}.{os.getpid()}")
            draft.write_text(text)
            draft.replace(file)
            self._saved = text

    def restore(self, file: Path) -> bool:
        """Go back to what `save` kept, and say whether there was anything."""
        with contextlib.suppress(FileNotFoundError):
            try:
                kept = yaml.safe_load(file.read_text())
                path = kept["mechanism"]
                changes = dict(kept["changes"])
            except (yaml.YAMLError, KeyError, TypeError, ValueError):
                raise InputError(f"{file}: this is not what vmc saves") from None
            if path != self.path:
                self._propose_file(path, changes)[1]()
            else:
                self.set(changes)
            return True
        return False
