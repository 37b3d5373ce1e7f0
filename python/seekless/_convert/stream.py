"""A source's samples as the bytes that seekless/internal/sample_stream.h reads."""

import collections
import dataclasses
import itertools
import os
import struct
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent import futures  # its ThreadPoolExecutor cannot be imported at exit, when `seekless run` reports

import numpy as np
from numpy.typing import NDArray

from seekless import _native
from seekless._convert.samples import NewSample, Source
from seekless._convert.values import BOX, NO_FLOATS, Value, with_type
from seekless._fields import PICTURE_KINDS, Field

Parts = list[bytes | memoryview]

CHUNK_BYTES = 1 << 20
_SAMPLES_THAT_SET_TYPES = 16
_MOST_PIXEL_BYTES_AHEAD = 64 << 20

_number = struct.Struct("<q").pack


def _text(text: str) -> bytes:
    try:
        encoded = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        encoded = text.encode(errors="surrogatepass")
    return _number(len(encoded)) + encoded


def _names(names: Sequence[str]) -> bytes:
    return _number(len(names)) + b"".join(map(_text, names))


def _lengths(shape: Sequence[int]) -> bytes:
    return b"".join(map(_number, (len(shape), *shape)))


def message(tag: str, text: str) -> bytes:
    """The tag is N for a note, U for wrong usage, and X for any other error."""
    return _number(ord(tag)) + _text(text)


def _value(value: Value) -> Parts:
    if not isinstance(value, np.ndarray):
        return [_number(ord("T")) + _number(len(value)), value]
    start = (
        _number(ord("B")) if value.dtype == BOX else _number(ord("A")) + _text(value.dtype.name) + _lengths(value.shape)
    )
    return [start + _number(value.nbytes), value.tobytes()]


def _sample(sample: NewSample, fields: Sequence[Field]) -> Parts:
    start = _number(ord("S")) + _number(sample.label) + _text(sample.class_name) + _text(sample.path)
    if sample.problem:
        return [start + _text(sample.problem)]
    assert not isinstance(sample.image, np.ndarray)
    parts: Parts = [start + _text("") + _number(len(sample.image)), sample.image]
    for value, field in zip(sample.values, fields, strict=True):
        parts += _value(np.full(len(field.names), NO_FLOATS) if value is NO_FLOATS and field.names else value)
    return parts


class Stream:
    """`header` comes first, and then `chunks`. Within one process, the converter gets both through `read`."""

    def __init__(self, source: Source, threads: int = 0) -> None:
        self._source, self.expect = source, source.expect
        self._threads = threads or len(os.sched_getaffinity(0))
        self._are_pictures = [field.kind in PICTURE_KINDS for field in source.fields.values()]
        self._from_start: Iterator[NewSample] | None = None
        self._fields: list[Field] = []  # with the types that `header` finds
        self._chunks: Generator[Parts, None, None] | None = None

    def start(self, saved: int) -> None:
        self._chunks = self.chunks(saved)

    def read(self) -> bytes:
        return self.header() if self._chunks is None else b"".join(next(self._chunks))

    def close(self) -> None:
        if self._chunks is not None:
            self._chunks.close()

    def header(self) -> bytes:
        source = self._source
        first: list[NewSample] = []
        if any(field.kind in ("int", "float", "array", "mask") for field in source.fields.values()):
            samples = source.read(0)
            # A source with a version can be read again, so its first images need not wait in memory.
            for sample in itertools.islice(samples, _SAMPLES_THAT_SET_TYPES):
                first.append(dataclasses.replace(sample, image=b"") if source.version else sample)
            self._from_start = None if source.version else itertools.chain(iter(first), samples)
        parts = [message("H", source.name), _names(source.classes), _text(source.version), _number(source.bytes)]
        parts += [_text(source.image_column), _text(source.label_column), _number(source.needs_exif_rotation)]
        parts += [_names(list(source.fields))]
        for number, declared in enumerate(source.fields.values()):
            field = with_type(declared, [sample.values[number] for sample in first if not sample.problem])
            self._fields.append(field)
            parts += [_text(field.kind), _names(field.names), _text(field.dtype), _lengths(field.shape)]
        return b"".join(self._notes() + parts)

    def chunks(self, saved: int) -> Generator[Parts, None, None]:
        samples, self._from_start = self._from_start, None
        parts: Parts = []
        size = 0
        for sample in self._as_files(samples or self._source.read(saved)):
            parts += _sample(sample, self._fields)
            # Small samples count for more, so that a slow source still shows progress.
            size += max(sample.count_bytes(), CHUNK_BYTES // 128)
            if size >= CHUNK_BYTES:
                yield [*self._notes(), *parts]
                parts, size = [], 0
        yield [*self._notes(), *parts, _number(ord("E"))]

    def _notes(self) -> list[bytes]:
        notes = [message("N", note) for note in self._source.notes]
        self._source.notes.clear()
        return notes

    def _pictures(self, sample: NewSample) -> Iterator[tuple[Value, bool]]:
        """Its image and values, each with whether it is pixels."""
        for value, is_picture in zip((sample.image, *sample.values), (True, *self._are_pictures), strict=False):
            yield value, is_picture and isinstance(value, np.ndarray)

    def _encode(self, sample: NewSample) -> NewSample:
        image, *values = (_file_of(np.asarray(each)) if raw else each for each, raw in self._pictures(sample))
        return dataclasses.replace(sample, image=image, values=values)

    def _as_files(self, samples: Iterable[NewSample]) -> Iterator[NewSample]:
        """Writing a PNG takes far longer than all else, so it runs on many threads."""
        ahead: collections.deque[tuple[futures.Future[NewSample], int]] = collections.deque()
        with futures.ThreadPoolExecutor(self._threads, "seekless-png") as pool:
            for sample in samples:
                if not ahead and not any(raw for _, raw in self._pictures(sample)):
                    yield sample
                    continue
                ahead.append((pool.submit(self._encode, sample), sample.count_bytes()))
                while len(ahead) > 4 * self._threads or sum(size for _, size in ahead) > _MOST_PIXEL_BYTES_AHEAD:
                    yield ahead.popleft()[0].result()
            for encoding, _ in ahead:
                yield encoding.result()


def _file_of(pixels: NDArray[np.generic]) -> bytes:
    return _native.encode_pixels(pixels, pixels.dtype.name)
