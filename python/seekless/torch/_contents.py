"""Finds which stored sample each index of a dataset stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Dataset, IterableDataset, Subset

from seekless._pack import Pack
from seekless.torch._dataset.image_folder import ImageFolder
from seekless.torch._dataset.recipe import NativeSteps

_MAX_DEPTH = 50


@dataclass(frozen=True)
class Contents:
    folders: list[ImageFolder]
    # A row for each of the dataset's indices: the sample's id in its pack, its place in `folders`, and its index there.
    rows: NDArray[np.int64]
    is_certain: bool  # if not, a script's own code picks the samples, and the rows only say what to fetch for it

    @cached_property
    def pack(self) -> Pack:
        """The folders' packs as one."""
        packs = list({folder.pack.fingerprint: folder.pack for folder in self.folders}.values())
        return packs[0] if len(packs) == 1 else Pack(packs)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        """In `pack`."""
        first_ids = {part.fingerprint: id for part, id in zip(self.pack.parts, self.pack.first_ids, strict=True)}
        offsets = np.array([first_ids[folder.pack.fingerprint] for folder in self.folders], np.int64)
        ids: NDArray[np.int64] = self.rows[:, 0] + offsets[self.rows[:, 1]]
        return ids

    def native_steps(self) -> NativeSteps | None:
        """The steps that make every sample's image and stored targets with no Python, if there are such."""
        first = self.folders[0]
        transform, is_joint = first._whole_transform()
        for folder in self.folders:
            own, is_own_joint = folder._whole_transform()
            if (
                folder.loader.users is not None
                or own is not transform
                or (is_own_joint, folder.target) != (is_joint, first.target)
            ):
                return None
            # Joining packs may renumber their tags, where each dataset keeps its own.
            names = first._chosen.kinds.keys() & folder.pack.fields.keys() if first._chosen else ()
            if any(folder.pack.fields[name] != self.pack.fields.get(name) for name in names):
                return None
        return first._recipe(first.pack).pool_steps if self.is_certain else None

    def targets(self, indices: NDArray[np.int64], stored: Iterable[dict[str, Any]]) -> list[Any]:
        targets = []
        for (id, number, index), values in zip(self.rows[indices].tolist(), stored, strict=False):
            folder = self.folders[number]
            _, target = folder.samples[index]
            if folder._chosen is not None:
                target = folder._chosen.of_sample(values, target, id)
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
    """None unless all samples seem to come from packs."""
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
        if part is None:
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
