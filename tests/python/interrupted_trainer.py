"""Trainers that save a checkpoint when a signal stops them, and the check that resuming from it loses no sample.

`python interrupted_trainer.py PACK KIND RUNS` sends a real signal to each of RUNS trainers and their workers, at a
random moment, and prints what was lost and repeated.
"""

import collections
import contextlib
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import pytest
import torch
from fake_cuda import FakeCuda

import seekless
import seekless.torch
from seekless import transforms as T
from seekless._pipeline import upload

EPOCHS = 2
KINDS = {
    "numpy": (seekless.Loader, {"transform": T.RandomResizedCrop(32)}),
    "torch": (seekless.torch.Loader, {"transform": T.RandomResizedCrop(32)}),
    "device": (seekless.torch.Loader, {"transform": [T.RandomResizedCrop(32), T.ToTensor()], "device": "cuda"}),
    "workers": (seekless.torch.Loader, {"transform": lambda image: torch.tensor(image.size), "workers": 2}),
}


def make(pack, kind, batch_size=8, **options):
    loader, own = KINDS[kind]
    return loader(pack, batch_size, shuffle=True, with_ids=True, **own | options)


@contextlib.contextmanager
def machine_for(kind):
    with pytest.MonkeyPatch.context() as patch, FakeCuda(patch) if kind == "device" else contextlib.nullcontext():
        yield
    upload._side_stream.cache_clear()


def train(loader, trained, step=lambda: None):
    """A batch counts as trained on only at the end of its step."""
    for epoch in range(loader.next_epoch, EPOCHS):
        loader.set_epoch(epoch)
        for _, _, ids in loader:
            step()
            trained.append([epoch, ids.tolist()])


def lost_and_repeated(pack, trained, state, **options):
    """How many samples a run that resumes from `state` would leave out of their epoch, and how many it would repeat."""
    loader = make(pack, "numpy", **options | {"transform": None, "decode": False})
    ids = loader.order().tolist()
    loader.load_state_dict(state)
    counts = collections.Counter((epoch, id) for epoch, batch in trained for id in batch)
    for epoch in range(loader.next_epoch, EPOCHS):
        loader.set_epoch(epoch)
        counts.update((epoch, id) for *_, batch in loader for id in batch.tolist())
    return sum((epoch, id) not in counts for epoch in range(EPOCHS) for id in ids), counts.total() - len(counts)


class Preempted(Exception):
    pass


def preempt(_number, _frame):
    raise Preempted


def save_in_the_handler(number, run, save):
    def handler(_number, _frame):
        save()
        sys.exit()

    signal.signal(number, handler)
    with contextlib.suppress(SystemExit):
        run()


def save_in_except(number, run, save):
    signal.signal(number, signal.default_int_handler if number == signal.SIGINT else preempt)
    try:
        run()
    except (KeyboardInterrupt, Preempted):
        save()


def save_in_finally(number, run, save):
    signal.signal(number, lambda *_: sys.exit())
    with contextlib.suppress(SystemExit):
        try:
            run()
        finally:
            save()


def save_afterwards(number, run, save):
    signal.signal(number, signal.default_int_handler if number == signal.SIGINT else preempt)
    with contextlib.suppress(KeyboardInterrupt, Preempted):
        run()
    save()


STYLES = [save_in_the_handler, save_in_except, save_in_finally, save_afterwards]


def run_job(pack, kind, style, number, step_seconds, folder, progress):
    """Runs in a process group of its own, and writes a byte to `progress` when it starts and when it has finished."""
    loader, trained = make(pack, kind), []

    def run():
        os.write(progress, b".")
        train(loader, trained, lambda: time.sleep(step_seconds))
        os.write(progress, b".")
        time.sleep(5)  # for a signal that comes late

    def save():
        (folder / f"{os.getpid()}.json").write_text(json.dumps([trained, loader.state_dict()]))

    with machine_for(kind):
        style(number, run, save)


def interrupt_job(pack, kind, style, number, step_seconds, delay):
    """Signals after `delay`, or without one at the end. Returns the checkpoints by writer, and the time until then."""
    with tempfile.TemporaryDirectory() as folder:
        watch, progress = os.pipe()
        if (job := os.fork()) == 0:
            try:
                os.setpgid(0, 0)
                run_job(pack, kind, style, number, step_seconds, Path(folder), progress)
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        os.close(progress)
        os.read(watch, 1)
        start = time.monotonic()
        os.read(watch, 1) if delay is None else time.sleep(delay)
        os.killpg(job, number)
        seconds = time.monotonic() - start
        os.waitpid(job, 0)
        os.close(watch)
        saved = {int(path.stem): path.read_text() for path in Path(folder).iterdir()}
    return saved.pop(job, None), len(saved), seconds


def main(pack, kind, runs):
    warnings.simplefilter("ignore")
    with torch.profiler.record_function(""):
        pass  # its first use imports a module, and swallows any exception that a signal raises meanwhile
    draws = random.Random(0)
    # One trainer always waits for its batch, and the other is mostly in its step.
    lengths = {step: interrupt_job(pack, kind, save_in_except, signal.SIGINT, step, None)[2] for step in (0, 0.001)}
    totals = collections.Counter()
    for run in range(int(runs)):
        style, number, step = STYLES[run % 4], [signal.SIGINT, signal.SIGTERM][run // 4 % 2], draws.choice([*lengths])
        checkpoint, by_workers, _ = interrupt_job(pack, kind, style, number, step, draws.uniform(0, lengths[step]))
        totals.update(saved_by_workers=by_workers, unsaved=checkpoint is None)
        if checkpoint is not None:
            trained, state = json.loads(checkpoint)
            lost, repeated = lost_and_repeated(pack, trained, state)
            unfinished = sum(len(ids) for _, ids in trained) < EPOCHS * len(seekless.Pack(pack))
            totals.update(unfinished=unfinished, lost=lost > 0, repeated=repeated > 0, repeated_more=repeated > 8)
    print(json.dumps({name: int(count) for name, count in totals.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
