"""Every DataLoader is measured, and runs on Seekless's pipeline if its dataset reads mirrored files."""

import collections
import contextlib
import functools
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset

from seekless._pipeline.count.signals import raised_by_signal
from seekless._run import settings
from seekless._run.measure.watch import Stopwatch, Watch
from seekless._run.startup import note

_MOST_BATCHES_AHEAD = 1 << 16


def _give_up(error: Exception) -> None:
    note(f"A DataLoader of torch {torch.__version__} ran as before, unmeasured, because Seekless met {error!r}.")


def construct(original: Callable[..., Any], /, loader: Any, *arguments: Any, **keywords: Any) -> None:
    original(loader, *arguments, **keywords)
    with contextlib.suppress(Exception):  # `iterate` meets the same, and says so
        if settings.current().mirrors:
            from seekless._run.hooks import pipeline

            pipeline.attach(loader)


def iterate(original: Callable[..., Any], /, loader: Any) -> Any:
    started = time.perf_counter()
    try:
        watch = Watch.of(loader)
    except Exception as error:
        _give_up(error)
        return original(loader)
    as_before = functools.partial(_iterate_as_before, original, loader, watch, started)
    try:
        if settings.current().mirrors:
            from seekless._run.hooks import pipeline

            if (iterator := pipeline.iterate(loader, watch, started, as_before)) is not None:
                return iterator
    except Exception as error:
        if raised_by_signal(error):
            raise
        watch.note_failure(error)
    return as_before()


def _iterate_as_before(original: Callable[..., Any], loader: Any, watch: Watch, started: float) -> Any:
    """The script gets PyTorch's own iterator, and may look into it."""
    if (persistent := getattr(loader, "_iterator", None)) is not None:
        vars(persistent).pop("_seekless_sizes", None)
        loader._iterator = persistent if hasattr(persistent, "_workers") else None  # or it was the pipeline's
    iterator = original(loader)
    try:
        workers = [worker.pid for worker in getattr(iterator, "_workers", ())]
        iterator._seekless_stopwatch = Stopwatch(watch, time.perf_counter() - started, workers)
    except Exception as error:
        _give_up(error)
    return iterator


def next_indices(original: Callable[..., Any], /, iterator: Any) -> Any:
    """Notes the size of each batch that is ordered, since a collate function may make anything of it."""
    indices = original(iterator)
    try:
        sizes = iterator._seekless_sizes
    except AttributeError:
        sizes = iterator._seekless_sizes = collections.deque(maxlen=_MOST_BATCHES_AHEAD)
    sizes.append(len(indices) if getattr(iterator, "_auto_collation", False) and hasattr(indices, "__len__") else 1)
    return indices


def _rows_of(batch: Any) -> int | None:
    while isinstance(batch, list | tuple | Mapping) and batch:
        batch = next(iter(batch.values() if isinstance(batch, Mapping) else batch))
    return len(batch) if isinstance(batch, torch.Tensor) and batch.ndim else None


def _samples_in(iterator: Any, batch: Any) -> int:
    ordered: int = iterator._seekless_sizes.popleft()
    if isinstance(iterator._dataset, IterableDataset) and iterator._collate_fn is torch.utils.data.default_collate:
        return _rows_of(batch) or ordered  # a stream may end within a batch
    return ordered


def next_batch(original: Callable[..., Any], /, iterator: Any) -> Any:
    stopwatch: Stopwatch | None = getattr(iterator, "_seekless_stopwatch", None)
    if stopwatch is None:
        return original(iterator)
    stopwatch.ask()
    try:
        batch = original(iterator)
    except BaseException:
        stopwatch.end()
        raise
    try:
        stopwatch.give(_samples_in(iterator, batch))
    except Exception as error:
        iterator._seekless_stopwatch = None
        _give_up(error)
    return batch
