"""The types of the steps' arguments, and of the image that a step receives."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Size: TypeAlias = int | Sequence[int]
_Levels: TypeAlias = float | Sequence[float] | None
# A mapping gives masks a fill of their own, as in v2: {"Image": (124, 116, 104), "Mask": 255}.
Fill: TypeAlias = _Levels | Mapping[Any, _Levels]
# Ours or torchvision's InterpolationMode, its value, or Pillow's number.
Interpolation: TypeAlias = enum.Enum | str | int


class InterpolationMode(enum.Enum):
    """Pillow's filters. The two kinds of nearest differ only in how they resize a mask."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    LANCZOS = "lanczos"
    BOX = "box"
    HAMMING = "hamming"

    def __repr__(self) -> str:
        return str(self)


class AutoAugmentPolicy(enum.Enum):
    """The dataset that an AutoAugment policy was learned on."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"

    def __repr__(self) -> str:
        return str(self)


class Form(enum.IntEnum):
    """How torchvision would hold the image. Some of its steps treat these differently."""

    PIL = 0
    BYTE_TENSOR = 1
    FLOAT_TENSOR = 2


class Color(enum.Enum):
    RGB = 0
    GRAY = 1
    EITHER = 2  # views or choices differ
    BANDS = 3  # pixels as they are stored, which are a tensor from the start
