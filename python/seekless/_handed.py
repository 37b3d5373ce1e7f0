"""Brings the records that a loader has read ahead to the dataset, whatever code stands between the two.

They only save reads. A dataset that asks for another sample reads it from the pack.
"""

import collections
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from seekless import _native

_READS_OF_A_TRAINING_RUN = 200


class Handed(NamedTuple):
    record: bytes = b""  # if it is empty, it has to be read, as a rule from the page cache
    seed: int | None = None  # with `repeat`, it decides the native steps' draws
    repeat: int = 0
    first_id: int = 0  # of its pack, among those of the dataset


class _Current(threading.local):
    """The batch that this thread is making for a loader."""

    samples: dict[tuple[str, int], list[Handed]] | None = None  # by the pack's fingerprint and the id
    reads = 0
    own_reads = 0


current = _Current()
# In the child process that asks a dataset which files it opens, this gets each pack and id, and does not return.
on_asking: Callable[[Any, int], None] | None = None
_reads_without_loader: collections.Counter[str] = collections.Counter()


def take(pack: Any, id: int) -> Handed:
    """Every read that a dataset makes of a single Pack begins here."""
    if on_asking is not None:
        on_asking(pack, id)
    if current.samples is None:
        _count_read_without_loader(pack)
        return Handed()
    copies = current.samples.get((pack.fingerprint, id))
    current.reads += 1
    current.own_reads += not copies
    if not copies:
        return Handed()
    handed = copies.pop(0)
    if not copies:
        copies.append(Handed(handed.record))  # a dataset that makes two views asks twice, and needs new draws
    return handed


def never_warn_of(pack: Any) -> None:
    _reads_without_loader[pack.fingerprint] = _READS_OF_A_TRAINING_RUN


def _count_read_without_loader(pack: Any) -> None:
    _reads_without_loader[pack.fingerprint] += 1
    if _reads_without_loader[pack.fingerprint] != _READS_OF_A_TRAINING_RUN:
        return
    worker = sys.modules["torch"].utils.data.get_worker_info() if "torch" in sys.modules else None
    if not (worker and worker.id) and _native.cost_of_seeking(pack._native, pack.ids, 0) is not _native.Seeking.cheap:
        warnings.warn(
            f"{pack.path} is on slow storage, and nothing reads ahead for the code that opens its samples one by one. "
            "Give a map-style dataset to seekless.torch.DataLoader, which reads in long runs",
            stacklevel=2,
        )
