"""The trainer's position in an epoch, which the reader may be ahead of.

A signal's handler can run, or raise, between any two instructions here. So a position is never changed, only replaced.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from seekless._pipeline.count.signals import interruptions

# Gives the state after a number of steps, and with the epoch ended or not.
StateWriter = Callable[[int, bool], dict[str, Any]]


class _Position(NamedTuple):
    steps: int
    ended: bool = False
    # What `interruptions` gave as the latest batch was handed over, until the trainer asks for another.
    held_since: tuple[object, ...] | None = None


class Count:
    """Counts the batches that were handed over."""

    def __init__(self, write: StateWriter, steps: int = 0, ended: bool = False) -> None:
        self.write = write
        self.first_step = steps
        self.unwound: list[bool] = []  # it gets an item if an exception makes the trainer drop its iterator
        self._position = _Position(steps, ended)

    @property
    def steps(self) -> int:
        return self._position.steps

    @property
    def ended(self) -> bool:
        return self._position.ended

    def confirm(self) -> None:
        """The trainer is done with the batch that it holds."""
        self._position = self._position._replace(held_since=None)

    def give(self) -> None:
        self._position = _Position(self.steps + 1, held_since=interruptions())

    def take_back(self) -> None:
        if self._position.held_since is not None:
            self._position = _Position(self.steps - 1)

    def finish(self) -> None:
        self._position = _Position(self.steps, ended=True)

    def state(self) -> dict[str, Any]:
        """After an interruption, the trainer may not have used the batch that it holds. So that one comes again."""
        steps, ended, held_since = self._position
        if held_since is not None:
            news = (now is not None and now is not then for now, then in zip(interruptions(), held_since, strict=True))
            steps -= bool(self.unwound) or any(news)
        return self.write(steps, ended)
