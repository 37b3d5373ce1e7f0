"""Times a DataLoader's batches, and looks now and then at what their makers are doing."""

import contextlib
import functools
import itertools
import multiprocessing.util
import os
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from seekless import _native
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.order.ranks import ranks_on_this_machine
from seekless._run.measure import opened
from seekless._run.measure.figures import Figures, Tally
from seekless._run.measure.usage import Usage, usage_of
from seekless._run.report.publish import publish_once_early
from seekless._run.settings import run_folder
from seekless._run.startup import note

_SAVING_SECONDS = 1
_FIRST_REPORT_SECONDS = 60
_MOST_OBSERVING_SHARE = 0.002


@contextlib.contextmanager
def _harmless() -> Iterator[None]:
    """A full disk or a closed stderr may spoil the report, but must not stop the script."""
    try:
        yield
    except Exception as error:
        if raised_by_signal(error):
            raise
        note(f"The report may lack something, because Seekless met {error!r}.")


def length_of(sized: Any) -> int | None:
    try:
        return len(sized)
    except Exception:
        return None


def _rank_in_job() -> tuple[int, int]:
    distributed = sys.modules["torch.distributed"]
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    with contextlib.suppress(KeyError, ValueError):
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def _count_batches(loader: Any) -> int | None:
    from torch.utils.data import IterableDataset

    return None if isinstance(loader.dataset, IterableDataset) else length_of(loader._index_sampler)


def _describe(loader: Any, batches: int | None) -> Tally:
    from torch.utils.data import IterableDataset, Subset

    dataset = inner = loader.dataset
    while type(inner) is Subset:
        inner = inner.dataset
    is_image_folder = f"{type(inner).__module__}.{type(inner).__name__}" == "torchvision.datasets.folder.ImageFolder"
    is_stream = isinstance(dataset, IterableDataset)
    batch_size = 1 if loader.batch_sampler is None else getattr(loader.batch_sampler, "batch_size", None)
    rank, ranks = _rank_in_job()
    return Tally(
        first_used=time.time(),
        dataset=type(dataset).__name__,
        kind=" ".join(type(part).__name__ for part in (dataset, loader.sampler, loader.batch_sampler)),
        length=None if is_stream else length_of(dataset),
        samples_per_epoch=batches * batch_size if batches and isinstance(batch_size, int) else None,
        root=os.path.abspath(os.fsdecode(inner.root)) if is_image_folder else None,
        workers=loader.num_workers,
        rank=rank,
        ranks=ranks,
        cores=_native.cores_of_rank(ranks_on_this_machine(ranks)),
    )


class Watch:
    """One loader, over all its epochs in this process."""

    def __init__(self, loader: Any, watches: "_Watches") -> None:
        self.batches_per_epoch = _count_batches(loader)
        self.tally = _describe(loader, self.batches_per_epoch)
        self.counter = opened.Counter(self.tally.figures)
        self.workers: Sequence[int] = ()  # of the latest epoch
        self.watches = watches
        self.before_saving: Callable[[], None] = lambda: None
        self._name = f"loader-{watches.name}-{next(watches.numbers)}"

    @staticmethod
    def of(loader: Any) -> "Watch":
        watches = _watches_of(os.getpid(), str(run_folder()))
        if id(loader) not in watches.by_loader:
            watches.by_loader[id(loader)] = Watch(loader, watches)
            weakref.finalize(loader, watches.by_loader.pop, id(loader)).atexit = False
        return watches.by_loader[id(loader)]

    def note(self, reason: str) -> None:
        self.tally.figures.add(Figures(reasons=[reason]))

    def note_failure(self, error: BaseException) -> None:
        self.note(f"It ran on PyTorch's own code, because Seekless met {error!r}.")

    def save(self) -> None:
        with _harmless():
            self.before_saving()
            opened.take_counts(self.workers, self.tally.figures)
            run_folder().mkdir(0o700, exist_ok=True)  # this may be another machine than the launcher's
            self.tally.write(run_folder() / self._name)


