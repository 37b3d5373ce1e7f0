"""Python's datasets as sources: torchvision's, Hugging Face's, and any iterable."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from seekless._convert.columns import ROWS_AT_ONCE, Columns, Wanted
from seekless._convert.pictures import RowFiles, is_a, is_picture
from seekless._convert.samples import NewSample, SampleMaker, Source
from seekless._convert.values import BOX_PARTS
from seekless._errors import UsageError

_PILLOW_LOADERS = {"default_loader", "pil_loader", "accimage_loader"}
_NOT_APPLIED = "the dataset's transform is not applied: its files are stored as they are"
_APPLIED_ONCE = "the dataset has a transform, so what is stored is one result of that"


def _tables(dataset: Any) -> Iterator[Any]:
    if dataset.features:
        yield from dataset.with_format("arrow").iter(ROWS_AT_ONCE)
        return
    # Each row then has types of its own, and `datasets` cannot join a null to a number.
    rows = iter(dataset.with_format("arrow"))
    earlier: list[Any] = []
    while more := list(itertools.islice(rows, ROWS_AT_ONCE)):
        try:
            table = sys.modules["pyarrow"].concat_tables(earlier + more, promote_options="permissive")
        except (TypeError, ValueError) as error:
            raise UsageError(f"the dataset's rows differ in their types: {error}. Give it features=") from None
        earlier = [table.schema.empty_table()]
        yield table


def _hugging_face(dataset: Any, wanted: Wanted) -> Source:
    name = "the dataset"
    first = None if dataset.features else next(_tables(dataset), None)
    if not dataset.features and first is None:
        raise UsageError("the dataset has no rows")

    def cells(column: str) -> Iterator[Any]:
        for rows in _tables(dataset.select_columns([column])):
            yield from rows.column(0).to_pylist()

    def read(_saved: int) -> Iterator[NewSample]:
        row, files = 0, RowFiles()
        for rows in _tables(dataset):
            columns.require_no_late_label(f"row {row} or one soon after it", rows.schema)
            yield from columns.samples(rows, files, name, row)
            row += rows.num_rows

    columns = Columns(name, dataset.features.arrow_schema if first is None else first.schema, wanted, cells)
    notes = columns.notes() + [_NOT_APPLIED] * (getattr(dataset, "format", {}).get("type") == "custom")
    return Source(
        name, read, columns.fields, columns.classes, notes=notes, needs_exif_rotation=columns.needs_exif_rotation
    )


def _without_subsets(dataset: Any) -> tuple[Any, Sequence[int] | None]:
    if not is_a(dataset, "torch.utils.data", "Subset"):
        return dataset, None
    whole, places = _without_subsets(dataset.dataset)
    return whole, [int(index) if places is None else places[index] for index in dataset.indices]


def _is_plain_image_folder(dataset: Any) -> bool:
    """One that would open each of its files with Pillow, so that the files can stand for its images."""
    get_item = getattr(type(dataset), "__getitem__", None)
    if (ours := sys.modules.get("seekless.torch")) and get_item is ours.ImageFolder.__getitem__:
        return dataset.loader.users is None and dataset.target is None and dataset.transforms is None
    folder = sys.modules.get("torchvision.datasets.folder")
    return (
        folder is not None
        and get_item is folder.DatasetFolder.__getitem__
        and any(dataset.loader is getattr(folder, name, None) for name in _PILLOW_LOADERS)
    )


def _files_of(folder: Any, places: Sequence[int] | None) -> Iterator[dict[str, Any]]:
    for path, label in folder.samples if places is None else (folder.samples[place] for place in places):
        if is_a(folder, "seekless.torch", "ImageFolder") and (packed := folder.loader.stored(path)):
            yield {"image": packed.data, "label": label, "path": packed.path}
        else:
            yield {"image": os.fspath(path), "label": label, "path": os.path.relpath(path, folder.root)}


def _items(dataset: Any) -> Iterable[Any]:
    if isinstance(dataset, Iterable) and not isinstance(dataset, bytes):
        return dataset
    if hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__") and not isinstance(dataset, bytes):
        return (dataset[index] for index in range(len(dataset)))
    raise UsageError(
        f"a source must be a path, a list of paths, a dataset or an iterable, not {type(dataset).__name__}"
    )


class _Items:
    """Takes each item apart into an image, a label, a path and values."""

    def __init__(self, wanted: Wanted, classes: Sequence[str], notes: list[str]) -> None:
        self._keys = {name: origin or name for name, (_, origin) in wanted.fields.items()}
        self._image, self._label = wanted.image_column or "image", wanted.label_column or "label"
        self._needs_label = bool(wanted.label_column)
        self._seen = {self._image, self._label, "path", *self._keys.values()}
        self._notes = notes
        self.fields = {name: field for name, (field, _) in wanted.fields.items()}
        self._make = SampleMaker(self.fields, classes)

    def samples(self, items: Iterable[Any]) -> Iterator[NewSample]:
        for number, item in enumerate(items):
            try:
                sample = self._sample(self._as_dict(item))
            except UsageError as error:
                raise UsageError(f"item {number} of the source: {error}") from None
            yield sample

    def _as_dict(self, item: Any) -> Mapping[str, Any]:
        if isinstance(item, Mapping):
            return item
        if is_a(item, "seekless", "Sample"):
            values = {key: item.fields[key] for key in self._keys.values() if key in item.fields}
            return {self._image: item.data, self._label: item.label, "path": item.path, **values}
        if is_picture(item):
            return {self._image: item}
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise UsageError(f"it must be an image, (image, label) or a dict, not {repr(item)[:80]}")
        image, target = item
        boxes = [key for name, key in self._keys.items() if self.fields[name].kind == "boxes"]
        if len(boxes) == 1 and isinstance(target, Mapping) and {"boxes", "labels"} <= target.keys():
            # A detector's target holds the parts of the boxes beside other values, such as "area".
            target = {key: value for key, value in target.items() if key not in BOX_PARTS} | {
                boxes[0]: {key: target[key] for key in BOX_PARTS if key in target}
            }
        if len(keys := [*self._keys.values()]) == 1 and not (isinstance(target, Mapping) and keys[0] in target):
            return {self._image: image, keys[0]: target}
        if self._keys and isinstance(target, Mapping):
            return {**target, self._image: image}
        return {self._image: image, self._label: target}

    def _sample(self, item: Mapping[str, Any]) -> NewSample:
        for key in (self._image, *self._keys.values(), *[self._label] * self._needs_label):
            if key not in item:
                raise UsageError(f"it has no {key!r}, only {', '.join(map(repr, item))}")
        if unused := [key for key in item if key not in self._seen]:
            self._notes.append(
                f"these keys are not packed: {', '.join(map(repr, unused))}. To pack one, name it in fields"
            )
            self._seen.update(unused)
        values = {name: item[key] for name, key in self._keys.items()}
        return self._make(item[self._image], item.get(self._label), item.get("path"), values)


def open_object(dataset: Any, wanted: Wanted, given_classes: Sequence[str]) -> Source:
    if isinstance(dataset, Mapping):
        raise UsageError(f"the source is a dict of {', '.join(map(repr, dataset))}. Give one of its splits")
    if is_a(dataset, "datasets", "Dataset", "IterableDataset"):
        return _hugging_face(dataset, wanted)
    whole, places = _without_subsets(dataset)
    stated = getattr(whole, "classes", None)
    classes: Sequence[str] = (
        stated if isinstance(stated, list | tuple) and all(isinstance(name, str) for name in stated) else ()
    )
    is_folder = _is_plain_image_folder(whole)
    if getattr(whole, "target_transform", None) is not None and (classes or is_folder):
        raise UsageError(
            "the dataset has a target_transform, so its labels may not be those of its classes. Remove it, or give "
            "(item for item in dataset) with the new labels' names as classes"
        )
    has_transform = any(getattr(whole, name, None) is not None for name in ("transform", "target_transform"))
    notes = [_NOT_APPLIED if is_folder else _APPLIED_ONCE] * has_transform
    items = _files_of(whole, places) if is_folder else _items(dataset)
    classes = classes or given_classes
    reader = _Items(wanted, classes, notes)
    return Source("the source", lambda _saved: reader.samples(items), reader.fields, classes, notes=notes)
