"""TurboLoader's fused path on one tar. It gives only float32, and by default does not antialias."""

import contextlib
import itertools
import tarfile
from typing import Any

import numpy as np
import turboloader

from .contender import Batches, Contender, Settings, round_up


class TurboLoader(Contender):
    version = f"TurboLoader {turboloader.__version__}"
    dtype = "float32"

    def convert(self) -> None:
        if self.job.transform not in ("train", "float"):
            raise NotImplementedError("its fused path has only the training crop")
        with tarfile.open(self.job.path("turboloader.tar"), "w", format=tarfile.USTAR_FORMAT) as tar:
            for number, (path, _) in enumerate(self.samples):
                tar.add(path, f"{number:08}.jpg")
        self._labels = np.array([label for _, label in self.samples])

    def candidates(self) -> list[Settings]:
        return [{"num_workers": self.job.cores, "antialias": False}]

    def start(self, **settings: Any) -> None:
        self._settings = {"transform": turboloader.ImageNetNormalize() if self.job.transform == "float" else None}
        self._settings |= {"image_size": self.job.side, "output_format": "pytorch", "train_aug": True, **settings}
        self._seeds = itertools.count()
        list(self.read(1)[1])

    def read(self, images: int) -> tuple[int, Batches]:
        # A new loader each time, since the pages that an old one has mapped cannot be dropped from the cache.
        tar = str(self.job.path("turboloader.tar"))
        loader = turboloader.DataLoader(
            tar, self.job.batch_size, shuffle=True, seed=next(self._seeds), **self._settings
        )
        count = min(len(self.samples), round_up(images, self.job.batch_size))
        return count, self._epoch(loader, -(-count // self.job.batch_size))

    def _epoch(self, loader: Any, steps: int) -> Batches:
        with contextlib.closing(iter(loader)) as batches:
            for images, about in itertools.islice(batches, steps):
                yield images, self._labels[about["indices"]]
