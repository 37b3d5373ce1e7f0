"""Divides a transform into leading native steps, steps for Python, and a native conversion to a tensor at its end."""

import contextlib
import copy
import enum
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from seekless import _native
from seekless._errors import UsageError
from seekless.torch._generators import draw_seed
from seekless.torch._handed_records import Handed
from seekless.transforms import Compose, Transform
from seekless.transforms._convert import _as_ours, _build, _Image, to_native
from seekless.transforms._types import Form

_MAX_DEPTH = 50
_TO_TENSOR = {
    "ToTensor",
    "PILToTensor",
    "ToImage",
    "MaybeToTensor",
    "MaybePILToTensor",
    "ToNumpy",
    "ImageClassification",
}
# These draw nothing, so a script can see that their arithmetic on tensors is not Pillow's.
_INEXACT_ON_TENSORS = {"Resize", "ResizeKeepRatio", "Grayscale", "GaussianBlur", "ImageClassification"}
_LIBRARIES = ("torchvision.", "torch.nn.", "timm.", "open_clip.", "seekless.")


class Result(enum.Enum):
    PIL = enum.auto()
    TENSOR = enum.auto()
    TV_IMAGE = enum.auto()
    ARRAY = enum.auto()


class NativeSteps:
    """As many of the first `steps` as can run natively on a PIL image, with the type that they would give in Python."""

    def __init__(self, steps: list[Any]) -> None:
        self.built: list[_native.transforms.Transform] = []
        self.result = Result.PIL
        image = _Image()
        for step in steps:
            if not self._add(step, image):
                break
        if self.result is Result.PIL and len(self.built) == len(steps) and any(map(_is_ours, steps)):
            self.result = Result.TENSOR  # as a Loader delivers it
        self.transform = _native.SampleTransform(self.built, self.result is Result.PIL)

    def _add(self, step: Any, image: _Image) -> bool:
        name, before = type(step).__name__, replace(image)
        is_inexact = before.form is not Form.PIL and name in _INEXACT_ON_TENSORS and not _is_ours(step)
        if self.result is Result.ARRAY or is_inexact:
            return False
        try:
            built = [*self.built, _build(step, image, depth=0)]
            _native.SampleTransform(built, False)
        except UsageError:
            return False
        # Some steps that convert a tensor, such as v2's ToDtype, leave a PIL image as it is.
        if before.form is Form.PIL and image.form is not Form.PIL and name not in _TO_TENSOR and not _is_ours(step):
            return False
        self.built = built
        is_v2 = ".v2." in type(step).__module__
        if name == "ToNumpy":
            self.result = Result.ARRAY
        elif name == "ToImage" and is_v2:
            self.result = Result.TV_IMAGE
        elif image.form is not Form.PIL and (self.result is Result.PIL or not is_v2 or name == "ToPureTensor"):
            self.result = Result.TENSOR
        return True

    def as_sample(self, views: list[Any]) -> Any:
        """Each view is C x H x W, or H x W x C for a PIL image."""
        samples = tuple(map(self._wrap, views))
        return samples if self.transform.has_views() else samples[0]

    def _wrap(self, view: NDArray[Any] | torch.Tensor) -> Any:
        if self.result is Result.PIL:
            from PIL import Image  # only this needs Pillow

            return Image.fromarray(np.asarray(view[..., 0] if view.shape[2] == 1 else view))
        if self.result is Result.ARRAY:
            return np.asarray(view)
        if isinstance(view, np.ndarray):
            is_bfloat16 = view.dtype == np.uint16
            view = torch.from_numpy(view.view(np.int16)).view(torch.bfloat16) if is_bfloat16 else torch.from_numpy(view)
        if self.result is Result.TV_IMAGE:
            from torchvision import tv_tensors

            return tv_tensors.Image(view)
        return view


class Split:
    def __init__(self, transform: Any) -> None:
        self._transform = transform
        self._watched = list(_containers(transform, set()))
        self._as_read = list(map(copy.copy, self._watched))
        self._steps = [] if transform is None else list(_flatten(transform, depth=0))
        self.head = NativeSteps(self._steps)
        rest = self._steps[len(self.head.built) :]
        if rest and _is_ours(rest[0]):
            _native.SampleTransform(to_native(self._steps[: len(self.head.built) + 1]), False)  # raises, with the cause
        self._middle, self._ending = rest, list[Any]()
        self._tail: NativeSteps | None = None
        for start, step in enumerate(rest):
            if (
                type(step).__name__ in _TO_TENSOR
                and len((tail := NativeSteps(rest[start:])).built) == len(rest) - start
            ):
                self._middle, self._ending, self._tail = rest[:start], rest[start:], tail
                break
        for step in filter(_is_ours, self._middle):
            raise UsageError(
                f"seekless.transforms.{type(step).__name__} cannot run after a step written in Python. Use "
                "torchvision's step of that name"
            )

    @property
    def is_native(self) -> bool:
        return not self._middle and not self._ending

    def is_of(self, transform: Any) -> bool:
        """Whether this is still the transform that was split. Scripts change a step's size, or append a step."""
        try:
            return transform is self._transform and self._watched == self._as_read
        except (ValueError, RuntimeError):  # an array or a tensor was replaced
            return False

    def run(self, pack: _native.Pack, id: int, handed: Handed) -> Any:
        seed = draw_seed() if handed.seed is None else handed.seed
        try:
            views = self.head.transform.of_record(pack, id, handed.record, seed, handed.repeat)
        except UsageError:
            if not self._steps or any(map(_is_ours, self._steps)):
                raise
            # The library's own steps may cope with this image, or raise what the script expects.
            return _call_each(self._steps, Split(None).run(pack, id, handed))
        image = _call_each(self._middle, self.head.as_sample([view[0] for view in views]))
        if self._tail is not None and type(image).__module__.startswith("PIL.") and image.mode == "RGB":
            try:
                views = self._tail.transform.of_pixels(
                    image.width, image.height, image.tobytes(), seed ^ id << 20 ^ handed.repeat
                )
                return self._tail.as_sample([view[0] for view in views])
            except UsageError:
                if any(map(_is_ours, self._ending)):
                    raise
        return _call_each(self._ending, image)

    def __str__(self) -> str:
        parts = {"Native": self._steps[: len(self.head.built)], "Python": self._middle, "Native again": self._ending}
        names = {
            title: [getattr(step, "__name__", type(step).__name__) for step in steps] for title, steps in parts.items()
        }
        names["Native"].insert(0, "decoding")
        return "\n".join(f"{title}: {', '.join(steps)}" for title, steps in names.items() if steps)


def _is_ours(step: Any) -> bool:
    return isinstance(step, Transform)


def _call_each(steps: list[Any], image: Any) -> Any:
    for step in steps:
        image = step(image)
    return image


def _flatten(step: Any, depth: int) -> Iterator[Any]:
    ours = None
    if depth < _MAX_DEPTH and (isinstance(step, list | tuple) or type(step).__name__ in ("Compose", "Sequential")):
        with contextlib.suppress(UsageError):
            ours = _as_ours(step, _Image())
    if isinstance(ours, Compose):
        for child in ours.transforms:
            yield from _flatten(child, depth + 1)
    else:
        yield step


def _containers(value: Any, seen: set[int]) -> Iterator[Any]:
    """The lists and dictionaries that hold the settings of the steps that we read."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if type(value).__module__.startswith(_LIBRARIES) and not isinstance(value, enum.Enum):
        value = getattr(value, "__dict__", None)
    if isinstance(value, list | dict):
        yield value
    if isinstance(value, list | tuple | dict):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _containers(child, seen)
