"""The fields that a caller declares, and each one's value in the form that the converter takes."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seekless._convert.pictures import BadValueError, Picture, is_wide, to_picture
from seekless._errors import UsageError
from seekless._fields import KINDS, PICTURE_KINDS, Field

# As a pack stores it.
BOX = np.dtype([("boxes", "<f4", 4), ("labels", "<i8"), ("iscrowd", "u1")])
BOX_PARTS = ("boxes", "labels", "iscrowd")

Fields = Mapping[str, str | Field]
Value = Picture  # text is UTF-8, and boxes are an array of BOX
NO_FLOATS = np.array(np.nan, np.float32)  # stands for as many NaNs as the field has columns


def parse_fields(fields: Fields | None) -> dict[str, tuple[Field, str]]:
    """Each field, and its FROM if it has the form "KIND=FROM"."""
    if not isinstance(fields, Mapping | None):
        raise UsageError(f'fields must be a dict such as {{"caption": "text"}}, not {fields!r}')
    parsed = {}
    for name, given in (fields or {}).items():
        kind, _, origin = str(given.kind if isinstance(given, Field) else given).partition("=")
        if kind not in KINDS or not isinstance(name, str):
            raise UsageError(f"the field {name!r} is {given!r}, but its kind must be one of {', '.join(KINDS)}")
        parsed[name] = (dataclasses.replace(given, kind=kind) if isinstance(given, Field) else Field(kind), origin)
    return parsed


def _array(value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except (TypeError, ValueError) as error:
        raise UsageError(f"it is no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise UsageError(f"it must hold numbers, but is {repr(value)[:80]}")
    return array


def _cast(array: NDArray[Any], dtype: str) -> NDArray[Any]:
    """Only a float may be rounded."""
    with np.errstate(invalid="ignore", over="ignore"):
        cast = array.astype(dtype, order="C")
    is_float = cast.dtype.kind == "f"
    changed = np.isinf(cast) & ~np.isinf(array) if is_float else cast != array
    if changed.any():
        cause = f"is out of the range of {dtype}" if is_float else f"is no whole number that {dtype} can hold"
        raise BadValueError(f"{array[changed].flat[0]} {cause}")
    return cast


def _has_shape(array: NDArray[Any], shape: tuple[int, ...]) -> bool:
    return array.ndim == len(shape) and all(length in (-1, own) for length, own in zip(shape, array.shape, strict=True))


def _boxes(value: Any) -> NDArray[Any]:
    if not isinstance(value, Mapping) or not {"boxes", "labels"} <= value.keys():
        raise UsageError('it must be a dict of "boxes" (K x 4: left, top, right, bottom) and "labels"')
    if others := [key for key in value if key not in BOX_PARTS]:
        raise UsageError(f"boxes have no place for {', '.join(map(repr, others))}. Remove those, or make each a field")
    form = getattr(getattr(value["boxes"], "format", None), "name", "XYXY")
    if form != "XYXY":
        raise UsageError(f"its boxes are {form}. Convert them to XYXY")
    edges, labels = _array(value["boxes"]), _array(value["labels"])
    crowds = np.zeros(labels.shape) if value.get("iscrowd") is None else _array(value["iscrowd"])
    if (
        labels.ndim != 1
        or crowds.shape != labels.shape
        or (edges.shape != (len(labels), 4) and edges.size + labels.size)
    ):
        raise BadValueError(f"it has boxes of the shape {edges.shape}, and labels of the shape {labels.shape}")
    boxes = np.zeros(len(labels), BOX)
    with np.errstate(over="ignore"):
        boxes["boxes"], boxes["labels"], boxes["iscrowd"] = edges.reshape(-1, 4), _cast(labels, "int64"), crowds != 0
    if not np.isfinite(boxes["boxes"]).all():
        raise BadValueError("one of its boxes has an edge that is no number")
    if (boxes["boxes"][:, 2:] < boxes["boxes"][:, :2]).any():
        raise BadValueError(
            "one of its boxes ends before it starts. They must be left, top, right and bottom, not XYWH"
        )
    return boxes


def _plain_json(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise UsageError(f"JSON cannot hold {type(value).__name__}")
    return value.tolist()


class Encoder:
    """For one field. A call raises BadValueError or UsageError, with the cause alone."""

    def __init__(self, name: str, field: Field) -> None:
        if field.kind == "tags" and not field.names:
            raise UsageError(f'the field {name} needs its tags up front, as in seekless.Field("tags", ["fog", "road"])')
        self._field = field
        self._places = {tag: place for place, tag in enumerate(field.names)}

    def __call__(self, value: Any) -> Value:
        kind = self._field.kind
        if kind == "json":
            try:
                return self._text(json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain_json))
            except UsageError:
                raise
            except (TypeError, ValueError, RecursionError) as error:
                raise BadValueError(f"it is not JSON: {error}") from None
        if kind == "float":
            numbers = [math.nan if x is None else x for x in value] if isinstance(value, list | tuple) else value
            return NO_FLOATS if value is None else _cast(_array(numbers), "float32")
        if value is None or (isinstance(value, list) and any(each is None for each in value)):
            raise BadValueError("it is missing")
        if kind in PICTURE_KINDS:
            return to_picture(value, is_mask=kind == "mask")
        if kind == "array":
            # An array keeps its own type, which the converter checks. A list has none.
            array = _array(value)
            is_cast = self._field.dtype and not hasattr(value, "dtype")
            if (shape := tuple(self._field.shape)) and not _has_shape(array, shape):
                raise BadValueError(f"it has the shape {array.shape}, not {shape}")
            return _cast(array, self._field.dtype) if is_cast else array.astype(array.dtype.name, order="C")
        if kind == "int":
            return _cast(_array(value), "int64")
        return _boxes(value) if kind == "boxes" else self._tags(value) if kind == "tags" else self._text(value)

    @staticmethod
    def _text(value: Any) -> bytes:
        if not isinstance(value, str):
            raise UsageError(f"it must be a str, not {type(value).__name__}")
        return value.encode(errors="surrogatepass")  # which the converter then finds not to be UTF-8

    def _tags(self, value: Any) -> NDArray[Any]:
        if hasattr(value, "dtype") and getattr(value.dtype, "kind", "") not in ("U", "O"):
            return _array(value).astype(np.float32)
        names = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else None
        if names is None or not all(isinstance(name, str) for name in names):
            raise UsageError(f"it must be a list of tags' names, or an array of 0 and 1, not {repr(value)[:80]}")
        ticks = np.zeros(len(self._field.names), np.float32)
        for name in names:
            if name not in self._places:
                raise BadValueError(f"{name!r} is not among its tags")
            ticks[self._places[name]] = 1
        return ticks


def with_type(field: Field, first: Sequence[Value]) -> Field:
    """Fills in what the field's first values show: masks have the widest type, and arrays the commonest."""
    if field.kind == "mask" and not field.dtype:
        return dataclasses.replace(field, dtype="int32" if any(map(is_wide, first)) else "uint8")
    arrays = [value for value in first if isinstance(value, np.ndarray) and value is not NO_FLOATS]
    types = Counter((array.dtype.name, array.ndim) for array in arrays)
    dtype, axes = types.most_common(1)[0][0] if types else (field.dtype or "uint8", 0)
    shapes = Counter(array.shape for array in arrays if (array.dtype.name, array.ndim) == (dtype, axes))
    shape = shapes.most_common(1)[0][0] if shapes else field.shape
    if field.kind == "array":
        return dataclasses.replace(field, dtype=field.dtype or dtype, shape=field.shape or shape)
    if field.kind in ("int", "float") and not field.names and shape:
        return dataclasses.replace(field, names=[str(column) for column in range(shape[0])])
    return field


def require_fit(name: str, field: Field, value: Value) -> None:
    """Checks the numbers of a field that `with_type` has completed."""
    if field.kind not in ("int", "float", "tags", "array") or not isinstance(value, np.ndarray):
        return
    if field.kind == "array" and (value.dtype.name, value.ndim) != (field.dtype, len(field.shape)):
        raise UsageError(
            f"field {name}: it is {value.dtype} {value.shape}, not {field.dtype} {tuple(field.shape)}. Arrays may "
            "differ in their lengths, but not in their type or their number of axes"
        )
    if field.kind != "array" and (value.size != (count := len(field.names) or 1) or value.ndim > 1):
        raise UsageError(f"field {name}: it has the shape {value.shape}, but each sample has {count} of its numbers")
