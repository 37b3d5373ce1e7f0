"""The types of the steps' arguments, and of the image that a step receives."""

import enum
from collections.abc import Sequence
from typing import TypeAlias

Size: TypeAlias = int | Sequence[int]
Fill: TypeAlias = float | Sequence[float] | None
# Ours or torchvision's InterpolationMode, its value, or Pillow's number.
Interpolation: TypeAlias = enum.Enum | str | int


class InterpolationMode(enum.Enum):
    """Pillow's filters. Both kinds of nearest are the same, as they are on PIL images in torchvision."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    LANCZOS = "lanczos"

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
