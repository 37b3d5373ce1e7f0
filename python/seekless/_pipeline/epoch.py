"""The iterator of every loader. It runs one epoch's stages, and counts a batch last of all."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

from seekless import _native
from seekless._errors import CorruptDataError, UsageError
from seekless._pipeline.count.meter import Meter
from seekless._pipeline.count.position import Count
from seekless._pipeline.count.signals import raised_by_signal, watch_handlers
from seekless._pipeline.items import Made, Read
from seekless._pipeline.read import pass_on_warnings
from seekless._stats import Stats

_ABANDONED = (
    "this iterator's epoch was abandoned, by a newer iterator, load_state_dict, set_transform or close. To read twice "
    "at once, make a second loader"
)


@dataclass(frozen=True)
class Stages:
    """What a loader gives its epoch."""

    reads: Generator[Read, None, None]  # the order, as the reader follows it
    make: Callable[[Iterator[Read]], Generator[Made, None, None]]
    upload: Callable[[Iterator[Made]], Iterator[Made]]
    count: Count
    meter: Meter
    on_move: Callable[[], None]  # called just before the count moves
    on_leave: Callable[[], None] | None = None  # called once, however the epoch ends


class Epoch(Iterator[Any]):
    """It stays failed after an error that ends it. A bare generator would pass the short epoch off as a whole one.

    Unless `start` is called, `begin` waits for the first next(), since Lightning calls set_epoch after iter().
    """

    def __init__(self, begin: Callable[["Epoch"], Stages]) -> None:
        self._turn = threading.RLock()
        self._batches: Generator[Made, None, None] | None = None
        self.restart(begin)

    def restart(self, begin: Callable[["Epoch"], Stages]) -> None:
        self._close()
        self._begin, self._refusal = begin, ""
        self._stages: Stages | None = None

    def start(self) -> Stages:
        """Draws the order and starts the workers, unless that has been done."""
        if self._stages is None:
            self._stages = self._begin(self)
            self._batches = _run(self._stages)
            # An exception that leaves a for loop drops the iterator, so even a state that is saved later knows of it.
            self._watch = _native.watch_unwinding(self._stages.count.unwound)
            next(self._batches)
        return self._stages

    def abandon(self) -> None:
        """Ends the workers, and drops the batches that were fetched ahead."""
        if self._stages is not None and not self._stages.count.ended:
            self._refusal = self._refusal or _ABANDONED
            self._close()

    @property
    def has_failed(self) -> bool:
        """Whether it can give no further batch. An error that belongs to one batch leaves it going."""
        return bool(self._refusal)

    @property
    def meter(self) -> Meter:
        return Meter(made_in="this process") if self._stages is None else self._stages.meter

    def stats(self) -> Stats:
        return self.meter.stats()

    def __next__(self) -> Any:
        made = None
        try:
            with self._turn:
                if self._refusal:
                    self._close()
                    raise UsageError(self._refusal)
                try:
                    made = self._fetch()
                    if made is not None and self._stages is not None:
                        self._stages.count.give()
                except BaseException as error:
                    self._fail(error)  # before another thread's turn
                    raise
            if made is not None and made.error is None:
                return made.batch if made.ids is None else (*made.batch, made.ids)
        except BaseException as error:
            if made is not None and self._stages is not None:
                self._stages.count.take_back()
                self._fail(error)
            raise
        if made is None:
            raise StopIteration
        try:
            raise made.error  # type: ignore[misc]
        finally:
            del made  # or the error and its traceback would keep each other, and this iterator, alive

    def _fetch(self) -> Made | None:
        watch_handlers()
        asked = time.perf_counter()
        stages = self.start()
        count = stages.count
        if self._batches is None or count.ended:
            return None
        count.confirm()
        made = [next(self._batches, None)]
        if made[0] is not None and made[0].ends_epoch:
            raise made.pop().error  # type: ignore[union-attr, misc]
        if stages.meter.reader is not None:
            pass_on_warnings(stages.meter.reader, stacklevel=4)
        stages.on_move()
        if made[0] is None:
            count.finish()
            self._close()
        else:
            stages.meter.add(made[0].tally, time.perf_counter() - asked)
        return made.pop()

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, CorruptDataError):
            remedy = 'Start a new iterator, or make the loader with on_damage="replace" to read past damaged samples'
        else:
            remedy = (
                "Start a new iterator: for the rest of this epoch, after loader.load_state_dict(loader.state_dict())"
            )
        self._refusal = f"this iterator's epoch was cut short by {type(error).__name__} and cannot go on. {remedy}"
        self._close()

    def _close(self) -> None:
        # A signal's handler may be running inside the stages, which are then closed at the next call.
        if self._batches is not None and not self._batches.gi_running:  # type: ignore[attr-defined]
            self._batches.close()
            self._batches = None


def _run(stages: Stages) -> Generator[Made, None, None]:
    try:
        with contextlib.closing(stages.reads), contextlib.closing(stages.make(stages.reads)) as batches:
            yield Made()  # for `start`
            yield from stages.upload(_up_to_error(batches))
        yield None  # type: ignore[misc]  # the end, which is counted before the epoch is left
    finally:
        if stages.on_leave is not None:
            stages.on_leave()


def _up_to_error(batches: Iterator[Made]) -> Iterator[Made]:
    """An error belongs to the batch that caused it, and must not overtake one that is being uploaded."""
    try:
        yield from batches
    except Exception as error:
        if raised_by_signal(error):
            raise
        yield Made(error=error, ends_epoch=True)
