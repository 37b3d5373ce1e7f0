"""Brings the records that the reader has fetched to the dataset, whatever code stands between the two.

They only save reads. A dataset that asks for another sample reads it from the pack.
"""

import bisect
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from seekless.torch._generators import seed_all


class Handed(NamedTuple):
    record: bytes = b""  # if it is empty, it has to be read
    seed: int | None = None  # with `repeat`, it decides the native steps' draws
    repeat: int = 0
    first_id: int = 0  # of its pack, among those of the dataset


@dataclass
class Task:
    """One batch's work. A worker unpickles it just before it does that work, and gets the indices alone."""

    indices: list[int] | int
    step: int
    seed: int
    fingerprints: list[str]  # of each pack
    first_ids: list[int]
    ids: list[int]
    repeats: list[int]
    records: list[bytes]

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive_in_worker, tuple(vars(self).values())


class _Current(threading.local):
    def __init__(self) -> None:
        self.samples: dict[tuple[str, int], list[Handed]] = {}


_current = _Current()


def _arrive_in_worker(*fields: Any) -> list[int] | int:
    task = Task(*fields)
    seed_all(task.seed, task.step)
    return _begin(task)


def _begin(task: Task) -> list[int] | int:
    samples = defaultdict(list)
    for id, repeat, record in zip(task.ids, task.repeats, task.records, strict=True):
        part = bisect.bisect_right(task.first_ids, id) - 1
        first_id = task.first_ids[part]
        samples[task.fingerprints[part], id - first_id].append(Handed(record, task.seed, repeat, first_id))
    _current.samples = samples
    return task.indices


def begin_each(tasks: Iterable[Any]) -> Iterator[Any]:
    """For a loader without workers, which asks for each task just before it does the work."""
    for task in tasks:
        yield _begin(task) if isinstance(task, Task) else task


def forget() -> None:
    """A later call from the script must not get a finished batch's draws."""
    _current.samples = {}


def take(fingerprint: str, id: int) -> Handed:
    copies = _current.samples.get((fingerprint, id))
    if not copies:
        return Handed()
    handed = copies.pop(0)
    if not copies:
        copies.append(Handed(handed.record))  # a dataset that makes two views asks twice, and needs new draws
    return handed
