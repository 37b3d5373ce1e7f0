"""What the kernel says that a process or a thread has used so far."""

import os
from collections.abc import Iterable
from typing import NamedTuple

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


class Usage(NamedTuple):
    cpu_seconds: float
    queued_seconds: float
    read_bytes: int


def _words(path: str) -> list[bytes]:
    """Empty where the kernel keeps no such account."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(4096).rpartition(b")")[2].split()  # the brackets hold the process's name
    except OSError:
        return []


def _usage(task: str) -> Usage | None:
    io = _words(f"/proc/{task}/io")
    read_bytes = int(io[io.index(b"read_bytes:") + 1]) if b"read_bytes:" in io else 0
    if scheduling := _words(f"/proc/{task}/schedstat"):
        return Usage(int(scheduling[0]) / 1e9, int(scheduling[1]) / 1e9, read_bytes)
    status = _words(f"/proc/{task}/stat")
    return Usage((int(status[11]) + int(status[12])) / _TICKS_A_SECOND, 0, read_bytes) if status else None


def usage_of(processes: Iterable[int]) -> Usage | None:
    """The sum for their main threads, or with none this thread's own. None once one of them has ended."""
    usages = [_usage(task) for task in [*map(str, processes)] or ["thread-self"]]
    known = [usage for usage in usages if usage is not None]
    return Usage(*map(sum, zip(*known, strict=True))) if len(known) == len(usages) else None
