"""Samples from Arrow's columns, as Parquet files and Hugging Face's datasets hold them. Images are never decoded."""

import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seekless._convert import arrow
from seekless._convert.pictures import BadValueError, RowFiles
from seekless._convert.samples import NewSample, SampleMaker, name_in_pack
from seekless._errors import Error, UsageError
from seekless._fields import PICTURE_KINDS, Field

ROWS_AT_ONCE = 32
_LABEL_HEADINGS = ("label", "labels", "class", "category", "target")
_BOX_FORM = re.compile(":(xywh|xyxy)$")
_BOX_MEMBERS = {
    "boxes": ("boxes", "bbox", "bboxes"),
    "labels": ("labels", "label", "category", "categories", "category_id"),
    "iscrowd": ("iscrowd", "is_crowd"),
}
_UNTYPED = "To settle the column's type, give the dataset features=, or the Parquet files one schema"


@dataclasses.dataclass(frozen=True)
class Wanted:
    """A column whose name is empty is inferred."""

    image_column: str
    label_column: str
    fields: Mapping[str, tuple[Field, str]]
    allow_folder: str
    option: Callable[[str], str] = str  # how the user writes an option


def _all_names(feature: Any) -> list[list[str]]:
    box_labels = [arrow.member(feature, name) for name in _BOX_MEMBERS["labels"]]
    return [arrow.class_names(each) for each in (feature, *box_labels)]


