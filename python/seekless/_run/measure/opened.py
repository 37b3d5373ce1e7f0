"""Counts the image files that a dataset's code opens. A worker leaves its counts in a file, for its trainer to take."""

import contextlib
import functools
import json
import multiprocessing.util
import os
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from seekless._run.measure.costs import CostProfile
from seekless._run.measure.figures import Figures
from seekless._run.settings import run_folder

_SAVING_SECONDS = 0.5
_SAMPLED_FILES = 200  # whose folders and sizes are all noted. Later, one in so many is.
_PROFILED_FILES = range(3, 6)  # the first ones also pay for imports
_MOST_PROFILING_SHARE = 0.002


class Counter:
    def __init__(self, figures: Figures) -> None:
        self.figures = figures
        self._other_files = 0
        self._profile: CostProfile | None = None
        self._next_profile_at = 0.0

    def count(self, path: str, mirror: str | None, from_pack: bool) -> None:
        self.pause()
        figures = self.figures
        figures.files += 1
        if mirror is None:
            self._count_other(path)
            return
        figures.files_from_pack += from_pack
        figures.files_out_of_date += not from_pack
        if mirror not in figures.mirrored_folders:
            figures.mirrored_folders.append(mirror)

    def pause(self) -> None:
        """The dataset's code has finished with the latest file."""
        if self._profile is not None and threading.current_thread() is threading.main_thread():
            profile, self._profile = self._profile, None
            profile.stop()
            self.figures.replaceable_seconds += profile.seconds[True]
            self.figures.remaining_seconds += profile.seconds[False]
            self._next_profile_at = time.monotonic() + profile.own_seconds / _MOST_PROFILING_SHARE

    def _count_other(self, path: str) -> None:
        self._other_files += 1
        number, figures = self._other_files, self.figures
        if number < _SAMPLED_FILES or number % _SAMPLED_FILES == 0:
            with contextlib.suppress(OSError, ValueError):
                size = os.path.getsize(path)
                figures.sized_files += 1
                figures.sized_bytes += size
                figures.sized_jpeg_bytes += size * path.lower().endswith((".jpg", ".jpeg"))
                folder = os.path.dirname(path)
                if len(figures.other_folders) < 10 * _SAMPLED_FILES and folder not in figures.other_folders:
                    figures.other_folders.append(folder)
        is_rested = number > _PROFILED_FILES.stop and time.monotonic() > self._next_profile_at
        is_due = is_rested or number in _PROFILED_FILES
        if is_due and sys.getprofile() is None and threading.current_thread() is threading.main_thread():
            self._profile = CostProfile()


class _WorkersCounter(Counter):
    def __init__(self) -> None:
        super().__init__(Figures())
        self._save_at = 0.0
        multiprocessing.util.Finalize(None, self._save, exitpriority=0)  # a worker runs no atexit functions

    def count(self, path: str, mirror: str | None, from_pack: bool) -> None:
        if time.monotonic() > self._save_at and self.figures.files:
            self._save()
        super().count(path, mirror, from_pack)

    def _save(self) -> None:
        self.pause()
        figures, self.figures, self._save_at = self.figures, Figures(), time.monotonic() + _SAVING_SECONDS
        with contextlib.suppress(OSError), _file_of(os.getpid()).open("a") as file:
            file.write(json.dumps(vars(figures)) + "\n")


@functools.cache
def _counter_of_worker(_process: int) -> Counter:
    return _WorkersCounter()


class _Counting(threading.local):
    counter: Counter | None = None  # of the loader for which this thread is making a batch


counting = _Counting()
os.register_at_fork(after_in_child=lambda: setattr(counting, "counter", None))


def count(path: str, mirror: str | None, from_pack: bool) -> None:
    """`mirror` names the mirrored folder in which the file lies. Those opened outside a loader do not count."""
    if counting.counter is None:
        worker = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
        if worker is None or worker() is None:
            return
        counting.counter = _counter_of_worker(os.getpid())
    counting.counter.count(path, mirror, from_pack)


def note_native_decoding() -> None:
    if counting.counter is not None:
        counting.counter.figures.decoded_natively += 1


def _file_of(worker: int) -> Path:
    return run_folder() / f"worker-{worker}"


def take_counts(workers: Iterable[int], figures: Figures) -> None:
    for worker in workers:
        with contextlib.suppress(OSError, ValueError), _file_of(worker).open() as file:
            _file_of(worker).unlink()
            for line in file:
                figures.add(Figures(**json.loads(line)))
