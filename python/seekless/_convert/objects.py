"""Python's datasets as sources: torchvision's, Hugging Face's, and any iterable."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from seekless._convert.columns import ROWS_AT_ONCE, Columns, Wanted
from seekless._convert.pictures import is_picture
from seekless._convert.samples import NewSample, SampleMaker, Source
from seekless._errors import UsageError

_PILLOW_LOADERS = {"default_loader", "pil_loader", "accimage_loader"}


def _is_a(value: object, module: str, *names: str) -> bool:
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for name in names))


def _hugging_face(dataset: Any, wanted: Wanted) -> Source:
    name = "the dataset"
    tables = dataset.with_format("arrow")
    first = None if dataset.features else next(iter(tables.iter(1)), None)
    if not dataset.features and first is None:
        raise UsageError("the dataset has no rows")

    def cells(column: str) -> Iterator[Any]:
        for rows in tables.select_columns([column]).iter(1000):
            yield from rows.column(0).to_pylist()

    def read(_saved: int) -> Iterator[NewSample]:
        row = 0
        for rows in tables.iter(ROWS_AT_ONCE):
            yield from columns.samples(rows, "", name, row)
            row += rows.num_rows

    columns = Columns(name, dataset.features.arrow_schema if first is None else first.schema, wanted, cells)
    notes = columns.notes()
    if getattr(dataset, "format", {}).get("type") == "custom":
        notes.append("the dataset's transform is not applied: its files are stored as they are")
    return Source(name, read, columns.fields, columns.classes, notes=notes)


def _without_subsets(dataset: Any) -> tuple[Any, Sequence[int] | None]:
    if not _is_a(dataset, "torch.utils.data", "Subset"):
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
        if _is_a(folder, "seekless.torch", "ImageFolder") and (packed := folder.loader.stored(path)):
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
        if _is_a(item, "seekless", "Sample"):
            values = {key: item.fields[key] for key in self._keys.values() if key in item.fields}
            return {self._image: item.data, self._label: item.label, "path": item.path, **values}
        if is_picture(item):
            return {self._image: item}
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise UsageError(f"it must be an image, (image, label) or a dict, not {repr(item)[:80]}")
        image, target = item
        if len(self._keys) == 1:
            ((name, key),) = self._keys.items()
            # A detector's target has a member called "boxes", and is still one value.
            is_boxes = self.fields[name].kind == "boxes" and isinstance(target, Mapping) and "labels" in target
            if is_boxes or not isinstance(target, Mapping) or key not in target:
                return {self._image: image, key: target}
        if self._keys and isinstance(target, Mapping):
            return {**target, self._image: image}
        return {self._image: image, self._label: target}

    def _sample(self, item: Mapping[str, Any]) -> NewSample:
        for key in (self._image, *self._keys.values(), *[self._label] * self._needs_label):
            if key not in item:
                raise UsageError(f"it has no {key!r}, only {', '.join(map(repr, item))}")
        if unused := [key for key in item if key not in self._seen]:
            self._notes.append(f"these keys are not packed: {', '.join(map(repr, unused))}. fields adds one")
            self._seen.update(unused)
        values = {name: item[key] for name, key in self._keys.items()}
        return self._make(item[self._image], item.get(self._label), item.get("path"), values)


def open_object(dataset: Any, wanted: Wanted, given_classes: Sequence[str]) -> Source:
    if isinstance(dataset, Mapping):
        raise UsageError(f"the source is a dict of {', '.join(map(repr, dataset))}. Choose one of them")
    if _is_a(dataset, "datasets", "Dataset", "IterableDataset"):
        return _hugging_face(dataset, wanted)
    whole, places = _without_subsets(dataset)
    stated = getattr(whole, "classes", None)
    classes = stated if isinstance(stated, list | tuple) and all(isinstance(name, str) for name in stated) else ()
    notes = []
    has_transform = any(getattr(whole, name, None) is not None for name in ("transform", "target_transform"))
    if _is_plain_image_folder(whole):
        notes += ["the dataset's transforms are not applied: its files are stored as they are"] * has_transform
        items: Iterable[Any] = _files_of(whole, places)
    else:
        notes += ["the dataset has a transform, so what is stored is one result of that"] * has_transform
        items = _items(dataset)
    reader = _Items(wanted, classes or given_classes, notes)
    return Source("the source", lambda _saved: reader.samples(items), reader.fields, classes, notes=notes)
