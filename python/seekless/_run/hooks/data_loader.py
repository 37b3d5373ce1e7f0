"""Every DataLoader is measured, and runs on Seekless's pipeline if its dataset reads mirrored files."""

import collections
import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset

from seekless._pipeline.count.signals import raised_by_signal
from seekless._run import settings
from seekless._run.measure.iterators import give_up, measured
from seekless._run.measure.watch import Stopwatch, Watch

_MOST_BATCHES_AHEAD = 1 << 16


def _is_ours(loader: Any) -> bool:
    """Seekless's own DataLoader serves itself, and the pipeline has one inside it."""
    return any(kind.__module__.startswith("seekless.") for kind in type(loader).__mro__)


def construct(original: Callable[..., Any], /, loader: Any, *arguments: Any, **keywords: Any) -> None:
    original(loader, *arguments, **keywords)
    with contextlib.suppress(Exception):  # `get_iterator` meets the same, and says so
        if settings.current().mirrors and not _is_ours(loader):
            from seekless._run.hooks import pipeline

            pipeline.attach(loader)


def iterate(original: Callable[..., Any], /, loader: Any) -> Any:
    """It measures the epochs that `get_iterator` does not see, such as the later ones of persistent workers."""
    started = time.perf_counter()
    for name in ("_seekless_sizes", "_seekless_stopwatch"):
        getattr(getattr(loader, "_iterator", None), "__dict__", {}).pop(name, None)
    iterator = original(loader)
    return iterator if hasattr(iterator, "_seekless_stopwatch") else measured(iterator, loader, started)


def get_iterator(original: Callable[..., Any], /, loader: Any) -> Any:
    """PyTorch calls this for each new iterator, and so do loaders that keep an endless one."""
    if _is_ours(loader):
        return original(loader)
    started = time.perf_counter()
    try:
        if settings.current().mirrors:
            from seekless._run.hooks import pipeline

            if (iterator := pipeline.get_iterator(loader, original)) is not None:
                return iterator
    except Exception as error:
        if raised_by_signal(error):
            raise
        with contextlib.suppress(Exception):  # `measured` meets the same, and says so
            Watch.of(loader).note_failure(error)
    return measured(original(loader), loader, started)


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
        give_up(error)
    return batch
