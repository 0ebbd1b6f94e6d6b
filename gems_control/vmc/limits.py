"""How large a mechanism may be. Each limit is far above real use, and bounds time or memory."""

import enum
from collections import Counter

from gems_description.files.document import Section

MAX_ENTRIES = 1000  # coordinates, and as many components
MAX_AXES = 256  # of one coordinate
MAX_NESTING = 32  # coordinates in one chain


class Total(enum.Enum):
    """A sum over a whole mechanism: its limit, and what it counts."""

    COORDINATE_AXES = 8192, "axes of coordinates"
    INPUT_AXES = 32768, "axes that coordinates read"
    COMPONENT_AXES = 8192, "axes that components act on"
    INERTANCE_AXES = 512, "axes that inertances act on"
    VIRTUAL_AXES = 128, "axes of virtual states"
    TRAJECTORIES = 64, "TrajectoryError coordinates"

    def __init__(self, limit: int, counted: str) -> None:
        self.limit = limit
        self.counted = counted


class Totals:
    """Counts while a mechanism is read, so that one past a limit is refused before it is built."""

    def __init__(self) -> None:
        self._sums: Counter[Total] = Counter()

    def add(self, total: Total, amount: int, entry: Section) -> None:
        """Count what `entry` adds. Raises `InputError` about it if that passes the limit."""
        self._sums[total] += amount
        if self._sums[total] > total.limit:
            raise entry.error(
                "",
                f"with this one, the mechanism has {self._sums[total]} {total.counted}, "
                f"more than the limit of {total.limit}",
            )