class Columns:
    """`cells(name)` goes through a whole column, which only tags without listed names need."""

    def __init__(self, name: str, schema: Any, wanted: Wanted, cells: Callable[[str], Iterable[Any]]) -> None:
        self._name, self._option = name, wanted.option
        self._types = dict(zip(schema.names, schema.types, strict=True))
        self._features = arrow.features(schema)
        self._origins = {
            field: [self._existing(column.strip()) for column in _BOX_FORM.sub("", origin or field).split(",")]
            for field, (_, origin) in wanted.fields.items()
        }
        boxes = {field: origin for field, (given, origin) in wanted.fields.items() if given.kind == "boxes"}
        self._box_parts = {field: self._find_box_parts(field, origin) for field, origin in boxes.items()}
        self._have_sizes = {field for field, origin in boxes.items() if origin.endswith(":xywh")}
        claimed = {column for columns in self._origins.values() for column in columns}
        self._listed_tags = {column: arrow.class_names(self._features.get(column)) for column in claimed}
        free = [column for column in self._types if column not in claimed]
        self.image = self._existing(wanted.image_column) if wanted.image_column else self._find_image(free)
        self.label = self._existing(wanted.label_column) if wanted.label_column else self._find_label(free)
        self._require(self.image, "images", arrow.holds_images(self._types[self.image]))
        if self.label:
            self._require(self.label, "classes", arrow.is_class(self._types[self.label]))
        self.classes = arrow.class_names(self._features.get(self.label))
        # `datasets` always turns the pictures of an Image feature upright.
        self.needs_exif_rotation = arrow.member(self._features.get(self.image), "_type") == "Image"
        self.used = [column for column in self._types if column in claimed | {self.image, self.label}]
        self.fields = {field: self._complete(field, given, cells) for field, (given, _) in wanted.fields.items()}
        self._make = SampleMaker(self.fields, self.classes)

    def notes(self) -> list[str]:
        notes = [] if self.label or self.fields else [f"{self._name} has no column of classes, so every label is -1"]
        unused = [column for column in self._types if column not in self.used]
        for field, parts in self._box_parts.items():
            column = self._origins[field][0]
            members = arrow.members(arrow.innermost(self._types[column]))
            unused += [f"{column}.{member}" for member in members if member not in parts.values()]
        if unused:
            notes.append(
                f"these columns are not packed: {self._list(unused)}. To pack one, name it in {self._option('fields')}"
            )
        return notes

    def require_no_late_label(self, where: str, schema: Any) -> None:
        """A column that is absent or empty at the start has no type there, and so was not taken for the labels."""
        for column, kind in zip(schema.names, schema.types, strict=True):
            is_label = column.lower() in _LABEL_HEADINGS and arrow.is_class(kind)
            if is_label and not self.label and column not in self.used:
                raise Error(f"{where} has a {column!r}, but the first rows of {self._name} have none. {_UNTYPED}")

    def require_alike(self, name: str, schema: Any) -> None:
        self.require_no_late_label(name, schema)
        features = arrow.features(schema)
        for column in self.used:
            if column not in schema.names:
                raise Error(f"{name} lacks the column {column!r}, which {self._name} has")
            if _all_names(features.get(column)) != _all_names(self._features.get(column)):
                raise Error(
                    f"{name} has other class names for {column!r} than {self._name}. "
                    "Pack each file by itself, and then merge the packs"
                )

    def samples(self, rows: Any, files: RowFiles, name: str, first_row: int) -> Iterator[NewSample]:
        """`rows` is a table or a batch."""
        images = arrow.pictures(rows.column(self.image))
        labels = rows.column(self.label).to_pylist() if self.label else [-1] * rows.num_rows
        columns: dict[str, list[Any]] = {}
        for field, origins in self._origins.items():
            is_picture = self.fields[field].kind in PICTURE_KINDS
            columns |= {key: arrow.pictures(rows[key]) if is_picture else rows[key].to_pylist() for key in origins}
        for row, ((content, path), label) in enumerate(zip(images, labels, strict=True)):
            try:
                sample = self._sample(content, path, label, {key: cells[row] for key, cells in columns.items()}, files)
            except UsageError as error:
                raise Error(f"{name}: row {first_row + row}: {error}") from None
            if sample.problem:
                sample.problem += f" (row {first_row + row} of {os.path.basename(name)})"
            yield sample

    def _sample(self, content: Any, path: str | None, label: Any, cells: dict[str, Any], files: RowFiles) -> NewSample:
        try:
            if label in (None, ""):
                raise BadValueError("it has no label")
            image = files.load(content, path)
            sample = self._make(b"", label, None, {field: self._value(field, cells, files) for field in self.fields})
            sample.image = image  # Arrow's memory never changes, so it need not be copied
        except BadValueError as error:
            sample = NewSample(problem=str(error))
        class_name = self.classes[sample.label] if self.classes and sample.label >= 0 else sample.class_name
        sample.path = name_in_pack(path or "", class_name)
        return sample

    def _value(self, name: str, cells: Mapping[str, Any], files: RowFiles) -> Any:
        field, origins = self.fields[name], self._origins[name]
        cell = cells[origins[0]]
        try:
            if len(origins) > 1:
                several = [cells[column] for column in origins]
                return np.array([each or 0 for each in several]) if field.kind == "tags" else several
            if field.kind in PICTURE_KINDS:
                return files.load(*cell)
            if field.kind == "tags" and isinstance(cell, list):
                return [self._tag(origins[0], tag) for tag in cell]
            if field.kind == "json" and isinstance(cell, str):
                return json.loads(cell)
            if field.kind == "boxes" and cell is not None:
                return self._boxes(name, cell)
        except UsageError:
            raise
        except (BadValueError, TypeError, ValueError, RecursionError) as error:
            raise BadValueError(f"field {name}: {error}") from None
        return cell

    def _boxes(self, field: str, cell: Any) -> dict[str, Any]:
        """The cell is a struct of lists, or a list of structs."""
        boxes = {
            part: [one[member] for one in cell] if isinstance(cell, list) else cell[member]
            for part, member in self._box_parts[field].items()
        }
        if field in self._have_sizes:
            boxes["boxes"] = [(x, y, x + width, y + height) for x, y, width, height in boxes["boxes"]]
        return boxes

    def _find_box_parts(self, field: str, origin: str) -> dict[str, str]:
        """Which member of the column holds each part of the boxes."""
        column = self._origins[field][0]
        kinds = arrow.members(arrow.innermost(self._types[column]))
        members = [name for name, kind in kinds.items() if not arrow.is_text(arrow.innermost(kind))]
        found = {part: [name for name in names if name in members] for part, names in _BOX_MEMBERS.items()}
        self._require(column, "boxes with one number each", len(found["boxes"]) == len(found["labels"]) == 1)
        if found["boxes"] != ["boxes"] and not _BOX_FORM.search(origin):
            raise UsageError(
                f"the {found['boxes'][0]!r} in the column {column!r} of {self._name} may end with width and height, "
                f"as in COCO, or with its right and bottom edges. In {self._option('fields')}, give {field} the kind "
                f"boxes={column}:xywh or boxes={column}:xyxy"
            )
        return {part: names[0] for part, names in found.items() if names}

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
        if field.kind in PICTURE_KINDS:
            self._require(origins[0], "images", arrow.holds_images(kind))
        if field.kind == "array" and not field.dtype:
            self._require(origins[0], "numbers", arrow.element_type(kind).startswith(("bool", "int", "uint", "float")))
            return dataclasses.replace(field, dtype=arrow.element_type(kind))
        if field.kind == "boxes" and not field.names:
            labels = arrow.member(self._features.get(origins[0]), self._box_parts[name]["labels"])
            return dataclasses.replace(field, names=arrow.class_names(labels))
        if field.kind != "tags":
            return field
        is_list = "list" in str(kind).split("<")[0]
        self._require(origins[0], "lists of tags", is_list and arrow.is_class(kind.value_type))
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
            stated = arrow.member(self._features.get(column), "_type")
            return "bytes" in arrow.members(self._types[column]) and stated in ("Image", None)

        found = [*filter(is_image, free)] or [column for column in free if arrow.is_binary(self._types[column])]
        return self._choose(found, ("image", "img"), "images", "image_column")

    def _find_label(self, free: Sequence[str]) -> str:
        classes = [column for column in free if arrow.is_class(self._types[column])]
        found = [column for column in classes if column.lower() in _LABEL_HEADINGS]
        found = found or [column for column in classes if arrow.class_names(self._features.get(column))]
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
            kind = self._types[column]
            advice = f". {_UNTYPED}" * (arrow.element_type(kind) == "null")
            raise UsageError(f"the column {column!r} of {self._name} holds {kind}, and no {what}{advice}")

    @staticmethod
    def _list(columns: Iterable[str]) -> str:
        names = [repr(column) for column in columns]
        return ", ".join(names[:20]) + ", ..." * (len(names) > 20)
