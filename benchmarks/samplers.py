"""Samplers and datasets of a script's own, in seekless.torch.DataLoader. The disk's part needs root.

On the cold simulated hard disk, every loader has no cache and a window of a tenth of the pack.
"""

import csv
import multiprocessing
import os
import random
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import alternate, copy_dataset, cores, epoch_rate, make_pack, make_parser, pack_bytes, scratch_folder
from simulated_disk import SimulatedDisk, sequential_rate
from timm.data.distributed_sampler import RepeatAugSampler
from torch.utils import data
from torchvision import transforms as T

import seekless
from seekless.torch import DataLoader, ImageFolder

CROP = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.PILToTensor()])
LARGE = 1_300_000  # samples


class Thrice(data.Sampler[int]):
    """Gives each sample to three ranks in turn, and cuts the epoch down to a multiple of 256 samples."""

    def __init__(self, dataset: Any, ranks: int, rank: int) -> None:
        self.count, self.ranks, self.rank, self.epoch = len(dataset), ranks, rank, 0

    def __len__(self) -> int:
        return self.count // 256 * 256 // self.ranks

    def __iter__(self) -> Iterator[int]:
        order = torch.randperm(self.count, generator=torch.Generator().manual_seed(self.epoch))
        return iter(order.repeat_interleave(3)[self.rank :: self.ranks][: len(self)].tolist())


class Table(data.Dataset[tuple[Any, int]]):
    def __init__(self, pack: Path, table: Path) -> None:
        self.pack = seekless.Pack(pack)
        with table.open() as file:
            self.rows = list(csv.reader(file))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, label = self.rows[index]
        return CROP(self.pack.open(path).convert("RGB")), int(label)


def write_table(pack: Path, table: Path, rows: Callable[[list[Any]], list[Any]]) -> Path:
    opened = seekless.Pack(pack)
    with table.open("w") as file:
        csv.writer(file).writerows(rows(list(zip(opened.paths, opened.labels.tolist(), strict=True))))
    return table


