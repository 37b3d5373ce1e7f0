"""torchvision's ImageFolder, on a pack."""

import contextlib
import importlib.util
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from seekless import _arguments
from seekless._errors import UsageError
from seekless._pack import Pack, open_pack
from seekless._targets import Targets
from seekless.torch._dataset import joint
from seekless.torch._dataset.files import FileLoader, Files
from seekless.torch._dataset.recipe import Recipe
from seekless.torch._generators import separate_from_other_workers
from seekless.torch._recycling_collate import WorkerSample

# Libraries ask isinstance(dataset, torchvision.datasets.ImageFolder) to find the labels.
if TYPE_CHECKING or importlib.util.find_spec("torchvision") is None:
    _Base = torch.utils.data.Dataset[tuple[Any, Any]]
else:
    from torchvision.datasets import ImageFolder as _Base

_Function = Callable[[Any], Any]
_MOVES = "Crop|Resize|ShortestSize|ScaleJitter|Flip|Pad|ZoomOut|Rotation|Affine|Perspective|Elastic"


class ImageFolder(_Base):
    """Takes a pack where torchvision's takes a folder, and gives the same samples in the same order.

    The transform's leading steps run natively and the rest in Python. repr() shows where the split falls.

    target: a field's name or a list of names, whose values take the label's place.
    transforms: takes and returns (image, target), so that masks and boxes move with the image.
    cache_dir, cache_dir_bytes: as in seekless.Pack.
    """

    _splits: dict[str, Recipe] | None = None  # by the fingerprint of a pack that `samples` names
    _known_ids: tuple[list[Any], NDArray[np.int64] | None] | None = None

    def __init__(
        self,
        root: str | os.PathLike[str] | Pack,
        transform: Any = None,
        target_transform: _Function | None = None,
        loader: Callable[[str], Any] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
        *,
        target: str | Sequence[str] | None = None,
        transforms: Any = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_dir_bytes: int | None = None,
    ) -> None:
        pack = open_pack(root, cache_dir, cache_dir_bytes)
        if len(pack.parts) > 1:
            raise UsageError("an ImageFolder is of one pack. Add several up, as in ImageFolder(a) + ImageFolder(b)")
        named = pack.path if isinstance(root, Pack) or isinstance(pack.path, str) else root
        self.root = os.path.expanduser(named) if isinstance(named, str) else named
        self._files = Files(pack, _arguments.path(self.root))
        self.transform = transform
        self.target_transform = target_transform
        self.transforms = transforms
        self.target = target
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
        self._whole_transform()  # for its refusal
        if self._chosen and self._chosen.has_geometry:
            _warn_if_left_behind(transform, target_transform)

    @property
    def target(self) -> str | list[str] | None:
        return self._chosen.as_given if self._chosen else None

    @target.setter
    def target(self, names: str | Sequence[str] | None) -> None:
        self._chosen = None if names is None else Targets(names, self.pack)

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
        if class_to_idx == {name: label for label, name in enumerate(self.pack.classes)}:
            labels = {label: label for label in labels}  # two classes may have one name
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
        found = self._files.locate(path, index) if self.loader.users is None or self._chosen else None
        if found and self.loader.users is None:
            sample, target = found[0].run(self._current_split(found[0].pack), found[1], target)
        else:
            if self._chosen:
                if not found:
                    raise UsageError(f"{path!r} is in no pack, so it has no target {self._chosen}")
                _, target = found[0].run(Recipe(None, found[0].pack, self._chosen), found[1], target)
            sample, (transform, is_joint) = self.loader(path), self._whole_transform()
            if transform is not None:
                sample, target = joint.apply(transform, sample, target) if is_joint else (transform(sample), target)
        pair = sample, target if self.target_transform is None else self.target_transform(target)
        return pair if torch.utils.data.get_worker_info() is None else WorkerSample(pair)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "loader" and not isinstance(value, FileLoader):
            value = FileLoader(self._files, value)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}", *self.extra_repr().splitlines()]
        if self._chosen is not None:
            lines.append(f"Target: {self._chosen}")
        if (transform := self._whole_transform()[0]) is not None:
            lines.append(f"Transform: {transform!r}")
        if self.target_transform is not None:
            lines.append(f"Target transform: {self.target_transform!r}")
        lines.append(
            str(self._current_split(self.pack)) if self.loader.users is None else "Python: the loader, and all after it"
        )
        return f"Dataset {type(self).__name__}\n" + textwrap.indent("\n".join(lines), "    ")

    def extra_repr(self) -> str:
        return ""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_splits", "_known_ids")}

    def _whole_transform(self) -> tuple[Any, bool]:
        """And whether it takes the target too."""
        if self.transforms is None:
            return self.transform, False
        if self.transform is not None or self.target_transform is not None:
            raise UsageError("give either transforms=, or transform= and target_transform=")
        return self.transforms, True

    def _current_split(self, pack: Pack) -> Recipe:
        transform, is_joint = self._whole_transform()
        split = (self._splits or {}).get(pack.fingerprint)
        if split is None or not split.is_of(transform, self._chosen, is_joint):
            split = Recipe(transform, pack, self._chosen, is_joint)
            self._splits = {**(self._splits or {}), pack.fingerprint: split}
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


def _warn_if_left_behind(transform: Any, target_transform: Any) -> None:
    """A second transform can repeat a fixed move, but not a drawn one."""
    if move := re.search(
        rf"(Random\w*({_MOVES})|ScaleJitter|Elastic)\w*" if target_transform else rf"\w*({_MOVES})\w*", repr(transform)
    ):
        warnings.warn(
            f"{move[0]} in transform= moves the image but not its targets. To move both, pass it as transforms=",
            stacklevel=3,
        )
