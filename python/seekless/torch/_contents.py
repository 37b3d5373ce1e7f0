"""Finds which of a pack's samples each index of a dataset stands for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Dataset, IterableDataset, Subset

from seekless._pack import Pack
from seekless.torch._image_folder import ImageFolder
from seekless.torch._split import NativeSteps

_MAX_DEPTH = 50


@dataclass(frozen=True)
class Contents:
    folders: list[ImageFolder]  # all of one pack
    # A row for each of the dataset's indices: the sample's id, its place in `folders`, and its index there.
    rows: NDArray[np.int64]
    is_certain: bool  # if not, a script's own code picks the samples, and the rows only say what to fetch for it

    @property
    def pack(self) -> Pack:
        return self.folders[0].pack

    @property
    def ids(self) -> NDArray[np.int64]:
        return self.rows[:, 0]

    def native_steps(self) -> NativeSteps | None:
        """The steps that make every sample's image with no Python, if there are such."""
        first = self.folders[0]
        are_alike = all(folder.loader.users is None and folder.transform is first.transform for folder in self.folders)
        return (
            first._current_split().head if self.is_certain and are_alike and first._current_split().is_native else None
        )

    def targets(self, indices: NDArray[np.int64]) -> list[Any]:
        targets = []
        for _, number, index in self.rows[indices].tolist():
            folder = self.folders[number]
            _, target = folder.samples[index]
            targets.append(target if folder.target_transform is None else folder.target_transform(target))
        return targets


def as_indices(values: Any, length: int) -> NDArray[np.int64] | None:
    """None unless all of them are whole numbers that index a list of this length."""
    try:
        indices = np.asarray(values)
    except (TypeError, ValueError, RuntimeError):
        return None
    if indices.ndim != 1 or (
        indices.size and (indices.dtype.kind not in "iu" or not -length <= indices.min() <= indices.max() < length)
    ):
        return None
    return indices.astype(np.int64) % max(length, 1)


def find_contents(dataset: Any, depth: int = 0) -> Contents | None:
    """None unless all samples seem to come from one pack."""
    if depth > _MAX_DEPTH or isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
        return None
    kind = next(kind for kind in _FINDERS if isinstance(dataset, kind))
    contents = _FINDERS[kind](dataset, depth + 1)
    if contents is None or len(contents.rows) != len(dataset):
        return None
    getters = ("__getitem__", "__getitems__")
    is_plain = all(getattr(type(dataset), name, None) is getattr(kind, name, None) for name in getters)
    return replace(contents, is_certain=contents.is_certain and is_plain)


def _of_folder(folder: Any, _depth: int) -> Contents | None:
    ids = folder._ids()
    return None if ids is None else Contents([folder], np.stack([ids, 0 * ids, np.arange(len(ids))], axis=1), True)


def _of_subset(subset: Any, depth: int) -> Contents | None:
    whole = find_contents(subset.dataset, depth)
    # Brackets on a pandas Series go by its labels, not by place.
    indices = None if whole is None or hasattr(subset.indices, "iloc") else as_indices(subset.indices, len(whole.rows))
    return None if whole is None or indices is None else replace(whole, rows=whole.rows[indices])


def _of_parts(concatenation: Any, depth: int) -> Contents | None:
    folders: list[ImageFolder] = []
    rows = []
    is_certain = True
    for dataset in concatenation.datasets:
        part = find_contents(dataset, depth)
        if part is None or (folders and part.pack.fingerprint != folders[0].pack.fingerprint):
            return None
        rows.append(part.rows + np.array([0, len(folders), 0]))
        folders += part.folders
        is_certain &= part.is_certain
    return Contents(folders, np.concatenate(rows), is_certain)


def _of_wrapper(wrapper: Any, depth: int) -> Contents | None:
    """A script's own dataset around one other, such as one that gives a subset its own transform."""
    inner = [value for value in getattr(wrapper, "__dict__", {}).values() if isinstance(value, Dataset)]
    return find_contents(inner[0], depth) if len(inner) == 1 else None


_FINDERS = {ImageFolder: _of_folder, Subset: _of_subset, ConcatDataset: _of_parts, object: _of_wrapper}
