"""What training scripts expect to find in a DataLoader's `dataset` and `sampler`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from seekless._pack import Pack

if TYPE_CHECKING:
    from seekless.torch._loader import Loader


class Dataset:
    """Describes a loader's samples as ImageFolder would, in the order of unshuffled delivery. It reads no images."""

    def __init__(self, pack: Pack, ids: NDArray[np.int64], labels: NDArray[np.int64], classes: list[str]) -> None:
        self._pack = pack
        self._labels = labels
        self.ids = ids
        """Each sample's id, which is its index in the ImageFolder."""
        self.classes = classes
        self.class_to_idx = {name: label for label, name in enumerate(classes)}

    def __len__(self) -> int:
        """The samples of all ranks together."""
        return len(self.ids)

    @cached_property
    def targets(self) -> list[int]:
        targets: list[int] = self._labels.tolist()
        return targets

    @cached_property
    def samples(self) -> list[tuple[str, int]]:
        """(path, label), with paths relative to the source that was packed."""
        paths = self._pack.paths
        places = np.searchsorted(self._pack.ids, self.ids).tolist()
        return [(paths[place], label) for place, label in zip(places, self._labels.tolist(), strict=True)]

    @property
    def imgs(self) -> list[tuple[str, int]]:
        return self.samples


class Sampler:
    """Stands where a DistributedSampler would."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def __len__(self) -> int:
        """The samples that the loader's next iterator will deliver on this rank."""
        return len(self._loader.order())

    def __iter__(self) -> Iterator[int]:
        """Their indices in `dataset.samples`, in order."""
        ids = self._loader.dataset.ids
        by_id = np.argsort(ids)
        indices: list[int] = by_id[np.searchsorted(ids, self._loader.order(), sorter=by_id)].tolist()
        return iter(indices)
