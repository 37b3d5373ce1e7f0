"""Cuts a forked child off from what it shares with the trainer, so that a dataset's code leaves no trace in there."""

import contextlib
import ctypes
import fcntl
import gc
import mmap
import multiprocessing.util
import os
import resource
import signal
import stat
import sys
from pathlib import Path
from typing import Any

_MOST_BYTES_TO_COPY = 4 << 20
_MAP_FIXED = 0x10
_CHANGES = {"os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.truncate"}  # audit events
# These are the only methods of a manager's objects that are known to change nothing.
_READING_METHODS = {
    "__contains__", "__getattribute__", "__getitem__", "__iter__", "__len__", "__next__", "copy", "count", "get",
    "index", "items", "keys", "values",
}  # fmt: skip


def isolate(kept_descriptor: int, kept_address: int) -> None:
    """Only that file, and the memory around that address, stay shared."""
    for number in signal.valid_signals():
        if number == signal.SIGALRM or callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.freeze()
    nowhere = os.open(os.devnull, os.O_RDWR)
    descriptors = set(map(int, os.listdir("/proc/self/fd"))) - {kept_descriptor, nowhere}
    _make_memory_private(descriptors, kept_address)
    for descriptor in descriptors:
        _make_file_private(descriptor, nowhere)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w")
    multiprocessing.util._run_after_forkers()  # type: ignore[attr-defined]  # a manager's proxies connect anew
    if managers := sys.modules.get("multiprocessing.managers"):
        _only_read_through(managers.BaseProxy)
    sys.addaudithook(_refuse_writing)


def _make_memory_private(descriptors: set[int], kept_address: int) -> None:
    """Datasets keep caches, counters and locks in shared tensors, in multiprocessing's values and in mapped files."""
    files = {}
    for descriptor in descriptors:
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                files[os.major(status.st_dev), os.minor(status.st_dev), status.st_ino] = descriptor
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        span, access, offset, device, inode, *name = line.split(maxsplit=5)
        start, end = (int(each, 16) for each in span.split("-"))
        path = "".join(name)
        is_device = path.startswith(("/dev/", "anon_inode:")) and not path.startswith(("/dev/shm/", "/dev/zero"))
        if access != "rw-s" or is_device or start <= kept_address < end:
            continue
        major, minor = (int(each, 16) for each in device.split(":"))
        place = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
        private = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
        file = files.get((major, minor, int(inode)))
        if file is not None and libc.mmap(*place, *private, file, ctypes.c_long(int(offset, 16))) == start:
            continue
        if end - start > _MOST_BYTES_TO_COPY:
            libc.mprotect(*place, mmap.PROT_READ)  # a write then ends this child, and nothing is learned from it
            continue
        content = ctypes.string_at(start, end - start)
        libc.mmap(*place, private[0], private[1] | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))
        ctypes.memmove(start, content, len(content))


def _make_file_private(descriptor: int, nowhere: int) -> None:
    """A fork shares each open file's position with the trainer, and its pipes and connections."""
    with contextlib.suppress(OSError):
        mode, flags = os.fstat(descriptor).st_mode, fcntl.fcntl(descriptor, fcntl.F_GETFL)
        if stat.S_ISREG(mode) and flags & os.O_ACCMODE != os.O_WRONLY and descriptor > 2:
            own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY | flags & os.O_DIRECT)
            os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
            os.dup2(own, descriptor)
            os.close(own)
        elif not stat.S_ISDIR(mode):
            os.dup2(nowhere, descriptor)


def _only_read_through(proxy_class: Any) -> None:
    call = proxy_class._callmethod

    def call_if_reading(proxy: Any, method: str, *arguments: Any, **options: Any) -> Any:
        is_reading = method in _READING_METHODS and "Queue" not in proxy._token.typeid
        return call(proxy, method, *arguments, **options) if is_reading else None

    proxy_class._callmethod = call_if_reading


def _refuse_writing(event: str, arguments: tuple[Any, ...]) -> None:
    """A dataset that is stopped half-way would leave a file half-written, or a folder empty."""
    is_writing = event == "open" and type(arguments[0]) is not int and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (is_writing and arguments[0] != os.devnull) or event in _CHANGES:
        raise PermissionError("the dataset is only being asked which file it opens")
