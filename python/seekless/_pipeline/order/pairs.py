"""Finds the loaders that a script may keep in step by seeding them alike, such as one of images and one of masks."""

import os
import weakref
from typing import Any

from torch.utils.data import Subset

from seekless._images.runs import flatten, name_of
from seekless._pipeline.order.contents import length_of
from seekless._pipeline.order.samplers import Samplers
from seekless._pipeline.order.shuffler import has_generator
from seekless.transforms._effects import MOVES, RECOLORINGS, draws

_loaders: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()  # by their identity


def note(loader: Any) -> None:
    _loaders[id(loader)] = loader


def shuffled_like(loader: Any) -> list[Any]:
    """The other loaders to which PyTorch's random sampler may give the same order."""
    seeding = _seeding_of(loader)
    return [other for other in _loaders.values() if seeding and other is not loader and _seeding_of(other) == seeding]


def moved_like(loader: Any) -> list[Any]:
    """The loaders of other files, just as many, whose transforms may draw the same crops and flips."""
    own, length = _innermost(loader.dataset), length_of(loader.dataset)

    def is_alike(dataset: Any) -> bool:
        inner = _innermost(dataset)
        return _source_of(inner) != _source_of(own) and _may_draw_moves(inner) and length_of(dataset) == length

    alike = [other for other in list(_loaders.values()) if is_alike(other.dataset)]
    return alike if alike and _may_draw_moves(own) else []


def _seeding_of(loader: Any) -> tuple[int, int | None] | None:
    sampler = Samplers(loader).only
    if not has_generator(sampler):
        return None
    return len(sampler), None if sampler.generator is None else sampler.generator.initial_seed()


def _innermost(dataset: Any) -> Any:
    return _innermost(dataset.dataset) if isinstance(dataset, Subset) else dataset


def _source_of(dataset: Any) -> object:
    """Scripts make a dataset anew for each fold or stage. So one without a folder goes by its class."""
    root = getattr(dataset, "__dict__", {}).get("root")
    return os.fspath(root) if isinstance(root, str | os.PathLike) else type(dataset)


def _may_draw_moves(dataset: Any) -> bool:
    transform = getattr(dataset, "__dict__", {}).get("transform")
    names = [] if transform is None else map(name_of, flatten(transform))
    return any(name not in RECOLORINGS and (name not in MOVES or draws(name)) for name in names)
