"""One epoch of a DataLoader, from the reader to finished batches."""

import contextlib
import itertools
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import default_collate

from seekless import _native
from seekless._errors import CorruptDataError, UsageError
from seekless._rank import ranks_on_this_machine
from seekless._signals import raised_by_signal
from seekless._targets import by_view
from seekless.torch import _handed_records
from seekless.torch._contents import Contents
from seekless.torch._dataset import joint
from seekless.torch._dataset.recipe import NativeSteps
from seekless.torch._loader import Loader
from seekless.torch._order import Order
from seekless.torch._worker_pool import Failed


class Stacked(NamedTuple):
    """A batch as the decode pool has stacked it."""

    images: Any  # a tuple for Views
    targets: Any


@dataclass
class GivenEpoch:
    contents: Contents
    order: Order
    read_keys: NDArray[np.int64]
    seed: int  # of the augmentation
    first_step: int

    def __post_init__(self) -> None:
        self._ids = self.contents.ids[self.order.indices]
        self._repeats = _count_earlier_copies(self._ids)
        self._starts = np.concatenate([[0], np.cumsum(self.order.batch_sizes)])

    def open(self, transform: Any, **options: Any) -> Loader:
        """A Loader only for its reader, which will follow our order. With drop_last it accepts any number of ranks."""
        batch_size = int(self.order.batch_sizes.max())
        ids = np.unique(self.contents.ids)
        loader = Loader(self.contents.pack, batch_size, transform, indices=ids, drop_last=True, **options)
        ranks = 1 if self.order.read_keys is None else self.order.ranks  # who share the reading
        loader._reader().set_placement(0, ranks, ranks_on_this_machine(self.order.ranks))
        return loader

    def tasks(self, loader: Loader, batched: bool) -> Generator[_handed_records.Task, None, None]:
        """For the dataset's own code to make the samples from."""
        packs = [part.fingerprint for part in self.contents.pack.parts], self.contents.pack.first_ids
        with contextlib.closing(self._read(loader, whole_records=True)) as batches:
            for step, span, batch in batches:
                indices, ids, repeats = (each[span].tolist() for each in (self.order.indices, self._ids, self._repeats))
                records = [b""] * len(ids) if batch is None else batch.files()
                yield _handed_records.Task(
                    indices if batched else indices[0], step, self.seed, *packs, ids, repeats, records
                )

    def native_batches(self, loader: Loader, steps: NativeSteps, user: Any) -> Generator[Any, None, None]:
        """`user` is the DataLoader."""
        with contextlib.closing(self._read(loader, whole_records=False)) as batches:
            for _, span, batch in batches:
                indices = self.order.indices[span]
                try:
                    if batch is None:
                        raise self._failure
                    result = [self._collate(loader._wrap_views(batch), batch, indices, steps, user)]
                    del batch
                except Exception as error:
                    if raised_by_signal(error):
                        raise
                    result = [Failed(error)]
                yield result.pop()

    def _collate(
        self, views: list[Any], batch: _native.Batch, indices: NDArray[np.int64], steps: NativeSteps, user: Any
    ) -> Any:
        if not stacks_tensors(user):
            views = by_view([view[0] for view in views], len(indices))
        stored: Iterable[dict[str, Any]] = itertools.repeat({})
        if steps.targets is not None:
            values = joint.values_of(batch, steps.targets)
            stored = [steps.as_values(values, i, [view[i] for view in views]) for i in range(len(indices))]
        targets = self.contents.targets(indices, stored)
        if stacks_tensors(user):
            return Stacked(tuple(views) if steps.transform.has_views() else views[0], default_collate(targets))
        samples = [(steps.as_sample(list(images)), target) for *images, target in zip(*views, targets, strict=True)]
        return user.collate_fn(samples[0] if user.batch_sampler is None else samples)

    def _read(
        self, loader: Loader, whole_records: bool
    ) -> Generator[tuple[int, slice, _native.Batch | None], None, None]:
        """Gives None for a batch with a bad sample and goes on, as a DataLoader's iterator does after an error."""
        reader, is_reading = loader._reader(), False
        try:
            for step in range(self.first_step, len(self.order.batch_sizes)):
                batch: list[_native.Batch | None] = [None]
                try:
                    if not is_reading:
                        self._start(reader, step, whole_records)
                    batch, is_reading = [reader.next()], True
                except (CorruptDataError, UsageError) as error:
                    self._failure, is_reading = error, False
                yield step, slice(self._starts[step], self._starts[step + 1]), batch.pop()
        finally:
            reader.stop()

    def _start(self, reader: _native.Reader, step: int, whole_records: bool) -> None:
        rest = slice(self._starts[step], None)
        reader.start_in_order(
            ids=self._ids[rest],
            read_keys=self.read_keys[rest],
            repeats=self._repeats[rest],
            batch_sizes=self.order.batch_sizes[step:],
            seed=self.seed,
            whole_records=whole_records,
        )


def stacks_tensors(user: Any) -> bool:
    """Whether the DataLoader would do with the images just what the decode pool does."""
    return user.batch_sampler is not None and user.collate_fn is default_collate


def _count_earlier_copies(ids: NDArray[np.int64]) -> NDArray[np.int64]:
    by_id = np.argsort(ids, kind="stable")
    counts = np.empty_like(ids)
    counts[by_id] = np.arange(len(ids)) - np.searchsorted(ids[by_id], ids[by_id])
    return counts
