"""A Loader that writes down what it delivers and can kill its process, to watch the examples without changing them.

As a script, it runs the example that OBSERVED_EXAMPLE names.
"""

import importlib
import json
import os
import signal
from pathlib import Path

import torch.distributed as dist

import seekless.torch

# With this file in the log folder, rank 1 dies once, when it asks for this batch of this epoch.
KILL_SWITCH, KILL_EPOCH, KILL_BATCH = "kill", 1, 3


class ObservedLoader(seekless.torch.Loader):
    def __init__(self, *args, **options):
        super().__init__(*args, **options, with_ids=True)
        self.log = Path(os.environ["OBSERVED_LOG"])
        self.split = "train" if options.get("shuffle") else "val"
        self.told_epoch = None

    def set_epoch(self, epoch):
        super().set_epoch(epoch)
        self.told_epoch = epoch

    def __iter__(self):
        for number, (images, labels, ids) in enumerate(super().__iter__()):
            place = (self.split, dist.get_rank(), self.told_epoch, number)
            if place == ("train", 1, KILL_EPOCH, KILL_BATCH) and (self.log / KILL_SWITCH).exists():
                (self.log / KILL_SWITCH).unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            with (self.log / f"{self.split}-{dist.get_rank()}.jsonl").open("a") as file:
                print(json.dumps([self.told_epoch, ids.tolist()]), file=file)
            yield images, labels


def batches(log, split, rank, epoch):
    """The ids of each batch that a rank got in an epoch."""
    lines = (log / f"{split}-{rank}.jsonl").read_text().splitlines()
    return [ids for told, ids in map(json.loads, lines) if told == epoch]


def assert_each_sample_once(log, split, epoch, samples):
    shares = [batches(log, split, rank, epoch) for rank in (0, 1)]
    assert len(shares[0]) == len(shares[1])
    assert sorted(sample for share in shares for batch in share for sample in batch) == list(range(samples))


def assert_resumed_in_mid_epoch(log, whole_log):
    whole, seen = (batches(folder, "train", 1, KILL_EPOCH) for folder in (whole_log, log))
    before, after = seen[:KILL_BATCH], seen[KILL_BATCH:]
    assert not (log / KILL_SWITCH).exists()
    assert before == whole[:KILL_BATCH]
    assert 0 < len(after) < len(whole)
    assert after == whole[-len(after) :]


def run_example(name):
    seekless.torch.Loader = ObservedLoader
    importlib.import_module(name).main()


if __name__ == "__main__":
    importlib.import_module("observed_loader").run_example(os.environ["OBSERVED_EXAMPLE"])
