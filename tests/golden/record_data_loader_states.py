"""Records states of seekless.torch.DataLoader in mid-epoch, each with the batches that followed it.

`python record_data_loader_states.py FILE` wrote 0.2.0/data_loader_states.json with that release. The tests make the
same loaders with `make`.
"""

import json
import sys
from pathlib import Path

import torch
from torch.utils import data

from seekless import transforms as T
from seekless.torch import DataLoader, ImageFolder

GOLDEN = Path(__file__).parent


class Repeating(data.Sampler):
    """A sampler of a script's own, which that release followed in PyTorch's order."""

    def __init__(self, dataset):
        self.count = len(dataset)

    def __len__(self):
        return self.count

    def __iter__(self):
        order = torch.randperm(self.count, generator=torch.Generator().manual_seed(5))
        return iter(order.repeat_interleave(2)[: self.count].tolist())


def distributed(dataset, rank, **options):
    sampler = data.DistributedSampler(dataset, 3, rank, **options)
    sampler.set_epoch(2)
    return {"sampler": sampler}


CASES = {
    "shuffled": lambda dataset: {"shuffle": True},
    "shuffled, without the last batch": lambda dataset: {"shuffle": True, "drop_last": True},
    "unshuffled": lambda dataset: {},
    "subset": lambda dataset: {"sampler": data.SubsetRandomSampler(range(1, len(dataset), 2))},
    "weighted": lambda dataset: {"sampler": data.WeightedRandomSampler(range(len(dataset)), 50)},
    "rank 0 of 3": lambda dataset: distributed(dataset, 0),
    "rank 2 of 3, without the last batch": lambda dataset: distributed(dataset, 2, seed=9) | {"drop_last": True},
    "rank 1 of 3, unshuffled": lambda dataset: distributed(dataset, 1, shuffle=False),
    "a sampler of its own": lambda dataset: {"sampler": Repeating(dataset)},
    "a batch sampler of its own": lambda dataset: {
        "batch_size": 1,
        "batch_sampler": [[3, 1], [4, 1, 5], [9], [2, 6]],
    },
}


def make(case):
    parts = [ImageFolder(GOLDEN / name, [T.Resize((2, 2))]) for name in ("plain.pack", "resized.pack")]
    for number, part in enumerate(parts):
        part.samples = [(path, 1000 * number + index) for index, (path, _) in enumerate(part.samples)]
    dataset = parts[0] + data.Subset(parts[1], range(3, len(parts[1])))
    return DataLoader(dataset, window_bytes=4000, **{"batch_size": 4} | CASES[case](dataset))


def record(case):
    loader = make(case)
    batches = iter(loader)
    next(batches)
    return {"state": loader.state_dict(), "rest": [labels.tolist() for _, labels in batches]}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps({case: record(case) for case in CASES}) + "\n")
