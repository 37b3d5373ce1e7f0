"""Brings the records that the reader has fetched to the dataset, whatever code stands between the two.

They only save reads. A dataset that asks for another sample reads it from the pack.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from seekless._handed import Handed, current
from seekless.torch._generators import seed_all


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
    current.samples = samples
    return task.indices


def begin_each(tasks: Iterable[Any]) -> Iterator[Any]:
    """For a loader without workers, which asks for each task just before it does the work."""
    for task in tasks:
        yield _begin(task) if isinstance(task, Task) else task


def forget() -> None:
    """A later call from the script must not get a finished batch's draws."""
    current.samples = {}
