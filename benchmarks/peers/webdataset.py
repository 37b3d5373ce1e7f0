"""WebDataset on shuffled tar shards, with torchvision's own decoder and v2 transforms, which beat Pillow."""

import multiprocessing
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import webdataset
from torch.utils.data import DataLoader, default_collate, get_worker_info

from .contender import Batches, Contender, Settings, round_up
from .torchvision import decode, tensor_transform

SHARD_IMAGES = 1000  # at most
SHUFFLE_IMAGES = 1000


class WebDataset(Contender):
    version = f"WebDataset {webdataset.__version__}"

    def convert(self) -> None:
        # As many equal shards for each worker, or some would idle at the end of an epoch.
        count = round_up(-(-len(self.samples) // SHARD_IMAGES), 2 * self.job.cores)
        self._shards: list[tuple[str, int]] = []
        for number in range(min(count, len(self.samples))):
            shard, samples = str(self.job.path(f"webdataset-{number:06}.tar")), self.samples[number::count]
            with webdataset.TarWriter(shard, encoder=False) as writer:
                for key, (path, label) in enumerate(samples):
                    writer.write({"__key__": str(key), "image": Path(path).read_bytes(), "label": b"%d" % label})
            self._shards.append((shard, len(samples)))

    def candidates(self) -> list[Settings]:
        # Large reads keep the workers from pulling a hard disk's head to and fro. More workers hide the waits for them.
        if self.job.cold:
            return [{"num_workers": 2 * self.job.cores, "buffer_bytes": 8 << 20}]
        return [{"num_workers": self.job.cores, "buffer_bytes": 1 << 20}]

    def start(self, buffer_bytes: int, **settings: Any) -> None:
        os.environ["GOPEN_BUFFER"] = str(buffer_bytes)
        transform = tensor_transform(self.job.transform)
        # Shared with the workers, which outlive an epoch: the numbers of the shards to read, then -1.
        self._order = order = multiprocessing.RawArray("i", len(self._shards))
        shards = self._shards

        def workers_shards() -> Iterator[dict[str, str]]:
            worker = get_worker_info()
            return ({"url": shards[number][0]} for number in order[worker.id :: worker.num_workers] if number >= 0)

        def to_sample(record: dict[str, Any]) -> tuple[torch.Tensor, int]:
            return transform(decode(torch.frombuffer(record["image"], dtype=torch.uint8))), int(record["label"])

        pipeline = webdataset.DataPipeline(
            workers_shards,
            webdataset.tarfile_to_samples(),
            webdataset.shuffle(SHUFFLE_IMAGES),
            webdataset.map(to_sample),
            webdataset.batched(self.job.batch_size, collation_fn=default_collate),
        )
        self._loader = DataLoader(pipeline, batch_size=None, persistent_workers=True, **settings)
        self._choose([0])
        for _ in self._loader:
            pass

    def read(self, images: int) -> tuple[int, Batches]:
        total = len(self._shards)
        wanted = round_up(-(-images * total // len(self.samples)), self._loader.num_workers)
        numbers = random.sample(range(total), min(total, wanted))
        self._choose(numbers)
        return sum(self._shards[number][1] for number in numbers), self._epoch()

    def _choose(self, numbers: list[int]) -> None:
        self._order[:] = numbers + [-1] * (len(self._shards) - len(numbers))

    def _epoch(self) -> Batches:
        yield from self._loader
