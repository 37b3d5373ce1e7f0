"""Random access to a pack."""

import bisect
import itertools
import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from seekless import _arguments, _handed, _native
from seekless._errors import Error, NoSuchSampleError, UsageError
from seekless._fields import Field, SampleFields
from seekless._native import StoredFile

if TYPE_CHECKING:
    from PIL import Image


@dataclass(frozen=True)
class Sample:
    """One stored file. `path` is its place in the source, and `label` is -1 in a pack without labels.

    `orientation` is the EXIF orientation that decoding applies: 1, unless the pack was made with --exif-rotate.
    `fields` has a value for each of the pack's fields, which is decoded when it is looked up.
    """

    id: int
    label: int
    path: str
    data: bytes = field(repr=False)
    orientation: int = 1
    fields: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)


def _read_only(array: NDArray[np.int64]) -> NDArray[np.int64]:
    array.flags.writeable = False
    return array


@dataclass(frozen=True)
class _CachedSource:
    """What opens a pack again with its cache folder. Pickles hold it."""

    path: Path | str
    cache_dir: Path
    cache_dir_bytes: int | None

    def __str__(self) -> str:
        return str(self.path)


def _cache_folder(cache_dir: Any) -> Path:
    if not isinstance(cache_dir, str | os.PathLike) or not os.fspath(cache_dir):
        raise UsageError(f"cache_dir must be a folder's path, not {cache_dir!r}")
    return Path(_arguments.path(cache_dir))


def open_pack(
    source: Any, cache_dir: str | os.PathLike[str] | None = None, cache_dir_bytes: int | None = None
) -> "Pack":
    """A Pack is used as it is, unless it is to get a cache folder."""
    if not isinstance(source, Pack):
        return Pack(source, cache_dir=cache_dir, cache_dir_bytes=cache_dir_bytes)
    if cache_dir is None and cache_dir_bytes is None:
        return source
    pack = Pack(source._source, cache_dir=cache_dir, cache_dir_bytes=cache_dir_bytes)
    if pack.fingerprint != source.fingerprint:
        raise Error(f"{name_of(source._source)} was replaced while it was open. Open it again")
    return pack


def name_of(source: Any) -> str:
    return " + ".join(map(str, source)) if isinstance(source, list) else str(source)


