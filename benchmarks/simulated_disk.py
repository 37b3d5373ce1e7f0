"""A real ext4 file system on a simulated hard disk: 160 MB/s, about 10 ms a random access, one head.

Needs root, a C++ compiler, and Debian's libfuse3-dev, fuse3 and e2fsprogs. slowdisk/server.cc holds the model.
"""

import mmap
import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class DiskCounters(NamedTuple):
    seeks: int
    bytes: int


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class SimulatedDisk:
    """A context manager. The disk starts at full speed, for filling, at `path`; `folder` is a new folder for it."""

    def __init__(self, folder: Path, gibibytes: int) -> None:
        if os.geteuid() != 0:
            raise SystemExit("the simulated disk needs root, to mount a file system")
        self.path = folder / "mount"
        self._image = folder / "image"
        self._served = folder / "served"
        self._server = folder / "server"
        self._device: str | None = None
        for mount in (self.path, self._served):
            mount.mkdir(parents=True)
        flags = _run("pkg-config", "--cflags", "--libs", "fuse3").split()
        _run("c++", "-O2", "-std=c++20", Path(__file__).parent / "slowdisk/server.cc", *flags, "-o", self._server)
        _run("truncate", "-s", f"{gibibytes}G", self._image)
        _run("mkfs.ext4", "-qF", "-m0", "-E", "lazy_itable_init=0,lazy_journal_init=0", self._image)

    def __enter__(self) -> "SimulatedDisk":
        self.fast()
        return self

    def __exit__(self, *_: object) -> None:
        self._unmount()
        self._image.unlink()

    def fast(self) -> None:
        """Mounts it at full speed."""
        self._unmount()
        _run("mount", "-o", "loop,noatime", self._image, self.path)

    def slow(self) -> None:
        """Mounts it at a hard disk's speed, with a cold cache. No file on it may be open."""
        self._unmount()
        # The drive's own storage must not be the slow part.
        with self._image.open("rb") as image:
            while image.read(1 << 24):
                pass
        subprocess.run([self._server, self._image, self._served], check=True, stdout=subprocess.DEVNULL)
        self._device = _run("losetup", "--find", "--show", "--direct-io=on", self._served / "disk")
        queue = Path("/sys/block") / Path(self._device).name / "queue"
        for setting, value in (("rotational", "1"), ("scheduler", "mq-deadline"), ("read_ahead_kb", "128")):
            (queue / setting).write_text(value)
        _run("mount", "-o", "noatime", self._device, self.path)

    def counters(self) -> DiskCounters:
        """Since `slow`."""
        words = (self._served / "stats").read_text().split()
        return DiskCounters(int(words[1]), int(words[3]))

    def _unmount(self) -> None:
        if self.path.is_mount():
            _run("umount", self.path)
        if self._device:
            _run("losetup", "--detach", self._device)
            self._device = None
        # The loop device lets go of the served file a moment later.
        for _ in range(100):
            if not self._served.is_mount():
                return
            if subprocess.run(["umount", self._served], stderr=subprocess.DEVNULL).returncode != 0:
                time.sleep(0.1)
        _run("umount", "--lazy", self._served)  # another mount namespace still has a copy


def sequential_rate(pack: Path, limit_bytes: int = 1 << 40) -> float:
    """Bytes a second when a pack's shards are read from front to back, in 32 MiB O_DIRECT reads."""
    buffer = mmap.mmap(-1, 32 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    buffer.madvise(mmap.MADV_HUGEPAGE)
    total = 0
    start = time.perf_counter()
    for shard in sorted(pack.glob("shard-*")):
        with open(os.open(shard, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
            while total < limit_bytes and (count := file.readinto(buffer)):
                total += count
    return total / (time.perf_counter() - start)