def uncached(pack: Path) -> dict[str, int]:
    return {"window_bytes": pack_bytes(pack) // 10, "cache_bytes": 0}


def train_as_rank(pack: Path, kind: Any, ranks: int, rank: int, barrier: Any, results: Any) -> None:
    """The ranks meet at each step, as they do for their gradients."""
    dataset = ImageFolder(pack, CROP)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{results}.store", world_size=ranks, rank=rank)
    loader = DataLoader(dataset, 32, sampler=kind(dataset, ranks, rank), **uncached(pack))
    barrier.wait()
    start, images = time.perf_counter(), 0
    for _, labels in loader:
        images += len(labels)
        barrier.wait()
    if rank == 0:
        results.write_text(str(ranks * images / (time.perf_counter() - start)))
    torch.distributed.destroy_process_group()


def on_the_disk(disk: SimulatedDisk, pack: Path, scratch: Path, rounds: int) -> None:
    table = write_table(pack, scratch / "most.csv", lambda rows: random.Random(0).sample(rows, len(rows) * 4 // 5))
    samples, multiples = len(seekless.Pack(pack)), {}

    def sequential() -> float:
        disk.slow()
        return sequential_rate(pack) / pack_bytes(pack) * samples

    def repeated(kind: Any, ranks: int) -> float:
        disk.slow()
        barrier, results = multiprocessing.Barrier(ranks), scratch / f"rate-{time.monotonic_ns()}"
        jobs = [
            multiprocessing.Process(target=train_as_rank, args=(pack, kind, ranks, rank, barrier, results))
            for rank in range(ranks)
        ]
        for job in jobs:
            job.start()
        for job in jobs:
            job.join()
        multiples[f"{kind.__name__} on {ranks}"] = disk.counters().bytes / pack_bytes(pack)
        return float(results.read_text())

    def most_rows() -> float:
        """It counts the samples that are passed over too, and the time that learning the files takes."""
        disk.slow()
        return epoch_rate(DataLoader(Table(pack, table), 64, True, num_workers=cores(), **uncached(pack))) * 5 / 4

    contenders: dict[str, Callable[[], float]] = {"sequential": sequential, "a shuffled 80% of a CSV": most_rows}
    for kind in (RepeatAugSampler, Thrice):
        for ranks in (1, 2, 8):
            contenders[f"{kind.__name__} on {ranks}"] = lambda kind=kind, ranks=ranks: repeated(kind, ranks)
    rates = alternate(contenders, rounds, warm_up=False)
    for name, rate in rates.items():
        read = f", reading {multiples[name]:.2f} times the pack" if name in multiples else ""
        print(f"{name}: {rate:,.0f} images/s, {rate / rates['sequential']:.0%} of the sequential rate{read}")


def at_scale(scratch: Path) -> None:
    """On a pack of tiny images, since only their number matters here."""
    pack, picture = scratch / "large.pack", b"P6 2 2 255 " + bytes(12)
    with seekless.Writer(pack, classes=["only"]) as writer:
        for number in range(LARGE):
            writer.add(picture, 0, path=f"{number}.ppm")

    def first_batch(name: str, dataset: Any, kind: Any = DataLoader) -> None:
        start = time.perf_counter()
        next(iter(kind(dataset, 256, shuffle=True)))
        print(f"{name}: {time.perf_counter() - start:.1f} s to the first batch")

    table = Table(pack, write_table(pack, scratch / "all.csv", lambda rows: rows))
    first_batch("a CSV of 1.3 million rows, whose files are learned", table)
    first_batch("the same in a later epoch", table)
    folder = ImageFolder(pack, CROP)
    first_batch("an ImageFolder", folder)
    for count in (10, 1000):
        subsets = data.ConcatDataset(data.Subset(folder, range(part, LARGE, count)) for part in range(count))
        first_batch(f"{count} Subsets", subsets)
    first_batch("1000 Subsets in PyTorch's DataLoader", subsets, data.DataLoader)

    window = pack_bytes(pack) // 1000
    plan = seekless.Loader(pack, 256, decode=False, shuffle=True, window_bytes=window)
    samplers = {"a sampler of the script's own": type("Own", (data.RandomSampler,), {})(folder)}
    samplers["RepeatAugSampler, rank 0 of 8"] = RepeatAugSampler(folder, 8, 0)
    orders = {"Loader": (plan, plan.order)}
    for name, sampler in samplers.items():
        DataLoader(folder, 256, sampler=sampler, window_bytes=window)
        orders[name] = (sampler, lambda sampler=sampler: list(sampler))
    for name, (counter, order) in orders.items():
        first = order()
        getattr(counter, "set_epoch", abs)(1)
        print(f"{name}: {meeting_again(first, order()):.2%} of the pairs in a batch meet again in the next epoch")


def meeting_again(first: Any, second: Any) -> float:
    batches = np.reshape(first[: len(first) // 256 * 256], (-1, 256))
    later = np.full(LARGE, -1)
    later[second] = np.arange(len(second)) // 256
    counts = np.concatenate([np.unique(row[row >= 0], return_counts=True)[1] for row in later[batches]])
    return float((counts * (counts - 1)).sum() / (batches.size * 255))


def main() -> None:
    parser = make_parser(__doc__, copies=30)
    parser.add_argument("--parts", nargs="+", choices=["disk", "scale"], default=["disk", "scale"])
    arguments = parser.parse_args()
    with scratch_folder(arguments.scratch) as scratch, scratch_folder(arguments.ram) as ram:
        if "scale" in arguments.parts:
            at_scale(scratch)
        if "disk" in arguments.parts:
            pack = make_pack(copy_dataset(arguments.folder, ram / "source", arguments.copies), ram / "train.pack")
            with SimulatedDisk(scratch / "disk", 2 + (pack_bytes(pack) >> 30)) as disk:
                on_the_disk(disk, shutil.copytree(pack, disk.path / "train.pack"), scratch, arguments.rounds)


if __name__ == "__main__":
    main()
