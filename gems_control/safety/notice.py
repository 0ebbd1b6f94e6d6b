"""What the gate says of the limiter that acts, kept steady enough to be read."""

from dataclasses import dataclass

from gems_control.safety.check import Check

_SHOWN_FOR = 0.1  # s after a limiter last acted
_DESCRIBED_FOR = 0.5  # s before its description may change


@dataclass(slots=True)
class Notice:
    """Its `text` is empty while nothing limits the robot."""

    text: str = ""
    _left: float = 0.0
    _age: float = 0.0

    def update(self, acting: Check | None, elapsed: float) -> None:
        if acting:
            self._left = _SHOWN_FOR
            self._age += elapsed
            if not self.text or self._age > _DESCRIBED_FOR:
                self.text = acting.describe()
                self._age = 0.0
        elif self.text:
            self._left -= elapsed
            self.text = self.text if self._left > 0 else ""
