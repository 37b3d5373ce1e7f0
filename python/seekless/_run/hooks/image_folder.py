"""Tells the pipeline what torchvision's ImageFolder would make of its files, so that the decode pool can do so."""

import copy
import os
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image

from seekless._images.watch import Watch, are_identical
from seekless._pipeline.order.contents import Folder
from seekless._run import lookup, startup
from seekless._run.hooks import pillow
from seekless._run.report.folders import is_on_server
from seekless.torch._dataset.recipe import Recipe

_MOST_SHARE_OF_OTHER_FORMATS = 0.001
_THREADS_FOR_A_SERVER = 16


class _Files:
    """Where a dataset's files were found. It lasts from epoch to epoch, until one of them is seen to have changed."""

    def __init__(self, paths: list[Any]) -> None:
        self.paths, self.working_folder, self.is_stale = paths, os.getcwd(), False
        self.mirror, self._stamps = lookup.locate_all(paths)
        self.ids = None if self.mirror is None else self.mirror.ids_of(self._stamps)
        self._is_on_server = self.mirror is not None and is_on_server(os.path.dirname(self.path_of(0)))

    def path_of(self, index: int) -> str:
        path = os.fsdecode(self.paths[index])
        return path if path.startswith("/") else f"{self.working_folder}/{path}"

    def are_unchanged(self, indices: list[int]) -> bool:
        if self._is_on_server:  # where each look at a file may wait for an answer
            with ThreadPoolExecutor(_THREADS_FOR_A_SERVER) as threads:
                shares = (indices[start::_THREADS_FOR_A_SERVER] for start in range(_THREADS_FOR_A_SERVER))
                are_unchanged = all(threads.map(self._have_their_stamps, shares))
        else:
            are_unchanged = self._have_their_stamps(indices)
        self.is_stale |= not are_unchanged
        return are_unchanged

    def _have_their_stamps(self, indices: list[int]) -> bool:
        pairs = zip(indices, self._stamps[indices].tolist(), strict=True)
        return all(lookup.locate(self.path_of(index)) == (self.mirror, stamp) for index, stamp in pairs)


_files: dict[int, _Files] = {}  # by the dataset's identity, for as long as that lives


def _files_of(dataset: Any) -> _Files:
    paths, known = [path for path, _ in dataset.samples], _files.get(id(dataset))
    if known is None:
        weakref.finalize(dataset, _files.pop, id(dataset), None)
    if known is None or known.is_stale or known.working_folder != os.getcwd() or known.paths != paths:
        known = _files[id(dataset)] = _Files(paths)
    return known


class _Snapshot:
    """The dataset as it was when the epoch began, which is how a worker would have it."""

    def __init__(self, dataset: Any, files: _Files, recipe: Recipe | None) -> None:
        self._dataset, self._files = dataset, files
        self._parts, self._watch = _parts_of(dataset), Watch(dataset.transform)
        self._samples, self._loader = list(dataset.samples), dataset.loader
        # Only a transform that is wholly native is ever run from here, and that is safe to copy.
        self._transform = copy.deepcopy(dataset.transform) if recipe and recipe.pool_steps else None
        self._target_transform = dataset.target_transform

    def target(self, index: int, _stored: object = None) -> Any:
        _, label = self._samples[index]
        return label if self._target_transform is None else self._target_transform(label)

    def __getitem__(self, index: int) -> Any:
        image = self._loader(self._files.path_of(index))
        return image if self._transform is None else self._transform(image), self.target(index)

    def are_files_unchanged(self, indices: list[int]) -> bool:
        return self._files.are_unchanged(indices)

    def is_dataset_unchanged(self, indices: list[int]) -> bool:
        now, before = self._dataset.samples, self._samples
        return (
            are_identical(_parts_of(self._dataset), self._parts)
            and not self._watch.has_changed()
            and len(now) == len(before)
            and all(now[index] is before[index] or tuple(now[index]) == tuple(before[index]) for index in indices)
            and self._files.working_folder == os.getcwd()
        )


def _parts_of(dataset: Any) -> list[Any]:
    return [dataset.transform, dataset.target_transform, dataset.loader, Image.open]


def _is_written_in(function: Any, module: Any) -> bool:
    return bool(getattr(getattr(function, "__code__", None), "co_filename", None) == module.__file__)


def _opens_files_as_usual(dataset: Any) -> bool:
    """Scripts give it other loaders, and patch any of these functions."""
    folder, torchvision = sys.modules["torchvision.datasets.folder"], sys.modules["torchvision"]
    return (
        all(_is_written_in(each, folder) for each in (dataset.loader, folder.pil_loader, type(dataset).__getitem__))
        and dataset.loader in (folder.default_loader, folder.pil_loader)
        and torchvision.get_image_backend() == "PIL"
        and _is_written_in(Image.open, startup)
        and _is_written_in(vars(Image.open)["__wrapped__"], Image)
    )


def describe(dataset: Any) -> Folder | None:
    """None leaves the pipeline to find out what the dataset opens, as for any other."""
    if not _opens_files_as_usual(dataset):
        return None
    files = _files_of(dataset)
    if (mirror := files.mirror) is None or (ids := files.ids) is None:
        return None
    # The decode pool has Pillow's pixels for every JPEG, but not for every file of other formats.
    is_other = (ids >= 0) & ~np.isin(ids, mirror.jpeg_ids)
    if not pillow.has_known_pixels() or is_other.mean() > _MOST_SHARE_OF_OTHER_FORMATS:
        snapshot = _Snapshot(dataset, files, None)
        return Folder(mirror.pack, ids, "Pillow has to decode some of its files.", snapshot.target, None, snapshot)
    recipe = Recipe(dataset.transform, mirror.pack)
    snapshot = _Snapshot(dataset, files, recipe)
    return Folder(mirror.pack, np.where(is_other, -1, ids), recipe, snapshot.target, id(dataset.transform), snapshot)
