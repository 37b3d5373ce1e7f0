"""Files in memory, through which records reach the workers and batches come back.

PyTorch's own way goes through /dev/shm, of which a container has 64 MB: less than one batch. A memfd has no such limit.
"""

import ctypes
import fcntl
import io
import mmap
import multiprocessing.reduction
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

_LIBC = ctypes.CDLL(None, use_errno=True)
_LIBC.mmap.restype = ctypes.c_ssize_t
_LIBC.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
_LIBC.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)
_MFD_CLOEXEC = 1
_MOST_FILES_KEPT = 64


def _checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), f"cannot make shared memory for a batch: {os.strerror(ctypes.get_errno())}")
    return result


def new_file() -> io.FileIO:
    """Conda's builds of Python have no os.memfd_create."""
    return io.FileIO(_checked(_LIBC.memfd_create(b"seekless-batch", _MFD_CLOEXEC)), "r+")


class _Mapping:
    """Unlike Python's mmap it keeps no descriptor, so a script may hold any number of batches."""

    def __init__(self, descriptor: int, size: int) -> None:
        address = _checked(_LIBC.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, descriptor, 0))
        self._unmap, self._range = _LIBC.munmap, (address, size)
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}

    def __del__(self) -> None:
        if hasattr(self, "_range"):
            self._unmap(*self._range)


def _map(descriptor: int, size: int) -> torch.Tensor:
    return torch.from_numpy(np.asarray(_Mapping(descriptor, size)))


def _receive(handle: Any, size: int, dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int]) -> torch.Tensor:
    with io.FileIO(handle.detach(), "r+") as file:
        return _map(file.fileno(), size).view(dtype).as_strided(shape, strides)


_kept: dict[int, list[tuple[io.FileIO, torch.Tensor]]] = {}  # by process: a forked one must not write to its parent's


def _is_unused(file: io.FileIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    fcntl.flock(file, fcntl.LOCK_UN)
    return True


def _unused_file(size: int) -> tuple[io.FileIO, torch.Tensor]:
    """One whose pages were used before, if possible. New ones cost more than decoding the images."""
    kept = _kept.setdefault(os.getpid(), [])
    for file, memory in kept:
        if size <= len(memory) <= 2 * size and _is_unused(file):
            return file, memory
    # The new file takes the place of one that has the wrong size, so that they do not pile up.
    spare = next((place for place, (file, _) in enumerate(kept) if _is_unused(file)), None)
    if spare is not None or len(kept) == _MOST_FILES_KEPT:
        kept.pop(spare or 0)[0].close()
    file = new_file()
    file.truncate(size)
    kept.append((file, _map(file.fileno(), size)))
    return kept[-1]


class SharedTensor:
    """A worker fills `tensor`, which is laid out as `like`. This object unpickles as a tensor on the same memory.

    The receiver gets its own opening of the file, with a lock on it. The kernel lifts that only when no process has a
    descriptor or a mapping of that opening left, and then the worker uses the memory again.
    """

    def __init__(self, like: torch.Tensor) -> None:
        file, memory = _unused_file(like.nbytes)
        self.tensor = memory[: like.nbytes].view(like.dtype).as_strided(like.shape, like.stride())
        self._opening = io.FileIO(f"/proc/self/fd/{file.fileno()}", "r+")
        fcntl.flock(self._opening, fcntl.LOCK_SH)
        self._layout = like.nbytes, like.dtype, tuple(like.shape), like.stride()

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (multiprocessing.reduction.DupFd(self._opening.fileno()), *self._layout)

    def __del__(self) -> None:
        if hasattr(self, "_opening"):
            self._opening.close()
