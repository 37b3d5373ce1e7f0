"""Samples from Arrow's columns, as Parquet files and Hugging Face's datasets hold them. Images are never decoded."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seekless._convert.pictures import MAX_FILE_BYTES, BadValueError, read_file
from seekless._convert.samples import NewSample, SampleMaker, name_in_pack
from seekless._errors import Error, UsageError
from seekless._fields import Field

ROWS_AT_ONCE = 32
_LABEL_HEADINGS = ("label", "labels", "class", "category", "target")


@dataclasses.dataclass(frozen=True)
class Wanted:
    """A column whose name is empty is inferred."""

    image_column: str
    label_column: str
    fields: Mapping[str, tuple[Field, str]]
    option: Callable[[str], str] = str  # how the user writes an option


def _features(schema: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}


def _class_names(feature: Any) -> list[str]:
    """Of a ClassLabel, or of a list of them in any of the forms that `datasets` has written."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):
        feature = next(iter(feature), None) if isinstance(feature, list) else feature["feature"]
    names = feature.get("names") if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" else None
    return [str(name) for name in names or ()]


def _stored_type(column: Any) -> Any:
    kind = getattr(column, "storage_type", column)
    return kind.value_type if hasattr(kind, "index_type") else kind


def _is_binary(kind: Any) -> bool:
    return "binary" in str(_stored_type(kind)).split("<")[0]


def _is_image_struct(kind: Any) -> bool:
    return str(kind).startswith("struct<") and "bytes" in [member.name for member in kind]


def _is_text(kind: Any) -> bool:
    return str(_stored_type(kind)) in ("string", "large_string", "string_view")


def _is_class(kind: Any) -> bool:
    return _is_text(kind) or str(_stored_type(kind)).startswith(("int", "uint", "bool"))


def _element_type(kind: Any) -> str:
    """NumPy's name for the numbers in a list of lists."""
    kind = _stored_type(kind)
    while hasattr(kind, "value_type"):
        kind = kind.value_type
    return {"halffloat": "float16", "float": "float32", "double": "float64"}.get(str(kind), str(kind))


