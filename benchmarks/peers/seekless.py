"""Seekless, with its default settings."""

from typing import Any

import seekless
from seekless import transforms

from .contender import MEAN, STD, Batches, Contender, Settings, torchvision_steps


class Seekless(Contender):
    version = "Seekless"
    steady = False

    def candidates(self) -> list[Settings]:
        return [{"threads": self.job.cores}]

    def start(self, **settings: Any) -> None:
        loader_class = seekless.Loader
        steps = torchvision_steps(transforms, self.job.transform)
        if self.job.transform == "float":
            from seekless.torch import Loader as loader_class

            steps += [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
        self._loader = loader_class(self.job.path("images.pack"), self.job.batch_size, steps, shuffle=True, **settings)
        next(iter(self._loader))
        self._loader.close()

    def read(self, images: int) -> tuple[int, Batches]:
        return len(self.samples), self._epoch()

    def _epoch(self) -> Batches:
        yield from self._loader
        # This drops what was read ahead for the next epoch, so each run pays for planning and for starting threads.
        self._loader.close()