class Pack:
    """An open pack. It seeks for every sample, so train through a Loader instead.

    A sample's id is its place in the source's listing, as in ImageFolder. A file that was left out leaves a hole.

    A list of packs is read as one. Each one's ids follow those of the one before, and classes and tags merge by name.

    A path may be an s3://, https:// or http:// URL. `cache_dir` is a local folder that keeps up to `cache_dir_bytes` of
    what is read. docs/reference/storage.md explains both.
    """

    _native: "_native.Pack"

    def __init__(
        self,
        path: "str | os.PathLike[str] | Sequence[str | os.PathLike[str] | Pack]",
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_dir_bytes: int | None = None,
    ) -> None:
        self._parts: list[Pack] = []
        if isinstance(path, list | tuple):
            packs = [open_pack(each, cache_dir, cache_dir_bytes) for each in path]
            self._parts = [part for pack in packs for part in pack.parts]
            self._native = _native.Pack.join([part._native for part in self._parts])
            return
        if isinstance(path, _CachedSource):
            if cache_dir is None and cache_dir_bytes is None:
                cache_dir, cache_dir_bytes = path.cache_dir, path.cache_dir_bytes
            path = path.path
        if not isinstance(path, str | bytes | os.PathLike):
            raise UsageError(f"a pack is given by its path, but got {type(path).__name__}. pack-imagenet makes one")
        path = _arguments.path(path)
        folder = None if cache_dir is None else _cache_folder(cache_dir)
        if cache_dir_bytes is not None:
            cache_dir_bytes = _arguments.integer("cache_dir_bytes", cache_dir_bytes, 0, 2**63)
        self._native = _native.Pack(os.fsencode(path), os.fsencode(folder or ""), cache_dir_bytes)
        opened = self._native.path()
        self._path: Path | str = Path(opened) if os.path.isabs(opened) else opened  # pathlib would spoil a URL
        self._cached = None if folder is None else _CachedSource(self._path, folder.absolute(), cache_dir_bytes)

    @property
    def path(self) -> Path | Any:
        """Says where the pack is, as an absolute Path or as a URL in a str."""
        if len(self._parts) > 1:
            raise UsageError("several packs have no one path. Take the path of one of pack.parts")
        return self.parts[0]._path

    @property
    def parts(self) -> "list[Pack]":
        """The packs that this one joins. A single pack is its own only part."""
        return list(self._parts) or [self]

    @property
    def first_ids(self) -> list[int]:
        """For each of `parts`, the number that is added to its own ids to give the ids here."""
        return [0, *itertools.accumulate(part._native.id_count() for part in self.parts[:-1])]

    @property
    def _source(self) -> Any:
        """What opens it again."""
        return [part._source for part in self._parts] or self._cached or self._path

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the pack's content. Copies of a pack have the same fingerprint."""
        return self._native.fingerprint()

    @cached_property
    def classes(self) -> list[str]:
        """The class names, indexed by label."""
        return self._native.classes()

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        """Every sample's id, in rising order."""
        return _read_only(self._native.ids())

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        """Every sample's label, in the order of `ids`."""
        return _read_only(self._native.labels())

    @cached_property
    def paths(self) -> list[str]:
        """Every sample's path within the source that was packed, in the order of `ids`."""
        return self._native.paths()

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """Every image's height and width once it is decoded, as N x 2, in the order of `ids`. It reads no shard."""
        return _read_only(self._native.sizes())

    def ids_of(self, names: Iterable[str | os.PathLike[str] | SupportsIndex]) -> NDArray[np.int64]:
        """Returns the id for each image name. A name may lack its folders or its extension, or have more folders."""
        encoded = _arguments.image_names(names)
        try:
            return self.ids[_native.find_names(self._native, encoded)]
        except UsageError as error:
            raise UsageError(f"{name_of(self._source)}: {error}") from None

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Describes, by name, the fields that each sample holds beside its image and its label."""
        return {entry[0]: Field(*entry[1:]) for entry in self._native.fields()}

    def column(self, name: str) -> NDArray[Any]:
        """Returns the values of an int, float or tags field, in the order of `ids`. It reads no shard."""
        if not isinstance(name, str):
            raise UsageError(f"a column is given by its name, but got {type(name).__name__}")
        return self._native.column(name)

    def __len__(self) -> int:
        return len(self._native)

    def __contains__(self, id: object) -> bool:
        if not isinstance(id, SupportsIndex):
            return False
        return 0 <= operator.index(id) <= _arguments.INT32_MAX and self._native.contains(operator.index(id))

    def __getitem__(self, id: SupportsIndex) -> Sample:
        try:
            stored = self._native.read(self._checked(id))
        except UsageError as error:
            raise NoSuchSampleError(str(error)) from None
        return Sample(*stored[:5], SampleFields(self.fields, stored[5]))

    def __iter__(self) -> Iterator[Sample]:
        return (self[id] for id in self.ids)

    def read(self, sample: SupportsIndex | str | os.PathLike[str]) -> bytes:
        """Returns the bytes of a sample's file. Give the sample's id, or its path as `paths` has it."""
        return self._file(sample).bytes()

    def open(self, sample: SupportsIndex | str | os.PathLike[str]) -> "Image.Image":
        """Returns the PIL image that Image.open gives for a sample's file. Give the sample's id or its path.

        The image is decoded only when its pixels are needed. If it has been cropped by then, only that part is.
        """
        file = self._file(sample)
        from seekless._images.files import open_file  # a script that opens no image need not load Pillow

        image: Image.Image = open_file(file)
        return image

    def _file(self, sample: SupportsIndex | str | os.PathLike[str]) -> StoredFile:
        id = self._id_of_path(os.fsdecode(sample)) if isinstance(sample, (str, os.PathLike)) else self._checked(sample)
        if not self._native.contains(id):
            self[id]  # raises, with the reason
        part = self
        if self._parts:
            first_ids = self.first_ids
            number = bisect.bisect_right(first_ids, id) - 1
            part, id = self._parts[number], id - first_ids[number]
        return StoredFile(part._native, id, _handed.take(part, id).record)

    @cached_property
    def _ids_by_path(self) -> dict[str, int | None]:
        """None stands for a path that several samples have."""
        ids: dict[str, int | None] = {}
        for path, id in zip(self.paths, self.ids.tolist(), strict=True):
            ids[path] = None if path in ids else id
        return ids

    def _id_of_path(self, path: str) -> int:
        name = path if path in self._ids_by_path else os.path.normpath(path)
        if name not in self._ids_by_path:
            raise NoSuchSampleError(
                f"{name_of(self._source)} has no file {path!r}. Give the path within the folder that was packed, as "
                "`paths` lists it, or look for the name with ids_of"
            )
        if (id := self._ids_by_path[name]) is None:
            raise UsageError(f"{name_of(self._source)} holds several files called {path!r}. Give the id instead")
        return id

    def decode(
        self, id: SupportsIndex, box: Sequence[int] | None = None, pixels: Literal["stored", "rgb"] | None = None
    ) -> NDArray[Any]:
        """Returns the pixels, as H x W x 3 of uint8. `box` is (left, top, right, bottom), as in Pillow's crop.

        With pixels="stored" they are H x W x bands, in the file's own type. An image of measurements, which 8-bit RGB
        would ruin, needs either that or pixels="rgb".
        """
        if box is not None:
            if len(box) != 4:
                raise UsageError(f"box must be (left, top, right, bottom), not {box!r}")
            edges = (round(edge) if isinstance(edge, float) and np.isfinite(edge) else edge for edge in box)
            box = [_arguments.integer("a box's edge", edge, -(2**30), 2**30) for edge in edges]
        if id not in self:
            self[id]  # raises, with the reason
        return self._native.decode(self._checked(id), box, _arguments.pixels(pixels))

    @staticmethod
    def _checked(id: SupportsIndex) -> int:
        return _arguments.integer("the id", id, 0, _arguments.INT32_MAX)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source,), [part._native.fingerprint() for part in self.parts]

    def __setstate__(self, fingerprints: list[str]) -> None:
        """A copy, such as a worker's, leaves out what has been appended since the original was opened."""
        for part, fingerprint in zip(self.parts, fingerprints, strict=True):
            earlier = part._native.earlier(fingerprint)
            if earlier is not None:
                part._native = earlier
                if self._parts:
                    self._native = _native.Pack.join([each._native for each in self._parts])

    def __repr__(self) -> str:
        return f"<seekless.Pack {name_of(self._source)!r}: {len(self)} samples, {len(self.classes)} classes>"
