"""Finds the loaders that a script may keep in step by seeding them alike, such as one of images and one of masks.

Other ranks may have other loaders, so what is found here must never change an order that the ranks share.
"""

import contextlib
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data import ConcatDataset, DistributedSampler, SequentialSampler, Subset

from seekless._images.runs import flatten, name_of
from seekless._pipeline.order.samplers import Samplers
from seekless._pipeline.order.shuffler import has_generator, kind_of
from seekless.transforms._effects import MOVES, RECOLORINGS, draws

_loaders: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()  # by their identity


def note(loader: Any) -> None:
    _loaders[id(loader)] = loader


def shuffled_like(loader: Any) -> list[Any]:
    """The other loaders to which one of PyTorch's samplers with a generator would give the same order."""
    return _in_step_with(loader, lambda _other: True) if has_generator(Samplers(loader).only) else []


def has_partner_in_moves(loader: Any) -> bool:
    """Whether a loader in the same order may draw the same crops and flips, for other files or with other steps."""

    def is_partner(other: Any) -> bool:
        own, others = _making_of(loader.dataset), _making_of(other.dataset)
        return own is not None and others is not None and own != others

    return bool(_in_step_with(loader, is_partner))


def _in_step_with(loader: Any, is_wanted: Callable[[Any], bool]) -> list[Any]:
    found = []
    for other in list(_loaders.values()):
        with contextlib.suppress(Exception):  # a dataset that the script has finished with may be closed
            if other is not loader and (order := _order_of(loader)) and order == _order_of(other) and is_wanted(other):
                found.append(other)
    return found


def _order_of(loader: Any) -> tuple[Any, ...] | None:
    """What decides the order, if another loader can have that too."""
    sampler = Samplers(loader).only
    if kind_of(sampler) is SequentialSampler:
        return (len(sampler),)
    if kind_of(sampler) is DistributedSampler:
        return len(sampler), sampler.shuffle, sampler.seed
    if not has_generator(sampler):
        return None
    if sampler.generator is not None:
        return len(sampler), sampler.generator.initial_seed()
    is_just_seeded = torch.equal(
        torch.get_rng_state(), torch.Generator("cpu").manual_seed(torch.initial_seed()).get_state()
    )
    return (len(sampler), None) if is_just_seeded else None


def _making_of(dataset: Any) -> tuple[Any, ...] | None:
    """The dataset's class, first file and steps, if those may move an image at random."""
    if isinstance(dataset, Subset | ConcatDataset):
        return _making_of(dataset.dataset if isinstance(dataset, Subset) else dataset.datasets[0])
    attributes = vars(dataset)
    transform = attributes.get("transform") or attributes.get("transforms")
    names = [] if transform is None else [name_of(step) for step in flatten(transform)]
    if all(name in RECOLORINGS or (name in MOVES and not draws(name)) for name in names):
        return None
    return type(dataset), str(attributes.get("samples", ())[:1]), names
