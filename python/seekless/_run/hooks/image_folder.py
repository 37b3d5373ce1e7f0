"""Tells the pipeline what torchvision's ImageFolder would make of its files, so that the decode pool can do so."""

import sys
import time
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seekless._pipeline.order.contents import Folder
from seekless._run import lookup, startup
from seekless.torch._dataset.recipe import Recipe

# The decode pool opens no file, so their stamps are compared beforehand: every time, unless that would slow the script.
_QUICK_CHECK_SECONDS = 0.1
_MOST_CHECKING_SHARE = 0.02
_MOST_SHARE_OF_OTHER_FORMATS = 0.001


class _Checked(NamedTuple):
    paths: list[Any]
    located: tuple[lookup.OpenMirror, NDArray[np.int64]] | None
    valid_until: float


_checked: dict[int, _Checked] = {}  # by the dataset's identity, for as long as that lives


def _locate(dataset: Any) -> tuple[lookup.OpenMirror, NDArray[np.int64]] | None:
    paths, checked, start = [path for path, _ in dataset.samples], _checked.get(id(dataset)), time.monotonic()
    if checked is None:
        weakref.finalize(dataset, _checked.pop, id(dataset), None)
    if checked is None or start > checked.valid_until or checked.paths != paths:
        located = lookup.locate_all(paths)
        seconds = time.monotonic() - start
        valid_until = start + seconds / _MOST_CHECKING_SHARE * (seconds > _QUICK_CHECK_SECONDS)
        checked = _checked[id(dataset)] = _Checked(paths, located, valid_until)
    return checked.located


def _is_written_in(function: Any, module: Any) -> bool:
    return getattr(getattr(function, "__code__", None), "co_filename", None) == module.__file__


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
    if not _opens_files_as_usual(dataset) or (located := _locate(dataset)) is None:
        return None
    (mirror, ids), samples = located, list(dataset.samples)  # a script may edit them while an iterator lives

    def target(index: int, _stored: dict[str, Any]) -> Any:
        _, label = samples[index]
        return label if dataset.target_transform is None else dataset.target_transform(label)

    # The decode pool has Pillow's pixels for every JPEG, but not for every file of other formats.
    is_other = (ids >= 0) & ~np.isin(ids, mirror.jpeg_ids)
    if is_other.mean() > _MOST_SHARE_OF_OTHER_FORMATS:
        return Folder(mirror.pack, ids, "Pillow decodes its files that are no JPEGs.", target)
    recipe = Recipe(dataset.transform, mirror.pack)
    return Folder(mirror.pack, np.where(is_other, -1, ids), recipe, target, id(dataset.transform))
