"""A pack as the folder of files that a dataset's `samples` name."""

import functools
import os
import tempfile
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from seekless import _handed
from seekless._errors import Error, UsageError
from seekless._images.files import open_as_rgb
from seekless._native import SampleTransform, StoredFile
from seekless._pack import Pack, Sample

_PILLOW_LOADERS = {"torchvision.datasets.folder.default_loader", "torchvision.datasets.folder.pil_loader"}


class Files:
    """Copies of a dataset share it. Each file's path is `root` and then its path in the source."""

    def __init__(self, pack: Pack, root: str) -> None:
        self.pack = pack
        self.fingerprint = pack.fingerprint
        self._prefix = os.path.join(root, "")
        self.paths = [self._prefix + path for path in pack._native.paths()]

    @functools.cached_property
    def _places(self) -> dict[str, int | list[int]]:
        """In `paths`. Archives may hold a path twice."""
        places: dict[str, int | list[int]] = {}
        for place, path in enumerate(self.paths):
            earlier = places.setdefault(path, place)
            if earlier != place:
                places[path] = [*earlier, place] if isinstance(earlier, list) else [earlier, place]
        return places

    def id_of(self, path: Any, likely_place: Any = None) -> int | None:
        """None if the path is not one of this pack's."""
        if (
            isinstance(likely_place, Integral)
            and 0 <= (likely_place := int(likely_place)) < len(self.paths)
            and self.paths[likely_place] is path
        ):
            return int(self.pack.ids[likely_place])
        if not isinstance(path, str | os.PathLike):
            return None
        name = os.fsdecode(path)
        place = self._places.get(name)
        if place is None and not os.path.lexists(name):
            place = self._places.get(self._prefix + os.path.relpath(os.path.abspath(name), self.pack.path))
            place = self._places.get(self._prefix + name) if place is None else place
        if isinstance(place, list):
            place = next((each for each in place if self.paths[each] is path), None)
            if place is None:
                raise UsageError(
                    f"the pack holds several files called {name!r}. "
                    "Pass the string object from `samples` itself, and not a copy of it"
                )
        return None if place is None else int(self.pack.ids[place])

    def locate(self, path: Any, likely_place: Any = None) -> "tuple[Files, int] | None":
        """Also finds another pack's files, as after `train.samples += val.samples`. None for an ordinary file."""
        if (id := self.id_of(path, likely_place)) is not None:
            return self, id
        if not isinstance(path, str | os.PathLike) or os.path.lexists(path):
            return None
        folder = next((folder for folder in Path(path).absolute().parents if folder.exists()), Path())
        if folder != self.pack.path and (manifest := folder / "manifest.json").exists():
            other = _files_in(folder, manifest.stat().st_mtime_ns)
            if (id := other.id_of(path)) is not None:
                return other, id
        return None

    def take(self, id: int) -> _handed.Handed:
        return _handed.take(self.pack, id)

    def __deepcopy__(self, _memo: Any) -> "Files":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_places"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.pack.fingerprint != self.fingerprint:
            raise Error(f"{self.pack.path} was replaced since this dataset was made. Make the dataset again")


@functools.lru_cache(maxsize=16)
def _files_in(folder: Path, _changed: int) -> Files:
    return Files(Pack(folder), str(folder))


def open_image(pack: Pack, id: int, record: bytes, pixels: str | None) -> Any:
    """What a dataset gives its transform: a PIL image in RGB, or for stored pixels a tensor of bands x H x W."""
    if pixels == "stored":
        sample = SampleTransform(pack._native, [], [], False, pixels).of_record(id, record, 0, 0, 0)
        return torch.from_numpy(sample.views()[0][0])
    file = StoredFile(pack._native, id, record)
    if pixels is None:
        file.refuse_if_deep()
    return open_as_rgb(file)


class FileLoader:
    """A dataset's `loader`. It gives the script's own loader, if there is one, a temporary copy of the file."""

    _pixels: str | None = None

    def __init__(self, files: Files, users: Callable[[str], Any] | None, pixels: str | None) -> None:
        self._files, self._pixels = files, pixels
        name = f"{getattr(users, '__module__', '')}.{getattr(users, '__name__', '')}"
        self.users = None if name in _PILLOW_LOADERS else users

    def stored(self, path: Any) -> Sample | None:
        found = self._files.locate(path)
        return None if found is None else found[0].pack[found[1]]

    def __call__(self, path: Any) -> Any:
        found = self._files.locate(path)
        if found is None and self.users is None and self._pixels == "stored":
            raise UsageError(f'{path!r} is in no pack, and pixels="stored" reads only packed files. Pack it too')
        if found is None:
            return _open_with_pillow(path) if self.users is None else self.users(path)
        files, id = found
        if self.users is None:
            return open_image(files.pack, id, files.take(id).record, self._pixels)
        stored = StoredFile(files.pack._native, id, files.take(id).record)
        with tempfile.TemporaryDirectory(prefix="seekless-") as folder:
            # A pack's paths are not to be trusted.
            file = Path(
                folder, *[part for part in stored.path().split("/") if part not in ("", ".", "..")] or ["image"]
            )
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(stored.bytes())
            return self.users(str(file))


def _open_with_pillow(path: Any) -> Any:
    with Image.open(path) as image:
        return image.convert("RGB")
