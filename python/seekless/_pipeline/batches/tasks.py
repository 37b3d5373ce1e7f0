"""One batch's work for the dataset's own code, in a worker or in this process."""

import bisect
import collections
import contextlib
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from seekless._handed import Handed, current
from seekless._images.timing import take_step_seconds
from seekless._pipeline.batches.accelerated_dataset import samples_of
from seekless._pipeline.batches.seeds import seed_all
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.items import Made, Read, Tally

# The fingerprint of each pack that the dataset reads from, and what is added to its ids in the reader's.
Parts = Sequence[tuple[str, int]]
_began = 0.0


@dataclass
class Task:
    """A worker unpickles it just before it does the work, and gets the indices alone."""

    indices: Any
    seed: int | None
    step: int
    seeds_moves: bool
    parts: Parts
    ids: Sequence[int] = ()
    repeats: Sequence[int] = ()
    path: str = ""  # of a file that holds the records, back to back
    lengths: Sequence[int] = ()

    @staticmethod
    def of(read: Read, parts: Parts) -> "Task":
        found = () if read.records is None else (read.records.ids().tolist(), read.records.repeats())
        return Task(read.indices, read.seed, read.step, read.seeds_moves, parts, *found)

    def begin(self, records: Sequence[bytes]) -> None:
        global _began
        samples, first_ids = collections.defaultdict(list), [first_id for _, first_id in self.parts]
        seed = self.seed if self.seeds_moves else None
        for id, repeat, record in zip(self.ids, self.repeats, records, strict=True):
            fingerprint, first_id = self.parts[bisect.bisect_right(first_ids, id) - 1]
            samples[fingerprint, id - first_id].append(Handed(record, seed, repeat, first_id))
        current.samples, current.reads, current.own_reads = samples, 0, 0
        _began = time.perf_counter()
        take_step_seconds()

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive_in_worker, tuple(vars(self).values())


def _arrive_in_worker(*fields: Any) -> Any:
    task = Task(*fields)
    if task.seed is not None:
        seed_all(task.seed, task.step)
    records = [b""] * len(task.ids)
    with contextlib.suppress(OSError), open(task.path, "rb", buffering=0) as file:  # the dataset can read for itself
        records = [os.read(file.fileno(), length) for length in task.lengths]
    task.begin(records)
    return task.indices


def finish(samples: int) -> Tally:
    """A later call from the script must not get a finished batch's draws."""
    current.samples = None
    seconds = time.perf_counter() - _began
    return Tally(samples, min(current.reads, samples), current.own_reads, take_step_seconds(), seconds)


def make_here(dataset: Any, is_batched: bool, collate: Callable[[Any], Any], parts: Parts, read: Read) -> Made:
    """As a DataLoader without workers does. It leaves the script's generators as they are."""
    Task.of(read, parts).begin([] if read.records is None else read.records.files())
    try:
        if not is_batched:
            return Made(collate(dataset[read.indices]), finish(1))
        samples = samples_of(dataset, read.indices)
        return Made(collate(samples), finish(count_of(samples)))
    except Exception as error:
        if raised_by_signal(error):
            raise
        return Made(error=error)
    finally:
        current.samples = None


def count_of(samples: Any) -> int:
    """__getitems__ may return a batch in any form that its collate_fn knows."""
    return len(samples) if isinstance(samples, list) else max(current.reads, 1)
