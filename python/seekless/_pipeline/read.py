"""The second stage: the native reader, which follows its own plan or an order that it is given."""

import contextlib
import warnings
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seekless import _native
from seekless._errors import CorruptDataError, UsageError
from seekless._pack import Pack, name_of

_Integers = NDArray[np.int64]
_SWEEP_BATCH_SIZE = 64
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(["cache_bytes", "indices", "classes", "weights", "dtype", "reducing_gap", "pixels", "allocate"]),
    **dict.fromkeys(
        ["shuffle", "drop_last", "balance_classes", "channels_last", "defer_normalization", "by_id"], False
    ),
    **{"batch_size": 1, "seed": 0, "threads": 0, "window_bytes": 1 << 30, "repeats": 1, "on_damage": "raise"},
    **{"transform": [], "targets": [], "buckets": [], "decode": True, "stack": True, "whole_records": False},
}
# The options of a reader whose records go to Python code.
RECORDS_ONLY: dict[str, Any] = {
    **{name: _DEFAULTS[name] for name in ("transform", "targets", "dtype", "channels_last", "stack")},
    **{"decode": False, "whole_records": True},
}


def open_reader(pack: Pack, **options: Any) -> _native.Reader:
    """Takes ReaderOptions. `allocate(bytes)` returns (owner, address), and must not refer to the reader's owner."""
    return _native.Reader(pack._native, **_DEFAULTS | options)


def pass_on_warnings(reader: _native.Reader, stacklevel: int) -> None:
    for text in reader.take_warnings():
        warnings.warn(text, RuntimeWarning, stacklevel=stacklevel)


def follow(
    reader: _native.Reader, ids: _Integers, sizes: _Integers, first_step: int, **order: Any
) -> Generator[_native.Batch | None, None, None]:
    """The records of each batch from `first_step` on, less the ids that are -1. `order` has the rest of GivenOrder.

    A batch with no record or a bad one gives None. The dataset then reads for itself, and raises what a script expects.
    """
    steps = np.repeat(np.arange(len(sizes)), sizes)
    wanted = (ids >= 0) & (steps >= first_step)
    counts = np.bincount(steps[wanted], minlength=len(sizes))[first_step:]
    try:
        with contextlib.suppress(CorruptDataError):
            repeats = _count_earlier_copies(ids)[wanted]
            reader.start_in_order(ids=ids[wanted], repeats=repeats, batch_sizes=counts[counts > 0], **order)
        for count in counts.tolist():
            batch: list[_native.Batch | None] = [None]
            with contextlib.suppress(CorruptDataError, UsageError):
                batch = [reader.next() if count else None]
            yield batch.pop()  # popped, so that this frame does not keep the batch
    finally:
        reader.stop()


def _count_earlier_copies(ids: _Integers) -> _Integers:
    by_id = np.argsort(ids, kind="stable")
    counts = np.empty_like(ids)
    counts[by_id] = np.arange(len(ids)) - np.searchsorted(ids[by_id], ids[by_id])
    return counts


def sweep(pack: Pack, ids: _Integers) -> _native.Reader:
    """Reads the records into the cache, for a dataset that reads for itself. Damage is left for that to meet."""
    options = {"threads": 1, "cache_bytes": 2**63, "on_damage": "replace"}
    reader = open_reader(pack, batch_size=_SWEEP_BATCH_SIZE, indices=ids, **options | RECORDS_ONLY)
    try:
        with contextlib.suppress(CorruptDataError):
            reader.start()
            while reader.next() is not None:
                pass
    finally:
        reader.stop()
    return reader


def cannot_read_sequentially(pack: Pack, cause: str, remedy: str) -> str:
    """The message for a pack that is on slow storage, and that no cache can hold."""
    is_remote = any(isinstance(part.path, str) for part in pack.parts)
    cost, cache = ("request", "no cache_dir holds") if is_remote else ("seek", "the page cache cannot hold")
    return f"Each sample of {name_of(pack._source)} costs a {cost}, because {cause}, and {cache} the pack. {remedy}."
