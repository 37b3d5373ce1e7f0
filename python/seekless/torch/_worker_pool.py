"""PyTorch's own worker processes, fed with tasks that the trainer's process makes one by one."""

import functools
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from seekless._signals import raised_by_signal
from seekless.torch._shield import Shield


@dataclass
class Failed:
    """Stands for a batch whose making raised. The batches after it still come."""

    error: Exception


def unless_failed(result: Any) -> Any:
    if not isinstance(result, Failed):
        return result
    try:
        raise result.error
    finally:
        del result.error  # or it and its traceback would keep each other, and the iterator, alive


class _Feed:
    tasks: Iterator[Any] = iter(())

    def __iter__(self) -> Iterator[Any]:
        return self.tasks


def _enter_worker(shield: Shield, users: Callable[[int], None] | None, worker: int) -> None:
    shield.enter_worker()
    if users is not None:
        users(worker)


class WorkerPool:
    """Takes DataLoader's options. If `batched`, a task is a list of the dataset's indices, and otherwise one index."""

    def __init__(
        self, dataset: Any, *, batched: bool, worker_init_fn: Callable[[int], None] | None = None, **options: Any
    ) -> None:
        self.is_running = False
        self._feed = _Feed()
        self._shield = Shield(options.get("multiprocessing_context"))
        self._generator = torch.Generator()  # so that nothing is drawn from the trainer's
        options |= {"batch_sampler": self._feed} if batched else {"batch_size": None, "sampler": self._feed}
        enter = functools.partial(_enter_worker, self._shield, worker_init_fn)
        self._loader = DataLoader(dataset, worker_init_fn=enter, generator=self._generator, **options)

    def run(self, tasks: Iterable[Any], seed: int = 0) -> Generator[Any, None, None]:
        """Yields each task's result, or Failed, in order."""
        failures: list[Exception] = []
        self._generator.manual_seed(seed)
        self._feed.tasks = feed = _up_to_failure(tasks, self._shield, failures)
        try:
            self._shield.hold()
            results: Any = iter(self._loader)
        finally:
            self._shield.release()
        try:
            self.is_running = True
            while result := _next_result(results):
                yield result.pop()  # popped, so that this frame does not keep the batch
        finally:
            self.is_running = False
            feed.close()
            if self._loader.num_workers and not self._loader.persistent_workers:
                results._shutdown_workers()  # or they would live for as long as anyone holds an error's traceback
        if failures:
            raise failures.pop()


def _up_to_failure(tasks: Iterable[Any], shield: Shield, failures: list[Exception]) -> Generator[Any, None, None]:
    shield.release()  # the workers have started, and the reader may make us wait
    try:
        yield from tasks
    except Exception as error:
        if raised_by_signal(error):
            raise
        failures.append(error)  # raised in its turn, after the good batches in flight


def _next_result(results: Any) -> list[Any]:
    """A list of one, or of none at the end."""
    received = getattr(results, "_rcvd_idx", None)  # None without workers
    try:
        return [next(results)]
    except StopIteration:
        return []
    except Exception as error:
        # A timeout or a worker's death is no task's result.
        if raised_by_signal(error) or (received is not None and received == results._rcvd_idx):
            raise
        return [Failed(error)]
