"""Puts a stopwatch on one of PyTorch's own iterators."""

import time
from typing import Any

import torch

from seekless._run.measure.watch import Stopwatch, Watch
from seekless._run.startup import note


def give_up(error: Exception) -> None:
    note(f"A DataLoader of torch {torch.__version__} ran as before, unmeasured, because Seekless met {error!r}.")


def measured(iterator: Any, loader: Any, started: float) -> Any:
    """The script gets PyTorch's own iterator, and may look into it."""
    try:
        workers = [worker.pid for worker in getattr(iterator, "_workers", ())]
        iterator._seekless_stopwatch = Stopwatch(Watch.of(loader), time.perf_counter() - started, workers)
    except Exception as error:
        give_up(error)
    return iterator
