"""Where the contenders read from: memory, the simulated hard disk or the user's own disk."""

import contextlib
import json
import os
import random
import resource
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import harness
from simulated_disk import SimulatedDisk

import seekless


def evict(folder: Path) -> None:
    """Drops the contents of the files under `folder`, and of no others, from the page cache.

    Their names and inodes stay cached, as they would after an epoch. That favours the loaders which read small files.
    """
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def can_be_cold(parent: Path) -> bool:
    """Whether reading a file there after `evict` reaches a device. It does not on tmpfs, nor behind ZFS's own cache."""
    with harness.scratch_folder(parent) as folder:
        with (folder / "probe").open("wb", buffering=0) as file:
            file.write(os.urandom(1 << 20))
            os.fsync(file.fileno())
        evict(folder)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
        (folder / "probe").read_bytes()
        return resource.getrusage(resource.RUSAGE_SELF).ru_inblock > before


def flush(folder: Path) -> None:
    """Writes out one file system: pages that are dirty cannot be evicted."""
    subprocess.run(["sync", "--file-system", folder], check=True)


@contextlib.contextmanager
def workplace(parent: Path | None, size: int, simulated: bool) -> Iterator[tuple[Path, Callable[[], None]]]:
    """An empty folder with room for `size` bytes, and what to call once it is filled and its files are closed."""
    with harness.scratch_folder(parent) as folder:
        if (free := shutil.disk_usage(folder).free) < size:
            raise SystemExit(
                f"{folder.parent} has {free / 1e9:.1f} GB free, and the images in each format need {size / 1e9:.1f} GB."
                " Use fewer images, copies or peers, or another folder."
            )
        if not simulated:
            yield folder.resolve(), lambda: flush(folder)
            return
        with SimulatedDisk(folder, gibibytes=(size >> 30) + 2) as disk:
            yield disk.path.resolve(), disk.slow


def fill(source: Path, folder: Path, copies: int) -> int:
    """Writes the ImageFolder, its pack and the list of samples. Returns their number."""
    images = harness.copy_dataset(source, folder / "images", copies)
    pack = seekless.Pack(harness.make_pack(images, folder / "images.pack"))
    samples = [(str(images / path), int(label)) for path, label in zip(pack.paths, pack.labels, strict=True)]
    random.Random(0).shuffle(samples)
    (folder / "samples.json").write_text(json.dumps(samples))
    return len(samples)
