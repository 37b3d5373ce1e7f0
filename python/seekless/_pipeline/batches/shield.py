"""Keeps from the workers the signals that the trainer handles.

Ctrl-C and a scheduler's signals go to every process of a job. A forked worker would run its copy of the trainer's
handler, and write a stale checkpoint over the good one. A worker that died would raise an error in the middle of the
trainer's saving.
"""

import multiprocessing
import os
import signal
from typing import Any

from seekless import _native
from seekless._pipeline.count.signals import SENT_TO_JOBS


class Shield:
    """Made in the trainer before the workers start."""

    def __init__(self, context: Any = None) -> None:
        self._trainer = os.getpid()
        self._starts_workers_itself = (context or multiprocessing).get_start_method() != "forkserver"
        self._signals = {number for number in SENT_TO_JOBS if callable(signal.getsignal(number))}
        self._held = self._signals - signal.pthread_sigmask(signal.SIG_BLOCK, [])

    def hold(self) -> None:
        """Workers that start now inherit the signals as blocked, which protects them until `enter_worker`."""
        if self._starts_workers_itself:  # a fork server would pass that on to every process that it ever starts
            signal.pthread_sigmask(signal.SIG_BLOCK, self._held)

    def release(self) -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, self._held)

    def enter_worker(self) -> None:
        if self._starts_workers_itself and os.getppid() != self._trainer:
            os._exit(0)  # PyTorch notices only a trainer that ends later than this
        for number in self._signals - {signal.SIGTERM}:
            signal.signal(number, signal.SIG_IGN)
        if signal.SIGTERM in self._signals:
            _native.heed_sigterm_only_from(self._trainer)  # which is how the trainer ends a worker that is stuck
        self.release()
