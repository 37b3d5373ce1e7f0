"""One run of the converter."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from seekless import _arguments, _native
from seekless._convert.progress import ProgressBar
from seekless._convert.samples import Source
from seekless._convert.stream import Parts, Stream
from seekless._errors import UsageError

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class ConvertResult:
    """`samples` counts the whole pack's. `left_out` has the id, the path and the cause of each bad sample."""

    path: Path
    samples: int
    appended: int
    passed_over: int
    unfinished_parts: int
    left_out: list[tuple[int, str, str]] = dataclasses.field(repr=False)


class Options(TypedDict, total=False):
    """pack-imagenet's, as docs/packing.md describes them."""

    append: bool
    force: bool
    labels: PathLike | None
    image_column: str
    label_column: str
    label_numbers: str
    encoding: str
    accept_layout: bool
    images: str
    yolo: str
    boxes_on: str
    coco: PathLike | Iterable[PathLike]
    max_short_side: int | None
    quality: int
    rewrite_jpegs: bool
    tile: bool
    exif_rotate: bool
    keep_order: bool
    seed: int
    shard_bytes: int
    memory_bytes: int
    threads: int | None
    part: int
    parts: int


_FLAGS = ("append", "force", "rewrite_jpegs", "tile", "exif_rotate", "keep_order", "accept_layout")
_TEXTS = ("image_column", "label_column", "label_numbers", "encoding", "images", "yolo", "boxes_on")
_SMALL_NUMBERS = {"max_short_side": 0, "quality": 90, "threads": 0, "part": 0, "parts": 1}
_LARGE_NUMBERS = {"seed": 0, "shard_bytes": 1 << 30, "memory_bytes": 4 << 30}


def encoded_path(name: str, path: Any) -> bytes:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise UsageError(f"{name} must be a path, not {repr(path)[:80]}")
    return os.fsencode(_arguments.path(path))


def checked_classes(classes: Any) -> PathLike | list[str] | None:
    if isinstance(classes, str | os.PathLike | None):
        return classes
    names = list(classes) if isinstance(classes, Iterable) and not isinstance(classes, Mapping | set) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise UsageError(f"classes must be a list of names in label order, or a path, not {repr(classes)[:80]}")
    return names


def _anchored(pack: bytes) -> bytes:
    """The caller's code runs during the work, and may change the working folder. A URL stays, to be refused."""
    return pack if not pack or b":/" in pack or pack.startswith(b"~") else os.path.join(os.getcwdb(), pack)


def native_options(pack: PathLike, classes: PathLike | list[str] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := sorted(given.keys() - Options.__annotations__.keys()):
        raise UsageError(f"there is no option {unknown[0]}. The options are {', '.join(Options.__annotations__)}")
    given = {name: value for name, value in given.items() if value is not None}
    if "quality" in given and not given.get("max_short_side"):
        raise UsageError("quality needs max_short_side")
    coco = given.get("coco", [])
    options: dict[str, Any] = {
        "pack": _anchored(encoded_path("the pack", pack)),
        "sources": [],
        "fields": [],
        "class_names": [os.fsencode(name) for name in classes] if isinstance(classes, list) else [],
        "classes": b"" if isinstance(classes, list | None) else encoded_path("classes", classes),
        "labels": encoded_path("labels", given.get("labels", "")),
        "coco": [encoded_path("coco", path) for path in ([coco] if isinstance(coco, str | os.PathLike) else coco)],
    }
    options |= {name: _arguments.flag(name, given.get(name, False)) for name in _FLAGS}
    options |= {name: os.fsencode(str(given.get(name, ""))) for name in _TEXTS}
    for numbers, most in ((_SMALL_NUMBERS, _arguments.INT32_MAX), (_LARGE_NUMBERS, _arguments.UINT64_MAX)):
        options |= {name: _arguments.integer(name, given.get(name, usual), 0, most) for name, usual in numbers.items()}
    return options


class _Chunks:
    """What the native side reads a stream through."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._chunks: Generator[Parts, None, None] | None = None

    def start(self, saved: int) -> None:
        self._chunks = self._stream.chunks(saved)

    def read(self) -> bytes:
        return self._stream.header() if self._chunks is None else b"".join(next(self._chunks))

    def close(self) -> None:
        if self._chunks is not None:
            self._chunks.close()


def run(
    source: Source | None,
    options: Mapping[str, Any],
    progress: bool,
    on_notice: Callable[[str], None],
    check: Callable[[], None] = lambda: None,
) -> ConvertResult:
    """`check` is called several times a second, and may raise to stop the work."""
    bar = ProgressBar(progress)

    def report(stage: int, images: int, done_bytes: int, total_bytes: int) -> None:
        check()
        bar.update(stage, images, done_bytes, total_bytes)

    def notice(text: str) -> None:
        bar.clear()
        on_notice(text)

    chunks = _Chunks(Stream(source, options["threads"])) if source else None
    try:
        return ConvertResult(Path(os.fsdecode(options["pack"])), *_native.convert(chunks, report, notice, **options))
    finally:
        bar.clear()
        if chunks:
            chunks.close()


def warn_of_left_out(result: ConvertResult) -> None:
    if result.left_out:
        _, path, cause = result.left_out[0]
        more = f", and {len(result.left_out) - 1:,} more. The result's left_out lists them" * (len(result.left_out) > 1)
        warnings.warn(f"{result.path}: left out {path!r}: {cause}{more}", stacklevel=3)