class Columns:
    """`cells(name)` goes through a whole column, which only tags without listed names need."""

    def __init__(self, name: str, schema: Any, wanted: Wanted, cells: Callable[[str], Iterable[Any]]) -> None:
        self._name, self._option = name, wanted.option
        self._types = dict(zip(schema.names, schema.types, strict=True))
        self._features = _features(schema)
        self._origins = {
            field: [self._existing(column.strip()) for column in (origin or field).split(",")]
            for field, (_, origin) in wanted.fields.items()
        }
        claimed = {column for columns in self._origins.values() for column in columns}
        self._listed_tags = {column: _class_names(self._features.get(column)) for column in claimed}
        free = [column for column in self._types if column not in claimed]
        self.image = self._existing(wanted.image_column) if wanted.image_column else self._find_image(free)
        self.label = self._existing(wanted.label_column) if wanted.label_column else self._find_label(free)
        self._require(
            self.image, "images", _is_image_struct(self._types[self.image]) or _is_binary(self._types[self.image])
        )
        if self.label:
            self._require(self.label, "classes", _is_class(self._types[self.label]))
        self.classes = _class_names(self._features.get(self.label))
        self.used = [column for column in self._types if column in claimed | {self.image, self.label}]
        self.fields = {field: self._complete(field, given, cells) for field, (given, _) in wanted.fields.items()}
        self._make = SampleMaker(self.fields, self.classes)

    def notes(self) -> list[str]:
        notes = [] if self.label or self.fields else [f"{self._name} has no column of classes, so every label is -1"]
        if unused := [column for column in self._types if column not in self.used]:
            notes.append(f"these columns are not packed: {self._list(unused)}. {self._option('fields')} adds one")
        return notes

    def require_alike(self, name: str, schema: Any) -> None:
        features = _features(schema)
        for column in self.used:
            if column not in schema.names:
                raise Error(f"{name} lacks the column {column!r}, which {self._name} has")
            if _class_names(features.get(column)) != _class_names(self._features.get(column)):
                raise Error(
                    f"{name} has other class names for {column!r} than {self._name}. Pack each, and merge those"
                )

    def samples(self, rows: Any, folder: str, name: str, first_row: int) -> Iterator[NewSample]:
        """`rows` is a table or a batch. A file that it only names is looked for from `folder`."""
        images = _pictures(rows.column(self.image))
        labels = rows.column(self.label).to_pylist() if self.label else [-1] * rows.num_rows
        columns = {
            column: (_pictures if self.fields[field].kind in ("mask", "image") else _cells)(rows.column(column))
            for field, origins in self._origins.items()
            for column in origins
        }
        for row, ((content, path), label) in enumerate(zip(images, labels, strict=True)):
            try:
                sample = self._sample(content, path, label, {key: cells[row] for key, cells in columns.items()}, folder)
            except UsageError as error:
                raise Error(f"{name}: row {first_row + row}: {error}") from None
            if sample.problem:
                sample.problem += f" (row {first_row + row} of {os.path.basename(name)})"
            yield sample

    def _sample(self, content: Any, path: str | None, label: Any, cells: Mapping[str, Any], folder: str) -> NewSample:
        try:
            if label in (None, ""):
                raise BadValueError("it has no label")
            image = _load(content, path, folder)
            sample = self._make(b"", label, None, {field: self._value(field, cells, folder) for field in self.fields})
            sample.image = image  # Arrow's memory never changes, so it need not be copied
        except BadValueError as error:
            sample = NewSample(problem=str(error))
        class_name = self.classes[sample.label] if self.classes and sample.label >= 0 else sample.class_name
        sample.path = name_in_pack(path or "", class_name)
        return sample

    def _value(self, name: str, cells: Mapping[str, Any], folder: str) -> Any:
        field, origins = self.fields[name], self._origins[name]
        cell = cells[origins[0]]
        try:
            if len(origins) > 1:
                several = [cells[column] for column in origins]
                return np.array([each or 0 for each in several]) if field.kind == "tags" else several
            if field.kind in ("mask", "image"):
                return _load(cell[0], cell[1], folder)
            if field.kind == "tags" and isinstance(cell, list):
                return [self._tag(origins[0], tag) for tag in cell]
            if field.kind == "json" and isinstance(cell, str):
                return json.loads(cell)
        except (BadValueError, ValueError, RecursionError) as error:
            raise BadValueError(f"field {name}: {error}") from None
        return cell

    def _tag(self, column: str, tag: Any) -> str:
        names = self._listed_tags[column]
        return names[tag] if names and isinstance(tag, int) and 0 <= tag < len(names) else str(tag)

    def _complete(self, name: str, field: Field, cells: Callable[[str], Iterable[Any]]) -> Field:
        origins = self._origins[name]
        kind = self._types[origins[0]]
        if len(origins) > 1:
            if field.kind not in ("int", "float", "tags"):
                raise UsageError(f"the {field.kind} field {name} can come from one column only")
            return dataclasses.replace(field, names=origins)
        if field.kind in ("mask", "image"):
            self._require(origins[0], "images", _is_image_struct(kind) or _is_binary(kind))
        if field.kind == "array" and not field.dtype:
            self._require(origins[0], "numbers", _element_type(kind).startswith(("bool", "int", "uint", "float")))
            return dataclasses.replace(field, dtype=_element_type(kind))
        if field.kind != "tags":
            return field
        self._require(origins[0], "lists of tags", "list" in str(kind).split("<")[0] and _is_class(kind.value_type))
        names = field.names or self._listed_tags[origins[0]]
        if not names:
            found = {tag for tags in cells(origins[0]) for tag in tags or () if tag is not None}
            names = [str(tag) for tag in sorted(found)]
        if not names:
            raise Error(f"the column {origins[0]!r} of {self._name} holds no tags")
        return dataclasses.replace(field, names=names)

    def _find_image(self, free: Sequence[str]) -> str:
        # Audio and video have the same two members.
        def is_image(column: str) -> bool:
            feature = self._features.get(column)
            stated = feature.get("_type") if isinstance(feature, dict) else None
            return _is_image_struct(self._types[column]) and stated in ("Image", None)

        found = [*filter(is_image, free)] or [column for column in free if _is_binary(self._types[column])]
        return self._choose(found, ("image", "img"), "images", "image_column")

    def _find_label(self, free: Sequence[str]) -> str:
        classes = [column for column in free if _is_class(self._types[column])]
        found = [column for column in classes if column.lower() in _LABEL_HEADINGS]
        found = found or [column for column in classes if _class_names(self._features.get(column))]
        return self._choose(found, ("label",), "classes", "label_column") if found else ""

    def _choose(self, found: Sequence[str], usual: Sequence[str], what: str, option: str) -> str:
        chosen = [column for column in found if column.lower() in usual] or found
        if len(chosen) == 1:
            return chosen[0]
        cause = f"several columns of {what}: {self._list(found)}" if found else f"no column of {what}"
        remedy = f"Choose one with {self._option(option)}" if found else f"It has {self._list(self._types)}"
        raise UsageError(f"{self._name} has {cause}. {remedy}")

    def _existing(self, column: str) -> str:
        if column in self._types:
            return column
        if column.isdecimal() and 1 <= int(column) <= len(self._types):
            return str(list(self._types)[int(column) - 1])
        raise UsageError(f"{self._name} has no column {column!r}. It has {self._list(self._types)}")

    def _require(self, column: str, what: str, holds: bool) -> None:
        if not holds:
            raise UsageError(f"the column {column!r} of {self._name} holds {self._types[column]}, and no {what}")

    @staticmethod
    def _list(columns: Iterable[str]) -> str:
        names = [repr(column) for column in columns]
        return ", ".join(names[:20]) + ", ..." * (len(names) > 20)


def _cells(column: Any) -> list[Any]:
    return list(column.to_pylist())


def _pictures(column: Any) -> list[tuple[Any, str | None]]:
    """Each cell's bytes, which stay in Arrow's memory, and its path. Either may be None."""
    members = {"bytes": column}
    if _is_image_struct(column.type):
        members = dict(zip((member.name for member in column.type), column.flatten(), strict=True))
    stored = (getattr(cell, "value", cell) if cell.is_valid else None for cell in members["bytes"])
    contents = [None if cell is None else memoryview(cell.as_buffer()).cast("B") for cell in stored]
    return list(zip(contents, members["path"].to_pylist() if "path" in members else [None] * len(column), strict=True))


def _load(content: memoryview | None, path: str | None, folder: str) -> bytes | memoryview:
    if content is not None:
        if len(content) > MAX_FILE_BYTES:
            raise BadValueError("the file is over the limit of 512 MiB")
        return content
    if not path:
        raise BadValueError("it has neither bytes nor a path")
    if "://" in path:
        raise BadValueError("it has no bytes, only an address, and nothing is downloaded")
    return read_file(os.path.join(folder, path))
