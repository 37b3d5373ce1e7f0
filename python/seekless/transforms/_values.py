"""Steps that turn levels into the values that a model takes. `inplace` makes no difference."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekless import _arguments as arguments
from seekless._errors import UsageError
from seekless._native import transforms as native

from ._step import Leaf


@dataclass(frozen=True)
class ToTensor(Leaf):
    """Converts to float32 between 0 and 1."""

    def _build(self) -> native.Transform:
        return native.to_tensor()


@dataclass(frozen=True)
class ToImage(Leaf):
    """Changes nothing, since a batch is an array anyway."""

    def _build(self) -> native.Transform:
        return native.compose([])


@dataclass(frozen=True)
class PILToTensor(ToImage):
    """Changes nothing, since a batch is an array anyway."""


@dataclass(frozen=True)
class ToDtype(Leaf):
    """Converts to a torch or NumPy type, or one given by name. With `scale`, levels come to lie between 0 and 1.

    A mapping can make masks int64 too, as in v2: {"Image": "float32", "Mask": "int64"}.
    """

    dtype: object
    scale: bool = False

    def _build(self) -> native.Transform:
        for_images, for_masks = arguments.by_type("dtype", self.dtype)
        steps = [native.masks_to_int64()] if arguments.dtype_name(for_masks) == "int64" else []
        if for_images is not None or not steps:
            steps.append(native.to_dtype(arguments.dtype_name(for_images), arguments.flag("scale", self.scale)))
        return native.compose(steps)


@dataclass(frozen=True)
class Normalize(Leaf):
    """Subtracts `mean` and divides by `std`: one value for all channels, or one for each."""

    mean: float | Sequence[float]
    std: float | Sequence[float]
    inplace: bool = False

    def _build(self) -> native.Transform:
        return native.normalize(arguments.per_channel("mean", self.mean), arguments.per_channel("std", self.std))


@dataclass(frozen=True)
class RandomErasing(Leaf):
    """With probability `p`, fills a random rectangle with `value`, or with standard normal noise for "random"."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0
    inplace: bool = False

    def _build(self) -> native.Transform:
        if isinstance(self.value, str) and self.value != "random":
            raise UsageError(f"value must be numbers or 'random', not {self.value!r}")
        return native.random_erasing(
            arguments.number("p", self.p),
            arguments.bounds("scale", self.scale),
            arguments.bounds("ratio", self.ratio),
            [] if isinstance(self.value, str) else arguments.per_channel("value", self.value),
        )