class _Watches:
    """Those of one process."""

    def __init__(self) -> None:
        self.by_loader: dict[int, Watch] = {}
        self.unsaved: set[Watch] = set()
        self.name = f"{os.getpid()}.{time.time_ns()}"
        self.numbers = itertools.count()
        self.save_at = 0.0
        self._report_at = time.perf_counter() + _FIRST_REPORT_SECONDS
        # This runs at the end of a multiprocessing child too, and after the workers have ended.
        multiprocessing.util.Finalize(None, self.save, exitpriority=-1)

    def save(self) -> None:
        while self.unsaved:
            self.unsaved.pop().save()

    def save_and_report(self, now: float) -> None:
        self.save_at = now + _SAVING_SECONDS
        self.save()
        if now > self._report_at:
            self._report_at = float("inf")
            with _harmless():
                publish_once_early()


@functools.cache
def _watches_of(_process: int, _run: str) -> _Watches:
    return _Watches()


def save_all() -> None:
    _watches_of(os.getpid(), str(run_folder())).save()


class Stopwatch:
    """Times one epoch. Call `ask` before each batch, and then `give` or `end`."""

    def __init__(self, watch: Watch, starting_seconds: float, workers: Sequence[int]) -> None:
        self.watch = watch
        self.figures = watch.tally.figures
        self.follow_workers(workers)
        self.figures.epochs += 1
        self.figures.start_seconds += starting_seconds
        self._last_batch = self.figures.batches + (watch.batches_per_epoch or 0)
        self._asked_at = 0.0
        self._given_at: float | None = None
        self._observe_at = 0.0
        self._stretch: tuple[float, float, int, Usage] | None = None  # the time, CPU time and samples at its start

    def follow_workers(self, workers: Sequence[int]) -> None:
        opened.take_counts(self.watch.workers, self.figures)
        opened.counting.counter, self.watch.workers = None, workers

    def ask(self) -> None:
        self._asked_at = time.perf_counter()
        if self._given_at is not None:
            self.figures.step_seconds += self._asked_at - self._given_at
        if not self.watch.workers:
            opened.counting.counter = self.watch.counter
            if self._given_at is not None and self._asked_at > self._observe_at:
                self._begin_stretch()

    def give(self, samples: int) -> None:
        now = self._stop_asking()
        figures, watch = self.figures, self.watch
        figures.samples += samples
        figures.batches += 1
        if self._given_at is None:
            figures.start_seconds += now - self._asked_at
        else:
            figures.wait_seconds += now - self._asked_at
        if now > self._observe_at and (self._stretch or watch.workers):
            self._end_stretch(now)
        # Lightning asks for nothing after the last batch, and its first rank may report before the others have ended.
        if now > watch.watches.save_at or figures.batches == self._last_batch:
            watch.watches.save_and_report(now)
        self._given_at = time.perf_counter()

    def end(self) -> None:
        """The iterator has raised. If that was not its end, the next batch counts as a first one."""
        self.figures.start_seconds += self._stop_asking() - self._asked_at
        self._given_at = self._stretch = None
        self.watch.save()
        self.watch.before_saving = lambda: None

    def _stop_asking(self) -> float:
        self.watch.watches.unsaved.add(self.watch)
        if not self.watch.workers:
            opened.counting.counter = None
            self.watch.counter.pause()
        return time.perf_counter()

    def _begin_stretch(self, usage: Usage | None = None) -> None:
        usage = usage or usage_of(self.watch.workers)
        self._stretch = usage and (time.perf_counter(), time.process_time(), self.figures.samples, usage)

    def _end_stretch(self, now: float) -> None:
        """With workers one stretch follows another. Without, each is the making of one batch."""
        figures, workers, cpu_seconds = self.figures, self.watch.workers, time.process_time()
        usage = usage_of(workers)
        if usage and self._stretch:
            began, cpu_before, samples_before, before = self._stretch
            figures.observed_samples += figures.samples - samples_before
            figures.observed_seconds += now - began
            figures.maker_seconds += (now - began) * max(1, len(workers))
            figures.maker_cpu_seconds += usage.cpu_seconds - before.cpu_seconds
            figures.maker_queued_seconds += usage.queued_seconds - before.queued_seconds
            figures.maker_read_bytes += usage.read_bytes - before.read_bytes
            figures.trainer_cpu_seconds += cpu_seconds - cpu_before if workers else 0
        self._stretch = None
        if workers:
            self._begin_stretch(usage)
        self._observe_at = now + (time.process_time() - cpu_seconds) / _MOST_OBSERVING_SHARE
