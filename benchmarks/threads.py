"""How the decode pool scales, from RAM: with real images, and with 32 x 32 JPEGs, where coordination dominates."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from harness import (
    alternate,
    copy_dataset,
    cores,
    epoch_rate,
    make_pack,
    make_parser,
    report,
    scratch_folder,
    write_jpegs,
)
from torchvision import datasets
from torchvision import transforms as reference

import seekless
from seekless import transforms as T

TINY_IMAGES = 50_000


def seekless_run(pack: Path, transform: list[Any], threads: int) -> Callable[[], float]:
    loader = seekless.Loader(pack, 256, transform, shuffle=True, threads=threads)
    return lambda: epoch_rate(loader)


def unrelated_run(pack: Path, transform: list[Any]) -> Callable[[], float]:
    """Two loaders of one thread that share nothing. Virtual cores are often less than two whole ones."""
    halves = [seekless.Loader(pack, 256, transform, shuffle=True, threads=1, rank=n, world_size=2) for n in (0, 1)]

    def run() -> float:
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(epoch_rate, halves))

    return run


def main() -> None:
    arguments = make_parser(__doc__).parse_args()
    with scratch_folder(arguments.ram) as ram:
        pack = make_pack(copy_dataset(arguments.folder, ram / "real", arguments.copies), ram / "real.pack")
        crop = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
        runs = {f"threads={threads}": seekless_run(pack, crop, threads) for threads in sorted({cores(), 2, 1})[::-1]}
        runs["two unrelated loaders"] = unrelated_run(pack, crop)
        report("RandomResizedCrop(224) + flip", alternate(runs, arguments.rounds))

        once = write_jpegs(arguments.folder, ram / "once", side=32, quality=90)
        tiny = copy_dataset(once, ram / "tiny", max(1, TINY_IMAGES // len(list(once.glob("*/**/*.jpg")))))
        pack = make_pack(tiny, ram / "tiny.pack")
        runs = {f"threads={n}": seekless_run(pack, [T.RandomHorizontalFlip()], n) for n in (cores(), 16 * cores())}
        dataset = datasets.ImageFolder(
            tiny, reference.Compose([reference.RandomHorizontalFlip(), reference.PILToTensor()])
        )
        peer = torch.utils.data.DataLoader(dataset, 256, shuffle=True, num_workers=cores(), persistent_workers=True)
        report("32 x 32, flip", alternate({**runs, "torchvision": lambda: epoch_rate(peer)}, arguments.rounds))


if __name__ == "__main__":
    main()
