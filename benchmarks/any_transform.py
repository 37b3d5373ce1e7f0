"""Transforms that projects write themselves, in Seekless's ImageFolder and DataLoader and in torchvision's, from RAM.

The part "memory" shows a worker's memory as it makes 100,000 samples.
"""

import os
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from harness import alternate, copy_dataset, cores, epoch_rate, make_pack, make_parser, scratch_folder
from PIL import Image, ImageFilter, ImageOps
from torchvision import transforms as T

from seekless.torch import DataLoader, ImageFolder

BICUBIC = T.InterpolationMode.BICUBIC
TO_FLOAT = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
COLORS = [T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8), T.RandomGrayscale(p=0.2)]


class Blur:
    def __call__(self, image: Image.Image) -> Image.Image:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))


class Solarize:
    def __call__(self, image: Image.Image) -> Image.Image:
        return ImageOps.solarize(image)


class TwoCrops:
    """The two views of MoCo v3 and BYOL."""

    def __init__(self) -> None:
        def view(*effects: Any) -> T.Compose:
            return T.Compose([T.RandomResizedCrop(224), *COLORS, *effects, T.RandomHorizontalFlip(), *TO_FLOAT])

        self.first = view(T.RandomApply([Blur()], p=1.0))
        self.second = view(T.RandomApply([Blur()], p=0.1), T.RandomApply([Solarize()], p=0.2))

    def __call__(self, image: Image.Image) -> list[Any]:
        return [self.first(image), self.second(image)]


class Sometimes:
    def __init__(self, step: Any, p: float) -> None:
        self.step, self.p = step, p

    def __call__(self, image: Image.Image) -> Any:
        return self.step(image) if random.random() < self.p else image


class TenViews:
    """The two large and eight small views of DINO."""

    def __init__(self) -> None:
        def view(side: int, scale: tuple[float, float], *effects: Any) -> T.Compose:
            crop = T.RandomResizedCrop(side, scale, interpolation=BICUBIC)
            return T.Compose([crop, T.Compose([T.RandomHorizontalFlip(), *COLORS]), *effects, T.Compose(TO_FLOAT)])

        self.first = view(224, (0.4, 1.0), Sometimes(Blur(), 1.0))
        self.second = view(224, (0.4, 1.0), Sometimes(Blur(), 0.1), Sometimes(Solarize(), 0.2))
        self.small = view(96, (0.05, 0.4), Sometimes(Blur(), 0.5))

    def __call__(self, image: Image.Image) -> list[Any]:
        return [self.first(image), self.second(image), *(self.small(image) for _ in range(8))]


def center_square(image: Image.Image, side: int = 256) -> Image.Image:
    """The crop of ADM and DiT."""
    while min(image.size) >= 2 * side:
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.BOX)
    factor = side / min(image.size)
    image = image.resize((round(image.width * factor), round(image.height * factor)), Image.Resampling.BICUBIC)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return Image.fromarray(np.array(image)[top : top + side, left : left + side])


class Preset:
    """A class around a Compose, as in torchvision's reference scripts."""

    def __init__(self) -> None:
        to_float = [T.PILToTensor(), T.ConvertImageDtype(torch.float32), TO_FLOAT[1]]
        self.transforms = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), *to_float])

    def __call__(self, image: Image.Image) -> Any:
        return self.transforms(image)


class SingleDrawCrop(T.RandomResizedCrop):
    """Draws once and cuts the result to the image, as MAE's crop does."""

    @staticmethod
    def get_params(image: Image.Image, scale: list[float], ratio: list[float]) -> tuple[int, int, int, int]:
        area = image.width * image.height * torch.empty(1).uniform_(*scale).item()
        aspect = torch.empty(1).uniform_(*torch.tensor(ratio).log()).exp().item()
        width, height = (
            min(round((area * aspect) ** 0.5), image.width),
            min(round((area / aspect) ** 0.5), image.height),
        )
        top, left = (torch.randint(spare + 1, (1,)).item() for spare in (image.height - height, image.width - width))
        return int(top), int(left), height, width


# Each recipe, with the share of the images that it runs on. Those that make several views take longer.
RECIPES = {
    "two crops": (TwoCrops(), 0.5),
    "ten views": (TenViews(), 0.25),
    "centre crop through NumPy": (T.Compose([T.Lambda(center_square), T.RandomHorizontalFlip(), *TO_FLOAT]), 1),
    "preset class": (Preset(), 1),
    "subclass of RandomResizedCrop": (
        T.Compose([SingleDrawCrop(224, interpolation=BICUBIC), T.RandomHorizontalFlip(), *TO_FLOAT]),
        1,
    ),
    "lambda after the flip": (
        T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), lambda x: x, *TO_FLOAT]),
        1,
    ),
}


def compare(source: Path, pack: Path, name: str, batch_size: int, rounds: int) -> None:
    transform, share = RECIPES[name]

    def rate(loader_class: Any, dataset: Any) -> Any:
        dataset.samples = dataset.samples[:: round(1 / share)]
        loader = loader_class(dataset, batch_size, shuffle=True, num_workers=cores())
        return lambda: epoch_rate(loader)

    contenders = {
        "both classes": rate(DataLoader, ImageFolder(pack, transform)),
        "ImageFolder in torch's DataLoader": rate(torch.utils.data.DataLoader, ImageFolder(pack, transform)),
        "torchvision": rate(torch.utils.data.DataLoader, torchvision.datasets.ImageFolder(source, transform)),
    }
    rates = alternate(contenders, rounds)
    print(name)
    for contender, value in rates.items():
        print(f"  {contender}: {value:,.0f} images/s, {value / rates['torchvision']:.2f} times torchvision", flush=True)


def with_own_memory(samples: list[Any]) -> tuple[int, int]:
    """Runs in the worker, and gives the number of samples and the worker's resident bytes."""
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    return len(samples), resident_pages * os.sysconf("SC_PAGE_SIZE")


def watch_memory(pack: Path, batch_size: int, samples: int = 100_000) -> None:
    dataset = ImageFolder(pack, TwoCrops())
    sampler = torch.utils.data.RandomSampler(dataset, replacement=True, num_samples=samples)
    batches = list(DataLoader(dataset, batch_size, sampler=sampler, num_workers=1, collate_fn=with_own_memory))
    for tenth in np.array_split(np.array(batches), 10):
        print(f"  a further {tenth[:, 0].sum():,} samples: at most {tenth[:, 1].max() / 1e6:,.0f} MB")


def main() -> None:
    parser = make_parser(__doc__, copies=20)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--parts", nargs="+", choices=[*RECIPES, "memory"], default=[*RECIPES, "memory"])
    arguments = parser.parse_args()
    with scratch_folder(arguments.ram) as ram:
        source = copy_dataset(arguments.folder, ram / "source", arguments.copies)
        pack = make_pack(source, ram / "train.pack")
        for part in arguments.parts:
            if part == "memory":
                watch_memory(pack, arguments.batch_size)
            else:
                compare(source, pack, part, arguments.batch_size, arguments.rounds)


if __name__ == "__main__":
    main()
