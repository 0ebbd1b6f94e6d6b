"""The control law: tau is the sum of J^T f over a mechanism's components."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gems_control.dynamics.robot import Robot, checked
from gems_control.vmc.drivers import Driver, ForceLoop, drivers_of
from gems_control.vmc.element import Element
from gems_control.vmc.energy import Energy, Ledger
from gems_control.vmc.mechanism import Mechanism
from gems_control.vmc.parameters import START
from gems_control.vmc.parts import Part
from gems_control.vmc.program import Program
from gems_control.vmc.tracking.tracker import Tracker
from gems_control.vmc.tracking.trajectory import JointTrajectory
from gems_control.vmc.virtual_dynamics import VirtualDynamics
from gems_description.errors import GemsError, InputError, unknown
from gems_description.files.document import Section, read_document
from gems_description.model import Array


class Controller:
    """A mechanism on a robot. This is the law alone: changes apply at once, and nothing is limited."""

    def __init__(self, mechanism: Mechanism) -> None:
        self.robot = mechanism.robot
        self.mechanism = mechanism
        self.program = Program(mechanism)
        self.ledger = Ledger(mechanism, self.program)
        self.virtual: VirtualDynamics | None = None
        if mechanism.state_rows or mechanism.inertances():
            try:
                self.virtual = VirtualDynamics(mechanism, self.program)
            except InputError as error:
                raise Section({}, mechanism.source).error("", str(error)) from None
        self.trackers = {p.name: Tracker(mechanism, self.program, p) for p in mechanism.tracked()}
        self._drivers: list[Driver] = [
            *self.trackers.values(),
            *drivers_of(mechanism, self.program),
        ]
        self.force_loops = {d.component.name: d for d in self._drivers if isinstance(d, ForceLoop)}
        self._kinematics = self.program.kinematics
        self._active = False

    @classmethod
    def from_file(cls, robot: Robot, path: str | Path) -> "Controller":
        """Read a mechanism file."""
        return cls(Mechanism(robot, read_document(path)))

    @classmethod
    def from_dict(cls, robot: Robot, mechanism: Mapping[str, Any]) -> "Controller":
        """Take a mechanism file's contents. An entry may be an object: ``LinearSpring("hand", 500)``."""
        contents = dict(mechanism)
        for key in ("coordinates", "components"):
            if isinstance(entries := contents.get(key), Mapping):
                contents[key] = {
                    n: e.entry if isinstance(e, Element) else e for n, e in entries.items()
                }
        return cls(Mechanism(robot, Section(contents)))

    def step(self, q: ArrayLike, v: ArrayLike, dt: float) -> Array:
        """The torque for positions `q` and rates `v`, `dt` seconds after the previous step."""
        self.load_state(q, v)
        if not 0.0 < dt < math.inf:
            raise InputError(f"dt must be a finite number above 0 s, got {dt}")
        if not self._active:
            self.activate()
        elif self.virtual:
            self.virtual.advance(dt)
        finite = self._drive(dt) if self._drivers else self.program.evaluate()
        if self.virtual:
            self.virtual.solve(dt)
            self.virtual.add_torque()
            finite = np.isfinite(self.program.tau).all()
        if not finite:
            self._active = False
            raise GemsError("the mechanism gave a torque that is not finite")
        self.ledger.account(dt)
        return self.program.tau.copy()

    def _drive(self, dt: float) -> bool:
        for driver in self._drivers:
            driver.advance(dt)
        finite: bool = self.program.evaluate()
        self.ledger.book_source(sum(driver.work() for driver in self._drivers))
        return finite

    def follow(
        self, coordinate: str, trajectory: JointTrajectory | None, delay: float = 0.0
    ) -> None:
        """Blend a `TrajectoryError` into a trajectory that starts `delay` [s] from now, or to rest."""
        if coordinate not in self.trackers:
            raise InputError(unknown("TrajectoryError", coordinate, self.trackers))
        self.trackers[coordinate].reference.follow(trajectory, delay)

    def measure_force(self, component: str, force: ArrayLike) -> None:
        """Tell a `ForceRegulator` the force [N] on its point, along the axes of its coordinate."""
        if component not in self.force_loops:
            raise InputError(unknown("ForceRegulator", component, self.force_loops))
        self.force_loops[component].measure(checked("force", force, 3))

    def payload_mass(self, component: str) -> float:
        """What an `AdaptivePayload` has learned so far [kg]."""
        known = {k: e for t in self.trackers.values() for k, e in t.estimators.items()}
        if component not in known:
            raise InputError(unknown("AdaptivePayload", component, known))
        return float(known[component].estimate[0])

    def reset(self) -> None:
        """Activate anew at the next step: ``start`` goals, virtual states and the energy balance."""
        self._active = False

    def set(self, path: str, value: object) -> None:
        """Change a parameter at once, such as ``components.pull.stiffness``."""
        for changed, checked_value in self.mechanism.read_changes({path: value}).items():
            setting = self.mechanism.settings[changed]
            stored = self.ledger.stored
            numbers = self.program.numbers.copy()
            numbers[setting.start : setting.start + setting.size] = setting.numbers(
                checked_value
            ).ravel()
            if self.virtual:
                self.virtual.check(numbers, self.program.jacobian())
            setting.value = checked_value
            self.program.numbers[:] = numbers
            if self._active:
                if checked_value == START:
                    self.anchor(self.mechanism.coordinates[changed.split(".")[1]])
                self.reevaluate()
                self.ledger.book_change(self.ledger.stored - stored)

    def parameters(self) -> dict[str, Any]:
        """Every parameter by path, in SI."""
        return self.mechanism.parameters()

    @property
    def energy(self) -> Energy:
        """The energy balance at the last step."""
        return self.ledger.report()

    def value(self, coordinate: str) -> Array:
        """A coordinate's value at the last step, less its goal if it has one."""
        return self.program.values[self._rows(coordinate)]

    def jacobian(self, coordinate: str) -> Array:
        """A coordinate's rate per unit of `v`, then of the virtual states' rates, at the last step."""
        return self.program.jacobian()[self._rows(coordinate)]

    def force(self, component: str) -> Array:
        """A component's force on its coordinate at the last step. An inertance's is not kept."""
        if component not in self.mechanism.components:
            raise InputError(unknown("component", component, self.mechanism.components))
        start = self.program.force_starts[component]
        size = self.mechanism.components[component].signal.axes.size
        return self.program.forces[start : start + size].copy()

    def _rows(self, coordinate: str) -> list[int]:
        if coordinate not in self.mechanism.coordinates:
            raise InputError(unknown("coordinate", coordinate, self.mechanism.coordinates))
        return list(self.mechanism.coordinates[coordinate].signal.rows)

    # The parts of a step, for `LiveController` and the stability estimate.

    def load_state(self, q: Any, v: Any) -> None:
        kinematics = self._kinematics
        try:
            kinematics.q[...] = q
            kinematics.v[...] = v
            usable = (
                len(q) == len(kinematics.q) and len(v) == len(kinematics.v) and kinematics.expand()
            )
        except (TypeError, ValueError):
            usable = False
        if not usable:
            checked("q", q, self.robot.nq)
            checked("v", v, self.robot.nv)
            raise InputError("q or v is too large to compute with")
        kinematics.update()

    def reevaluate(self) -> None:
        """Compute the torque again for the loaded state, after the numbers changed."""
        self.program.evaluate()
        if self.virtual:
            self.virtual.add_torque()

    def anchor(self, coordinate: Part) -> None:
        """Move a coordinate's goal to where the coordinate is."""
        goal = coordinate.settings["goal"]
        rows = coordinate.signal.rows
        numbers = self.program.numbers[goal.start : goal.start + goal.size]
        numbers[:] = 0.0
        self.program.evaluate()
        numbers[:] = self.program.values[rows[0] : rows[0] + goal.size]

    def activate(self, anchored: Collection[Part] = ()) -> None:
        """Start from the loaded state, with ``start`` goals and those of `anchored` right there."""
        coordinates = self.mechanism.coordinates.values()
        starts = [
            p
            for p in coordinates
            if p in anchored or ("goal" in p.settings and p.settings["goal"].value == START)
        ]
        for driver in self._drivers:
            driver.start()
        if self.virtual:
            self.virtual.forget_motion()
            for part in (p for p in coordinates if "initial" in p.settings):
                self.virtual.start(part.name, part.values()["initial"][0])
            # A state may start at a coordinate that has a goal, and a goal at a state.
            for part in starts:
                self.anchor(part)
            for name, place in self.mechanism.state_starts.items():
                self.program.evaluate()
                self.virtual.start(name, self.value(place.name))
        for part in starts:
            self.anchor(part)
        self.ledger.restart()
        self.reevaluate()
        self.ledger.account(0.0)
        self._active = True
