"""Every DataLoader is measured. PyTorch's own iterators stay in place, so a script may look into them."""

import collections
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset

from seekless._run.measure.watch import Epoch, Watch
from seekless._run.startup import note

_MOST_BATCHES_AHEAD = 1 << 16


def _give_up(error: Exception) -> None:
    note(f"A DataLoader of torch {torch.__version__} ran as before, unmeasured, because Seekless met {error!r}.")


def iterate(original: Callable[..., Any], /, loader: Any) -> Any:
    started = time.perf_counter()
    if (persistent := getattr(loader, "_iterator", None)) is not None:
        vars(persistent).pop("_seekless_sizes", None)
    iterator = original(loader)
    try:
        workers = [worker.pid for worker in getattr(iterator, "_workers", ())]
        iterator._seekless_epoch = Epoch(Watch.of(loader), time.perf_counter() - started, workers)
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
    epoch: Epoch | None = getattr(iterator, "_seekless_epoch", None)
    if epoch is None:
        return original(iterator)
    epoch.ask()
    try:
        batch = original(iterator)
    except BaseException:
        epoch.end()
        raise
    try:
        epoch.give(_samples_in(iterator, batch))
    except Exception as error:
        iterator._seekless_epoch = None
        _give_up(error)
    return batch
