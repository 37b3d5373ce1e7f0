"""What a sample holds beside its image and its label."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from seekless import _native

_TABLE = _native.kinds_of_fields()
KINDS = tuple(name for name, *_ in _TABLE)
TEXT_KINDS = tuple(name for name, is_text, _, _ in _TABLE if is_text)
PICTURE_KINDS = tuple(name for name, _, is_picture, _ in _TABLE if is_picture)
GEOMETRIC_KINDS = tuple(name for name, _, _, follows_geometry in _TABLE if follows_geometry)
LISTED_KINDS = (*TEXT_KINDS, "boxes")  # a batch has a list of their values, and never a stack


@dataclasses.dataclass(frozen=True)
class Field:
    """Describes a value that every sample has, such as a mask or a caption.

    `kind` is "int", "float", "tags", "text", "json", "array", "mask", "image" or "boxes".

    `names` lists a tags field's tags, the columns of a number that has several, or the names of the boxes' labels.
    `dtype` and `shape` are those of one value, as far as all samples share them. Where arrays differ in shape, each
    length is -1.
    """

    kind: str
    names: list[str] = dataclasses.field(default_factory=list)
    dtype: str = ""
    shape: tuple[int, ...] = ()


class SampleFields(Mapping[str, Any]):
    """One sample's values. Each is decoded when it is looked up, so an unused mask costs nothing."""

    def __init__(self, fields: Mapping[str, Field], stored: _native.SampleFields) -> None:
        self._fields = fields
        self._stored = stored

    def __getitem__(self, name: str) -> Any:
        field = self._fields[name]
        value = self._stored.get(name)
        if field.kind == "json":
            return json.loads(value)
        return value.item() if field.kind in ("int", "float") and not field.shape else value

    def __contains__(self, name: object) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"<fields {', '.join(self._fields)}>" if self._fields else "<no fields>"
