"""Changing a running gate's limits. The slow work is done here, beside the cycle, in one thread."""

import json
from collections.abc import Mapping
from pathlib import Path

from gems_control.runtime.gating import GateCycle
from gems_control.runtime.tuning import Proposal
from gems_control.safety.budget import budget
from gems_control.safety.checks import Checks
from gems_control.safety.gate import hold_for
from gems_description.errors import InputError


class LimitChanges:
    """Judges limits for the gate's mount, and hands those that can be met to its cycle.

    Attributes:
        problems: What cannot be met about the limits in force. A change may not add to it.
    """

    def __init__(self, cycle: GateCycle) -> None:
        self._cycle = cycle
        self._standing = cycle.gate.estimator is not None
        self._as_loaded = cycle.gate.limits.parameters()
        self.problems = budget(cycle.gate.limits, self._standing).problems

    def propose(self, raw: Mapping[str, object]) -> Proposal:
        """Check new values for limits, by path.

        Raises:
            InputError: If one is malformed, or cannot be met.
        """
        gate = self._cycle.gate
        limits = gate.limits.changed(raw)
        values = {path: limits.parameters()[path] for path in raw}
        if limits.parameters() == gate.limits.parameters():
            return values, lambda: None
        # Every mode has been judged already.
        problems = (
            self.problems if set(raw) == {"mode"} else budget(limits, self._standing).problems
        )
        for problem in (p for p in problems if p.startswith(f"modes.{limits.mode}: ")):
            raise InputError(problem)
        for problem in (p for p in problems if p not in self.problems):
            raise InputError(problem)
        checks = Checks(limits, gate.estimator)
        hold = hold_for(checks) if limits.hold_differs_from(gate.limits) else None

        def apply() -> None:
            self._cycle.commands.call(lambda: gate.apply(checks, hold))
            self.problems = problems

        return values, apply

    def set(self, raw: Mapping[str, object]) -> None:
        """`propose`, and put into effect."""
        self.propose(raw)[1]()

    def save(self, file: Path) -> None:
        """Keep what differs from the safety file: the mode, payloads and changed limits."""
        values = self._cycle.gate.limits.parameters()
        changes = {path: v for path, v in values.items() if v != self._as_loaded.get(path)}
        draft = file.with_name(f".{file.name}.draft")
        draft.write_text(json.dumps(changes))
        draft.replace(file)

    def restore(self, file: Path) -> dict[str, object]:
        """Put what `save` kept into effect, and return it. An empty file has no changes."""
        try:
            changes = dict(json.loads(file.read_text() or "{}"))
        except (OSError, ValueError, TypeError):
            raise InputError(f"{file}: this is not what the gate saves") from None
        self.set(changes)
        return changes
