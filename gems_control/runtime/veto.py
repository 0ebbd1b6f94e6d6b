"""Keeps one sender's zero velocity from being outvoted by another's stream.

ROS does not say who sent a message, but each publisher numbers its own upward.
"""

from dataclasses import dataclass

_GAP = 10  # messages in a row that may be lost


@dataclass
class _Sender:
    number: int
    heard: float = 0.0
    stands: bool = False
    overruled: bool = False


class Veto:
    """A zero overrules all who were sending motion, until they send zero or fall silent themselves."""

    def __init__(self) -> None:
        self._senders: list[_Sender] = []

    def admits(self, number: int, stands: bool, now: float, timeout: float) -> bool:
        """Whether to follow the message of that `number`. Times are in seconds."""
        self._senders = [each for each in self._senders if now - each.heard <= timeout]
        earlier = [each for each in self._senders if 0 < number - each.number <= _GAP]
        sender = max(earlier, key=lambda s: (s.number, s.stands == stands), default=None)
        if sender is None:
            sender = _Sender(number)
            self._senders.append(sender)
        sender.number, sender.heard, sender.stands = number, now, stands
        if stands:
            for each in self._senders:
                each.overruled = not each.stands
            return True
        return not (sender.overruled or any(each.stands for each in self._senders))
