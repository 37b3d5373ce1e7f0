"""torchvision's ImageFolder, on a pack."""

import contextlib
import importlib.util
import os
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from seekless import _arguments
from seekless._pack import Pack
from seekless.torch._files import FileLoader, Files
from seekless.torch._generators import separate_from_other_workers
from seekless.torch._split import Split

# Libraries ask isinstance(dataset, torchvision.datasets.ImageFolder) to find the labels.
if TYPE_CHECKING or importlib.util.find_spec("torchvision") is None:
    _Base = torch.utils.data.Dataset[tuple[Any, Any]]
else:
    from torchvision.datasets import ImageFolder as _Base

_Function = Callable[[Any], Any]


class ImageFolder(_Base):
    """Takes a pack where torchvision's takes a folder, and gives the same samples in the same order.

    The transform's leading steps run natively and the rest in Python. repr() shows where the split falls.
    """

    _split: Split | None = None
    _known_ids: tuple[list[Any], NDArray[np.int64] | None] | None = None

    def __init__(
        self,
        root: str | os.PathLike[str] | Pack,
        transform: Any = None,
        target_transform: _Function | None = None,
        loader: Callable[[str], Any] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        pack = root if isinstance(root, Pack) else Pack(root)
        self.root = pack.path if isinstance(root, Pack) else os.path.expanduser(root) if isinstance(root, str) else root
        self._files = Files(pack, _arguments.path(self.root))
        self.transform = transform
        self.target_transform = target_transform
        self.transforms = None
        self.loader: Any = loader
        self.extensions = None
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(
            self.root,
            class_to_idx=self.class_to_idx,
            extensions=None,
            is_valid_file=is_valid_file,
            allow_empty=allow_empty,
        )
        self.targets = [sample[1] for sample in self.samples]
        self.imgs = self.samples

    @property
    def pack(self) -> Pack:
        return self._files.pack

    def find_classes(self, directory: Any) -> tuple[list[str], dict[str, int]]:
        """The pack's. A subclass may give fewer, or other labels."""
        return list(self.pack.classes), {name: label for label, name in enumerate(self.pack.classes)}

    def make_dataset(
        self,
        directory: Any,
        class_to_idx: dict[str, int],
        extensions: tuple[str, ...] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        """(path, label) for each sample of the classes in `class_to_idx`, and for those without a class."""
        labels = {label: class_to_idx[name] for label, name in enumerate(self.pack.classes) if name in class_to_idx}
        labels[-1] = -1
        stored = zip(self._files.paths, self.pack.labels.tolist(), strict=True)
        samples = [(path, labels[label]) for path, label in stored if label in labels]
        chosen = [sample for sample in samples if is_valid_file(sample[0])] if is_valid_file else samples
        if extensions is not None:
            chosen = [sample for sample in chosen if sample[0].lower().endswith(tuple(extensions))]
        if not allow_empty and (emptied := {label for _, label in samples} - {label for _, label in chosen}):
            names = sorted(name for name, label in class_to_idx.items() if label in emptied)
            raise FileNotFoundError(
                f"is_valid_file accepts no file of the classes {', '.join(names[:10])} in {self.pack.path}. It can "
                "only go by a path, since the files are in the pack. If that is meant, pass allow_empty=True"
            )
        return chosen

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, target = self.samples[index]
        separate_from_other_workers()
        if self.loader.users is None and (found := self._files.locate(path, index)):
            sample = found[0].run(self._current_split(), found[1])
        else:
            sample = self.loader(path)
            if self.transform is not None:
                sample = self.transform(sample)
        return sample, target if self.target_transform is None else self.target_transform(target)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "loader" and not isinstance(value, FileLoader):
            value = FileLoader(self._files, value)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}", *self.extra_repr().splitlines()]
        if self.transform is not None:
            lines.append(f"Transform: {self.transform!r}")
        if self.target_transform is not None:
            lines.append(f"Target transform: {self.target_transform!r}")
        lines.append(
            str(self._current_split()) if self.loader.users is None else "Python: the loader, and all after it"
        )
        return f"Dataset {type(self).__name__}\n" + textwrap.indent("\n".join(lines), "    ")

    def extra_repr(self) -> str:
        return ""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_split", "_known_ids")}

    def _current_split(self) -> Split:
        split = self._split
        if split is None or not split.is_of(self.transform):
            split = self._split = Split(self.transform)
        return split

    def _ids(self) -> NDArray[np.int64] | None:
        """Aligned with `samples` as they are now. None unless all of them are in the pack."""
        with contextlib.suppress(ValueError, RuntimeError):  # from comparing arrays
            if self._known_ids is not None and isinstance(self.samples, list) and self._known_ids[0] == self.samples:
                return self._known_ids[1]
        samples = list(self.samples)
        ids = [
            self._files.id_of(s[0], place) if isinstance(s, tuple | list | np.ndarray) else None
            for place, s in enumerate(samples)
        ]
        found = None if None in ids else np.array(ids, np.int64)
        # A sample that is a list could be edited without our copy showing it.
        self._known_ids = (samples, found) if all(type(sample) is tuple for sample in samples) else None
        return found
