"""What the report knows of the folders that a loader read."""

import collections
import contextlib
import functools
import os
import time
from pathlib import Path

from seekless._errors import Error
from seekless._run.listing import Listing

_MANY_SUBFOLDERS = 5
_LONGEST_COUNTING_SECONDS = 1
_ON_THIS_MACHINE = {"btrfs", "erofs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "tmpfs", "xfs"}


def common_roots(folders: list[str], hint: str | None) -> list[str]:
    """The few folders to name with --data. `folders` hold the files, and `hint` is the root of an ImageFolder."""
    paths = sorted(set(map(os.path.abspath, folders)))
    # So far the loader may have read only the first classes.
    if hint and paths and all(Path(path).is_relative_to(hint) for path in paths):
        return [hint]
    return _roots(paths) if paths else []


def _roots(paths: list[str]) -> list[str]:
    common = os.path.commonpath(paths)
    groups = collections.defaultdict(list)
    for path in paths:
        groups[Path(path).relative_to(common).parts[:1]].append(path)
    if () in groups:
        return [common]
    with contextlib.suppress(OSError), os.scandir(common) as entries:
        subfolders = sum(entry.is_dir() and not entry.name.startswith(".") for entry in entries)
        if common != "/" and len(groups) >= min(_MANY_SUBFOLDERS, subfolders):
            return [common]
    return [root for group in groups.values() for root in _roots(group)]


def is_on_server(folder: str) -> bool:
    """Whether the kernel may leave its reads out of a process's account, as it does for many network file systems."""
    with contextlib.suppress(OSError):
        device = os.stat(folder).st_dev
        for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
            if line.split()[2] == f"{os.major(device)}:{os.minor(device)}":
                return line.partition(" - ")[2].split()[0] not in _ON_THIS_MACHINE
    return False


@functools.cache
def count_images(folder: str) -> tuple[int, int] | None:
    """How many it has, and their bytes. None if that takes long to find."""
    deadline = time.monotonic() + _LONGEST_COUNTING_SECONDS

    def stop_if_late(_images: int) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    try:
        sizes = Listing.of(folder, stop_if_late).sizes
    except (OSError, Error):
        return None
    return len(sizes), int(sizes.sum())


def nearest_existing(path: Path) -> Path:
    return next(above for above in (path, *path.parents) if os.path.exists(above))
