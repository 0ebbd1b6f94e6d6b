"""Measured figures beside their targets, as demos and benchmarks print them."""


class Scorecard:
    """Prints each line at once, and remembers whether all held."""

    def __init__(self) -> None:
        self.passed = True

    def note(self, what: str, measured: str) -> None:
        print(f"  {what:<44} {measured}", flush=True)

    def check(self, what: str, measured: str, target: str, holds: object) -> None:
        self.passed &= bool(holds)
        self.note(what, f"{measured:<22} {'ok' if holds else 'MISSED'} ({target})")
