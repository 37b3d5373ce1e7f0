"""One run of the converter."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from seekless import _arguments, _native
from seekless._convert.samples import Source
from seekless._convert.stream import Stream
from seekless._errors import Error, UsageError

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class ConvertResult:
    """Says what convert or a Writer has done.

    `samples` counts all samples in the pack. After an append, `appended` counts the new ones, and `passed_over` the
    files that the pack had already. `left_out` has the id, the path and the cause of each bad sample.
    """

    path: Path
    samples: int
    appended: int
    passed_over: int
    unfinished_parts: int
    left_out: list[tuple[int, str, str]] = dataclasses.field(repr=False)


class LeftOutError(Error):
    """The pack was written, but without some samples. `result.left_out` lists them."""

    __module__ = "seekless"
    result: ConvertResult


class Options(TypedDict, total=False):
    """These are the options of pack-imagenet, which docs/reference/packing.md describes."""

    append: bool
    force: bool
    skip_bad: bool
    allow_folder: PathLike | None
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


_STAGES = ("Listing", "Reading (1/2)", "Writing (2/2)")
_FLAGS = ("append", "force", "skip_bad", "rewrite_jpegs", "tile", "exif_rotate", "keep_order", "accept_layout")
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
        "allow_folder": encoded_path("allow_folder", given.get("allow_folder", "")),
        "coco": [encoded_path("coco", path) for path in ([coco] if isinstance(coco, str | os.PathLike) else coco)],
    }
    options |= {name: _arguments.flag(name, given.get(name, False)) for name in _FLAGS}
    options |= {name: os.fsencode(str(given.get(name, ""))) for name in _TEXTS}
    for numbers, most in ((_SMALL_NUMBERS, _arguments.INT32_MAX), (_LARGE_NUMBERS, _arguments.UINT64_MAX)):
        options |= {name: _arguments.integer(name, given.get(name, usual), 0, most) for name, usual in numbers.items()}
    return options


def run(
    source: Source | None,
    options: Mapping[str, Any],
    progress: bool,
    on_notice: Callable[[str], None],
    check: Callable[[], None] = lambda: None,
) -> ConvertResult:
    """`check` is called several times a second, and may raise to stop the work."""
    from tqdm.auto import tqdm  # which takes a while to import

    def report(stage: int, images: int, done_bytes: int, total_bytes: int) -> None:
        check()
        if not bar.disable:
            if bar.desc != _STAGES[stage]:
                bar.desc = _STAGES[stage]
                bar.reset(total_bytes)
            bar.set_postfix_str(f"{images:,} images", refresh=False)
            bar.update(done_bytes - bar.n)

    def notice(text: str) -> None:
        bar.clear()
        on_notice(text)

    stream = Stream(source, options["threads"]) if source else None
    with tqdm(unit="B", unit_scale=True, miniters=0, leave=False, disable=None if progress else True) as bar:
        try:
            counts = _native.convert(stream, report, notice, **options)
        finally:
            if stream:
                stream.close()
    return ConvertResult(Path(os.fsdecode(options["pack"])), *counts)


def report_left_out(result: ConvertResult, skip_bad: bool) -> None:
    if not result.left_out:
        return
    _, path, cause = result.left_out[0]
    more = f", and {len(result.left_out) - 1:,} more, which the result's left_out lists" * (len(result.left_out) > 1)
    text = f"{result.path} was written, but left out {path!r}: {cause}{more}"
    if not skip_bad:
        error = LeftOutError(f"{text}. Correct the source, or accept such a pack with skip_bad=True")
        error.result = result
        raise error
    warnings.warn(text, stacklevel=3)
