"""FFCV, on its own file of JPEGs encoded anew at quality 90 and at most 500 pixels a side."""

import importlib.metadata
from typing import Any

import ffcv
import numpy as np
from ffcv import fields, transforms
from ffcv.fields import decoders
from ffcv.loader import OrderOption
from PIL import Image

from .contender import CROP_SIDE, MEAN, RESIZE_SIDE, STD, Batches, Contender, Job, Settings

# The smallest allowed. Quasi-random order reads two pages for each image of a batch before it delivers the first.
PAGE_BYTES = 2 << 20


class _Images:
    def __init__(self, samples: list[tuple[str, int]]) -> None:
        self._samples = samples

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        path, label = self._samples[index]
        return Image.open(path).convert("RGB"), label


def _steps(job: Job) -> list[Any]:
    size = (job.side, job.side)
    if job.transform == "eval":
        return [decoders.CenterCropRGBImageDecoder(size, CROP_SIDE / RESIZE_SIDE)]
    if job.transform == "tiny":
        return [decoders.CenterCropRGBImageDecoder(size, 1.0), transforms.RandomHorizontalFlip()]
    steps = [decoders.RandomResizedCropRGBImageDecoder(size), transforms.RandomHorizontalFlip()]
    if job.transform == "float":
        steps.append(transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32))
    return steps


class Ffcv(Contender):
    version = "FFCV " + importlib.metadata.version("ffcv")
    # In quasi-random order it reads many pages before the first batch, and none towards the end.
    steady = False

    def convert(self) -> None:
        image = fields.RGBImageField(write_mode="jpg", max_resolution=500, jpeg_quality=90)
        path = str(self.job.path("ffcv.beton"))
        writer = ffcv.DatasetWriter(path, {"image": image, "label": fields.IntField()}, PAGE_BYTES, self.job.cores)
        writer.from_indexed_dataset(_Images(self.samples))

    def candidates(self) -> list[Settings]:
        order = "QUASI_RANDOM" if self.job.cold else "RANDOM"
        return [{"num_workers": self.job.cores, "order": order, "os_cache": not self.job.cold}]

    def start(self, order: str, **settings: Any) -> None:
        self._loader = ffcv.Loader(
            str(self.job.path("ffcv.beton")),
            self.job.batch_size,
            order=OrderOption[order],
            drop_last=False,
            pipelines={"image": _steps(self.job), "label": [decoders.IntDecoder()]},
            **settings,
        )
        # The first batch compiles the pipeline.
        iterator = iter(self._loader)
        next(iterator)
        iterator.close()
        iterator.join()

    def read(self, images: int) -> tuple[int, Batches]:
        return len(self.samples), self._epoch()

    def _epoch(self) -> Batches:
        yield from self._loader
