"""Runs a script's DataLoader on Seekless's pipeline, and goes back to PyTorch's own code where that fails."""

import sys
import time
from collections.abc import Callable
from typing import Any

from torch.utils.data import DataLoader, IterableDataset
from torch.utils.data.dataloader import _BaseDataLoaderIter

from seekless._pipeline.count.meter import Meter
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.items import Tally
from seekless._pipeline.order.contents import FOLDERS
from seekless._pipeline.served import Served, served
from seekless._run import lookup
from seekless._run.hooks import image_folder, pillow
from seekless._run.measure.figures import Figures
from seekless._run.measure.iterators import measured
from seekless._run.measure.watch import Stopwatch, Watch, length_of

# PyTorch's iterator has these attributes of its loader, each under a name with one leading underscore.
_SHOWN = (
    "dataset", "_dataset_kind", "_auto_collation", "_index_sampler", "drop_last", "num_workers", "prefetch_factor",
    "pin_memory", "timeout", "collate_fn", "worker_init_fn", "persistent_workers",
)  # fmt: skip
_IN_STEP = (
    "Nothing reads ahead for it, because the script may keep it in step with another DataLoader, which is as long, "
    "is seeded alike and reads no mirror. Read both in one dataset, or give each a generator with a seed of its own."
)


def attach(loader: Any) -> Served | None:
    """From now on the loader's sampler lists the order that the loader will deliver."""
    if isinstance(loader.dataset, IterableDataset) or not length_of(loader.dataset):
        return None
    for name in ("_index_sampler", "_auto_collation"):
        if getattr(type(loader), name) is not getattr(DataLoader, name):
            raise NotImplementedError(f"{type(loader).__name__} overrides {name}")
    if folders := sys.modules.get("torchvision.datasets.folder"):
        FOLDERS[folders.DatasetFolder] = image_folder.describe
    own = served(loader)
    own.is_guest, own.accelerates = True, pillow.has_known_pixels()
    return own


def get_iterator(loader: Any, original: Callable[[Any], Any]) -> "ServedIterator | None":
    """None leaves the loader to PyTorch, whose iterator `original` makes."""
    if (own := attach(loader)) is None:
        return None
    own.drop_workers()
    if own.leave_to_pytorch(loader):
        Watch.of(loader).note(_IN_STEP)
        return None
    iterator = ServedIterator(loader, original)
    return iterator if iterator.start(loader) else None


class ServedIterator(_BaseDataLoaderIter):
    def __init__(self, loader: Any, original: Callable[[Any], Any]) -> None:
        vars(self).update({"_" + name.lstrip("_"): getattr(loader, name) for name in _SHOWN})
        self._workers: list[Any] = []  # scripts end these, and then call _shutdown_workers
        self._original = original
        self._substitute: Any = None  # PyTorch's iterator, once the pipeline has failed

    def start(self, loader: Any) -> bool:
        """As in PyTorch, workers get the dataset as it is now, and begin before the first batch is asked for."""
        started, watch = time.perf_counter(), Watch.of(loader)
        if (epoch := served(loader).iterate(loader)) is None:
            return False
        if loader.num_workers:
            epoch.start()
        self._epoch, self._num_yielded = epoch, 0
        self._loader: Any = loader  # until the first batch
        self._stopwatch = self._seekless_stopwatch = Stopwatch(watch, time.perf_counter() - started, ())
        return True

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        """PyTorch calls this for each later epoch of persistent workers."""
        started = time.perf_counter()
        if self._substitute is not None:
            vars(self._substitute).pop("_seekless_sizes", None)
            self._substitute._reset(loader)
        else:
            try:
                if self.start(loader):
                    return
            except Exception as error:
                if raised_by_signal(error):
                    raise
                self._stopwatch.watch.note_failure(error)
            self._substitute = self._original(loader)
        measured(self._substitute, loader, started)
        self._seekless_stopwatch = self._stopwatch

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
            if self._loader is None or not is_ours:
                raise
            # If the script's own code is at fault, PyTorch raises the same again.
            self._stopwatch.watch.note_failure(error)
        else:
            self._count_batch()
            return batch
        started, loader, self._loader = time.perf_counter(), self._loader, None
        self._substitute = measured(self._original(loader), loader, started)
        return next(self._substitute)

    def _shutdown_workers(self) -> None:
        self._epoch.abandon()
        getattr(self._substitute, "_shutdown_workers", lambda: None)()

    def _count_batch(self) -> None:
        meter, stopwatch = self._epoch.meter, self._stopwatch
        if not self._num_yielded:
            self._loader, self._account = None, _Account(meter, stopwatch.figures)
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
