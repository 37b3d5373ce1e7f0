"""SDXL's nine buckets: from RAM against Pillow in workers, and from the cold simulated hard disk, which needs root."""

import collections
import functools
import math
import multiprocessing
import random
import shutil
import time
from pathlib import Path
from typing import Any

import harness
import numpy as np
import torch
import torchvision
from PIL import Image
from simulated_disk import SimulatedDisk, sequential_rate

import seekless.torch

WIDE = [(896, 1152), (832, 1216), (768, 1344), (640, 1536)]
BUCKETS = [(1024, 1024), *WIDE, *(bucket[::-1] for bucket in WIDE)]
BATCH_SIZE = 16
BATCHES_IN_WINDOW = 50
TARGETS = ["label", "original_size", "crop_top_left"]


class InPillow(torch.utils.data.Dataset[Any]):
    """The same work as training scripts do it."""

    def __init__(self, folder: Path, buckets: list[tuple[int, int]], transform: Any) -> None:
        self.samples, self.transform = torchvision.datasets.ImageFolder(folder).samples, transform
        self.buckets = []
        for path, _ in self.samples:
            with Image.open(path) as image:
                distances = [abs(math.log(image.width * height / image.height / width)) for height, width in buckets]
            self.buckets.append(buckets[np.argmin(distances)])

    def batches(self) -> list[list[int]]:
        groups = collections.defaultdict(list)
        for index in random.sample(range(len(self.samples)), len(self.samples)):
            groups[self.buckets[index]].append(index)
        return [group[i : i + BATCH_SIZE] for group in groups.values() for i in range(0, len(group), BATCH_SIZE)]

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        (path, label), (height, width) = self.samples[index], self.buckets[index]
        image = Image.open(path).convert("RGB")
        scale = max(height / image.height, width / image.width)
        resized = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.BILINEAR)
        top, left = random.randint(0, resized.height - height), random.randint(0, resized.width - width)
        pixels = self.transform(resized.crop((left, top, left + width, top + height)))
        return pixels, label, torch.tensor([image.height, image.width]), torch.tensor([top, left])


def image_rate(loader: Any) -> float:
    start = time.perf_counter()
    return sum(len(batch[0]) for batch in loader) / (time.perf_counter() - start)


def from_ram(arguments: Any) -> None:
    steps = torchvision.transforms
    transform = steps.Compose([steps.ToTensor(), steps.Normalize([0.5], [0.5])])
    with harness.scratch_folder(arguments.ram) as ram:
        source = harness.copy_dataset(arguments.folder, ram / "source", arguments.copies)
        pack = harness.make_pack(source, ram / "pack")
        for divisor in (1, 4):
            buckets = [(height // divisor, width // divisor) for height, width in BUCKETS]
            dataset = InPillow(source, buckets, transform)
            loaders = {
                "Seekless": seekless.torch.Loader(
                    pack, BATCH_SIZE, transform, shuffle=True, buckets=buckets, target=TARGETS
                ),
                "Pillow": torch.utils.data.DataLoader(
                    dataset, batch_sampler=dataset.batches(), num_workers=harness.cores(), persistent_workers=True
                ),
            }
            contenders = {name: functools.partial(image_rate, loader) for name, loader in loaders.items()}
            harness.report(f"Buckets of about {buckets[0]}, float32", harness.alternate(contenders, arguments.rounds))


def read_as_rank(pack: Path, options: dict[str, Any], barrier: Any, sizes: Any) -> None:
    loader = seekless.Loader(pack, BATCH_SIZE, shuffle=True, decode=False, cache_bytes=0, **options)
    barrier.wait()
    own = [len(labels) for _, labels in loader]
    loader.close()
    sizes.put(own)


def cold_epoch(disk: SimulatedDisk, pack: Path, ranks: int, options: dict[str, Any]) -> tuple[float, str]:
    """The rate in bytes of the pack a second, and a description of the reads and the batches."""
    disk.slow()
    barrier, queue = multiprocessing.Barrier(ranks + 1), multiprocessing.Manager().Queue()
    places = [options | {"rank": rank, "world_size": ranks} for rank in range(ranks)]
    processes = [multiprocessing.Process(target=read_as_rank, args=(pack, place, barrier, queue)) for place in places]
    for process in processes:
        process.start()
    barrier.wait()
    start = time.perf_counter()
    sizes = [size for _ in processes for size in queue.get()]
    seconds = time.perf_counter() - start
    for process in processes:
        process.join()
    total, counters = harness.pack_bytes(pack), disk.counters()
    full = sizes.count(BATCH_SIZE) / len(sizes)
    return total / seconds, f"{counters.bytes / total:.3f} times its bytes, {counters.seeks} seeks, {full:.1%} full"


def from_disk(arguments: Any) -> None:
    with harness.scratch_folder(arguments.scratch) as scratch:
        made = harness.make_pack(
            harness.copy_dataset(arguments.folder, scratch / "source", arguments.copies), scratch / "pack"
        )
        window_bytes = BATCHES_IN_WINDOW * BATCH_SIZE * harness.pack_bytes(made) // len(seekless.Pack(made))
        with SimulatedDisk(scratch / "disk", 2 + (harness.pack_bytes(made) >> 30)) as disk:
            pack = Path(shutil.copytree(made, disk.path / "pack"))
            disk.slow()
            limit = sequential_rate(pack, 1 << 30)
            print(f"{harness.pack_bytes(made) / 1e9:.2f} GB, decode=False, at best {limit / 1e6:.0f} MB/s")
            for ranks in (1, 8):
                for name, buckets in (("buckets", BUCKETS), ("no buckets", None)):
                    for seed in range(arguments.rounds):
                        options = {"buckets": buckets, "seed": seed, "window_bytes": window_bytes}
                        rate, reads = cold_epoch(disk, pack, ranks, options)
                        print(f"  {ranks} ranks, {name}: {rate / limit:.1%} of that, {reads}", flush=True)


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("--disk", action="store_true", help="read from the simulated disk; give it --copies 30 or more")
    arguments = parser.parse_args()
    (from_disk if arguments.disk else from_ram)(arguments)


if __name__ == "__main__":
    main()
