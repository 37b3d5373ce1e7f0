"""LitData on local chunks of the original files, with torchvision's own decoder and v2 transforms."""

from pathlib import Path
from typing import Any

import litdata
import torch
from litdata.streaming import Cache

from .contender import Batches, Contender, Settings, round_up
from .torchvision import decode, tensor_transform

CHUNK_IMAGES = 500  # at most; about the 64 MB that LitData recommends


def write_chunks(folder: Path, samples: list[tuple[str, int]], count: int) -> None:
    folder.mkdir()
    chunks = Cache(str(folder), chunk_size=-(-len(samples) // count))
    for key, (path, label) in enumerate(samples):
        chunks[key] = {"image": Path(path).read_bytes(), "label": label}
    chunks.done()
    chunks.merge()


class LitData(Contender):
    version = f"LitData {litdata.__version__}"
    steady = False

    def convert(self) -> None:
        count = round_up(-(-len(self.samples) // CHUNK_IMAGES), 2 * self.job.cores)
        write_chunks(self.job.path("litdata"), self.samples, count)

    def candidates(self) -> list[Settings]:
        return [{"num_workers": self.job.cores}]

    def start(self, **settings: Any) -> None:
        transform = tensor_transform(self.job.transform)

        def to_sample(record: dict[str, Any]) -> tuple[torch.Tensor, int]:
            return transform(decode(torch.frombuffer(record["image"], dtype=torch.uint8))), int(record["label"])

        dataset = litdata.StreamingDataset(str(self.job.path("litdata")), shuffle=True, transform=to_sample)
        self._loader = litdata.StreamingDataLoader(dataset, batch_size=self.job.batch_size, **settings)

    def read(self, images: int) -> tuple[int, Batches]:
        # Its workers are started for each epoch, so that none keeps a chunk mapped, and that takes them a moment.
        return len(self.samples), iter(self._loader)
