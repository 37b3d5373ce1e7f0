"""Chooses whether the decode pool can make a DataLoader's batches, and gives them the form that the dataset would."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import default_collate

from seekless import _native
from seekless._errors import UsageError
from seekless._pipeline import upload
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.items import Made, Tally
from seekless._pipeline.order.contents import Contents
from seekless._pipeline.order.stretches import Stretch
from seekless._pipeline.settings import Settings
from seekless._targets import by_view
from seekless.torch._dataset import joint
from seekless.torch._dataset.recipe import NativeSteps, Result

_MOST_UNSERVED_BATCHES = 1 / 50  # which the dataset's own code then makes, in the trainer's process


def whole_batches(ids: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    """For each id, whether the pack serves all of its batch."""
    steps = np.repeat(np.arange(len(sizes)), sizes)
    is_whole: NDArray[np.bool_] = np.bincount(steps[ids < 0], minlength=len(sizes)) == 0
    return is_whole[steps]


def choose_pool(
    settings: Settings, contents: Contents, stretch: Stretch, open_reader: Callable[..., _native.Reader]
) -> "Pool | str":
    """The one place that chooses. Where the dataset's own code has to make the samples, it gives the reason."""
    if contents.rows is None:
        return f"The dataset {type(settings.dataset).__name__} makes its samples with code of its own."
    if stretch.indices is None:
        return f"The sampler {settings.samplers.name} may decide as it goes, or gives more than indices."
    if any(moment.settings is not stretch.moments[0].settings for moment in stretch.moments):
        return f"The sampler {settings.samplers.name} changes the dataset or the collate_fn from batch to batch."
    if settings.is_paired:
        return (
            "Another loader has the same order and moves its images at random too, so the two may have to move alike."
        )
    first = contents.folders[0]
    if reason := next((folder.recipe for folder in contents.folders if isinstance(folder.recipe, str)), ""):
        return reason
    if any(first.likeness is None or folder.likeness != first.likeness for folder in contents.folders[1:]):
        return "The parts of the dataset have different transforms or targets."
    assert not isinstance(first.recipe, str)
    if (steps := first.recipe.pool_steps) is None:
        return first.recipe.reason
    if steps.result is Result.PIL:
        return "The transform gives PIL images, and not tensors."
    # Joining packs may renumber their tags, where each dataset keeps its own.
    for name, folder in itertools.product(steps.targets.stored if steps.targets else (), contents.folders):
        if folder.pack.fields.get(name) != contents.pack.fields.get(name):
            return f"The packs differ in the field {name!r}."
    is_stacked = settings.samplers.is_batched and settings.stacks_tensors
    if settings.num_workers and not (is_stacked and settings.worker_init_fn is None):
        return "The loader has workers, and a collate_fn or a worker_init_fn to run in them."
    if np.count_nonzero(~whole_batches(contents.ids[stretch.indices], stretch.sizes)) > _MOST_UNSERVED_BATCHES * len(
        stretch.indices
    ):
        return "Some of the dataset's files are not in the pack."
    try:
        reader = open_reader(
            transform=steps.built,
            targets=steps.targets.stored if steps.targets else [],
            stack=is_stacked,
            pixels=steps.pixels,
            allocate=upload.allocate_pinned if is_stacked and settings.is_pinned else None,
            defer_normalization=is_stacked and settings.device is not None and settings.device.type == "cuda",
        )
    except UsageError as error:
        return f"The decode pool refuses the transform: {error}."
    return Pool(reader, contents, steps, settings, is_stacked)


@dataclass
class Pool:
    reader: _native.Reader
    contents: Contents
    steps: NativeSteps
    settings: Settings
    is_stacked: bool  # whether the DataLoader would do with the images just what the decode pool does

    def is_current(self, task: Any) -> bool:
        """Whether the pool's batch is what the dataset would make now. Workers would not see the script's changes."""
        folders, rows = self.contents.folders, self._rows_of(task)
        for number in np.unique(rows[:, 0]).tolist():
            if not self.settings.num_workers and folders[number].has_other_recipe():
                return False
            if (snapshot := folders[number].snapshot) is not None:
                indices = rows[rows[:, 0] == number, 1].tolist()
                is_unchanged = self.settings.num_workers or snapshot.is_dataset_unchanged(indices)
                if not (is_unchanged and snapshot.are_files_unchanged(indices)):
                    return False
        return True

    def __getitem__(self, index: int) -> Any:
        """A sample of a batch that the pool cannot make, as a worker would have made it."""
        ((number, place),) = self._rows_of(index).tolist()
        snapshot = self.contents.folders[number].snapshot
        return self.settings.dataset[index] if snapshot is None else snapshot[place]

    def _rows_of(self, task: Any) -> NDArray[np.int64]:
        assert self.contents.rows is not None
        return self.contents.rows[np.asarray(task, np.int64).reshape(-1)]

    def make(self, task: Any, batch: _native.Batch) -> Made:
        try:
            rows = self._rows_of(task)
            rest = self.reader.deferred_normalization(), self.reader.has_views()
            return Made(self._collate(rows, batch), Tally(len(rows), len(rows)), None, *rest)
        except Exception as error:
            if raised_by_signal(error):
                raise
            return Made(error=error)

    def _collate(self, rows: NDArray[np.int64], batch: _native.Batch) -> Any:
        steps, dtype, count = self.steps, batch.dtype(), len(rows)
        views: list[Any] = [
            upload.as_images(*view, dtype, False) for view in zip(batch.views(), batch.owners(), strict=True)
        ]
        if not self.is_stacked:
            views = by_view([view[0] for view in views], count)
        stored: Iterable[dict[str, Any]] = itertools.repeat({})
        if steps.targets is not None:
            values = joint.values_of(batch, steps.targets)
            stored = [steps.as_values(values, i, [view[i] for view in views]) for i in range(count)]
        pairs = zip(rows.tolist(), stored, strict=False)
        targets = [self.contents.folders[number].target(index, values) for (number, index), values in pairs]
        if self.is_stacked:
            return [views if steps.transform.has_views() else views[0], default_collate(targets)]
        samples = [(steps.as_sample(list(images)), target) for *images, target in zip(*views, targets, strict=True)]
        return self.settings.collate_fn(samples if self.settings.samplers.is_batched else samples[0])
