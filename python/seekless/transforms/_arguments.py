"""Brings the many forms of torchvision's arguments into the one that a native step takes and checks."""

import enum
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from seekless._native import transforms as native

Size: TypeAlias = int | Sequence[int]
Fill: TypeAlias = float | Sequence[float] | None
# Ours or torchvision's InterpolationMode, its value, or Pillow's number.
Interpolation: TypeAlias = enum.Enum | str | int

_Enum = TypeVar("_Enum", bound=enum.Enum)


class InterpolationMode(enum.Enum):
    """Pillow's filters. Both kinds of nearest are the same, as they are on PIL images in torchvision."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"

    def __repr__(self) -> str:
        return str(self)


class AutoAugmentPolicy(enum.Enum):
    """The dataset that an AutoAugment policy was learned on."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"

    def __repr__(self) -> str:
        return str(self)


class WrongArgumentError(Exception):
    """The step that catches this adds its name."""


def _plain(value: Any) -> Any:
    """Turns arrays, tensors and their scalars into lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def number(name: str, value: object) -> float:
    value = _plain(value)
    if not isinstance(value, numbers.Real):
        raise WrongArgumentError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise WrongArgumentError(f"{name} is far too large") from None


def integer(name: str, value: object) -> int:
    real = number(name, value)
    if not real.is_integer() or isinstance(value, bool):
        raise WrongArgumentError(f"{name} must be a whole number, not {value!r}")
    if abs(real) >= 2**31:
        raise WrongArgumentError(f"{name} is far out of range: {value!r}")
    return int(real)


def flag(name: str, value: object) -> bool:
    if _plain(value) not in (True, False):
        raise WrongArgumentError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def several(name: str, value: object, counts: Sequence[int]) -> list[object]:
    """The items of a sequence, or a lone value as one item."""
    value = _plain(value)
    items = list(value) if isinstance(value, Sequence) and not isinstance(value, str | bytes) else [value]
    if len(items) not in counts:
        raise WrongArgumentError(f"{name} must have {' or '.join(map(str, counts))} values, not {value!r}")
    return items


def pair(name: str, value: object) -> tuple[int, int]:
    sides = [integer(name, side) for side in several(name, value, (1, 2))]
    return sides[0], sides[-1]


def bounds(name: str, value: object, counts: Sequence[int] = (2,)) -> tuple[float, float]:
    ends = [number(name, end) for end in several(name, value, counts)]
    return ends[0], ends[-1]


def per_channel(name: str, value: object) -> list[float]:
    return [number(name, item) for item in several(name, value, (1, 3))]


def fill(value: object) -> list[int]:
    # torchvision drops a fraction.
    return [0] if value is None else [integer("fill", level // 1) for level in per_channel("fill", value)]


def padding(value: object) -> native.Padding:
    sides = [0] if value is None else [integer("padding", side) for side in several("padding", value, (1, 2, 4))]
    left, top, right, bottom = (sides * 4)[:4]
    return native.Padding(left, top, right, bottom)


def choice(name: str, value: object, kind: type[_Enum]) -> _Enum:
    """The member of `kind` that a string, or another enumeration's value, names."""
    key = value.value if isinstance(value, enum.Enum) else value
    if not isinstance(key, str) or key not in kind.__members__:
        raise WrongArgumentError(f"{name} must be one of {', '.join(kind.__members__)}, not {value!r}")
    return kind[key]


def interpolation(value: object) -> native.Interpolation:
    aliases = {0: "nearest", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}
    key = value.value if isinstance(value, enum.Enum) else value
    if isinstance(key, int | str) and key in aliases:
        value = aliases[key]
    return choice("interpolation", value, native.Interpolation)


def resize_filter(value: object, antialias: object) -> native.Interpolation:
    chosen = interpolation(value)
    if antialias is not None and not flag("antialias", antialias) and chosen != native.Interpolation.nearest:
        raise WrongArgumentError("antialias=False is not supported: resizing is always antialiased, as on PIL images")
    return chosen


def dtype_name(value: object) -> str:
    """The name of a torch or NumPy type."""
    return str(getattr(value, "__name__", value)).removeprefix("torch.")
