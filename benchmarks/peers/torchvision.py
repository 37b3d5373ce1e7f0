"""ImageFolder + DataLoader: the classic way through Pillow, and with torchvision's own decoder and v2 transforms."""

import io
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import PIL.Image
import torch
import torchvision
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder
from torchvision.datasets.folder import default_loader
from torchvision.io import decode_image
from torchvision.transforms import v2

from .contender import MEAN, STD, Batches, Contender, Settings, round_up, torchvision_steps


def decode(source: str | torch.Tensor) -> torch.Tensor:
    return decode_image(source, mode="RGB")


def open_in_one_read(path: str) -> PIL.Image.Image:
    """Pillow itself reads a file in pieces, and on a busy hard disk each piece costs a seek."""
    return PIL.Image.open(io.BytesIO(Path(path).read_bytes())).convert("RGB")


def channels_last(image: torch.Tensor) -> torch.Tensor:
    """Both decoders give interleaved pixels. A batch of H x W x 3 saves transposing them."""
    return image.permute(1, 2, 0)


def tensor_transform(name: str) -> Callable[[torch.Tensor], torch.Tensor]:
    steps = torchvision_steps(v2, name)
    if name == "eval":
        return transforms.Compose([*steps, channels_last])
    # Resizing is fastest on interleaved pixels, but the flip and the arithmetic on planes.
    steps.insert(-1, torch.Tensor.contiguous)
    if name == "float":
        steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
    return transforms.Compose(steps)


class Torchvision(Contender):
    version = f"torchvision {torchvision.__version__}, Pillow {PIL.__version__}"

    def dataset(self) -> ImageFolder:
        name = self.job.transform
        floats = [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
        last = floats if name == "float" else [transforms.PILToTensor(), channels_last]
        transform = transforms.Compose(torchvision_steps(transforms, name) + last)
        loader = open_in_one_read if self.job.cold else default_loader
        return ImageFolder(self.job.path("images"), transform, loader=loader, allow_empty=True)

    def candidates(self) -> list[Settings]:
        # Many workers keep many requests queued, which the kernel sorts to shorten a hard disk's seeks.
        cores = self.job.cores
        counts = {cores, max(cores, 8), max(cores, 16)} if self.job.cold else {cores}
        return [{"num_workers": count} for count in sorted(counts)]

    def start(self, **settings: Any) -> None:
        self._order: list[int] = []
        self._loader = DataLoader(
            self.dataset(), self.job.batch_size, sampler=self._order, persistent_workers=True, **settings
        )
        self._order[:] = [0] * self._turn()
        for _ in self._loader:
            pass

    def read(self, images: int) -> tuple[int, Batches]:
        # The order of shuffle=True, cut short where each worker has had as many batches.
        total = len(self.samples)
        self._order[:] = random.sample(range(total), min(total, round_up(images, self._turn())))
        return len(self._order), self._epoch()

    def _epoch(self) -> Batches:
        yield from self._loader

    def _turn(self) -> int:
        return self._loader.num_workers * self.job.batch_size


class TorchvisionV2(Torchvision):
    version = f"torchvision {torchvision.__version__}"

    def dataset(self) -> ImageFolder:
        transform = tensor_transform(self.job.transform)
        return ImageFolder(self.job.path("images"), transform, loader=decode, allow_empty=True)
