"""Turns users' arguments into the exact types that the native module takes, or raises UsageError."""

import enum
import numbers
import operator
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from seekless._errors import UsageError
from seekless._native import transforms as native

INT32_MAX = 2**31 - 1
UINT64_MAX = 2**64 - 1

_Enum = TypeVar("_Enum", bound=enum.Enum)


def _plain(value: Any) -> Any:
    """Turns arrays, tensors and their scalars into lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def integer(name: str, value: Any, low: int, high: int) -> int:
    """Also takes a float that is whole, such as 1e9."""
    try:
        number = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    except TypeError:
        raise UsageError(f"{name} must be a whole number, not {value!r}") from None
    if not low <= number <= high:
        raise UsageError(f"{name} is {number}, but must be from {low} to {high}")
    return number


def number(name: str, value: object) -> float:
    value = _plain(value)
    if not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise UsageError(f"{name} is far too large") from None


def int32(name: str, value: object) -> int:
    """For the native side to check the range of."""
    real = number(name, value)
    if not real.is_integer() or isinstance(value, bool):
        raise UsageError(f"{name} must be a whole number, not {value!r}")
    if abs(real) >= 2**31:
        raise UsageError(f"{name} is far out of range: {value!r}")
    return int(real)


def flag(name: str, value: object) -> bool:
    if _plain(value) not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    key = value.value if isinstance(value, enum.Enum) else value
    if not isinstance(key, str) or key not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return key


def path(value: str | bytes | os.PathLike[str]) -> str:
    """Expands ~ as a shell would, unless the path exists as it is written."""
    written = os.fsdecode(value)
    return written if os.path.lexists(written) else os.path.expanduser(written)


def _vector(name: str, values: Any, kinds: str, description: str) -> NDArray[Any]:
    try:
        array = np.asarray(values if hasattr(values, "__array__") else list(values))
    except (TypeError, ValueError):
        array = None
    if array is None or array.ndim != 1 or (array.size > 0 and array.dtype.kind not in kinds):
        raise UsageError(f"{name} must be {description}")
    return array


def ids(values: Any) -> NDArray[np.int64]:
    description = "a sequence of whole numbers (for a mask, pass pack.ids[mask])"
    return _vector("indices", values, "iu", description).astype(np.int64)


def weights(values: Any) -> NDArray[np.float64]:
    return _vector("weights", values, "biuf", '"balanced", or a sequence of numbers').astype(np.float64)


def buckets(values: object) -> list[tuple[int, int]]:
    pairs = [items(each) for each in items(values)]
    if not pairs or any(len(sides) != 2 for sides in pairs):
        raise UsageError(f"buckets must be a list of (height, width), such as [(512, 512), (448, 576)], not {values!r}")
    return [(int32("a bucket's height", height), int32("a bucket's width", width)) for height, width in pairs]


def refuse_pandas(name: str, values: object, remedy: str) -> None:
    """A table's rows are rarely in the order of a pack's ids."""
    if type(values).__module__.partition(".")[0] == "pandas":
        raise UsageError(
            f"{name}= goes by the pack's ids, not by a table's rows, but is a pandas {type(values).__name__}. "
            f"{remedy}. If its values are right as they are, pass .to_numpy()"
        )


def image_names(values: Any) -> list[bytes]:
    """A whole number stands for its digits, since pandas reads a column of such names as numbers."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise UsageError(f"names must be a sequence of image names, not a {type(values).__name__}")
    names = [str(value) if type(value) is int else value for value in map(_plain, values)]
    for name in names:
        if not isinstance(name, str | bytes | os.PathLike):
            raise UsageError(f"an image's name must be text, not {name!r}")
    return list(map(os.fsencode, names))


def class_names(values: Any) -> list[bytes]:
    if isinstance(values, set | frozenset):
        raise UsageError("the order of classes gives the labels, and a set has none; pass sorted(classes)")
    names = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [None]
    if not all(isinstance(name, str) for name in names):
        raise UsageError("classes must be a sequence of class names, as in pack.classes")
    return [str(name).encode("utf-8", "surrogateescape") for name in names]


