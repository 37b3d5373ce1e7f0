"""Asks any map-style dataset which packed file each index stands for.

A child process calls dataset[i], and stops it at the first packed file that it opens. The answers are only hints.
"""

import contextlib
import fcntl
import gc
import mmap
import multiprocessing.util
import os
import pickle
import signal
import stat
import sys
import tempfile
import threading
import time
import warnings
import zlib
from collections.abc import Callable
from typing import IO, Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data._utils import worker
from tqdm import tqdm

from seekless import _handed
from seekless._pack import Pack
from seekless._pipeline.batches.seeds import seed_all

# Any other answer has the key of a pack in its upper half, and an id in its lower half.
NO_FILE, UNKNOWN = -1, -2

PATIENCE_SECONDS = 15.0  # for one index
_MOST_FAILED_CHILDREN = 2
_INDICES_FOR_A_CHILD = 20_000
_MOST_CHILDREN = 4
_MOST_NESTED_CALLS = 400
_WANTS_NEW_PROCESS = 77  # an exit status


class _Progress(tqdm):  # type: ignore[misc]
    """tqdm's own lock would fix multiprocessing's start method, which the script may still want to set."""

    _lock = threading.RLock()
    monitor_interval = 0


def act_as_worker(dataset: Any, workers: int, worker_init_fn: Callable[[int], None] | None) -> None:
    """For a child. A dataset may open its pack only in a worker."""
    worker._worker_info = worker.WorkerInfo(id=0, num_workers=workers, seed=0, dataset=dataset)
    if worker_init_fn is not None:
        worker_init_fn(0)


def key_of(pack: Pack) -> int:
    return zlib.crc32(pack.fingerprint.encode()) >> 1


def ask(
    dataset: Any, indices: NDArray[np.int64], packs: dict[int, Pack], prepare: Callable[[], None] | None
) -> NDArray[np.int64]:
    """An answer for each index. It adds the packs that they name to `packs`, by key. Each child calls `prepare`."""
    answers = np.frombuffer(mmap.mmap(-1, 8 * len(indices)), np.int64)
    answers[:] = UNKNOWN
    parts = min(1 + len(indices) // _INDICES_FOR_A_CHILD, _MOST_CHILDREN, len(os.sched_getaffinity(0)))
    waiting = list(zip(np.array_split(indices, parts), np.array_split(answers, parts), strict=True))
    children: dict[int, tuple[NDArray[np.int64], NDArray[np.int64]]] = {}
    failures, pause = 0, 0.001
    progress = _Progress(total=len(indices), desc="Seekless is learning the dataset's files", delay=2, mininterval=1)
    with tempfile.TemporaryFile("a+b", buffering=0) as found, progress:
        try:
            while children or waiting:
                while waiting:
                    share = waiting.pop()
                    children[_start(_Asker(dataset, *share, set(packs), found), found, prepare)] = share
                time.sleep(pause := min(1.5 * pause, 0.1))
                progress.update(int(np.count_nonzero(answers != UNKNOWN)) - progress.n)
                for child, (asked, given) in list(children.items()):
                    if (status := _status_of(child)) is None:
                        continue
                    del children[child]
                    pause = 0.001
                    done = int(np.count_nonzero(given != UNKNOWN))
                    if done < len(given) and status != _WANTS_NEW_PROCESS:  # this index hung or crashed
                        given[done], done, failures = NO_FILE, done + 1, failures + 1
                    if done < len(given) and failures < _MOST_FAILED_CHILDREN:
                        waiting.append((asked[done:], given[done:]))
                    _load_packs(found, packs)
        finally:
            for child in children:
                os.kill(child, signal.SIGKILL)
                _status_of(child, options=0)
    return np.where(np.isin(answers >> 32, list(packs)), answers, NO_FILE)


def _status_of(child: int, options: int = os.WNOHANG) -> int | None:
    try:
        ended, status = os.waitpid(child, options)
    except ChildProcessError:  # the script ignores SIGCHLD, or has waited for it
        return 0
    return os.waitstatus_to_exitcode(status) if ended else None


def _load_packs(found: IO[bytes], packs: dict[int, Pack]) -> None:
    """Each line has a key, and the pickled pack in hexadecimal digits."""
    for line in os.pread(found.fileno(), os.fstat(found.fileno()).st_size, 0).splitlines():
        key, data = line.decode().split()
        if int(key) not in packs:
            with contextlib.suppress(Exception):  # such as for a pack that has been deleted since it was opened
                pack = pickle.loads(bytes.fromhex(data))
                packs[key_of(pack)] = pack


def _start(asker: "_Asker", found: IO[bytes], prepare: Callable[[], None] | None) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", DeprecationWarning
        )  # about threads, which PyTorch's workers have beside them too
        child = os.fork()
    if child == 0:
        try:
            _leave_no_trace(found.fileno())
            signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS)
            with contextlib.suppress(Exception):
                if prepare is not None:
                    prepare()
            asker.ask_the_rest()
        finally:
            os._exit(1)
    return child


def _leave_no_trace(kept_descriptor: int) -> None:
    for number in signal.valid_signals():
        if number == signal.SIGALRM or callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    gc.freeze()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {kept_descriptor, nowhere}:
        _make_private(descriptor, nowhere)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w")
    multiprocessing.util._run_after_forkers()  # type: ignore[attr-defined]  # a manager's proxies connect anew
    sys.addaudithook(_refuse_writing)
    sys.setrecursionlimit(50 * _MOST_NESTED_CALLS)
    torch.set_num_threads(1)
    seed_all(0)  # so that all ranks hear the same


def _make_private(descriptor: int, nowhere: int) -> None:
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


def _refuse_writing(event: str, arguments: tuple[Any, ...]) -> None:
    """A dataset that is stopped half-way would leave a file half-written."""
    is_writing = event == "open" and type(arguments[0]) is not int and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (is_writing and arguments[0] != os.devnull) or event in ("os.remove", "os.rename", "os.truncate"):
        raise PermissionError("the dataset is only being asked which file it opens")


class _Stop(BaseException):
    pass


class _Asker:
    def __init__(
        self, dataset: Any, indices: NDArray[np.int64], answers: NDArray[np.int64], known: set[int], found: IO[bytes]
    ) -> None:
        self._dataset, self._answers, self._known, self._found = dataset, answers, known, found
        self._questions = enumerate(map(int, indices))
        self._place, self._has_answered, self._nested_calls = 0, False, 0
        self._keys: dict[str, int] = {}

    def ask_the_rest(self) -> NoReturn:
        _handed.on_asking = self._note
        for place, index in self._questions:
            self._place, self._has_answered = place, False
            signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS)
            with contextlib.suppress(BaseException):
                self._dataset[index]
            if not self._has_answered:
                self._answers[self._place] = NO_FILE
        os._exit(0)

    def _note(self, pack: Pack, id: int) -> NoReturn:
        if self._has_answered:
            # The dataset catches every exception and tries again. It cannot be left, so the asking goes on from here.
            self._nested_calls += 1
            if self._nested_calls > _MOST_NESTED_CALLS:
                os._exit(_WANTS_NEW_PROCESS)
            self.ask_the_rest()
        if (key := self._keys.get(pack.fingerprint)) is None:
            key = self._keys[pack.fingerprint] = key_of(pack)
            if key not in self._known:
                self._found.write(f"{key} {pickle.dumps(pack).hex()}\n".encode())
        self._answers[self._place], self._has_answered = key << 32 | id, True
        raise _Stop
