"""SPDL's pipeline of threads on the files, with FFmpeg decoding, cropping, resizing and flipping each in one call."""

import importlib.metadata
import math
import random
from pathlib import Path
from typing import Any

import spdl.io
from spdl.pipeline import PipelineBuilder

from .contender import CROP_SIDE, Batches, Contender, Settings, round_up


def training_filter(width: int, height: int) -> str:
    """Draws as RandomResizedCrop and RandomHorizontalFlip do."""
    crop = ""
    for _ in range(10):
        area, ratio = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < across <= width and 0 < down <= height:
            crop = f"crop={across}:{down}:{random.randint(0, width - across)}:{random.randint(0, height - down)},"
            break
    flip = "hflip," if random.random() < 0.5 else ""
    return f"{crop}scale={CROP_SIDE}:{CROP_SIDE}:flags=bilinear,{flip}format=pix_fmts=rgb24"


def decode(sample: tuple[str, int]) -> tuple[Any, int]:
    packets = spdl.io.demux_image(Path(sample[0]).read_bytes())
    return spdl.io.decode_packets(packets, training_filter(packets.width, packets.height)), sample[1]


def collate(samples: list[tuple[Any, int]]) -> tuple[Any, list[int]]:
    images = spdl.io.to_numpy(spdl.io.convert_frames([frames for frames, _ in samples]))
    return images, [label for _, label in samples]


class Spdl(Contender):
    version = "SPDL " + importlib.metadata.version("spdl")

    def convert(self) -> None:
        if self.job.transform != "train":
            raise NotImplementedError("only the training crop to uint8 is set up for it")

    def candidates(self) -> list[Settings]:
        return [{"threads": max(16, self.job.cores) if self.job.cold else self.job.cores + 1}]

    def start(self, threads: int) -> None:
        self._threads = threads
        list(self.read(1)[1])

    def read(self, images: int) -> tuple[int, Batches]:
        samples = random.sample(self.samples, min(len(self.samples), round_up(images, self.job.batch_size)))
        stages = PipelineBuilder().add_source(samples).pipe(decode, concurrency=self._threads)
        pipeline = stages.aggregate(self.job.batch_size).pipe(collate).add_sink(3).build(num_threads=self._threads)
        return len(samples), self._epoch(pipeline)

    def _epoch(self, pipeline: Any) -> Batches:
        with pipeline.auto_stop():
            yield from pipeline