def dtype_name(value: object) -> str:
    """The name of a torch or NumPy type."""
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def pixels(value: object) -> str | None:
    return None if value is None else choice("pixels", value, ("stored", "rgb"))


# The many forms of torchvision's arguments.


def items(value: object) -> list[object]:
    """The items of a sequence, or a lone value as one item."""
    value = _plain(value)
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str | bytes) else [value]


def several(name: str, value: object, counts: Sequence[int]) -> list[object]:
    found = items(value)
    if len(found) not in counts:
        raise UsageError(f"{name} must have {' or '.join(map(str, counts))} values, not {_plain(value)!r}")
    return found


def pair(name: str, value: object) -> tuple[int, int]:
    sides = [int32(name, side) for side in several(name, value, (1, 2))]
    return sides[0], sides[-1]


def bounds(name: str, value: object, counts: Sequence[int] = (2,)) -> tuple[float, float]:
    ends = [number(name, end) for end in several(name, value, counts)]
    return ends[0], ends[-1]


def per_channel(name: str, value: object) -> list[float]:
    """The native step compares their count with the image's channels."""
    return [number(name, item) for item in items(value)]


def by_type(name: str, value: object) -> tuple[object, object]:
    """The values for images and for masks. A mapping's keys are v2's classes, or "Image", "Mask" and "others"."""
    if not isinstance(value, Mapping):
        return value, None
    named = {getattr(key, "__name__", key): item for key, item in value.items()}
    for key in value:
        if isinstance(key, str) and key not in ("Image", "Mask", "others"):
            raise UsageError(f'the keys of {name} must be "Image", "Mask", "others" or classes, not {key!r}')
    return named.get("Image", named.get("others")), named.get("Mask", named.get("others"))


def fills(value: object) -> tuple[list[int], int | None]:
    """For images and for masks. None leaves masks the images' fill, which the native side refuses if it is a colour."""
    for_images, for_masks = by_type("fill", value)
    if not isinstance(value, Mapping):
        return fill(value), None
    levels = [0] if for_masks is None else per_channel("fill", for_masks)
    if len(levels) != 1 and levels != per_channel("fill", 0 if for_images is None else for_images):
        raise UsageError(f"the fill of masks must be one number, not {for_masks!r}")
    return fill(value), int32("fill", levels[0] // 1) if len(levels) == 1 else None


def fill(value: object) -> list[int]:
    value, _ = by_type("fill", value)
    # torchvision drops a fraction.
    return [0] if value is None else [int32("fill", level // 1) for level in per_channel("fill", value)]


def padding(value: object) -> native.Padding:
    sides = [0] if value is None else [int32("padding", side) for side in several("padding", value, (1, 2, 4))]
    left, top, right, bottom = (sides * 4)[:4]
    return native.Padding(left, top, right, bottom)


def member(name: str, value: object, kind: type[_Enum]) -> _Enum:
    """The member of `kind` that a string, or another enumeration's value, names."""
    return kind[choice(name, value, kind.__members__)]


def interpolation(value: object) -> native.Interpolation:
    aliases = {
        0: "nearest",
        1: "lanczos",
        2: "bilinear",
        3: "bicubic",
        4: "box",
        5: "hamming",
        "nearest-exact": "nearest_exact",
    }
    key = value.value if isinstance(value, enum.Enum) else value
    if isinstance(key, int | str) and key in aliases:
        value = aliases[key]
    return member("interpolation", value, native.Interpolation)


def resize_filter(value: object, antialias: object) -> native.Interpolation:
    chosen = interpolation(value)
    if antialias is not None and not flag("antialias", antialias) and not chosen.name.startswith("nearest"):
        raise UsageError("antialias=False is not supported: resizing is always antialiased, as on PIL images")
    return chosen
