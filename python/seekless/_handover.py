"""Hands an epoch's batches to the trainer, and keeps the trainer's position, which the reader may be ahead of.

A signal's handler can run, or raise, between any two instructions here. So a position is never changed, only replaced,
and a batch is counted last of all.
"""

from __future__ import annotations

import collections
import json
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from seekless import _native
from seekless._errors import CorruptDataError, UsageError
from seekless._signals import SignalWatch


class Position(NamedTuple):
    state: str
    # The position without the latest batch, until the trainer shows that it is done with that one by asking for more.
    before: Position | None = None

    @property
    def step(self) -> int:
        return sum(stage["steps"] for stage in json.loads(self.state)["stages"])


class Handover:
    """One iterator's count. The reader's side calls `begin` and `note_fetched`, and the iterator the rest."""

    def __init__(self, state: str = "") -> None:
        self.start = self.position = Position(state)
        self.signals = SignalWatch()
        self._fetched: collections.deque[str] = collections.deque()  # the state after each batch that is on its way
        self._end: str | None = None

    def begin(self, state: str) -> None:
        self.start = self.position = Position(state)

    def note_fetched(self, state: str) -> None:
        self._fetched.append(state)

    def note_end(self, state: str) -> None:
        self._end = state

    def move_to(self, state: str) -> None:
        self.position = Position(state)
        if self._end is not None:
            self._end = state

    def confirm(self) -> None:
        if self.position.before is not None:
            self.position = Position(self.position.state)

    def give(self) -> None:
        self.position = Position(self._fetched.popleft(), self.position)

    def take_back(self) -> None:
        self.position = self.position.before or self.position

    def finish(self) -> None:
        if self._end is not None:
            self.position = Position(self._end)

    def state_to_save(self) -> str:
        """After a signal, nobody knows whether the trainer got to use the batch that it holds. That one comes again."""
        position = self.position
        return position.before.state if position.before and self.signals.interrupted() else position.state


class EpochIterator(Iterator[tuple[Any, ...]]):
    """Stays failed after an error. A bare generator would stop, and pass the short epoch off as a whole one."""

    def __init__(
        self, batches: Iterator[tuple[Any, ...]], handover: Handover, on_failure: Callable[[Handover], None]
    ) -> None:
        self._batches: Iterator[tuple[Any, ...]] | None = batches
        self._handover = handover
        self._on_failure = on_failure
        self._failure: type[BaseException] = BaseException  # the error itself would keep batches alive
        self._turn = threading.RLock()
        # An exception that leaves a for loop drops the iterator. So a state saved after the except block knows of it.
        self._watch = _native.watch_unwinding(handover.signals.note_unwinding)

    def __next__(self) -> tuple[Any, ...]:
        batch = None
        try:
            with self._turn:
                if self._batches is None:
                    raise UsageError(self._refusal())
                try:
                    self._handover.confirm()
                    batch = next(self._batches)
                    self._handover.give()
                except StopIteration:
                    self._handover.finish()
                    raise
                except BaseException as error:
                    self._fail(error)  # before another thread's turn
                    raise
            return batch
        except BaseException as error:
            if batch is not None:
                self._handover.take_back()
                self._fail(error)
            raise

    def _fail(self, error: BaseException) -> None:
        self._failure, self._batches = type(error), None
        self._on_failure(self._handover)

    def _refusal(self) -> str:
        if issubclass(self._failure, CorruptDataError):
            remedy = 'Start a new iterator, or make the loader with on_damage="replace" to read past damaged samples'
        else:
            remedy = (
                "Start a new iterator: for the rest of this epoch, after loader.load_state_dict(loader.state_dict())"
            )
        return f"this iterator's epoch was cut short by {self._failure.__name__} and cannot go on. {remedy}"
