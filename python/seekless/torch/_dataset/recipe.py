"""Divides a transform into leading native steps, steps for Python, and a native conversion to a tensor at its end."""

import contextlib
import copy
import enum
import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from seekless import _native
from seekless._errors import UsageError
from seekless._handed import Handed
from seekless._pack import Pack
from seekless._targets import GEOMETRIC_KINDS, Targets, kinds_of
from seekless.torch._dataset import joint
from seekless.torch._generators import draw_seed
from seekless.torch._upload import map_tensors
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
    """As many of the first `steps` as can run natively on a PIL image, with the types that they would give in Python.

    `targets` follow them.
    """

    def __init__(self, steps: list[Any], pack: Pack, targets: Targets | None = None) -> None:
        self.built: list[_native.transforms.Transform] = []
        self.result = Result.PIL
        self.targets = targets
        self.compile = functools.partial(_compile, pack, targets)
        self._unwraps_targets = False
        image = _Image(targets=kinds_of(targets))
        for step in steps:
            if not self._add(step, image):
                break
        if self.result is Result.PIL and len(self.built) == len(steps) and any(map(_is_ours, steps)):
            self.result = Result.TENSOR  # as a Loader delivers it
        self.transform = self.compile(self.built, self.result is Result.PIL)

    def _add(self, step: Any, image: _Image) -> bool:
        name, before = type(step).__name__, replace(image)
        is_inexact = before.form is not Form.PIL and name in _INEXACT_ON_TENSORS and not _is_ours(step)
        if self.result is Result.ARRAY or is_inexact:
            return False
        try:
            built = [*self.built, _build(step, image, depth=0)]
            self.compile(built)
        except UsageError:
            return False
        # Some steps that convert a tensor, such as v2's ToDtype, leave a PIL image as it is.
        if before.form is Form.PIL and image.form is not Form.PIL and name not in _TO_TENSOR and not _is_ours(step):
            return False
        self.built = built
        self._unwraps_targets |= name == "ToPureTensor"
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

    def as_values(self, values: dict[str, Any], place: int, views: list[Any]) -> dict[str, Any]:
        """One sample's stored targets, by name. `values` are a batch's, and `views` are the sample's."""
        kinds = self.targets.kinds if self.targets else {}
        found = {}
        for name, items in values.items():
            if kinds[name] not in GEOMETRIC_KINDS:
                found[name] = joint.as_v2(kinds[name], items[place], (0, 0))
                continue
            own = items[place :: len(items) // len(views)]
            each = tuple(self._wrap_target(kinds[name], *pair) for pair in zip(own, views, strict=True))
            found[name] = each if self.transform.has_views() else each[0]
        return found

    def _wrap_target(self, kind: str, value: Any, view: Any) -> Any:
        if kind == "image":
            return self._wrap(value)
        height, width = view.shape[:2] if self.result is Result.PIL else view.shape[1:]
        target = joint.as_v2(kind, value, (width, height))
        return map_tensors(lambda tensor: tensor.as_subclass(torch.Tensor), target) if self._unwraps_targets else target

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


class Recipe:
    """If `is_joint`, each step takes and returns (image, target). Otherwise the targets stay as they are stored."""

    def __init__(self, transform: Any, pack: Pack, targets: Targets | None = None, is_joint: bool = False) -> None:
        self._transform, self._pack, self._targets, self._is_joint = transform, pack, targets, is_joint
        self._watched = list(_containers(transform, set()))
        self._as_read = list(map(copy.copy, self._watched))
        self._steps = [] if transform is None else list(_flatten(transform, depth=0))
        stay = targets is not None and targets.has_geometry and not is_joint
        self._unmoved = _compile(pack, targets, None) if stay else None
        self.head = NativeSteps(self._steps, pack, None if stay else targets)
        rest = self._steps[len(self.head.built) :]
        if rest and _is_ours(rest[0]):
            refused = self._steps[: len(self.head.built) + 1]
            self.head.compile(to_native(refused, kinds_of(self.head.targets)))  # raises, with the cause
        self._middle, self._ending = rest, list[Any]()
        self._tail: NativeSteps | None = None
        for start, step in enumerate([] if is_joint else rest):
            if (
                type(step).__name__ in _TO_TENSOR
                and len((tail := NativeSteps(rest[start:], pack)).built) == len(rest) - start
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
        return not self._middle and not self._ending and not self._unmoved

    def is_of(self, transform: Any, targets: Targets | None, is_joint: bool) -> bool:
        """Whether this is still the transform that was split. Scripts change a step's size, or append a step."""
        try:
            is_same = transform is self._transform and targets is self._targets and is_joint == self._is_joint
            return is_same and self._watched == self._as_read
        except (ValueError, RuntimeError):  # an array or a tensor was replaced
            return False

    def run(self, id: int, label: Any, handed: Handed) -> tuple[Any, Any]:
        """The image and the target."""
        seed = draw_seed() if handed.seed is None else handed.seed
        try:
            sample = self.head.transform.of_record(id, handed.record, seed, handed.repeat, handed.first_id)
        except UsageError:
            # v2 would not keep a second image's ratio.
            if not self._steps or any(map(_is_ours, self._steps)) or "image" in kinds_of(self.head.targets):
                raise
            # The library's own steps may cope with this image, or raise what the script expects.
            return self._call_each(self._steps, *Recipe(None, self._pack, self._targets).run(id, label, handed))
        views = [view[0] for view in sample.views()]
        target = label
        if self._targets is not None:
            if self._unmoved is None:
                values = self.head.as_values(joint.values_of(sample, self._targets), 0, views)
            else:
                values = self._stored_values(self._targets, self._unmoved.of_record(id, handed.record, 0, 0, 0))
            target = self._targets.of_sample(values, label, id)
        image, target = self._call_each(self._middle, self.head.as_sample(views), target)
        if self._tail is not None and type(image).__module__.startswith("PIL.") and image.mode == "RGB":
            try:
                tail_seed = seed ^ (handed.first_id + id) << 20 ^ handed.repeat
                sample = self._tail.transform.of_pixels(image.width, image.height, image.tobytes(), tail_seed)
                return self._tail.as_sample([view[0] for view in sample.views()]), target
            except UsageError:
                if any(map(_is_ours, self._ending)):
                    raise
        return self._call_each(self._ending, image, target)

    @staticmethod
    def _stored_values(targets: Targets, sample: _native.TransformedSample) -> dict[str, Any]:
        values = joint.values_of(sample, targets)
        return {name: joint.as_v2(targets.kinds[name], values[name][0], sample.source_size()) for name in values}

    def _call_each(self, steps: list[Any], image: Any, target: Any) -> tuple[Any, Any]:
        for step in steps:
            image, target = joint.apply(step, image, target) if self._is_joint else (step(image), target)
        return image, target

    def __str__(self) -> str:
        parts = {"Native": self._steps[: len(self.head.built)], "Python": self._middle, "Native again": self._ending}
        names = {
            title: [getattr(step, "__name__", type(step).__name__) for step in steps] for title, steps in parts.items()
        }
        names["Native"].insert(0, "decoding")
        return "\n".join(f"{title}: {', '.join(steps)}" for title, steps in names.items() if steps)


def _is_ours(step: Any) -> bool:
    return isinstance(step, Transform)


def _compile(
    pack: Pack, targets: Targets | None, steps: list[_native.transforms.Transform] | None, channels_last: bool = False
) -> _native.SampleTransform:
    return _native.SampleTransform(pack._native, steps, targets.stored if targets else [], channels_last)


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
