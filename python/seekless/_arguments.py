"""Turns users' arguments into the exact types that the native module takes, or raises UsageError."""

import numbers
import operator
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seekless._errors import UsageError

INT32_MAX = 2**31 - 1
UINT64_MAX = 2**64 - 1


def integer(name: str, value: Any, low: int, high: int) -> int:
    """Also takes a float that is whole, such as 1e9."""
    try:
        number = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    except TypeError:
        raise UsageError(f"{name} must be a whole number, not {value!r}") from None
    if not low <= number <= high:
        raise UsageError(f"{name} is {number}, but must be from {low} to {high}")
    return number


def real(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be a number, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if isinstance(value, int | np.bool_) and value in (0, 1):
        return bool(value)
    raise UsageError(f"{name} must be True or False, not {value!r}")


def choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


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


def class_names(values: Any) -> list[bytes]:
    if isinstance(values, set | frozenset):
        raise UsageError("the order of classes gives the labels, and a set has none; pass sorted(classes)")
    names = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [None]
    if not all(isinstance(name, str) for name in names):
        raise UsageError("classes must be a sequence of class names, as in pack.classes")
    return [str(name).encode("utf-8", "surrogateescape") for name in names]


def dtype_name(value: Any) -> str:
    """Takes a name, a NumPy type or a torch.dtype."""
    name = getattr(value, "__name__", None) or str(value).removeprefix("torch.")
    return choice("dtype", name, ("uint8", "float32", "float16", "bfloat16"))
