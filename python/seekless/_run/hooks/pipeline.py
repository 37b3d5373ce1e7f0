"""Runs a script's DataLoader on Seekless's pipeline, and goes back to PyTorch's own code where that fails."""

import sys
import time
from collections.abc import Callable
from typing import Any

from torch.utils.data import IterableDataset
from torch.utils.data.dataloader import _BaseDataLoaderIter

from seekless._pipeline.batches.workers import WorkerLoader
from seekless._pipeline.count.meter import Meter
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.items import Tally
from seekless._pipeline.order.contents import FOLDERS
from seekless._pipeline.served import Served, SizedEpoch, served
from seekless._run import lookup
from seekless._run.hooks import image_folder
from seekless._run.measure.figures import Figures
from seekless._run.measure.watch import Stopwatch, Watch, length_of


def attach(loader: Any) -> Served | None:
    """From now on the loader's sampler lists the order that the loader will deliver."""
    if isinstance(loader, WorkerLoader) or isinstance(loader.dataset, IterableDataset) or not length_of(loader.dataset):
        return None
    if folders := sys.modules.get("torchvision.datasets.folder"):
        FOLDERS[folders.DatasetFolder] = image_folder.describe
    own = served(loader)
    own.is_guest = True
    return own


def iterate(loader: Any, watch: Watch, started: float, as_before: Callable[[], Any]) -> Any:
    """None if the dataset opens no mirrored file."""
    own = attach(loader)
    if own is None or (epoch := own.iterate(loader)) is None:
        return None
    iterator = ServedIterator(epoch, Stopwatch(watch, time.perf_counter() - started, ()), as_before)
    if loader.persistent_workers:
        loader._iterator = iterator  # through which scripts end the workers
    return iterator


class ServedIterator(_BaseDataLoaderIter):
    def __init__(self, epoch: SizedEpoch, stopwatch: Stopwatch, as_before: Callable[[], Any]) -> None:
        self._epoch, self._stopwatch = epoch, stopwatch
        self._as_before: Callable[[], Any] | None = as_before  # until the first batch
        self._substitute: Any = None
        self._num_yielded = 0

    def __len__(self) -> int:
        return len(self._epoch)

    def __bool__(self) -> bool:
        return True

    def __next__(self) -> Any:
        if self._substitute is not None:
            return next(self._substitute)
        self._stopwatch.ask()
        try:
            batch = next(self._epoch)
        except BaseException as error:
            self._stopwatch.end()
            is_ours = isinstance(error, Exception) and self._epoch.has_failed and not raised_by_signal(error)
            if self._as_before is None or not is_ours:
                raise
            # If the script's own code is at fault, PyTorch raises the same again.
            self._stopwatch.watch.note_failure(error)
        else:
            self._count_batch()
            return batch
        self._substitute = self._as_before()
        return next(self._substitute)

    def _shutdown_workers(self) -> None:
        self._epoch.abandon()

    def _count_batch(self) -> None:
        meter, stopwatch = self._epoch.meter, self._stopwatch
        if not self._num_yielded:
            self._as_before, self._account = None, _Account(meter, stopwatch.figures)
            stopwatch.watch.before_saving()
            stopwatch.follow_workers(meter.worker_ids)
        stopwatch.watch.before_saving = self._account.settle
        self._num_yielded += 1
        stopwatch.give(self._account.new_samples())


class _Account:
    """Adds what the pipeline says of one epoch to the loader's figures."""

    def __init__(self, meter: Meter, figures: Figures) -> None:
        self._meter, self._figures = meter, figures
        self._counted, self._unsettled = Tally(), 0
        self._wait_seconds = figures.wait_seconds

    def new_samples(self) -> int:
        before, self._counted = self._counted, self._meter.total
        samples = self._counted.samples - before.samples
        self._figures.from_pack += self._counted.from_pack - before.from_pack
        self._unsettled += samples
        return samples

    def settle(self) -> None:
        """This takes too long to do for each batch."""
        stats, samples, waited = self._meter.stats(), self._unsettled, self._figures.wait_seconds - self._wait_seconds
        self._unsettled, self._wait_seconds = 0, self._figures.wait_seconds
        self._figures.add(
            Figures(
                sequential_samples=samples * stats["sequential"],
                pool_samples=samples * (stats["made_in"] == "decode pool"),
                disk_wait_seconds=waited * (stats["verdict"] in ("disk-bound", "network-bound")),
                mirrored_folders=lookup.names_of(self._meter.packs),
                native=stats["native"],
                python=stats["python"],
                reasons=[reason for reason in stats["reasons"] if reason != self._meter.why_no_pool],
            )
        )
