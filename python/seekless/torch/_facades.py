"""What training scripts expect to find in a DataLoader's `dataset` and `sampler`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from seekless._loader import GuardedAttributes, Loader, new_loader_advice
from seekless._pack import Pack, name_of


class Dataset(GuardedAttributes):
    """Describes a loader's samples as ImageFolder would, in the order of unshuffled delivery. It reads no images."""

    _INSTEAD_OF_ASSIGNING: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["transform", "transforms"], "call loader.set_transform(...)"),
        **dict.fromkeys(["samples", "imgs", "ids"], "make a new loader with indices=dataset.ids[places]"),
        **dict.fromkeys(["classes", "class_to_idx"], "make a new loader with classes="),
        **dict.fromkeys(
            ["targets", "target_transform"],
            "map the labels in the training loop, or make a new loader with classes= or indices=",
        ),
        **dict.fromkeys(["root", "loader", "extensions"], "make a new loader on a pack of the files that you want"),
    }

    def __init__(
        self, pack: Pack, ids: NDArray[np.int64], labels: NDArray[np.int64], classes: list[str], transform: Any = None
    ) -> None:
        self._pack = pack
        self._labels = labels
        self._ids = ids
        self._ids.flags.writeable = False
        self._classes = classes
        self._transform = transform

    def __repr__(self) -> str:
        name = name_of(self._pack._source)
        return f"<seekless.torch.Dataset {name!r}: {len(self)} samples, {len(self._classes)} classes>"

    @property
    def transform(self) -> Any:
        """The transform that the loader was given."""
        return self._transform

    @property
    def ids(self) -> NDArray[np.int64]:
        """Each sample's id, which is its index in the ImageFolder."""
        return self._ids

    @property
    def classes(self) -> list[str]:
        return self._classes

    @cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self._classes)}

    def __len__(self) -> int:
        """The samples of all ranks together."""
        return len(self.ids)

    @cached_property
    def targets(self) -> list[int]:
        targets: list[int] = self._labels.tolist()
        return targets

    @cached_property
    def samples(self) -> list[tuple[str, int]]:
        """Lists (path, label) for each sample. The paths are relative to the source that was packed."""
        paths = self._pack.paths
        places = np.searchsorted(self._pack.ids, self.ids).tolist()
        return [(paths[place], label) for place, label in zip(places, self._labels.tolist(), strict=True)]

    @property
    def imgs(self) -> list[tuple[str, int]]:
        return self.samples


class Sampler(GuardedAttributes):
    """Lets a script call set_epoch, or list this rank's samples, as it would with a DistributedSampler."""

    _INSTEAD_OF_ASSIGNING: ClassVar[Mapping[str, str]] = {
        **new_loader_advice(["shuffle", "seed", "drop_last", "rank", "indices", "weights"]),
        **dict.fromkeys(["dataset", "data_source", "num_samples", "total_size"], "make a new loader with indices="),
        "num_replicas": "make a new loader with rank= and world_size=",
        "replacement": "make a new loader with weights=",
        "generator": "make a new loader with seed=",
        "epoch": "call set_epoch(...)",
    }

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __repr__(self) -> str:
        return f"<seekless.torch.Sampler of {self._loader!r}>"

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def __len__(self) -> int:
        """The samples that the loader's next iterator will deliver on this rank."""
        return len(self._loader.order())

    def __iter__(self) -> Iterator[int]:
        """Their indices in `dataset.samples`, in order."""
        ids = self._loader._reader().selected_ids()
        ids = np.sort(ids) if self._loader._options["by_id"] else ids
        by_id = np.argsort(ids)
        indices: list[int] = by_id[np.searchsorted(ids, self._loader.order(), sorter=by_id)].tolist()
        return iter(indices)
