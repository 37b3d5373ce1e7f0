"""Asks any map-style dataset which packed file each index stands for.

A child process calls dataset[i], and stops it at the first packed file that it opens. The answers are only hints.
"""

import ast
import contextlib
import functools
import linecache
import mmap
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import warnings
import zlib
from collections.abc import Callable
from types import FrameType
from typing import IO, Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data._utils import worker
from tqdm import tqdm

from seekless import _handed
from seekless._pack import Pack
from seekless._pipeline.batches.seeds import seed_all
from seekless._pipeline.order.isolation import isolate

# Any other answer has the key of a pack in its upper half, and an id in its lower half.
NO_FILE, UNKNOWN = -1, -2

PATIENCE_SECONDS = 15.0  # for one index
_MOST_FAILED_CHILDREN = 2
_INDICES_FOR_A_CHILD = 4000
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
                    children[_start(_Asker(dataset, *share, set(packs), found), prepare)] = share
                time.sleep(pause := min(1.2 * pause, 0.1))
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


def _start(asker: "_Asker", prepare: Callable[[], None] | None) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # it is about threads, which PyTorch's forks have too
        child = os.fork()
    if child == 0:
        try:
            isolate(asker.found.fileno(), asker.answers.ctypes.data)
            sys.setrecursionlimit(50 * _MOST_NESTED_CALLS)
            torch.set_num_threads(1)
            seed_all(0)  # so that all ranks hear the same
            signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS)
            with contextlib.suppress(Exception):
                if prepare is not None:
                    prepare()
            asker.ask_the_rest()
        finally:
            os._exit(1)
    return child


@functools.cache
def _catch_alls(path: str) -> list[tuple[range, range | None]] | None:
    """The lines under each bare `except:` or mention of BaseException, and its handler's. None without the source."""
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return None
    found: list[tuple[range, range | None]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Try):
            handlers = (each for each in node.handlers if each.type is None or _names_base_exception(each.type))
            found += [(_lines_of(node.body), _lines_of(handler.body)) for handler in handlers]
        elif isinstance(node, ast.With) and any(map(_names_base_exception, node.items)):
            found.append((_lines_of(node.body), None))
    return found if tree.body else None


def _names_base_exception(node: ast.AST) -> bool:
    return "BaseException" in ast.unparse(node)


def _lines_of(body: list[ast.stmt]) -> range:
    return range(body[0].lineno, (body[-1].end_lineno or 0) + 1)


def _clear_way_for_stop(frame: FrameType | None) -> bool:
    """A dataset that caught the stop would take it for an unreadable file, and might store a black image for that.

    One handler can be made to raise it again. This returns False if there are more, or if it cannot tell.
    """
    handlers: list[tuple[FrameType, range | None]] = []
    while frame is not None and frame.f_code is not _Asker.ask_the_rest.__code__:
        if not str(frame.f_globals.get("__name__")).startswith("seekless."):
            known = _catch_alls(frame.f_code.co_filename)
            handlers += [(frame, None)] if known is None else [(frame, h) for at, h in known if frame.f_lineno in at]
        frame = frame.f_back
    if frame is None or not handlers:  # in another thread, there is no other way out
        return True
    (catching, lines), *others = handlers
    if others or lines is None:
        return False

    def stop_in_handler(frame: FrameType, event: str, _argument: object) -> Any:
        if event == "line" and frame.f_lineno in lines:
            raise _Stop  # which also ends the tracing
        return stop_in_handler

    catching.f_trace = stop_in_handler
    sys.settrace(lambda *_: None)
    return True


class _Stop(BaseException):
    pass


class _Asker:
    def __init__(
        self, dataset: Any, indices: NDArray[np.int64], answers: NDArray[np.int64], known: set[int], found: IO[bytes]
    ) -> None:
        self._dataset, self.answers, self._known, self.found = dataset, answers, known, found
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
                self.answers[self._place] = NO_FILE
        os._exit(0)

    def _note(self, pack: Pack, id: int) -> NoReturn:
        was_stopped = self._has_answered
        if not was_stopped:
            if (key := self._keys.get(pack.fingerprint)) is None:
                key = self._keys[pack.fingerprint] = key_of(pack)
                if key not in self._known:
                    self.found.write(f"{key} {pickle.dumps(pack).hex()}\n".encode())
            self.answers[self._place], self._has_answered = key << 32 | id, True
        if not was_stopped and _clear_way_for_stop(sys._getframe()):
            raise _Stop
        # The dataset catches every exception. It cannot be left, so the asking goes on from here.
        self._nested_calls += 1
        if self._nested_calls > _MOST_NESTED_CALLS:
            os._exit(_WANTS_NEW_PROCESS)
        self.ask_the_rest()
