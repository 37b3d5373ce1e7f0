"""A contender's process: `python -m peers.serve MODULE.CLASS`. Requests and replies are lines of JSON."""

import importlib
import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from .contender import Batches, Contender, Job, Settings


def idle_seconds() -> float:
    """How long this process's cores have been idle or waiting for a disk, in all."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = map(str.split, Path("/proc/stat").read_text().splitlines())
    return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")


def time_batches(contender: Contender, promised: int, batches: Batches) -> dict[str, Any]:
    """Times up to the last batch. Raises if the batches are not what the job asks for."""
    job = contender.job
    shapes = {(3, job.side, job.side), (job.side, job.side, 3)}
    dtype = contender.dtype or ("float32" if job.transform == "float" else "uint8")
    count = 0
    idle_before = idle_after = idle_seconds()
    start = end = time.perf_counter()
    for images, labels in batches:
        end = time.perf_counter()
        shape = tuple(images.shape)
        if shape[1:] not in shapes or not len(labels) == shape[0] <= job.batch_size or dtype not in str(images.dtype):
            raise ValueError(f"it delivered a {images.dtype} batch of shape {shape} with {len(labels)} labels")
        count += shape[0]
        if count == promised:
            idle_after = idle_seconds()
    if count != promised:
        raise ValueError(f"it delivered {count} images, not {promised}")
    idle = (idle_after - idle_before) / job.cores / (end - start)
    return {"images": count, "rate": count / (end - start), "idle": min(idle, 1.0)}


class Server:
    """Each method is a request."""

    def open(self, job: dict[str, Any]) -> dict[str, Any]:
        module, name = sys.argv[1].split(".")
        contender: Contender = getattr(importlib.import_module(f"peers.{module}"), name)(Job(**job))
        self._contender = contender
        contender.convert()
        return {"version": contender.version, "steady": contender.steady, "candidates": contender.candidates()}

    def start(self, settings: Settings) -> dict[str, Any]:
        self._contender.start(**settings)
        return {}

    def run(self, images: int) -> dict[str, Any]:
        return time_batches(self._contender, *self._contender.read(images))


def die(failure: threading.ExceptHookArgs) -> None:
    """A loader whose thread has died would wait for its next batch for ever."""
    traceback.print_exception(failure.exc_value)
    os._exit(1)


def main() -> None:
    threading.excepthook = die
    # What the libraries print must not get among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    server = Server()
    for line in sys.stdin:
        request, arguments = json.loads(line)
        try:
            reply = getattr(server, request)(**arguments)
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
