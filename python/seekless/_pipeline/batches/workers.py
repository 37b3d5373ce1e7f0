"""PyTorch's own worker processes, fed with tasks that the trainer's process makes one by one."""

import ctypes
import functools
import io
import itertools
import os
import traceback
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from seekless._pipeline.batches import shared_memory, tasks
from seekless._pipeline.batches.accelerated_dataset import AcceleratedDataset
from seekless._pipeline.batches.seeds import on_cpu
from seekless._pipeline.batches.shield import Shield
from seekless._pipeline.batches.stacking_dataset import StackingDataset
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.items import Made, Read, Tally

_MOST_BYTES_REUSED = 512 << 20


class _WorkerLoader(DataLoader[Any]):
    """By this class, `seekless run` tells the loader inside the pipeline from those of the script."""


class _Feed:
    tasks: Iterator[Any] = iter(())

    def __iter__(self) -> Iterator[Any]:
        return self.tasks


@dataclass
class _Report:
    """Pinning leaves it alone."""

    tally: Tally


def _collate(collate: Callable[[Any], Any], is_batched: bool, samples: Any) -> list[Any]:
    return [collate(samples), _Report(tasks.finish(tasks.count_of(samples) if is_batched else 1))]


def _reuse_freed_memory() -> None:
    """glibc would hand each batch that a collate_fn stacks back to the kernel. New pages cost as much as decoding."""
    trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
    mallopt(mmap_threshold, _MOST_BYTES_REUSED // 2)
    mallopt(trim_threshold, _MOST_BYTES_REUSED)


def _enter_worker(shield: Shield, users: Callable[[int], None] | None, worker: int) -> None:
    shield.enter_worker()
    _reuse_freed_memory()
    info: Any = torch.utils.data.get_worker_info()
    while isinstance(info.dataset, AcceleratedDataset | StackingDataset):  # the script looks for its own dataset here
        object.__setattr__(info, "dataset", info.dataset.dataset)
    if users is not None:
        users(worker)


class Workers:
    """Takes DataLoader's options. `collate` gives what is sent. If `is_batched`, a task is a list of indices."""

    def __init__(
        self,
        dataset: Any,
        is_batched: bool,
        collate: Callable[[Any], Any],
        worker_init_fn: Callable[[int], None] | None = None,
        **options: Any,
    ) -> None:
        self._feed = _Feed()
        self._generator = torch.Generator("cpu")
        options.setdefault("generator", self._generator)  # so that nothing is drawn from the trainer's
        self._shield = Shield(options.get("multiprocessing_context"))
        options |= {"batch_sampler": self._feed} if is_batched else {"batch_size": None, "sampler": self._feed}
        self._loader = _WorkerLoader(
            dataset,
            collate_fn=functools.partial(_collate, collate, is_batched),
            worker_init_fn=functools.partial(_enter_worker, self._shield, worker_init_fn),
            **options,
        )
        self._results: Any = None  # PyTorch's iterator, which ends its workers when it is freed
        self._files: list[io.FileIO] = []  # one for the records of each task in flight

    def make(
        self, parts: tasks.Parts, seed: int, reads: Iterator[Read], ids: list[int] | None = None
    ) -> Generator[Made, None, None]:
        """A batch or an error for each of the reads, in order. The batches after an error still come.

        The workers start at once, and `ids` gets their process ids.
        """
        batches = self._make(parts, seed, reads, ids)
        next(batches)
        return batches

    def _make(
        self, parts: tasks.Parts, seed: int, reads: Iterator[Read], ids: list[int] | None
    ) -> Generator[Made, None, None]:
        failures: list[Exception] = []
        self._feed.tasks = feed = self._tasks(reads, parts, failures)
        process, is_healthy = os.getpid(), False
        try:
            self._start(seed)
            if ids is not None:
                ids += [worker.pid for worker in self._results._workers]
            is_healthy = True
            yield Made()  # for `make`
            is_healthy = False
            while made := self._next():
                is_healthy = True
                yield made.pop()  # popped, so that this frame does not keep the batch
                is_healthy = False
            is_healthy = True
        finally:
            feed.close()
            # They would otherwise live for as long as anyone holds an error's traceback.
            if not (is_healthy and self._loader.persistent_workers) and process == os.getpid():
                self._end()
        if failures:
            raise failures.pop()

    def _start(self, seed: int) -> None:
        if self._results is not None:
            self._results._reset(self._loader)
            return
        self._generator.manual_seed(seed)
        try:
            self._shield.hold()
            with on_cpu():
                self._results = self._loader._get_iterator()
        finally:
            self._shield.release()

    def _end(self) -> None:
        results, self._results = self._results, None
        if results is not None:
            results._shutdown_workers()
        while self._files:
            self._files.pop().close()

    def __del__(self) -> None:
        for file in getattr(self, "_files", ()):
            file.close()

    def _tasks(
        self, reads: Iterator[Read], parts: tasks.Parts, failures: list[Exception]
    ) -> Generator[Any, None, None]:
        self._shield.release()  # the workers have started, and the reader may make us wait
        in_flight = self._loader.num_workers * (self._loader.prefetch_factor or 1) + 1
        self._files += [shared_memory.new_file() for _ in range(in_flight - len(self._files))]
        folder = f"/proc/{os.readlink('/proc/self')}/fd"
        try:
            for read, file in zip(reads, itertools.cycle(self._files)):
                task = tasks.Task.of(read, parts)
                if read.records is not None:
                    task.path, task.lengths = f"{folder}/{file.fileno()}", read.records.write_files(file.fileno())
                del read
                yield task
        except Exception as error:
            if raised_by_signal(error):
                raise
            failures.append(error)  # raised in its turn, after the good batches in flight

    def _next(self) -> list[Made]:
        """A list of one, or of none at the end."""
        received = self._results._rcvd_idx
        try:
            batch, report = next(self._results)
        except Exception as error:
            # A timeout or a worker's death is no task's result.
            if raised_by_signal(error) or received == self._results._rcvd_idx:
                if isinstance(error, StopIteration):
                    return []
                raise
            # PyTorch's frames keep the error, which would keep them, the loader and its workers until a collection.
            traceback.clear_frames(error.__traceback__)
            return [Made(error=error)]
        return [Made(batch, report.tally)]
