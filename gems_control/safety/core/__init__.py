"""The part of the gate that decides: its modes, its faults, the requests that count, and the exit."""
