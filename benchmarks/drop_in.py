"""seekless.torch's ImageFolder and DataLoader, in a script written for torchvision's. The disk's part needs root."""

import shutil
import time
from pathlib import Path
from typing import Any

import torch
import torchvision
from harness import (
    alternate,
    copy_dataset,
    cores,
    epoch_rate,
    make_pack,
    make_parser,
    pack_bytes,
    scratch_folder,
)
from simulated_disk import SimulatedDisk, sequential_rate
from torchvision import transforms as T

from seekless.torch import DataLoader, ImageFolder

TO_FLOAT = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
CLASSIC = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), *TO_FLOAT])
WITH_LAMBDA = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), lambda image: image, *TO_FLOAT])
VALIDATION = T.Compose([T.Resize(256), T.CenterCrop(224), *TO_FLOAT])


def from_ram(source: Path, pack: Path, batch_size: int, rounds: int) -> None:
    def rate(loader_class: Any, dataset: Any) -> Any:
        loader = loader_class(dataset, batch_size, shuffle=True, num_workers=cores())
        return lambda: epoch_rate(loader)

    contenders = {
        "both classes": rate(DataLoader, ImageFolder(pack, CLASSIC)),
        "ImageFolder in torch's DataLoader": rate(torch.utils.data.DataLoader, ImageFolder(pack, CLASSIC)),
        "both, with a lambda after the flip": rate(DataLoader, ImageFolder(pack, WITH_LAMBDA)),
        "ImageFolder alone, with the lambda": rate(torch.utils.data.DataLoader, ImageFolder(pack, WITH_LAMBDA)),
        "torchvision": rate(torch.utils.data.DataLoader, torchvision.datasets.ImageFolder(source, CLASSIC)),
    }
    rates = alternate(contenders, rounds)
    for name, value in rates.items():
        print(f"{name}: {value:,.0f} images/s, {value / rates['torchvision']:.2f} times torchvision")


def from_disk(disk: SimulatedDisk, pack: Path, batch_size: int, rounds: int) -> None:
    def megabytes_passed(shuffle: bool) -> float:
        """A second, counting the whole pack, since the head passes over what is left out."""
        disk.slow()
        dataset: Any = ImageFolder(pack, CLASSIC if shuffle else VALIDATION)
        if shuffle:
            dataset, _ = torch.utils.data.random_split(dataset, [0.8, 0.2])
        start = time.perf_counter()
        epoch_rate(DataLoader(dataset, batch_size, shuffle, num_workers=cores()))
        return pack_bytes(pack) / (time.perf_counter() - start) / 1e6

    def sequential() -> float:
        disk.slow()
        return sequential_rate(pack) / 1e6

    contenders = {
        "sequential": sequential,
        "a shuffled 80% random_split": lambda: megabytes_passed(True),
        "unshuffled": lambda: megabytes_passed(False),
    }
    rates = alternate(contenders, rounds, warm_up=False)
    for name, value in rates.items():
        print(f"{name}: {value:,.0f} MB/s, {value / rates['sequential']:.1%} of the sequential rate")


def main() -> None:
    parser = make_parser(__doc__, copies=30)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--parts", nargs="+", choices=["ram", "disk"], default=["ram", "disk"])
    arguments = parser.parse_args()
    with scratch_folder(arguments.scratch) as scratch, scratch_folder(arguments.ram) as ram:
        source = copy_dataset(arguments.folder, ram / "source", arguments.copies)
        pack = make_pack(source, ram / "train.pack")
        if "ram" in arguments.parts:
            from_ram(source, pack, arguments.batch_size, arguments.rounds)
        if "disk" in arguments.parts:
            with SimulatedDisk(scratch / "disk", 2 + (pack_bytes(pack) >> 30)) as disk:
                from_disk(disk, shutil.copytree(pack, disk.path / "train.pack"), arguments.batch_size, arguments.rounds)


if __name__ == "__main__":
    main()
