"""Files in memory, which hold the batches that workers hand to the trainer."""

import ctypes
import fcntl
import io
import os

import torch

_LIBC = ctypes.CDLL(None, use_errno=True)
_MFD_CLOEXEC = 1
_MADV_POPULATE_READ = 22
_MOST_FILES_KEPT = 8

_kept: dict[int, list[io.FileIO]] = {}  # by process, since a forked one must not write to its parent's


def create() -> int:
    """A descriptor. Conda's builds of Python have no os.memfd_create."""
    descriptor: int = _LIBC.memfd_create(b"seekless-batch", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), f"cannot make shared memory for a batch: {os.strerror(ctypes.get_errno())}")
    return descriptor


def recycled_storage(size: int) -> torch.UntypedStorage:
    """Shared memory whose pages were used before, if possible. New ones cost more than decoding the images.

    The storage has its own opening of the file, with a lock on it. The kernel lifts that only when no process has a
    descriptor or a mapping of that opening left.
    """
    kept = _kept.setdefault(os.getpid(), [])
    file = next((file for file in kept if os.fstat(file.fileno()).st_size == size and _is_unused(file)), None)
    if file is None:
        file = io.FileIO(create(), "r+")
        file.truncate(size)
        kept.append(file)
        if len(kept) > _MOST_FILES_KEPT:
            kept.pop(0).close()
    with io.FileIO(f"/proc/self/fd/{file.fileno()}", "r+") as own:
        fcntl.flock(own, fcntl.LOCK_SH)
        storage: torch.UntypedStorage = torch.UntypedStorage._new_shared_fd_cpu(own.fileno(), size)  # type: ignore[attr-defined]
    _LIBC.madvise(ctypes.c_void_p(storage.data_ptr()), ctypes.c_size_t(size), _MADV_POPULATE_READ)  # only a hint
    return storage


def _is_unused(file: io.FileIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    fcntl.flock(file, fcntl.LOCK_UN)
    return True
