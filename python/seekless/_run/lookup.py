"""Finds a file in the mirrors. Its name, size and modification time must still be those that were packed."""

import bisect
import contextlib
import functools
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from seekless import _handed, _native
from seekless._errors import CorruptDataError, Error
from seekless._pack import Pack
from seekless._pipeline.count.signals import raised_by_signal
from seekless._run import settings
from seekless._run.listing import stamp
from seekless._run.measure import opened
from seekless._run.mirror import Edition
from seekless._run.startup import note
from seekless._run.words import quoted

_T = TypeVar("_T")


class OpenMirror:
    def __init__(self, name: str, edition: Edition) -> None:
        self.name = name
        self._edition = edition
        self._stamps, self._ids = edition.read_stamps()
        self.pack = Pack(edition.pack, cache_dir=settings.current().cache_dir)
        _handed.never_warn_of(self.pack)  # the report says how each loader was read

    def id_of(self, stamp: int) -> int:
        """A file that the pack lacks has -1. For one stamp, NumPy would take several times as long."""
        stamps = self._stamps.data
        place = bisect.bisect_left(stamps, stamp) % len(stamps)
        return self._ids.data[place] if stamps[place] == stamp else -1

    def ids_of(self, stamps: NDArray[np.int64]) -> NDArray[np.int64]:
        places = self._stamps.searchsorted(stamps) % len(self._stamps)
        ids: NDArray[np.int64] = np.where(self._stamps[places] == stamps, self._ids[places], -1)
        return ids

    @functools.cached_property
    def jpeg_ids(self) -> NDArray[np.int64]:
        ids: NDArray[np.int64] = self.pack.ids[_native.which_are_jpegs(self.pack._native).astype(bool)]
        return ids

    def note_failure(self, error: Exception) -> None:
        text = f"The mirror of {quoted(self.name)} could not give some files, so they were read from the folder"
        if isinstance(error, CorruptDataError):
            with contextlib.suppress(OSError):
                self._edition.damage_mark.touch()
            note(f"{text}. It is damaged, and the next run packs it again.")
        else:
            note(f"{text} ({type(error).__name__}).")


@functools.cache
def _open_mirror(name: str, edition: str) -> OpenMirror | None:
    try:
        return OpenMirror(name, Edition(Path(edition)))
    except (OSError, ValueError, EOFError, Error) as error:
        note(f"{quoted(name)} is read as before, because its mirror does not open: {error}.")
        return None


@functools.lru_cache(maxsize=1 << 16)
def _place_of(folder: str) -> tuple[OpenMirror, str] | None:
    """The mirror that covers an absolute path, and the start of its files' names there.

    A link may lead into a mirrored folder, and one inside it may lead out, so each folder on the way is tried.
    """
    mirrors = settings.current().mirrors
    for path in (Path(os.path.realpath(folder)), Path(folder)):
        for above in (path, *path.parents):
            entry = mirrors.get(os.path.realpath(above))
            if entry and (mirror := _open_mirror(*entry)):
                return mirror, "".join(part + "/" for part in path.relative_to(above).parts)
    return None


def names_of(packs: Iterable[Pack]) -> list[str]:
    """The folders that these packs mirror."""
    paths = [pack.path for pack in packs]
    return [name for name, edition in settings.current().mirrors.values() if Edition(Path(edition)).pack in paths]


def forget_places() -> None:
    _place_of.cache_clear()


def _stamp_of(path: str, descriptor: int | None = None) -> tuple[OpenMirror, int] | None:
    folder, _, name = path.rpartition("/")
    if place := _place_of(folder or "/"):
        status = os.stat(path if descriptor is None else descriptor)
        return place[0], stamp(place[1] + name, status.st_size, status.st_mtime_ns)
    if os.path.islink(path) and (target := os.path.realpath(path, strict=True)) != path:
        return _stamp_of(target, descriptor)
    return None


def _absolute(path: Any) -> str:
    name = os.fsdecode(path)
    return name if name.startswith("/") else f"{os.getcwd()}/{name}"


def from_mirror(file: Any, read: Callable[[Pack, int], _T]) -> _T | None:
    """What `read` makes of a path or a plain open file. None means that the hook should read the file itself."""
    try:
        descriptor = None
        if type(file) is io.BufferedReader or type(file) is io.FileIO:
            file, descriptor = file.name, file.fileno()
        if not isinstance(file, str | bytes | os.PathLike):
            return None
        path = _absolute(file)
        found = _stamp_of(path, descriptor) if settings.current().mirrors else None
    except (OSError, ValueError):  # the original function raises what the script expects, as for a missing file
        return None
    id = found[0].id_of(found[1]) if found else -1
    result = None
    if found and id >= 0:
        try:
            result = read(found[0].pack, id)
        except Error as error:
            found[0].note_failure(error)
        except Exception as error:  # such as Pillow's refusal of a large image, which it will repeat
            if raised_by_signal(error):
                raise
    opened.count(path, found[0].name if found else None, from_pack=result is not None)
    return result


def locate(path: str) -> tuple[OpenMirror, int] | None:
    """The mirror that covers an absolute path, and the stamp that the file has now. None for one that is gone."""
    try:
        return _stamp_of(path)
    except (OSError, ValueError):
        return None


def locate_all(paths: Iterable[Any]) -> tuple[OpenMirror | None, NDArray[np.int64]]:
    """The mirror of the first file that has one, and each file's stamp. Those that it does not cover have 0."""
    mirror, stamps = None, []
    for path in paths:
        found = locate(_absolute(path)) if isinstance(path, str | bytes | os.PathLike) else None
        if found is not None and found[0] is not (mirror := mirror or found[0]):
            return None, np.empty(0, np.int64)  # the dataset is asked instead, which works for several packs
        stamps.append(0 if found is None else found[1])
    return mirror, np.array(stamps, np.int64)
