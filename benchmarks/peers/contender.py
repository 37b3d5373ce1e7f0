"""What a contender is told, and what it must provide."""

import abc
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

CROP_SIDE = 224
RESIZE_SIDE = 256
TINY_SIDE = 32
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
TRANSFORMS = {
    "train": "RandomResizedCrop(224) + flip, to uint8",
    "eval": "Resize(256) + CenterCrop(224), to uint8",
    "float": "RandomResizedCrop(224) + flip + ToTensor + Normalize, to float32",
    "tiny": "a flip alone, on 32 x 32 JPEGs, to uint8",
}

Settings = dict[str, Any]
Batches = Iterator[tuple[Any, Any]]


@dataclasses.dataclass(frozen=True)
class Job:
    folder: str  # holds images/, images.pack and samples.json, and takes each contender's own files
    transform: str
    batch_size: int
    cores: int
    cold: bool

    def path(self, name: str) -> Path:
        return Path(self.folder) / name

    def samples(self) -> list[tuple[str, int]]:
        """Each image's path and label, in a shuffled order."""
        return [(path, label) for path, label in json.loads(self.path("samples.json").read_text())]

    @property
    def side(self) -> int:
        return TINY_SIDE if self.transform == "tiny" else CROP_SIDE


class Contender(abc.ABC):
    version: ClassVar[str]
    # Whether a part of an epoch runs at the rate of a whole one.
    steady: ClassVar[bool] = True
    # The only type that it can deliver, if it has no choice.
    dtype: ClassVar[str | None] = None

    def __init__(self, job: Job) -> None:
        self.job = job
        self.samples = job.samples()

    def convert(self) -> None:  # noqa: B027
        """Writes the images in the contender's own format, if it has one."""

    @abc.abstractmethod
    def candidates(self) -> list[Settings]:
        """The settings that may be the best. Where there are several, a trial picks one."""

    @abc.abstractmethod
    def start(self, **settings: Any) -> None:
        """Does the start-up, which is not timed, and leaves nothing running or fetched ahead."""

    @abc.abstractmethod
    def read(self, images: int) -> tuple[int, Batches]:
        """Returns how many images will come, which is `images` or a little more, and their batches.

        The clock runs from this call's return to the last batch. Once the iterator ends, nothing may be running.
        """


def torchvision_steps(transforms: Any, name: str) -> list[Any]:
    """A transform's geometry, from any module that has torchvision's names."""
    if name == "eval":
        return [transforms.Resize(RESIZE_SIDE), transforms.CenterCrop(CROP_SIDE)]
    crop = [] if name == "tiny" else [transforms.RandomResizedCrop(CROP_SIDE)]
    return [*crop, transforms.RandomHorizontalFlip()]


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
