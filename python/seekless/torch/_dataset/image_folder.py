"""torchvision's ImageFolder, on a pack."""

import contextlib
import functools
import importlib.util
import os
import textwrap
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from seekless import _arguments
from seekless._errors import UsageError
from seekless._images.stand_ins import accelerated, lender_of, original_of
from seekless._pack import Pack, open_pack
from seekless._pipeline.batches.seeds import separate_from_other_workers
from seekless._targets import Targets
from seekless.torch._dataset.alignment import check_alignment
from seekless.torch._dataset.files import FileLoader, Files
from seekless.torch._dataset.recipe import Recipe

# Libraries ask isinstance(dataset, torchvision.datasets.ImageFolder) to find the labels.
if TYPE_CHECKING or importlib.util.find_spec("torchvision") is None:
    _Base = torch.utils.data.Dataset[tuple[Any, Any]]
else:
    from torchvision.datasets import ImageFolder as _Base

_Function = Callable[[Any], Any]


class ImageFolder(_Base):
    """Takes a pack where torchvision's takes a folder, and gives the same samples in the same order.

    The steps that Seekless knows run natively, wherever they stand in the transform. repr() says which those are.

    `target` is a field's name or a list of names, whose values take the label's place.
    `transforms` takes and returns (image, target), so that masks and boxes move with the image.
    pixels: "stored" gives the transform a tensor of the file's own bands and type. See docs/guide/deep-pixels.md.
    `cache_dir` and `cache_dir_bytes` work as in seekless.Pack.
    """

    _chosen: Targets | None = None
    _pixels: str | None = None
    _was_given_transforms = False
    _recipes: dict[str, Recipe] | None = None  # by the fingerprint of a pack that `samples` names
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
        pixels: Literal["stored", "rgb"] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_dir_bytes: int | None = None,
    ) -> None:
        pack = open_pack(root, cache_dir, cache_dir_bytes)
        if len(pack.parts) > 1:
            raise UsageError("an ImageFolder reads one pack. For several, write ImageFolder(a) + ImageFolder(b)")
        named = pack.path if isinstance(root, Pack) or isinstance(pack.path, str) else root
        self.root = os.path.expanduser(named) if isinstance(named, str) else named
        self._files = Files(pack, _arguments.path(self.root))
        self._pixels = _arguments.pixels(pixels)
        self.target = target
        self.transforms, self._was_given_transforms = transforms, transforms is not None
        self.transform = transform
        self.target_transform = target_transform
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
        if type(self).__getitem__ is ImageFolder.__getitem__:
            check_alignment(transform, target_transform, self._chosen)

    @property
    def target(self) -> str | list[str] | None:
        return self._chosen.as_given if self._chosen else None

    @target.setter
    def target(self, names: str | Sequence[str] | None) -> None:
        self._chosen = None if names is None else Targets(names, self.pack)

    @property
    def pixels(self) -> str | None:
        return self._pixels

    @property
    def pack(self) -> Pack:
        return self._files.pack

    def find_classes(self, directory: Any) -> tuple[list[str], dict[str, int]]:
        """Returns the pack's classes and their labels. A subclass may give fewer classes, or other labels."""
        return list(self.pack.classes), {name: label for label, name in enumerate(self.pack.classes)}

    def make_dataset(
        self,
        directory: Any,
        class_to_idx: dict[str, int],
        extensions: tuple[str, ...] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        """Lists (path, label) for the samples of the classes in `class_to_idx`, and for those without a class."""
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
        found = self._files.locate(path, index) if self.loader.users is None or self._chosen else None
        if found:
            files, id = found
            handed = files.take(id)
        elif self._chosen:
            raise UsageError(f"{path!r} is in no pack, so it has no target {self._chosen}")
        separate_from_other_workers()
        recipe = self._recipe(files.pack if found else self.pack)
        if found and self.loader.users is None:
            sample, target = (recipe.run_as_library if handed.seed is None else recipe.run)(id, target, handed)
        else:
            sample, target = recipe.run_on(self.loader(path), recipe.target(id, target, handed) if found else target)
        return sample, target if self.target_transform is None else self.target_transform(target)

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass that calls self.transform itself gets native steps too."""
        super().__init_subclass__(**options)
        if isinstance(getter := vars(cls).get("__getitem__"), FunctionType):
            cls.__getitem__ = _with_native_steps(getter)  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "loader" and not isinstance(value, FileLoader):
            value = FileLoader(self._files, value, self._pixels)
        super().__setattr__(name, value)
        given = getattr(self, "transforms", None)
        if name in ("transform", "target_transform") and value is not None and isinstance(given, _EachAlone | None):
            alone = (original_of(getattr(self, each, None)) for each in ("transform", "target_transform"))
            self.transforms = _EachAlone(*alone, self._chosen)  # type: ignore[call-arg]

    def __repr__(self) -> str:
        lines = [f"Number of datapoints: {len(self)}", f"Root location: {self.root}", *self.extra_repr().splitlines()]
        if self._chosen is not None:
            lines.append(f"Target: {self._chosen}")
        if (transform := self._whole_transform()[0]) is not None:
            lines.append(f"Transform: {transform!r}")
        if self.target_transform is not None:
            lines.append(f"Target transform: {self.target_transform!r}")
        if self.loader.users is not None:
            lines.append(f"Loader: {self.loader.users!r}")
        with contextlib.suppress(UsageError):  # a subclass may keep anything there, such as a dict of transforms
            lines.append(str(self._unchecked_recipe(self.pack)))
        return f"Dataset {type(self).__name__}\n" + textwrap.indent("\n".join(lines), "    ")

    def extra_repr(self) -> str:
        return ""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_recipes", "_lender", "_known_ids")}

    def _is_joint(self) -> bool:
        """torchvision's ignores the attribute `transforms`, so a subclass may keep steps there and run them itself."""
        is_ours = self._was_given_transforms or self._chosen or type(self).__getitem__ is ImageFolder.__getitem__
        return bool(is_ours) and not isinstance(getattr(self, "transforms", None), _EachAlone | None)

    def _whole_transform(self) -> tuple[Any, bool]:
        """And whether it takes the target too."""
        if not self._is_joint():
            return original_of(self.transform), False
        if self.transform is not None or self.target_transform is not None:
            raise UsageError("give either transforms=, or transform= and target_transform=")
        return original_of(self.transforms), True

    def _recipe(self, pack: Pack) -> Recipe:
        """For the transform as it is now."""
        check_alignment(original_of(self.transform), original_of(self.target_transform), self._chosen)
        return self._unchecked_recipe(pack)

    def _unchecked_recipe(self, pack: Pack) -> Recipe:
        transform, is_joint = self._whole_transform()
        recipe = (self._recipes or {}).get(pack.fingerprint)
        if recipe is None or not recipe.is_of(transform, self._chosen, is_joint):
            recipe = Recipe(transform, pack, self._chosen, is_joint, self._pixels)
            self._recipes = {**(self._recipes or {}), pack.fingerprint: recipe}
        return recipe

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


class _EachAlone:
    """What torchvision's datasets keep in `transforms` when they were given `transform` or `target_transform`.

    Only wrap_dataset_for_transforms_v2 calls it.
    """

    def __init__(self, transform: Any, target_transform: _Function | None, targets: Targets | None) -> None:
        self.transform, self.target_transform, self._targets = transform, target_transform, targets

    def __call__(self, image: Any, target: Any) -> tuple[Any, Any]:
        check_alignment(original_of(self.transform), original_of(self.target_transform), self._targets)
        image = image if self.transform is None else self._accelerated(image)
        return image, target if self.target_transform is None else self.target_transform(target)

    @functools.cached_property
    def _accelerated(self) -> Any:
        return accelerated(self.transform)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.transform, self.target_transform, self._targets)


def _with_native_steps(getter: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(getter)
    def get_item(self: Any, *arguments: Any, **options: Any) -> Any:
        if "_lender" not in vars(self):
            vars(self)["_lender"] = lender_of(self)
        return self._lender.call(getter, self, *arguments, **options)

    return get_item
