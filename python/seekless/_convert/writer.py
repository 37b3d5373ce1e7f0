"""seekless.Writer"""

import collections
import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from seekless import _arguments
from seekless._convert import job
from seekless._convert.samples import NewSample, SampleMaker, Source
from seekless._convert.stream import CHUNK_BYTES
from seekless._convert.values import Fields, parse_fields
from seekless._errors import UsageError
from seekless._fields import Field

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_WAITING_BYTES = 2 * CHUNK_BYTES
_SAMPLE_OVERHEAD_BYTES = 1024


class _AbandonedError(Exception):
    pass


class _Conversion:
    """The converter, which pulls its samples, on a thread of its own. `_changed` guards all that changes."""

    def __init__(self, fields: Mapping[str, Field], options: Mapping[str, Any], progress: bool) -> None:
        self._changed = threading.Condition()
        self._waiting: collections.deque[NewSample] = collections.deque()
        self._waiting_bytes = 0
        self._is_reading = self._is_complete = self._is_abandoned = False
        self._outcome: job.ConvertResult | BaseException | None = None
        self._process = os.getpid()
        self.notes: list[str] = []
        source = Source("what the writer was given", self._read, fields)
        # A daemon, since Python would wait for it at exit before anything could abandon it.
        threading.Thread(
            target=self._run, args=(source, options, progress), name="seekless-writer", daemon=True
        ).start()

    def _run(self, source: Source, options: Mapping[str, Any], progress: bool) -> None:
        outcome: job.ConvertResult | BaseException
        try:
            outcome = job.run(source, options, progress, self.notes.append, self._check)
        except BaseException as error:
            outcome = error
        with self._changed:
            self._outcome = outcome
            self._changed.notify_all()

    def _check(self) -> None:
        if self._is_abandoned:
            raise _AbandonedError

    def _read(self, _saved: int) -> Iterator[NewSample]:
        while True:
            with self._changed:
                self._is_reading = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting or self._is_complete or self._is_abandoned)
                self._check()
                taken, self._waiting, self._waiting_bytes = self._waiting, collections.deque(), 0
                self._changed.notify_all()
            if not taken:
                return
            yield from taken

    def _raise_failure(self) -> None:
        if isinstance(self._outcome, BaseException):
            raise self._outcome

    def wait_until_reading(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_reading or self._outcome)
            self._raise_failure()

    def put(self, sample: NewSample) -> None:
        if os.getpid() != self._process:
            raise UsageError("a writer belongs to the process that made it. Return the samples to that one")
        with self._changed:
            self._changed.wait_for(lambda: self._waiting_bytes < _MOST_WAITING_BYTES or self._outcome)
            if self._is_complete or self._is_abandoned:
                raise UsageError("the writer is closed")
            self._raise_failure()
            self._waiting.append(sample)
            self._waiting_bytes += sample.count_bytes() + _SAMPLE_OVERHEAD_BYTES
            self._changed.notify_all()

    def complete(self) -> job.ConvertResult:
        with self._changed:
            if self._is_abandoned and not isinstance(self._outcome, job.ConvertResult):
                raise UsageError("the writer has given up, after an exception")
            self._is_complete = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._outcome)
            self._raise_failure()
            assert isinstance(self._outcome, job.ConvertResult)
            return self._outcome

    def abandon(self) -> None:
        """Waits until the unfinished work is gone."""
        if os.getpid() != self._process:
            return
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()
            # The garbage collector may call this on any thread, even one that the converter waits for.
            if not threading.current_thread().name.startswith("seekless-"):
                self._changed.wait_for(lambda: self._outcome)


class Writer:
    """Makes a pack from samples that are added one by one, or with append=True adds to one.

    The pack appears when the `with` block ends or `close` is called. After an exception there is none. `fields` maps
    each field's name to its kind, and the options are those of `convert`. docs/python-sources.md has the details.
    """

    def __init__(
        self,
        pack: job.PathLike,
        classes: Iterable[str] | job.PathLike | None = None,
        fields: Fields | None = None,
        *,
        progress: bool = True,
        **options: "Unpack[job.Options]",
    ) -> None:
        classes = job.checked_classes(classes)
        native = job.native_options(pack, classes, options)
        parsed = parse_fields(fields)
        if any(origin for _, origin in parsed.values()):
            raise UsageError("a writer's fields have a kind alone, since add() is given their values")
        declared = {name: field for name, (field, _) in parsed.items()}
        self._make = SampleMaker(declared, classes if isinstance(classes, list) else ())
        self._conversion = _Conversion(declared, native, _arguments.flag("progress", progress))
        self._abandon = weakref.finalize(self, self._conversion.abandon)
        self._conversion.wait_until_reading()
        self.result: job.ConvertResult | None = None

    def add(self, image: Any, label: int | str | None = None, path: job.PathLike | None = None, **fields: Any) -> None:
        """`image` is a file's bytes or path, a PIL image or an array. `label` is a number or a class's name.

        Samples get their ids in the order in which they are added. A bad one is left out, and keeps its id.
        """
        self._conversion.put(self._make(image, label, path, fields))

    def close(self) -> job.ConvertResult:
        """Shuffles the samples into shards, and commits the pack."""
        if self.result is None:
            try:
                self.result = self._conversion.complete()
            finally:
                self._abandon()
            for note in self._conversion.notes:
                warnings.warn(note, stacklevel=2)
            job.warn_of_left_out(self.result)
        return self.result

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        if kind is None:
            self.close()
        else:
            self._abandon()
