"""The batches of seekless.torch.Loader: from the decode pool, or from its transform in workers."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from seekless import _handed, _native
from seekless._errors import UsageError
from seekless._fields import LISTED_KINDS, PICTURE_KINDS
from seekless._pack import Pack
from seekless._pipeline import upload
from seekless._pipeline.batches import collate
from seekless._pipeline.batches.arrays import Arrays
from seekless._pipeline.batches.seeds import draw_seed, seed_all
from seekless._targets import Targets


@dataclass
class Tensors(Arrays):
    channels_last: bool = False
    is_pinned: bool = False

    def array(self, array: NDArray[np.generic], owner: Any) -> Any:
        with torch.inference_mode(False):  # ids stay on the host, and may be fetched ahead for a training step
            tensor = upload.as_tensor(array, owner, getattr(torch, array.dtype.name))
            return tensor.pin_memory() if self.is_pinned and owner is None else tensor

    def images(self, array: NDArray[np.generic], owner: Any) -> Any:
        return upload.as_images(array, owner, self.reader.dtype(), self.channels_last)


@dataclass
class Samples(torch.utils.data.Dataset[Any]):
    """The workers' dataset. Its index is (id, label, repeat)."""

    pack: Pack
    transform: Any
    targets: Targets | None
    seed: tuple[int, int]  # the loader's, and the epoch
    is_stacked: bool
    dtype: torch.dtype | None  # replaces that of floating-point images
    channels_last: bool
    buckets: list[tuple[int, int]]
    crops_at_random: bool
    pixels: str | None

    @functools.cached_property
    def recipe(self) -> Any:
        from seekless.torch._dataset.recipe import Recipe  # seekless.torch imports this module

        is_joint = bool(self.targets and self.targets.has_geometry)
        return Recipe(self.transform, self.pack, None if self.buckets else self.targets, is_joint, self.pixels)

    @functools.cached_property
    def _to_bucket(self) -> _native.SampleTransform:
        steps = [_native.fit_to_bucket(self.buckets, self.crops_at_random)]
        return _native.SampleTransform(
            self.pack._native, steps, self.targets.stored if self.targets else [], False, self.pixels
        )

    def _in_bucket(self, id: int, label: int, handed: _handed.Handed) -> tuple[Any, Any]:
        """The image and the target, as the transform gets them."""
        from seekless.torch._dataset import joint

        sample = self._to_bucket.of_record(id, handed.record, draw_seed(), handed.repeat, handed.first_id)
        pixels = sample.views()[0][0]
        image, size = joint.as_v2("image", pixels, (0, 0), self.pixels), (pixels.shape[2], pixels.shape[1])
        if (targets := self.targets) is None:
            return image, label
        values = joint.values_of(sample, targets)
        stored = {name: joint.as_v2(targets.kinds[name], values[name][0], size, self.pixels) for name in values}
        return image, targets.of_sample(stored, label, id)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("recipe", "_to_bucket")}

    def __getitem__(self, index: tuple[int, int, int]) -> tuple[Any, Any, int]:
        id, label, repeat = index
        seed_all(*self.seed, id, repeat)
        try:
            handed = _handed.take(self.pack, id)
            if self.buckets:
                image, target = self.recipe.run_on(*self._in_bucket(id, label, handed))
            else:
                image, target = self.recipe.run(id, label, handed)
        except Exception as error:
            if hasattr(error, "add_note"):  # from Python 3.11
                error.add_note(f"The sample's id is {id}.")
            raise
        return image, target, id

    def collate(self, samples: list[tuple[Any, Any, int]]) -> list[Any]:
        images, targets, ids = map(list, zip(*samples, strict=True))
        if self.targets is None or self.targets.is_single:
            labels = self._collate_field(next(iter(self.targets.kinds.values())) if self.targets else None, targets)
        elif all(isinstance(target, Mapping) for target in targets):
            kinds = self.targets.kinds
            labels = {
                name: self._collate_field(kinds.get(name), [each[name] for each in targets]) for name in targets[0]
            }
        else:
            raise UsageError("target is a list of names, so the transform must return the image and a dict")
        return [self._collate_field("image", images), labels, np.array(ids, np.int64)]

    def _collate_field(self, kind: str | None, values: list[Any]) -> Any:
        """A value that the transform has added has no kind, and is stacked."""
        for value in values:
            _check_value(kind, value)
        layout = functools.partial(self._layout, kind == "image")
        is_list = kind in LISTED_KINDS or (kind in PICTURE_KINDS and not self.is_stacked)
        is_list |= kind == "array" and len({getattr(value, "shape", None) for value in values}) > 1
        return collate.sendable(values, layout) if is_list else collate.stacked(values, layout)

    def _layout(self, are_images: bool, tensors: Sequence[torch.Tensor]) -> tuple[torch.dtype, torch.memory_format]:
        first = tensors[0]
        for other in tensors:
            if other.shape != first.shape or other.dtype != first.dtype:
                raise UsageError(
                    f"the transform gave {first.dtype} {tuple(first.shape)} and {other.dtype} {tuple(other.shape)} in "
                    "one batch. It must give every image the same size and type: end it in a crop or a resize, "
                    "or use stack=False."
                )
        dtype = self.dtype if are_images and first.ndim >= 3 and self.dtype is not None else first.dtype
        if dtype != first.dtype and not (first.is_floating_point() and dtype.is_floating_point):
            raise UsageError(f"dtype={dtype} contradicts the transform, which gives {first.dtype}")
        is_last = are_images and self.channels_last and first.ndim == 3
        return dtype, torch.channels_last if is_last else torch.contiguous_format


def _check_value(kind: str | None, value: Any) -> None:
    if kind == "image" and hasattr(value, "getbands"):
        raise UsageError("the transform returns a PIL image, which cannot be batched. End it with ToTensor()")
    if kind == "boxes" and isinstance(value, Mapping):
        counts = {key: len(value[key]) for key in ("boxes", "labels", "iscrowd") if key in value}
        if len(set(counts.values())) > 1:
            raise UsageError(f"the transform removed boxes without their labels or crowd flags, which leaves {counts}")
