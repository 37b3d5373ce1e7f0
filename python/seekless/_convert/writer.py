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
from seekless._convert.values import NO_FLOATS, Fields, parse_fields, require_fit, with_type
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
        self._pack = os.fsdecode(options["pack"])
        self._has_names: bool | None = None  # in place of numbers, from the first label on
        self.notes: list[str] = []
        self._lists_classes = bool(options["classes"] or options["class_names"])
        self._source = Source("what the writer was given", self._read, fields, expect=self._expect)
        # A daemon, since Python would wait for it at exit before anything could abandon it.
        threading.Thread(target=self._run, args=(options, progress), name="seekless-writer", daemon=True).start()

    def _run(self, options: Mapping[str, Any], progress: bool) -> None:
        outcome: job.ConvertResult | BaseException
        try:
            outcome = job.run(self._source, options, progress, self.notes.append, self._check)
        except BaseException as error:
            outcome = error
        with self._changed:
            self._outcome = outcome
            self._changed.notify_all()

    def _expect(self, classes: list[str]) -> None:
        self._source.classes = classes if self._lists_classes else ()
        self.make_sample = SampleMaker(self._source.fields, classes, may_grow=not self._lists_classes)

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
            raise UsageError(
                "a writer belongs to the process that made it. Send the samples to that process, and add them there"
            )
        with self._changed:
            self._changed.wait_for(lambda: self._waiting_bytes < _MOST_WAITING_BYTES or self._outcome)
            if self._is_complete or self._is_abandoned:
                raise UsageError("the writer is closed")
            self._raise_failure()
            if not self._lists_classes and (sample.class_name or sample.label >= 0):
                if self._has_names == (not sample.class_name):
                    raise UsageError("some labels are numbers, but others are names. Give the writer its classes")
                self._has_names = bool(sample.class_name)
            self._waiting.append(sample)
            self._waiting_bytes += sample.count_bytes() + _SAMPLE_OVERHEAD_BYTES
            self._changed.notify_all()

    def complete(self) -> job.ConvertResult:
        with self._changed:
            if self._is_abandoned and not isinstance(self._outcome, job.ConvertResult):
                raise UsageError("the writer has given up, after an exception, and wrote no pack. Make a new Writer")
            self._is_complete = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._outcome)
            self._raise_failure()
            assert isinstance(self._outcome, job.ConvertResult)
            return self._outcome

    def abandon(self, is_forgotten: bool = False) -> None:
        """Waits until the unfinished work is gone."""
        if os.getpid() != self._process or self._is_abandoned:
            return
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()
            # The garbage collector may call this on any thread, even one that the converter waits for.
            if not threading.current_thread().name.startswith("seekless-"):
                self._changed.wait_for(lambda: self._outcome)
        if is_forgotten and self._is_reading:
            text = f"nothing was written to {self._pack}: its Writer was never closed. Call close(), or use `with`"
            warnings.warn(text, stacklevel=1)


class Writer:
    """Makes a pack from samples that are added one by one, or with append=True adds to one.

    The pack appears when the `with` block ends or `close` is called. After an exception there is none. `fields` maps
    each field's name to its kind, and the options are those of `convert`. See docs/reference/python-sources.md.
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
        native = job.native_options(pack, job.checked_classes(classes), options)
        parsed = parse_fields(fields)
        if any(origin for _, origin in parsed.values()):
            raise UsageError(
                "a writer's fields have a kind alone, since add() is given their values. Remove the part from the ="
            )
        declared = {name: field for name, (field, _) in parsed.items()}
        self._declared, self._skips_bad = declared, native["skip_bad"]
        self._typed: dict[str, Field] = {}  # as the first value of each shows it
        self._conversion = _Conversion(declared, native, _arguments.flag("progress", progress))
        weakref.finalize(self, self._conversion.abandon, is_forgotten=True)
        self._conversion.wait_until_reading()
        self.result: job.ConvertResult | None = None

    def add(self, image: Any, label: int | str | None = None, path: job.PathLike | None = None, **fields: Any) -> None:
        """Adds one sample, with the values of its fields as keyword arguments.

        `image` is a file's bytes or path, a PIL image or an array. `label` is a number or a class's name.
        Samples get their ids in the order in which they are added. A mistake raises UsageError and adds nothing.
        """
        sample = self._conversion.make_sample(image, label, path, fields)
        if sample.problem and not self._skips_bad:
            raise UsageError(f"{sample.problem}. To leave such samples out, give the writer skip_bad=True")
        typed = dict(self._typed)
        for (name, field), value in zip(self._declared.items(), sample.values, strict=False):
            if value is not NO_FLOATS and not self._skips_bad:
                typed[name] = typed.get(name) or with_type(field, [value])
                require_fit(name, typed[name], value)
        self._conversion.put(sample)
        self._typed = typed

    def close(self) -> job.ConvertResult:
        """Shuffles the samples into shards, and commits the pack."""
        if self.result is None:
            try:
                self.result = self._conversion.complete()
            finally:
                self._conversion.abandon()
            for note in self._conversion.notes:
                warnings.warn(note, stacklevel=2)
            job.report_left_out(self.result, self._skips_bad)
        return self.result

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        if kind is None:
            self.close()
        else:
            self._conversion.abandon()
