"""A contender's process: `python -m peers.serve MODULE.CLASS`. Requests and replies are lines of JSON."""

import importlib
import json
import os
import sys
import threading
import time
import traceback
from typing import Any

from .contender import Batches, Contender, Job, Settings


def time_batches(job: Job, promised: int, batches: Batches) -> float:
    """Images a second, up to the last batch. Raises if the batches are not what the job asks for."""
    shapes = {(3, job.side, job.side), (job.side, job.side, 3)}
    dtype = "float32" if job.transform == "float" else "uint8"
    count = 0
    start = end = time.perf_counter()
    for images, labels in batches:
        end = time.perf_counter()
        shape = tuple(images.shape)
        if shape[1:] not in shapes or not len(labels) == shape[0] <= job.batch_size or dtype not in str(images.dtype):
            raise ValueError(f"it delivered a {images.dtype} batch of shape {shape} with {len(labels)} labels")
        count += shape[0]
    if count != promised:
        raise ValueError(f"it delivered {count} images, not {promised}")
    return count / (end - start)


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
        promised, batches = self._contender.read(images)
        return {"images": promised, "rate": time_batches(self._contender.job, promised, batches)}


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
